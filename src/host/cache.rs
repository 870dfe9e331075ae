//! A CPU's caches.

use super::{Folder, IdList};

/// The four caches that PAPI has attributes for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheLevel {
    L1Instruction,
    L1Data,
    L2,
    L3,
}

#[derive(Clone, Debug)]
pub struct Cache {
    pub level: CacheLevel,
    pub bytes: Option<u64>,
    pub line_bytes: Option<u64>,
    pub ways: Option<u64>,
    pub id: Option<u32>,
    pub shared_with: IdList,
}

impl CacheLevel {
    pub const ALL: [Self; 4] = [Self::L1Instruction, Self::L1Data, Self::L2, Self::L3];

    /// As it stands in PAPI's attribute names.
    pub fn name(self) -> &'static str {
        match self {
            Self::L1Instruction => "l1i",
            Self::L1Data => "l1d",
            Self::L2 => "l2u",
            Self::L3 => "l3u",
        }
    }
}

pub fn read_caches(cpu: &Folder) -> Vec<Cache> {
    let folder = cpu.join("cache");
    folder
        .numbered("index")
        .into_iter()
        .filter_map(|index| read(&folder.join(format!("index{index}"))))
        .collect()
}

fn read(cache: &Folder) -> Option<Cache> {
    let level = match (cache.parse("level")?, cache.text("type")? == "Instruction") {
        (1, true) => CacheLevel::L1Instruction,
        (1, false) => CacheLevel::L1Data,
        (2, false) => CacheLevel::L2,
        (3, false) => CacheLevel::L3,
        _ => return None,
    };
    let kibibytes = cache.text("size").and_then(|size| size.strip_suffix('K')?.parse::<u64>().ok());
    // Firmware that does not know a figure gives zero.
    let known = |figure: Option<u64>| figure.filter(|&figure| figure > 0);
    Some(Cache {
        level,
        bytes: known(kibibytes.and_then(|size| size.checked_mul(1024))),
        line_bytes: known(cache.parse("coherency_line_size")),
        ways: known(cache.parse("ways_of_associativity")),
        id: cache.parse("id"),
        shared_with: cache.parse("shared_cpu_list").unwrap_or_default(),
    })
}
