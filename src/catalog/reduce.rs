//! Reduces names to sums of events, for one class of CPU.

mod derivation;

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::name::{split_domain, with_domain};
use super::native::Native;
use super::terms::Scaled;
use super::view::Meaning;
use super::walk::{Attempt, settle};
use super::{Event, Probe, Reason, Unavailable};
use crate::config::{Alternative, Definition, Domain};
use crate::formula::{Graph, Node, Operator, Program, Value};
use crate::host::{AttributeValue, Cpu, Role};

/// Of one class's formulas, with each definition written out wherever it is used.
pub const MAX_TERMS: usize = 2_000_000;
const MAX_NOTES: usize = 16;

/// A definition's key, and the domain that it is counted in.
type Use = (String, Domain);
type Reductions = HashMap<Use, Result<Reduced, Unavailable>>;

struct Reduced {
    value: Value,
    /// Which of the definition's alternatives the machine has.
    alternative: usize,
    /// The event's own, where the alternative is one event.
    unit: Option<String>,
    /// The keys of the nearest definitions in it that have a note, or else its own.
    noted: Vec<String>,
}

/// The events met so far, which all classes number alike, and the means to try a new one.
pub struct Events<'a> {
    pub names: IndexMap<Event, String>,
    pub probe: &'a mut Probe<'a>,
}

pub struct Reducer<'a> {
    leaves: Leaves<'a>,
    reductions: Reductions,
}

/// All that reduces one alternative, given the definitions in it.
struct Leaves<'a> {
    native: Native<'a>,
    /// Stands for its class: attributes are its own, and events are tried on it.
    cpu: &'a Cpu,
    graph: Graph,
}

impl<'a> Reducer<'a> {
    pub fn new(native: Native<'a>, cpu: &'a Cpu) -> Self {
        Self { leaves: Leaves { native, cpu, graph: Graph::default() }, reductions: Reductions::new() }
    }

    pub fn native(&self) -> &Native<'a> {
        &self.leaves.native
    }

    /// The program for an entry of `metrics`, and the unit that its event has.
    pub fn program(
        &mut self,
        entry: &Alternative,
        events: &mut Events,
    ) -> Result<(Program, Option<String>), Unavailable> {
        let leaves = &mut self.leaves;
        for used in leaves.uses(entry, Domain::All).collect::<Vec<_>>() {
            settle(used, &mut self.reductions, |used, known| leaves.definition(used, known, events))
                .unwrap_or_else(|_| unreachable!("the catalog refuses cycles"));
        }
        let (value, unit) = leaves.alternative(entry, Domain::All, &self.reductions, events)?;
        Ok((leaves.graph.program(value), unit))
    }

    /// The alternative that the machine has of the definition that `entry` names, once it is reduced.
    pub fn chosen(&self, entry: &Alternative) -> Option<&'a Alternative> {
        self.chosen_for(&self.leaves.uses(entry, Domain::All).next()?)
    }

    fn chosen_for(&self, used: &Use) -> Option<&'a Alternative> {
        let index = self.reductions.get(used)?.as_ref().ok()?.alternative;
        Some(&self.leaves.native.view.layer.definitions[&used.0].alternatives[index])
    }

    /// The note of the definition that a reduced entry names, or else those of the definitions in it.
    pub fn note(&self, entry: &Alternative) -> Option<String> {
        let used = self.leaves.uses(entry, Domain::All).next()?;
        let notes = self.reductions.get(&used)?.as_ref().ok()?.noted.iter().filter_map(|key| {
            let Definition { name, note, .. } = &self.leaves.native.view.layer.definitions[key];
            note.as_ref()
                .map(|note| if *key == used.0 { note.clone() } else { format!("{}: {note}", name.value) })
        });
        Some(notes.collect::<Vec<_>>().join("; ")).filter(|notes| !notes.is_empty())
    }

    /// From then on it reduces nothing more.
    pub fn is_full(&self) -> bool {
        self.leaves.graph.work() > MAX_TERMS
    }

    /// Whether a formula has used the definition.
    pub fn has_used(&self, key: &str) -> bool {
        Domain::ALL.into_iter().any(|domain| self.reductions.contains_key(&(key.to_owned(), domain)))
    }
}

