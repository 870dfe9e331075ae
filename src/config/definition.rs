//! The entries of `define:` and `sets:`, checked.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;

use super::diagnostic::{Diagnostic, SourceFile, Text};
use super::document::{self, Definitions, Document, Word};
use super::yaml::{Located, Scalars, Short};
use crate::formula::Formula;
use crate::host::{Level, name_key};

/// The privilege level that an event is counted in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum Domain {
    User,
    Kernel,
    Hypervisor,
    /// Only by a modifier.
    #[schemars(skip)]
    UserAndKernel,
    #[default]
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum MetricType {
    Counter,
    Gauge,
}

/// What one file says about a name. What it leaves out comes from the files beneath it.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: Text,
    /// Even an empty list of alternatives replaces those beneath.
    pub has_formula: bool,
    pub alternatives: Vec<Alternative>,
    pub help: Option<String>,
    pub note: Option<String>,
    pub unit: Option<String>,
    pub per: Option<Level>,
    pub domain: Option<Domain>,
    pub metric_type: Option<MetricType>,
}

#[derive(Clone, Debug)]
pub struct Alternative {
    pub formula: Formula,
    pub source: Text,
    /// Given as `event:`, so the name is a native event even if a definition shares it.
    pub is_event: bool,
}

/// An entry of `metrics:` or of a set: names, of which the first that the machine has is exported.
pub type Choice = Vec<Text>;

/// The definitions and sets of one or more files, by [`name_key`].
#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub definitions: IndexMap<String, Definition>,
    pub sets: IndexMap<String, Vec<Choice>>,
}

impl Domain {
    pub const ALL: [Self; 4] = [Self::User, Self::Kernel, Self::Hypervisor, Self::All];

    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Kernel => "kernel",
            Self::Hypervisor => "hypervisor",
            Self::UserAndKernel => "user and kernel",
            Self::All => "all",
        }
    }
}

impl MetricType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Counter => "counter",
            Self::Gauge => "gauge",
        }
    }
}

impl Layer {
    pub(super) fn of_definitions(typed: &Definitions, file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        let mut layer = Self::default();
        for (name, entry) in typed.iter().flatten() {
            let definition = Definition::read(checked_name(name.text(file))?, entry.as_ref(), file)?;
            if let Some(first) = layer.definitions.insert(name_key(&definition.name.value), definition) {
                return Err(same_name(&name.text(file), &first.name.value));
            }
        }
        Ok(layer)
    }

    pub(super) fn read(document: &Document, file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        let mut layer = Self::of_definitions(&document.define, file)?;
        for (name, entries) in document.sets.iter().flatten() {
            let name = checked_name(name.text(file))?;
            let key = name_key(&name.value);
            if layer.definitions.contains_key(&key) || layer.sets.contains_key(&key) {
                return Err(same_name(&name, &key));
            }
            layer.sets.insert(key, choices(entries, file)?);
        }
        Ok(layer)
    }

    /// Puts `upper` on top: where both say something about a name, `upper` wins.
    pub fn overlay(&mut self, upper: Self) {
        for (key, definition) in upper.definitions {
            let merged = match self.definitions.get(&key) {
                Some(lower) => definition.over(lower),
                None => definition,
            };
            self.definitions.insert(key, merged);
        }
        self.sets.extend(upper.sets);
    }
}

