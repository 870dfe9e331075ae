//! What each name means on one CPU: the library, its CPU files and the user's config, stacked.

use std::collections::HashSet;
use std::sync::Arc;

use super::builtin;
use super::kernel::{KERNEL_EVENTS, SYSFS_NAMES};
use super::name::{EventName, readings, split_domain};
use crate::config::{
    Alternative, Config, Counters, CpuFile, Diagnostic, Domain, EventList, EventTable, Layer, advise,
};
use crate::formula::Formula;
use crate::host::{Attribute, Quantity, name_key};

pub struct View {
    /// Absent where no file describes the model.
    pub uarch: Option<String>,
    /// libpfm4's names for the core's PMU.
    pub libpfm: Vec<String>,
    pub counters: Counters,
    pub layer: Layer,
    /// The most specific first.
    files: Vec<Arc<CpuFile>>,
    builtin_table: Option<&'static EventTable>,
    user_files: Vec<Arc<CpuFile>>,
    builtin_keys: HashSet<String>,
}

pub enum Meaning {
    /// With the definition's key.
    Definition(String),
    Seconds,
    Attribute(Attribute),
    Event(EventName),
}

impl View {
    /// `described_by` holds the files that match the CPU, the most specific first.
    pub fn new(config: &Config, described_by: &[&Arc<CpuFile>]) -> Result<Self, Diagnostic> {
        let mut files = Vec::new();
        for file in described_by {
            add_with_bases(config, file, &mut files)?;
        }
        let uarch = files.iter().find_map(|file| file.uarch.clone());
        let libpfm = files
            .iter()
            .map(|file| &file.libpfm)
            .find(|names| !names.is_empty())
            .cloned()
            .unwrap_or_default();
        let names = || uarch.iter().chain(&libpfm);
        let sections = config.cpu_files.iter().filter(|file| {
            file.section.as_ref().is_some_and(|cpu| names().any(|name| name.eq_ignore_ascii_case(&cpu.value)))
        });
        files.splice(..0, sections.rev().cloned());
        files.sort_by_key(|file| file.builtin);

        let mut layer = builtin::LIBRARY.clone();
        let overlay_files = |layer: &mut Layer, builtin| {
            files
                .iter()
                .rev()
                .filter(|file| file.builtin == builtin)
                .for_each(|file| layer.overlay(file.layer.clone()));
        };
        overlay_files(&mut layer, true);
        let builtin_keys: HashSet<_> = layer.definitions.keys().cloned().collect();
        layer.overlay(config.layer.clone());
        overlay_files(&mut layer, false);
        // `context-switches: {per: host}` adjusts the event of that name.
        for (key, definition) in &mut layer.definitions {
            if !definition.has_formula && !builtin_keys.contains(key) {
                let source = definition.name.clone();
                definition.alternatives.push(Alternative {
                    formula: Formula::from_name(&source.value),
                    source,
                    is_event: true,
                });
            }
        }
        // One only: a base's table has events that its successor dropped, or whose numbers it reused.
        let has_newer_list = files.iter().any(|file| matches!(file.event_list, Some(EventList::Loaded(_))))
            && !described_by.iter().any(|file| file.builtin && file.uarch.is_some());
        let table = files.iter().find_map(|file| match &file.event_list {
            Some(EventList::Builtin(name)) if !(file.builtin && has_newer_list) => Some(name),
            _ => None,
        });
        let builtin_table = table.map(|name| {
            builtin::event_table(&name.value).ok_or_else(|| {
                let known: Vec<_> = builtin::EVENT_TABLES.iter().map(|(name, _)| *name).collect();
                let message = format!(
                    "`{}` is neither a file or folder beside this file nor a built-in list",
                    name.value
                );
                name.error(message, advise(&name.value, &known))
            })
        });
        Ok(Self {
            uarch,
            libpfm,
            counters: files.iter().fold(Counters::default(), |counters, base| counters.over(&base.counters)),
            layer,
            builtin_table: builtin_table.transpose()?,
            files,
            user_files: config.cpu_files.clone(),
            builtin_keys,
        })
    }

    /// What `name` stands for in the alternative `within`, and the domain that its modifier or its
    /// definition asks for.
    pub fn meaning(&self, name: &str, within: &Alternative) -> Result<(Meaning, Option<Domain>), String> {
        let (name, domain) = split_domain(name);
        let key = name_key(&name);
        // A user's new name does not capture the event that a built-in formula means by it.
        let is_visible =
            !within.is_event && (!within.source.is_builtin() || self.builtin_keys.contains(&key));
        if let Some(definition) = self.layer.definitions.get(&key).filter(|_| is_visible) {
            return Ok((Meaning::Definition(key), domain.or(definition.domain)));
        }
        let meaning = match Attribute::named(&name) {
            None if key == "seconds" && !within.is_event => Meaning::Seconds,
            Some(attribute) if !within.is_event => Meaning::Attribute(attribute),
            _ => Meaning::Event(
                Quantity::named(&key)
                    .map_or_else(|| EventName::parse(&name), |gpu| Ok(EventName::Gpu(gpu)))?,
            ),
        };
        Ok((meaning, domain))
    }

