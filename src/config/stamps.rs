//! Notices that a file has changed since it was read.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The device, inode, size and time of the last change. Links are followed, so a swapped one shows.
type Stamp = Option<(u64, u64, u64, i64, i64)>;

/// The files that were read, or were looked for in vain.
#[derive(Debug, Default)]
pub struct Stamps {
    files: Vec<(PathBuf, Stamp)>,
    /// A pipe is empty the second time, and would pass for an empty config.
    pub pipe: Option<PathBuf>,
}

impl Stamps {
    /// Call it before reading, so that a change meanwhile is not missed.
    pub(super) fn note(&mut self, path: &Path) {
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => {
                let entries = fs::read_dir(path).into_iter().flatten().flatten();
                self.files.extend(entries.map(|entry| (entry.path(), stamp(&entry.path()))));
            }
            Ok(metadata) if !metadata.is_file() => return self.pipe = Some(path.to_owned()),
            _ => {}
        }
        self.files.push((path.to_owned(), stamp(path)));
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
