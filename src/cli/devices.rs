//! `devices`: the machine as the exporter sees it.

use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::survey::{self, Format};
use super::{Error, output};
use crate::catalog::{Catalog, Unavailable};
use crate::host::{Attribute, Cache, CacheLevel, Cpu, Gpu, Host, IdList, Pmu, Role, gpu_attributes};

pub fn run(flags: &super::Flags, own: &survey::Flags, out: &mut impl Write) -> Result<(), Error> {
    let (config, mut host) = flags.load()?;
    survey::find_gpus(&mut host, own.offline);
    let catalog = Catalog::new(config, &host)?;
    match own.format {
        Format::Text => write_text(out, &catalog, &host)?,
        Format::Json => output::json(out, &to_json(&catalog, &host))?,
    }
    Ok(())
}

/// Each distinct design of cache, and the sets of CPUs that share one of it.
fn caches(host: &Host) -> Vec<(&Cache, IndexSet<String>)> {
    let mut designs: IndexMap<_, (&Cache, IndexSet<String>)> = IndexMap::new();
    for level in CacheLevel::ALL {
        for (cpu, cache) in host.online().filter_map(|cpu| Some((cpu, cpu.cache(level)?))) {
            let sharers = cache.shared_with.iter().chain([cpu.id]).filter(|&cpu| host.online.contains(cpu));
            let design = designs.entry((level.name(), cache.bytes, cache.line_bytes, cache.ways));
            design.or_insert((cache, IndexSet::new())).1.insert(sharers.collect::<IdList>().to_string());
        }
    }
    designs.into_values().collect()
}

/// What a PMU counts for, and the CPUs that it is opened on.
fn reach(host: &Host, pmu: &Pmu) -> (String, IdList) {
    match &pmu.role {
        Role::Core(cpus) => ("core".into(), cpus.clone().unwrap_or_else(|| host.online.clone())),
        Role::Software | Role::PerCpu => ("per cpu".into(), host.online.clone()),
        Role::Uncore { readers, scope } => (format!("uncore, per {}", scope.name()), readers.clone()),
    }
}

fn write_text(out: &mut impl Write, catalog: &Catalog, host: &Host) -> io::Result<()> {
    let shown = |value: Option<u64>| value.map_or("-".to_owned(), |value| value.to_string());
    survey::describe_machine(catalog, host).iter().try_for_each(|line| writeln!(out, "{line}"))?;

    let mut clusters: IndexMap<_, Vec<&Cpu>> = IndexMap::new();
    for cpu in host.online() {
        clusters.entry((cpu.socket, cpu.numa, cpu.l3, &catalog.uarchs[cpu.kind])).or_default().push(cpu);
    }
    clusters.sort_keys();
    let rows = clusters.iter().map(|(&(socket, numa, l3, uarch), cpus)| {
        let list = |id: fn(&Cpu) -> u32| cpus.iter().map(|cpu| id(cpu)).collect::<IdList>().to_string();
        [
            socket.to_string(),
            shown(numa.map(u64::from)),
            shown(l3.map(u64::from)),
            uarch.clone(),
            list(|cpu| cpu.core),
            list(|cpu| cpu.id),
        ]
    });
    writeln!(out)?;
    output::table(out, ["SOCKET", "NUMA", "L3", "UARCH", "CORES", "CPUS"], rows)?;

    let rows = Attribute::of_cpu().map(|attribute| {
        let value = |cpu| attribute.value(host, cpu).map_or("-".to_owned(), |value| value.to_string());
        let values: IndexSet<_> = host.online().map(|cpu| (&catalog.uarchs[cpu.kind], value(cpu))).collect();
        let text = match values.iter().all(|(_, value)| *value == values[0].1) {
            true => values[0].1.clone(),
            false => values
                .iter()
                .map(|(uarch, value)| format!("{value} ({uarch})"))
                .collect::<Vec<_>>()
                .join(", "),
        };
        [attribute.to_string(), text]
    });
    writeln!(out)?;
    output::table(out, ["ATTRIBUTE", "VALUE"], rows)?;

    let rows = caches(host).into_iter().map(|(cache, instances)| {
        let size = cache.bytes.map_or("-".to_owned(), |bytes| format!("{} KiB", bytes >> 10));
        [
            cache.level.name().to_owned(),
            size,
            shown(cache.line_bytes),
            shown(cache.ways),
            instances.len().to_string(),
        ]
    });
    writeln!(out)?;
    output::table(out, ["CACHE", "SIZE", "LINE", "WAYS", "INSTANCES"], rows)?;

    let rows = host.nodes.iter().map(|node| {
        let memory = node
            .memory_bytes
            .map_or("-".to_owned(), |bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)));
        [node.id.to_string(), memory, node.cpus.to_string()]
    });
    writeln!(out)?;
    output::table(out, ["NUMA", "MEMORY", "CPUS"], rows)?;

    let rows = host.pmus.chunk_by(|a, b| a.family() == b.family() && !matches!(a.role, Role::Core(_))).map(
        |boxes| {
            let name = if boxes.len() == 1 {
                boxes[0].name.to_string()
            } else {
                format!("{} ({} boxes)", boxes[0].family(), boxes.len())
            };
            let cpus: IdList =
                boxes.iter().flat_map(|pmu| reach(host, pmu).1.iter().collect::<Vec<_>>()).collect();
            let terms: Vec<_> = boxes[0].formats().keys().map(String::as_str).collect();
            [name, reach(host, &boxes[0]).0, cpus.to_string(), terms.join(" ")]
        },
    );
    writeln!(out)?;
    output::table(out, ["PMU", "COUNTS", "ON CPUS", "TERMS"], rows)?;
    if host.gpus.units.is_empty() { Ok(()) } else { write_gpus(out, &host.gpus.units) }
}

