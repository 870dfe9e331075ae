//! What the default config costs others: at rest, beside a program that computes, and at each switch and fault.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use support::cgroups::WORK;
use support::program::{agent, fault_pages, get};
use support::setup::Setup;
use support::usage::cpu_microseconds;
use support::{Output, median};

const REST: Duration = Duration::from_secs(60);
const PAIRS: usize = 15;

fn main() {
    let setup = Setup::new("");
    let server = setup.serve(&[]);
    let process = server.process.0.id();
    sleep(Duration::from_secs(1));
    let before = cpu_microseconds(process);
    sleep(REST);
    println!(
        "At rest: {:.4}% of one CPU",
        (cpu_microseconds(process) - before) / REST.as_micros() as f64 * 100.0
    );

    // Every CPU computes, so all that the exporter uses is taken from the program.
    let (agent, url, cpus) = (
        agent(),
        format!("http://{}/metrics", server.address),
        std::thread::available_parallelism().unwrap().get(),
    );
    let (is_done, before, began) = (AtomicBool::new(false), cpu_microseconds(process), Instant::now());
    std::thread::scope(|scope| {
        (0..cpus).for_each(|_| {
            _ = scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::black_box(());
                }
            })
        });
        for _ in 0..30 {
            get(&agent, &url, &[("accept-encoding", "gzip")]).unwrap();
            sleep(Duration::from_secs(1));
        }
        is_done.store(true, Ordering::Relaxed);
    });
    let share = (cpu_microseconds(process) - before) / began.elapsed().as_micros() as f64 / cpus as f64;
    println!("Taken from a program on all {cpus} CPUs, scraped each second: {:.3}%", share * 100.0);
    drop(server);

    let measure = || {
        let switch = Output::of(Command::new(&*WORK).args(["-", "bounce", "50000", "-"]))
            .success()
            .trim()
            .parse::<f64>()
            .unwrap();
        let time = |action: fn()| {
            let began = Instant::now();
            action();
            began.elapsed().as_secs_f64() * 1e9
        };
        let compute = || {
            _ = std::hint::black_box(
                (0..200_000_000u64)
                    .fold(1u64, |state, step| (state ^ step).wrapping_mul(0x9e37_79b9_7f4a_7c15)),
            )
        };
        [switch, time(|| fault_pages(50_000)) / 50_000.0, time(compute)]
    };
    let pairs = [(); PAIRS].map(|()| {
        let (without, server) = (measure(), setup.serve(&[]));
        let with = std::thread::scope(|scope| {
            scope.spawn(|| server.scrape());
            measure()
        });
        (without, with)
    });
    println!(
        "\n| | Fastest without | Fastest with the exporter | Median of the differences |\n|---|---|---|---|"
    );
    for (index, title) in ["A context switch", "A page fault", "A loop of arithmetic"].into_iter().enumerate()
    {
        let fastest = |pick: fn(&([f64; 3], [f64; 3])) -> [f64; 3]| {
            pairs.iter().map(|pair| pick(pair)[index]).fold(f64::MAX, f64::min)
        };
        let difference = median(
            pairs.iter().map(|(without, with)| (with[index] / without[index] - 1.0) * 100.0).collect(),
        );
        println!(
            "| {title} | {:.0} ns | {:.0} ns | {difference:+.2}% |",
            fastest(|pair| pair.0),
            fastest(|pair| pair.1)
        );
    }
}
