//! The docs and the files of `config/` agree with the program.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use papi_exporter::catalog::{Reason, cpu_files};
use papi_exporter::config::{CpuFile, SourceFile, json_schema};
use papi_exporter::host::{Quantity, gpu_attributes};

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::certificates::Authority;

pub fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// Fails if a generated file is out of date, and rewrites it when `UPDATE=1`.
pub fn assert_generated(path: &str, expected: &str) {
    if std::env::var_os("UPDATE").is_some() {
        fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(path), expected).unwrap();
    }
    assert!(read(path) == expected, "{path} is out of date; run: UPDATE=1 cargo test");
}

#[test]
fn the_schema_is_current() {
    assert_generated("config/schema.json", &json_schema());
}

#[test]
fn every_config_in_the_docs_is_valid() {
    let machine = Machine::sapphire_rapids();
    Authority::new(machine.root(), "ca").issue("server");
    let pages = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let pages = pages.map(|page| format!("docs/{}", page.unwrap().file_name().display()));
    let pages =
        pages.chain(["README.md".into(), "CONTRIBUTING.md".into()]).filter(|page| page.ends_with(".md"));
    let mut checked = 0;
    for page in pages.map(|page| read(&page)) {
        for block in page.split("```y").skip(1) {
            let text = block.split_once("```").unwrap().0.split_once('\n').unwrap().1;
            let parsed: serde_json::Value = serde_saphyr::from_str(text).unwrap();
            // The lab gives Prometheus's config to promtool, and installs the chart's values.
            let (config, web) = match text.split(':').next().unwrap() {
                "scrape_configs" => continue,
                "config" => (parsed["config"].to_string(), ""),
                "tls_server_config" => (String::new(), text),
                _ => (text.to_owned(), ""),
            };
            machine.write("web.yaml", &web.replace("$2y$10$…", &bcrypt::hash("a", 4).unwrap()));
            machine.run(&config, &["check", "--web.config.file=web.yaml"]).success();
            checked += 1;
        }
    }
    assert!(checked >= 10);
}

#[test]
fn every_reason_and_own_metric_is_documented() {
    let page = read("docs/metrics.md");
    for reason in Reason::ALL {
        assert!(page.contains(&format!("| `{}` |", reason.label())), "{reason:?}");
    }
    let scrape = Rig::start(Machine::zen4(), "metrics: [ipc]", Kernel::counting(|_, _| 0.0)).after(1.0);
    for sample in &scrape.samples {
        assert!(page.contains(&sample.name), "{}", sample.name);
    }
}

#[test]
fn every_gpu_name_is_documented() {
    let page = read("docs/gpus.md");
    for name in Quantity::all().map(Quantity::name).chain(gpu_attributes()) {
        assert!(page.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn a_cpu_file_is_recognised_by_its_first_paragraph() {
    for file in cpu_files() {
        let text = read(&format!("config/cpus/{}.yaml", file.name)).split("\n\n").next().unwrap().to_owned();
        let head =
            CpuFile::parse(&Arc::new(SourceFile { name: file.name.clone(), text, builtin: true })).unwrap();
        assert_eq!((head.matches.len(), &head.uarch), (file.matches.len(), &file.uarch), "{}", file.name);
    }
}

#[test]
fn the_examples_are_valid_and_have_the_series_that_the_docs_give() {
    let (machine, page) = (Machine::large(192).with_amd_pmus(), read("docs/install.md"));
    for name in ["hpc", "kubernetes", "gpu"] {
        let plan = machine.plan(&read(&format!("config/examples/{name}.yaml")));
        let row = format!("{name}.yaml) | {} | {} |", plan["series"], plan["workloads"]["series_each"]);
        assert!(page.contains(&row), "{row}");
    }
}
