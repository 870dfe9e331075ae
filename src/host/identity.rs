//! Who made each CPU and which model it is, from `/proc/cpuinfo`.

use std::collections::HashMap;

use super::{Folder, parse_number};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub architecture: Architecture,
    pub vendor: Option<String>,
    pub name: Option<String>,
    pub family: Option<u32>,
    pub model: Option<u32>,
    pub stepping: Option<u32>,
    /// On Arm, the N of rXpN.
    pub revision: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Architecture {
    X86,
    Arm,
    Power,
    #[default]
    Other,
}

pub struct CpuInfo {
    by_cpu: HashMap<u32, Identity>,
    /// For CPUs that `/proc/cpuinfo` does not list.
    fallback: Identity,
    /// Only x86 says so.
    pub virtual_machine: bool,
}

/// The implementer field of Arm's MIDR register.
const ARM_VENDORS: &[(u32, &str)] = &[
    (0x41, "ARM"),
    (0x43, "Cavium"),
    (0x46, "Fujitsu"),
    (0x48, "HiSilicon"),
    (0x4e, "NVIDIA"),
    (0x51, "Qualcomm"),
    (0x61, "Apple"),
    (0x6d, "Microsoft"),
    (0xc0, "Ampere"),
];

/// Arm CPUs report no name, only an implementer and a part number.
const ARM_PARTS: &[(u32, u32, &str)] = &[
    (0x41, 0xd03, "Cortex-A53"),
    (0x41, 0xd05, "Cortex-A55"),
    (0x41, 0xd07, "Cortex-A57"),
    (0x41, 0xd08, "Cortex-A72"),
    (0x41, 0xd0b, "Cortex-A76"),
    (0x41, 0xd0c, "Neoverse-N1"),
    (0x41, 0xd40, "Neoverse-V1"),
    (0x41, 0xd49, "Neoverse-N2"),
    (0x41, 0xd4f, "Neoverse-V2"),
    (0x41, 0xd84, "Neoverse-V3"),
    (0x41, 0xd8e, "Neoverse-N3"),
    (0x43, 0x0af, "ThunderX2"),
    (0x46, 0x001, "A64FX"),
    (0x48, 0xd01, "Kunpeng-920"),
    (0x6d, 0xd49, "Azure-Cobalt-100"),
    (0xc0, 0xac3, "AmpereOne"),
];

impl CpuInfo {
    pub fn read(root: &Folder) -> Self {
        let text = root.text("proc/cpuinfo").unwrap_or_default();
        let (mut by_cpu, mut virtual_machine) = (HashMap::new(), false);
        for stanza in text.split("\n\n") {
            let pairs = stanza.lines().filter_map(|line| line.split_once(':'));
            let fields = Fields(pairs.map(|(key, value)| (key.trim(), value.trim())).collect());
            if let Some(cpu) = fields.number("processor") {
                by_cpu.insert(cpu, fields.identity());
                virtual_machine |= fields.0.get("flags").is_some_and(|flags| flags.contains(" hypervisor"));
            }
        }
        let fallback = root.text("sys/devices/system/cpu/modalias").and_then(|text| from_modalias(&text));
        Self { by_cpu, fallback: fallback.unwrap_or_default(), virtual_machine }
    }

    pub fn identity(&self, cpu: u32) -> &Identity {
        self.by_cpu.get(&cpu).unwrap_or(&self.fallback)
    }
}

struct Fields<'a>(HashMap<&'a str, &'a str>);

impl Fields<'_> {
    fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).map(|&value| value.to_owned())
    }

    fn number(&self, key: &str) -> Option<u32> {
        parse_number(self.0.get(key)?)?.try_into().ok()
    }

    fn identity(&self) -> Identity {
        self.arm().or_else(|| self.power()).unwrap_or_else(|| Identity {
            architecture: if self.0.contains_key("cpu family") {
                Architecture::X86
            } else {
                Architecture::Other
            },
            vendor: self.text("vendor_id"),
            name: self.text("model name"),
            family: self.number("cpu family"),
            model: self.number("model"),
            stepping: self.number("stepping"),
            revision: None,
        })
    }

    /// Family, model and stepping are the fields that PAPI reports under those names.
    fn arm(&self) -> Option<Identity> {
        let (implementer, part) = (self.number("CPU implementer")?, self.number("CPU part")?);
        let vendor = ARM_VENDORS.iter().find(|vendor| vendor.0 == implementer);
        let vendor = vendor.map_or_else(|| format!("{implementer:#04x}"), |vendor| vendor.1.to_owned());
        let name = ARM_PARTS.iter().find(|known| (known.0, known.1) == (implementer, part));
        Some(Identity {
            architecture: Architecture::Arm,
            name: Some(name.map_or_else(|| format!("{vendor} part {part:#05x}"), |known| known.2.to_owned())),
            vendor: Some(vendor),
            family: self.number("CPU architecture"),
            model: Some(part),
            stepping: self.number("CPU variant"),
            revision: self.number("CPU revision"),
        })
    }

    /// From `revision : 2.2 (pvr 004e 1202)`, the two halves of the processor version register.
    fn power(&self) -> Option<Identity> {
        let register = self.0.get("revision")?.split_once("(pvr ")?.1.trim_end_matches(')');
        let (version, revision) = register.split_once(' ')?;
        Some(Identity {
            architecture: Architecture::Power,
            vendor: Some("IBM".to_owned()),
            name: self.0.get("cpu").map(|name| name.trim_end_matches(", altivec supported").to_owned()),
            family: None,
            model: u32::from_str_radix(version, 16).ok(),
            stepping: u32::from_str_radix(revision, 16).ok(),
            revision: None,
        })
    }
}

/// From `cpu:type:x86,ven0000fam0006mod009A:feature:…`, written by the kernel's `print_cpu_modalias`.
fn from_modalias(text: &str) -> Option<Identity> {
    let fields = text.strip_prefix("cpu:type:x86,")?;
    let field = |key| u32::from_str_radix(fields.split_once(key)?.1.get(..4)?, 16).ok();
    let vendor = match field("ven")? {
        0 => Some("GenuineIntel".to_owned()),
        2 => Some("AuthenticAMD".to_owned()),
        _ => None,
    };
    let architecture = Architecture::X86;
    Some(Identity { architecture, vendor, family: field("fam"), model: field("mod"), ..Identity::default() })
}
