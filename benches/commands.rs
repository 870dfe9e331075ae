//! The time of everything else that a user calls, on a small input and a large one.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use support::certificates::{Authority, head};
use support::cgroups::TestCgroups;
use support::machine::Machine;
use support::setup::Setup;
use support::usage::cpu_microseconds;
use support::{Output, Server, median};

fn milliseconds<T>(mut action: impl FnMut() -> T) -> String {
    let times = [(); 7].map(|()| {
        let (began, _result) = (Instant::now(), action());
        began.elapsed().as_secs_f64() * 1e3
    });
    format!("{:.1} ms", median(times.into()))
}

/// Each defined by the one before.
fn definitions(count: usize) -> String {
    let names: Vec<_> = (0..count).map(|index| format!("m{index}")).collect();
    let define = |index: usize| {
        format!(
            "  m{index}: {} + {index} * context_switches\n",
            index.checked_sub(1).map_or("page_faults".into(), |last| format!("m{last}"))
        )
    };
    format!("min_age: 0s\nmetrics: {names:?}\ndefine:\n{}", (0..count).map(define).collect::<String>())
}

/// The exporter's CPU time for one, 50 ms after the last.
fn scrape_cost(server: &Server, mut scrape: impl FnMut()) -> String {
    let costs = [(); 21].map(|()| {
        let before = cpu_microseconds(server.process.0.id());
        scrape();
        std::thread::sleep(Duration::from_millis(50));
        cpu_microseconds(server.process.0.id()) - before
    });
    format!("{:.2} ms", median(costs.into()) / 1e3)
}

fn main() {
    println!(
        "| Definitions | Start-up | Reload | `once` | `check` | Scrape | OpenMetrics | TLS and password | The page's plan |\n|---|---|---|---|---|---|---|---|---|"
    );
    for count in [20, 2000, 20_000] {
        let setup = Setup::new(&definitions(count));
        let (server, ca) = (setup.serve(&[]), Authority::new(setup.folder(), "ca"));
        let reload = milliseconds(|| {
            let before = server.log().len();
            server.signal(Signal::HUP);
            while server.log().len() == before {
                std::thread::sleep(Duration::from_micros(100));
            }
        });
        let url = |path| format!("http://{}/{path}", server.address);
        let agent = support::program::agent();
        let [classic, open_metrics, plan] =
            [("metrics", "*/*"), ("metrics", "application/openmetrics-text"), ("plan.json", "*/*")].map(
                |(path, accept)| {
                    scrape_cost(&server, || {
                        _ = support::program::get(&agent, &url(path), &[("accept", accept)]).unwrap()
                    })
                },
            );
        drop(server);
        ca.issue("server");
        let users = format!("basic_auth_users: {{a: {}}}", bcrypt::hash("b", 10).unwrap());
        setup.write(
            "web.yaml",
            &format!("tls_server_config: {{cert_file: server.crt, key_file: server.key}}\n{users}"),
        );
        let secure = setup.serve(&["--web.config.file=web.yaml"]);
        let mut stream = ca.connect(&secure.address, None);
        let tls = scrape_cost(&secure, || {
            _ = head(&mut stream, "GET /metrics", "authorization: Basic YTpi\r\n").unwrap()
        });
        drop(secure);
        let [once, check] = [&["once", "--duration=0s"][..], &["check"]]
            .map(|words| milliseconds(|| setup.run(words).success()));
        let start = milliseconds(|| setup.serve(&[]));
        println!(
            "| {count} | {start} | {reload} | {once} | {check} | {classic} | {open_metrics} | {tls} | {plan} |"
        );
    }

    println!(
        "\n| CPUs, offline | `check` of all sets | `list` | `list --native` | `devices` |\n|---|---|---|---|---|"
    );
    for cpus in [8, 512] {
        let (machine, config) = (
            Machine::large(cpus).with_amd_pmus(),
            "metrics: [default, flops, topdown, cache, branch, tlb, energy]",
        );
        let times = [&["check"][..], &["list"], &["list", "--native"], &["devices"]]
            .map(|words| milliseconds(|| machine.run(config, words).success()));
        println!("| {cpus} | {} |", times.join(" | "));
    }

    let setup = Setup::new("");
    println!("\n| Command | Time |\n|---|---|");
    for count in [50, 5000] {
        let line = |index| format!("EVENT,e{index},DERIVED_ADD,PAPI_TOT_INS,PAPI_TOT_CYC\n");
        setup.write("events.csv", &format!("CPU,spr\n{}", (0..count).map(line).collect::<String>()));
        println!(
            "| `import` of {count} events | {} |",
            milliseconds(|| setup.run(&["import", "events.csv"]).success())
        );
    }
    let events = "cpu-clock,page-faults,context-switches";
    println!("| `true` | {} |", milliseconds(|| Output::of(&mut Command::new("true")).success()));
    println!(
        "| `stat -- true` | {} |",
        milliseconds(|| setup.run(&["stat", "-m", events, "true"]).success())
    );
    println!(
        "| `perf stat true` | {} |",
        milliseconds(|| Output::of(Command::new("perf").args(["stat", "-e", events, "true"])).success())
    );

    println!("\n| Workloads | Start-up | Scrape | Scrape after one came |\n|---|---|---|---|");
    for count in [10, 1000, 10_000] {
        let cgroups = TestCgroups::new().unwrap();
        (0..count).for_each(|index| _ = cgroups.make(format!("w{index}")));
        setup.write("config.yaml", &format!("min_age: 0s\nworkloads: {{cgroups: {}/*, max: 20000, metrics: [cpu-clock, page-faults, cs]}}", cgroups.path));
        let (start, server, mut added) = (milliseconds(|| setup.serve(&[])), setup.serve(&[]), 0..);
        let steady = scrape_cost(&server, || _ = server.get("/metrics", &[]));
        let churning = scrape_cost(&server, || {
            _ = (cgroups.make(format!("x{}", added.next().unwrap())), server.get("/metrics", &[]))
        });
        println!("| {count} | {start} | {steady} | {churning} |");
    }
}
