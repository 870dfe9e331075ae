//! Applies the config and the web config to a running exporter, whenever their files change.

use std::sync::Arc;
use std::time::Duration;

use super::{Error, Flags};
use crate::config::{Config, Diagnostic, Otlp, Stamps, WebConfig};
use crate::export::{Destination, Exporter, Pusher, WebServer};
use crate::scheduler::Scheduler;
use crate::source::with_file_access;

/// A changed file must rest this long, so that one which is being written is not read.
const REST: Duration = Duration::from_millis(250);
const MAX_RESTS: u32 = 8;

/// The files behind one of the two configs.
#[derive(Default)]
pub struct Files {
    pub stamps: Stamps,
    has_failed: bool,
}

pub struct Reloader<'a> {
    pub flags: &'a Flags,
    pub exporter: Arc<Exporter>,
    pub server: Arc<WebServer>,
    pub pusher: Option<Pusher>,
    pub config_files: Files,
    pub web_files: Files,
}

/// The config, and where it says to push.
pub fn read_config(
    flags: &Flags,
    stamps: &mut Stamps,
) -> Result<(Arc<Config>, Option<Destination>), Diagnostic> {
    let config = flags.config(stamps)?;
    let destination =
        Otlp::resolve(config.otlp.as_ref())?.map(|otlp| Destination::new(otlp, stamps)).transpose()?;
    if destination.is_none() && flags.listen_address.is_none() {
        let help = "add `otlp:` to the config, or give --web.listen-address an address";
        return Err(Diagnostic::new("the exporter would neither serve nor push", help, None));
    }
    Ok((config, destination))
}

pub fn read_web_config(flags: &Flags, stamps: &mut Stamps) -> Result<WebConfig, Diagnostic> {
    Ok(flags
        .web_config_file
        .as_deref()
        .map(|path| WebConfig::load(path, stamps))
        .transpose()?
        .unwrap_or_default())
}

/// Planning takes a few times the memory that the plan keeps, and glibc would hold on to it.
pub fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it has no preconditions, and touches only free blocks.
    unsafe {
        libc::malloc_trim(0)
    };
}

impl Reloader<'_> {
    /// Reloads what has changed, or with `is_forced` both.
    pub async fn follow(&mut self, is_forced: bool) {
        let is_due = match is_forced {
            true => [true; 2],
            false => [self.config_files.has_changed().await, self.web_files.has_changed().await],
        };
        if is_due[0] {
            let outcome = self.reload_config();
            self.config_files.report("config", outcome);
            trim_heap();
        }
        if is_due[1] && self.flags.web_config_file.is_some() {
            let outcome = self.web_files.read(|stamps| read_web_config(self.flags, stamps));
            let outcome = outcome.and_then(|config| Ok(self.server.reconfigure(config)?));
            self.web_files.report("web config", outcome);
        }
        if is_due.contains(&true) {
            self.exporter.note_reload(self.config_files.has_failed || self.web_files.has_failed);
        }
    }

    fn reload_config(&mut self) -> Result<(), Error> {
        let (config, destination) = self.config_files.read(|stamps| read_config(self.flags, stamps))?;
        let last = self.pusher.is_some().then(|| self.exporter.observe(Scheduler::fresh_snapshot));
        self.exporter.scheduler().reload(config)?;
        self.pusher = match (self.pusher.take().zip(last), destination) {
            (Some((pusher, last)), Some(destination)) => {
                pusher.redirect(last, destination);
                Some(pusher)
            }
            (Some((pusher, last)), None) => {
                drop(pusher.finish(last));
                self.exporter.forget_pushes();
                None
            }
            (None, destination) => {
                destination.map(|to| Pusher::start(self.exporter.clone(), to, false)).transpose()?
            }
        };
        Ok(())
    }
}

impl Files {
    async fn has_changed(&mut self) -> bool {
        let mut rests = 0;
        // Only a file that seems changed, or is closed to this user, is worth raising a capability for.
        while rests < MAX_RESTS && !self.stamps.are_current() && with_file_access(|| self.stamps.renew()) {
            tokio::time::sleep(REST).await;
            rests += 1;
        }
        rests > 0
    }

    fn read<T>(&mut self, read: impl FnOnce(&mut Stamps) -> Result<T, Diagnostic>) -> Result<T, Error> {
        self.stamps.begin_reload();
        Ok(with_file_access(|| read(&mut self.stamps))?)
    }

    fn report(&mut self, name: &str, outcome: Result<(), Error>) {
        self.has_failed = outcome.is_err();
        match outcome {
            Ok(()) => tracing::info!("reloaded the {name}"),
            Err(error) => tracing::error!("keeping the old {name}: {error}"),
        }
    }
}
