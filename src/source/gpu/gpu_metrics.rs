//! Reads amdgpu's binary `gpu_metrics`, in the layouts of `kgd_pp_interface.h`.

/// What the other files of sysfs lack. Nothing for a field that the layout or the GPU does not have.
#[derive(Default)]
pub struct Table {
    /// In 2^-16 J on the Instinct GPUs.
    pub energy: Option<u64>,
    /// Bits that mean the same on every GPU.
    pub throttle_status: Option<u64>,
    /// Firmware cycles spent at the power limit, and at the thermal one.
    pub residencies: [Option<u64>; 2],
    /// KiB read, and written, over all links.
    pub xgmi: [Option<u64>; 2],
    /// Percent, for each compute die.
    pub busy: Vec<u64>,
}

const XGMI_LINKS: usize = 8;
const PARTITIONS: usize = 8;
const DIES: usize = 8;

impl Table {
    pub fn parse(bytes: &[u8]) -> Self {
        match bytes {
            [_, _, 1, 9, ..] => Self::self_described(bytes),
            [_, _, 1, revision @ 1..=8, ..] => Self::fixed(bytes, *revision),
            _ => Self::default(),
        }
    }

    fn fixed(bytes: &[u8], revision: u8) -> Self {
        // The offsets of the energy, the residencies, XGMI's reads, and the partitions with their stride.
        let (energy, residencies, xgmi, partitions) = match revision {
            4 => (24, None, Some(104), None),
            5 => (88, None, Some(176), None),
            6 => (16, Some(40), Some(128), Some((312, 168))),
            7 => (24, Some(48), Some(136), Some((344, 232))),
            8 => (24, Some(48), Some(136), Some((344, 440))),
            _ => (24, None, None, None),
        };
        let starts =
            partitions.into_iter().flat_map(|(at, stride)| (0..PARTITIONS).map(move |n| at + n * stride));
        Self {
            energy: fields(bytes, energy, 8, 1).next(),
            throttle_status: fields(bytes, 112, 8, 1).next().filter(|_| revision == 3),
            residencies: [0, 4].map(|offset| fields(bytes, residencies? + offset, 4, 1).next()),
            xgmi: [0, 8 * XGMI_LINKS].map(|offset| total(fields(bytes, xgmi? + offset, 8, XGMI_LINKS))),
            busy: starts.flat_map(|at| fields(bytes, at, 4, DIES)).collect(),
        }
    }

    /// Each attribute is a word with its type, id and count, and then its values, without padding.
    fn self_described(bytes: &[u8]) -> Self {
        let (mut table, mut at) = (Self::default(), 8);
        for _ in 0..fields(bytes, 4, 4, 1).next().unwrap_or(0) {
            let Some(code) = fields(bytes, at, 8, 1).next().filter(|code| code >> 20 & 0xf < 8) else {
                break;
            };
            let (width, count) = (1 << ((code >> 20 & 0xf) / 2), (code & 0x3ff) as usize);
            let mut values = fields(bytes, at + 8, width, count);
            match code >> 10 & 0x3ff {
                7 => table.energy = values.next(),
                11 => table.residencies[0] = values.next(),
                12 => table.residencies[1] = values.next(),
                29 => table.xgmi[0] = total(values),
                30 => table.xgmi[1] = total(values),
                40 => table.busy = values.collect(),
                _ => {}
            }
            at += 8 + width * count;
        }
        table
    }
}

/// The numbers of an array, without those that the driver left all ones. None, if the file ends in it.
fn fields(bytes: &[u8], at: usize, width: usize, count: usize) -> impl Iterator<Item = u64> {
    let array = bytes.get(at..at + width * count).unwrap_or_default();
    let filled = array.chunks_exact(width).filter(|field| field.iter().any(|&byte| byte != 0xff));
    filled.map(|field| field.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn total(links: impl Iterator<Item = u64>) -> Option<u64> {
    links.reduce(u64::saturating_add)
}
