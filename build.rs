//! Embeds the CPU files and the event tables, and records what `papi_exporter_build_info` reports.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    embed("config/cpus", "yaml", "std::convert::identity", "cpu_files.rs")?;
    embed("config/events", "txt", "EventTable::from_text", "event_tables.rs")?;

    let revision = output("git", &["--git-dir=.git", "rev-parse", "--short=12", "HEAD"]);
    let rustc =
        output(&variable("RUSTC"), &["--version"]).and_then(|line| Some(line.split(' ').nth(1)?.to_owned()));
    println!("cargo::rustc-env=BUILD_REVISION={}", revision.as_deref().unwrap_or("unknown"));
    println!("cargo::rustc-env=BUILD_RUSTC={}", rustc.as_deref().unwrap_or("unknown"));
    println!("cargo::rustc-env=BUILD_TARGET={}", variable("TARGET"));
    // A path that does not exist would have cargo rebuild every time.
    if Path::new(".git/logs/HEAD").exists() {
        println!("cargo::rerun-if-changed=.git/logs/HEAD");
    }
    Ok(())
}

/// Writes an array with the name, less its extension, and `wrapper(text)` of each file in `folder`.
fn embed(folder: &str, extension: &str, wrapper: &str, array: &str) -> io::Result<()> {
    println!("cargo::rerun-if-changed={folder}");
    let mut entries = Vec::new();
    for entry in fs::read_dir(Path::new(&variable("CARGO_MANIFEST_DIR")).join(folder))? {
        let path = entry?.path();
        if path.extension() == Some(extension.as_ref()) {
            entries.push(format!(
                "({:?}, {wrapper}(include_str!({path:?})))",
                path.file_stem().unwrap_or_default()
            ));
        }
    }
    entries.sort();
    fs::write(Path::new(&variable("OUT_DIR")).join(array), format!("[{}]", entries.join(",\n")))
}

fn variable(name: &str) -> String {
    env::var(name).expect("cargo sets it")
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output =
        Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
