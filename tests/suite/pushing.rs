//! OTLP, to a stand-in for a collector. The lab has the real one.

use std::collections::BTreeMap;
use std::time::Duration;

use papi_exporter::config::{Config, Otlp, Stamps};
use papi_exporter::export::{Destination, Exporter, ProcessMeter, Pusher};
use rustix::process::Signal;

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::collector::{Behaviour, Collector};
use crate::support::setup::{Setup, may_count};
use crate::support::{Output, Server, eventually};

const FAILURES: &str = "papi_exporter_otlp_push_failures_total";

fn pushing(collector: &Collector, more: &str) -> String {
    format!("min_age: 0s\notlp: {{endpoint: '{}', interval: 100ms{more}}}\n", collector.url)
}

#[test]
fn a_push_has_the_series_of_a_scrape_with_units_and_huge_values() {
    let collector = Collector::start();
    let config = "metrics: [ipc, memory_read, huge]\nlabels: {static: {rack: \"r\\\"1\\n\"}}\ndefine: {huge: 1e18 PAPI_TOT_INS}\n";
    let mut rig = Rig::start(
        Machine::sapphire_rapids(),
        &format!("{config}otlp: {{endpoint: '{}'}}", collector.url),
        Kernel::counting(|_, _| 100.0),
    );
    let scrape = rig.after(1.0);
    let config = Config::load(&rig.machine.root().join("config.yaml")).unwrap();
    let destination =
        Destination::new(Otlp::resolve(config.otlp.as_ref()).unwrap().unwrap(), &mut Stamps::default());
    let _pusher =
        Pusher::start(Exporter::new(rig.scheduler, ProcessMeter::default()), destination.unwrap(), true);
    eventually(|| collector.state().requests.len(), |&count| count > 0);
    for (pushed, unit, scraped) in [
        ("papi.tot_ins", "{event}", "papi_tot_ins_total"),
        ("papi.huge", "{event}", "papi_huge_total"),
        ("papi.ipc", "", "papi_ipc"),
        ("papi.memory_read", "By", "papi_memory_read_bytes_total"),
        ("papi.metric_counted", "s", "papi_metric_counted_seconds_total"),
        ("papi.cpu_info", "", "papi_cpu_info"),
    ] {
        let points = collector.points(pushed);
        assert!(
            points
                .iter()
                .all(|point| point.unit == unit && point.start.is_some() == scraped.ends_with("_total"))
        );
        let points: BTreeMap<_, _> = points.into_iter().map(|point| (point.labels, point.value)).collect();
        let samples = scrape.select(scraped).into_iter().map(|sample| (sample.labels.clone(), sample.value));
        assert!(!points.is_empty() && points == samples.collect(), "{pushed}: {points:?}");
    }
    assert_eq!(collector.points("papi.huge")[0].value, 1e20);
    let resource = &collector.state().requests[0].resource;
    let keys = ["service.name", "host.cpu.model.id", "host.cpu.cache.l2.size"];
    assert_eq!(keys.map(|key| &resource[key]), ["papi-exporter", "143", "IntValue(2097152)"]);
}

#[test]
fn the_standard_variables_push_without_a_port_and_at_exit() {
    let (collector, setup) = (Collector::start(), Setup::new(""));
    let mut command = setup.command(&["--web.listen-address=none"]);
    command.envs([
        ("OTEL_EXPORTER_OTLP_ENDPOINT", format!("{}/base/", collector.url).as_str()),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-token=a%20b"),
        ("OTEL_EXPORTER_OTLP_METRICS_HEADERS", ""),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "0"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        ("OTEL_METRIC_EXPORT_INTERVAL", "3600000"),
        ("OTEL_SERVICE_NAME", "mine"),
        ("OTEL_RESOURCE_ATTRIBUTES", "k8s.cluster.name=c%201"),
        ("K8S_NODE_NAME", "node7"),
    ]);
    let server = Server::start(&mut command);
    eventually(|| collector.state().requests.len(), |&count| count == 1);
    assert!(server.terminate().0.success());
    let requests = collector.state().requests.clone();
    let head = &requests[0].head;
    assert!(
        head.starts_with("POST /base/v1/metrics ") && head.contains("x-token: a b") && head.contains("gzip"),
        "{head}"
    );
    let keys = ["service.name", "k8s.cluster.name", "k8s.node.name", "host.name"];
    assert_eq!(
        (requests.len(), keys.map(|key| requests[1].resource[key].as_str())),
        (2, ["mine", "c 1", "node7", "node7"])
    );

    let disabled = Output::of(command.env("OTEL_SDK_DISABLED", "TRUE"));
    assert!(disabled.status == 2 && disabled.stderr.contains("neither serve nor push"), "{disabled:?}");
}

