//! What 250 workloads of 8 events cost by each method: descriptors, a reading, and a context switch. The host
//! counts the same events in each case.

#[path = "../tests/support/mod.rs"]
mod support;

use std::os::unix::fs::symlink;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use support::cgroups::{TestCgroups, WORK};
use support::program::Running;
use support::setup::Setup;
use support::{Output, median};

const CGROUPS: usize = 250;
const EVENTS: &str = "cpu-clock, task-clock, page-faults, minor-faults, major-faults, context-switches, cpu-migrations, alignment-faults";
const ROUNDS: usize = 7;

fn main() {
    let cgroups = TestCgroups::new().unwrap();
    let folders: Vec<_> = (0..CGROUPS).map(|index| cgroups.make(format!("w{index}"))).collect();
    // The exporter sees only these cgroups, as a machine of their own.
    let setup = Setup::new("");
    for folder in ["sys/devices", "sys/bus", "proc/cpuinfo", "sys/fs/cgroup"] {
        let target = if folder.ends_with("cgroup") { cgroups.make("") } else { format!("/{folder}").into() };
        let link = setup.write(folder, "");
        std::fs::remove_file(&link).and_then(|()| symlink(target, &link)).unwrap();
    }
    let switch = |other: usize| {
        let mut bounce = Command::new(&*WORK);
        bounce.arg(&folders[0]).args(["bounce", "50000"]).arg(&folders[other]);
        Output::of(&mut bounce).success().trim().parse::<f64>().unwrap()
    };
    let contenders =
        [("No workloads", ""), ("`perf`", "perf"), ("`bpf`", "bpf"), ("`bpf`, without systemd", "bpf")];
    let mut results = contenders.map(|_| [const { Vec::new() }; 4]);
    for index in (0..ROUNDS).flat_map(|_| 0..contenders.len()) {
        let (title, method) = contenders[index];
        cgroups.make("init.scope");
        if title.contains("without") {
            cgroups.remove("init.scope");
        }
        let workloads = format!("workloads: {{method: {method}, cgroups: /w*, metrics: [{EVENTS}]}}");
        setup.write(
            "config.yaml",
            &format!("min_age: 0s\nmetrics: [{EVENTS}]\n{}", if method.is_empty() { "" } else { &workloads }),
        );
        let server = setup.serve(&["--path.rootfs=."]);
        let busy = Running(Command::new(&*WORK).args(["-", "visit", "0"]).args(&folders).spawn().unwrap());
        sleep(Duration::from_secs(1));
        let reading = || {
            sleep(Duration::from_millis(100));
            server.scrape().value("papi_exporter_read_seconds_total") * 1e6
        };
        let times = [(); 11].map(|()| reading());
        drop(busy);
        let figures = [
            server.descriptors("anon_inode").len() as f64,
            median(times.windows(2).map(|pair| pair[1] - pair[0]).collect()),
            switch(1),
            switch(0),
        ];
        results[index].iter_mut().zip(figures).for_each(|(all, figure)| all.push(figure));
    }
    println!(
        "| Method | Descriptors | A reading | A switch between cgroups | A switch within one |\n|---|---|---|---|---|"
    );
    for ((title, _), results) in contenders.iter().zip(results) {
        let [descriptors, reading, between, within] = results.map(median);
        println!("| {title} | {descriptors} | {reading:.0} µs | {between:.0} ns | {within:.0} ns |");
    }
}
