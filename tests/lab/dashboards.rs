//! The dashboards, the rules and the page, on scripted machines.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use papi_exporter::catalog::Event;
use papi_exporter::scheduler::Paused;
use serde_json::Value;

use crate::programs::Database;
use crate::support::live::{Live, gpus};
use crate::support::machine::Machine;
use crate::support::scripted::{Kernel, Rig};
use crate::support::setup::Setup;
use crate::support::{Output, assert_near, eventually};

/// In place of the rules' and Grafana's minutes.
const RANGE: &str = "8s";

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn browser(tool: &str) -> Command {
    let mut command = Command::new(tool);
    command.current_dir(std::env::var("LAB_BROWSER").expect("start these tests with tests/lab/run"));
    command
}

fn dashboards() -> Vec<Value> {
    ["fleet", "node", "workloads", "gpu"]
        .map(|name| {
            serde_json::from_slice(&fs::read(project(&format!("dashboards/grafana/{name}.json"))).unwrap())
                .unwrap()
        })
        .into()
}

/// A core at 2 GHz with an IPC of 1.5, a memory controller that reads 6.4 GB/s, and a package at 100 W.
fn rate(event: &Event, _: u32) -> f64 {
    match (&*event.pmu, event.config[0]) {
        ("cpu", 0xc0) => 3e9,
        ("cpu", 0x3c | 0x76) => 2e9,
        ("cpu", 0x400) => 12e9,
        ("cpu", 0x8000 | 0x8100 | 0x8200 | 0x8300) => 3e9,
        ("cpu", _) => 1e7,
        ("power", _) => 100.0 * 2f64.powi(32),
        ("software", 0) => 1e9,
        ("software", _) => 500.0,
        _ => 1e8,
    }
}

/// With two Slurm jobs, each a quarter of the machine, of which the first uses GPU 0.
fn node(machine: Machine, config: &str, rate: fn(&Event, u32) -> f64) -> Live {
    let jobs = ["slurm/uid_0/job_41", "slurm/uid_0/job_42"].map(|job| machine.cgroup(job));
    machine.write("proc/100/cgroup", "0::/slurm/uid_0/job_41\n");
    let (gpus, mut kernel) = (gpus(&machine), Kernel::counting(rate));
    kernel.cgroups.extend(jobs.map(|job| (job, 0.25)));
    Live::serve(Rig::with_gpus(machine, config, kernel, gpus))
}