impl Leaves<'_> {
    fn uses(&self, alternative: &Alternative, domain: Domain) -> impl Iterator<Item = Use> {
        alternative.formula.names().filter_map(move |(name, _)| {
            match self.native.view.meaning(name, alternative) {
                Ok((Meaning::Definition(key), modifier)) => Some((key, modifier.unwrap_or(domain))),
                _ => None,
            }
        })
    }

    fn definition(
        &mut self,
        used: &Use,
        known: &Reductions,
        events: &mut Events,
    ) -> Attempt<Use, Result<Reduced, Unavailable>> {
        let definition = &self.native.view.layer.definitions[&used.0];
        let domain = used.1;
        let mut failures = Vec::new();
        for (index, alternative) in definition.alternatives.iter().enumerate() {
            let unknown: Vec<_> =
                self.uses(alternative, domain).filter(|used| !known.contains_key(used)).collect();
            if !unknown.is_empty() {
                return Attempt::Needs(unknown);
            }
            match self.alternative(alternative, domain, known, events) {
                Ok((value, unit)) => {
                    // Alternatives may differ in their units, and a name must not differ between machines.
                    let unit = unit.filter(|_| alternative.is_event && definition.alternatives.len() == 1);
                    let inner = self
                        .uses(alternative, domain)
                        .flat_map(|used| known[&used].iter().flat_map(|inner| &inner.noted));
                    let noted = match definition.note {
                        Some(_) => vec![used.0.clone()],
                        None => inner.collect::<IndexSet<_>>().into_iter().take(MAX_NOTES).cloned().collect(),
                    };
                    return Attempt::Done(Ok(Reduced { value, alternative: index, unit, noted }));
                }
                Err(failure) => failures.push(failure),
            }
        }
        Attempt::Done(Err(self.explain(definition, failures)))
    }

    /// Why none of a definition's alternatives is available.
    fn explain(&self, definition: &Definition, failures: Vec<Unavailable>) -> Unavailable {
        let name = &definition.name.value;
        let Some(telling) = failures.iter().min_by_key(|failure| failure.reason.rank()) else {
            let why = self.native.not_defined(name);
            let note = definition.note.as_deref().filter(|_| why.reason == Reason::NotDefined);
            return note.map_or(why, |note| Reason::NotDefined.because(note));
        };
        // The first of many is some other vendor's unit.
        if failures.len() > 2 && failures.iter().all(|failure| failure.reason == Reason::NoPmu) {
            let none = Reason::NoPmu.because("this machine has none of the PMUs that can count it");
            return self.native.core_pmu().err().unwrap_or(none);
        }
        telling.clone()
    }

    /// The value, and the unit of the last name in it.
    fn alternative(
        &mut self,
        alternative: &Alternative,
        domain: Domain,
        known: &Reductions,
        events: &mut Events,
    ) -> Result<(Value, Option<String>), Unavailable> {
        let mut unit = None;
        let value = alternative.formula.fold(|node| {
            let name = match node {
                _ if self.graph.work() > MAX_TERMS => return Err(Reason::NotDefined.into()),
                Node::Number(number) => return Ok(Value::Number(number)),
                Node::Apply(operator, left, right) => return Ok(self.graph.apply(operator, left, right)),
                Node::Name(name) => name,
            };
            let (meaning, modifier) =
                self.native.view.meaning(name, alternative).map_err(|why| Reason::BadEvent.because(why))?;
            let domain = modifier.unwrap_or(domain);
            match meaning {
                Meaning::Seconds => Ok(self.graph.seconds()),
                Meaning::Attribute(attribute) => match attribute.value(self.native.host, self.cpu) {
                    Some(AttributeValue::Number(number)) => Ok(Value::Number(number as f64)),
                    _ => Err(Reason::NoAttribute.because(format!("the kernel does not report {attribute}"))),
                },
                Meaning::Definition(key) => {
                    known[&(key, domain)].as_ref().map_err(Clone::clone).map(|reduced| {
                        unit.clone_from(&reduced.unit);
                        self.graph.copy(&reduced.value)
                    })
                }
                Meaning::Event(event) => {
                    let boxes = self.native.events(&event, domain, alternative.source.is_builtin())?;
                    unit = boxes.first().and_then(|scaled| scaled.unit.clone());
                    self.sum_of_boxes(name, boxes, events)
                }
            }
        })?;
        Ok((value, unit))
    }

    fn sum_of_boxes(
        &mut self,
        typed: &str,
        boxes: Vec<Scaled>,
        events: &mut Events,
    ) -> Result<Value, Unavailable> {
        let mut sum = Value::Sum(IndexMap::new());
        let mut is_level = false;
        for scaled in boxes {
            let cpu = match self.native.host.pmu(&scaled.event.pmu).map(|pmu| &pmu.role) {
                Some(Role::Uncore { readers, .. }) => readers.iter().next(),
                _ => scaled.event.gpu.is_none().then_some(self.cpu.id),
            };
            cpu.map_or(Ok(()), |cpu| (events.probe)(&scaled.event, cpu))?;
            is_level = scaled.event.is_level;
            let domain = scaled.event.domain;
            if let Some(leader) = scaled.event.leading_event() {
                events.names.entry(leader).or_insert_with(|| with_domain("slots", domain));
            }
            let entry = events.names.entry(scaled.event);
            let term = Value::Sum(IndexMap::from([(entry.index(), scaled.scale)]));
            entry.or_insert_with(|| with_domain(self.native.view.event_name(&split_domain(typed).0), domain));
            sum = self.graph.apply(Operator::Add, sum, term);
        }
        // A level is not taken as a difference, so it cannot share a sum with counts.
        Ok(if is_level { self.graph.isolate(sum) } else { sum })
    }
}
