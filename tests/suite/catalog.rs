//! Every CPU file and every set, from config to scrape.
//!
//! One made-up workload runs on each CPU. The codes here are typed from libpfm4's encodings, the kernel's
//! drivers and the vendors' formulas, and not taken from the tables that the exporter uses.

use std::collections::{BTreeSet, HashMap};

use papi_exporter::catalog::cpu_files;
use papi_exporter::host::parse_number;

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::{Scrape, assert_near};

const ALL_SETS: &str = "per: socket\nmetrics: [default, flops, topdown, cache, branch, tlb, memory, energy, cpi, cpu-clock, PAPI_LD_INS, PAPI_SR_INS]";

/// What the workload does in a second: on each CPU for counters and `_per_second`, and in each socket for
/// memory and energy.
const TRUTH: &str = "tot_ins_total=4000 tot_cyc_total=2000 ipc=2 cpi=0.5 ld_ins_total=1000 sr_ins_total=500 \
    br_ins_total=800 br_msp_total=40 branch_misprediction_ratio=0.05 branch_mpki=10 \
    l1_mpki=30 l1_miss_ratio=0.08 l2_mpki=10 l2_miss_ratio=0.25 l3_mpki=2.5 l3_miss_ratio=0.25 dtlb_mpki=2 itlb_mpki=1 \
    fp_ops_total=1000 total_flops_per_second=1000 single_flops_per_second=700 double_flops_per_second=300 \
    topdown_retiring_ratio=0.4 topdown_bad_speculation_ratio=0.1 topdown_frontend_bound_ratio=0.2 topdown_backend_bound_ratio=0.3 \
    topdown_smt_contention_ratio=- memory_read_bytes_total=64000 memory_write_bytes_total=32000 memory_traffic_bytes_total=96000 \
    package_energy_joules_total=100 package_power_watts=100 dram_power_watts=20";

const RAPL: &str = "power:2=429496729600 power:3=85899345920";
const INTEL: &str = "0xc0=4000 0x3c=2000 0xc4=800 0xc5=40 0x81d0=1000 0x82d0=500 0x151=120 0x4f2e=40 0x412e=10 0x2724=30 0xe724=120 0xe124=70 0xe224=30 0xe424=20 \
    uncore_imc:0xcf05=500 uncore_imc:0xf005=250";
const AVX2: &str = "0x1c7=100 0x2c7=100 0x3c7=200 0x4c7=20 0x8c7=30 0x10c7=40 0x18c7=70 0x20c7=60";
const AVX512: &str = "0x1c7=100 0x2c7=100 0x3c7=200 0x4c7=20 0x8c7=30 0x10c7=20 0x18c7=50 0x20c7=50 0x40c7=10 0x60c7=60 0x80c7=5";
/// A core of two threads has 8,000 slots; 0x20003c and the recovery events count both threads.
const FOUR_WIDE: &str = "0x1c5=30 0x108=6 0x149=2 0x185=4 0x20003c=2000 0x2c2=1600 0x19c=800 0x10e=1800 0x120030d=100 0x20010d=100";
const ICE_LAKE: &str = "0x11c5=30 0xe08=6 0xe49=2 0xe85=4 \
    0x8000=4000 0x8100=1000 0x8200=2100 0x8300=2900 0x100d=100 0x104010d=20";
const GOLDEN_COVE: &str =
    "0x11c5=30 0xe12=6 0xe13=2 0xe11=4 0x8000=4000 0x8100=900 0x8200=2100 0x8300=3000 0x10ad=100";
const TWO_SUBCHANNELS: &str =
    "uncore_imc:0xcf05=300 uncore_imc:0xcf06=200 uncore_imc:0xf005=150 uncore_imc:0xf006=100";
const GRACEMONT: &str =
    "0x7ec5=30 0x8d1=120 0x124=40 0x224=120 0xe08=6 0xe49=2 0xe85=4 0xc2=4000 0x71=2000 0x74=3000";