#[test]
fn a_sum_restarts_at_zero_exactly_where_its_start_time_changes() {
    if !may_count() {
        return;
    }
    let (first, second) = (Collector::start(), Collector::start());
    let setup = Setup::new(&(pushing(&first, "") + "per: host\nmetrics: [cpu-clock]"));
    let server = setup.serve(&[]);
    let wait = |collector: &Collector| {
        let count = collector.points("papi.cpu_clock").len();
        eventually(|| collector.points("papi.cpu_clock"), |points| points.len() >= count + 10)
    };
    wait(&first);
    // A metric is added, then removed; this one is redefined; and then the endpoint changes.
    let doubled = "]\ndefine: {cpu-clock: {formula: 2 task_clock, unit: seconds}}";
    for (collector, rest, starts) in
        [(&first, ", page-faults]", 1), (&first, "]", 1), (&first, doubled, 2), (&second, doubled, 1)]
    {
        setup
            .write("config.yaml", &format!("{}per: host\nmetrics: [cpu-clock{rest}", pushing(collector, "")));
        server.signal(Signal::HUP);
        let points = wait(collector);
        let runs: Vec<_> = points.chunk_by(|a, b| a.start == b.start).collect();
        assert_eq!(runs.len(), starts, "{points:?}");
        assert!(
            runs.iter().all(|run| run[0].value < 1.0 && run.is_sorted_by_key(|point| point.value)),
            "{points:?}"
        );
    }
}

#[test]
fn the_last_push_has_the_totals_of_a_paused_exporter() {
    if !may_count() {
        return;
    }
    let collector = Collector::start();
    let setup = Setup::new(&format!(
        "metrics: [cpu-clock]\notlp: {{endpoint: '{}/a?b=c', interval: 1h}}",
        collector.url
    ));
    let server = setup.serve(&[]);
    std::thread::sleep(Duration::from_secs(1));
    setup.run(&["pause", "--lease=job", "--for=1h"]).success();
    server.terminate();
    assert!(collector.points("papi.cpu_clock").last().unwrap().value >= 1.0);
    assert!(collector.state().requests[0].head.starts_with("POST /a/v1/metrics?b=c "));
}

#[test]
fn a_failing_collector_is_counted_logged_once_and_never_told_on() {
    let collector = Collector::start();
    let setup =
        Setup::new(&pushing(&collector, ", timeout: 200ms, headers: {authorization: Bearer s3%41cret}"));
    let server = setup.serve(&["--log.level=debug"]);
    for (round, (behaviour, cause)) in [
        (Behaviour::Refuse, "401"),
        (Behaviour::RejectSome, "rejected 3 of"),
        (Behaviour::Stall, "cannot push"),
    ]
    .into_iter()
    .enumerate()
    {
        let failures = server.scrape().value(FAILURES);
        collector.state().behaviour = behaviour;
        eventually(|| server.scrape().value(FAILURES), |&now| now >= failures + 3.0);
        collector.state().behaviour = Behaviour::Accept;
        let log = eventually(|| server.log(), |log| log.matches("works again").count() > round);
        assert!(log.matches("cannot push").count() == round + 1 && log.contains(cause), "{log}");
    }
    assert!(collector.state().requests[0].head.contains("authorization: Bearer s3%41cret\r\n"));
    assert!(!server.scrape().text.contains("cret") && !server.log().contains("cret"));
}

