//! Resolves the config's list of metrics on one machine.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::family::check_names;
use super::kernel::KERNEL_EVENTS;
use super::name::{split_domain, with_domain};
use super::native::Native;
use super::reduce::{Events, MAX_TERMS, Reducer};
use super::view::Meaning;
use super::{Catalog, Event, Family, NamedEvent, Reason, Unavailable, WorkloadResolution, entry, limits};
use crate::config::{Choice, Diagnostic, MetricType, Text};
use crate::formula::Program;
use crate::host::{Cpu, Host, IdList, Level, Quantity, name_key};

/// Tries to open an event on a CPU. Offline, it accepts them all.
pub type Probe<'a> = dyn FnMut(&Event, u32) -> Result<(), Unavailable> + 'a;

/// The metrics to export, down to native events.
#[derive(Clone)]
pub struct Resolution {
    pub metrics: Vec<Metric>,
    pub classes: Vec<Class>,
    /// What the programs' input numbers stand for.
    pub events: Vec<NamedEvent>,
    pub workloads: Option<WorkloadResolution>,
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
    /// The distinct ones that this machine uses. A native event has none.
    pub formulas: Vec<String>,
    pub per: Option<Level>,
    /// The set `default` brought it, and nothing else asks for it.
    pub is_by_default: bool,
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
        let listed = &self.catalog.config.metrics;
        let mut metrics = self.select(self.catalog.expand(listed))?;
        let others: Vec<_> =
            listed.iter().filter(|choice| name_key(&choice[0].value) != "default").cloned().collect();
        if others.len() < listed.len() || listed.is_empty() {
            let asked =
                if others.is_empty() { Vec::new() } else { self.select(self.catalog.expand(&others))? };
            let asked: HashSet<_> = asked.into_iter().map(|metric| metric.name).collect();
            metrics.iter_mut().for_each(|metric| metric.is_by_default = !asked.contains(&metric.name));
            // Most machines have no GPU, and need not hear of it.
            let lacks_gpu = |why: &Unavailable| why.reason == Reason::NoGpu;
            metrics.retain(|metric| {
                !(metric.is_by_default && metric.programs[0].as_ref().is_err_and(lacks_gpu))
            });
        }
        check_names(&metrics)?;
        let (host, settings) = (self.reducers[0].native().host, &self.catalog.config.settings);
        limits::check_host(&metrics, &self.classes, &self.named_events(), host, settings)?;
        Ok(metrics)
    }

    /// The user's definitions that nothing has used so far.
    pub fn unused_definitions(&self) -> Vec<String> {
        let own = self
            .catalog
            .config
            .layer
            .definitions
            .iter()
            .filter(|(key, _)| !self.reducers.iter().any(|reducer| reducer.has_used(key)));
        own.map(|(_, definition)| definition.name.value.clone()).collect()
    }

    pub(super) fn select(&mut self, mut choices: Vec<Choice>) -> Result<Vec<Metric>, Diagnostic> {
        let (mut metrics, mut seen) = (Vec::new(), HashSet::new());
        choices.reverse();
        while let Some(choice) = choices.pop() {
            let mut metric = self.metric(&choice[0])?;
            for name in &choice[1..] {
                if !metric.is_available() {
                    metric = Some(self.metric(name)?).filter(Metric::is_available).unwrap_or(metric);
                }
            }
            if seen.insert(name_key(&metric.name)) {
                choices.extend(self.library_inputs(&metric).into_iter().rev().map(|name| vec![name]));
                metrics.push(metric);
            }
        }
        Ok(metrics)
    }

    /// `name` must have passed [`Catalog::check_name`].
    pub fn metric(&mut self, name: &Text) -> Result<Metric, Diagnostic> {
        let entry = entry(name);
        let mut event_unit = None;
        let programs: Vec<_> = (self.reducers.iter_mut())
            .map(|reducer| {
                let (program, unit) = reducer.program(&entry, &mut self.events)?;
                event_unit = unit;
                Ok(program)
            })
            .collect();
        if self.reducers.iter().any(Reducer::is_full) {
            let message = format!(
                "with {}, the formulas have more than {MAX_TERMS} terms once each definition in them is written out",
                name.value
            );
            return Err(
                name.error(message, "list fewer metrics, or let fewer definitions build on each other")
            );
        }
        let has_level =
            programs.iter().flatten().flat_map(Program::inputs).any(|input| self.event(input).0.is_level);
        let metric_type = if has_level { MetricType::Gauge } else { self.catalog.metric_type(&entry) };

        let (bare, domain) = split_domain(&name.value);
        let bare = bare.as_str();
        let key = name_key(bare);
        let definition = self.catalog.views.iter().find_map(|view| view.layer.definitions.get(&key));
        let mut spellings = self.catalog.views.iter().map(|view| view.event_name(bare));
        let usual = definition
            .map(|definition| definition.name.value.as_str())
            .or_else(|| spellings.find(|&usual| usual != bare));
        let usual = with_domain(usual.unwrap_or(bare), domain.unwrap_or_default());
        let formula =
            definition.and_then(|definition| definition.alternatives.first()).filter(|first| !first.is_event);
        let quantity = Quantity::named(&key).filter(|_| definition.is_none_or(|own| !own.has_formula));
        let help = (definition.and_then(|definition| definition.help.clone()))
            .or_else(|| {
                formula.map(|first| first.formula.text().split_whitespace().collect::<Vec<_>>().join(" "))
            })
            .or_else(|| KERNEL_EVENTS.get(&key).map(|event| event.help.clone()))
            .or_else(|| Some(quantity?.help().to_owned()))
            .unwrap_or_else(|| format!("The value of {usual}"));
        let chosen = self.reducers.iter().filter_map(|reducer| reducer.chosen(&entry));
        let formulas: IndexSet<_> = chosen.map(|chosen| chosen.formula.text().to_owned()).collect();
        let unit = definition.and_then(|definition| definition.unit.clone()).or(event_unit);
        let unit = unit.or_else(|| Some(quantity?.unit()?.to_owned()));
        Ok(Metric {
            family: Family::new(&usual, unit, metric_type),
            name: usual,
            mention: name.clone(),
            help,
            formulas: formulas.into_iter().collect(),
            per: definition.and_then(|definition| definition.per),
            is_by_default: false,
            programs,
        })
    }

    /// The names in the formula of a built-in gauge, so that dashboards can divide rates themselves.
    fn library_inputs(&self, metric: &Metric) -> Vec<Text> {
        let entry = entry(&metric.mention);

        let mut inputs = Vec::new();
        for reducer in self.reducers.iter().filter(|_| metric.family.metric_type == MetricType::Gauge) {
            let Some(chosen) = reducer.chosen(&entry).filter(|chosen| chosen.source.is_builtin()) else {
                continue;
            };
            let domain = reducer
                .native()
                .view
                .meaning(&metric.mention.value, &entry)
                .ok()
                .and_then(|(_, domain)| domain)
                .unwrap_or_default();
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
    pub fn formula(&self, metric: &Metric, class: usize) -> (Option<&'a str>, Option<String>) {
        let (reducer, entry) = (&self.reducers[class], entry(&metric.mention));
        (reducer.chosen(&entry).map(|chosen| chosen.formula.text()), reducer.note(&entry))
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
        Resolution { metrics, classes: self.classes.clone(), events: self.named_events(), workloads: None }
    }

    fn named_events(&self) -> Vec<NamedEvent> {
        let events = self.events.names.iter().map(|(event, name)| NamedEvent {
            name: name.clone(),
            event: event.clone(),
            leader: event.leading_event().and_then(|leader| self.events.names.get_index_of(&leader)),
        });
        events.collect()
    }
}
