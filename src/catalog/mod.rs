//! Resolves a name to a formula or a native event.

mod arm;
mod builtin;
mod event;
mod family;
mod gpu;
mod import;
mod kernel;
mod libpfm;
mod limits;
mod name;
mod native;
mod per_task;
mod reason;
mod reduce;
mod resolve;
mod spelling;
mod terms;
mod typing;
mod vendor;
mod view;
mod walk;

use std::collections::HashSet;
use std::sync::Arc;

pub use builtin::cpu_files;
pub use event::{Event, NamedEvent};
pub use family::Family;
pub use gpu::unsupported;
pub use import::{Imported, Problem, import};
pub use libpfm::{prepare_libpfm, undo_libpfm_for};
pub use native::no_tracefs;
pub use per_task::{WORKLOAD_PREFIX, WorkloadResolution};
pub use reason::{Reason, Unavailable};
pub use resolve::{Class, Metric, Probe, Resolution, Resolver};
use spelling::Spelling;
use typing::Shapes;
use view::View;

use crate::config::{
    Alternative, Choice, Config, Counters, CpuFile, Diagnostic, Domain, EventTable, MetricType, Text, advise,
};
use crate::formula::{Formula, Shape};
use crate::host::{Attribute, Host, name_key};

/// A config whose names are all known and whose definitions are sound, joined with the built-in
/// files for one machine's kinds of core.
pub struct Catalog {
    pub config: Arc<Config>,
    /// The label `uarch` of each of the host's kinds of core.
    pub uarchs: Vec<String>,
    /// One for each kind of core, then one for each CPU file of the user's, which is checked on
    /// every machine.
    views: Vec<View>,
    shapes: Shapes,
    /// Those that formulas use.
    attributes: Vec<Attribute>,
}

impl Catalog {
    pub fn new(config: Arc<Config>, host: &Host) -> Result<Self, Diagnostic> {
        let here = host.kinds.iter().map(|kind| {
            let users = config.cpu_files.iter().rev().filter(|file| file.fit(kind).is_some());
            users.chain(builtin::matching(kind)).collect::<Vec<_>>()
        });
        let anywhere: Vec<_> =
            config.cpu_files.iter().map(|file| described(&config, file)).collect::<Result<_, _>>()?;
        let views: Vec<_> = here
            .chain(anywhere.into_iter().map(|file| vec![file]))
            .map(|files| View::new(&config, &files))
            .collect::<Result<_, _>>()?;
        config.cpu_files.iter().try_for_each(|file| spelling::check_terms(file))?;

        let (mut shapes, mut attributes) = (Shapes::new(), Vec::new());
        for view in &views {
            let spelling = Spelling { host, view };
            let alternatives =
                view.layer.definitions.values().flat_map(|definition| &definition.alternatives);
            alternatives
                .into_iter()
                .try_for_each(|alternative| spelling.check(alternative, &mut attributes))?;
            for (key, shape) in typing::shapes(view)? {
                shapes.entry(key).and_modify(|earlier| *earlier = earlier.either(shape)).or_insert(shape);
            }
        }
        let mut catalog = Self { uarchs: uarchs(host, &views), config, views, shapes, attributes };
        let sets = catalog.config.layer.sets.values().flatten();
        let of_workloads = catalog.config.workloads.iter().flat_map(|workloads| workloads.metrics());
        let listed: Vec<_> = catalog.config.metrics.iter().chain(sets).cloned().chain(of_workloads).collect();
        catalog.expand(&listed).iter().flatten().try_for_each(|name| catalog.check_name(host, name))?;
        Ok(catalog)
    }

    /// Refuses a name that no machine has.
    pub fn check_name(&mut self, host: &Host, name: &Text) -> Result<(), Diagnostic> {
        Spelling { host, view: &self.views[0] }.check(&entry(name), &mut self.attributes)
    }

    /// The entries, with each set replaced by its members. No entries stand for the set `default`.
    pub fn expand(&self, entries: &[Choice]) -> Vec<Choice> {
        let default = [vec![Text::unplaced("default")]];
        let mut stack: Vec<_> = if entries.is_empty() { &default } else { entries }.iter().rev().collect();
        let (mut expanded, mut seen) = (Vec::new(), HashSet::new());
        while let Some(choice) = stack.pop() {
            let key = name_key(&choice[0].value);
            // The user's definition outranks a set, so that a new built-in set breaks no config.
            let is_set = choice.len() == 1
                && (entries.is_empty() || !self.config.layer.definitions.contains_key(&key));
            match self.views[0].layer.sets.get(&key).filter(|_| is_set) {
                Some(members) if seen.insert(key) => stack.extend(members.iter().rev()),
                Some(_) => {}
                None => expanded.push(choice.clone()),
            }
        }
        expanded
    }

