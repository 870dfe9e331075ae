//! The real binary on this machine's kernel, with Prometheus, promtool and perf.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::programs::Database;
use crate::support::certificates::Authority;
use crate::support::program::{BINARY, Running, agent, fault_pages, get};
use crate::support::setup::Setup;
use crate::support::{Output, Server, assert_near, eventually};

const CONFIG: &str = r#"
min_age: 0s
metrics: [default, branches, cpu-clock, busy]
define:
  busy: {formula: context_switches / seconds, help: "Switches \"per\" second,\non C:\\", unit: hertz}
labels: {cpu: [uarch, name], static: {rack: "r\"1\\2"}}
"#;

fn exporter() -> (Server, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("config.yaml"), CONFIG).unwrap();
    (Server::start(Command::new(BINARY).arg("-c").arg(folder.path().join("config.yaml"))), folder)
}

#[test]
fn promtool_finds_nothing_to_object_to() {
    let (server, folder) = exporter();
    let path = folder.path().join("scrape");
    fs::write(&path, server.scrape().text).unwrap();
    let output =
        Output::of(Command::new("promtool").args(["check", "metrics"]).stdin(File::open(path).unwrap()));
    assert_eq!((output.status, output.stdout + &output.stderr), (0, String::new()));
}

#[test]
fn prometheus_scrapes_both_formats() {
    let (server, folder) = exporter();
    let job = |protocol| {
        format!(
            "- {{job_name: {protocol}, scrape_protocols: [{protocol}], static_configs: [{{targets: ['{}']}}]}}\n",
            server.address
        )
    };
    let protocols = ["PrometheusText0.0.4", "OpenMetricsText1.0.0"];
    let config =
        format!("global: {{scrape_interval: 500ms}}\nscrape_configs:\n{}", protocols.map(job).concat());
    let prometheus = Database::prometheus(folder.path(), &config);
    let (address, values) = (&prometheus.address, |query| prometheus.values(query));
    eventually(|| values("count_over_time(up[1m]) >= 10").len(), |&targets| targets == 2);

    let direct = server.scrape();
    assert_eq!(values("min_over_time(up[1m])"), [1.0; 2]);
    assert_eq!(values("scrape_samples_scraped"), [direct.samples.len() as f64; 2]);
    // Each CPU's clock gains a second every second.
    let rates = values("rate(papi_cpu_clock_seconds_total[4s])");
    assert_eq!(rates.len(), 2 * direct.select("papi_cpu_clock_seconds_total").len());
    rates.into_iter().for_each(|rate| assert_near(rate, 1.0, 0.05));
    let joined = prometheus
        .results("papi_busy_hertz * on (job, socket, uarch) group_left (thread_count) papi_cpu_info");
    assert_eq!(joined[0]["metric"]["rack"], "r\"1\\2");
    let metadata =
        get(&agent(), &format!("http://{address}/api/v1/metadata?metric=papi_busy_hertz"), &[]).unwrap();
    let metadata: Value = serde_json::from_slice(metadata.body()).unwrap();
    let helps = metadata["data"]["papi_busy_hertz"].as_array().unwrap();
    assert!(
        !helps.is_empty() && helps.iter().all(|entry| entry["help"] == r#"Switches "per" second, on C:\"#),
        "{metadata}"
    );
}

#[test]
fn prometheus_scrapes_with_tls_a_client_certificate_and_a_password() {
    let setup = Setup::new("");
    let ca = Authority::new(setup.folder(), "ca");
    ["server", "client"].into_iter().for_each(|name| ca.issue(name));
    let tls = "cert_file: server.crt, key_file: server.key, client_ca_file: ca.crt, client_auth_type: RequireAndVerifyClientCert";
    let hash = bcrypt::hash("secret", 5).unwrap();
    setup.write(
        "web.yaml",
        &format!("tls_server_config: {{{tls}}}\nbasic_auth_users: {{prometheus: {hash}}}"),
    );
    let server = setup.serve(&["--web.config.file=web.yaml"]);
    let job = |password| {
        let tls = "ca_file: ca.crt, cert_file: client.crt, key_file: client.key";
        let access = format!(
            "scheme: https, tls_config: {{{tls}}}, basic_auth: {{username: prometheus, password: {password}}}"
        );
        format!(
            "- {{job_name: {password}, {access}, static_configs: [{{targets: ['{}']}}]}}\n",
            server.address
        )
    };
    let config = format!(
        "global: {{scrape_interval: 2s}}\nscrape_configs:\n{}",
        ["secret", "wrong"].map(job).concat()
    );
    let prometheus = Database::prometheus(setup.folder(), &config);
    assert_eq!(eventually(|| prometheus.values("sort(up)"), |up| up.len() == 2), [0.0, 1.0]);
    assert_eq!(prometheus.values("count(papi_exporter_build_info{job='secret'})"), [1.0]);
}

#[test]
fn counts_agree_with_perf_stat() {
    let (server, folder) = exporter();
    let scrape = server.scrape();
    let pairs = [
        ("page-faults", "papi_page_faults_total"),
        ("context-switches", "papi_context_switches_total"),
        ("msr/tsc/", "papi_msr_tsc_total"),
        // These have a partner only where the machine has a PMU.
        ("instructions", "papi_tot_ins_total"),
        ("cycles", "papi_tot_cyc_total"),
        ("branches", "papi_branches_total"),
    ];
    let pairs: Vec<_> = pairs.into_iter().filter(|(_, series)| scrape.has(series)).collect();
    assert!(pairs.len() >= 2, "{}", scrape.text);

    // perf counts for as long as `cat` runs, which echoes a line once it does.
    let report = folder.path().join("perf.csv");
    let mut perf = Command::new("perf");
    perf.args(["stat", "-a", "-x;", "-o"])
        .arg(&report)
        .args(pairs.iter().flat_map(|(event, _)| ["-e", event]))
        .args(["--", "cat"]);
    let mut perf = Running(perf.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let (mut input, mut output) = (perf.0.stdin.take().unwrap(), perf.0.stdout.take().unwrap());
    let mut echo = move || {
        std::io::Write::write_all(&mut input, b"\n").unwrap();
        std::io::Read::read_exact(&mut output, &mut [0]).unwrap();
    };
    echo();
    let (before, start) = (server.scrape(), std::time::Instant::now());
    while start.elapsed() < Duration::from_secs(8) {
        fault_pages(1000);
        (0..100).for_each(|_| echo());
    }
    let after = server.scrape();
    drop(echo);
    assert!(perf.0.wait().unwrap().success());

    let report = fs::read_to_string(report).unwrap();
    for (event, series) in pairs {
        let rows = report.lines().map(|line| line.split(';').collect::<Vec<_>>());
        let rows = rows.filter(|row| row.get(2).is_some_and(|name| name.contains(event)));
        let by_perf: f64 = rows.map(|row| row[0].parse::<f64>().unwrap()).sum();
        let ours = after.sum(series) - before.sum(series);
        println!("{event}: {ours}, perf stat {by_perf} ({:+.3}%)", (ours / by_perf - 1.0) * 100.0);
        // The two programs may take turns on the hardware counters, and then each has estimates.
        assert_near(
            ours,
            by_perf,
            if ["instructions", "cycles", "branches"].contains(&event) { 0.05 } else { 0.01 },
        );
    }
}

#[test]
fn the_readmes_scrape_config_is_valid() {
    let block =
        include_str!("../../README.md").split("```").find(|block| block.contains("scrape_configs:")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("prometheus.yml"), block.trim_start_matches("yaml")).unwrap();
    Output::of(Command::new("promtool").args(["check", "config", "prometheus.yml"]).current_dir(&folder))
        .success();
}
