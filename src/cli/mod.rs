//! The command line: one file for each command.

mod check;
mod child;
mod devices;
mod doctor;
mod gpu_helper;
mod import;
mod list;
mod listen;
mod logging;
mod manual;
mod once;
mod output;
mod pause;
mod reload;
mod serve;
mod stat;
mod survey;
mod ticker;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
pub use serve::end_on_panic;

use crate::config::{self, Config, Diagnostic, Stamps};
use crate::host::{Host, NoCpus};
use crate::scheduler::Scheduler;
use crate::source::{GpuSource, Perf, SystemClock, write_cuda_attributes};

/// This program, even after an upgrade has replaced its file.
const OWN_PROGRAM: &str = "/proc/self/exe";
/// How long a command waits for the GPUs' drivers, which may have to wake them first.
const GPU_PATIENCE: Duration = Duration::from_secs(10);

/// Hardware performance counters as Prometheus metrics. Without a command, it serves them.
#[derive(Parser)]
#[command(version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
struct Flags {
    /// The YAML config; without one, the set `default` is exported
    #[arg(short = 'c', long = "config.file", value_name = "FILE", global = true)]
    config_file: Option<PathBuf>,
    /// Where to serve; `:10137` listens on every interface, and `none` only pushes
    #[arg(
        long = "web.listen-address",
        value_name = "HOST:PORT",
        default_value = "127.0.0.1:10137",
        global = true
    )]
    listen_address: listen::ListenAddress,
    /// TLS and basic authentication, in the format of Prometheus's exporter-toolkit
    #[arg(long = "web.config.file", value_name = "FILE", global = true)]
    web_config_file: Option<PathBuf>,
    /// The socket that `pause` and `resume` reach the exporter on [default: /run/papi-exporter/control.sock]
    #[arg(long = "control.socket", value_name = "FILE", global = true)]
    control_socket: Option<PathBuf>,
    /// The group that may pause the exporter, besides root
    #[arg(long = "control.group", value_name = "GROUP", global = true, value_parser = listen::group_id)]
    control_group: Option<u32>,
    /// A label for every series, which outranks the config's; it may be repeated
    #[arg(long = "label", value_name = "NAME=VALUE", global = true)]
    labels: Vec<String>,
    /// The folder that holds the machine's sys/ and proc/
    #[arg(long = "path.rootfs", value_name = "FOLDER", default_value = "/", global = true)]
    rootfs: PathBuf,
    #[command(flatten)]
    log: logging::Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Count for a moment, print one scrape and exit
    Once(once::Flags),
    /// Validate the config and show what would be counted
    Check(check::Flags),
    /// Show the presets and library metrics on this machine, or the names given
    List(list::Flags),
    /// Show the CPUs, caches, NUMA nodes, PMUs and GPUs
    Devices(survey::Flags),
    /// Find out why counters cannot be opened, and how to fix it
    Doctor,
    /// Count one command or process, with its threads and children
    Stat(stat::Flags),
    /// Free the running exporter's counters and GPUs for a command, or for a time
    Pause(pause::Flags),
    /// End a pause that was taken with --lease
    Resume(pause::ResumeFlags),
    /// Print a PAPI user events file as a config
    Import(import::Flags),
    /// Print the config's JSON Schema, for editors
    Schema,
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    ManPages { folder: PathBuf },
    #[command(hide = true)]
    GpuHelper(gpu_helper::Flags),
    #[command(hide = true)]
    CudaHelper,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Config(#[from] Diagnostic),
    #[error("error: {0}")]
    Root(#[from] NoCpus),
    #[error("error: {0}")]
    Io(#[from] io::Error),
    #[error("error: {0}")]
    Failed(String),
    /// The status of the user's command, which has said what it had to.
    #[error("")]
    Status(u8),
}

impl Error {
    fn from_status(status: u8) -> Result<(), Self> {
        if status == 0 { Ok(()) } else { Err(Self::Status(status)) }
    }
}

/// # Safety
///
/// The process must have one thread.
pub unsafe fn main() -> ExitCode {
    // SAFETY: the caller's promise.
    unsafe { crate::catalog::prepare_libpfm() };
    let Cli { command, flags } = Cli::parse();
    logging::start(&flags.log);
    // The helper's threads share the standard output, so it must not be locked here.
    if let Some(Command::GpuHelper(own)) = &command {
        gpu_helper::run(&flags, own);
    }
    let out = &mut io::BufWriter::new(io::stdout().lock());
    let outcome = match command {
        None => serve::run(&flags),
        Some(Command::Once(own)) => once::run(&flags, &own, out),
        Some(Command::Check(own)) => {
            check::run(&Flags { config_file: own.file.clone().or(flags.config_file), ..flags }, &own, out)
        }
        Some(Command::List(own)) => list::run(&flags, &own, out),
        Some(Command::Devices(own)) => devices::run(&flags, &own, out),
        Some(Command::GpuHelper(_)) => unreachable!("it does not return"),
        Some(Command::CudaHelper) => write_cuda_attributes(out).map_err(Error::from),
        Some(Command::Completions { shell }) => manual::completions(shell, out),
        Some(Command::ManPages { folder }) => manual::man_pages(&folder),
        Some(Command::Doctor) => doctor::run(&flags, out),
        Some(Command::Stat(own)) => stat::run(&flags, &own),
        Some(Command::Pause(own)) => pause::run(&flags, &own),
        Some(Command::Resume(own)) => pause::resume(&flags, &own),
        Some(Command::Import(own)) => import::run(&flags, &own, out),
        Some(Command::Schema) => out.write_all(config::json_schema().as_bytes()).map_err(Error::from),
    };
    let flushed = out.flush().map_err(Error::from);
    match outcome.and(flushed) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(Error::Status(status)) => ExitCode::from(status),
        Err(error) => {
            let _ = writeln!(io::stderr(), "{error}");
            ExitCode::from(if matches!(error, Error::Config(_) | Error::Root(_)) { 2 } else { 1 })
        }
    }
}

impl Flags {
    fn control_socket(&self) -> PathBuf {
        self.control_socket.clone().unwrap_or_else(|| crate::control::DEFAULT_SOCKET.into())
    }

    fn config(&self, stamps: &mut Stamps) -> Result<Arc<Config>, Diagnostic> {
        let config = self.config_file.as_deref().map(|path| Config::load_noting(path, stamps)).transpose()?;
        let mut config = config.unwrap_or_default();
        self.labels.iter().try_for_each(|label| config.add_label(label))?;
        Ok(config.into())
    }

    fn load(&self) -> Result<(Arc<Config>, Host), Error> {
        Ok((self.config(&mut Stamps::default())?, Host::read(&self.rootfs)?))
    }

    /// `patience` is how long the GPUs may hold up the start.
    fn start_counting(&self, config: Arc<Config>, patience: Duration) -> Result<Scheduler, Error> {
        let (host, gpus) = (Host::read(&self.rootfs)?, GpuSource::new(Path::new(OWN_PROGRAM), patience));
        Ok(Scheduler::start(config, host, Box::new(Perf), Box::new(SystemClock::default()), gpus)?)
    }
}
