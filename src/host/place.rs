//! The locations that counts are added up over.

use schemars::JsonSchema;

use super::Cpu;

/// A kind of location, from the smallest to the largest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Cpu,
    Core,
    L3,
    Numa,
    Socket,
    Host,
}

/// One location: the CPUs with equal places share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub level: Level,
    /// Set for a core, whose number is unique only in its socket.
    within: u32,
    id: u32,
}

impl Level {
    pub const ALL: [Self; 6] = [Self::Cpu, Self::Core, Self::L3, Self::Numa, Self::Socket, Self::Host];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Core => "core",
            Self::L3 => "l3",
            Self::Numa => "numa",
            Self::Socket => "socket",
            Self::Host => "host",
        }
    }
}

impl Cpu {
    /// The value of this level's label.
    pub fn id_at(&self, level: Level) -> Option<u32> {
        match level {
            Level::Cpu => Some(self.id),
            Level::Core => Some(self.core),
            Level::L3 => self.l3,
            Level::Numa => self.numa,
            Level::Socket => Some(self.socket),
            Level::Host => None,
        }
    }

    /// Where this CPU is at `level`. Without an L3 or a NUMA node, that is its socket.
    pub fn place(&self, level: Level) -> Place {
        match (level, self.id_at(level)) {
            (Level::Host, _) => Place { level, within: 0, id: 0 },
            (Level::Core, Some(id)) => Place { level, within: self.socket, id },
            (_, Some(id)) => Place { level, within: 0, id },
            (_, None) => self.place(Level::Socket),
        }
    }
}
