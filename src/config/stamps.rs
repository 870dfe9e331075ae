//! Notices that a file has changed since it was read.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::load::read_text;
use super::{Diagnostic, Text};

/// The device, inode, size and time of the last change. Links are followed, so a swapped one shows.
type Stamp = Option<(u64, u64, u64, i64, i64)>;

/// The files that were read, or were looked for in vain.
#[derive(Debug, Default)]
pub struct Stamps {
    files: Vec<(PathBuf, Stamp)>,
    is_reload: bool,
    /// Those that have ever had any text.
    filled: HashSet<PathBuf>,
}

impl Stamps {
    /// Before the files are read again. From now on what could pass for an empty config is refused: a pipe, and a file
    /// that has lost its text, as when a template failed or the disk is full.
    pub fn begin_reload(&mut self) {
        (self.files, self.is_reload) = (Vec::new(), true);
    }

    pub(super) fn read(&mut self, path: &Path, mention: &Text) -> Result<String, Diagnostic> {
        self.note(path);
        if self.is_reload && path.metadata().is_ok_and(|file| !file.is_file()) {
            return Err(mention.error(
                format!("{} is not a file, and cannot be read again", path.display()),
                "name a regular file",
            ));
        }
        let text = read_text(path, mention)?;
        if !text.trim().is_empty() {
            self.filled.insert(path.to_owned());
        } else if self.filled.contains(path) {
            return Err(mention.error(
                format!("{} has become empty", path.display()),
                "if that is meant, write a comment in it",
            ));
        }
        Ok(text)
    }

    /// Call it before reading, so that a change meanwhile is not missed.
    pub(super) fn note(&mut self, path: &Path) {
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => {
                let entries = fs::read_dir(path).into_iter().flatten().flatten();
                self.files.extend(entries.map(|entry| (entry.path(), stamp(&entry.path()))));
            }
            Ok(metadata) if !metadata.is_file() => return,
            _ => {}
        }
        self.files.push((path.to_owned(), stamp(path)));
    }

    pub fn are_current(&self) -> bool {
        self.files.iter().all(|(path, known)| stamp(path) == *known)
    }

    /// Whether a file has changed since the last call, or since it was read.
    pub fn renew(&mut self) -> bool {
        self.files.iter_mut().fold(false, |changed, (path, known)| {
            let now = stamp(path);
            changed | (std::mem::replace(known, now) != now)
        })
    }
}

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}
