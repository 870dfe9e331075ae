//! NVIDIA's GPUs, through NVML.

mod gpm;
mod sensors;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use nvml_wrapper::bitmasks::event::EventTypes;
use nvml_wrapper::error::{NvmlError, nvml_sym, nvml_try};
use nvml_wrapper::{Device, EventSet, Nvml};

use super::cuda::{self, CudaAttributes};
use super::helper::Driver;
use super::message::{Poll, Unit};
use super::presence;
use crate::host::{Folder, Gpu, GpuFault, GpuId, GpuProblem, GpuReading, GpuVendor};

pub const LIBRARY: &str = "libnvidia-ml.so.1";
/// How long the first reports wait for CUDA's attributes.
const CUDA_WAIT: Duration = Duration::from_secs(3);
/// More than this in one poll wait for the next.
const MAX_XIDS: u32 = 1000;

pub struct Nvidia {
    nvml: Nvml,
    count: u32,
    cuda: Arc<OnceLock<CudaAttributes>>,
}

struct Poller<'a> {
    driver: &'a Nvidia,
    device: Device<'a>,
    description: Gpu,
    xids: Result<EventSet<'a>, GpuProblem>,
    /// Nothing before Hopper.
    gpm: Option<gpm::Sampler<'a>>,
}

impl Nvidia {
    /// Nothing on a machine that has the library but no GPU.
    pub fn load(root: &Folder, asks_cuda: bool) -> Result<Option<Self>, GpuProblem> {
        let loaded = Nvml::builder().lib_path(LIBRARY.as_ref()).init();
        let (count, nvml) = match loaded.and_then(|nvml| Ok((nvml.device_count()?, nvml))) {
            Err(NvmlError::DriverNotLoaded) if !presence::has_hardware(root, GpuVendor::Nvidia) => {
                return Ok(None);
            }
            loaded => loaded.map_err(|error| problem("NVML", &error))?,
        };
        let cuda = Arc::new(OnceLock::new());
        let answer = cuda.clone();
        thread::spawn(move || answer.set(if asks_cuda { cuda::ask() } else { CudaAttributes::new() }));
        Ok(Some(Self { nvml, count, cuda }))
    }

    fn describe(&self, id: GpuId, device: &Device) -> Result<Gpu, NvmlError> {
        let mut gpu = Gpu::new(id);
        identify(&mut gpu, device)?;
        gpu.set("pci_address", device.pci_info().ok().and_then(|pci| cuda::pci_address(&pci.bus_id)));
        gpu.set("driver_version", self.nvml.sys_driver_version().ok());
        let version = self.nvml.sys_cuda_driver_version().ok();
        gpu.set("cuda_version", version.map(|version| format!("{}.{}", version / 1000, version % 1000 / 10)));
        let capability = device.cuda_compute_capability().ok();
        gpu.set("comp_cap_major", capability.as_ref().map(|capability| capability.major as u64));
        gpu.set("comp_cap_minor", capability.map(|capability| capability.minor as u64));
        Ok(gpu)
    }
}

impl Driver for Nvidia {
    fn count(&self) -> u32 {
        self.count
    }

    fn is_outdated(&self) -> bool {
        self.nvml.device_count().ok() != Some(self.count)
    }

    fn open(&self, index: u32) -> Result<impl FnMut() -> Poll, GpuProblem> {
        let id = GpuId { vendor: GpuVendor::Nvidia, index, instance: None };
        let failed = |error| problem(id, &error);
        let device = self.nvml.device_by_index(index).map_err(failed)?;
        let description = self.describe(id, &device).map_err(failed)?;
        let xids = self.nvml.create_event_set().and_then(|set| {
            device.register_events(EventTypes::CRITICAL_XID_ERROR, set).map_err(|failure| failure.error)
        });
        let gpm = device.gpm_support().unwrap_or(false).then(gpm::Sampler::default);
        let deadline = Instant::now() + CUDA_WAIT;
        while self.cuda.get().is_none() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        let mut poller = Poller { driver: self, device, description, xids: xids.map_err(failed), gpm };
        Ok(move || poller.poll())
    }
}

impl<'a> Poller<'a> {
    fn poll(&mut self) -> Poll {
        let (mut units, xids) = (self.read(), self.new_xids());
        // The value only tells that the GPU has the reading.
        units.iter_mut().for_each(|units| units[0].put(GpuReading::XidErrors, xids.clone().map(|_| 0.0)));
        Poll { units, new_xids: xids.unwrap_or(0) }
    }

