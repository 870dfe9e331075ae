//! Resolves the config's list of metrics on one machine.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::family::check_collisions;
use super::kernel::KERNEL_EVENTS;
use super::name::{split_domain, with_domain};
use super::native::Native;
use super::reduce::{Events, Reducer};
use super::view::Meaning;
use super::{Catalog, Event, Family, NamedEvent, Unavailable, entry};
use crate::config::{Alternative, Diagnostic, MetricType, Text};
use crate::formula::Program;
use crate::host::{Cpu, Host, IdList, Level, name_key};

/// Tries to open an event on a CPU. Offline, it accepts them all.
pub type Probe<'a> = dyn FnMut(&Event, u32) -> Result<(), Unavailable> + 'a;

/// The metrics to export, down to native events.
pub struct Resolution {
    pub metrics: Vec<Metric>,
    pub classes: Vec<Class>,
    /// What the programs' input numbers stand for.
    pub events: Vec<NamedEvent>,
}

/// Online CPUs on which every formula reduces alike: one kind of core, with equal values of the
/// attributes that formulas use.
#[derive(Clone, Debug)]
pub struct Class {
    pub kind: usize,
    pub cpus: IdList,
}

#[derive(Clone, Debug)]
pub struct Metric {
    /// In its usual spelling: the value of the label `metric`.
    pub name: String,
    pub mention: Text,
    pub family: Family,
    pub help: String,
    pub per: Option<Level>,
    /// For each class.
    pub programs: Vec<Result<Program, Unavailable>>,
}

pub struct Resolver<'a> {
    catalog: &'a Catalog,
    pub classes: Vec<Class>,
    reducers: Vec<Reducer<'a>>,
    events: Events<'a>,
}

impl Metric {
    pub fn is_available(&self) -> bool {
        self.programs.iter().any(Result::is_ok)
    }
}

impl<'a> Resolver<'a> {
    pub fn new(catalog: &'a Catalog, host: &'a Host, probe: &'a mut Probe<'a>) -> Self {
        let mut members: IndexMap<_, Vec<&Cpu>> = IndexMap::new();
        for cpu in host.online() {
            let values: Vec<_> =
                catalog.attributes.iter().map(|attribute| attribute.value(host, cpu)).collect();
            members.entry((cpu.kind, values)).or_default().push(cpu);
        }
        let (classes, reducers) = (members.into_iter())
            .map(|((kind, _), cpus)| {
                // Events are tried on a CPU that will be counted anyway, not on an isolated one.
                let counted = cpus.iter().find(|cpu| catalog.config.settings.cpus.includes(host, cpu.id));
                let reducer = Reducer::new(
                    Native { host, kind, view: &catalog.views[kind] },
                    counted.unwrap_or(&cpus[0]),
                );
                (Class { kind, cpus: cpus.iter().map(|cpu| cpu.id).collect() }, reducer)
            })
            .unzip();
        Self { catalog, classes, reducers, events: Events { names: IndexMap::new(), probe } }
    }

    /// The config's metrics, with the counters behind each ratio of the library.
    pub fn exported(&mut self) -> Result<Vec<Metric>, Diagnostic> {
        let (mut metrics, mut seen) = (Vec::new(), HashSet::new());
        let mut choices = self.catalog.expand(&self.catalog.config.metrics);
        choices.reverse();
        while let Some(choice) = choices.pop() {
            let mut candidates = choice.iter().map(|name| self.metric(name));
            let Some(first) = candidates.next() else { continue };
            let metric = if first.is_available() {
                first
            } else {
                candidates.find(Metric::is_available).unwrap_or(first)
            };
            if seen.insert(name_key(&metric.name)) {
                choices.extend(self.library_inputs(&metric).into_iter().rev().map(|name| vec![name]));
                metrics.push(metric);
            }
        }
        check_collisions(&metrics)?;
        Ok(metrics)
    }

