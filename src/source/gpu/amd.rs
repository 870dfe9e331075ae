//! AMD's GPUs, through amdgpu's files in sysfs.

use std::time::Duration;
use std::{fs, io, thread};

use super::gpu_metrics::Table;
use super::helper::{Driver, SAMPLE_GAP};
use super::message::{Message, Poll, Unit};
use super::{kfd, presence};
use crate::host::GpuReading::{self, *};
use crate::host::{Folder, Gpu, GpuFault, GpuId, GpuProblem, GpuVendor};

/// Each reading, the files that may hold it, and what divides it into its unit. `hwmon/` is the GPU's own.
const SENSORS: [(GpuReading, &[&str], f64); 8] = [
    (Utilization, &["gpu_busy_percent"], 100.0),
    (MemoryUsed, &["mem_info_vram_used"], 1.0),
    (MemoryTotal, &["mem_info_vram_total"], 1.0),
    (Power, &["hwmon/power1_average", "hwmon/power1_input"], 1e6),
    (PowerLimit, &["hwmon/power1_cap"], 1e6),
    // The edge, or the hottest spot on a GPU without that sensor.
    (Temperature, &["hwmon/temp1_input", "hwmon/temp2_input"], 1e3),
    (Clock, &["hwmon/freq1_input"], 1.0),
    (MemoryClock, &["hwmon/freq2_input"], 1.0),
];
/// On others the energy counter wraps within minutes, or has another unit.
const TARGETS_WITH_ENERGY: [&str; 3] = ["gfx90a", "gfx94", "gfx95"];
/// The first die of a package has these for both.
const PACKAGE_READINGS: [GpuReading; 3] = [Energy, Power, PowerLimit];
/// In `indep_throttle_status`.
const THROTTLE_BITS: [(GpuReading, u64); 2] = [(PowerThrottled, 0xff), (ThermalThrottled, 0xffff << 32)];

pub struct Amd {
    root: Folder,
    devices: Vec<Result<Vec<Gpu>, GpuProblem>>,
}

struct Poller<'a> {
    root: &'a Folder,
    gpus: &'a [Gpu],
    folder: Folder,
    /// Those of the last poll.
    residencies: [Option<u64>; 2],
}

/// What a helper would report first.
pub fn messages_once(root: &Folder) -> Vec<Message> {
    let driver = match Amd::load(root) {
        Ok(driver) => driver,
        Err(problem) => return vec![Message::Count(Err(problem))],
    };
    let report = |index| Message::Report {
        index,
        took: Duration::ZERO,
        poll: driver.open(index).map_or_else(|problem| Err(problem).into(), |mut poll| poll()),
    };
    [Message::Count(Ok(driver.count()))].into_iter().chain((0..driver.count()).map(report)).collect()
}

impl Amd {
    pub fn load(root: &Folder) -> Result<Self, GpuProblem> {
        let devices = kfd::devices(root);
        if devices.is_empty() && presence::has_hardware(root, GpuVendor::Amd) {
            return Err(GpuFault::Driver.because("KFD lists no GPU; is the module amdgpu loaded?"));
        }
        Ok(Self { root: root.clone(), devices })
    }
}

impl Driver for Amd {
    fn count(&self) -> u32 {
        self.devices.len() as u32
    }

    fn is_outdated(&self) -> bool {
        kfd::devices(&self.root) != self.devices
    }

    fn open(&self, index: u32) -> Result<impl FnMut() -> Poll, GpuProblem> {
        let gpus = self.devices[index as usize].as_ref().map_err(Clone::clone)?;
        let folder = gpus[0].pci_folder(&self.root);
        let had_folder = folder.path().exists();
        let mut poller = Poller { root: &self.root, gpus, folder, residencies: [None; 2] };
        // Throttling shows as a difference between two polls.
        poller.poll();
        if poller.residencies != [None; 2] {
            thread::sleep(SAMPLE_GAP);
        }
        Ok(move || match had_folder && !poller.folder.path().exists() {
            true => Err(GpuFault::Lost.because(format!("{} has left the PCI bus", gpus[0].id))).into(),
            false => Ok(poller.poll()).into(),
        })
    }
}

