//! The latest reports of one vendor's GPUs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;
use std::time::{Duration, Instant};

use super::message::{Message, Unit};
use super::tally::Tally;
use crate::host::{GpuFault, GpuId, GpuProblem, GpuReading, GpuVendor, Gpus, Host, Quantity};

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

/// The value of a quantity.
pub enum GpuValue<'a> {
    Level(f64),
    Count(&'a mut Tally),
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
            Message::Report { index, took, poll } => {
                let polled_at = Instant::now() - took;
                let device = self.devices.entry(index).or_insert_with(|| Device {
                    units: Vec::new(),
                    problem: None,
                    polled_at,
                    tallies: HashMap::new(),
                    is_located: false,
                });
                device.polled_at = polled_at;
                device.problem = poll.units.map(|units| device.update(units)).err();
                device.count(None, GpuReading::XidErrors, poll.new_xids.into());
            }
        }
    }

    /// Goes on from `earlier`, the board of the helper that this one's replaces.
    pub fn succeed(&mut self, earlier: Self) {
        let own = mem::replace(self, earlier);
        self.is_silent = own.is_silent;
        own.count.into_iter().for_each(|count| self.accept(Message::Count(count)));
        for (index, device) in own.devices {
            if self
                .devices
                .get(&index)
                .is_none_or(|old| old.problem.is_some() || old.polled_at < device.polled_at)
            {
                let units = device.problem.map_or(Ok(device.units), Err);
                self.accept(Message::Report { index, took: device.polled_at.elapsed(), poll: units.into() });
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
            match self.devices.get_mut(&index) {
                Some(device) if !device.units.is_empty() => {
                    if !mem::replace(&mut device.is_located, true) {
                        device.units.iter_mut().for_each(|unit| unit.gpu.locate(host));
                    }
                    gpus.units.extend(device.units.iter().map(|unit| unit.gpu.clone()));
                }
                device => {
                    let problem = device.and_then(|device| device.problem.clone());
                    gpus.problems.push(problem.unwrap_or_else(|| self.silence(Some(index))));
                }
            }
        }
    }

    pub fn value(
        &mut self,
        gpu: GpuId,
        quantity: Quantity,
        window: Duration,
    ) -> Result<GpuValue<'_>, GpuProblem> {
        if self.devices.get(&gpu.index).is_some_and(|device| device.is_stale(window)) {
            return Err(self.silence(Some(gpu.index)));
        }
        let gone = || GpuFault::Lost.because(format!("{gpu} has just changed"));
        let device = self.devices.get_mut(&gpu.index).ok_or_else(gone)?;
        device.problem.clone().map_or(Ok(()), Err)?;
        let unit = device.units.iter().find(|unit| unit.gpu.id == gpu).ok_or_else(gone)?;
        let reading = match quantity {
            Quantity::Attribute(name) => {
                return Ok(GpuValue::Level(unit.gpu.number(name).ok_or_else(gone)? as f64));
            }
            Quantity::Reading(reading) => reading,
        };
        let value = unit.values.get(&reading).ok_or_else(gone)?.clone()?;
        Ok(device.tallies.get_mut(&(gpu.instance, reading)).map_or(GpuValue::Level(value), GpuValue::Count))
    }

    /// Each GPU or instance with each process that computes on it, as far as that is known within `window`.
    pub fn processes(&self, window: Duration) -> Vec<(GpuId, u32)> {
        let well =
            self.devices.values().filter(|device| device.problem.is_none() && !device.is_stale(window));
        let units = well.flat_map(|device| &device.units);
        units.flat_map(|unit| unit.processes.iter().map(|&process| (unit.gpu.id, process))).collect()
    }

    /// The step to each count's next value is not to be counted.
    pub fn interrupt(&mut self) {
        self.devices.values_mut().flat_map(|device| device.tallies.values_mut()).for_each(Tally::interrupt);
    }

    /// Whether nothing more is to come of the polls asked for at `time`.
    pub fn is_complete_since(&self, time: Instant) -> bool {
        let is_polled = |index| self.devices.get(&index).is_some_and(|device| device.polled_at >= time);
        self.is_silent || matches!(self.count, Some(Ok(count)) if (0..count).all(is_polled))
    }

    /// The GPUs that were polled since `time`, and without a fault.
    pub fn well_since(&self, time: Instant) -> BTreeSet<u32> {
        let well =
            self.devices.iter().filter(|(_, device)| device.problem.is_none() && device.polled_at >= time);
        well.map(|(&index, _)| index).collect()
    }

    /// Whether a GPU has reported a fault since `time`.
    pub fn has_fault_since(&self, time: Instant) -> bool {
        self.devices.values().any(|device| device.problem.is_some() && device.polled_at >= time)
    }

    /// Whether the vendor has turned out to have no GPU here.
    pub fn is_void(&self) -> bool {
        self.count == Some(Ok(0)) && self.devices.is_empty()
    }

    /// Whether libcuda has told its attributes for every GPU.
    pub fn knows_cuda(&self) -> bool {
        let is_known = |index| {
            let whole = self.devices.get(&index).and_then(|device| device.units.first());
            whole.is_some_and(|unit| unit.gpu.number("warp_size").is_some())
        };
        matches!(self.count, Some(Ok(count)) if (0..count).all(is_known))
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
            self.units.clear();
            self.tallies.clear();
            self.is_located = false;
        }
        let is_split = units.len() > 1;
        for unit in &mut units {
            // The location, and what only an earlier helper asked libcuda. MIG divides the SMs.
            let known = self.units.first().into_iter().flat_map(|whole| &whole.gpu.attributes);
            for (name, value) in known.filter(|(name, _)| !(is_split && *name == "sm_count")) {
                if !unit.gpu.attributes.contains_key(name) {
                    unit.gpu.set(name, Some(value.clone()));
                }
            }
            for (&reading, value) in &unit.values {
                if let (false, &Ok(value)) = (Quantity::Reading(reading).is_level(), value) {
                    let first = Tally::new(value, self.polled_at);
                    self.tallies.entry((unit.gpu.id.instance, reading)).or_insert(first);
                    self.count(unit.gpu.id.instance, reading, value);
                }
            }
        }
        self.units = units;
    }

    fn count(&mut self, instance: Option<u32>, reading: GpuReading, value: f64) {
        if let Some(tally) = self.tallies.get_mut(&(instance, reading)) {
            tally.add(Quantity::Reading(reading).accrual(), value, self.polled_at);
        }
    }
}
