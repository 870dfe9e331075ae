//! The locations of GPU series, and which GPUs or instances give each its values.

use std::collections::BTreeMap;
use std::slice;

use super::labels::{Info, Labels};
use crate::catalog::{Catalog, Reason, Unavailable, unsupported};
use crate::host::{Gpu, GpuId, Gpus, Level, Quantity, gpu_attributes};

/// The slot that takes one quantity of one GPU.
#[derive(Clone, Copy, Debug)]
pub struct GpuSlot {
    pub slot: usize,
    pub gpu: GpuId,
    pub quantity: Quantity,
    /// It takes a count as scaled to the interval between two readings, and not as it was polled.
    pub is_for_gauge: bool,
}

pub struct GpuLocation<'a> {
    pub labels: Labels,
    /// Each a physical GPU followed by its instances, or one instance.
    pub devices: Vec<&'a [Gpu]>,
}

/// A GPU's instances if they have all the `inputs`, and else the GPU: never both, so that sums are safe.
pub fn each_gpu<'a>(catalog: &Catalog, gpus: &'a Gpus, inputs: &[Quantity]) -> Vec<GpuLocation<'a>> {
    let copied = copied_attributes(catalog, gpus);
    let parts = gpus.devices().flat_map(|device| match all_have(&device[1..], inputs) {
        true => device[1..].iter().map(slice::from_ref).collect(),
        false => vec![device],
    });
    parts.map(|part| GpuLocation { labels: labels(&part[0], &copied), devices: vec![part] }).collect()
}

/// The GPUs of each NUMA node, of each socket or of the host. No sum is given that could lack one.
pub fn grouped(gpus: &Gpus, level: Level) -> Result<Vec<GpuLocation<'_>>, Unavailable> {
    gpus.problems.first().map_or(Ok(()), Err)?;
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for device in gpus.devices() {
        let id = device[0].number(level.name());
        if id.is_none() && level != Level::Host {
            let detail = format!("the kernel does not report the {} of {}", level.name(), device[0].id);
            return Err(Reason::NoAttribute.because(detail));
        }
        groups.entry(id).or_default().push(device);
    }
    let enclosing = [Level::Numa, Level::Socket].into_iter().filter(|&outer| outer >= level);
    let located = groups.into_values().map(|devices| {
        let ids = enclosing.clone().filter_map(|outer| {
            Some((outer.name().to_owned(), devices[0][0].number(outer.name())?.to_string()))
        });
        GpuLocation { labels: ids.collect(), devices }
    });
    Ok(located.collect())
}

/// Those whose values make up `quantity` for these devices: each itself, or else all its instances.
pub fn sources<'a>(devices: &[&'a [Gpu]], quantity: Quantity) -> Result<Vec<&'a Gpu>, Unavailable> {
    let mut sources = Vec::new();
    let is_elsewhere =
        |gpu: &Gpu| gpu.counted_elsewhere.iter().any(|&own| Quantity::Reading(own) == quantity);
    for device in devices.iter().filter(|device| !is_elsewhere(&device[0])) {
        let (whole, instances) = device.split_at(1);
        let chosen = [whole, instances].into_iter().find(|units| all_have(units, &[quantity]));
        sources.extend(chosen.ok_or_else(|| unsupported(quantity))?);
    }
    if sources.is_empty() { Err(unsupported(quantity)) } else { Ok(sources) }
}

pub fn unit_labels(catalog: &Catalog, gpus: &Gpus) -> Vec<(GpuId, Labels)> {
    let copied = copied_attributes(catalog, gpus);
    gpus.units.iter().map(|gpu| (gpu.id, labels(gpu, &copied))).collect()
}

fn copied_attributes(catalog: &Catalog, gpus: &Gpus) -> Vec<&'static str> {
    let mut copied = catalog.config.settings.gpu_labels.clone();
    // Each vendor numbers its GPUs from 0.
    if !copied.contains(&"vendor") && gpus.units.iter().any(|gpu| gpu.id.vendor != gpus.units[0].id.vendor) {
        copied.insert(0, "vendor");
    }
    copied
}

pub fn info(gpus: &Gpus) -> Info {
    let all: Vec<_> = gpu_attributes().collect();
    Info {
        name: "papi_gpu_info",
        help: "Attributes of a GPU, a MIG instance or a partition",
        series: gpus.units.iter().map(|gpu| labels(gpu, &all)).collect(),
    }
}

fn all_have(units: &[Gpu], quantities: &[Quantity]) -> bool {
    !units.is_empty() && units.iter().all(|unit| quantities.iter().all(|&quantity| unit.has(quantity)))
}

fn labels(gpu: &Gpu, copied: &[&str]) -> Labels {
    let ids = [("gpu", Some(gpu.id.index)), ("gpu_instance", gpu.id.instance)];
    let ids = ids.into_iter().filter_map(|(name, id)| Some((name.to_owned(), id?.to_string())));
    let attributes = ["numa", "socket"].iter().chain(copied);
    ids.chain(attributes.filter_map(|&name| Some((name.to_owned(), gpu.text(name)?)))).collect()
}