    /// The presets, the library's metrics and the user's definitions.
    pub fn defined_names(&self) -> Vec<Text> {
        let mut seen = HashSet::new();
        let definitions = self.views[..self.uarchs.len()].iter().flat_map(|view| {
            let is_listed =
                |key: &str| builtin::LIBRARY.definitions.contains_key(key) || !view.is_builtin(key);
            view.layer.definitions.iter().filter(move |(key, _)| is_listed(key))
        });
        definitions
            .filter(|(key, _)| seen.insert(*key))
            .map(|(_, definition)| Text::unplaced(&definition.name.value))
            .collect()
    }

    /// The native events of this machine: the kernel's, the vendor's, and those in sysfs.
    pub fn native_names(&self, host: &Host) -> Vec<Text> {
        let kernels = kernel::KERNEL_EVENTS.values().map(|event| event.name.clone());
        let tables = self.views[..self.uarchs.len()].iter().flat_map(View::tables);
        let vendors = tables.flat_map(EventTable::iter).map(|(name, _)| name.to_owned());
        let in_sysfs = host.pmus.chunk_by(|a, b| a.family() == b.family()).flat_map(|boxes| {
            let pmu = if boxes.len() == 1 { &boxes[0].name } else { boxes[0].family() };
            boxes[0].aliases().values().map(move |alias| format!("{pmu}/{}/", alias.name))
        });
        let mut seen = HashSet::new();
        kernels
            .chain(vendors)
            .chain(in_sysfs)
            .filter(|name| seen.insert(name_key(name)))
            .map(Text::unplaced)
            .collect()
    }

    /// Whether a CPU file describes this kind of core. If not, it has the portable fallback.
    pub fn knows(&self, kind: usize) -> bool {
        self.views[kind].uarch.is_some()
    }

    pub fn counters(&self, kind: usize) -> &Counters {
        &self.views[kind].counters
    }

    /// One of the kernel's own events, as this kind of core counts it.
    pub fn kernel_event(&self, host: &Host, kind: usize, name: &str) -> Result<Event, Unavailable> {
        let native = native::Native { host, kind, view: &self.views[kind] };
        Ok(native.events(&name::EventName::Word(name.to_owned()), Domain::All, true)?.swap_remove(0).event)
    }

    fn metric_type(&self, entry: &Alternative) -> MetricType {
        let defined = self.shapes.get(&name_key(&name::split_domain(entry.formula.text()).0)).copied();
        match defined.or_else(|| typing::shape(&self.views[0], entry, &self.shapes).ok()) {
            Some(Shape::COUNT) => MetricType::Counter,
            _ => MetricType::Gauge,
        }
    }
}

/// The file itself, or for a section of `define_for`, the file of the CPU that it names.
fn described<'a>(config: &'a Config, file: &'a Arc<CpuFile>) -> Result<&'a Arc<CpuFile>, Diagnostic> {
    let Some(cpu) = &file.section else { return Ok(file) };
    let is_it = |name: &str| name.eq_ignore_ascii_case(&cpu.value);
    let users =
        config.cpu_files.iter().find(|file| file.uarch.iter().chain(&file.libpfm).any(|name| is_it(name)));
    users.or_else(|| builtin::cpu_file(builtin::cpu_names().find(|(name, _)| is_it(name))?.1)).ok_or_else(
        || {
            let known: Vec<_> = builtin::cpu_names().map(|(name, _)| name).collect();
            cpu.error(format!("no CPU file describes {}", cpu.value), advise(&cpu.value, &known))
        },
    )
}

/// An entry of `metrics`, as a formula of one name.
fn entry(name: &Text) -> Alternative {
    Alternative { formula: Formula::from_name(&name.value), source: name.clone(), is_event: false }
}

/// Kinds of core that no file describes still get labels that keep them apart.
fn uarchs(host: &Host, views: &[View]) -> Vec<String> {
    let differ = |a: usize, b: usize| {
        let (a, b) = (&host.kinds[a], &host.kinds[b]);
        (a.pmu != b.pmu, a.identity.model != b.identity.model)
    };
    let label = |index: usize| {
        let kind = &host.kinds[index];
        let uarch = views[index].uarch.as_deref().unwrap_or("unknown");
        let namesakes = || (0..host.kinds.len()).filter(|&other| views[other].uarch == views[index].uarch);
        match (&kind.pmu, kind.identity.model) {
            (_, Some(model)) if namesakes().any(|other| differ(index, other).1) => {
                format!("{uarch}_{model:#x}")
            }
            (Some(pmu), _) if namesakes().any(|other| differ(index, other).0) => format!("{uarch}_{pmu}"),
            _ => uarch.to_owned(),
        }
    };
    (0..host.kinds.len()).map(label).collect()
}
