//! Data flows one way.

use std::fs;
use std::path::Path;

const ORDER: [&str; 11] = [
    "dynamic",
    "formula",
    "host",
    "config",
    "catalog",
    "plan",
    "source",
    "scheduler",
    "export",
    "control",
    "cli",
];

fn text_of(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| text_of(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn no_stage_imports_a_later_one() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let stage = path.file_stem().unwrap().to_str().unwrap();
        let own = ORDER
            .iter()
            .position(|known| *known == stage)
            .or(["lib", "main"].contains(&stage).then_some(0))
            .expect(stage);
        for rest in text_of(&path).split("crate::").skip(1) {
            let used = rest.split(|c: char| !c.is_ascii_lowercase()).next().unwrap();
            assert!(ORDER[..=own].contains(&used), "{stage} imports `{used}`");
        }
    }
}
