//! What a helper tells the exporter, as a line of JSON each.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::host::{Gpu, GpuFault, GpuProblem, GpuReading};

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// How many physical GPUs the vendor has.
    Count(Result<u32, GpuProblem>),
    Report {
        index: u32,
        took: Duration,
        poll: Poll,
    },
}

/// One poll of one physical GPU.
#[derive(Serialize, Deserialize)]
pub struct Poll {
    /// The GPU, and then its instances.
    pub units: Result<Vec<Unit>, GpuProblem>,
    /// Apart, since the error that loses a GPU must be counted too.
    pub new_xids: u32,
}

impl From<Result<Vec<Unit>, GpuProblem>> for Poll {
    fn from(units: Result<Vec<Unit>, GpuProblem>) -> Self {
        Self { units, new_xids: 0 }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Unit {
    pub gpu: Gpu,
    pub values: BTreeMap<GpuReading, Result<f64, GpuProblem>>,
    /// Those that compute on it, by the host's numbers.
    pub processes: Vec<u32>,
}

impl Unit {
    pub fn new(gpu: Gpu) -> Self {
        Self { gpu, values: BTreeMap::new(), processes: Vec::new() }
    }

    /// Takes the readings for which `is_unwanted` holds to be unsupported.
    pub fn forget(&mut self, is_unwanted: impl Fn(GpuReading, &Result<f64, GpuProblem>) -> bool) {
        self.values.retain(|&reading, value| !is_unwanted(reading, value));
        self.gpu.readings.retain(|reading| self.values.contains_key(reading));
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
