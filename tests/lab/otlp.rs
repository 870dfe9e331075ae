//! Pushes to the real OpenTelemetry Collector.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::programs::{Database, collector};
use crate::support::certificates::Authority;
use crate::support::program::{agent, free_address, get};
use crate::support::setup::Setup;
use crate::support::{Output, Server, assert_near, eventually};

const TO_FILE: (&str, &str) = ("file", "path: otlp.jsonl");
const FAILURES: &str = "papi_exporter_otlp_push_failures_total";
const POINTS: &str = "papi_exporter_otlp_points_total";

/// Each unit and type, and names that hold their unit's word.
const METRICS: &str = r#"
min_age: 0s
metrics: [cpu-clock, page-faults, busy, rate, share, traffic, speed, heat, bytes_moved, odd, ratio_seen]
labels: {static: {rack: "r\"1\\2"}}
define:
  busy: {formula: context_switches / seconds, unit: hertz}
  rate: {formula: context_switches / seconds, unit: per_second}
  share: {formula: cpu_clock / seconds, unit: ratio}
  ratio_seen: {formula: cpu_clock / seconds, unit: ratio}
  traffic: {formula: 4096 page_faults, unit: bytes}
  speed: {formula: 4096 page_faults / seconds, unit: bytes_per_second}
  heat: {formula: cpu_clock / seconds, unit: celsius}
  bytes_moved: {formula: 2 page_faults, unit: bytes}
  odd: {formula: 3 page_faults, unit: furlongs}
"#;

/// The metrics of every request that the collector has written.
fn received(setup: &Setup) -> Vec<Value> {
    let text = fs::read_to_string(setup.folder().join("otlp.jsonl")).unwrap();
    let requests = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    requests
        .flat_map(|request| {
            request["resourceMetrics"][0]["scopeMetrics"][0]["metrics"].as_array().unwrap().clone()
        })
        .collect()
}

#[test]
fn both_protocols_arrive_plain_and_with_tls_and_after_a_restart() {
    let mutual = "tls: {cert_file: collector.crt, key_file: collector.key, client_ca_file: ca.crt}";
    for (receiver, protocol) in [("grpc", "grpc"), ("http", "http/protobuf")] {
        for trust in ["plain", "config", "variables", "system"] {
            let (address, setup) = (free_address(), Setup::new(""));
            let ca = Authority::new(setup.folder(), "ca");
            ["collector", "client"].into_iter().for_each(|name| ca.issue(name));
            let (scheme, settings) = if trust == "plain" { ("http", "") } else { ("https", mutual) };
            let files = if trust == "config" {
                "tls: {ca_file: ca.crt, cert_file: client.crt, key_file: client.key}"
            } else {
                ""
            };
            let otlp = format!(
                "endpoint: '{scheme}://{address}', protocol: {protocol}, compression: gzip, interval: 200ms"
            );
            setup.write("config.yaml", &format!("otlp: {{{otlp}, {files}}}"));
            let mut command = setup.command(&[]);
            if let Some(variable) =
                [("variables", "OTEL_EXPORTER_OTLP_CERTIFICATE"), ("system", "SSL_CERT_FILE")]
                    .iter()
                    .find(|pair| pair.0 == trust)
            {
                command.env(variable.1, "ca.crt").env("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", "client.crt");
                command.env("OTEL_EXPORTER_OTLP_CLIENT_KEY", "client.key");
            }
            let running = collector(setup.folder(), receiver, &address, settings, TO_FILE);
            let server = Server::start(&mut command);
            eventually(|| (server.scrape().value(POINTS), server.log()), |(points, _)| *points > 0.0);
            assert!(
                received(&setup).iter().any(|metric| metric["name"] == "papi.page_faults"),
                "{protocol}, {trust}"
            );

            drop(running);
            eventually(|| server.scrape().value(FAILURES), |&failures| failures >= 2.0);
            fs::remove_file(setup.folder().join("otlp.jsonl")).unwrap();
            let _running = collector(setup.folder(), receiver, &address, settings, TO_FILE);
            server.wait_for_log("works again");
            assert!(
                !received(&setup).is_empty() && server.log().matches("cannot push").count() == 1,
                "{}",
                server.log()
            );
        }
    }
}

#[test]
fn a_collector_with_an_unknown_certificate_gets_nothing() {
    for (receiver, protocol) in [("grpc", "grpc"), ("http", "http/protobuf")] {
        let address = free_address();
        let setup = Setup::new(&format!(
            "otlp: {{endpoint: 'https://{address}', protocol: {protocol}, tls: {{ca_file: other.crt}}}}"
        ));
        Authority::new(setup.folder(), "other");
        Authority::new(setup.folder(), "ca").issue("collector");
        let _running = collector(
            setup.folder(),
            receiver,
            &address,
            "tls: {cert_file: collector.crt, key_file: collector.key}",
            TO_FILE,
        );
        setup.serve(&[]).wait_for_log("invalid peer certificate");
        assert!(received(&setup).is_empty());
    }
}