const CRESTMONT: &str = "0x40d1=120 0x3c8=1000 0x2c8=700 0x1c8=300 0x72=4800 0x73=1200 0x71=2400 0x74=3600";
/// An L3 serves the two threads of one core here.
const ZEN: &str = "0xc0=4000 0x76=2000 0xc2=800 0xc3=40 0x129=900 0x229=400 0x429=100 0x729=1500 0x964=40 0xff64=160 0xff45=8 0x84=3 \
    amd_l3:0x104=20 amd_l3:0xff04=80 amd_umc:0x10a=500 amd_umc:0x20a=250";
const EIGHT_CHANNELS: &str = "amd_df:0x3807=100 amd_df:0x3847=100 amd_df:0x3887=100 amd_df:0x38c7=100 amd_df:0x100003807=200 \
    amd_df:0x100003847=200 amd_df:0x100003887=300 amd_df:0x1000038c7=400";
const ARM: &str = "0x8=4000 0x11=2000 0x21=800 0x22=40 0x12=1000 0x10=50 0x70=1000 0x71=500 0x4=1500 0x3=120 0x16=160 0x17=40 \
    0x36=40 0x37=10 0x2d=8 0x2=4 arm_cmn:0xd0005=1500";
/// Of the operations 8 in 9 retire. The rest follows from Arm's formulas, with 50 mispredictions in 2,000 cycles.
const SVE: &str = "0x80c0=600 0x80c1=400 0x3a=800 0x3b=900";
const POWER: &str = "0x400f6=40 0x4d05e=800 0x100fc=1000 0x200f0=500 0x300f0=20 0x200fe=40 0x300fe=10 0x300fc=8 0x400fc=4 \
    0x45050=100 0x4d052=50 0x45052=100 0x4d054=50";

const NO_TOPDOWN: &str = "topdown_retiring_ratio=- topdown_bad_speculation_ratio=- topdown_frontend_bound_ratio=- topdown_backend_bound_ratio=-";
const NO_PRECISIONS: &str = "single_flops_per_second=- double_flops_per_second=-";
const NO_FLOPS: &str =
    "fp_ops_total=- total_flops_per_second=- single_flops_per_second=- double_flops_per_second=-";
const TRAFFIC_ONLY: &str = "memory_read_bytes_total=- memory_write_bytes_total=-";
const NO_MEMORY: &str = "memory_read_bytes_total=- memory_write_bytes_total=- memory_traffic_bytes_total=-";
const NO_ENERGY: &str = "package_energy_joules_total=- package_power_watts=- dram_power_watts=-";
const NO_L3: &str = "l3_mpki=- l3_miss_ratio=-";
const CONDITIONAL: &str = "br_msp_total=30";
const SPECULATED: &str = "br_msp_total=50";
/// Where only speculated branches are counted.
const SPECULATED_ONLY: &str = "br_ins_total=1000 br_msp_total=50 branch_mpki=12.5";
const ARM_SLOTS: &str = "topdown_bad_speculation_ratio=0.15 topdown_frontend_bound_ratio=0.15";

pub struct Cpu {
    pub uarch: &'static str,
    pub machine: fn() -> Machine,
    rates: &'static [&'static str],
    /// Where it differs from [`TRUTH`]; `-` is absent.
    differences: &'static [&'static str],
}

const fn cpu(
    uarch: &'static str,
    machine: fn() -> Machine,
    rates: &'static [&str],
    differences: &'static [&str],
) -> Cpu {
    Cpu { uarch, machine, rates, differences }
}

