//! `once`: count for a moment and print one scrape.

use std::io::Write;
use std::time::Duration;

use clap::Args;

use super::Error;
use crate::export::{Format, Observation, ProcessMeter, render};

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    /// How long to count
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = humantime::parse_duration)]
    duration: Duration,
}

pub fn run(flags: &super::Flags, own: &Flags, out: &mut impl Write) -> Result<(), Error> {
    let process = ProcessMeter::default();
    let mut scheduler = flags.start_counting(flags.config(&mut Default::default())?, super::GPU_PATIENCE)?;
    if scheduler.plan().series() > 0 {
        std::thread::sleep(own.duration);
        scheduler.refresh_gpus();
    }
    let snapshot = scheduler.snapshot();
    let observation = Observation { snapshot: snapshot.clone(), process: process.read(), service: None };
    out.write_all(render(observation, Format::Classic).as_bytes())?;
    if snapshot.metrics.iter().all(|metric| metric.unavailable().is_some()) {
        return Err(Error::Failed("nothing could be counted; `papi-exporter doctor` says why".into()));
    }
    Ok(())
}
