//! The latest reports of one vendor's GPUs, and what their counts gained.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::time::{Duration, Instant};

use super::message::{Message, Unit};
use crate::host::{Accrual, GpuFault, GpuId, GpuProblem, GpuReading, GpuVendor, Gpus, Host, Quantity};

pub struct Board {
    vendor: GpuVendor,
    /// Nothing until a helper has told.
    count: Option<Result<u32, GpuProblem>>,
    devices: BTreeMap<u32, Device>,
    /// The helper's output has ended.
    pub is_silent: bool,
}

/// A physical GPU. Its last description outlasts a fault, so that its series keep their labels.
struct Device {
    units: Vec<Unit>,
    problem: Option<GpuProblem>,
    /// When the last poll began.
    polled_at: Instant,
    tallies: HashMap<(Option<u32>, GpuReading), Tally>,
    /// `numa` and `socket` are among the units' attributes.
    is_located: bool,
}

struct Tally {
    last: f64,
    last_at: Instant,
    /// Since it was last taken.
    gained: f64,
    time: Duration,
}

impl Board {
    pub fn new(vendor: GpuVendor) -> Self {
        Self { vendor, count: None, devices: BTreeMap::new(), is_silent: false }
    }

    pub fn accept(&mut self, message: Message) {
        match message {
            Message::Count(count) => {
                let first_missing = *count.as_ref().unwrap_or(&0);
                for (index, device) in self.devices.range_mut(first_missing..) {
                    let gone = || GpuFault::Lost.because(format!("the driver no longer lists GPU {index}"));
                    device.problem = Some(count.clone().err().unwrap_or_else(gone));
                    // The others may have moved up into its description.
                    if count.is_ok() {
                        device.units.clear();
                    }
                }
                self.count = Some(count);
            }
            Message::Report { index, took, units } => {
                let polled_at = Instant::now() - took;
                let device = self.devices.entry(index).or_insert_with(|| Device {
                    units: Vec::new(),
                    problem: None,
                    polled_at,
                    tallies: HashMap::new(),
                    is_located: false,
                });
                device.polled_at = polled_at;
                device.problem = units.map(|units| device.update(units)).err();
            }
        }
    }

    pub fn describe(&mut self, host: &Host, gpus: &mut Gpus) {
        let count = match &self.count {
            Some(Ok(count)) => *count,
            _ if !self.devices.is_empty() => 0,
            Some(Err(problem)) => return gpus.problems.push(problem.clone()),
            None => return gpus.problems.push(self.silence(None)),
        };
        for index in 0..count.max(self.devices.last_key_value().map_or(0, |(last, _)| last + 1)) {
            let silence = self.silence(Some(index));
            match self.devices.get_mut(&index) {
                Some(device) if !device.units.is_empty() => {
                    if !mem::replace(&mut device.is_located, true) {
                        device.units.iter_mut().for_each(|unit| unit.gpu.locate(host));
                    }
                    gpus.units.extend(device.units.iter().map(|unit| unit.gpu.clone()));
                }
                device => {
                    gpus.problems.push(device.and_then(|device| device.problem.clone()).unwrap_or(silence))
                }
            }
        }
    }

    pub fn take(
        &mut self,
        gpu: GpuId,
        quantity: Quantity,
        window: Duration,
    ) -> Result<(f64, Option<Duration>), GpuProblem> {
        if self.devices.get(&gpu.index).is_some_and(|device| device.is_stale(window)) {
            return Err(self.silence(Some(gpu.index)));
        }
        let gone = || GpuFault::Lost.because(format!("{gpu} has just changed"));
        let device = self.devices.get_mut(&gpu.index).ok_or_else(gone)?;
        device.problem.clone().map_or(Ok(()), Err)?;
        let unit = device.units.iter().find(|unit| unit.gpu.id == gpu).ok_or_else(gone)?;
        let reading = match quantity {
            Quantity::Attribute(name) => return Ok((unit.gpu.number(name).ok_or_else(gone)? as f64, None)),
            Quantity::Reading(reading) => reading,
        };
        let value = unit.values.get(&reading).ok_or_else(gone)?.clone()?;
        Ok(match device.tallies.get_mut(&(gpu.instance, reading)) {
            Some(tally) => (mem::take(&mut tally.gained), Some(mem::take(&mut tally.time))),
            None => (value, None),
        })
    }

    /// Whether nothing more is to come of the polls asked for at `time`.
    pub fn is_complete_since(&self, time: Instant) -> bool {
        self.is_silent || self.has_polls_since(time)
    }

    /// Whether every GPU was polled since `time`, and without a fault.
    pub fn is_well_since(&self, time: Instant) -> bool {
        !self.is_silent && !self.has_fault() && self.has_polls_since(time)
    }

    /// Whether the vendor's library, or a GPU that it lists, has failed.
    pub fn has_fault(&self) -> bool {
        match self.count {
            Some(Ok(count)) => self.devices.range(..count).any(|(_, device)| device.problem.is_some()),
            ref count => count.is_some(),
        }
    }

    fn has_polls_since(&self, time: Instant) -> bool {
        let is_polled = |index| self.devices.get(&index).is_some_and(|device| device.polled_at >= time);
        matches!(self.count, Some(Ok(count)) if (0..count).all(is_polled))
    }

    fn silence(&self, index: Option<u32>) -> GpuProblem {
        let vendor = self.vendor.name().to_uppercase();
        match index {
            _ if self.is_silent => {
                GpuFault::Failed.because(format!("the process that reads {vendor} GPUs ended"))
            }
            Some(index) => {
                GpuFault::Timeout.because(format!("{vendor} GPU {index} has not answered in time"))
            }
            None => GpuFault::Timeout.because(format!("{vendor}'s driver has not answered in time")),
        }
    }
}

impl Device {
    fn is_stale(&self, window: Duration) -> bool {
        self.problem.is_none() && self.polled_at.elapsed() > window
    }

    fn update(&mut self, mut units: Vec<Unit>) {
        let identity = |units: &[Unit]| {
            ["uuid", "pci_address"].map(|name| units.first()?.gpu.attributes.get(name).cloned())
        };
        if identity(&units) != identity(&self.units) {
            self.tallies.clear();
            self.is_located = false;
        }
        for unit in &mut units {
            for name in ["numa", "socket"].into_iter().filter(|_| self.is_located) {
                unit.gpu.set(name, self.units[0].gpu.number(name));
            }
            for (&reading, value) in &unit.values {
                let (quantity, &Ok(value)) = (Quantity::Reading(reading), value) else { continue };
                if quantity.is_level() {
                    continue;
                }
                let first = Tally { last: value, last_at: self.polled_at, gained: 0.0, time: Duration::ZERO };
                let tally = self.tallies.entry((unit.gpu.id.instance, reading)).or_insert(first);
                // A total that fell was reset with the GPU, and counts on from there.
                tally.gained += if quantity.accrual() == Accrual::Increment {
                    value
                } else {
                    (value - tally.last).max(0.0)
                };
                tally.time += self.polled_at.saturating_duration_since(tally.last_at);
                (tally.last, tally.last_at) = (value, self.polled_at);
            }
        }
        self.units = units;
    }
}