#[rustfmt::skip]
pub const CPUS: &[Cpu] = &[
    cpu("haswell", || Machine::intel(63, 2), &[INTEL, FOUR_WIDE], &[CONDITIONAL, NO_FLOPS]),
    cpu("broadwell", || Machine::intel(79, 1), &[INTEL, FOUR_WIDE, AVX2], &[CONDITIONAL]),
    cpu("broadwell_de", || Machine::intel(86, 3), &[INTEL, FOUR_WIDE, AVX2], &[CONDITIONAL]),
    cpu("skylake", || Machine::intel(85, 4), &[INTEL, FOUR_WIDE, AVX512], &[CONDITIONAL]),
    cpu("cascade_lake", || Machine::intel(85, 7), &[INTEL, FOUR_WIDE, AVX512], &[CONDITIONAL]),
    cpu("ice_lake", || Machine::intel(106, 6), &[INTEL, ICE_LAKE, AVX512], &[CONDITIONAL]),
    cpu("sapphire_rapids", || Machine::intel(143, 8), &[INTEL, GOLDEN_COVE, AVX512], &[CONDITIONAL]),
    cpu("emerald_rapids", || Machine::intel(207, 2), &[INTEL, GOLDEN_COVE, AVX512], &[CONDITIONAL]),
    cpu("granite_rapids", || Machine::intel(173, 1), &[INTEL, GOLDEN_COVE, AVX512, TWO_SUBCHANNELS], &[CONDITIONAL]),
    cpu("sierra_forest", || Machine::intel(175, 3), &[INTEL, GRACEMONT, CRESTMONT, TWO_SUBCHANNELS], &[CONDITIONAL, "l1_miss_ratio=0.12"]),
    cpu("alder_lake_p", || Machine::hybrid(151), &[INTEL, GOLDEN_COVE, AVX2], &[CONDITIONAL]),
    cpu("alder_lake_e", || Machine::hybrid(151), &[INTEL, GRACEMONT], &[CONDITIONAL, NO_FLOPS, "l1_miss_ratio=0.12"]),
    cpu("alder_lake_n", || Machine::intel(190, 0), &[INTEL, GRACEMONT], &[CONDITIONAL, NO_FLOPS, "l1_miss_ratio=0.12"]),
    cpu("zen2", || Machine::amd(23, 49), &[ZEN, EIGHT_CHANNELS, "0x40=1500 0xc860=120 0x785=1 0xf03=1000"], &[NO_PRECISIONS, NO_TOPDOWN, TRAFFIC_ONLY]),
    cpu("zen3", || Machine::amd(25, 1), &[ZEN, EIGHT_CHANNELS, "0xe860=120 0xf85=1 0xf03=1000"], &[NO_PRECISIONS, NO_TOPDOWN, TRAFFIC_ONLY]),
    cpu("zen4", || Machine::amd(25, 17),
        &[ZEN, "0xe860=120 0xf85=1 0x1f03=1000 0xc1=4800 0x7aa=6000 0x1000001a0=2400 0x100001ea0=2400 0x1000060a0=1200"],
        &[NO_PRECISIONS, "topdown_backend_bound_ratio=0.2 topdown_smt_contention_ratio=0.1"]),
    cpu("zen5", || Machine::amd(26, 2),
        &[ZEN, "0xe060=120 0xf85=1 0xf03=1000 0xc1=6400 0x7aa=8000 0x1000001a0=3200 0x100001ea0=3200 0x1000060a0=1600"],
        &[NO_PRECISIONS, "topdown_backend_bound_ratio=0.2 topdown_smt_contention_ratio=0.1"]),
    cpu("neoverse_n1", || Machine::neoverse(0xd0c, 3, 1), &[ARM, "0x23=400 0x24=600"],
        &[SPECULATED, NO_FLOPS, TRAFFIC_ONLY, NO_ENERGY, "topdown_retiring_ratio=- topdown_bad_speculation_ratio=-"]),
    cpu("neoverse_v1", || Machine::neoverse(0xd40, 1, 1), &[ARM, SVE, "0x80c0=300 0x3f=8800 0x3e=4000 0x3d=4800"],
        &[SPECULATED, NO_PRECISIONS, TRAFFIC_ONLY, NO_ENERGY, ARM_SLOTS]),
    cpu("neoverse_n2", || Machine::neoverse(0xd49, 0, 3), &[ARM, SVE, "0x3f=5500 0x3e=1750 0x3d=3750"],
        &[SPECULATED, NO_PRECISIONS, TRAFFIC_ONLY, NO_ENERGY, ARM_SLOTS]),
    cpu("neoverse_n2", || Machine::neoverse(0xd49, 0, 0), &[ARM, SVE, "0x3f=7500 0x3e=3750 0x3d=3750"],
        &[SPECULATED, NO_PRECISIONS, TRAFFIC_ONLY, NO_ENERGY, ARM_SLOTS]),
    cpu("neoverse_v2", Machine::grace, &[ARM, SVE, "0x3f=8800 0x3e=2800 0x3d=6000 nvidia_scf_pmu:0x1a5=2000 nvidia_scf_pmu:0x1db=32000"],
        &[NO_PRECISIONS, NO_ENERGY, ARM_SLOTS]),
    cpu("neoverse_v3", || Machine::neoverse(0xd84, 0, 0), &[ARM, SVE, "0x3f=11000 0x3e=5000 0x3d=6000 0x8162=200"],
        &[NO_PRECISIONS, TRAFFIC_ONLY, NO_ENERGY, ARM_SLOTS]),
    cpu("a64fx", || Machine::armv8(0x46, 0x001),
        &[ARM, "0x17=70 0x325=20 0x326=10 0x2e=4 0x80c0=200 0x80c1=200 0x80c4=150 0x80c5=100 0x80c6=50 0x80c7=100"],
        &[SPECULATED_ONLY, NO_L3, NO_TOPDOWN, NO_MEMORY, NO_ENERGY]),
    cpu("cortex_a53", || Machine::armv8(0x41, 0xd03), &[ARM, "0x6=1000 0x7=500 0x5=8"], &[SPECULATED_ONLY, NO_FLOPS, NO_L3, NO_TOPDOWN, NO_MEMORY, NO_ENERGY]),
    cpu("cortex_a57", || Machine::armv8(0x41, 0xd07), &[ARM, "0x76=1000 0x66=1000 0x67=500 0x40=1000 0x41=500 0x42=100 0x43=20 0x5=8"],
        &[SPECULATED_ONLY, NO_FLOPS, NO_L3, NO_TOPDOWN, NO_MEMORY, NO_ENERGY]),
    cpu("cortex_a72", || Machine::armv8(0x41, 0xd08), &[ARM, "0x76=1000 0x66=1000 0x67=500 0x40=1000 0x41=500 0x42=100 0x43=20 0x5=8"],
        &[SPECULATED_ONLY, NO_FLOPS, NO_L3, NO_TOPDOWN, NO_MEMORY, NO_ENERGY]),
    cpu("power9", || Machine::power("004e", "0x4d05e", "0x400f6"),
        &[POWER, "0x2=4000 0x600f4=2000 0x10068=800 0x20016=500 0x400f0=100 0x3e054=100 0x1c042=120 0x2c048=8 0x3c04a=2"],
        &[NO_PRECISIONS, NO_TOPDOWN, NO_MEMORY, NO_ENERGY]),
    cpu("power10", || Machine::power("0080", "0x2f04a", "0x3e098"),
        &[POWER, "0x500fa=4000 0x200f4=2000 0x2f04a=800 0x3e098=40 0x4003e=1000 0x3f40000000c040=100 0x340000000c040=90 0x200fe=30 0x26880=5"],
        &[NO_PRECISIONS, NO_TOPDOWN, NO_MEMORY, NO_ENERGY, "l3_miss_ratio=0.3333333"]),
];

