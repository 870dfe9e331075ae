//! `pause` and `resume`: have a running exporter let go of the counters and the GPUs.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::Error;
use super::child::Runner;
use crate::control::{ControlError, Request, Source, ask};

const LONGEST_LEASE: Duration = Duration::from_secs(366 * 24 * 3600);
/// Between looks for an exporter that has started or restarted.
const RECONNECT: Duration = Duration::from_millis(250);

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    /// Free only the counters, or only the GPUs
    #[arg(long, value_name = "SOURCE", ignore_case = true)]
    only: Option<Source>,
    /// Pause until `resume NAME`, and return at once
    #[arg(long, value_name = "NAME", requires = "time", conflicts_with = "command", value_parser = lease_name)]
    lease: Option<String>,
    /// The longest that the lease lasts
    #[arg(long = "for", value_name = "TIME", requires = "lease", conflicts_with = "command", value_parser = lease_time)]
    time: Option<Duration>,
    /// The command to run in the pause
    #[arg(value_name = "COMMAND", required_unless_present = "lease", trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Args)]
#[group(skip)]
pub struct ResumeFlags {
    /// The name given to `pause --lease`
    #[arg(value_parser = lease_name)]
    name: String,
}

pub fn run(flags: &super::Flags, own: &Flags) -> Result<(), Error> {
    let (socket, only) = (flags.control_socket(), own.only);
    if let (Some(name), Some(time)) = (own.lease.clone(), own.time) {
        return unless_absent(ask(&socket, &Request::Lease { name, only, time })).map(drop);
    }
    let request = Request::Hold { only };
    let connection = unless_absent(ask(&socket, &request))?.map(|(connection, _)| connection);
    let hold = || _ = std::thread::spawn(move || hold(connection, socket, request));
    Error::from_status(Runner::new().run(&own.command, hold)?.status)
}

pub fn resume(flags: &super::Flags, own: &ResumeFlags) -> Result<(), Error> {
    let reply = unless_absent(ask(&flags.control_socket(), &Request::Resume { name: own.name.clone() }))?;
    if let Some((_, false)) = reply {
        _ = writeln!(io::stderr(), "note: there is no lease {}; it may have run out", own.name);
    }
    Ok(())
}

/// Without an exporter the counters are free, and a failing prolog would drain the node.
fn unless_absent<T>(outcome: Result<T, ControlError>) -> Result<Option<T>, Error> {
    match outcome {
        Err(absent @ ControlError::NoExporter(_)) => {
            _ = writeln!(io::stderr(), "note: {absent}; if one runs, give its --control.socket");
            Ok(None)
        }
        outcome => outcome.map(Some).map_err(|error| Error::Failed(error.to_string())),
    }
}

/// Keeps the pause until this process ends, through restarts of the exporter.
fn hold(mut connection: Option<UnixStream>, socket: PathBuf, request: Request) {
    loop {
        match &mut connection {
            Some(open) => _ = open.read(&mut [0]),
            None => std::thread::sleep(RECONNECT),
        }
        connection = ask(&socket, &request).ok().map(|(connection, _)| connection);
    }
}

fn lease_name(text: &str) -> Result<String, &'static str> {
    let is_sound = (1..=128).contains(&text.len()) && !text.contains(char::is_control);
    is_sound.then(|| text.to_owned()).ok_or("a name has 1 to 128 bytes, on one line")
}

fn lease_time(text: &str) -> Result<Duration, &'static str> {
    let time = humantime::parse_duration(&text.to_ascii_lowercase()).ok();
    time.filter(|time| !time.is_zero() && *time <= LONGEST_LEASE)
        .ok_or("write a time of up to 366d, such as 90m or 2h")
}
