//! Spreads a metric over locations: which counts each of its series adds up.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;
use smallvec::SmallVec;

use super::gpus;
use super::labels::{Labels, Location, locations};
use crate::catalog::{Catalog, Metric, Reason, Resolution, Unavailable};
use crate::config::MetricType;
use crate::formula::{Instruction, Program};
use crate::host::{Accrual, Cpu, Gpu, GpuId, Host, IdList, Level, Role};

#[derive(Clone, Debug)]
pub struct Series {
    pub labels: Labels,
    /// Most series are one term, and a reading finds that in place.
    pub sums: SmallVec<[Sum; 1]>,
    pub instructions: Arc<[Instruction]>,
}

#[derive(Clone, Debug)]
pub struct Sum {
    /// Each a coefficient and a slot.
    pub terms: SmallVec<[(f64, usize); 1]>,
    /// Of current levels, and not a sum of counts.
    pub is_level: bool,
}

/// A metric's series, and how many more it would have but for each reason.
pub struct Spread {
    pub per: &'static str,
    pub series: Vec<Series>,
    pub absent: Vec<(Unavailable, usize)>,
}

pub struct Spreader<'a> {
    catalog: &'a Catalog,
    host: &'a Host,
    resolution: &'a Resolution,
    /// For each event that CPUs share, those that read it and what each stands for.
    uncore: Vec<Option<(IdList, Level)>>,
    class_of: HashMap<u32, usize>,
    locations: HashMap<(Level, bool), Rc<[Location<'a>]>>,
    /// The CPU, or a position in `gpu_uses`, and the event of each count that is needed. An event that formulas
    /// share is here once.
    pub slots: IndexSet<(u32, usize)>,
    /// A GPU, and whether it is read for a gauge.
    pub gpu_uses: IndexSet<(GpuId, bool)>,
}

impl Spread {
    fn new(per: &'static str) -> Self {
        Self { per, series: Vec::new(), absent: Vec::new() }
    }

    fn add(&mut self, series: Result<Option<Series>, Unavailable>) {
        match series {
            Ok(series) => self.series.extend(series),
            Err(why) => match self.absent.iter_mut().find(|(known, _)| known.reason == why.reason) {
                Some((_, count)) => *count += 1,
                None => self.absent.push((why, 1)),
            },
        }
    }
}

impl<'a> Spreader<'a> {
    pub fn new(catalog: &'a Catalog, host: &'a Host, resolution: &'a Resolution) -> Self {
        let first_threads = || {
            let mut cores = HashSet::new();
            let counted = host.online().filter(|cpu| catalog.config.settings.cpus.includes(host, cpu.id));
            counted.filter(|cpu| cores.insert(cpu.place(Level::Core))).map(|cpu| cpu.id).collect()
        };
        let uncore =
            resolution.events.iter().map(|named| match host.pmu(&named.event.pmu).map(|pmu| &pmu.role) {
                // No CPU reads it, and only the host holds it together with CPUs.
                _ if named.event.gpu.is_some() => Some((IdList::default(), Level::Host)),
                Some(Role::Uncore { readers, scope }) => Some((readers.clone(), *scope)),
                _ if named.event.is_whole_core => Some((first_threads(), Level::Core)),
                _ => None,
            });
        let classes = resolution.classes.iter().enumerate();
        let class_of =
            classes.flat_map(|(index, class)| class.cpus.iter().map(move |cpu| (cpu, index))).collect();
        Self {
            catalog,
            host,
            resolution,
            uncore: uncore.collect(),
            class_of,
            locations: HashMap::new(),
            slots: IndexSet::new(),
            gpu_uses: IndexSet::new(),
        }
    }

    pub fn spread(&mut self, metric: &Metric) -> Spread {
        if let Some(Ok(program)) = metric.programs.first()
            && program.inputs().next().is_some()
            && program.inputs().all(|event| self.resolution.events[event].event.gpu.is_some())
            && metric.programs.iter().all(|other| other.as_ref() == Ok(program))
        {
            return self.spread_over_gpus(metric, program);
        }
        let inputs = metric.programs.iter().flatten().flat_map(Program::inputs);
        let scopes: IndexSet<_> = inputs.filter_map(|event| Some(self.uncore[event].as_ref()?.1)).collect();
        let wanted = metric.per.unwrap_or(self.catalog.config.settings.per);
        let holds =
            |level: Level| scopes.iter().all(|&scope| level >= scope && self.host.nests(scope, level));
        let level =
            Level::ALL.into_iter().find(|&level| level >= wanted && holds(level)).unwrap_or(Level::Host);
        let is_shared = !scopes.is_empty();
        let locations = (self.locations.entry((level, is_shared)))
            .or_insert_with(|| locations(self.catalog, self.host, level, !is_shared).into())
            .clone();

        let mut spread = Spread::new(level.name());
        for location in locations.iter() {
            spread.add(self.series(metric, location, level, is_shared));
        }
        if spread.series.is_empty() && spread.absent.is_empty() {
            let why = match is_shared {
                true => Reason::NoPmu.because("no location has all the units that the formula needs"),
                false => Reason::CpusExcluded.because("the setting `cpus` names no CPU of this machine"),
            };
            spread.absent.push((why, 0));
        }
        spread
    }

