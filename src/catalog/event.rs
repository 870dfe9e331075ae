//! A native event, as the kernel takes it.

use std::fmt;
use std::sync::Arc;

use crate::config::Domain;
use crate::host::Quantity;

/// Two names that give equal events are counted once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub pmu: Arc<str>,
    /// `perf_event_attr.type`: the PMU's own, except for the kernel's generic events.
    pub type_id: u32,
    /// `config` to `config3`.
    pub config: [u64; 4],
    pub domain: Domain,
    /// The value is a level, such as a temperature, and not a count.
    pub is_level: bool,
    /// It counts both threads of a core, so it is opened on one of them.
    pub is_whole_core: bool,
    /// The `config` of the event that must lead its group.
    pub leader: Option<u64>,
    /// Set for what a GPU's driver counts, and not perf.
    pub gpu: Option<Quantity>,
}

impl Event {
    /// The software event that counts nothing.
    pub fn dummy() -> Self {
        let (type_id, config) = (super::kernel::SOFTWARE, [9, 0, 0, 0]);
        Self {
            pmu: "software".into(),
            type_id,
            config,
            domain: Domain::All,
            is_level: false,
            is_whole_core: false,
            leader: None,
            gpu: None,
        }
    }

    /// Tracepoints, and switches and migrations of tasks.
    pub fn happens_in_kernel(&self) -> bool {
        self.type_id == super::kernel::TRACEPOINT
            || self.type_id == super::kernel::SOFTWARE && matches!(self.config[0], 3 | 4 | 11)
    }

    /// The event that must lead its group.
    pub fn leading_event(&self) -> Option<Self> {
        Some(Self { config: [self.leader?, 0, 0, 0], leader: None, ..self.clone() })
    }
}

/// An event under the first name that asked for it.
#[derive(Clone, Debug)]
pub struct NamedEvent {
    pub name: String,
    pub event: Event,
    /// The position of its leader among the events.
    pub leader: Option<usize>,
}

/// In perf's syntax, or close to it for a generic event.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.gpu.is_some() {
            return write!(f, "the driver's figure");
        }
        write!(f, "{}/", self.pmu)?;
        if matches!(self.type_id, super::kernel::HARDWARE | super::kernel::HW_CACHE) {
            write!(f, "type={},", self.type_id)?;
        }
        write!(f, "config={:#x}", self.config[0])?;
        for (word, value) in self.config.iter().enumerate().skip(1).filter(|(_, value)| **value != 0) {
            write!(f, ",config{word}={value:#x}")?;
        }
        write!(f, "/{}", super::name::modifier(self.domain))
    }
}
