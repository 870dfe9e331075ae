//! Real cgroups below one of the test's own, and known work to do in them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use papi_exporter::host::Folder;
use papi_exporter::source::find_tree;
use tempfile::TempDir;

use super::Output;
use super::setup::{has_sys_admin, needs};

/// The program `work.c`.
pub static WORK: LazyLock<PathBuf> = LazyLock::new(|| {
    let [draft, program] = [format!("work.{}", std::process::id()), "work".into()]
        .map(|name| Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/work.c");
    Output::of(
        Command::new("cc").args(["-O1", "-pthread", "-Wall", "-Wextra", "-Werror", source, "-o"]).arg(&draft),
    )
    .success();
    fs::rename(draft, &program).unwrap();
    program
});

pub struct TestCgroups {
    top: TempDir,
    /// The label `cgroup` of the top.
    pub path: String,
}

impl TestCgroups {
    pub fn new() -> Option<Self> {
        let tree = find_tree(&Folder::new("/")).ok().filter(|_| has_sys_admin());
        let top = tree.and_then(|tree| TempDir::with_prefix_in("papi-test-", tree).ok());
        needs("root and a cgroup v2 tree", top.is_some());
        top.map(|top| Self { path: format!("/{}", top.path().file_name().unwrap().display()), top })
    }

    pub fn make(&self, name: impl AsRef<Path>) -> PathBuf {
        let folder = self.top.path().join(name);
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    pub fn remove(&self, name: &str) {
        remove(&self.top.path().join(name));
    }

    pub fn command(&self, name: &str, task: &str, amount: u32) -> Command {
        let mut command = Command::new(&*WORK);
        command.arg(self.make(name)).args([task, &amount.to_string()]);
        command
    }

    pub fn work(&self, name: &str, task: &str, amount: u32) {
        Output::of(&mut self.command(name, task, amount)).success();
    }

    /// By the kernel's own account, with the cgroups below it.
    pub fn cpu_seconds(&self, name: &str) -> f64 {
        let stat = fs::read_to_string(self.top.path().join(name).join("cpu.stat")).unwrap();
        stat.lines().find_map(|line| line.strip_prefix("usage_usec ")).unwrap().parse::<f64>().unwrap() / 1e6
    }
}

impl Drop for TestCgroups {
    fn drop(&mut self) {
        remove(self.top.path());
    }
}

fn remove(folder: &Path) {
    fs::read_dir(folder)
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_dir())
        .for_each(|entry| remove(&entry.path()));
    // A task that has just ended may still be in it.
    let _ = (0..200).any(|_| {
        fs::remove_dir(folder)
            .inspect_err(|_| std::thread::sleep(std::time::Duration::from_millis(5)))
            .is_ok()
    });
}
