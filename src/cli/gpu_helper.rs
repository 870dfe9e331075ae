//! `gpu-helper`, which the exporter runs for itself.

use std::time::Duration;

use clap::Args;

use crate::host::{Folder, GpuVendor};
use crate::source::run_gpu_helper;

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    vendor: GpuVendor,
    #[arg(value_parser = humantime::parse_duration)]
    period: Duration,
    #[arg(long)]
    without_cuda: bool,
}

pub fn run(flags: &super::Flags, own: &Flags) -> ! {
    run_gpu_helper(own.vendor, &Folder::new(&flags.rootfs), own.period, !own.without_cuda)
}
