//! NVML's GPU performance monitoring: averages from one poll to the next.

use std::collections::HashMap;
use std::thread;
use std::time::Instant;

use nvml_wrapper::Device;
use nvml_wrapper::enums::gpm::GpmMetricId as Id;
use nvml_wrapper::gpm::{GpmSample, gpm_metrics_get};

use super::problem;
use super::sensors::put;
use crate::host::GpuReading::{self, *};
use crate::source::gpu::helper::SAMPLE_GAP;
use crate::source::gpu::message::Unit;

const MIB: f64 = 1024.0 * 1024.0;
/// Each with what turns it into the reading's unit. The last two are the whole GPU's.
const METRICS: [(GpuReading, Id, f64); 9] = [
    (SmActivity, Id::SmUtil, 100.0),
    (SmOccupancy, Id::SmOccupancy, 100.0),
    (TensorActivity, Id::AnyTensorUtil, 100.0),
    (Fp64Activity, Id::Fp64Util, 100.0),
    (Fp32Activity, Id::Fp32Util, 100.0),
    (Fp16Activity, Id::Fp16Util, 100.0),
    (DramBandwidth, Id::DramBwUtil, 100.0),
    (PcieReceive, Id::PcieRxPerSec, 1.0 / MIB),
    (PcieTransmit, Id::PcieTxPerSec, 1.0 / MIB),
];

#[derive(Default)]
pub struct Sampler<'a> {
    /// By UUID, which a new instance with an old one's number does not share.
    samples: HashMap<String, GpmSample<'a>>,
    sampled_at: Option<Instant>,
}

impl<'a> Sampler<'a> {
    pub fn read(&mut self, device: &Device<'a>, units: &mut [Unit]) {
        let key = |unit: &Unit| unit.gpu.attributes["uuid"].to_string();
        let sample = |unit: &Unit| {
            unit.gpu.id.instance.map_or_else(|| device.gpm_sample(), |id| device.gpm_mig_sample(id))
        };
        let mut earlier = std::mem::take(&mut self.samples);
        for unit in units.iter() {
            if !earlier.contains_key(&key(unit))
                && let Ok(first) = sample(unit)
            {
                earlier.insert(key(unit), first);
                self.sampled_at = Some(Instant::now());
            }
        }
        thread::sleep(self.sampled_at.map(|at| SAMPLE_GAP.saturating_sub(at.elapsed())).unwrap_or_default());
        for unit in units {
            let metrics = &METRICS[..METRICS.len() - if unit.gpu.id.instance.is_some() { 2 } else { 0 }];
            let ids: Vec<_> = metrics.iter().map(|&(_, id, _)| id).collect();
            let averages = sample(unit).and_then(|latest| {
                let first = earlier.get(&key(unit)).ok_or(nvml_wrapper::error::NvmlError::NoData);
                let averages = first.and_then(|first| gpm_metrics_get(device.nvml(), first, &latest, &ids));
                self.samples.insert(key(unit), latest);
                averages
            });
            for (position, &(reading, _, divisor)) in metrics.iter().enumerate() {
                match &averages {
                    Ok(averages) => {
                        put(unit, reading, &averages[position], |average| average.value / divisor)
                    }
                    Err(error) => unit.put(reading, Err(problem(unit.gpu.id, error))),
                }
            }
        }
        self.sampled_at = Some(Instant::now());
    }
}