    pub fn is_builtin(&self, key: &str) -> bool {
        self.builtin_keys.contains(key)
    }

    pub fn is_uarch(&self, name: &str) -> bool {
        self.uarch.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name))
    }

    /// Whether `name` is this CPU's `uarch`, or one of libpfm4's names for it.
    pub fn is_called(&self, name: &str) -> bool {
        // libpfm4's table of what every Intel core has.
        let is_architectural =
            name.eq_ignore_ascii_case("ix86arch") && self.files.iter().any(|file| file.name == "intel");
        is_architectural
            || self.is_uarch(name)
            || self.libpfm.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    /// The names and encodings under `key` in the first table that has any.
    pub fn event<'a>(&'a self, key: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.tables()
            .find(|table| table.get(key).next().is_some())
            .into_iter()
            .flat_map(move |table| table.get(key))
    }

    /// An event's name in its usual spelling.
    pub fn event_name<'a>(&'a self, typed: &'a str) -> &'a str {
        let key = name_key(typed);
        let kernels = KERNEL_EVENTS.get(&key).map(|event| event.name.as_str());
        kernels
            .or_else(|| Some(Quantity::named(&key)?.name()))
            .or_else(|| Some(self.event(&key).next()?.0))
            .unwrap_or(typed)
    }

    /// This CPU's, the most specific first.
    pub fn tables(&self) -> impl Iterator<Item = &EventTable> {
        self.files.iter().flat_map(|file| file.own_tables()).chain(self.builtin_table)
    }

    /// Every CPU's. The last come from parsing all the CPU files, so stop early if you can.
    pub fn all_tables(&self) -> impl Iterator<Item = &EventTable> {
        let embedded = builtin::EVENT_TABLES.iter().map(|(_, table)| -> &EventTable { table });
        self.tables().chain(embedded).chain(self.all_files().flat_map(|file| file.own_tables()))
    }

    /// Whether some CPU has this name, with or without modifiers.
    pub fn is_foreign(&self, word: &str) -> bool {
        readings(word).map(|(name, _)| name_key(name)).any(|key| {
            KERNEL_EVENTS.contains_key(&key)
                || SYSFS_NAMES.iter().any(|name| name_key(name) == key)
                || self
                    .user_files
                    .iter()
                    .any(|file| file.layer.definitions.get(&key).is_some_and(|defined| defined.has_formula))
                || self.all_tables().any(|table| table.get(&key).next().is_some())
        })
    }

    fn all_files(&self) -> impl Iterator<Item = &Arc<CpuFile>> {
        self.user_files.iter().chain(builtin::cpu_files().map(|file| -> &Arc<CpuFile> { file }))
    }
}

fn add_with_bases(
    config: &Config,
    file: &Arc<CpuFile>,
    files: &mut Vec<Arc<CpuFile>>,
) -> Result<(), Diagnostic> {
    let mut chain = vec![file.clone()];
    while let Some(file) = chain.last().cloned()
        && let Some(name) = &file.base
    {
        let is_named = |other: &&Arc<CpuFile>| {
            other.name.eq_ignore_ascii_case(&name.value) && !Arc::ptr_eq(other, &file)
        };
        let users = config.cpu_files.iter().rev().filter(|_| !file.builtin).find(is_named);
        let base = users.or_else(|| builtin::cpu_file(&name.value)).ok_or_else(|| {
            let known: Vec<_> = config
                .cpu_files
                .iter()
                .map(|file| file.name.as_str())
                .chain(builtin::cpu_file_names().map(|name| -> &str { name }))
                .collect();
            name.error(format!("there is no CPU file called {}", name.value), advise(&name.value, &known))
        })?;
        if chain.iter().any(|earlier| Arc::ptr_eq(earlier, base)) {
            return Err(name.error(format!("{} is its own base", name.value), "remove this `base`"));
        }
        chain.push(base.clone());
    }
    if !files.iter().any(|earlier| Arc::ptr_eq(earlier, file)) {
        // A base that two files share goes beneath both.
        files.retain(|earlier| !chain.iter().any(|base| Arc::ptr_eq(earlier, base)));
        files.extend(chain);
    }
    Ok(())
}
