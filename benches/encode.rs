//! Nanoseconds a series, for a snapshot and its text, on a scripted machine of 512 CPUs.

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use papi_exporter::export::{Bodies, Format};
use support::machine::Machine;
use support::median;
use support::scripted::{Kernel, Rig};

fn main() {
    println!(
        "| Series | Snapshot | Text | Both | OpenMetrics | gzip adds | The first scrape of a plan | Memory |\n|---|---|---|---|---|---|---|---|"
    );
    for metrics in [10, 98, 977] {
        // A tenth are ratios, whose fractions take longest to write.
        let ratios: Vec<_> = (0..metrics / 10).map(|index| format!("ratio_{index}")).collect();
        let define = |(index, name)| format!("  {name}: event_number_{index} / event_number_{}\n", index + 1);
        let config = Machine::many_counters(metrics - ratios.len()).replacen(
            '[',
            &format!("[{}, ", ratios.join(", ")),
            1,
        ) + &ratios.iter().enumerate().map(define).collect::<String>();
        let kernel =
            Kernel::counting(|event, cpu| 1e7 + (event.config[0] * 7919 + u64::from(cpu) * 104_729) as f64);
        let (mut rig, mut bodies) = (Rig::start(Machine::large(512), &config, kernel), Bodies::default());
        let series = rig.scheduler.plan().series() as f64;
        let rounds = [(); 21].map(|()| {
            rig.pass(15.0);
            let mut since = Instant::now();
            let mut lap =
                || std::mem::replace(&mut since, Instant::now()).elapsed().as_secs_f64() * 1e9 / series;
            let (observation, snapshot) = (rig.observe(), lap());
            let texts = [(Format::Classic, false), (Format::OpenMetrics, false), (Format::Classic, true)];
            let [classic, open_metrics, gzip] =
                texts.map(|(format, is_gzip)| (bodies.make(&observation, format, is_gzip), lap()).1);
            [snapshot, classic, snapshot + classic, snapshot + open_metrics, gzip - classic]
        });
        let medians = [0, 1, 2, 3, 4]
            .map(|column| format!("{:.0} ns", median(rounds.iter().map(|round| round[column]).collect())));
        println!(
            "| {series} | {} | {:.0} ns | {:.0} MB |",
            medians.join(" | "),
            rounds[0][2],
            support::usage::resident_megabytes(std::process::id())
        );
    }
}
