//! The GPUs of a machine, as their drivers describe them.

use std::fmt;

use clap::ValueEnum;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{AttributeValue, Folder, GpuReading, Host, IdList, Quantity};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gpus {
    /// Each physical GPU, followed by its MIG instances or partitions.
    pub units: Vec<Gpu>,
    /// One for each GPU, or whole vendor, that could not be described.
    pub problems: Vec<GpuProblem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    pub id: GpuId,
    pub attributes: IndexMap<String, AttributeValue>,
    /// Those that it supports.
    pub readings: Vec<GpuReading>,
    /// Those that another GPU in its package has for both.
    pub counted_elsewhere: Vec<GpuReading>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GpuId {
    pub vendor: GpuVendor,
    pub index: u32,
    pub instance: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ValueEnum)]
pub enum GpuVendor {
    Nvidia,
    Amd,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuProblem {
    pub fault: GpuFault,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GpuFault {
    NoLibrary,
    Driver,
    Denied,
    Lost,
    Timeout,
    Suspended,
    Unsupported,
    Failed,
}

impl Gpus {
    /// Each physical GPU with its instances.
    pub fn devices(&self) -> impl Iterator<Item = &[Gpu]> {
        self.units.chunk_by(|_, next| next.id.instance.is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty() && self.problems.is_empty()
    }
}

impl Gpu {
    pub fn new(id: GpuId) -> Self {
        let vendor = ("vendor".to_owned(), id.vendor.name().to_owned().into());
        Self { id, attributes: [vendor].into(), readings: Vec::new(), counted_elsewhere: Vec::new() }
    }

    /// Keeps an attribute, if it is known.
    pub fn set(&mut self, name: &str, value: Option<impl Into<AttributeValue>>) {
        self.attributes.extend(value.map(|value| (name.to_owned(), value.into())));
    }

    pub fn number(&self, attribute: &str) -> Option<u64> {
        match self.attributes.get(attribute)? {
            AttributeValue::Number(number) => Some(*number),
            AttributeValue::Text(_) => None,
        }
    }

    pub fn text(&self, attribute: &str) -> Option<String> {
        self.attributes.get(attribute).map(ToString::to_string)
    }

    /// Its folder in sysfs.
    pub fn pci_folder(&self, root: &Folder) -> Folder {
        root.join("sys/bus/pci/devices").join(self.text("pci_address").unwrap_or_default())
    }

    pub fn has(&self, quantity: Quantity) -> bool {
        match quantity {
            Quantity::Reading(reading) => self.readings.contains(&reading),
            Quantity::Attribute(name) => self.number(name).is_some(),
        }
    }

    /// Adds `numa` and `socket`, numbered as for the CPUs, where the firmware tells them.
    pub fn locate(&mut self, host: &Host) {
        let device = self.pci_folder(&host.root);
        let only_node = <&[_; 1]>::try_from(&host.nodes[..]).ok().map(|[node]| node.id);
        let numa: Option<u32> = device.parse("numa_node").or(only_node);
        let mut near: Vec<_> = host.cpus.iter().filter(|cpu| cpu.numa == numa).collect();
        // The node is unknown, or has no CPUs.
        if near.is_empty() {
            let local: Option<IdList> = device.parse("local_cpulist");
            near.extend(
                host.cpus.iter().filter(|cpu| local.as_ref().is_none_or(|list| list.contains(cpu.id))),
            );
        }
        let socket = near.first().map(|cpu| cpu.socket);
        let socket = socket.filter(|&socket| near.iter().all(|cpu| cpu.socket == socket));
        self.set("numa", numa.map(u64::from));
        self.set("socket", socket.map(u64::from));
    }
}

impl GpuVendor {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvidia => "nvidia",
            Self::Amd => "amd",
        }
    }
}

impl GpuFault {
    pub fn because(self, detail: impl Into<String>) -> GpuProblem {
        GpuProblem { fault: self, detail: detail.into() }
    }
}

impl fmt::Display for GpuId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} GPU {}", self.vendor.name().to_uppercase(), self.index)?;
        self.instance.map_or(Ok(()), |instance| write!(f, ", instance {instance}"))
    }
}
