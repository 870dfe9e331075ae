//! The exporter's own server on a scripted machine, whose time passes as this one's does.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use papi_exporter::config::WebConfig;
use papi_exporter::export::{Exporter, ProcessMeter, WebServer};
use papi_exporter::source::{Clock, GpuSource};

use super::machine::Machine;
use super::nvidia_double;
use super::program::BINARY;
use super::scripted::Rig;

/// It ends when this is dropped.
pub struct Live {
    pub address: String,
    pub exporter: Arc<Exporter>,
    _machine: Machine,
    _runtime: tokio::sync::oneshot::Sender<()>,
}

impl Live {
    pub fn serve(rig: Rig) -> Self {
        let (clock, listener) = (rig.clock(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let (address, exporter) = (
            listener.local_addr().unwrap().to_string(),
            Exporter::new(rig.scheduler, ProcessMeter::default()),
        );
        let (server, (stop, stopped)) =
            (WebServer::new(exporter.clone(), WebConfig::default()), tokio::sync::oneshot::channel());
        let run = async move {
            listener.set_nonblocking(true).unwrap();
            tokio::spawn(server.accept(tokio::net::TcpListener::from_std(listener).unwrap()));
            tokio::spawn(async move {
                let (began, offset) = (Instant::now(), clock.now());
                loop {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                    clock.sleep((offset + began.elapsed()).saturating_sub(clock.now()));
                }
            });
            _ = stopped.await;
        };
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(run)
        });
        Self { address, exporter, _machine: rig.machine, _runtime: stop }
    }
}

/// Gives `machine` the eight GPUs of NVML's double, on which the processes 100 to 107 compute.
pub fn gpus(machine: &Machine) -> GpuSource {
    nvidia_double::add_cards(machine);
    let variables =
        nvidia_double::variables(machine.root()).map(|(name, value)| format!("{name}='{}'", value.display()));
    let helper =
        machine.write("helper", &format!("#!/bin/sh\n{} exec '{BINARY}' \"$@\"\n", variables.join(" ")));
    std::fs::set_permissions(&helper, PermissionsExt::from_mode(0o755)).unwrap();
    GpuSource::new(&helper, Duration::from_secs(30))
}
