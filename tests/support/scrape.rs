//! Reads Prometheus text, without the code that wrote it.

use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Scrape {
    pub text: String,
    pub samples: Vec<Sample>,
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub value: f64,
}

impl Scrape {
    /// Panics on a series that stands twice, or a value that is not finite.
    pub fn parse(text: &str) -> Self {
        let lines = text.lines().filter(|line| line.starts_with("papi_") || line.starts_with("process_"));
        let samples: Vec<_> = lines.map(sample).collect();
        let distinct: std::collections::BTreeSet<_> =
            samples.iter().map(|sample| (&sample.name, &sample.labels)).collect();
        assert_eq!(distinct.len(), samples.len(), "a series stands twice in\n{text}");
        Self { text: text.to_owned(), samples }
    }

    /// The samples that fit `name` or `name label=value label=value`.
    pub fn select(&self, selector: &str) -> Vec<&Sample> {
        let mut words = selector.split(' ');
        let name = words.next().unwrap();
        let wanted: Vec<_> = words.map(|pair| pair.split_once('=').unwrap()).collect();
        let fits = |sample: &&Sample| {
            sample.name == name
                && wanted
                    .iter()
                    .all(|(key, value)| sample.labels.get(*key).is_some_and(|found| found == value))
        };
        self.samples.iter().filter(fits).collect()
    }

    #[track_caller]
    pub fn one(&self, selector: &str) -> &Sample {
        let found = self.select(selector);
        assert_eq!(found.len(), 1, "expected one {selector} in\n{}", self.text);
        found[0]
    }

    #[track_caller]
    pub fn value(&self, selector: &str) -> f64 {
        self.one(selector).value
    }

    #[track_caller]
    pub fn sum(&self, selector: &str) -> f64 {
        assert!(self.has(selector), "no {selector} in\n{}", self.text);
        self.select(selector).iter().map(|sample| sample.value).sum()
    }

    pub fn has(&self, selector: &str) -> bool {
        !self.select(selector).is_empty()
    }

    /// A sample's labels as `a=1 b=2`, sorted.
    #[track_caller]
    pub fn labels(&self, selector: &str) -> String {
        self.one(selector)
            .labels
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Empty if the metric is available.
    #[track_caller]
    pub fn reason(&self, metric: &str) -> &str {
        let is_it =
            |sample: &&Sample| sample.name == "papi_metric_available" && sample.labels["metric"] == metric;
        let sample =
            self.samples.iter().find(is_it).unwrap_or_else(|| panic!("no {metric} in\n{}", self.text));
        assert_eq!(sample.value == 1.0, sample.labels["reason"].is_empty());
        &sample.labels["reason"]
    }
}

/// Remembers each counter's highest value, through gaps.
#[derive(Default)]
pub struct Monotonic(BTreeMap<(String, BTreeMap<String, String>), f64>);

impl Monotonic {
    #[track_caller]
    pub fn check(&mut self, scrape: &Scrape) {
        for sample in scrape.samples.iter().filter(|sample| sample.name.ends_with("_total")) {
            let before =
                self.0.insert((sample.name.clone(), sample.labels.clone()), sample.value).unwrap_or(0.0);
            assert!(sample.value >= before, "{sample:?} fell from {before}");
        }
    }
}

fn sample(line: &str) -> Sample {
    let (series, value) = line.rsplit_once(' ').unwrap();
    let (name, mut rest) = series.split_once('{').unwrap_or((series, "}"));
    let mut labels = BTreeMap::new();
    while let Some((key, quoted)) = rest.trim_start_matches(',').split_once("=\"") {
        let (mut text, mut chars) = (String::new(), quoted.chars());
        loop {
            match chars.next().unwrap() {
                '"' => break,
                '\\' => text.push(chars.next().map(|c| if c == 'n' { '\n' } else { c }).unwrap()),
                c => text.push(c),
            }
        }
        assert!(labels.insert(key.to_owned(), text).is_none(), "a label stands twice in {line}");
        rest = chars.as_str();
    }
    let value: f64 = value.parse().unwrap();
    assert!(rest == "}" && value.is_finite(), "malformed: {line}");
    Sample { name: name.to_owned(), labels, value }
}
