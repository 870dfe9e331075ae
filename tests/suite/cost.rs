//! What a scrape does, as far as that can be counted: allocations and reads. And that the kept lines are right.

use papi_exporter::export::{Bodies, Format, render};
use papi_exporter::scheduler::Paused;
use proptest::prelude::*;

use crate::heap::ALLOCATIONS;
use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};

#[test]
fn a_scrape_reads_each_group_once_and_allocates_no_more_for_more_series() {
    let allocations = [(8, 2, 1), (64, 200, 40)].map(|(cpus, metrics, workloads)| {
        let machine = Machine::large(cpus).with_amd_pmus();
        (0..workloads).for_each(|index| _ = machine.cgroup(&format!("w{index}")));
        machine.write("sys/fs/cgroup/cgroup.stat", "nr_descendants 1");
        let config =
            Machine::many_counters(metrics).replacen('[', "[default, ", 1) + "workloads: {cgroups: /*}";
        let (mut rig, mut bodies) =
            (Rig::start(machine, &config, Kernel::counting(|_, _| 1000.0)), Bodies::default());
        let mut scrape = || {
            rig.pass(1.0);
            let (allocations, reads) = (ALLOCATIONS.get(), rig.kernel().reads);
            drop(bodies.make(&rig.observe(), Format::Classic, true));
            let kernel = rig.kernel();
            assert_eq!(kernel.reads - reads, kernel.groups.len());
            ALLOCATIONS.get() - allocations
        };
        // The windows fill up in the first ones.
        [(); 20].map(|()| scrape())[19]
    });
    assert!(allocations.iter().all(|&count| count < 32), "{allocations:?}");
}

proptest! {
    #![proptest_config(crate::seeded(12))]
    #[test]
    fn kept_lines_give_the_librarys_own_text(steps in prop::collection::vec((0..7u8, 0..8u32), 25)) {
        let config = |rack| format!(
            "metrics: [default, odd]\nlabels: {{static: {{rack: \"{rack}\\\" \\\\\\n\"}}}}\nworkloads: {{cgroups: /*, max: 3}}\n\
             define: {{odd: {{formula: 1e25 * page_faults / 7, unit: bytes, help: '# a \"b\" \\ c'}}}}"
        );
        let machine = Machine::zen4();
        machine.cgroup("first");
        let (mut rig, mut bodies) = (Rig::start(machine, &config(0), Kernel::counting(|_, cpu| 1000.0 * f64::from(cpu))), Bodies::default());
        for (step, number) in steps {
            match step {
                0 => rig.set_online(number.max(1), number % 2 == 0),
                1 => rig.reload(&config(number)).unwrap(),
                2 => rig.scheduler.set_paused(Paused { cpu: number < 3, gpu: false }),
                3 => _ = rig.machine.cgroup(&format!("w {number}")),
                4 => _ = std::fs::remove_dir(rig.machine.root().join(format!("sys/fs/cgroup/w {number}"))),
                // Ratios come and go with the CPUs that are idle.
                _ => rig.kernel().rate = Box::new(move |_, cpu| f64::from((cpu + number) % 3) * 1234.5),
            }
            rig.pass(11.0);
            let observation = rig.observe();
            for format in [Format::Classic, Format::OpenMetrics] {
                let expected = render(observation.clone(), format);
                prop_assert_eq!(&expected, &String::from_utf8(bodies.make(&observation, format, false).into()).unwrap());
                prop_assert_eq!(expected, std::io::read_to_string(flate2::read::GzDecoder::new(&*bodies.make(&observation, format, true))).unwrap());
            }
        }
    }
}
