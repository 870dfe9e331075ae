//! Lists of small numbers in the kernel's notation: `0-3,8`.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Above any CPU, model or event number. It bounds the work that a list can ask for.
const LARGEST: u64 = 0xffff;

/// A set of numbers, held as sorted runs that do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IdList(Vec<RangeInclusive<u32>>);

/// Reads a decimal number, or a hexadecimal one after `0x`.
pub fn parse_number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

impl IdList {
    pub fn contains(&self, id: u32) -> bool {
        self.0.iter().any(|run| run.contains(&id))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().cloned().flatten()
    }

    fn from_runs(mut runs: Vec<RangeInclusive<u32>>) -> Self {
        runs.sort_by_key(|run| *run.start());
        runs.dedup_by(|next, kept| {
            let touches = *next.start() <= kept.end().saturating_add(1);
            if touches {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            touches
        });
        Self(runs)
    }
}

impl FromIterator<u32> for IdList {
    fn from_iter<I: IntoIterator<Item = u32>>(ids: I) -> Self {
        Self::from_runs(ids.into_iter().map(|id| id..=id).collect())
    }
}

impl FromStr for IdList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let run = |part: &str| {
            let id = |text: &str| match parse_number(text.trim()) {
                Some(id @ ..=LARGEST) => Ok(id as u32),
                Some(id) => Err(format!("{id} is above the limit of {LARGEST}")),
                None => Err(format!("`{part}` is not a number or a range")),
            };
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let (first, last) = (id(first)?, id(last)?);
            if first <= last { Ok(first..=last) } else { Err(format!("the range `{part}` runs backwards")) }
        };
        let parts = text.split(',').map(str::trim).filter(|part| !part.is_empty());
        parts.map(run).collect::<Result<_, _>>().map(Self::from_runs)
    }
}

impl fmt::Display for IdList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, run) in self.0.iter().enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { "," }, run.start())?;
            if run.end() > run.start() {
                write!(f, "-{}", run.end())?;
            }
        }
        Ok(())
    }
}
