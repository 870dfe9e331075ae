//! PAPI's CUDA attributes. `cuInit` holds the GPUs for good, so a process of its own asks, and ends.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::dynamic::Loaded;

/// Each with its `CUdevice_attribute`.
#[rustfmt::skip]
const ATTRIBUTES: [(&str, c_int); 19] = [
    ("thr_per_blk", 1), ("blk_dim_x", 2), ("blk_dim_y", 3), ("blk_dim_z", 4), ("grd_dim_x", 5), ("grd_dim_y", 6),
    ("grd_dim_z", 7), ("shm_per_blk", 8), ("warp_size", 10), ("memcpy_overlap", 15), ("sm_count", 16),
    ("map_host_mem", 19), ("multi_kernel", 31), ("unified_addr", 41), ("comp_cap_major", 75),
    ("comp_cap_minor", 76), ("shm_per_sm", 81), ("managed_mem", 83), ("blk_per_sm", 106),
];
const GIVE_UP_SECONDS: c_uint = 30;

/// By PCI address: CUDA numbers the GPUs in another order than NVML.
pub type CudaAttributes = HashMap<String, Vec<(String, u64)>>;

/// Empty where libcuda is missing or fails.
pub fn ask() -> CudaAttributes {
    let mut command = Command::new("/proc/self/exe");
    let output = command.arg0("papi-exporter").arg("cuda-helper").env_remove("CUDA_VISIBLE_DEVICES").output();
    let text = output.map(|output| output.stdout).unwrap_or_default();
    text.split(|&byte| byte == b'\n').find_map(|line| serde_json::from_slice(line).ok()).unwrap_or_default()
}

pub fn write_cuda_attributes(out: &mut impl Write) -> io::Result<()> {
    // SAFETY: `alarm` has no preconditions. Its signal ends this process if the driver hangs.
    unsafe { libc::alarm(GIVE_UP_SECONDS) };
    writeln!(out, "{}", serde_json::json!(query().unwrap_or_default()))
}

/// As sysfs spells it: NVIDIA's libraries use capitals, and up to eight digits for the domain.
pub fn pci_address(bus_id: &str) -> Option<String> {
    let (domain, rest) = bus_id.split_once(':')?;
    Some(format!("{:04x}:{}", u32::from_str_radix(domain, 16).ok()?, rest.to_ascii_lowercase()))
}

fn query() -> Option<CudaAttributes> {
    let cuda = Cuda::load()?;
    // SAFETY: it takes no pointer.
    (unsafe { (cuda.init)(0) } == 0).then_some(())?;
    // SAFETY: the pointer is to a live number.
    let count = output(|count| unsafe { (cuda.get_count)(count) })?;
    Some((0..count).filter_map(|ordinal| cuda.describe(ordinal)).collect())
}

struct Cuda {
    init: unsafe extern "C" fn(c_uint) -> c_int,
    get_count: unsafe extern "C" fn(*mut c_int) -> c_int,
    get: unsafe extern "C" fn(*mut c_int, c_int) -> c_int,
    get_attribute: unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int,
    get_bus_id: unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int,
}

impl Cuda {
    fn load() -> Option<Self> {
        let library = Loaded::open("libcuda.so.1")?;
        // SAFETY: the fields have the signatures of cuda.h.
        Some(unsafe {
            Self {
                init: library.function("cuInit")?,
                get_count: library.function("cuDeviceGetCount")?,
                get: library.function("cuDeviceGet")?,
                get_attribute: library.function("cuDeviceGetAttribute")?,
                get_bus_id: library.function("cuDeviceGetPCIBusId")?,
            }
        })
    }

    fn describe(&self, ordinal: c_int) -> Option<(String, Vec<(String, u64)>)> {
        // SAFETY: the pointer is to a live number.
        let device = output(|device| unsafe { (self.get)(device, ordinal) })?;
        let mut bus_id = [0_u8; 32];
        // SAFETY: the buffer is longer than the length given.
        (unsafe { (self.get_bus_id)(bus_id.as_mut_ptr().cast(), 31, device) } == 0).then_some(())?;
        let values = ATTRIBUTES.iter().filter_map(|&(name, id)| {
            // SAFETY: the pointer is to a live number.
            let value = output(|value| unsafe { (self.get_attribute)(value, id, device) })?;
            Some((name.to_owned(), value.try_into().ok()?))
        });
        Some((pci_address(CStr::from_bytes_until_nul(&bus_id).ok()?.to_str().ok()?)?, values.collect()))
    }
}

/// The number that a call stores, if it succeeds.
fn output(call: impl FnOnce(*mut c_int) -> c_int) -> Option<c_int> {
    let mut number = 0;
    (call(&raw mut number) == 0).then_some(number)
}