fn write_gpus(out: &mut impl Write, gpus: &[Gpu]) -> io::Result<()> {
    const COLUMNS: [&str; 5] = ["numa", "socket", "pci_address", "device_name", "uuid"];
    let short = |gpu: &Gpu| {
        format!("{}{}", gpu.id.index, gpu.id.instance.map(|id| format!("/{id}")).unwrap_or_default())
    };
    let rows = gpus.iter().map(|gpu| {
        let [numa, socket, address, name, uuid] =
            COLUMNS.map(|name| gpu.text(name).unwrap_or("-".to_owned()));
        [short(gpu), numa, socket, address, name, uuid]
    });
    writeln!(out)?;
    output::table(out, ["GPU", "NUMA", "SOCKET", "PCI_ADDRESS", "DEVICE_NAME", "UUID"], rows)?;

    let rows = gpu_attributes().filter(|name| !COLUMNS.contains(name)).filter_map(|name| {
        let mut owners: IndexMap<_, Vec<_>> = IndexMap::new();
        for (gpu, value) in gpus.iter().filter_map(|gpu| Some((gpu, gpu.attributes.get(name)?))) {
            owners.entry(value).or_default().push(short(gpu));
        }
        let values = owners.iter().map(|(value, owners)| match owners.len() == gpus.len() {
            true => value.to_string(),
            false => format!("{value} (GPU {})", owners.join(" ")),
        });
        (!owners.is_empty()).then(|| [name.to_owned(), values.collect::<Vec<_>>().join("\n")])
    });
    writeln!(out)?;
    output::table(out, ["GPU ATTRIBUTE", "VALUE"], rows)
}

fn to_json(catalog: &Catalog, host: &Host) -> Value {
    let cpus = host.online().map(|cpu| {
        let known = Attribute::all()
            .filter_map(|attribute| Some((attribute.to_string(), json!(attribute.value(host, cpu)?))));
        json!({
            "cpu": cpu.id, "core": cpu.core, "socket": cpu.socket, "numa": cpu.numa, "l3": cpu.l3,
            "uarch": catalog.uarchs[cpu.kind], "attributes": known.collect::<Map<_, _>>(),
        })
    });
    let caches = caches(host).into_iter().map(|(cache, instances)| {
        json!({"cache": cache.level.name(), "size": cache.bytes, "line_size": cache.line_bytes, "assoc": cache.ways, "instances": instances})
    });
    let nodes = host
        .nodes
        .iter()
        .map(|node| json!({"numa": node.id, "memory": node.memory_bytes, "cpus": node.cpus.to_string()}));
    let pmus = host.pmus.iter().map(|pmu| {
        let (counts, cpus) = reach(host, pmu);
        let events: Vec<_> = pmu.aliases().values().map(|alias| &alias.name).collect();
        let terms: Vec<_> = pmu.formats().keys().collect();
        json!({"pmu": pmu.name, "type": pmu.type_id, "counts": counts, "cpus": cpus.to_string(), "terms": terms, "events": events})
    });
    let gpus = host.gpus.units.iter().map(|gpu| {
        json!({
            "gpu": gpu.id.index, "gpu_instance": gpu.id.instance, "vendor": gpu.id.vendor.name(),
            "numa": gpu.number("numa"), "socket": gpu.number("socket"), "attributes": gpu.attributes,
        })
    });
    let problems = host.gpus.problems.iter().map(Unavailable::from);
    let problems = problems.map(|why| json!({"reason": why.reason.label(), "detail": why.detail}));
    json!({
        "cpus": cpus.collect::<Value>(), "caches": caches.collect::<Value>(), "numa_nodes": nodes.collect::<Value>(),
        "pmus": pmus.collect::<Value>(), "gpus": gpus.collect::<Value>(), "gpu_problems": problems.collect::<Value>(),
    })
}
