//! The helper process: a thread for each GPU, so that one that hangs holds up no other.

use std::io::{self, BufRead, Write};
use std::sync::mpsc;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rustix::thread::CapabilitySet;

use super::message::{Message, Poll};
use super::{amd, nvidia};
use crate::host::{Folder, GpuProblem, GpuVendor};
use crate::source::limit_capabilities;

/// Between looks for GPUs that came or went.
const CENSUS: Duration = Duration::from_secs(5);
/// NVML wants the two samples of an average to be over 100 ms apart.
pub const SAMPLE_GAP: Duration = Duration::from_millis(105);

pub trait Driver: Sync {
    fn count(&self) -> u32;

    /// Whether the driver now lists other GPUs.
    fn is_outdated(&self) -> bool;

    /// Prepares to poll one GPU.
    fn open(&self, index: u32) -> Result<impl FnMut() -> Poll, GpuProblem>;
}

/// Reports each `period` and at each line of input, until the input ends or the GPUs change.
pub fn run_gpu_helper(vendor: GpuVendor, root: &Folder, period: Duration, asks_cuda: bool) -> ! {
    // It would go by `exe`, the name that it was started by.
    _ = rustix::thread::set_name(c"papi-gpu-helper");
    // Under root, it starts with every capability. NVML makes device files, and asks for CAP_SYS_ADMIN for MIG.
    limit_capabilities(match vendor {
        GpuVendor::Nvidia => CapabilitySet::SYS_ADMIN | CapabilitySet::MKNOD,
        GpuVendor::Amd => CapabilitySet::empty(),
    });
    let wakers = Arc::new(Mutex::new(Vec::<mpsc::Sender<()>>::new()));
    let to_wake = wakers.clone();
    // It also ends a helper that hangs while the exporter is killed.
    thread::spawn(move || {
        for _ in io::stdin().lock().lines().map_while(Result::ok) {
            to_wake.lock().iter().flat_map(|wakers| wakers.iter()).for_each(|waker| _ = waker.send(()));
        }
        end()
    });
    let alarm = || {
        let (waker, alarm) = mpsc::channel();
        wakers.lock().iter_mut().for_each(|wakers| wakers.push(waker.clone()));
        alarm
    };
    match vendor {
        GpuVendor::Nvidia => serve(nvidia::Nvidia::load(root, asks_cuda), period, alarm),
        GpuVendor::Amd => serve(amd::Amd::load(root).map(Some), period, alarm),
    }
}

/// Without a driver the vendor has no GPU here.
fn serve(
    driver: Result<Option<impl Driver>, GpuProblem>,
    period: Duration,
    alarm: impl Fn() -> mpsc::Receiver<()>,
) -> ! {
    let count = driver.as_ref().map(|driver| driver.as_ref().map_or(0, Driver::count));
    send(&Message::Count(count.map_err(Clone::clone)));
    let Ok(Some(driver)) = &driver else { end() };
    thread::scope(|scope| {
        for index in 0..driver.count() {
            let alarm = alarm();
            scope.spawn(move || poll(driver, index, period, &alarm));
        }
        loop {
            thread::sleep(CENSUS);
            if driver.is_outdated() {
                end();
            }
        }
    })
}

fn poll(driver: &impl Driver, index: u32, period: Duration, alarm: &mpsc::Receiver<()>) {
    let mut device = driver.open(index);
    loop {
        let began = Instant::now();
        let poll = device.as_mut().map_or_else(|problem| Err(problem.clone()).into(), |poll| poll());
        send(&Message::Report { index, took: began.elapsed(), poll });
        _ = alarm.recv_timeout(period.saturating_sub(began.elapsed()));
    }
}

fn send(message: &Message) {
    let line = serde_json::to_string(message).expect("messages have no map with compound keys");
    if writeln!(io::stdout().lock(), "{line}").is_err() {
        end();
    }
}

fn end() -> ! {
    // SAFETY: `_exit` has no preconditions. Unlike `exit`, it runs no handler of a library that hangs.
    unsafe { libc::_exit(0) }
}
