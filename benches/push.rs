//! CPU time a point of an OTLP push, to the real collector. `benches/run push` prepares and starts it.

#[path = "../tests/lab/programs.rs"]
#[allow(dead_code, reason = "the lab uses the rest")]
mod programs;
#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Duration;

use papi_exporter::config::{Config, Otlp, Stamps};
use papi_exporter::export::{Destination, Exporter, ProcessMeter, Pusher};
use papi_exporter::scheduler::Scheduler;
use support::machine::Machine;
use support::program::free_address;
use support::scripted::{Kernel, Rig};

const PUSHES: u64 = 10;

fn main() {
    println!("| Points | Protocol | Compression | CPU a point |\n|---|---|---|---|");
    for (cpus, metrics) in [(96, 20), (512, 97)] {
        for (receiver, protocol) in [("grpc", "grpc"), ("http", "http/protobuf")] {
            for compression in ["none", "gzip"] {
                let (machine, address) = (Machine::large(cpus), free_address());
                let _collector = programs::collector(machine.root(), receiver, &address, "", ("debug", ""));
                let otlp =
                    format!("endpoint: 'http://{address}', protocol: {protocol}, compression: {compression}");
                let config = format!("{}otlp: {{{otlp}, interval: 100ms}}", Machine::many_counters(metrics));
                let (points, cost) = measure(Rig::start(
                    machine,
                    &config,
                    Kernel::counting(|_, cpu| 1e9 + f64::from(cpu) * 7654321.0),
                ));
                println!("| {points} | {protocol} | {compression} | {cost:.1} µs |");
            }
        }
    }
}

/// The points of a push, and the whole process's microseconds for each.
fn measure(rig: Rig) -> (u64, f64) {
    rig.pass(100.0);
    let config = Config::load(&rig.machine.root().join("config.yaml")).unwrap();
    let destination =
        Destination::new(Otlp::resolve(config.otlp.as_ref()).unwrap().unwrap(), &mut Stamps::default());
    let exporter = Exporter::new(rig.scheduler, ProcessMeter::default());
    let _pusher = Pusher::start(exporter.clone(), destination.unwrap(), true);
    let after = |count| loop {
        let seen = exporter.observe(Scheduler::snapshot);
        let pushes = seen.service.unwrap().pushes.unwrap();
        assert_eq!(pushes.failed, 0);
        if pushes.tried >= count {
            return (pushes, seen.process.cpu_seconds);
        }
        std::thread::sleep(Duration::from_millis(20));
    };
    let ((first, began), (last, ended)) = (after(2), after(2 + PUSHES));
    let points = last.points - first.points;
    (points / (last.tried - first.tried), (ended - began) * 1e6 / points as f64)
}
