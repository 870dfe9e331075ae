// Shows the machine, from one scrape for each refresh. All text goes in as text, never as markup.

import { byMetric, format, labelsOf, parse, reader, series } from "./scrape.js";

/** @import { Labels, Metric, Point, Scrape } from "./scrape.js" */
/** @typedef {{host: string, metrics: Metric[], reasons: Record<string, string>}} Plan */
/** @typedef {(metric: Metric) => Point[]} Read */

/** The second scrape comes early, so that rates show at once. */
const [FIRST_MS, REFRESH_MS] = [300, 2000];
/** More cells than this have no room for their numbers. */
const ROOMY = 48;
const PLACES = ["gpu", "cpu", "core", "l3", "numa", "socket"];
const GPU_COLUMNS = {
  gpu_utilization: "Busy", gpu_sm_activity: "SMs", gpu_tensor_activity: "Tensor", gpu_memory_used: "Memory", gpu_power: "Power",
  gpu_temperature: "Temperature", gpu_clock: "Clock",
};
const SOCKET_COLUMNS = { memory_read: "Read", memory_write: "Written", memory_traffic: "Traffic", package_energy: "Package", dram_energy: "DRAM" };

const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const choice = /** @type {HTMLSelectElement} */ (element("choice"));

/** @param {string} tag @param {string} className @param {(string | Node)[]} children */
function make(tag, className, children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * A section without rows is hidden. One that has not changed is left alone, so that text in it can be selected.
 * @param {string} id @param {[string, string][]} columns Each a title and a class. @param {string[][]} rows
 */
function table(id, columns, rows) {
  const section = element(id), content = JSON.stringify([columns, rows]);
  section.hidden = rows.length === 0;
  if (section.dataset.content === content) return;
  section.dataset.content = content;
  const row = (/** @type {string} */ tag, /** @type {string[]} */ cells) =>
    make("tr", "", cells.map((text, index) => make(tag, tag === "th" && columns[index][1] === "code" ? "" : columns[index][1], [text])));
  section.querySelector("table")?.replaceChildren(row("th", columns.map(([title]) => title)), ...rows.map((cells) => row("td", cells)));
}

/** @template T @param {T[]} items @param {(item: T) => string} key */
function group(items, key) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) groups.get(key(item))?.push(item) ?? groups.set(key(item), [item]);
  return [...groups].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
}

/** @param {Labels} labels */
function place(labels) {
  const name = PLACES.find((name) => name in labels);
  return name ? `${name} ${labels[name]}${"gpu_instance" in labels ? `/${labels.gpu_instance}` : ""}` : "host";
}

/** @param {Metric} metric @param {Point[]} points */
function drawMap(metric, points) {
  const values = points.flatMap(({ value }) => value ?? []);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  element("help").textContent = metric.help;
  [element("low").textContent, element("high").textContent] = [format(low, metric), format(high, metric)];
  const cell = (/** @type {{labels: Labels, value: number | undefined}} */ { labels, value }) => {
    const made = make("div", value === undefined ? "cell absent" : "cell", [format(value, metric)]);
    made.dataset.place = place(labels);
    made.title = [made.textContent, ...Object.entries(labels).map(([name, text]) => `${name}: ${text}`)].join("\n");
    made.style.setProperty("--heat", `${(100 * ((value ?? 0) - low)) / (high - low || 1)}%`);
    return made;
  };
  const placed = points.map(({ key, value }) => ({ labels: labelsOf(key), value }));
  const sockets = group(placed, ({ labels }) => labels.socket ?? "").map(([socket, within]) => {
    const cores = group(within, ({ labels }) => labels.core ?? place(labels)).map(([, threads]) => make("div", "core", threads.map(cell)));
    return make("div", "", [make("h3", "", [socket && `Socket ${socket}`]), make("div", "cores", cores)]);
  });
  element("map").className = points.length > ROOMY ? "dense" : "";
  element("map").replaceChildren(...sockets);
}

