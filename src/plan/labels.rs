//! The locations that series are exported at, and their labels.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::catalog::Catalog;
use crate::config::CpuLabel;
use crate::host::{Attribute, Cpu, Host, Level, Place};

pub type Labels = Arc<[(String, String)]>;

/// A place, or the part of it with one kind of core.
pub struct Location<'a> {
    pub place: Place,
    /// Offline ones too, so that hotplug changes no label.
    pub cpus: Vec<&'a Cpu>,
    pub labels: Labels,
}

/// An info metric: its series all have the value 1.
#[derive(Clone, Debug)]
pub struct Info {
    pub name: &'static str,
    pub help: &'static str,
    pub series: Vec<Labels>,
}

/// The locations of a level. `by_kind` keeps the kinds of core apart.
pub fn locations<'a>(catalog: &Catalog, host: &'a Host, level: Level, by_kind: bool) -> Vec<Location<'a>> {
    let mut copied = catalog.config.settings.cpu_labels.clone();
    // Without it, two kinds of core in one socket would have the same labels.
    if !copied.contains(&CpuLabel::Uarch) && catalog.uarchs.iter().any(|uarch| *uarch != catalog.uarchs[0]) {
        copied.insert(0, CpuLabel::Uarch);
    }
    let located = partition(catalog, host.cpus.iter(), level, by_kind).map(|(place, cpus)| {
        let enclosing = Level::ALL.into_iter().filter(|&outer| outer >= place.level);
        let ids = enclosing.filter_map(|outer| {
            Some((outer.name().to_owned(), common(&cpus, |cpu| cpu.id_at(outer))?.to_string()))
        });
        let labels =
            ids.chain(copied.iter().filter_map(|&label| attribute(catalog, host, &cpus, label))).collect();
        Location { place, cpus, labels }
    });
    located.collect()
}

pub fn info(catalog: &Catalog, host: &Host) -> Vec<Info> {
    let cpus = partition(catalog, host.online(), Level::Socket, true).map(|(_, cpus)| {
        let copied = [CpuLabel::Uarch].into_iter().chain(Attribute::of_cpu().map(CpuLabel::Attribute));
        let attributes = copied.filter_map(|label| attribute(catalog, host, &cpus, label));
        [("socket".to_owned(), cpus[0].socket.to_string())].into_iter().chain(attributes).collect()
    });
    let nodes = host.nodes.iter().map(|node| {
        let value =
            |attribute: Attribute| Some((attribute.to_string(), attribute.node_value(node)?.to_string()));
        [("numa".to_owned(), node.id.to_string())]
            .into_iter()
            .chain(Attribute::OF_NODE.into_iter().filter_map(value))
            .collect()
    });
    vec![
        Info {
            name: "papi_cpu_info",
            help: "Attributes of one kind of core in one socket",
            series: cpus.collect(),
        },
        Info { name: "papi_numa_info", help: "Attributes of a NUMA node", series: nodes.collect() },
        super::gpus::info(&host.gpus),
    ]
}

fn partition<'a>(
    catalog: &Catalog,
    cpus: impl Iterator<Item = &'a Cpu>,
    level: Level,
    by_kind: bool,
) -> impl Iterator<Item = (Place, Vec<&'a Cpu>)> {
    let mut parts: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for cpu in cpus {
        parts.entry((cpu.place(level), by_kind.then_some(&catalog.uarchs[cpu.kind]))).or_default().push(cpu);
    }
    parts.into_iter().map(|((place, _), cpus)| (place, cpus))
}

fn attribute(catalog: &Catalog, host: &Host, cpus: &[&Cpu], label: CpuLabel) -> Option<(String, String)> {
    Some(match label {
        CpuLabel::Uarch => ("uarch".to_owned(), common(cpus, |cpu| Some(&catalog.uarchs[cpu.kind]))?.clone()),
        CpuLabel::Attribute(attribute) => {
            (attribute.to_string(), common(cpus, |cpu| attribute.value(host, cpu))?.to_string())
        }
    })
}

/// The value that all the CPUs have. A label that would be wrong for one of them is left out.
fn common<T: PartialEq>(cpus: &[&Cpu], value: impl Fn(&Cpu) -> Option<T>) -> Option<T> {
    value(cpus.first()?).filter(|first| cpus[1..].iter().all(|cpu| value(cpu).as_ref() == Some(first)))
}
