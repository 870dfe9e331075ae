//! libpfm4, for the names that only it knows. It is loaded when one is met, and need not be installed.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};

use perf_event::Builder;
use perf_event::events::Software;

use crate::dynamic::Loaded;

/// Above every `pfm_pmu_t`.
const PMU_IDS: c_int = 2048;
const PMU_TYPE_CORE: c_int = 1;
const OS_PERF_EVENT_EXT: c_int = 2;
const USER_AND_KERNEL: c_int = 0x09;
/// Lets the library encode events of CPUs other than this one.
const ENCODE_INACTIVE: &str = "LIBPFM_ENCODE_INACTIVE";

pub static LIBPFM: LazyLock<Option<Libpfm>> = LazyLock::new(Libpfm::load);

static HAS_SET_VARIABLE: AtomicBool = AtomicBool::new(false);

/// libpfm4 takes its options from the environment alone, and may first be needed at a reload, beside other threads.
///
/// # Safety
///
/// The process must have one thread.
pub unsafe fn prepare_libpfm() {
    if std::env::var_os(ENCODE_INACTIVE).is_none() {
        // SAFETY: no other thread reads the environment, by the caller's promise.
        unsafe { std::env::set_var(ENCODE_INACTIVE, "1") };
        HAS_SET_VARIABLE.store(true, Ordering::Relaxed);
    }
}

/// A user's command may use libpfm4 itself, and gets the environment that the user gave.
pub fn undo_libpfm_for(command: &mut Command) {
    if HAS_SET_VARIABLE.load(Ordering::Relaxed) {
        command.env_remove(ENCODE_INACTIVE);
    }
}

pub struct Libpfm {
    pub pmus: Vec<LibpfmPmu>,
    /// The library makes no promise about threads.
    encode: Mutex<Encode>,
}

pub struct LibpfmPmu {
    pub name: String,
    pub is_core: bool,
    /// On the machine that this process runs on.
    pub is_present: bool,
}

/// `perf_event_attr`'s `type`, and `config` to `config3`.
pub type Encoded = (u32, [u64; 4]);

type Initialize = unsafe extern "C" fn() -> c_int;
type GetPmuInfo = unsafe extern "C" fn(c_int, *mut PmuInfo) -> c_int;
type Encode = unsafe extern "C" fn(*const c_char, c_int, c_int, *mut EncodeArgument) -> c_int;

/// `pfm_pmu_info_t`
#[repr(C)]
struct PmuInfo {
    name: *const c_char,
    description: *const c_char,
    size: usize,
    id: c_int,
    kind: c_int,
    counts: [c_int; 5],
    flags: u32,
}

/// `pfm_perf_encode_arg_t`
#[repr(C)]
struct EncodeArgument {
    attributes: *mut c_void,
    full_name: *mut *mut c_char,
    size: usize,
    outputs: [c_int; 4],
}

impl Libpfm {
    fn load() -> Option<Self> {
        let library = Loaded::open("libpfm.so.4")?;
        // SAFETY: the signatures are those of perfmon/pfmlib.h, whose ABI the library's name pins.
        let (initialize, pmu_info, encode): (Initialize, GetPmuInfo, Encode) = unsafe {
            (
                library.function("pfm_initialize")?,
                library.function("pfm_get_pmu_info")?,
                library.function("pfm_get_os_event_encoding")?,
            )
        };
        // SAFETY: it has no preconditions, and `LazyLock` calls it once.
        (unsafe { initialize() } == 0).then_some(())?;
        let pmu = |id| {
            let none = std::ptr::null();
            let mut info = PmuInfo {
                name: none,
                description: none,
                size: size_of::<PmuInfo>(),
                id: 0,
                kind: 0,
                counts: [0; 5],
                flags: 0,
            };
            // SAFETY: `info` has the size that it states, and on success its name is a static string.
            let name = unsafe { (pmu_info(id, &raw mut info) == 0).then(|| CStr::from_ptr(info.name)) }?;
            Some(LibpfmPmu {
                name: name.to_string_lossy().into_owned(),
                is_core: info.kind == PMU_TYPE_CORE,
                is_present: info.flags & 1 == 1,
            })
        };
        // perf_raw would take any word of hexadecimal letters after an r, such as `ref`.
        let pmus = (0..PMU_IDS).filter_map(pmu).filter(|pmu| pmu.name != "perf_raw").collect();
        Some(Self { pmus, encode: Mutex::new(encode) })
    }

    pub fn encode(&self, pmu: &str, event: &str) -> Option<Encoded> {
        let name = CString::new(format!("{pmu}::{event}")).ok()?;
        let mut builder = Builder::new(Software::CPU_CLOCK);
        let mut argument = EncodeArgument {
            attributes: std::ptr::from_mut(builder.attrs_mut()).cast(),
            full_name: std::ptr::null_mut(),
            size: size_of::<EncodeArgument>(),
            outputs: [0; 4],
        };
        let encode = self.encode.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: each pointer is to a live value of the type that the header gives.
        let status = unsafe { encode(name.as_ptr(), USER_AND_KERNEL, OS_PERF_EVENT_EXT, &raw mut argument) };
        let attributes = builder.attrs();
        (status == 0)
            .then_some((attributes.type_, [attributes.config, attributes.config1, attributes.config2, 0]))
    }

    /// Whether some CPU, or some other part of this machine, has the event.
    pub fn knows(&self, event: &str) -> bool {
        self.pmus.iter().any(|pmu| (pmu.is_core || pmu.is_present) && self.encode(&pmu.name, event).is_some())
    }
}