impl Definition {
    fn read(
        name: Text,
        entry: Option<&Located<Short<document::Definition>>>,
        file: &Arc<SourceFile>,
    ) -> Result<Self, Diagnostic> {
        let typed = entry.map_or_else(document::Definition::default, |entry| match &entry.value {
            Short::Full(definition) => definition.clone(),
            Short::Scalars(formula) => {
                document::Definition { formula: Some(entry.with(formula.clone())), ..Default::default() }
            }
        });
        if let (Some(_), Some(event)) = (&typed.formula, &typed.event) {
            return Err(event.error(
                file,
                "a definition has a `formula` or an `event`, not both",
                "remove one",
            ));
        }
        let sources = typed.formula.iter().chain(&typed.event).flat_map(|sources| sources.texts(file));
        let text = |word: &Word| word.as_ref().map(|word| word.text(file));
        Ok(Self {
            name,
            has_formula: typed.formula.is_some() || typed.event.is_some(),
            alternatives: sources
                .map(|text| Alternative::read(text, typed.event.is_some()))
                .collect::<Result<_, _>>()?,
            help: text(&typed.help).and_then(one_line),
            note: text(&typed.note).and_then(one_line),
            unit: text(&typed.unit).map(checked_unit).transpose()?,
            per: text(&typed.per).map(|text| text.one_of(&Level::ALL, Level::name)).transpose()?,
            domain: text(&typed.domain).map(|text| text.one_of(&Domain::ALL, Domain::name)).transpose()?,
            metric_type: text(&typed.metric_type)
                .map(|text| text.one_of(&[MetricType::Counter, MetricType::Gauge], MetricType::name))
                .transpose()?,
        })
    }

    /// This definition, completed from the one that it overrides.
    pub fn over(self, lower: &Self) -> Self {
        // A note or a domain is about one formula, and does not outlive it.
        let kept = (!self.has_formula).then_some(lower);
        Self {
            has_formula: self.has_formula || lower.has_formula,
            name: Text { value: lower.name.value.clone(), origin: self.name.origin },
            help: self.help.or_else(|| lower.help.clone()),
            note: self.note.or_else(|| kept?.note.clone()),
            unit: self.unit.or_else(|| lower.unit.clone()),
            per: self.per.or(lower.per),
            domain: self.domain.or_else(|| kept?.domain),
            metric_type: self.metric_type.or(lower.metric_type),
            alternatives: kept.map_or(self.alternatives, |lower| lower.alternatives.clone()),
        }
    }
}

impl Alternative {
    fn read(source: Text, is_event: bool) -> Result<Self, Diagnostic> {
        let formula = if is_event {
            Formula::from_name(&source.value)
        } else {
            Formula::parse(&source.value)
                .map_err(|error| source.error_in(error.span, error.message, error.help))?
        };
        Ok(Self { formula, source, is_event })
    }
}

pub(super) fn choices(
    entries: &[Located<Scalars>],
    file: &Arc<SourceFile>,
) -> Result<Vec<Choice>, Diagnostic> {
    let choice = |entry: &Located<Scalars>| match entry.texts(file) {
        names if names.is_empty() => {
            Err(entry.error(file, "this list is empty", "name a metric, or remove it"))
        }
        names => Ok(names),
    };
    entries.iter().map(choice).collect()
}

fn checked_name(name: Text) -> Result<Text, Diagnostic> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    if !name.value.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.value.chars().all(allowed) {
        let help = "start with a letter, and go on with letters, digits and _";
        return Err(name.error(format!("`{}` cannot name a metric", name.value), help));
    }
    if ["seconds", "min", "max"].contains(&name_key(&name.value).as_str()) {
        return Err(
            name.error(format!("`{}` belongs to the formula language", name.value), "choose another name")
        );
    }
    Ok(name)
}

fn same_name(name: &Text, first: &str) -> Diagnostic {
    let help = "letter case does not count, and - equals _; rename or remove one";
    name.error(format!("`{}` collides with `{first}`, which this file also defines", name.value), help)
}

fn checked_unit(unit: Text) -> Result<String, Diagnostic> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic());
    if !unit.value.split('_').all(is_word) {
        let help = "write a base unit in letters, such as bytes, seconds, joules or bytes_per_second";
        return Err(unit.error(format!("`{}` cannot end a metric's name", unit.value), help));
    }
    Ok(unit.value.to_ascii_lowercase())
}

fn one_line(text: Text) -> Option<String> {
    let words =
        text.value.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join(" ")).filter(|line| !line.is_empty())
}