#[test]
fn fifty_thousand_series_arrive_whole() {
    let names: Vec<_> = (0..10_000).map(|index| format!("m{index}")).collect();
    let definitions: String = names.iter().map(|name| format!("  {name}: 1e18 cpu_clock\n")).collect();
    for (receiver, protocol) in [("grpc", "grpc"), ("http", "http/protobuf")] {
        let address = free_address();
        let otlp = format!(
            "otlp: {{endpoint: 'http://{address}', protocol: {protocol}, interval: 1h, timeout: 1m}}"
        );
        let labels = format!("labels: {{static: {{padding: {}}}}}", "x".repeat(100));
        let setup = Setup::new(&format!("{otlp}\n{labels}\nmetrics: {names:?}\ndefine:\n{definitions}"));
        let _running = collector(setup.folder(), receiver, &address, "", TO_FILE);
        let server = setup.serve(&[]);
        let scrape =
            eventually(|| server.scrape(), |scrape| scrape.value("papi_exporter_otlp_pushes_total") > 0.0);
        let count = |metric: &Value| {
            metric.get("sum").unwrap_or(&metric["gauge"])["dataPoints"].as_array().unwrap().len()
        };
        let is_of_config = |name: &str| name.starts_with("papi_m") || name.starts_with("papi.m");
        let metrics = received(&setup);
        let pushed: usize =
            metrics.iter().filter(|metric| is_of_config(metric["name"].as_str().unwrap())).map(count).sum();
        let scraped = scrape.samples.iter().filter(|sample| is_of_config(&sample.name)).count();
        assert!(pushed == scraped && pushed >= 40_000, "{protocol}: {pushed} of {scraped}\n{}", server.log());
    }
}

#[test]
fn prometheus_would_translate_the_names_into_the_scraped_ones() {
    let address = free_address();
    let setup = Setup::new(&format!("{METRICS}otlp: {{endpoint: 'http://{address}', interval: 200ms}}"));
    let _running = collector(setup.folder(), "http", &address, "", TO_FILE);
    let server = setup.serve(&[]);
    let scrape =
        eventually(|| server.scrape(), |scrape| scrape.value("papi_exporter_otlp_pushes_total") >= 3.0);
    let kinds: BTreeSet<_> = received(&setup)
        .iter()
        .map(|metric| {
            let text = |key| metric[key].as_str().unwrap_or_default().to_owned();
            [text("name"), text("unit"), if metric.get("sum").is_some() { "counter" } else { "gauge" }.into()]
        })
        .collect();
    let translate = |kind| Output::of(Command::new("otlpname").args(kind)).success().trim().to_owned();
    let scraped: BTreeSet<_> = scrape.samples.into_iter().map(|sample| sample.name).collect();
    assert_eq!(kinds.into_iter().map(translate).collect::<BTreeSet<_>>(), scraped);
}

#[test]
fn victoria_metrics_gets_the_names_labels_and_increases_of_a_scrape() {
    let address = free_address();
    let setup = Setup::new(&format!(
        "{METRICS}otlp: {{endpoint: 'http://{address}', protocol: grpc, interval: 200ms}}"
    ));
    let database = Database::victoria_metrics(setup.folder());
    let forward =
        format!("endpoint: 'http://{}/opentelemetry', sending_queue: {{enabled: false}}", database.address);
    let start = || collector(setup.folder(), "grpc", &address, "", ("otlp_http", &forward));
    let running = start();
    let server = setup.serve(&[]);
    eventually(|| server.scrape().value("papi_exporter_otlp_pushes_total"), |&pushes| pushes >= 10.0);
    drop(running);
    server.wait_for_log("cannot push");
    let _running = start();
    server.wait_for_log("works again");
    let scrape = server.scrape();
    server.terminate();

    let expected = scrape.sum("papi_cpu_clock_seconds_total");
    let increase = || {
        get(&agent(), &format!("http://{}/internal/force_flush", database.address), &[]).unwrap();
        database.values("sum(increase(papi_cpu_clock_seconds_total[5m]))").iter().sum::<f64>()
    };
    assert_near(eventually(increase, |&increase| increase >= expected), expected, 0.02);
    let stored = database.results("last_over_time({rack!=''}[5m]) keep_metric_names");
    let is_resource = |label: &str| {
        ["service_", "host_", "telemetry_", "scope_"].iter().any(|prefix| label.starts_with(prefix))
    };
    let stored: BTreeSet<BTreeMap<_, _>> = stored
        .iter()
        .map(|series| {
            let labels = series["metric"].as_object().unwrap().iter().filter(|(name, _)| !is_resource(name));
            labels.map(|(name, value)| (name.as_str(), value.as_str().unwrap())).collect()
        })
        .collect();
    let names: BTreeSet<_> = stored.iter().map(|labels| labels["__name__"]).collect();
    for sample in &scrape.samples {
        let labels = sample
            .labels
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .filter(|(_, value)| !value.is_empty());
        assert!(
            stored.contains(&labels.chain([("__name__", sample.name.as_str())]).collect()),
            "{sample:?} is not among {names:?}"
        );
    }
}