    /// `name` must have passed [`Catalog::check_name`].
    pub fn metric(&mut self, name: &Text) -> Metric {
        let entry = entry(name);
        let mut event_unit = None;
        let programs: Vec<_> = (self.reducers.iter_mut())
            .map(|reducer| {
                let (program, unit) = reducer.program(&entry, &mut self.events)?;
                event_unit = unit;
                Ok(program)
            })
            .collect();
        let has_level =
            programs.iter().flatten().flat_map(Program::inputs).any(|input| self.event(input).0.is_level);
        let metric_type = if has_level { MetricType::Gauge } else { self.catalog.metric_type(&entry) };

        let (bare, domain) = split_domain(&name.value);
        let key = name_key(bare);
        let definition = self.catalog.views.iter().find_map(|view| view.layer.definitions.get(&key));
        let mut spellings = self.catalog.views.iter().map(|view| view.event_name(bare));
        let usual = definition
            .map(|definition| definition.name.value.as_str())
            .or_else(|| spellings.find(|&usual| usual != bare));
        let usual = with_domain(usual.unwrap_or(bare), domain.unwrap_or_default());
        let formula =
            definition.and_then(|definition| definition.alternatives.first()).filter(|first| !first.is_event);
        let help = (definition.and_then(|definition| definition.help.clone()))
            .or_else(|| {
                formula.map(|first| first.formula.text().split_whitespace().collect::<Vec<_>>().join(" "))
            })
            .or_else(|| KERNEL_EVENTS.get(&key).map(|event| event.help.clone()))
            .unwrap_or_else(|| format!("The value of {usual}"));
        let unit = definition.and_then(|definition| definition.unit.clone()).or(event_unit);
        Metric {
            family: Family::new(&usual, unit, metric_type),
            name: usual,
            mention: name.clone(),
            help,
            per: definition.and_then(|definition| definition.per),
            programs,
        }
    }

    /// The names in the formula of a built-in gauge, so that dashboards can divide rates themselves.
    fn library_inputs(&self, metric: &Metric) -> Vec<Text> {
        let entry = entry(&metric.mention);
        let domain = split_domain(&metric.name).1.unwrap_or_default();
        let mut inputs = Vec::new();
        for reducer in self.reducers.iter().filter(|_| metric.family.metric_type == MetricType::Gauge) {
            let Some(chosen) = reducer.chosen(&entry).filter(|chosen| chosen.source.is_builtin()) else {
                continue;
            };
            for (name, _) in chosen.formula.names() {
                if let Ok((Meaning::Definition(_) | Meaning::Event(_), _)) =
                    reducer.native().view.meaning(name, chosen)
                {
                    inputs.push(Text { value: with_domain(name, domain), ..chosen.source.clone() });
                }
            }
        }
        inputs
    }

    /// The formula that a class uses for a resolved metric, and the caveat that goes with it.
    pub fn formula(&self, metric: &Metric, class: usize) -> (Option<&'a str>, Option<&'a str>) {
        let reducer = &self.reducers[class];
        let chosen: Option<&'a Alternative> = reducer.chosen(&entry(&metric.mention));
        let definition = reducer.native().view.layer.definitions.get(&name_key(split_domain(&metric.name).0));
        (
            chosen.map(|chosen| chosen.formula.text()),
            definition.and_then(|definition| definition.note.as_deref()),
        )
    }

    /// How a class reduces a resolved metric to native events: a line for each name, with its depth.
    pub fn derivation(&self, metric: &Metric, class: usize) -> Vec<(usize, String)> {
        self.reducers[class].derivation(&entry(&metric.mention))
    }

    /// The event and the name behind a program's input.
    pub fn event(&self, input: usize) -> (&Event, &String) {
        self.events.names.get_index(input).expect("programs hold only events met here")
    }

    pub fn resolution(&self, metrics: Vec<Metric>) -> Resolution {
        let events = self
            .events
            .names
            .iter()
            .map(|(event, name)| NamedEvent { name: name.clone(), event: event.clone() });
        Resolution { metrics, classes: self.classes.clone(), events: events.collect() }
    }
}