/**
 * A table with a column for each metric, and a row for each name that `naming` gives. Series of one name add up.
 * @param {string} id @param {string} title @param {[string, Metric][]} columns @param {Read} read
 * @param {(labels: Labels) => string} naming @param {number} [busiest] How many to keep, by the first column.
 */
function figures(id, title, columns, read, naming, busiest) {
  const cells = columns.flatMap(([, metric], column) => read(metric).map(({ key, value }) => ({ name: naming(labelsOf(key)), column, value })));
  let rows = group(cells, ({ name }) => name).map(([name, found]) => {
    const sum = (/** @type {number} */ column) => {
      const values = found.filter((cell) => cell.column === column).map(({ value }) => value ?? NaN);
      return values.length && !values.includes(NaN) ? values.reduce((a, b) => a + b) : undefined;
    };
    return { name, values: columns.map((_, column) => sum(column)) };
  });
  if (busiest) rows = rows.sort((a, b) => (b.values[0] ?? -1) - (a.values[0] ?? -1)).slice(0, busiest);
  const titles = columns.map(([title]) => /** @type {[string, string]} */ ([title, "number"]));
  table(id, [[title, ""], ...titles], rows.map(({ name, values }) => [name, ...values.map((value, column) => format(value, columns[column][1]))]));
}

/** @param {Labels} labels */
function workloadName({ namespace, pod, container, slurm_job, user, unit, cgroup }) {
  if (pod) return [namespace, pod, container].filter(Boolean).join(" / ");
  return slurm_job ? `job ${slurm_job}${user ? ` of ${user}` : ""}` : cgroup.split("/").pop() === unit ? unit : container ?? cgroup;
}

/** @param {Plan} plan @param {Scrape} scrape @param {Read} read */
function drawTables(plan, scrape, read) {
  const counted = plan.metrics.filter((metric) => scrape.has(metric.family));
  const named = (/** @type {Record<string, string>} */ titles) =>
    Object.entries(titles).flatMap(([name, title]) => counted.filter((metric) => metric.name === name).map((metric) => /** @type {[string, Metric]} */ ([title, metric])));
  figures("sockets", "Where", named(SOCKET_COLUMNS), read, ({ socket }) => (socket ? `Socket ${socket}` : "Host"));
  figures("gpus", "GPU", named(GPU_COLUMNS), read, (labels) => [place(labels), labels.vendor, labels.device_name].filter(Boolean).join(" · "));
  const ofWorkloads = counted.filter(({ per }) => per === "workload").sort((a, b) => Number(b.unit === "seconds") - Number(a.unit === "seconds"));
  /** @type {Map<string, string>} Two cgroups may have one name, and their gauges must not add up. */
  const owners = new Map();
  const uniqueName = (/** @type {Labels} */ labels) => {
    const name = workloadName(labels);
    if (!owners.has(name)) owners.set(name, labels.cgroup);
    return owners.get(name) === labels.cgroup ? name : `${name} (${labels.cgroup})`;
  };
  figures("workloads", "Workload", ofWorkloads.slice(0, 8).map((metric) => [metric.name.replace("workload:", ""), metric]), read, uniqueName, 10);

  const coverage = byMetric(scrape, "papi_metric_coverage_ratio");
  table("metrics", [["Name", ""], ["Exported as", "code"], ["Formula", "code"], ["Per", ""], ["Coverage", "number"]], counted.map((metric) => [
    metric.name, metric.family, metric.formulas.join("  |  ") || "a native event", metric.per, format(coverage.get(metric.name), { unit: "ratio", type: "gauge" }),
  ]));

  const details = new Map(plan.metrics.map(({ name, details }) => [name, details]));
  const lacking = [...series(scrape, "papi_metric_available"), ...series(scrape, "papi_metric_absent_series").map((part) => ({ ...part, isPart: true }))]
    .filter(({ labels }) => labels.reason && labels.reason !== "undefined")
    .map((found) => {
      const { metric, reason } = found.labels;
      return { name: "isPart" in found ? `${metric} (${found.value} series)` : metric, reason, why: details.get(metric)?.[reason] ?? plan.reasons[reason] };
    });
  const causes = group(lacking, ({ reason, why }) => reason + why).map(([, alike]) => [alike.map(({ name }) => name).join(", "), alike[0].reason, alike[0].why]);
  table("unavailable", [["Metrics", ""], ["Reason", "code"], ["Cause and fix", ""]], causes);
}