    /// For a formula of GPU quantities alone. Without its own `per`, each GPU has its own series.
    fn spread_over_gpus(&mut self, metric: &Metric, program: &Program) -> Spread {
        let level = metric.per.filter(|&level| level >= Level::Numa);
        let (all, mut spread) = (&self.host.gpus, Spread::new(level.map_or("gpu", Level::name)));
        let inputs: Vec<_> =
            program.inputs().filter_map(|event| self.resolution.events[event].event.gpu).collect();
        let locations = match level {
            Some(level) => gpus::grouped(all, level).map_err(|why| spread.add(Err(why))).unwrap_or_default(),
            None => {
                all.problems.iter().for_each(|problem| spread.add(Err(problem.into())));
                gpus::each_gpu(self.catalog, all, &inputs)
            }
        };
        for location in locations {
            let sums: Result<Vec<_>, _> =
                program.sums.iter().map(|sum| self.gpu_terms(metric, sum, &location.devices)).collect();
            spread.add(sums.map(|sums| {
                let sums = sums.into_iter().map(|terms| self.sum(terms)).collect();
                Some(Series { labels: location.labels, sums, instructions: program.instructions.clone() })
            }));
        }
        spread
    }

    /// The part of `sum` that comes from these GPUs.
    fn gpu_terms(
        &mut self,
        metric: &Metric,
        sum: &[(f64, usize)],
        devices: &[&[Gpu]],
    ) -> Result<Vec<(f64, u32, usize)>, Unavailable> {
        let mut terms = Vec::new();
        for &(coefficient, event) in sum {
            let Some(quantity) = self.resolution.events[event].event.gpu else { continue };
            for source in gpus::sources(devices, quantity)? {
                let (position, _) =
                    self.gpu_uses.insert_full((source.id, metric.family.metric_type == MetricType::Gauge));
                terms.push((coefficient, position as u32, event));
            }
        }
        Ok(terms)
    }

    /// Nothing, and no reason, where the user asked for none of the location's CPUs or it lacks the unit.
    fn series(
        &mut self,
        metric: &Metric,
        location: &Location,
        level: Level,
        is_shared: bool,
    ) -> Result<Option<Series>, Unavailable> {
        let is_selected = |cpu: &Cpu| self.catalog.config.settings.cpus.includes(self.host, cpu.id);
        let mut cpus: Vec<_> =
            location.cpus.iter().copied().filter(|cpu| is_shared || is_selected(cpu)).collect();
        if cpus.is_empty() {
            return Ok(None);
        }
        cpus.retain(|cpu| cpu.online);
        let program_on = |cpu: &&Cpu| metric.programs[self.class_of[&cpu.id]].as_ref().map_err(Clone::clone);
        let programs: Vec<_> = cpus.iter().map(program_on).collect::<Result<_, _>>()?;
        let first = *programs.first().ok_or(Reason::CpuOffline)?;
        if !programs
            .iter()
            .all(|program| std::ptr::eq(*program, first) || self.differ_only_in_core_events(first, program))
        {
            return Err(Reason::MixedCores.into());
        }
        if first.inputs().any(|event| self.uncore[event].is_none())
            && !cpus.iter().all(|cpu| is_selected(cpu))
        {
            if level == Level::Core && !cpus.iter().any(|cpu| is_selected(cpu)) {
                return Ok(None);
            }
            return Err(Reason::CpusExcluded
                .because("it mixes core and uncore events, and `cpus` leaves some cores out"));
        }

        let is_here =
            |reader: &u32| self.host.cpu(*reader).is_some_and(|cpu| cpu.place(level) == location.place);
        let mut sums = Vec::new();
        for (index, sum) in first.sums.iter().enumerate() {
            let units = |&(coefficient, event): &(f64, usize)| {
                let readers = self.uncore[event].iter().flat_map(|(readers, _)| readers.iter());
                readers.filter(is_here).map(move |cpu| (coefficient, cpu, event))
            };
            let mut terms: Vec<_> = sum.iter().flat_map(units).collect();
            if sum.iter().any(|&(_, event)| self.resolution.events[event].event.gpu.is_some()) {
                for everywhere in gpus::grouped(&self.host.gpus, Level::Host)? {
                    terms.extend(self.gpu_terms(metric, sum, &everywhere.devices)?);
                }
            }
            if terms.is_empty() && sum.iter().any(|&(_, event)| self.uncore[event].is_some()) {
                return Ok(None);
            }
            for (cpu, program) in cpus.iter().zip(&programs) {
                let own = program.sums[index].iter().filter(|&&(_, event)| self.uncore[event].is_none());
                terms.extend(own.map(|&(coefficient, event)| (coefficient, cpu.id, event)));
            }
            sums.push(terms);
        }
        let sums = sums.into_iter().map(|terms| self.sum(terms)).collect();
        Ok(Some(Series { labels: location.labels.clone(), sums, instructions: first.instructions.clone() }))
    }

    /// Whether the sums of two kinds of core can be added, and then be treated alike.
    fn differ_only_in_core_events(&self, a: &Program, b: &Program) -> bool {
        let shared = |sum: &[(f64, usize)]| {
            sum.iter().copied().filter(|&(_, event)| self.uncore[event].is_some()).collect::<Vec<_>>()
        };
        a.instructions == b.instructions && a.sums.iter().zip(&b.sums).all(|(a, b)| shared(a) == shared(b))
    }

    fn sum(&mut self, terms: Vec<(f64, u32, usize)>) -> Sum {
        let is_level = terms.iter().any(|&(_, _, event)| self.resolution.events[event].event.is_level);
        for &(_, cpu, event) in &terms {
            self.slots.extend(self.resolution.events[event].leader.map(|leader| (cpu, leader)));
        }
        let adds_up = |&(_, _, event): &(f64, u32, usize)| {
            self.resolution.events[event]
                .event
                .gpu
                .is_some_and(|quantity| quantity.accrual() == Accrual::Amount)
        };
        let share = if is_level && !terms.iter().any(adds_up) { terms.len() as f64 } else { 1.0 };
        let slotted = terms
            .into_iter()
            .map(|(coefficient, cpu, event)| (coefficient / share, self.slots.insert_full((cpu, event)).0));
        Sum { terms: slotted.collect(), is_level }
    }
}
