//! What a helper tells the exporter, as a line of JSON each.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::host::{Gpu, GpuFault, GpuProblem, GpuReading};

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// How many physical GPUs the vendor has.
    Count(Result<u32, GpuProblem>),
    /// One poll of one physical GPU, which comes first among the units.
    Report { index: u32, took: Duration, units: Result<Vec<Unit>, GpuProblem> },
}

#[derive(Serialize, Deserialize)]
pub struct Unit {
    pub gpu: Gpu,
    pub values: BTreeMap<GpuReading, Result<f64, GpuProblem>>,
}

impl Unit {
    pub fn new(gpu: Gpu) -> Self {
        Self { gpu, values: BTreeMap::new() }
    }

    /// Leaves out a reading that the GPU does not support.
    pub fn put(&mut self, reading: GpuReading, value: Result<f64, GpuProblem>) {
        let value = match value {
            Err(GpuProblem { fault: GpuFault::Unsupported, .. }) => return,
            Ok(value) if !value.is_finite() || value < 0.0 => {
                Err(GpuFault::Failed.because(format!("{} gave {value}", self.gpu.id)))
            }
            value => value,
        };
        if self.values.insert(reading, value).is_none() {
            self.gpu.readings.push(reading);
        }
    }
}