    fn read(&mut self) -> Result<Vec<Unit>, GpuProblem> {
        let id = self.description.id;
        let mut gpu = self.description.clone();
        let address = gpu.text("pci_address");
        let from_cuda = self.driver.cuda.get().zip(address).and_then(|(all, address)| all.get(&address));
        from_cuda.into_iter().flatten().for_each(|(name, value)| gpu.set(name, Some(*value)));
        let mut whole = Unit::new(gpu);
        sensors::read_board(&self.device, &mut whole);

        let instances = self.instances(&mut whole.gpu).map_err(|error| problem(id, &error))?;
        let mut units = Vec::from_iter([whole].into_iter().chain(instances));
        for process in self.device.running_compute_processes().unwrap_or_default() {
            // NVML gives an instance only with MIG.
            let user = units.iter_mut().find(|unit| unit.gpu.id.instance == process.gpu_instance_id);
            user.into_iter().for_each(|unit| unit.processes.push(process.pid));
        }
        if let Some(gpm) = &mut self.gpm {
            gpm.read(&self.device, &mut units);
        }
        if !units[0].values.contains_key(&GpuReading::PcieReceive) {
            sensors::sample_pcie(&self.device, &mut units[0]);
        }
        if units.len() > 1 {
            // With MIG, the whole GPU's memory takes privileges. The instances have it.
            units[0]
                .forget(|_, value| value.as_ref().is_err_and(|problem| problem.fault == GpuFault::Denied));
        }
        let mut failures = units[0].values.values().filter_map(|value| value.as_ref().err());
        if let Some(fatal) =
            failures.find(|problem| matches!(problem.fault, GpuFault::Lost | GpuFault::Driver))
        {
            return Err(fatal.clone());
        }
        Ok(units)
    }

    /// The MIG instances as they are now.
    fn instances(&self, whole: &mut Gpu) -> Result<Vec<Unit>, NvmlError> {
        match self.device.mig_mode() {
            Ok(mode) if mode.current == 1 => {}
            Err(error) if problem("", &error).fault != GpuFault::Unsupported => return Err(error),
            _ => return Ok(Vec::new()),
        }
        // CUDA gives that of one instance.
        whole.attributes.shift_remove("sm_count");
        let mut units: BTreeMap<u32, Unit> = BTreeMap::new();
        for position in 0..self.device.mig_device_count()? {
            let part = match self.device.mig_device_by_index(position) {
                // An empty place, or one that a container may not see.
                Err(NvmlError::NotFound | NvmlError::NoPermission) => continue,
                part => part?,
            };
            let instance = gpu_instance_id(&part)?;
            let sm_count =
                part.attributes().ok().map(|attributes| u64::from(attributes.multiprocessor_count));
            if let Some(Unit { gpu, .. }) = units.get_mut(&instance) {
                // One more compute instance in the same GPU instance.
                gpu.set("sm_count", gpu.number("sm_count").zip(sm_count).map(|(some, more)| some + more));
                continue;
            }
            let id = GpuId { instance: Some(instance), ..whole.id };
            let mut unit = Unit::new(Gpu { attributes: whole.attributes.clone(), ..Gpu::new(id) });
            identify(&mut unit.gpu, &part)?;
            unit.gpu.set("sm_count", sm_count);
            sensors::read_memory(&part, &mut unit);
            units.insert(instance, unit);
        }
        Ok(units.into_values().collect())
    }

    fn new_xids(&self) -> Result<u32, GpuProblem> {
        let set = self.xids.as_ref().map_err(Clone::clone)?;
        for seen in 0..MAX_XIDS {
            match set.wait(0) {
                Ok(_) => {}
                Err(error) if seen == 0 && !matches!(error, NvmlError::Timeout) => {
                    return Err(problem(self.description.id, &error));
                }
                Err(_) => return Ok(seen),
            }
        }
        Ok(MAX_XIDS)
    }
}

fn identify(gpu: &mut Gpu, device: &Device) -> Result<(), NvmlError> {
    let uuid = device.uuid()?;
    gpu.set("device_name", device.name().ok());
    gpu.set("uid", Some(uuid.clone()));
    gpu.set("uuid", Some(uuid));
    Ok(())
}

fn gpu_instance_id(part: &Device) -> Result<u32, NvmlError> {
    let (get, mut id) = (nvml_sym(part.nvml().lib().nvmlDeviceGetGpuInstanceId.as_ref())?, 0);
    // SAFETY: the handle is NVML's own, and `id` is live.
    nvml_try(unsafe { get(part.handle(), &raw mut id) })?;
    Ok(id)
}

fn problem(subject: impl std::fmt::Display, error: &NvmlError) -> GpuProblem {
    use NvmlError::*;
    let (fault, advice) = match error {
        LibloadingError(_) | LibraryNotFound => {
            let advice = "install the driver's libraries, or in a container ask for the `utility` capability";
            return GpuFault::NoLibrary.because(format!("cannot load {LIBRARY}; {advice}"));
        }
        DriverNotLoaded | Uninitialized => (GpuFault::Driver, "; is the module nvidia loaded?"),
        LibRmVersionMismatch => (GpuFault::Driver, "; reboot, or reload the module nvidia"),
        NoPermission | OperatingSystem => (GpuFault::Denied, "; allow this process /dev/nvidia*"),
        GpuLost | ResetRequired => (GpuFault::Lost, ""),
        Timeout => (GpuFault::Timeout, ""),
        NotSupported | VgpuEccNotSupported | FunctionNotFound | FailedToLoadSymbol(_) => {
            (GpuFault::Unsupported, "")
        }
        _ => (GpuFault::Failed, ""),
    };
    fault.because(format!("{subject}: {error}{advice}"))
}
