//! Asks a running exporter.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Reply, Request};

/// The kernel takes about 60 ms to close each tracepoint.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    #[error("no exporter listens on {}", .0.display())]
    NoExporter(PathBuf),
    #[error("this user may not use {}; run as root, or join the group given to the exporter as --control.group", .0.display())]
    Denied(PathBuf),
    #[error("the exporter at {} did not answer: {}; see its log", .0.display(), .1)]
    Broken(PathBuf, io::Error),
    #[error("the exporter refused: {0}")]
    Refused(String),
}

/// Returns once the request has taken effect, with the connection and whether it had any.
pub fn ask(socket: &Path, request: &Request) -> Result<(UnixStream, bool), ControlError> {
    let mut stream = UnixStream::connect(socket).map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::ConnectionRefused => ControlError::NoExporter(socket.into()),
        ErrorKind::PermissionDenied => ControlError::Denied(socket.into()),
        _ => ControlError::Broken(socket.into(), error),
    })?;
    let reply = exchange(&mut stream, request).map_err(|error| match error.kind() {
        // It was just ending, and its counters with it.
        ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => {
            ControlError::NoExporter(socket.into())
        }
        _ => ControlError::Broken(socket.into(), error),
    })?;
    Ok((stream, reply.map_err(ControlError::Refused)?))
}

fn exchange(stream: &mut UnixStream, request: &Request) -> io::Result<Reply> {
    stream.write_all((serde_json::to_string(request)? + "\n").as_bytes())?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut line = String::new();
    BufReader::new(&*stream).read_line(&mut line)?;
    stream.set_read_timeout(None)?;
    Ok(serde_json::from_str(&line)?)
}
