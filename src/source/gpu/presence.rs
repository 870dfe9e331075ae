//! Tells which vendors may have a GPU here, without loading anything.

use libloading::os::unix::Library;

use super::{kfd, nvidia};
use crate::host::{Folder, GpuVendor};

pub fn vendors(root: &Folder) -> Vec<GpuVendor> {
    let cards = pci_cards(root);
    let has_nvidia = has_card(root, &cards, GpuVendor::Nvidia) || is_installed(nvidia::LIBRARY);
    // A display adapter without KFD computes nothing.
    let has_amd = !kfd::devices(root).is_empty() || has_card(root, &cards, GpuVendor::Amd);
    [(GpuVendor::Nvidia, has_nvidia), (GpuVendor::Amd, has_amd)]
        .into_iter()
        .filter_map(|(vendor, is_here)| is_here.then_some(vendor))
        .collect()
}

/// Whether the kernel shows a GPU of this vendor, whatever its libraries say.
pub fn has_hardware(root: &Folder, vendor: GpuVendor) -> bool {
    has_card(root, &pci_cards(root), vendor)
}

fn has_card(root: &Folder, cards: &[String], vendor: GpuVendor) -> bool {
    let has = |kind| cards.iter().any(|card| card.starts_with(kind));
    match vendor {
        GpuVendor::Nvidia => has("0x10de 0x03") || !root.join("proc/driver/nvidia/gpus").entries().is_empty(),
        GpuVendor::Amd => has("0x1002 0x0380") || has("0x1002 0x12"),
    }
}

/// The vendor and class of each display adapter and accelerator that is not handed to a guest.
fn pci_cards(root: &Folder) -> Vec<String> {
    let bus = root.join("sys/bus/pci/devices");
    let card = |address: String| {
        let device = bus.join(address);
        let class =
            device.text("class").filter(|class| class.starts_with("0x03") || class.starts_with("0x12"))?;
        let is_passed_through = device.text("uevent").is_some_and(|text| text.contains("DRIVER=vfio"));
        Some(format!("{} {class}", device.text("vendor")?)).filter(|_| !is_passed_through)
    };
    bus.entries().into_iter().filter_map(card).collect()
}

/// Under `RTLD_NOLOAD` the loader searches as usual, and has an error only if it finds no file.
fn is_installed(library: &str) -> bool {
    // SAFETY: nothing is loaded, so no constructor runs.
    let opened = unsafe { Library::open(Some(library), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    !matches!(opened, Err(libloading::Error::DlOpen { .. }))
}
