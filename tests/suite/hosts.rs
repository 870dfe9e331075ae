//! Describing a machine.

use papi_exporter::host::IdList;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::machine::Machine;

const CPU: &str = "sys/devices/system/cpu";

fn devices(machine: &Machine) -> Value {
    machine.run("", &["devices", "--format", "json"]).json()
}

fn column(devices: &Value, key: &str) -> Value {
    devices["cpus"].as_array().unwrap().iter().map(|cpu| cpu[key].clone()).collect()
}

#[test]
fn topology_and_attributes_come_from_sysfs() {
    let devices = devices(&Machine::zen4());
    assert_eq!(column(&devices, "socket"), json!([0, 0, 1, 1, 0, 0, 1, 1]));
    assert_eq!(column(&devices, "core"), json!([0, 1, 0, 1, 0, 1, 0, 1]));
    assert_eq!(column(&devices, "l3"), json!([0, 1, 2, 3, 0, 1, 2, 3]));
    let attributes = &devices["cpus"][6]["attributes"];
    let expected = json!({
        "family": 25, "model": 17, "stepping": 1, "l1d_cache_size": 49152, "l1d_cache_line_count": 768, "l2u_cache_assoc": 8,
        "socket_count": 2, "core_count": 2, "thread_count": 8, "numa_count": 2,
        "thr_numa_affinity": 1, "thr_per_numa": 4, "numa_mem_size": 2u64 << 30,
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(attributes[name], *value, "{name}"));
    // PAPI's 27, and the vendor.
    assert_eq!(attributes.as_object().unwrap().len(), 28);
}

#[test]
fn cores_that_share_a_number_are_told_apart() {
    let machine = Machine::zen4();
    (0..8).for_each(|cpu| machine.files(&format!("{CPU}/cpu{cpu}/topology"), "core_id=5"));
    assert_eq!(column(&devices(&machine), "core"), json!([5, 0, 5, 0, 5, 0, 5, 0]));
}

#[test]
fn missing_files_leave_values_out() {
    let machine = Machine::neoverse_n1();
    machine.remove("sys/devices/system/node");
    (0..4).for_each(|cpu| machine.remove(&format!("{CPU}/cpu{cpu}/cache")));
    std::fs::remove_file(machine.root().join(CPU).join("online")).unwrap();
    machine.files(&format!("{CPU}/cpu1"), "online=0");
    let devices = devices(&machine);
    assert_eq!(column(&devices, "cpu"), json!([0, 2, 3]));
    assert_eq!(
        [column(&devices, "l3"), column(&devices, "numa")],
        [json!([null, null, null]), json!([null, null, null])]
    );
    assert_eq!(devices["cpus"][0]["attributes"]["name"], "Neoverse-N1");
    assert_eq!(machine.terms("define: {x: l1d_cache_line_size * cycles}", "x"), "no_attribute");
}

#[test]
fn a_folder_without_a_machine_is_bad_usage() {
    let machine = Machine::guest();
    machine.remove("sys");
    let output = machine.run("", &["devices"]);
    assert!(output.status == 2 && output.stderr.contains("--path.rootfs"), "{output:?}");
}

#[test]
fn lists_read_as_the_kernel_writes_them() {
    let ids = |text: &str| text.parse::<IdList>().map(|list| list.iter().collect::<Vec<_>>());
    assert_eq!(ids("8,0-2,1"), Ok(vec![0, 1, 2, 8]));
    assert_eq!(ids(""), Ok(vec![]));
    assert!(["3-1", "1-", "-1", "1-2-3", "0-70000", "(null)"].iter().all(|text| ids(text).is_err()));
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn a_list_survives_printing(ids in prop::collection::btree_set(0..40u32, 0..30)) {
        let text = ids.iter().copied().collect::<IdList>().to_string();
        prop_assert!(text.parse::<IdList>().unwrap().iter().eq(ids));
    }
}
