//! Reads the small files of sysfs and procfs. Kernels differ in which exist, so a missing one is `None`.

use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, path: impl AsRef<Path>) -> Self {
        Self(self.0.join(path))
    }

    pub fn text(&self, file: &str) -> Option<String> {
        let bytes = fs::read(self.0.join(file)).ok()?;
        // Some kernels end their CPU lists with a NUL.
        Some(
            String::from_utf8_lossy(&bytes).trim_matches(|c: char| c.is_whitespace() || c == '\0').to_owned(),
        )
    }

    pub fn parse<T: FromStr>(&self, file: &str) -> Option<T> {
        self.text(file)?.parse().ok()
    }

    /// The names in this folder, sorted.
    pub fn entries(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// The numbers of the entries called `prefix` and a number, sorted.
    pub fn numbered(&self, prefix: &str) -> Vec<u32> {
        let mut ids: Vec<_> =
            self.entries().iter().filter_map(|name| name.strip_prefix(prefix)?.parse().ok()).collect();
        ids.sort_unstable();
        ids
    }
}
