//! CPU time a scrape and resident memory, beside node_exporter's perf collector and `perf stat` on the same events.
//! `benches/run` prepares and starts it.

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use papi_exporter::host::Folder;
use support::program::{BINARY, Running, agent, free_address, get};
use support::usage::{cpu_microseconds, private_megabytes, resident_megabytes};
use support::{Server, median};

/// Those that node_exporter counts.
const SOFTWARE_EVENTS: [&str; 5] =
    ["page-faults", "minor-faults", "major-faults", "context-switches", "cpu-migrations"];
const ROUNDS: usize = 5;
const SCRAPES_PER_ROUND: u32 = 20;
const INTERVAL: Duration = Duration::from_millis(100);

struct Contender {
    pid: u32,
    url: String,
    /// Keeps the connection alive, as Prometheus does.
    agent: ureq::Agent,
}

impl Contender {
    fn scrape(&self, encoding: &str) -> Option<Vec<u8>> {
        let response = get(&self.agent, &self.url, &[("accept-encoding", encoding)]).ok()?;
        response.status().is_success().then(|| response.into_body())
    }
}

fn main() {
    let sizes: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    println!(
        "| Counter series | Measure | papi-exporter | node_exporter | Ratio | perf stat |\n|---|---|---|---|---|---|"
    );
    for &size in if sizes.is_empty() { &[0, 100] } else { sizes.as_slice() } {
        compare(&quiet_tracepoints(size));
    }
}

fn compare(tracepoints: &[String]) {
    let folder = tempfile::tempdir().unwrap();
    let names: Vec<_> = SOFTWARE_EVENTS.into_iter().chain(tracepoints.iter().map(String::as_str)).collect();
    let config = folder.path().join("config.yaml");
    fs::write(&config, format!("min_age: 0s\nmetrics: {names:?}\n")).unwrap();
    let ours = Server::start(Command::new(BINARY).arg("-c").arg(config));
    assert_eq!(ours.scrape().sum("papi_metric_available"), names.len() as f64);
    let series = ours.scrape().value("papi_exporter_descriptors");

    let address = free_address();
    let mut command = Command::new("prometheus-node-exporter");
    command.args(["--collector.disable-defaults", "--collector.perf", "--web.disable-exporter-metrics"]);
    command.args(["--collector.perf.disable-hardware-profilers", "--collector.perf.disable-cache-profilers"]);
    command.args(tracepoints.iter().map(|name| format!("--collector.perf.tracepoint={name}")));
    let theirs = Running(
        command.arg(format!("--web.listen-address={address}")).stderr(Stdio::null()).spawn().unwrap(),
    );

    let mut perf = Command::new("perf");
    perf.args(["stat", "-a", "-A", "-x,", "-I", &INTERVAL.as_millis().to_string(), "-e", &names.join(",")]);
    let perf = Running(perf.stderr(Stdio::null()).spawn().unwrap());

    let contenders = [(ours.process.0.id(), &ours.address), (theirs.0.id(), &address)]
        .map(|(pid, address)| Contender { pid, url: format!("http://{address}/metrics"), agent: agent() });
    let first = (0..600).find_map(|_| {
        sleep(INTERVAL);
        contenders[1].scrape("identity")
    });
    let first = String::from_utf8(first.expect("node_exporter answers")).unwrap();
    assert_eq!(first.lines().filter(|line| line.starts_with("node_perf_")).count() as f64, series);

    for (measure, encoding) in [("CPU a scrape, plain", "identity"), ("CPU a scrape, gzip", "gzip")] {
        let rounds: Vec<_> = (0..ROUNDS).map(|_| round(&contenders, perf.0.id(), encoding)).collect();
        let [ours, theirs, by_perf] =
            [0, 1, 2].map(|index| median(rounds.iter().map(|costs| costs[index]).collect()));
        println!(
            "| {series} | {measure} | {ours:.0} µs | {theirs:.0} µs | {:.1} times less | {by_perf:.0} µs |",
            theirs / ours
        );
    }
    for (measure, megabytes) in
        [("Resident memory", resident_megabytes as fn(_) -> _), ("Of it, heap and stacks", private_megabytes)]
    {
        let [ours, theirs, by_perf] = [contenders[0].pid, contenders[1].pid, perf.0.id()].map(megabytes);
        println!(
            "| {series} | {measure} | {ours:.1} MB | {theirs:.1} MB | {:.2} | {by_perf:.1} MB |",
            ours / theirs
        );
    }
}

/// Each contender's microseconds a scrape, and then perf's an interval. They take turns, so that all meet the same noise.
fn round(contenders: &[Contender; 2], perf: u32, encoding: &str) -> [f64; 3] {
    let used = || [contenders[0].pid, contenders[1].pid, perf].map(cpu_microseconds);
    let (before, began) = (used(), Instant::now());
    for contender in (0..SCRAPES_PER_ROUND).flat_map(|_| contenders) {
        contender.scrape(encoding).expect("the scrape succeeds");
        sleep(INTERVAL / 2);
    }
    let (after, scrapes) = (used(), f64::from(SCRAPES_PER_ROUND));
    let counts = [scrapes, scrapes, began.elapsed().div_duration_f64(INTERVAL)];
    [0, 1, 2].map(|index| (after[index] - before[index]) / counts[index])
}

/// Tracepoints stand in for the counters of a large machine. These seldom fire, so they disturb nothing.
fn quiet_tracepoints(count: usize) -> Vec<String> {
    let events = Folder::new("/sys/kernel/tracing/events");
    let names =
        ["xfs", "btrfs", "nfs4", "nfs", "sunrpc", "kvm", "ext4", "jbd2"].into_iter().flat_map(|subsystem| {
            let folder = events.join(subsystem);
            let names = folder.entries().into_iter().filter(move |name| folder.join(name).path().is_dir());
            names.map(move |name| format!("{subsystem}:{name}"))
        });
    let names: Vec<_> = names.take(count).collect();
    assert_eq!(names.len(), count, "this kernel has too few tracepoints");
    names
}
