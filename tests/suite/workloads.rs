//! Finding, naming and keeping workloads, on fixtures and the scripted kernel.

use std::fs;
use std::os::unix::fs::symlink;

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::{Scrape, assert_near};

const INSTRUCTIONS: &str = "papi_workload_tot_ins_total";
const UID: &str = "0a1b2c3d-1111-2222-3333-444455556666";

fn id(digit: char) -> String {
    digit.to_string().repeat(64)
}

fn start(machine: Machine, workloads: &str) -> Rig {
    let config = format!("metrics: [page-faults]\nworkloads: {{metrics: [PAPI_TOT_INS, ipc], {workloads}}}");
    Rig::start(machine, &config, Kernel::counting(|_, _| 1000.0))
}

/// Each workload's labels but `cgroup`, sorted.
fn names(scrape: &Scrape) -> Vec<String> {
    let of = |sample: &&crate::support::scrape::Sample| {
        let labels = sample.labels.iter().filter(|(name, _)| *name != "cgroup");
        labels.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    };
    let mut names: Vec<_> = scrape.select(INSTRUCTIONS).iter().map(of).collect();
    names.sort();
    names
}

fn link(machine: &Machine, namespace: &str, pod: &str, uid: &str, container: &str, id: &str) {
    let folder = machine.root().join("var/log/containers");
    fs::create_dir_all(&folder).unwrap();
    let target = format!("/var/log/pods/{namespace}_{pod}_{uid}/{container}/0.log");
    symlink(target, folder.join(format!("{pod}_{namespace}_{container}-{id}.log"))).unwrap();
}

#[test]
fn pods_are_named_under_each_driver_and_runtime() {
    let slice = format!(
        "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{}.slice",
        UID.replace('-', "_")
    );
    let guaranteed =
        format!("kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod{}.slice", UID.replace('-', "_"));
    for (pod, container) in [
        (&slice, "cri-containerd-ID.scope"),
        (&slice, "crio-ID.scope/container"),
        (&guaranteed, "cri-containerd-ID.scope/system.slice/inside.service"),
        (&format!("kubepods/besteffort/pod{UID}"), "ID"),
        (&format!("kubepods/pod{UID}"), "crio-ID"),
    ] {
        let machine = Machine::zen4();
        // The container, the sandbox, and CRI-O's monitor.
        for child in [
            container.replace("ID", &id('a')),
            container.replace("ID", &id('b')),
            format!("crio-conmon-{}.scope", id('a')),
        ] {
            machine.cgroup(&format!("{pod}/{child}"));
        }
        link(&machine, "shop", "cart-7f", UID, "web-app", &id('a'));
        let expected = ["container=web-app namespace=shop pod=cart-7f", "namespace=shop pod=cart-7f"];
        assert_eq!(names(&start(machine, "").after(1.0)), expected, "{pod}/{container}");
    }
}

#[test]
fn other_namespaces_are_left_out_and_a_pod_waits_for_its_name() {
    let machine = Machine::zen4();
    for (uid, digit) in [("1", 'a'), ("2", 'b')] {
        machine.cgroup(&format!("kubepods/pod{uid}/cri-containerd-{}.scope", id(digit)));
    }
    link(&machine, "kube-system", "dns", "1", "dns", &id('a'));
    let mut rig = start(machine, "namespaces: shop");
    let scrape = rig.after(1.0);
    assert_eq!(
        (names(&scrape).len(), scrape.value("papi_exporter_workloads_omitted reason=unnamed")),
        (0, 1.0)
    );
    link(&rig.machine, "shop", "cart", "2", "app", &id('b'));
    rig.after(1.0);
    assert_eq!(names(&rig.after(1.0)), ["container=app namespace=shop pod=cart", "namespace=shop pod=cart"]);
}

