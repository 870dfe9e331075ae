//! A folder to run the real binary in, and what a test needs of this machine.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use papi_exporter::host::Folder;
use rustix::process::geteuid;
use rustix::thread::{CapabilitySet, capabilities};
use tempfile::TempDir;

use super::program::BINARY;
use super::{Output, Server};

pub const NOBODY: u32 = 65534;

/// Whether a test can go on. One that cannot says so past the harness's capture, and fails in CI.
pub fn needs(what: &str, is_met: bool) -> bool {
    if !is_met {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "CI must run this test with {what}");
        let line = format!("SKIPPED {}: needs {what}\n", std::thread::current().name().unwrap_or("a test"));
        io::stderr().write_all(line.as_bytes()).unwrap();
    }
    is_met
}

pub fn paranoid() -> i32 {
    Folder::new("/proc/sys/kernel").parse("perf_event_paranoid").unwrap_or(i32::MAX)
}

pub fn has_sys_admin() -> bool {
    geteuid().is_root() && capabilities(None).unwrap().effective.contains(CapabilitySet::SYS_ADMIN)
}

pub fn may_count() -> bool {
    needs("root, or kernel.perf_event_paranoid at 0", has_sys_admin() || paranoid() <= 0)
}

/// A folder that any user can read, with `config.yaml`. Commands run in it, with a control socket of its own.
pub struct Setup(TempDir);

impl Setup {
    pub fn new(config: &str) -> Self {
        let setup = Self(TempDir::new().unwrap());
        std::fs::set_permissions(setup.folder(), PermissionsExt::from_mode(0o777)).unwrap();
        setup.write("config.yaml", config);
        setup
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// Replaces the file at once.
    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let (draft, path) = (self.folder().join("draft"), self.folder().join(name));
        std::fs::write(&draft, text).unwrap();
        std::fs::set_permissions(&draft, PermissionsExt::from_mode(0o755)).unwrap();
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::rename(draft, &path).unwrap();
        path
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_of(BINARY.as_ref(), arguments)
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    pub fn serve(&self, arguments: &[&str]) -> Server {
        Server::start(&mut self.command(arguments))
    }

    /// Without privileges. The build folder may be closed to that user, so it runs a copy.
    pub fn unprivileged(&self, arguments: &[&str]) -> Command {
        let copy = self.folder().join("papi-exporter");
        if !copy.exists() {
            // By another process: a file that this one had open for writing during a fork could not be run.
            Output::of(Command::new("install").arg(BINARY).arg(&copy)).success();
        }
        let mut command = self.command_of(&copy, arguments);
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn command_of(&self, program: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder())
            .args(["-c", "config.yaml", "--control.socket=control.sock"])
            .args(arguments);
        command
    }
}