#[test]
fn a_stalled_collector_holds_up_neither_a_scrape_nor_the_exit() {
    let collector = Collector::start();
    collector.state().behaviour = Behaviour::Stall;
    let setup = Setup::new(&pushing(&collector, ", timeout: 1h"));
    let server = setup.serve(&[]);
    std::thread::sleep(Duration::from_millis(300));
    assert_eq!(server.scrape().value("papi_exporter_otlp_pushes_total"), 0.0);
    assert!(server.terminate().0.success());
}

#[test]
fn bad_settings_are_named_and_no_error_shows_a_header() {
    let setup = Setup::new("");
    for (config, expected) in [
        ("otlp: {endpoint: 'ftp://x', headers: {token: s3cret}}", "not an OTLP endpoint"),
        ("otlp:\n  haeders: {key: s3cret}", "did you mean headers?"),
        ("otlp:\n  endpoint: http://x/?key=s3cret\n  tls: {ca_file: a}", "has no TLS"),
        ("otlp: {endpoint: 'http://x:99999'}", "not an OTLP endpoint"),
        ("otlp: {endpoint: 'https://me:s3cret@x'}", "user name or password"),
        ("otlp: {endpoint: 'http://x/v1/metrics', protocol: grpc}", "has no path"),
        ("otlp: {protocol: http/json}", "grpc, http/protobuf"),
        ("otlp: {interval: 0s}", "out of range"),
        ("otlp: {endpoint: 'https://x', tls: {cert_file: a.crt}}", "come together"),
        ("otlp: {endpoint: 'http://x', tls: {ca_file: a.crt}}", "has no TLS"),
        ("otlp: {endpoint: 'https://x', tls: {ca_file: config.yaml}}", "holds no certificate"),
        ("otlp:\n  headers:\n  token: s3cret", "unknown key `token`"),
        ("otlp:\n  headers:\ntoken: s3cret", "unknown key `token`"),
        ("otlp:\n  header: {token: s3cret}", "did you mean headers?"),
        ("otlp:\n  headers: token=s3cret", "expected keys and values"),
        ("otlp:\n  headers: [token: s3cret]", "expected keys and values"),
        ("otlp:\n  headers: {token:s3cret}", "error"),
        ("otlp:\n  headers:\n    token: \"s3cret", "error"),
        ("otlp:\n  headers:\n    token: *s3cret", "error"),
        ("otlp:\n  headers:\n    token: s3cret€", "not a valid header"),
    ] {
        setup.write("config.yaml", config);
        let output = setup.run(&["check"]);
        assert!(
            output.status == 2 && output.stderr.contains(expected) && !output.stderr.contains("s3cret"),
            "{config}: {output:?}"
        );
    }
    setup.write("config.yaml", "otlp: {}");
    let output = Output::of(setup.command(&["check"]).env("OTEL_EXPORTER_OTLP_HEADERS", "token: s3cret"));
    assert!(
        output.stderr.contains("OTEL_EXPORTER_OTLP_HEADERS=***") && !output.stderr.contains("s3cret"),
        "{output:?}"
    );
}

#[test]
fn users_text_stays_text_in_a_push_and_in_the_log() {
    let (collector, odd) = (Collector::start(), "a \"b\" \\ <c>\nlevel=ERROR");
    let config = format!("labels: {{static: {{rack: {odd:?}}}}}\notlp: {{endpoint: '{}'}}", collector.url);
    let setup = Setup::new(&config);
    let server = setup.serve(&["--log.format=json"]);
    let pushed = eventually(|| collector.points("papi.exporter_build_info"), |points| !points.is_empty());
    assert_eq!(pushed[0].labels["rack"], odd);
    setup.write("config.yaml", &format!("metrics: [{odd:?}]"));
    server.signal(Signal::HUP);
    server.wait_for_log("keeping the old config");
    let lines: Vec<serde_json::Value> =
        server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["msg"].as_str().unwrap().contains(r#"a "b" \ <c>"#)), "{lines:?}");
}