#[test]
fn every_query_has_data_of_a_plausible_size_and_a_pause_is_a_gap() {
    let config = "min_age: 0s\nmetrics: [default, cache, topdown, PAPI_FP_OPS, PAPI_TLB_SD]\nworkloads: {metrics: [workload, PAPI_FP_OPS]}";
    let (live, setup) = (node(Machine::sapphire_rapids(), config, rate), Setup::new(""));
    let rules = fs::read_to_string(project("dashboards/rules/papi.yaml")).unwrap();
    setup.write("rules.yaml", &rules.replace("[5m]", &format!("[{RANGE}]")));
    let scrape = format!("[{{job_name: papi, static_configs: [{{targets: ['{}']}}]}}]", live.address);
    let prometheus = Database::prometheus(
        setup.folder(),
        &format!(
            "global: {{scrape_interval: 1s, evaluation_interval: 1s}}\nrule_files: [rules.yaml]\nscrape_configs: {scrape}"
        ),
    );
    let run = |query: &Value| {
        prometheus.values(&query.as_str().unwrap().replace("$node", ".+").replace("$__rate_interval", RANGE))
    };
    eventually(
        || prometheus.values("count_over_time(instance:papi_tot_ins:rate5m[1m]) > 2"),
        |found| !found.is_empty(),
    );

    let panels: Vec<_> = dashboards()
        .into_iter()
        .flat_map(|dashboard| dashboard["panels"].as_array().unwrap().clone())
        .collect();
    for panel in panels.iter().filter(|panel| panel["type"] != "row") {
        let range = match panel["fieldConfig"]["defaults"]["unit"].as_str().unwrap() {
            "percentunit" => 0.0..=1.001,
            "watt" => 50.0..=1000.0,
            "celsius" => 20.0..=100.0,
            "hertz" => 1e9..=5e9,
            "Bps" | "flops" => 1e3..=1e11,
            "ops" => 100.0..=1e9,
            // The double makes thousands of errors a second.
            _ if panel["title"] == "Errors" => 0.0..=1e7,
            _ => 0.0..=200.0,
        };
        for target in panel["targets"].as_array().unwrap() {
            // Lists the metrics that multiplex, which may be none.
            let query = target["expr"].as_str().unwrap().replace("< 0.995", "<= 1");
            // This machine is Intel's, and that share is AMD's alone.
            let values = run(&query.replace("smt_contention", "retiring").into());
            assert!(
                !values.is_empty() && values.iter().all(|value| range.contains(value)),
                "{}: {values:?} from {}",
                panel["title"],
                target["expr"]
            );
        }
    }
    let first_query =
        |title: &str| &panels.iter().find(|panel| panel["title"] == title).unwrap()["targets"][0]["expr"];
    for (title, expected) in [
        ("IPC", 1.5),
        ("Package power", 200.0),
        ("Memory bandwidth", 4.0 * 6.4e9),
        ("Top-down", 0.25),
        ("CPUs in use", 2.0),
        ("Cycles by core", 2e9),
    ] {
        run(first_query(title)).into_iter().for_each(|value| assert_near(value, expected, 0.03));
    }
    let rules: Value = serde_saphyr::from_str(&rules).unwrap();
    for rule in
        rules["groups"].as_array().unwrap().iter().flat_map(|group| group["rules"].as_array().unwrap())
    {
        // A sound machine raises no alert, but has the series that each looks at.
        let names = rule["expr"]
            .as_str()
            .unwrap()
            .split(|c: char| !c.is_alphanumeric() && !"_:".contains(c))
            .filter(|word| word.contains("papi_"));
        for name in names
            .chain(rule["record"].as_str())
            .filter(|name| !name.contains("otlp") && !name.contains("absent"))
        {
            assert!(!prometheus.values(name).is_empty(), "{name}");
        }
        assert!(
            rule.get("alert").is_none()
                || run(&rule["expr"]).iter().all(|_| rule["alert"] == "PapiGpuOverheated"),
            "{rule}"
        );
    }

    live.exporter.scheduler().set_paused(Paused { cpu: true, gpu: false });
    std::thread::sleep(std::time::Duration::from_secs(2));
    live.exporter.scheduler().set_paused(Paused::default());
    assert_eq!(run(first_query("Package power")), [0.0; 0]);
    assert_near(
        eventually(|| run(first_query("Package power")), |values| !values.is_empty())[0],
        200.0,
        0.03,
    );
}

#[test]
fn the_rules_pass_their_tests_and_the_compose_file_holds_together() {
    Output::of(
        Command::new("promtool")
            .args(["test", "rules", "tests.yaml"])
            .current_dir(project("dashboards/rules")),
    )
    .success();
    let compose = Output::of(
        Command::new("docker-compose").args(["config", "--format=json"]).current_dir(project("dashboards")),
    )
    .json();
    for volume in compose["services"]
        .as_object()
        .unwrap()
        .values()
        .flat_map(|service| service["volumes"].as_array().unwrap())
    {
        assert!(Path::new(volume["source"].as_str().unwrap()).exists(), "{volume}");
    }
    Output::of(
        Command::new("promtool")
            .args(["check", "config", "--syntax-only"])
            .arg(project("dashboards/compose/prometheus.yml")),
    )
    .success();
    Setup::new(&fs::read_to_string(project("dashboards/compose/config.yaml")).unwrap())
        .run(&["check", "--offline"])
        .success();
}

