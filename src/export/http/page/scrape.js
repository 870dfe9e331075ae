// Reads a scrape, and turns two of them into values to show.

/** @typedef {Record<string, string>} Labels */
/** @typedef {Map<string, Map<string, number>>} Scrape By family, and then by the text of the labels. */
/** @typedef {{key: string, value: number | undefined}} Point */
/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} family
 * @property {string} type
 * @property {?string} unit
 * @property {string} help
 * @property {string} per
 * @property {string[]} formulas
 * @property {Record<string, string>} details By reason.
 */

/** @param {string} text @returns {Scrape} */
export function parse(text) {
  /** @type {Scrape} */
  const scrape = new Map();
  for (const line of text.split("\n")) {
    if (!line.startsWith("papi_")) continue;
    const space = line.lastIndexOf(" "), brace = line.indexOf("{");
    const end = brace < 0 ? space : brace, family = line.slice(0, end);
    if (!scrape.has(family)) scrape.set(family, new Map());
    scrape.get(family)?.set(line.slice(end, space), Number(line.slice(space + 1)));
  }
  return scrape;
}

/** @param {string} key @returns {Labels} */
export function labelsOf(key) {
  const unescape = (/** @type {string} */ text) => text.replace(/\\(.)/g, (_, next) => (next === "n" ? "\n" : next));
  return Object.fromEntries([...key.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/gs)].map((pair) => [pair[1], unescape(pair[2])]));
}

/** @param {Scrape} scrape @param {string} family */
export function series(scrape, family) {
  return [...(scrape.get(family) ?? [])].map(([key, value]) => ({ labels: labelsOf(key), value }));
}

/** A status metric's values, by the metric that each is about. @param {Scrape} scrape @param {string} family */
export function byMetric(scrape, family) {
  return new Map(series(scrape, family).map(({ labels, value }) => [labels.metric, value]));
}

/**
 * Gives a metric's gauges, or its counters' rates. The time is the exporter's own, which a slow network cannot bend.
 * @param {Scrape} before @param {Scrape} now @returns {(metric: Metric) => Point[]}
 */
export function reader(before, now) {
  const [earlier, later] = [before, now].map((scrape) => byMetric(scrape, "papi_metric_counted_seconds_total"));
  const seconds = Math.max(0, ...[...later].map(([name, time]) => time - (earlier.get(name) ?? time)));
  return (metric) => {
    const [old, current] = [before, now].map((scrape) => scrape.get(metric.family) ?? new Map());
    return [...new Set([...current.keys(), ...old.keys()])].map((key) => {
      const value = metric.type === "counter" ? (current.get(key) - old.get(key)) / seconds : current.get(key);
      return { key, value: Number.isFinite(value) && (metric.type !== "counter" || value >= 0) ? value : undefined };
    });
  };
}

/** @type {Record<string, [string, string]>} A unit's symbol, and that of its rate. */
const SYMBOLS = {
  bytes: ["B", "B/s"], joules: ["J", "W"], watts: ["W", "W/s"], hertz: ["Hz", "Hz/s"], seconds: ["s", "CPUs"], celsius: ["°C", ""],
  per_second: ["/s", ""], bytes_per_second: ["B/s", ""],
};

/** Three digits, with an SI prefix. @param {number | undefined} value @param {Pick<Metric, "unit" | "type">} metric */
export function format(value, { unit, type }) {
  if (value === undefined) return "–";
  const isRate = type === "counter";
  if (unit === "ratio" && !isRate) return `${(100 * value).toFixed(value < 0.1 && value > 0 ? 1 : 0)} %`;
  const symbol = SYMBOLS[unit ?? ""]?.[Number(isRate)] ?? (unit ?? "") + (isRate ? "/s" : "");
  const rounded = Number(value.toPrecision(3));
  const power = Math.min(5, Math.max(0, Math.floor(Math.log10(Math.abs(rounded)) / 3)));
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${["", "k", "M", "G", "T", "P"][power]}${symbol}`.trim();
}
