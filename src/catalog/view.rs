//! What each name means on one CPU: the library, its CPU files and the user's config, stacked.

use std::collections::HashSet;
use std::sync::Arc;

use super::builtin;
use super::kernel::KERNEL_EVENTS;
use super::name::{EventName, split_domain};
use crate::config::{Alternative, Config, Counters, CpuFile, Diagnostic, Domain, Layer, Text, advise};
use crate::formula::Formula;
use crate::host::{Attribute, name_key};

pub struct View {
    /// Absent where no file describes the model.
    pub uarch: Option<String>,
    pub counters: Counters,
    pub layer: Layer,
    /// The most specific first.
    files: Vec<Arc<CpuFile>>,
    user_files: Vec<Arc<CpuFile>>,
    builtin_keys: HashSet<String>,
}

pub enum Meaning<'a> {
    /// With the definition's key.
    Definition(String),
    Seconds,
    Attribute(Attribute),
    Event(EventName<'a>),
}

impl View {
    /// `described_by` holds the files that match the CPU, the most specific first.
    pub fn new(config: &Config, described_by: &[&Arc<CpuFile>]) -> Result<Self, Diagnostic> {
        let mut files = Vec::new();
        for file in described_by {
            add_with_bases(config, file, &mut files)?;
        }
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
            if definition.alternatives.is_empty() && !builtin_keys.contains(key) {
                let source = definition.name.clone();
                definition.alternatives.push(Alternative {
                    formula: Formula::from_name(&source.value),
                    source,
                    is_event: true,
                });
            }
        }
        Ok(Self {
            uarch: files.iter().find_map(|file| file.uarch.clone()),
            counters: files.iter().fold(Counters::default(), |counters, base| counters.over(&base.counters)),
            layer,
            files,
            user_files: config.cpu_files.clone(),
            builtin_keys,
        })
    }

    /// What `name` stands for in the alternative `within`, and the domain that its modifier asks for.
    pub fn meaning<'a>(
        &self,
        name: &'a str,
        within: &Alternative,
    ) -> Result<(Meaning<'a>, Option<Domain>), String> {
        let (name, domain) = split_domain(name);
        let key = name_key(name);
        // A user's new name does not capture the event that a built-in formula means by it.
        let is_defined = match within.source.is_builtin() {
            true => self.builtin_keys.contains(&key),
            false => self.layer.definitions.contains_key(&key),
        };
        let meaning = match Attribute::named(name) {
            _ if within.is_event => Meaning::Event(EventName::parse(name)?),
            _ if is_defined => Meaning::Definition(key),
            _ if key == "seconds" => Meaning::Seconds,
            Some(attribute) => Meaning::Attribute(attribute),
            None => Meaning::Event(EventName::parse(name)?),
        };
        Ok((meaning, domain))
    }

    pub fn is_builtin(&self, key: &str) -> bool {
        self.builtin_keys.contains(key)
    }

    /// A native event's name and terms.
    pub fn event(&self, key: &str) -> Option<&(String, Text)> {
        self.files.iter().find_map(|file| file.events.get(key))
    }

    /// An event's name in its usual spelling.
    pub fn event_name<'a>(&'a self, typed: &'a str) -> &'a str {
        let key = name_key(typed);
        let kernels = KERNEL_EVENTS.get(&key).map(|event| &event.name);
        kernels.or_else(|| Some(&self.event(&key)?.0)).map_or(typed, String::as_str)
    }

    pub fn events(&self) -> impl Iterator<Item = &(String, Text)> {
        self.files.iter().flat_map(|file| file.events.values())
    }

    /// Whether any CPU's file has this name. It parses them all, so it is the last thing to ask.
    pub fn is_foreign_event(&self, key: &str) -> bool {
        self.all_files()
            .any(|file| file.events.contains_key(key) || file.layer.definitions.get(key).is_some())
    }

    pub fn all_files(&self) -> impl Iterator<Item = &Arc<CpuFile>> {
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
    // A base that two files share goes beneath both.
    files.retain(|earlier| !chain[1..].iter().any(|base| Arc::ptr_eq(earlier, base)));
    if !files.iter().any(|earlier| Arc::ptr_eq(earlier, file)) {
        files.extend(chain);
    }
    Ok(())
}
