//! A file that describes a CPU: how to recognise it, its counters, its events and its formulas.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use super::definition::Layer;
use super::diagnostic::{Diagnostic, SourceFile, Text};
use super::document::{self, Document, Words};
use super::yaml::{self, Located};
use crate::host::{IdList, Kind, name_key, parse_number};

/// Counters are bits of a mask, half for each sort.
pub const MAX_COUNTERS: u8 = 32;

#[derive(Debug)]
pub struct CpuFile {
    /// The file's name without `.yaml`, by which `base:` finds it.
    pub name: String,
    pub builtin: bool,
    pub matches: Vec<Match>,
    pub uarch: Option<String>,
    pub base: Option<Text>,
    pub counters: Counters,
    /// Each event's name and terms, by [`name_key`].
    pub events: IndexMap<String, (String, Text)>,
    pub layer: Layer,
}

#[derive(Debug)]
pub struct Match {
    vendor: String,
    family: Option<IdList>,
    model: Option<IdList>,
    stepping: Option<IdList>,
    pmu: Option<String>,
    has_l3: Option<bool>,
}

/// A core's counters. What a file leaves out comes from its base.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    pub general: Option<u8>,
    pub general_with_smt: Option<u8>,
    /// For each fixed counter, the `config` values that it counts.
    pub fixed: Option<Vec<Vec<u64>>>,
    pub rules: Option<Vec<Rule>>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// Terms, by [`name_key`], and their values.
    pub when: Vec<(String, IdList)>,
    pub counters: Option<IdList>,
    pub pair: bool,
}

impl CpuFile {
    pub fn parse(file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        Self::read(&yaml::parse(file, &file.text)?, file)
    }

    pub(super) fn read(document: &Document, file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        let Document { metrics, include, per, cpus, labels, window, min_age, .. } = document;
        let settings = [
            place(metrics),
            place(include),
            place(per),
            place(cpus),
            place(labels),
            place(window),
            place(min_age),
        ];
        let sets = document.sets.iter().flatten().map(|(name, _)| name.with(()));
        if let Some(setting) = settings.into_iter().flatten().chain(sets).next() {
            let help = "a CPU file has match, uarch, base, counters, events and define; move the rest to the main file";
            return Err(setting.error(file, "this setting cannot stand in a file with `match:`", help));
        }
        let matches = document.matches.iter().flat_map(|matches| &matches.value);
        let events = document.events.iter().flatten();
        Ok(Self {
            name: Path::new(&file.name).file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            builtin: file.builtin,
            matches: matches.map(|typed| Match::read(typed, file)).collect::<Result<_, _>>()?,
            uarch: document.uarch.as_ref().map(|uarch| uarch.text(file).value),
            base: document.base.as_ref().map(|base| base.text(file)),
            counters: document
                .counters
                .as_ref()
                .map_or(Ok(Counters::default()), |typed| Counters::read(&typed.value, file))?,
            events: events
                .map(|(name, terms)| (name_key(&name.value), (name.value.clone(), terms.text(file))))
                .collect(),
            layer: Layer::read(document, file)?,
        })
    }

    pub fn describes(&self, kind: &Kind) -> bool {
        self.matches.iter().any(|entry| entry.fits(kind))
    }
}

/// Where a key's value stands, whatever its type.
pub(super) fn place<T>(value: &Option<Located<T>>) -> Option<Located<()>> {
    value.as_ref().map(|value| value.with(()))
}

impl Match {
    fn read(typed: &document::Match, file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        Ok(Self {
            vendor: typed.vendor.text(file).value,
            family: numbers(&typed.family, file)?,
            model: numbers(&typed.model, file)?,
            stepping: numbers(&typed.stepping, file)?,
            pmu: typed.pmu.as_ref().map(|pmu| pmu.text(file).value),
            has_l3: typed.has_l3,
        })
    }

    fn fits(&self, kind: &Kind) -> bool {
        let identity = &kind.identity;
        let among = |list: &Option<IdList>, value: Option<u32>| {
            list.as_ref().is_none_or(|list| value.is_some_and(|value| list.contains(value)))
        };
        identity.vendor.as_ref().is_some_and(|vendor| vendor.eq_ignore_ascii_case(&self.vendor))
            && among(&self.family, identity.family)
            && among(&self.model, identity.model)
            && among(&self.stepping, identity.stepping)
            && self
                .pmu
                .as_ref()
                .is_none_or(|pmu| kind.pmu.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(pmu)))
            && self.has_l3.is_none_or(|has_l3| has_l3 == kind.has_l3)
    }
}

impl Counters {
    fn read(typed: &document::Counters, file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        let too_many = |place: Located<()>| {
            place.error(file, format!("a core has at most {MAX_COUNTERS} counters of a sort"), "give fewer")
        };
        let count = |count: &Option<Located<u8>>| match count {
            Some(count) if count.value > MAX_COUNTERS => Err(too_many(count.with(()))),
            _ => Ok(count.as_ref().map(|count| count.value)),
        };
        if let Some(extra) = typed.fixed.iter().flatten().nth(MAX_COUNTERS.into()) {
            return Err(too_many(extra.with(())));
        }
        let config = |text: &Text| {
            parse_number(&text.value)
                .ok_or_else(|| text.error("expected a number", "give the event's `config`: 0xc0"))
        };
        let fixed = typed.fixed.as_ref().map(|fixed| {
            fixed.iter().map(|configs| configs.texts(file).iter().map(config).collect()).collect()
        });
        let rule = |rule: &document::Rule| {
            let terms = rule.when.iter().flatten();
            let when =
                terms.map(|(term, values)| Ok((name_key(&term.value), number_list(&values.joined(file))?)));
            Ok(Rule {
                when: when.collect::<Result<_, Diagnostic>>()?,
                counters: numbers(&rule.counters, file)?,
                pair: rule.pair.unwrap_or(false),
            })
        };
        Ok(Self {
            general: count(&typed.general)?,
            general_with_smt: count(&typed.general_with_smt)?,
            fixed: fixed.transpose()?,
            rules: typed.rules.as_ref().map(|rules| rules.iter().map(rule).collect()).transpose()?,
        })
    }

    /// These counters, completed from the base's.
    pub fn over(self, base: &Self) -> Self {
        Self {
            general_with_smt: self
                .general_with_smt
                .or(base.general_with_smt.filter(|_| self.general.is_none())),
            general: self.general.or(base.general),
            fixed: self.fixed.or_else(|| base.fixed.clone()),
            rules: self.rules.or_else(|| base.rules.clone()),
        }
    }
}

fn numbers(words: &Words, file: &Arc<SourceFile>) -> Result<Option<IdList>, Diagnostic> {
    words.as_ref().map(|words| number_list(&words.joined(file))).transpose()
}

fn number_list(text: &Text) -> Result<IdList, Diagnostic> {
    text.value.parse().map_err(|why| text.error(why, "write numbers and ranges: 0x10-0x1f, 96"))
}
