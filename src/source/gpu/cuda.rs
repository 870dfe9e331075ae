//! PAPI's CUDA attributes. `cuInit` holds the GPUs for good, so a process of its own asks, and ends.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use libloading::Library;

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
    // SAFETY: the signatures are those of cuda.h, each pointer is to a live value of the size given, and
    // the library is never unloaded.
    unsafe {
        let library: &Library = Box::leak(Box::new(Library::new("libcuda.so.1").ok()?));
        let init = library.get::<unsafe extern "C" fn(c_uint) -> c_int>(b"cuInit").ok()?;
        let get_count = library.get::<unsafe extern "C" fn(*mut c_int) -> c_int>(b"cuDeviceGetCount").ok()?;
        let get = library.get::<unsafe extern "C" fn(*mut c_int, c_int) -> c_int>(b"cuDeviceGet").ok()?;
        let get_attribute = library
            .get::<unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int>(b"cuDeviceGetAttribute")
            .ok()?;
        let get_bus_id = library
            .get::<unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int>(b"cuDeviceGetPCIBusId")
            .ok()?;
        (init(0) == 0).then_some(())?;
        let describe = |ordinal| {
            let (device, mut bus_id) = (output(|device| get(device, ordinal))?, [0_u8; 32]);
            (get_bus_id(bus_id.as_mut_ptr().cast(), 31, device) == 0).then_some(())?;
            let values = ATTRIBUTES.iter().filter_map(|&(name, id)| {
                Some((name.to_owned(), output(|value| get_attribute(value, id, device))?.try_into().ok()?))
            });
            Some((pci_address(CStr::from_bytes_until_nul(&bus_id).ok()?.to_str().ok()?)?, values.collect()))
        };
        Some((0..output(|count| get_count(count))?).filter_map(describe).collect())
    }
}

/// The number that a call stores, if it succeeds.
fn output(call: impl FnOnce(*mut c_int) -> c_int) -> Option<c_int> {
    let mut number = 0;
    (call(&raw mut number) == 0).then_some(number)
}
