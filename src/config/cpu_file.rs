//! A file that describes a CPU: how to recognise it, its counters, its events and its formulas.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::definition::Layer;
use super::diagnostic::{Diagnostic, SourceFile, Text};
use super::document::{self, Definitions, Document, Words};
use super::yaml::{self, Located};
use super::{EventTable, load_event_list};
use crate::host::{IdList, Kind, Pmu, name_key, parse_number};

/// Counters are bits of a mask, half for each sort.
pub const MAX_COUNTERS: u8 = 32;

#[derive(Debug, Default)]
pub struct CpuFile {
    /// The file's name without `.yaml`, by which `base:` finds it.
    pub name: String,
    pub builtin: bool,
    pub matches: Vec<Match>,
    /// For a section of `define_for`, in place of `matches`: the CPU's name.
    pub section: Option<Text>,
    pub uarch: Option<String>,
    pub libpfm: Vec<String>,
    pub base: Option<Text>,
    pub counters: Counters,
    pub event_list: Option<EventList>,
    /// Those under `events:`, and each one's encoding as typed.
    pub events: EventTable,
    pub encodings: Vec<Text>,
    pub layer: Layer,
}

#[derive(Debug)]
pub enum EventList {
    Builtin(Text),
    Loaded(EventTable),
}

#[derive(Debug)]
pub struct Match {
    vendor: String,
    family: Option<IdList>,
    model: Option<IdList>,
    stepping: Option<IdList>,
    revision: Option<IdList>,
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
    /// By the PMU's name without its box number.
    pub uncore: BTreeMap<String, u8>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// Terms, by [`name_key`], and their values.
    pub when: Vec<(String, IdList)>,
    pub counters: Option<IdList>,
    pub pair: bool,
    pub leader: Option<u64>,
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
        let sections = document.define_for.iter().flatten().map(|(name, _)| name.with(()));
        if let Some(setting) = settings.into_iter().flatten().chain(sets).chain(sections).next() {
            let help = "move it to the main file; docs/cpus.md shows what a CPU file holds";
            return Err(setting.error(file, "this setting cannot stand in a file with `match:`", help));
        }
        let matches = document.matches.iter().flat_map(|matches| &matches.value);
        let events = document.events.iter().flatten();
        if let Some((name, _)) =
            events.clone().find(|(name, _)| name.value.contains(|c: char| !c.is_ascii_graphic()))
        {
            return Err(name.error(file, "an event's name is one word", "use letters, digits, _ and ."));
        }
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
            section: None,
            libpfm: document
                .libpfm
                .iter()
                .flat_map(|names| names.texts(file))
                .map(|name| name.value)
                .collect(),
            event_list: document
                .event_list
                .as_ref()
                .map(|name| EventList::read(name.text(file), file))
                .transpose()?,
            events: EventTable::new(
                events
                    .clone()
                    .map(|(name, terms)| (name.value.clone(), terms.value.split_whitespace().collect())),
            ),
            encodings: events.map(|(_, terms)| terms.text(file)).collect(),
            layer: Layer::read(document, file)?,
        })
    }

    pub(super) fn section(
        cpu: Text,
        typed: &Definitions,
        file: &Arc<SourceFile>,
    ) -> Result<Self, Diagnostic> {
        Ok(Self { section: Some(cpu), layer: Layer::of_definitions(typed, file)?, ..Self::default() })
    }

    /// If the file describes `kind`: by how many keys.
    pub fn fit(&self, kind: &Kind) -> Option<usize> {
        self.matches.iter().filter(|entry| entry.fits(kind)).map(Match::keys).max()
    }

    /// The tables that are not built in.
    pub fn own_tables(&self) -> impl Iterator<Item = &EventTable> {
        let loaded = self.event_list.iter().filter_map(|list| match list {
            EventList::Loaded(table) => Some(table),
            EventList::Builtin(_) => None,
        });
        [&self.events].into_iter().chain(loaded)
    }
}

impl EventList {
    fn read(name: Text, file: &SourceFile) -> Result<Self, Diagnostic> {
        let path = Path::new(&file.name).with_file_name("").join(&name.value);
        if file.builtin || !path.exists() && !name.value.contains(['/', '.']) {
            return Ok(Self::Builtin(name));
        }
        let help =
            "name a JSON file of events, or a folder of them such as perf's pmu-events/arch/x86/amdzen5";
        let events = load_event_list(&path).map_err(|why| name.error(why, help))?;
        Ok(Self::Loaded(EventTable::new(events.into_iter().map(|event| (event.name, event.encoding)))))
    }
}

impl Rule {
    /// The first of `rules` that fits a raw event of `pmu`.
    pub fn find<'a>(rules: &'a [Self], pmu: &Pmu, config: &[u64; 4]) -> Option<&'a Self> {
        let holds = |(term, values): &(String, IdList)| {
            let value = pmu.formats().get(term).and_then(|field| u32::try_from(field.get(config)).ok());
            value.is_some_and(|value| values.contains(value))
        };
        rules.iter().find(|rule| rule.when.iter().all(holds))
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
            revision: numbers(&typed.revision, file)?,
            pmu: typed.pmu.as_ref().map(|pmu| pmu.text(file).value),
            has_l3: typed.has_l3,
        })
    }

    fn keys(&self) -> usize {
        [&self.family, &self.model, &self.stepping, &self.revision].into_iter().flatten().count()
            + usize::from(self.pmu.is_some())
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
            && among(&self.revision, identity.revision)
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
        let count = |count: &Located<u8>| {
            if count.value > MAX_COUNTERS { Err(too_many(count.with(()))) } else { Ok(count.value) }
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
                leader: rule.leader,
            })
        };
        Ok(Self {
            general: typed.general.as_ref().map(count).transpose()?,
            general_with_smt: typed.general_with_smt.as_ref().map(count).transpose()?,
            uncore: typed
                .uncore
                .iter()
                .flatten()
                .map(|(pmu, counters)| Ok((pmu.clone(), count(counters)?)))
                .collect::<Result<_, Diagnostic>>()?,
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
            uncore: base.uncore.clone().into_iter().chain(self.uncore).collect(),
        }
    }
}

fn numbers(words: &Words, file: &Arc<SourceFile>) -> Result<Option<IdList>, Diagnostic> {
    words.as_ref().map(|words| number_list(&words.joined(file))).transpose()
}

fn number_list(text: &Text) -> Result<IdList, Diagnostic> {
    text.value.parse().map_err(|why| text.error(why, "write numbers and ranges: 0x10-0x1f, 96"))
}
