//! PAPI's CPU attributes, under their label names.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CacheLevel, Cpu, Host};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    Vendor,
    Name,
    Family,
    Model,
    Stepping,
    Revision,
    MaxFrequency,
    CacheSize(CacheLevel),
    CacheLineSize(CacheLevel),
    CacheLineCount(CacheLevel),
    CacheAssoc(CacheLevel),
    SocketCount,
    CoreCount,
    ThreadCount,
    NumaCount,
    ThrNumaAffinity,
    ThrPerNuma,
    NumaMemSize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum AttributeValue {
    Number(u64),
    Text(String),
}

impl Attribute {
    /// Those that describe a NUMA node.
    pub const OF_NODE: [Self; 3] = [Self::NumaMemSize, Self::ThrPerNuma, Self::ThrNumaAffinity];

    /// Those that describe one kind of core in one socket.
    pub fn of_cpu() -> impl Iterator<Item = Self> {
        let figures = [Self::CacheSize, Self::CacheLineSize, Self::CacheLineCount, Self::CacheAssoc];
        [
            Self::Vendor,
            Self::Name,
            Self::Family,
            Self::Model,
            Self::Stepping,
            Self::Revision,
            Self::MaxFrequency,
        ]
        .into_iter()
        .chain(CacheLevel::ALL.into_iter().flat_map(move |level| figures.map(|figure| figure(level))))
        .chain([Self::SocketCount, Self::CoreCount, Self::ThreadCount, Self::NumaCount])
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::of_cpu().chain(Self::OF_NODE)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|attribute| {
            let (prefix, rest) = attribute.name();
            name.split_at_checked(prefix.len())
                .is_some_and(|name| name.0.eq_ignore_ascii_case(prefix) && name.1.eq_ignore_ascii_case(rest))
        })
    }

    pub fn is_numeric(self) -> bool {
        !matches!(self, Self::Vendor | Self::Name)
    }

    fn name(self) -> (&'static str, &'static str) {
        match self {
            Self::Vendor => ("", "vendor"),
            Self::Name => ("", "name"),
            Self::Family => ("", "family"),
            Self::Model => ("", "model"),
            Self::Stepping => ("", "stepping"),
            Self::Revision => ("", "core_revision"),
            Self::MaxFrequency => ("", "max_frequency"),
            Self::CacheSize(level) => (level.name(), "_cache_size"),
            Self::CacheLineSize(level) => (level.name(), "_cache_line_size"),
            Self::CacheLineCount(level) => (level.name(), "_cache_line_count"),
            Self::CacheAssoc(level) => (level.name(), "_cache_assoc"),
            Self::SocketCount => ("", "socket_count"),
            Self::CoreCount => ("", "core_count"),
            Self::ThreadCount => ("", "thread_count"),
            Self::NumaCount => ("", "numa_count"),
            Self::ThrNumaAffinity => ("", "thr_numa_affinity"),
            Self::ThrPerNuma => ("", "thr_per_numa"),
            Self::NumaMemSize => ("", "numa_mem_size"),
        }
    }

    /// The value as `cpu` sees it, if the kernel knows it.
    pub fn value(self, host: &Host, cpu: &Cpu) -> Option<AttributeValue> {
        let identity = &host.kinds[cpu.kind].identity;
        let number = match self {
            Self::Vendor => return identity.vendor.clone().map(AttributeValue::Text),
            Self::Name => return identity.name.clone().map(AttributeValue::Text),
            Self::Family => identity.family?.into(),
            Self::Model => identity.model?.into(),
            Self::Stepping => identity.stepping?.into(),
            Self::Revision => identity.revision?.into(),
            Self::MaxFrequency => cpu.max_hertz?,
            Self::CacheSize(level) => cpu.cache(level)?.bytes?,
            Self::CacheLineSize(level) => cpu.cache(level)?.line_bytes?,
            Self::CacheLineCount(level) => cpu.cache(level)?.bytes? / cpu.cache(level)?.line_bytes?,
            Self::CacheAssoc(level) => cpu.cache(level)?.ways?,
            Self::SocketCount => host.cores_per_socket.len() as u64,
            Self::CoreCount => *host.cores_per_socket.get(&cpu.socket)?,
            Self::ThreadCount => host.online.iter().count() as u64,
            Self::NumaCount => Some(host.nodes.len() as u64).filter(|&count| count > 0)?,
            Self::ThrNumaAffinity | Self::ThrPerNuma | Self::NumaMemSize => {
                return self.node_value(host.nodes.iter().find(|node| Some(node.id) == cpu.numa)?);
            }
        };
        Some(AttributeValue::Number(number))
    }

    /// The value of one of [`Self::OF_NODE`]. A node need not have CPUs.
    pub fn node_value(self, node: &super::NumaNode) -> Option<AttributeValue> {
        let number = match self {
            Self::ThrNumaAffinity if !node.cpus.is_empty() => node.id.into(),
            Self::ThrPerNuma => node.cpus.iter().count() as u64,
            Self::NumaMemSize => node.memory_bytes?,
            _ => return None,
        };
        Some(AttributeValue::Number(number))
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (prefix, rest) = self.name();
        write!(f, "{prefix}{rest}")
    }
}

impl From<u64> for AttributeValue {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<String> for AttributeValue {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl fmt::Display for AttributeValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}
