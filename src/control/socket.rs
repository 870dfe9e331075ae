//! The socket's file, whose mode decides who may pause the exporter.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, PermissionsExt, chown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use rustix::fs::Mode;
use rustix::process::umask;

/// Dropping it removes the file.
pub struct ControlSocket {
    path: PathBuf,
    inode: u64,
}

impl ControlSocket {
    /// For root, the exporter's own user and `group`.
    pub fn bind(path: &Path, group: Option<u32>) -> io::Result<(Self, UnixListener)> {
        if let Ok(found) = fs::symlink_metadata(path) {
            match UnixStream::connect(path) {
                _ if !found.file_type().is_socket() => return Err(io::Error::other("it is not a socket")),
                Ok(_) => return Err(io::Error::other("another exporter listens there")),
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path)?,
                Err(error) => return Err(error),
            }
        }
        let mask = umask(Mode::from_raw_mode(0o022));
        let made = DirBuilder::new().recursive(true).mode(0o755).create(path.parent().unwrap_or(path));
        // It is never open to others, not even for a moment.
        umask(Mode::from_raw_mode(0o177));
        let bound = made.and_then(|()| UnixListener::bind(path));
        umask(mask);
        let listener = bound?;
        let socket = Self { path: path.to_owned(), inode: fs::metadata(path)?.ino() };
        if let Some(group) = group {
            chown(path, None, Some(group))
                .map_err(|_| io::Error::other(format!("the exporter's user is not in the group {group}")))?;
            fs::set_permissions(path, Permissions::from_mode(0o660))?;
        }
        listener.set_nonblocking(true)?;
        Ok((socket, listener))
    }
}

impl Drop for ControlSocket {
    fn drop(&mut self) {
        if fs::metadata(&self.path).is_ok_and(|file| file.ino() == self.inode) {
            _ = fs::remove_file(&self.path);
        }
    }
}
