//! The kernel's event sources, from `/sys/bus/event_source/devices`.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::{Folder, IdList, Level};

#[derive(Clone, Debug)]
pub struct Pmu {
    pub name: Arc<str>,
    /// Goes into `perf_event_attr.type`.
    pub type_id: u32,
    pub role: Role,
    folder: Folder,
    // A server has hundreds of PMUs, of which a config uses few.
    formats: OnceLock<BTreeMap<String, Field>>,
    aliases: OnceLock<BTreeMap<String, Alias>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// The counters of a kind of core: those listed, or else all.
    Core(Option<IdList>),
    /// Counted by the kernel on each CPU. Such events share a group and are never multiplexed.
    Software,
    /// Other hardware that each CPU has.
    PerCpu,
    /// Hardware that CPUs share: one unit for each CPU in `readers`, standing for that CPU's `scope`.
    Uncore { readers: IdList, scope: Level },
}

/// The bits that a term such as `umask` occupies.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// 0 for `config`, 1 for `config1`, and so on.
    pub word: usize,
    mask: u64,
}

/// An event that sysfs names.
#[derive(Clone, Debug)]
pub struct Alias {
    pub name: String,
    pub terms: String,
    pub scale: f64,
    pub unit: Option<String>,
    /// The value is a level, such as a temperature, and not a count.
    pub is_level: bool,
}

/// The form in which names compare: letter case aside, `_` stands for `-` and `.` for `:`.
pub fn name_key(name: &str) -> String {
    let plain = |c: char| match c {
        '-' => '_',
        ':' => '.',
        _ => c.to_ascii_lowercase(),
    };
    name.chars().map(plain).collect()
}

pub fn read_pmus(root: &Folder) -> Vec<Pmu> {
    let devices = root.join("sys/bus/event_source/devices");
    let mut pmus: Vec<_> =
        devices.entries().iter().filter_map(|name| Pmu::read(name, devices.join(name))).collect();
    pmus.sort_by_cached_key(|pmu| (pmu.family().to_owned(), pmu.name.len()));
    pmus
}

impl Pmu {
    fn read(name: &str, folder: Folder) -> Option<Self> {
        let role = match (name, folder.parse("cpus"), folder.parse("cpumask")) {
            ("software" | "tracepoint" | "msr", ..) => Role::Software,
            ("cpu", cpus, _) | (_, cpus @ Some(_), _) => Role::Core(cpus),
            (_, _, Some(readers)) => Role::Uncore { readers, scope: Level::Socket },
            _ => Role::PerCpu,
        };
        let (formats, aliases) = Default::default();
        Some(Self { name: name.into(), type_id: folder.parse("type")?, role, folder, formats, aliases })
    }

    /// The name without its box number: `uncore_imc` for `uncore_imc_3`.
    pub fn family(&self) -> &str {
        match self.name.rsplit_once('_') {
            Some((family, number)) if number.parse::<u32>().is_ok() => family,
            _ => &self.name,
        }
    }

    /// How long a multiplexed group holds the counters.
    pub fn rotation(&self) -> Duration {
        Duration::from_millis(self.folder.parse("perf_event_mux_interval_ms").unwrap_or(4))
    }

    /// By [`name_key`].
    pub fn formats(&self) -> &BTreeMap<String, Field> {
        self.formats.get_or_init(|| {
            let folder = self.folder.join("format");
            let read = |name: &String| Some((name_key(name), Field::parse(&folder.text(name)?)?));
            folder.entries().iter().filter_map(read).collect()
        })
    }

    /// By [`name_key`].
    pub fn aliases(&self) -> &BTreeMap<String, Alias> {
        self.aliases.get_or_init(|| {
            let folder = self.folder.join("events");
            let is_event = |name: &String| {
                ![".scale", ".unit", ".per-pkg", ".snapshot"].iter().any(|suffix| name.ends_with(suffix))
            };
            let read = |name: String| {
                let alias = Alias {
                    terms: folder.text(&name)?,
                    scale: folder.parse(&format!("{name}.scale")).unwrap_or(1.0),
                    unit: folder.text(&format!("{name}.unit")),
                    is_level: folder.parse(&format!("{name}.snapshot")) == Some(1),
                    name,
                };
                Some((name_key(&alias.name), alias))
            };
            folder.entries().into_iter().filter(is_event).filter_map(read).collect()
        })
    }
}

impl Field {
    /// A whole word, by the name `config`, `config1`, `config2` or `config3`.
    pub fn word(name: &str) -> Option<Self> {
        let word = ["config", "config1", "config2", "config3"].iter().position(|&word| word == name)?;
        Some(Self { word, mask: u64::MAX })
    }

    /// From a `format` file: `config:0-7,32-35`.
    fn parse(text: &str) -> Option<Self> {
        let (word, bits) = text.split_once(':')?;
        let mask = bits
            .parse::<IdList>()
            .ok()?
            .iter()
            .try_fold(0, |mask, bit| Some(mask | 1u64.checked_shl(bit)?))?;
        Some(Self { mask, ..Self::word(word)? })
    }

    pub fn width(self) -> u32 {
        self.mask.count_ones()
    }

    /// Spreads `value` over the field's bits, lowest first. Returns false if it does not fit.
    pub fn set(self, config: &mut [u64; 4], value: u64) -> bool {
        let spread: u64 = self.bits().map(|(index, bit)| (value >> index & 1) << bit).sum();
        config[self.word] = config[self.word] & !self.mask | spread;
        self.get(config) == value
    }

    pub fn get(self, config: &[u64; 4]) -> u64 {
        self.bits().map(|(index, bit)| (config[self.word] >> bit & 1) << index).sum()
    }

    fn bits(self) -> impl Iterator<Item = (usize, u32)> {
        (0..64).filter(move |bit| self.mask >> bit & 1 == 1).enumerate()
    }
}