#[test]
fn jobs_units_containers_and_patterns_have_readable_labels() {
    let machine = Machine::zen4();
    for cgroup in [
        "system.slice/n1_slurmstepd.scope/job_42/step_extern/user/task_special",
        "system.slice/n1_slurmstepd.scope/job_42/step_0/user/task_0",
        "system.slice/n1_slurmstepd.scope/sEKNKTV3WPV500/step_batch",
        "system.slice/n1_slurmstepd.scope/system",
        "slurm/uid_0/job_7",
        "system.slice/_cpu.service",
        &format!("system.slice/docker-{}.scope/init.scope", id('c')),
        &format!("docker/{}", id('d')),
        &format!("machine.slice/libpod-{}.scope", id('e')),
        &format!("kubepods/pod9/{}", id('f')),
        "batch/one/two",
    ] {
        machine.cgroup(cgroup);
    }
    let job = "sys/fs/cgroup/system.slice/n1_slurmstepd.scope/job_42";
    for (task, process, user) in
        [("step_extern/user/task_special", 10, 0), ("step_0/user/task_0", 11, 4_000_123)]
    {
        machine.write(&format!("{job}/{task}/cgroup.procs"), &format!("{process}\n"));
        machine.write(&format!("proc/{process}/status"), &format!("Name:\tapp\nUid:\t{user}\t0\t0\t0\n"));
    }
    machine.write(&format!("var/lib/docker/containers/{}/config.v2.json", id('c')), r#"{"Name": "/redis"}"#);
    machine.write(
        "var/lib/containers/storage/overlay-containers/containers.json",
        &format!(r#"[{{"id": "{}", "names": ["db"]}}]"#, id('e')),
    );
    let mut rig = start(
        machine,
        "discover: [kubernetes, slurm, systemd, containers], cgroups: /sys/fs/cgroup/batch/*/",
    );
    let expected = [
        "",
        "container=db",
        "container=dddddddddddd",
        "container=ffffffffffff pod_uid=9",
        "container=redis",
        "pod_uid=9",
        "slurm_job=42 user=4000123",
        "slurm_job=7 user=root",
        "slurm_job=sEKNKTV3WPV500",
        "unit=cpu.service",
        "unit=n1_slurmstepd.scope",
    ];
    let scrape = crate::support::eventually(
        || rig.after(1.0),
        |scrape| names(scrape).iter().filter(|name| name.contains("user=")).count() == 2,
    );
    assert!(expected.iter().all(|name| names(&scrape).contains(&name.to_string())), "{:?}", names(&scrape));
    assert!(
        scrape.value("papi_exporter_workloads") == 11.0
            && scrape.has(&format!("{INSTRUCTIONS} cgroup=/batch/one"))
    );
}

#[test]
fn a_finished_workload_stays_five_minutes_or_until_its_room_is_needed() {
    let machine = Machine::zen4();
    let inodes = ["a", "b\n\""].map(|name| machine.cgroup(name));
    let mut rig = start(machine, "cgroups: /*, max: 2");
    rig.kernel().cgroups.extend(inodes.map(|inode| (inode, 0.25)));
    assert_eq!(rig.after(1.0).value(&format!("{INSTRUCTIONS} cgroup=/b\n\"")), 8.0 * 250.0);
    rig.machine.cgroup("c");
    assert_eq!(rig.after(1.0).value("papi_exporter_workloads_omitted reason=limit"), 1.0);
    rig.machine.remove("sys/fs/cgroup/a");
    rig.after(1.0);
    assert!(!rig.after(1.0).has(&format!("{INSTRUCTIONS} cgroup=/a")));

    rig.machine.remove("sys/fs/cgroup/b\n\"");
    let last = rig.after(1.0).value(&format!("{INSTRUCTIONS} cgroup=/b\n\""));
    let scrape = rig.after(299.0);
    assert!(
        scrape.value(&format!("{INSTRUCTIONS} cgroup=/b\n\"")) == last && !scrape.has("papi_workload_ipc")
    );
    assert_eq!(rig.after(2.0).select(INSTRUCTIONS).len(), 1);
    assert_eq!(rig.kernel().descriptors(), 8 + 8 * 2);
}

#[test]
fn the_descriptor_budget_caps_the_workloads_and_hotplug_loses_no_total() {
    let machine = Machine::zen4();
    let inodes = ["a", "b", "c"].map(|name| machine.cgroup(name));
    let mut rig = start(machine, "cgroups: /*, max_descriptors: 40");
    rig.kernel().cgroups.extend(inodes.map(|inode| (inode, 0.125)));
    let scrape = rig.after(1.0);
    assert_eq!(
        [scrape.sum(INSTRUCTIONS), scrape.value("papi_exporter_workloads_omitted reason=limit")],
        [2000.0, 1.0]
    );
    rig.set_online(3, false);
    rig.set_online(3, true);
    assert!(!rig.after(1.0).has(INSTRUCTIONS));
    assert_eq!(rig.after(1.0).sum(INSTRUCTIONS), 2000.0 + 1750.0 + 2000.0);
}

#[test]
fn opening_many_workloads_does_not_hold_up_a_scrape() {
    use papi_exporter::source::Clock;
    let machine = Machine::guest();
    machine.cgroup("");
    let mut rig =
        Rig::start(machine, "workloads: {cgroups: /*, metrics: [cs]}", Kernel::counting(|_, _| 1.0));
    rig.kernel().opening = std::time::Duration::from_millis(1);
    (0..100).for_each(|index| _ = rig.machine.cgroup(&format!("w{index}")));
    let began = rig.clock().now();
    assert_eq!(rig.after(0.0).value("papi_exporter_workloads"), 100.0);
    // All 800 groups would take 800 ms.
    assert!((rig.clock().now() - began).as_millis() < 30);
    (0..5).for_each(|_| rig.scheduler.tick());
    rig.after(1.0);
    assert_eq!(rig.after(1.0).select("papi_workload_cs_total").len(), 100);
}

#[test]
fn a_difference_never_gains_one_side_while_the_other_waits_for_its_turn() {
    // Eight events take two groups.
    let config = "min_age: 0s\ncpus: 0\nworkloads: {cgroups: /*, metrics: [gain]}\n\
                  define: {gain: {formula: r091 + r092 + r093 + r094 + r095 + r096 + r097 - 6 r090, type: counter}}";
    for (code, is_reloaded) in [(0x90, false), (0x91, false), (0x90, true), (0x91, true)] {
        let (machine, mut kernel) = (Machine::zen4(), Kernel::counting(|_, _| 1e6));
        kernel.cgroups.insert(machine.cgroup("w"), 1.0);
        let mut rig = Rig::start(machine, config, kernel);
        assert_eq!(rig.after(1.0).value("papi_workload_gain_total"), 1e6);
        rig.kernel().waiting = Some(code);
        assert!(!rig.after(0.05).has("papi_workload_gain_total"));
        rig.kernel().waiting = None;
        if is_reloaded {
            rig.reload(config).unwrap();
            assert!(!rig.after(1.0).has("papi_workload_gain_total"));
        }
        assert_eq!(rig.after(1.0).value("papi_workload_gain_total"), if is_reloaded { 2e6 } else { 2.05e6 });
    }
}

#[test]
fn a_workload_adds_up_both_kinds_of_core() {
    let machine = Machine::hybrid(151);
    let inode = machine.cgroup("a");
    let config =
        "workloads: {cgroups: /a, metrics: [fill, ipc]}\ndefine: {fill: l1d_cache_line_size * page_faults}";
    let rate = |event: &papi_exporter::catalog::Event, _| {
        if &*event.pmu == "cpu_atom" && event.config[0] == 0xc0 { 500.0 } else { 1000.0 }
    };
    let mut rig = Rig::start(machine, config, Kernel::counting(rate));
    rig.kernel().cgroups.insert(inode, 1.0);
    let scrape = rig.after(1.0);
    assert_eq!(scrape.value("papi_workload_fill_total"), 4.0 * 1000.0 * (64.0 + 32.0));
    assert_near(scrape.value("papi_workload_ipc"), 0.75, 1e-9);
}

#[test]
fn check_refuses_shared_units_and_tells_of_multiplexing() {
    let machine = Machine::sapphire_rapids();
    let plan = machine
        .plan("workloads: {metrics: [memory_read, topdown_retiring_ratio, msr/cpu_thermal_margin/, ipc]}");
    let reason = |name: &str| {
        plan["metrics"]
            .as_array()
            .unwrap()
            .iter()
            .find(|metric| metric["name"] == format!("workload:{name}"))
            .unwrap()["reason"]
            .clone()
    };
    assert_eq!(
        ["memory_read", "topdown_retiring_ratio", "msr/cpu_thermal_margin/", "ipc"].map(reason),
        ["not_per_workload", "not_per_workload", "not_per_workload", ""]
    );
    assert_eq!(
        [&plan["workloads"]["method"], &plan["workloads"]["causes_multiplexing"]].map(ToString::to_string),
        ["\"bpf\"", "false"]
    );
    let crowded = machine.run("workloads: {metrics: [cache, tlb, branch]}", &["check"]).success();
    assert!(crowded.contains("make the core counters multiplex"), "{crowded}");
    for (config, complaint) in [
        ("workloads: {metrics: [PAPI_TOT_INX]}", "did you mean PAPI_TOT_INS?"),
        ("workloads: {discover: [kubernets]}", "did you mean kubernetes?"),
        ("workloads: {cgroups: ['/a/[']}", "bad pattern"),
        ("workloads: {max: 0}", "out of range"),
        ("workloads: {}\nlabels: {static: {pod: x}}", "one of the workloads' own"),
        ("workloads: {metrics: [ipc]}\nmetrics: [workload_ipc]\ndefine: {workload_ipc: 1 / cs}", "collide"),
    ] {
        let output = machine.run(config, &["check"]);
        assert!(output.status == 2 && output.stderr.contains(complaint), "{output:?}");
    }
}

#[test]
fn the_tree_is_found_in_a_hybrid_layout_or_elsewhere_and_v1_is_named() {
    for (tree, reason) in [("sys/fs/cgroup/unified", ""), ("mnt/c g", ""), ("nowhere", "no_cgroup2")] {
        let machine = Machine::zen4();
        machine.write("sys/fs/cgroup/cpu/tasks", "");
        machine.write("proc/self/mountinfo", "30 20 0:26 / /mnt/c\\040g rw - cgroup2 none rw\n");
        machine.write(&format!("{tree}/cgroup.controllers"), "");
        let scrape = start(machine, "").after(1.0);
        assert_eq!([scrape.reason("workload:ipc"), scrape.reason("page-faults")], [reason, ""]);
    }
}
