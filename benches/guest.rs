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
const PAIRS: usize = 23;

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

    let pairs = [(); PAIRS].map(|()| {
        let (without, _server) = (measure(), setup.serve(&[]));
        [without, measure()]
    });
    println!("\n| | Without | With the exporter | Difference: median, and quartiles |\n|---|---|---|---|");
    for (index, title) in ["A context switch", "A page fault", "A loop of arithmetic"].into_iter().enumerate()
    {
        let [without, with] = [0, 1].map(|side| median(pairs.iter().map(|pair| pair[side][index]).collect()));
        let mut differences = pairs.map(|[without, with]| (with[index] / without[index] - 1.0) * 100.0);
        differences.sort_by(f64::total_cmp);
        let [low, middle, high] = [1, 2, 3].map(|quarter| differences[PAIRS * quarter / 4]);
        println!("| {title} | {without:.0} ns | {with:.0} ns | {middle:+.1}%, {low:+.1}% to {high:+.1}% |");
    }
}

/// The nanoseconds of a switch, a fault and a loop: the least of many tries, since noise only adds.
fn measure() -> [f64; 3] {
    // The kernel takes its hooks out a second after the last event is closed.
    sleep(Duration::from_millis(1300));
    let time = |action: &dyn Fn()| {
        let began = Instant::now();
        action();
        began.elapsed().as_secs_f64() * 1e9
    };
    let switch = || {
        Output::of(Command::new(&*WORK).args(["-", "bounce", "2000", "-"])).success().trim().parse().unwrap()
    };
    let compute = || {
        _ = std::hint::black_box(
            (0..5_000_000u64).fold(1u64, |state, step| (state ^ step).wrapping_mul(0x9e37_79b9_7f4a_7c15)),
        )
    };
    let tries = [(); 20].map(|()| [switch(), time(&|| fault_pages(2000)) / 2000.0, time(&compute)]);
    [0, 1, 2].map(|index| tries.iter().map(|times| times[index]).fold(f64::MAX, f64::min))
}