impl Poller<'_> {
    fn poll(&mut self) -> Vec<Unit> {
        let mut units: Vec<_> = self.gpus.iter().cloned().map(Unit::new).collect();
        // With partitions, a process uses one of those.
        for unit in units.iter_mut().skip(usize::from(self.gpus.len() > 1)) {
            unit.processes =
                unit.gpu.number("uid").map(|uid| kfd::processes(self.root, uid)).unwrap_or_default();
        }
        let status = self.folder.text("power/runtime_status");
        let is_asleep = matches!(status.as_deref(), Some("suspended" | "suspending"));
        let hwmon = self.folder.join("hwmon").entries().into_iter().next().unwrap_or_default();
        for (reading, files, divisor) in SENSORS {
            let mut values = files.iter().map(|file| {
                // The driver knows the use of memory without asking the GPU.
                let would_wake = is_asleep && !file.starts_with("mem_info");
                let bytes = self.read(&file.replace("hwmon/", &format!("hwmon/{hwmon}/")), would_wake)?;
                Ok(self.number(&String::from_utf8_lossy(&bytes))? / divisor)
            });
            let is_supported = |value: &Result<f64, GpuProblem>| {
                !value.as_ref().is_err_and(|problem| problem.fault == GpuFault::Unsupported)
            };
            values.find(is_supported).into_iter().for_each(|value| units[0].put(reading, value));
        }
        let errors = self.read("ras/umc_err_count", is_asleep);
        for (reading, prefix) in [(EccCorrected, "ce:"), (EccUncorrected, "ue:")] {
            let count = errors.clone().and_then(|bytes| {
                let text = String::from_utf8_lossy(&bytes);
                self.number(text.lines().find_map(|line| line.strip_prefix(prefix)).unwrap_or_default())
            });
            units[0].put(reading, count);
        }
        match self.read("gpu_metrics", is_asleep) {
            Ok(bytes) => self.put_table(&Table::parse(&bytes), &mut units),
            Err(problem) => [Energy, PowerThrottled, ThermalThrottled, LinkReceive, LinkTransmit]
                .into_iter()
                .for_each(|reading| units[0].put(reading, Err(problem.clone()))),
        }
        // The driver gives a limit of 0 where it has no power data, as for the second die of an MI250.
        if units[0].values.get(&PowerLimit) == Some(&Ok(0.0)) {
            units[0].forget(|reading, _| reading == PowerLimit);
            if self.target() == "gfx90a" {
                units[0].forget(|reading, _| PACKAGE_READINGS.contains(&reading));
                units[0].gpu.counted_elsewhere = PACKAGE_READINGS.into();
            }
        }
        units
    }

    fn put_table(&mut self, table: &Table, units: &mut [Unit]) {
        let (whole, partitions) = units.split_first_mut().expect("a device has its physical GPU");
        let target = self.target();
        let has_energy = TARGETS_WITH_ENERGY.iter().any(|known| target.starts_with(known));
        let mut put =
            |reading, value: Option<f64>| value.into_iter().for_each(|value| whole.put(reading, Ok(value)));

        let ticks = table.energy.filter(|&ticks| has_energy && ticks > 0);
        put(Energy, ticks.map(|ticks| ticks as f64 / 65536.0 * 1e3));
        for (cause, (reading, bits)) in THROTTLE_BITS.into_iter().enumerate() {
            let has_grown =
                table.residencies[cause].zip(self.residencies[cause]).map(|(now, before)| now != before);
            put(reading, table.throttle_status.map(|status| status & bits != 0).or(has_grown).map(f64::from));
        }
        self.residencies = table.residencies;
        for (reading, kibibytes) in [LinkReceive, LinkTransmit].into_iter().zip(table.xgmi) {
            put(reading, kibibytes.map(|kibibytes| kibibytes as f64 * 1024.0));
        }
        let dies = table.busy.len().checked_div(partitions.len()).unwrap_or(0);
        if dies > 0 && dies * partitions.len() == table.busy.len() {
            for (partition, busy) in partitions.iter_mut().zip(table.busy.chunks(dies)) {
                let percent: f64 = busy.iter().map(|&percent| percent as f64).sum();
                partition.put(Utilization, Ok(percent / dies as f64 / 100.0));
            }
        }
    }

    fn read(&self, file: &str, would_wake: bool) -> Result<Vec<u8>, GpuProblem> {
        let path = self.folder.path().join(file);
        if would_wake && path.exists() {
            return Err(GpuFault::Suspended.because(format!("{} is suspended, and is left so", self.id())));
        }
        let read = if would_wake { Err(io::ErrorKind::NotFound.into()) } else { fs::read(path) };
        read.map_err(|error| {
            let fault = match error.raw_os_error() {
                // amdgpu's answers during a reset, and once the GPU is gone.
                Some(libc::EPERM | libc::EBUSY | libc::ENODEV) => GpuFault::Lost,
                Some(libc::EACCES) => GpuFault::Denied,
                None | Some(libc::ENOENT | libc::EOPNOTSUPP | libc::EINVAL) => GpuFault::Unsupported,
                Some(_) => GpuFault::Failed,
            };
            fault.because(format!("{}: {error}", self.id()))
        })
    }

    fn number(&self, text: &str) -> Result<f64, GpuProblem> {
        let failed =
            |_| GpuFault::Failed.because(format!("{} gave something other than a number", self.id()));
        text.trim().parse().map_err(failed)
    }

    fn target(&self) -> String {
        self.gpus[0].text("gfx_target").unwrap_or_default()
    }

    fn id(&self) -> GpuId {
        self.gpus[0].id
    }
}