/** @param {Plan} plan @param {Scrape} scrape @param {Read} read */
function draw(plan, scrape, read) {
  document.title = `${plan.host} · papi-exporter`;
  element("host").textContent = plan.host;
  const cpus = series(scrape, "papi_cpu_info").map(({ labels }) => labels);
  const version = series(scrape, "papi_exporter_build_info")[0]?.labels.version;
  const kinds = new Set(cpus.map(({ name, uarch }) => (name ? `${name} (${uarch})` : uarch)));
  element("machine").textContent = [...kinds, `${cpus[0]?.thread_count} CPUs`, `papi-exporter ${version}`].join(" · ");
  const is = (/** @type {string} */ family, /** @type {number} */ value) => series(scrape, family)[0]?.value === value;
  element("state").textContent = is("papi_exporter_paused", 1) ? "Paused for a profiler"
    : is("papi_exporter_config_last_reload_successful", 0) ? "The config on disk was refused; see the log" : "";

  const mappable = plan.metrics.filter((metric) => metric.per !== "workload" && read(metric).length > 0);
  const wanted = [decodeURIComponent(location.hash.slice(1)), "ipc"].flatMap((name) => mappable.filter((metric) => metric.name === name));
  const chosen = wanted[0] ?? mappable[0];
  if ([...choice.options].map(({ value }) => value).join("\n") !== mappable.map(({ name }) => name).join("\n")) {
    choice.replaceChildren(...mappable.map(({ name }) => new Option(name, name)));
  }
  element("heat").hidden = !chosen;
  if (chosen) {
    choice.value = chosen.name;
    drawMap(chosen, read(chosen));
  }
  drawTables(plan, scrape, read);
}

/** @param {string} path */
async function get(path) {
  // By the page's place alone: an address with a password in it cannot be fetched.
  const response = await fetch(new URL(path, location.origin + location.pathname), { signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response;
}

async function run() {
  /** @type {Plan | undefined} */
  let plan;
  /** @type {Scrape} */
  let before = new Map();
  let [planned, redraw] = ["", () => {}];
  choice.addEventListener("change", () => (location.hash = encodeURIComponent(choice.value)));
  addEventListener("hashchange", () => redraw());
  for (;;) {
    const isFirst = before.size === 0;
    try {
      if (!document.hidden) {
        const scrape = parse(await (await get("metrics")).text());
        // The plan changes only with a reload, or with what is available.
        const signs = ["papi_metric_available", "papi_exporter_config_last_reload_success_timestamp_seconds"];
        const signature = JSON.stringify(signs.map((family) => [...(scrape.get(family) ?? [])]));
        if (!plan || signature !== planned) [plan, planned] = [await (await get("plan.json")).json(), signature];
        const [current, read] = [/** @type {Plan} */ (plan), reader(before, scrape)];
        // Within `min_age` a scrape repeats the last reading, which gives no rates.
        const readings = (/** @type {Scrape} */ of) => series(of, "papi_exporter_readings_total")[0]?.value;
        if (readings(scrape) !== readings(before)) [before, redraw] = [scrape, () => draw(current, scrape, read)];
        redraw();
      }
    } catch (error) {
      element("state").textContent = `These numbers are old: the exporter does not answer (${error instanceof Error ? error.message : error})`;
    }
    await new Promise((resume) => setTimeout(resume, isFirst ? FIRST_MS : REFRESH_MS));
  }
}

run();
