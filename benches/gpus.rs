//! What eight GPUs add to a scrape when each call of NVML takes 5 ms, on the tests' double.

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use support::program::BINARY;
use support::{Server, eventually, nvidia_double};

const SCRAPES: usize = 100;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("slow"), "").unwrap();
    fs::write(folder.path().join("config.yaml"), "min_age: 0s").unwrap();
    let mut command = [(); 2].map(|()| Command::new(BINARY));
    nvidia_double::load(&mut command[1], folder.path());
    let servers =
        command.map(|mut command| Server::start(command.arg("-c").arg(folder.path().join("config.yaml"))));
    eventually(|| servers[1].scrape(), |scrape| scrape.select("papi_gpu_power_watts").len() == 8);

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..SCRAPES {
        for (server, times) in servers.iter().zip(&mut times) {
            sleep(Duration::from_millis(50));
            let began = Instant::now();
            server.get("/metrics", &[]);
            times.push(began.elapsed());
        }
    }
    println!("| Scrape of `default` | Median | Slowest |\n|---|---|---|");
    for (name, mut times) in ["No GPU", "8 slow GPUs"].into_iter().zip(times) {
        times.sort();
        println!("| {name} | {:.1?} | {:.1?} |", times[SCRAPES / 2], times[SCRAPES - 1]);
    }
}