/// Later pairs replace earlier ones.
fn pairs(parts: impl IntoIterator<Item = &'static str>) -> HashMap<&'static str, &'static str> {
    parts.into_iter().flat_map(str::split_whitespace).map(|pair| pair.split_once('=').unwrap()).collect()
}

/// A code that the workload lacks counts so fast that any formula with it is far off.
fn kernel(rates: &[&'static str]) -> Kernel {
    let rate = |(event, rate): (&'static str, &str)| {
        let (pmu, code) = event.split_once(':').unwrap_or(("", event));
        ((pmu, parse_number(code).unwrap()), rate.parse().unwrap())
    };
    let rates: HashMap<_, f64> = pairs([RAPL].iter().chain(rates).copied()).into_iter().map(rate).collect();
    let mut kernel = Kernel::counting(move |event, _| {
        let family = event
            .pmu
            .rsplit_once('_')
            .filter(|(_, last)| last.parse::<u8>().is_ok())
            .map_or(&*event.pmu, |(family, _)| family);
        let pmu = if family.starts_with("cpu") || family.starts_with("armv8") { "" } else { family };
        rates.get(&(pmu, event.config[0])).copied().unwrap_or(1e9)
    });
    // Enough for all the sets at once, so that the counts are exact.
    kernel.counters = 100;
    kernel
}

fn value_in_socket_1(scrape: &Scrape, name: &str, uarch: &str) -> Option<f64> {
    let mut samples = scrape.select(&format!("papi_{name} socket=1"));
    samples.retain(|sample| sample.labels.get("uarch").is_none_or(|own| own == uarch));
    assert!(samples.len() <= 1, "{samples:?}");
    samples.first().map(|sample| sample.value)
}

#[test]
fn every_set_gives_the_workloads_numbers_on_every_cpu() {
    let mut wrong = Vec::new();
    for Cpu { uarch, machine, rates, differences } in CPUS {
        let scrape = Rig::start(machine(), ALL_SETS, kernel(rates)).after(1.0);
        // The kernel above gives cpu-clock a second each second, so this is the number of CPUs.
        let cpus = value_in_socket_1(&scrape, "cpu_clock_seconds_total", uarch).unwrap();
        for (name, expected) in pairs([TRUTH].iter().chain(*differences).copied()) {
            let is_per_cpu = name.ends_with("_per_second")
                || name.ends_with("_total") && !name.contains("bytes") && !name.contains("joules");
            let expected =
                expected.parse::<f64>().ok().map(|value| if is_per_cpu { value * cpus } else { value });
            let found = value_in_socket_1(&scrape, name, uarch);
            if found
                .zip(expected)
                .map_or(found != expected, |(found, expected)| (found / expected - 1.0).abs() > 1e-6)
            {
                wrong.push(format!("{uarch} {name}: {found:?}, expected {expected:?}"));
            }
        }
        if let Some(intensity) = value_in_socket_1(&scrape, "arithmetic_intensity", uarch) {
            assert_near(intensity, cpus * 1000.0 / 96_000.0, 1e-9);
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_cpu_file_is_tested_and_each_of_its_formulas_resolves() {
    let tested: BTreeSet<_> = CPUS.iter().map(|cpu| cpu.uarch).collect();
    assert_eq!(tested, cpu_files().filter_map(|file| file.uarch.as_deref()).collect());
    let mut broken = Vec::new();
    for cpu in CPUS {
        for row in (cpu.machine)().list("", &[]).iter().filter(|row| row["uarch"] == cpu.uarch) {
            // A detail that names something other than a preset or a library metric shows a misspelt event.
            let missing =
                row["detail"].as_str().and_then(|detail| detail.split_once("has no definition of "));
            let is_event = |name: &str| {
                !name.starts_with("PAPI_") && !name.ends_with("_slots") && name != "LL_CACHE_MISS_RD"
            };
            if row["reason"] == "bad_event"
                || missing.is_some_and(|(_, name)| is_event(name) && row["name"] != name)
            {
                broken.push(format!("{} {}: {}", cpu.uarch, row["name"], row["detail"]));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_default_set_never_multiplexes_and_leaves_a_counter_free() {
    for cpu in CPUS {
        let machine = (cpu.machine)();
        machine.write("proc/sys/kernel/nmi_watchdog", "1");
        // An event that any general counter can count, on each architecture.
        let spare = if cpu.uarch.starts_with("power") {
            "r40a0"
        } else if machine.cpus == 4 {
            "r14"
        } else {
            "r0c9"
        };
        let plan = machine.plan(&format!("metrics: [default, {spare}]"));
        assert_eq!(plan["metrics"].as_array().unwrap().last().unwrap()["available"], true, "{}", cpu.uarch);
        assert!(
            plan["groups"].as_array().unwrap().iter().all(|group| group["coverage"] == 1.0),
            "{}",
            cpu.uarch
        );
    }
}

#[test]
fn memory_traffic_that_must_take_turns_is_counted_on_request_only() {
    let reason = |config| {
        Rig::start(Machine::amd(25, 1), config, kernel(&[])).after(1.0).reason("memory_traffic").to_owned()
    };
    assert_eq!([reason(""), reason("metrics: [default, memory]")], ["would_multiplex", ""]);
}

#[test]
fn zen4_without_the_memory_controllers_pmu_asks_the_data_fabric() {
    let machine = Machine::zen4();
    (0..4).for_each(|unit| machine.remove(&format!("sys/bus/event_source/devices/amd_umc_{unit}")));
    let terms = machine.terms("", "memory_write");
    assert_eq!(terms.matches("64*amd_df").count(), 24);
    // Channel 11, remote: event 0x2df and unit mask 0xbff.
    assert!(terms.ends_with(":0x20b00ffdf"), "{terms}");
}

#[test]
fn memory_controllers_work_by_number_where_sysfs_names_no_events() {
    let machine = Machine::intel(106, 6);
    (0..2).for_each(|unit| machine.remove(&format!("sys/bus/event_source/devices/uncore_imc_{unit}/events")));
    assert_eq!(machine.terms("", "memory_write"), "64*uncore_imc_0:20:0x3004 + 64*uncore_imc_1:21:0x3004");
}

#[test]
fn a_package_that_the_kernel_lists_for_each_die_counts_once() {
    let machine = Machine::zen4();
    machine.pmu("power", "cpumask=0-3");
    assert_eq!(
        Rig::start(machine, "metrics: [energy]\nper: host", kernel(&[]))
            .after(1.0)
            .value("papi_package_power_watts"),
        200.0
    );
}

#[test]
fn top_down_events_stay_behind_slots_and_are_read_between_scrapes() {
    let mut rig = Rig::start(Machine::sapphire_rapids(), "metrics: [topdown, default]\ncpus: 0", kernel(&[]));
    let codes =
        |group: &crate::scripted::Group| group.events.iter().map(|event| event.config[0]).collect::<Vec<_>>();
    let led: Vec<_> =
        rig.kernel().groups.values().map(codes).filter(|codes| codes.contains(&0x8000)).collect();
    assert_eq!(led, [[0x400, 0x8000, 0x8100, 0x8200, 0x8300]]);
    rig.pass(5.0);
    rig.kernel().reads = 0;
    rig.scheduler.tick();
    assert!(rig.kernel().reads > 0);
}

#[test]
fn the_effective_frequency_leaves_halted_time_out() {
    // Half the time at 3 GHz, with a time stamp counter of 2 GHz.
    let rates = ["0x3c=1500000000 0x300=1000000000 msr:0=2000000000"];
    let scrape = Rig::start(
        Machine::sapphire_rapids(),
        "per: host\nmetrics: [effective_frequency, average_frequency]",
        kernel(&rates),
    )
    .after(1.0);
    assert_near(scrape.value("papi_effective_frequency_hertz"), 3e9, 1e-9);
    assert_near(scrape.value("papi_average_frequency_hertz"), 1.5e9, 1e-9);
}

#[test]
fn list_shows_a_definitions_caveat() {
    let note = |machine: Machine, name| machine.list("", &[name])[0]["note"].to_string();
    assert!(note(Machine::neoverse_n1(), "PAPI_LD_INS").contains("speculated"));
    assert!(note(Machine::intel(85, 4), "ipc").contains("PAPI_TOT_INS: errata SKL044"));
    assert!(
        Machine::amd(25, 1).list("", &["PAPI_FP_INS"])[0]["detail"].to_string().contains("see PAPI_FP_OPS")
    );
}
