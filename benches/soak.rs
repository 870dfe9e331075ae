//! The real binary under concurrent scrapes, pushes, reloads, pauses and cgroup churn. No scrape may fail, no counter may
//! fall, and memory and descriptors must stay flat. The argument is the minutes; default: 20.

#[path = "../tests/support/mod.rs"]
mod support;

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use rustix::process::Signal;
use support::cgroups::TestCgroups;
use support::collector::Collector;
use support::program::{agent, get};
use support::scrape::Monotonic;
use support::setup::Setup;
use support::usage::resident_megabytes;
use support::{Scrape, Server, median};

const SAMPLES: usize = 10;

fn main() {
    let minutes: f64 = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(20.0);
    let (cgroups, collector) = (TestCgroups::new().unwrap(), Collector::start());
    let config = |round: usize| {
        format!(
            "min_age: 10ms\nmetrics: [default{}]\notlp: {{endpoint: '{}', interval: 200ms}}\n\
             workloads: {{cgroups: {}/*, max: 50, metrics: [cpu-clock, page-faults], method: {}}}",
            ["", ", major-faults", ", cpu-clock"][round % 3],
            collector.url,
            cgroups.path,
            ["bpf", "perf"][usize::from(round % 10 == 9)]
        )
    };
    let setup = Setup::new(&config(0));
    let (server, is_done) = (setup.serve(&[]), AtomicBool::new(false));
    let repeat = |pause: u64, action: &mut dyn FnMut(usize)| {
        let rounds = (0..).take_while(|_| !is_done.load(Ordering::Relaxed));
        rounds.map(|round| (action(round), sleep(Duration::from_millis(pause)))).count()
    };
    let samples = scope(|scope| {
        let scrapers = [0, 1, 2].map(|kind| {
            let (repeat, mut scrape) = (&repeat, scraper(&server, kind));
            scope.spawn(move || repeat(50, &mut |_| scrape()))
        });
        let reloads = scope.spawn(|| {
            repeat(500, &mut |round| {
                (setup.write("config.yaml", &config(round)), server.signal(Signal::HUP)).1
            })
        });
        let pauses =
            scope.spawn(|| repeat(7000, &mut |_| drop(setup.run(&["pause", "sleep", "0.1"]).success())));
        let churn = scope.spawn(|| {
            repeat(50, &mut |round| {
                cgroups.work(&format!("w{round}"), "fault", 10);
                round.checked_sub(20).inspect(|old| cgroups.remove(&format!("w{old}")));
                collector.state().requests.clear();
            })
        });
        let samples = [(); SAMPLES].map(|()| {
            let looks = [(); 21].map(|()| {
                sleep(Duration::from_secs_f64(minutes * 60.0 / SAMPLES as f64 / 21.0));
                [resident_megabytes(server.process.0.id()), server.descriptors("").len() as f64]
            });
            [0, 1].map(|index| median(looks.iter().map(|look| look[index]).collect()))
        });
        is_done.store(true, Ordering::Relaxed);
        let scrapes: usize = scrapers.map(|scraper| scraper.join().unwrap()).iter().sum();
        let [reloads, pauses, churn] = [reloads, pauses, churn].map(|thread| thread.join().unwrap());
        println!("{minutes} minutes: {scrapes} scrapes, {reloads} reloads, {pauses} pauses, {churn} cgroups");
        samples
    });
    let last = server.scrape();
    let [pushes, failed] =
        ["pushes", "push_failures"].map(|name| last.value(&format!("papi_exporter_otlp_{name}_total")));
    println!("{pushes} pushes, of which {failed} failed\nMB and descriptors in each tenth: {samples:.1?}");
    let (early, late) = (samples[2], samples[SAMPLES - 1]);
    assert!(failed == 0.0 && late[0] < early[0] * 1.05 && late[1] <= early[1] + 4.0);
    assert!(!server.log().contains("level=ERROR"), "{}", server.log());
}

/// Plain on a kept connection, OpenMetrics with gzip, or plain on a new connection each time.
fn scraper(server: &Server, kind: usize) -> impl FnMut() + Send {
    let (kept, url, mut monotonic) =
        (agent(), format!("http://{}/metrics", server.address), Monotonic::default());
    move || {
        let headers = [("accept", "application/openmetrics-text"), ("accept-encoding", "gzip")];
        let response = get(
            &if kind == 2 { agent() } else { kept.clone() },
            &url,
            if kind == 1 { &headers } else { &[] },
        )
        .unwrap();
        assert_eq!(response.status(), 200);
        let body = response.body().as_slice();
        let text = if kind == 1 {
            std::io::read_to_string(flate2::read::GzDecoder::new(body))
        } else {
            std::io::read_to_string(body)
        };
        monotonic.check(&Scrape::parse(&text.unwrap()));
    }
}
