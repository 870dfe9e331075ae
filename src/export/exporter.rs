//! What scrapes, pushes and the operator's commands share.

use std::sync::{Arc, Mutex, MutexGuard};

use super::{Bodies, Process, ProcessMeter};
use crate::scheduler::{Scheduler, Snapshot};

pub struct Exporter {
    scheduler: Mutex<Scheduler>,
    process: ProcessMeter,
    service: Mutex<Service>,
    bodies: Mutex<Bodies>,
}

/// How the running exporter fares.
#[derive(Clone, Copy, Debug, Default)]
pub struct Service {
    pub has_reload_failed: bool,
    /// When the config in use was read, in seconds since the Unix epoch.
    pub loaded_at: f64,
    pub pushes: Option<Pushes>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Pushes {
    pub tried: u64,
    pub failed: u64,
    pub points: u64,
    pub succeeded_at: Option<f64>,
}

/// All that one scrape or push carries.
#[derive(Clone, Debug)]
pub struct Observation {
    pub snapshot: Arc<Snapshot>,
    pub process: Process,
    /// Absent for a single reading.
    pub service: Option<Service>,
}

impl Exporter {
    pub fn new(scheduler: Scheduler, process: ProcessMeter) -> Arc<Self> {
        let service = Service { loaded_at: super::process::unix_time(), ..Service::default() };
        Arc::new(Self {
            scheduler: scheduler.into(),
            process,
            service: service.into(),
            bodies: Mutex::default(),
        })
    }

    pub fn scheduler(&self) -> MutexGuard<'_, Scheduler> {
        self.scheduler.lock().expect("a panic ends the process")
    }

    /// `read` is [`Scheduler::snapshot`], or its like.
    pub fn observe(&self, read: fn(&mut Scheduler) -> Arc<Snapshot>) -> Observation {
        let snapshot = read(&mut self.scheduler());
        Observation { snapshot, process: self.process.read(), service: Some(*self.service()) }
    }

    pub fn note_reload(&self, has_failed: bool) {
        let mut service = self.service();
        service.has_reload_failed = has_failed;
        if !has_failed {
            service.loaded_at = super::process::unix_time();
        }
    }

    pub fn forget_pushes(&self) {
        self.service().pushes = None;
    }

    pub(super) fn bodies(&self) -> MutexGuard<'_, Bodies> {
        self.bodies.lock().expect("a panic ends the process")
    }

    pub(super) fn service(&self) -> MutexGuard<'_, Service> {
        self.service.lock().expect("a panic ends the process")
    }
}
