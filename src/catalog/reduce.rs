//! Reduces names to sums of events, for one class of CPU.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::name::{EventName, split_domain, with_domain};
use super::native::Native;
use super::terms::Scaled;
use super::view::Meaning;
use super::walk::{Attempt, settle};
use super::{Event, Probe, Reason, Unavailable};
use crate::config::{Alternative, Definition, Domain};
use crate::formula::{Graph, Node, Operator, Program, Value};
use crate::host::{AttributeValue, Cpu, Role};

/// A definition's key, and the domain that it is counted in.
type Use = (String, Domain);
type Reductions = HashMap<Use, Result<Reduced, Unavailable>>;

#[derive(Clone)]
struct Reduced {
    value: Value,
    /// Which of the definition's alternatives the machine has.
    alternative: usize,
    /// The event's own, where the alternative is one event.
    unit: Option<String>,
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
        let (mut notes, mut seen) = (Vec::new(), HashSet::new());
        let mut stack: Vec<_> = self.leaves.uses(entry, Domain::All).collect();
        while let Some(used) = stack.pop() {
            let definition = &self.leaves.native.view.layer.definitions[&used.0];
            match (&definition.note, self.chosen_for(&used)) {
                _ if !seen.insert(used.0.clone()) => {}
                (Some(note), _) if seen.len() == 1 => return Some(note.clone()),
                (Some(note), _) => notes.push(format!("{}: {note}", definition.name.value)),
                (None, chosen) => {
                    stack.extend(chosen.into_iter().flat_map(|chosen| self.leaves.uses(chosen, used.1)))
                }
            }
        }
        notes.reverse();
        Some(notes.join("; ")).filter(|notes| !notes.is_empty())
    }

    /// Whether a formula has used the definition.
    pub fn has_used(&self, key: &str) -> bool {
        Domain::ALL.into_iter().any(|domain| self.reductions.contains_key(&(key.to_owned(), domain)))
    }

    /// How a reduced entry comes down to native events: a line for each name, with its depth.
    pub fn derivation(&self, entry: &Alternative) -> Vec<(usize, String)> {
        let native = &self.leaves.native;
        let (mut lines, mut seen) = (Vec::new(), HashSet::new());
        let mut stack = vec![(0, entry.formula.text(), entry, Domain::All)];
        while let Some((depth, name, within, inherited)) = stack.pop() {
            let Ok((meaning, modifier)) = native.view.meaning(name, within) else { continue };
            let domain = modifier.unwrap_or(inherited);
            if !seen.insert((name.to_ascii_lowercase(), domain, within.is_event)) {
                continue;
            }
            let text = match meaning {
                Meaning::Seconds => continue,
                Meaning::Attribute(attribute) => {
                    attribute.value(native.host, self.leaves.cpu).map(|value| value.to_string())
                }
                Meaning::Event(event) => describe(native, &event, domain, within.source.is_builtin()),
                Meaning::Definition(key) => self.chosen_for(&(key, domain)).map(|chosen| {
                    let names: Vec<_> =
                        chosen.formula.names().map(|(name, _)| (depth + 1, name, chosen, domain)).collect();
                    stack.extend(names.into_iter().rev());
                    chosen.formula.text().split_whitespace().collect::<Vec<_>>().join(" ")
                }),
            };
            lines.extend(text.map(|text| (depth, format!("{name} = {text}"))));
        }
        lines
    }
}

fn describe(native: &Native, name: &EventName, domain: Domain, is_builtin: bool) -> Option<String> {
    let events = native.events(name, domain, is_builtin).ok()?;
    let first = events.first()?;
    let scale = if first.scale == 1.0 { String::new() } else { format!("{:?} * ", first.scale) };
    let boxes =
        if events.len() == 1 { String::new() } else { format!(", summed over {} boxes", events.len()) };
    Some(format!("{scale}{}{boxes}", first.event))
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
                    return Attempt::Done(Ok(Reduced { value, alternative: index, unit }));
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
                Meaning::Definition(key) => known[&(key, domain)].clone().map(|reduced| {
                    unit = reduced.unit;
                    reduced.value
                }),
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
