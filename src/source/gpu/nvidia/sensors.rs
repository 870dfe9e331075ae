//! The readings that take one call of NVML each.

use nvml_wrapper::Device;
use nvml_wrapper::bitmasks::device::ThrottleReasons as Throttle;
use nvml_wrapper::enum_wrappers::device::{
    Clock, EccCounter, MemoryError, PcieUtilCounter, TemperatureSensor,
};
use nvml_wrapper::error::{NvmlError, nvml_sym, nvml_try};
use nvml_wrapper_sys::bindings::field_id::{
    NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX,
};
use nvml_wrapper_sys::bindings::{nvmlFieldValue_t, nvmlValueType_enum_NVML_VALUE_TYPE_UNSIGNED_LONG_LONG};

use super::problem;
use crate::host::GpuReading::{self, *};
use crate::source::gpu::message::Unit;

const KIB: f64 = 1024.0;
/// The scope of a field that stands for the sum over all links.
const ALL_LINKS: u32 = u32::MAX;

/// What a physical GPU has once, with MIG or without.
pub fn read_board(device: &Device, unit: &mut Unit) {
    put(unit, Energy, &device.total_energy_consumption(), |&millijoules| millijoules as f64);
    put(unit, Utilization, &device.utilization_rates(), |rates| f64::from(rates.gpu) / 100.0);
    read_memory(device, unit);
    for (reading, milliwatts) in [(Power, device.power_usage()), (PowerLimit, device.enforced_power_limit())]
    {
        put(unit, reading, &milliwatts, |&milliwatts| f64::from(milliwatts) / 1e3);
    }
    put(unit, Temperature, &device.temperature(TemperatureSensor::Gpu), |&celsius| celsius.into());
    for (reading, clock) in [(GpuReading::Clock, Clock::SM), (MemoryClock, Clock::Memory)] {
        put(unit, reading, &device.clock_info(clock), |&megahertz| f64::from(megahertz) * 1e6);
    }
    let reasons = device.current_throttle_reasons();
    for (reading, causes) in [
        (PowerThrottled, Throttle::SW_POWER_CAP | Throttle::HW_POWER_BRAKE_SLOWDOWN),
        (ThermalThrottled, Throttle::SW_THERMAL_SLOWDOWN | Throttle::HW_THERMAL_SLOWDOWN),
    ] {
        put(unit, reading, &reasons, |reasons| reasons.intersects(causes).into());
    }
    for (reading, kind) in
        [(EccCorrected, MemoryError::Corrected), (EccUncorrected, MemoryError::Uncorrected)]
    {
        put(unit, reading, &device.total_ecc_errors(kind, EccCounter::Volatile), |&errors| errors as f64);
    }
    for (reading, field) in [
        (LinkReceive, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX),
        (LinkTransmit, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX),
    ] {
        put(unit, reading, &over_all_links(device, field), |&kibibytes| kibibytes as f64 * KIB);
    }
}

pub fn read_memory(device: &Device, unit: &mut Unit) {
    let memory = device.memory_info();
    put(unit, MemoryUsed, &memory, |memory| memory.used as f64);
    put(unit, MemoryTotal, &memory, |memory| memory.total as f64);
}

/// Each direction over 20 ms, for a GPU without GPM.
pub fn sample_pcie(device: &Device, unit: &mut Unit) {
    for (reading, counter) in [(PcieReceive, PcieUtilCounter::Receive), (PcieTransmit, PcieUtilCounter::Send)]
    {
        put(unit, reading, &device.pcie_throughput(counter), |&rate| f64::from(rate) * KIB);
    }
}

pub fn put<T>(
    unit: &mut Unit,
    reading: GpuReading,
    answer: &Result<T, NvmlError>,
    value: impl Fn(&T) -> f64,
) {
    unit.put(reading, answer.as_ref().map(value).map_err(|error| problem(unit.gpu.id, error)));
}

/// The wrapper's own call cannot set a scope, and would give link 0 alone.
fn over_all_links(device: &Device, id: u32) -> Result<u64, NvmlError> {
    let get = nvml_sym(device.nvml().lib().nvmlDeviceGetFieldValues.as_ref())?;
    // SAFETY: the structure is plain numbers, and NVML is given one of them with its own handle.
    let (field, value) = unsafe {
        let mut field = nvmlFieldValue_t { fieldId: id, scopeId: ALL_LINKS, ..std::mem::zeroed() };
        nvml_try(get(device.handle(), 1, &raw mut field))?;
        (field, field.value.ullVal)
    };
    match nvml_try(field.nvmlReturn) {
        Ok(()) if field.valueType == nvmlValueType_enum_NVML_VALUE_TYPE_UNSIGNED_LONG_LONG => Ok(value),
        Ok(()) | Err(NvmlError::InvalidArg) => Err(NvmlError::NotSupported),
        Err(error) => Err(error),
    }
}