#[test]
fn the_dashboards_fit_grafanas_schema_and_the_page_its_types() {
    let mut code = "import type { Custom, DashboardJson, Options } from './schema';\n".to_owned();
    for dashboard in dashboards() {
        code += &format!("({dashboard}) satisfies DashboardJson;\n");
        for panel in dashboard["panels"].as_array().unwrap().iter().filter(|panel| panel["type"] != "row") {
            code += &format!("({}) satisfies Options[{}];\n", panel["options"], panel["type"]);
            code.extend(
                panel["fieldConfig"]["defaults"]
                    .get("custom")
                    .map(|custom| format!("({custom}) satisfies Custom;\n")),
            );
        }
    }
    let check = |code: &str| {
        let mut tsc = browser("npx");
        fs::write(tsc.get_current_dir().unwrap().join("dashboards.ts"), code).unwrap();
        tsc.args("tsc --noEmit --strict --skipLibCheck --allowJs --checkJs --target es2023 --module preserve dashboards.ts".split(' '));
        Output::of(tsc.arg(project("src/export/http/page/page.js")))
    };
    check(&code).success();
    for (right, wrong) in
        [("\"gridPos\"", "\"gridpos\""), ("\"never\"", "\"nevr\""), ("\"bottom\"", "\"below\"")]
    {
        assert_ne!(check(&code.replace(right, wrong)).status, 0, "{wrong}");
    }
}

#[test]
fn the_page_shows_512_cpus_from_one_scrape_a_refresh_and_keeps_text_as_text() {
    let config = "metrics: [default, PAPI_TLB_SD]\ndefine: {ipc: {help: '<img src=x> \"per\" cycle'}}\nworkloads: {discover: [slurm], cgroups: /batch/*}";
    let machine = Machine::large(512).with_amd_pmus();
    machine.cgroup("batch/<img src=\"x\">\\");
    let (live, setup) = (node(machine, config, rate), Setup::new(""));
    let url = format!("http://{}/", live.address);
    let seen = Output::of(browser("node").args(["page.js", &url]).arg(setup.folder())).json();
    println!("usable after {} ms", seen["milliseconds"]);
    assert_eq!(
        (&seen["errors"], &seen["injected"], seen["light"] == seen["dark"]),
        (&Value::Array(Vec::new()), &0.into(), false)
    );
    let cells = seen["cells"].as_array().unwrap();
    assert!(
        cells.len() == 512 && cells.iter().all(|cell| cell.as_str().unwrap().starts_with("2 G/s\n")),
        "{}",
        cells[0]
    );
    let expected = [
        "<img src=x> \"per\" cycle",
        "/batch/<img src=\"x\">\\",
        "job 41 of root",
        "Socket 1",
        "100 W",
        "gpu 7 · Double",
        "PAPI_TOT_INS / PAPI_TOT_CYC",
        "not_defined",
    ];
    expected.iter().for_each(|text| {
        assert!(seen["text"].as_str().unwrap().contains(text), "{text} in {}", seen["text"])
    });
    let paths: Vec<_> = seen["requests"]
        .as_array()
        .unwrap()
        .iter()
        .map(|request| request.as_str().unwrap().strip_prefix(&url).unwrap())
        .collect();
    let count = |path| paths.iter().filter(|&&other| other == path).count() as f64;
    assert!(
        count("plan.json") <= 2.0 && count("metrics") <= 2.0 + seen["seconds"].as_f64().unwrap() / 2.0,
        "{paths:?}"
    );
    assert!(seen["offline"].as_str().unwrap().contains("These numbers are old"));
}

#[test]
#[ignore = "writes docs/page-light.png and docs/page-dark.png"]
fn screenshots() {
    /// One job computes, one waits for memory, and the last cores idle.
    fn uneven(event: &Event, cpu: u32) -> f64 {
        let (core, noise) = (cpu % 96, 0.9 + f64::from(cpu.wrapping_mul(2_654_435_761) >> 24) / 1280.0);
        let instructions = if core < 40 {
            1.7
        } else if core < 80 {
            0.4
        } else {
            0.15
        };
        rate(event, cpu)
            * if event.config[0] == 0xc0 {
                instructions * noise
            } else if &*event.pmu == "software" {
                1.0
            } else {
                noise.sqrt()
            }
    }
    let (live, setup) = (
        node(
            Machine::large(192).with_amd_pmus(),
            "metrics: [ipc, PAPI_L2_TCM, PAPI_TLB_SD, memory, package_energy]\nworkloads: {}",
            uneven,
        ),
        Setup::new(""),
    );
    Output::of(browser("node").args(["page.js", &format!("http://{}/", live.address)]).arg(setup.folder()))
        .success();
    for mode in ["light", "dark"] {
        fs::copy(setup.folder().join(format!("{mode}.png")), project(&format!("docs/page-{mode}.png")))
            .unwrap();
    }
}
