//! What a GPU can tell: readings that change, and attributes that do not.

use serde::{Deserialize, Serialize};

/// Attributes that formulas can use: PAPI's for both vendors, for CUDA, and for ROCm.
#[rustfmt::skip]
const NUMERIC_ATTRIBUTES: [&str; 28] = [
    "comp_cap_major", "comp_cap_minor", "grd_dim_x", "grd_dim_y", "grd_dim_z",
    "sm_count", "warp_size", "thr_per_blk", "blk_per_sm", "shm_per_blk", "shm_per_sm", "blk_dim_x", "blk_dim_y",
    "blk_dim_z", "multi_kernel", "map_host_mem", "memcpy_overlap", "unified_addr", "managed_mem",
    "cu_count", "simd_per_cu", "wave_per_cu", "wavefront_size", "workgroup_size", "shm_per_wg", "wg_dim_x",
    "wg_dim_y", "wg_dim_z",
];
#[rustfmt::skip]
const TEXT_ATTRIBUTES: [&str; 9] = [
    "vendor", "device_name", "uuid", "uid", "pci_address", "driver_version", "cuda_version", "rocm_version",
    "gfx_target",
];

/// How a quantity behaves over time, and over several GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accrual {
    /// The device keeps a total of rare events.
    Total,
    /// The device keeps a total that grows all the time.
    Flow,
    /// The device tells what happened since it was last asked.
    Increment,
    /// A level that adds up.
    Amount,
    /// A level of which several GPUs have the mean.
    Degree,
}

macro_rules! readings {
    ($($variant:ident $name:literal $unit:literal $accrual:ident $help:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum GpuReading {
            $(#[doc = $help] $variant,)*
        }

        impl GpuReading {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name, the unit, the accrual and the help.
            fn row(self) -> (&'static str, &'static str, Accrual, &'static str) {
                match self {
                    $(Self::$variant => ($name, $unit, Accrual::$accrual, $help),)*
                }
            }
        }
    };
}

readings! {
    Utilization "gpu_utilization" "ratio" Degree "Share of time in which the GPU ran any work",
    MemoryUsed "gpu_memory_used" "bytes" Amount "GPU memory in use",
    MemoryTotal "gpu_memory_total" "bytes" Amount "GPU memory in all",
    Energy "gpu_energy" "joules" Flow "Energy that the GPU used",
    Power "gpu_power" "watts" Amount "Power that the GPU draws",
    PowerLimit "gpu_power_limit" "watts" Amount "Power that the GPU may draw",
    Temperature "gpu_temperature" "celsius" Degree "Temperature of the GPU's die",
    Clock "gpu_clock" "hertz" Degree "Clock of the GPU's compute units",
    MemoryClock "gpu_memory_clock" "hertz" Degree "Clock of the GPU's memory",
    PowerThrottled "gpu_power_throttled" "" Degree "1 while a power limit holds the GPU's clock down",
    ThermalThrottled "gpu_thermal_throttled" "" Degree "1 while heat holds the GPU's clock down",
    EccCorrected "gpu_ecc_corrected_errors" "" Total "GPU memory errors that ECC corrected",
    EccUncorrected "gpu_ecc_uncorrected_errors" "" Total "GPU memory errors that ECC could not correct",
    XidErrors "gpu_xid_errors" "" Increment "Critical XID errors that NVIDIA's driver raised",
    PcieReceive "gpu_pcie_receive" "bytes_per_second" Amount "Traffic to the GPU over PCIe",
    PcieTransmit "gpu_pcie_transmit" "bytes_per_second" Amount "Traffic from the GPU over PCIe",
    LinkReceive "gpu_link_receive" "bytes" Flow "Data to the GPU over NVLink or XGMI",
    LinkTransmit "gpu_link_transmit" "bytes" Flow "Data from the GPU over NVLink or XGMI",
    SmActivity "gpu_sm_activity" "ratio" Degree "Share of the SMs that were busy",
    SmOccupancy "gpu_sm_occupancy" "ratio" Degree "Warps that were active, as a share of the most possible",
    TensorActivity "gpu_tensor_activity" "ratio" Degree "Share of time in which the SMs did tensor operations",
    Fp64Activity "gpu_fp64_activity" "ratio" Degree "Share of time in which the SMs did FP64 arithmetic, tensors aside",
    Fp32Activity "gpu_fp32_activity" "ratio" Degree "Share of time in which the SMs did FP32 arithmetic, tensors aside",
    Fp16Activity "gpu_fp16_activity" "ratio" Degree "Share of time in which the SMs did FP16 arithmetic, tensors aside",
    DramBandwidth "gpu_dram_bandwidth" "ratio" Degree "Share of the GPU's memory bandwidth in use",
}

/// A name that a formula can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantity {
    Reading(GpuReading),
    Attribute(&'static str),
}

/// Every name that `labels.gpu` takes, in the order of `papi_gpu_info`.
pub fn gpu_attributes() -> impl Iterator<Item = &'static str> {
    TEXT_ATTRIBUTES.into_iter().chain(NUMERIC_ATTRIBUTES)
}

impl Quantity {
    pub fn all() -> impl Iterator<Item = Self> {
        GpuReading::ALL.iter().copied().map(Self::Reading).chain(NUMERIC_ATTRIBUTES.map(Self::Attribute))
    }

    /// `key` is as [`name_key`](super::name_key) gives it.
    pub fn named(key: &str) -> Option<Self> {
        Self::all().find(|quantity| quantity.name() == key)
    }

    pub fn name(self) -> &'static str {
        self.row().0
    }

    pub fn unit(self) -> Option<&'static str> {
        Some(self.row().1).filter(|unit| !unit.is_empty())
    }

    pub fn accrual(self) -> Accrual {
        self.row().2
    }

    pub fn help(self) -> &'static str {
        self.row().3
    }

    pub fn is_level(self) -> bool {
        matches!(self.accrual(), Accrual::Amount | Accrual::Degree)
    }

    /// The worth of one count in the unit: energy is read in millijoules.
    pub fn scale(self) -> f64 {
        if self == Self::Reading(GpuReading::Energy) { 1e-3 } else { 1.0 }
    }

    fn row(self) -> (&'static str, &'static str, Accrual, &'static str) {
        let help = "An attribute of the GPU";
        match self {
            Self::Reading(reading) => reading.row(),
            Self::Attribute(name @ ("sm_count" | "cu_count")) => (name, "", Accrual::Amount, help),
            Self::Attribute(name) => (name, "", Accrual::Degree, help),
        }
    }
}
