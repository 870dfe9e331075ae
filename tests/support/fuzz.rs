//! Gives any bytes to each parser of ours. None may panic, hang, or break the promise that its target checks.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::time::Duration;

use papi_exporter::catalog::{Catalog, Family, Resolver, import};
use papi_exporter::config::{Config, Diagnostic, Method, SourceFile, Text};
use papi_exporter::formula::{Formula, Graph, Node, Value, evaluate};
use papi_exporter::host::{Folder, Host, IdList, busy_seconds};
use papi_exporter::plan::{Plan, expected_capacities};
use papi_exporter::source::{Cgroups, GpuSource, find_tree};

use super::amd_gpu::{CARD, with_gpu};
use super::machine::Machine;

pub type Target = Box<dyn FnMut(&[u8])>;
/// A name, what makes the target, and sound inputs to start from.
type Entry = (&'static str, fn() -> Target, &'static [&'static [u8]]);

#[rustfmt::skip]
pub const TARGETS: [Entry; 9] = [
    ("formula", formula, &[b"10 a + max(b, 1e3) / -(c - .5)", b"cpu/event=0x3c,umask=1/u * seconds"]),
    ("cpu-list", cpu_list, &[b"0-3,8, 0x10-0x1f"]),
    ("event", event, &[b"cpu/event=0xa3,umask=0x04,cmask=4,name=x/k", b"MEM_LOAD_RETIRED:L3_MISS:c=1:i:u", b"spr::UOPS_ISSUED.ANY", b"r01c2", b"uncore_imc/cas_count_read/", b"sched:sched_switch"]),
    ("terms", terms, &[b"event=0xa3, umask=4,cmask=4,inv,name=x", b"instructions,offcore_rsp=0x10001", b"r1c2,config1=7"]),
    ("config", config, &[
        b"metrics: [a, [ipc, cs]]\ndefine:\n  a: {formula: 2 cs / seconds, per: l3, unit: x, domain: user}\nsets: {s: [a]}\ncpus: 0-3\nwindow: 1s\nlabels: {cpu: [name], static: {a: b}}",
        b"workloads: {metrics: [cs], cgroups: [/a/*], max: 3}\ndefine_for: {spr: {b: {event: r01}}}\notlp: {endpoint: 'http://a:1', headers: {a: b}}",
    ]),
    ("import", importer, &[b"CPU,spr\nEVENT,a,DERIVED_POSTFIX,N0|N1|+|2|*|,PAPI_TOT_INS,UOPS_ISSUED:ANY,LDESC,'x'\nPRESET,PAPI_L1_DCM,DERIVED_INFIX,N0*#/(N1-1),a,perf::cycles\nEVENT,a,DERIVED_PS,a,a"]),
    ("sysfs", sysfs, &[b"\x000-3,6\n", b"\x0848K\xff\x0964\xff\x0cconfig:0-7,32-35", b"\x0fevent=0x05,umask=?\xff\x106.1e-5\xff\x11MiB", b"\x15processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\nrevision\t: 2.2 (pvr 004e 1202)", b"\x16cpu0 1 2 3 4 5 6 7 8 9 10"]),
    ("cgroups", cgroups, &[
        b"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice/crio-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.scope",
        b"slurm/uid_0/job_4\nslurmstepd.scope/s0123456789ABC/step_0/user/task_0\nsystem.slice/_a.service\ndocker/0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
    ]),
    ("gpu-metrics", gpu_metrics, &[b"\x78\0\x01\x03\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01\x02\0\0\0\0\0\0", b"\0\0\x01\x09\x02\0\0\0\x02\xa0\x40\0\0\0\0\0\x05\0\0\0\x06\0\0\0\x01\x1c\x60\0\0\0\0\0\x01\0\0\0\0\0\0\0"]),
];

fn on_text(mut target: impl FnMut(&str) + 'static) -> Target {
    Box::new(move |bytes| target(&String::from_utf8_lossy(bytes)))
}

fn parsed(text: &str) -> Result<Config, Diagnostic> {
    Config::parse(&Arc::new(SourceFile { name: "fuzzed".into(), text: text.into(), builtin: false }))
}

fn plan(config: Config, host: &Host) -> Result<Plan, Diagnostic> {
    let (catalog, mut accept) = (Catalog::new(config.into(), host)?, |_: &_, _| Ok(()));
    let mut resolver = Resolver::new(&catalog, host, &mut accept);
    let metrics = resolver.exported()?;
    let mut resolution = resolver.resolution(metrics);
    resolution.add_workloads(&catalog, host, &mut accept, Ok(Method::Perf))?;
    let plan = Plan::new(&catalog, host, &resolution, &expected_capacities(&catalog, host));
    plan.all_metrics().for_each(|metric| assert_is_name(&metric.family));
    Ok(plan)
}

fn assert_is_name(family: &Family) {
    assert!(family.to_string().chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{family}");
}

fn formula() -> Target {
    on_text(|text| match Formula::parse(text) {
        Err(error) => assert!(text.get(error.span).is_some()),
        Ok(formula) => {
            let mut graph = Graph::default();
            let Ok(value) = formula.fold(|node| {
                Ok::<_, std::convert::Infallible>(match node {
                    Node::Number(number) => Value::Number(number),
                    Node::Name(name) => Value::Sum([(name.len(), 1.0)].into()),
                    Node::Apply(operator, left, right) => graph.apply(operator, left, right),
                })
            });
            assert!(
                evaluate(&graph.program(value).instructions, |_| 3.0, 1.0, &mut Vec::new())
                    .is_none_or(f64::is_finite)
            );
        }
    })
}

fn cpu_list() -> Target {
    on_text(|text| {
        text.parse::<IdList>().into_iter().for_each(|list| assert_eq!(list.to_string().parse(), Ok(list)))
    })
}

fn event() -> Target {
    let machine = Machine::sapphire_rapids();
    let host = Host::read(machine.root()).unwrap();
    let mut catalog = Catalog::new(Arc::default(), &host).unwrap();
    on_text(move |text| {
        let (name, _machine) = (Text::unplaced(text), &machine);
        if catalog.check_name(&host, &name).is_ok() {
            assert_is_name(&Resolver::new(&catalog, &host, &mut |_, _| Ok(())).metric(&name).unwrap().family);
        }
    })
}

/// A name that is not known takes a search of every table, which leaves `event` little time for these.
fn terms() -> Target {
    let mut event = event();
    Box::new(move |bytes| event(&[b"cpu/", bytes, b"/"].concat()))
}

fn config() -> Target {
    let machine = Machine::sapphire_rapids();
    let host = Host::read(machine.root()).unwrap();
    on_text(move |text| {
        let _machine = &machine;
        // It would read any file of this machine.
        if !text.contains("include") && !text.contains("event_list") && !text.contains('\\') {
            parsed(text)
                .and_then(|config| plan(config, &host))
                .err()
                .inspect(|error| assert!(error.to_string().contains("help: ")));
        }
    })
}

fn importer() -> Target {
    let machine = Machine::sapphire_rapids();
    let host = Host::read(machine.root()).unwrap();
    on_text(move |text| {
        let (Ok(imported), _machine) = (import(text, &host), &machine) else { return };
        parsed(&imported.yaml).unwrap_or_else(|error| panic!("{error}"));
    })
}

/// Parts are divided by 0xff. The first byte of each chooses a file, and the rest takes its place.
fn sysfs() -> Target {
    let under = |folder: &'static str, files: &'static str| {
        files.split(' ').map(move |file| format!("{folder}/{file}"))
    };
    let files: Vec<_> = under("sys/devices/system/cpu", "online isolated modalias cpu1/topology/physical_package_id cpu1/topology/core_id cpu1/topology/thread_siblings_list")
        .chain(under("sys/devices/system/cpu/cpu0/cache/index3", "level shared_cpu_list size coherency_line_size id"))
        .chain(under("sys/bus/event_source/devices", "cpu/type cpu/format/event cpu/cpus uncore_imc_0/cpumask uncore_imc_0/events/cas_count_read"))
        .chain(under("sys/bus/event_source/devices", "power/events/energy-pkg.scale power/events/energy-pkg.unit cpu/events/instructions"))
        .chain(under("sys/devices/system/node/node0", "cpulist meminfo"))
        .chain(under("proc", "cpuinfo stat self/mountinfo"))
        .collect();
    let (machine, config) = (
        Machine::sapphire_rapids(),
        parsed("metrics: [default, power/energy-pkg/, x]\ndefine: {x: l3u_cache_line_count * cs}").unwrap(),
    );
    machine.write("proc/self/mountinfo", "");
    Box::new(move |bytes| {
        let parts = bytes.split(|&byte| byte == 0xff).filter_map(<[u8]>::split_first).take(4);
        let replace = |(index, text): (&u8, &[u8])| {
            let path = machine.root().join(&files[usize::from(*index) % files.len()]);
            let before = fs::read(&path).ok();
            fs::write(&path, text).unwrap();
            (path, before)
        };
        let replaced: Vec<_> = parts.map(replace).collect();
        // A list of 65,536 CPUs is sound, and only slow.
        let is_small = Folder::new(machine.root())
            .parse::<IdList>(&files[0])
            .is_none_or(|online| online.iter().count() < 64);
        if let Some(host) = is_small.then(|| Host::read(machine.root()).ok()).flatten() {
            _ = (plan(config.clone(), &host), find_tree(&host.root), busy_seconds(&host.root), host.reread());
        }
        for (path, before) in replaced.into_iter().rev() {
            before.map_or_else(|| fs::remove_file(&path), |before| fs::write(&path, before)).unwrap();
        }
    })
}

/// Each line is a cgroup's path, and the name of one of the kubelet's links.
fn cgroups() -> Target {
    let machine = Machine::guest();
    let discovery =
        parsed("workloads: {discover: [kubernetes, slurm, containers, systemd], cgroups: '/**/x*'}")
            .unwrap()
            .workloads
            .unwrap()
            .discovery;
    Box::new(move |bytes| {
        let [tree, links] = ["sys/fs/cgroup", "var/log/containers"].map(|folder| machine.root().join(folder));
        for line in bytes.split(|&byte| byte == b'\n').take(6) {
            let names =
                line.split(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b"." | b"..")).take(8);
            let path: std::path::PathBuf = names.map(OsStr::from_bytes).collect();
            _ = (
                fs::create_dir_all(tree.join(&path)),
                fs::create_dir_all(links.join(path.file_name().unwrap_or_default())),
            );
        }
        let mut cgroups = Cgroups::new(&Folder::new(machine.root()), tree.clone(), discovery.clone());
        cgroups.scan(Duration::ZERO);
        let labels: Vec<_> = cgroups.all.iter().filter_map(|cgroup| cgroup.labels.as_ref()).collect();
        assert_eq!(
            labels.iter().collect::<std::collections::HashSet<_>>().len(),
            labels.len(),
            "two workloads share their labels"
        );
        _ = [tree, links].map(fs::remove_dir_all);
    })
}

fn gpu_metrics() -> Target {
    let machine = with_gpu(Machine::guest(), 90402, 2);
    let host = Host::read(machine.root()).unwrap();
    Box::new(move |bytes| {
        fs::write(machine.root().join(CARD).join("gpu_metrics"), bytes).unwrap();
        assert!(GpuSource::describe_offline(&host).units.len() >= 2);
    })
}
