//! The default command: serve until SIGTERM or SIGINT.

use std::future::IntoFuture;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use super::{Error, Flags};
use crate::export::{Exporter, ProcessMeter};
use crate::scheduler::TICK;

/// How long scrapes under way may take to finish at exit.
const GRACE: Duration = Duration::from_secs(1);

/// GPUs that take longer to answer join a later scrape.
const GPU_PATIENCE: Duration = Duration::from_secs(1);

/// The addresses to try, in order.
#[derive(Clone, Debug)]
pub struct ListenAddress(Vec<SocketAddr>);

impl FromStr for ListenAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(port) = text.strip_prefix(':').and_then(|port| port.parse().ok()) {
            return Ok(Self(vec![
                (Ipv6Addr::UNSPECIFIED, port).into(),
                (Ipv4Addr::UNSPECIFIED, port).into(),
            ]));
        }
        let addresses =
            text.to_socket_addrs().map_err(|error| format!("{error}; write 127.0.0.1:10137 or :10137"))?;
        Ok(Self(addresses.collect()))
    }
}

pub fn run(flags: &Flags) -> Result<(), Error> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve(flags))
}

async fn serve(flags: &Flags) -> Result<(), Error> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let process = ProcessMeter::default();
    let scheduler = flags.start_counting(GPU_PATIENCE)?;
    let (series, descriptors) = (scheduler.plan().series(), scheduler.plan().descriptors());
    let exporter = Exporter::new(scheduler, process);
    let addresses = flags.listen_address.0.as_slice();
    let listener = TcpListener::bind(addresses).await.map_err(|error| cannot_listen(addresses, &error))?;
    tracing::info!(
        "papi-exporter {} serves {series} series from {descriptors} counters at http://{}/metrics",
        env!("CARGO_PKG_VERSION"),
        listener.local_addr()?
    );

    let (stop, stopped) = oneshot::channel::<()>();
    let server =
        axum::serve(listener, exporter.router()).with_graceful_shutdown(async { drop(stopped.await) });
    let server = tokio::spawn(server.into_future());
    loop {
        tokio::select! {
            () = tokio::time::sleep(TICK) => exporter.scheduler().tick(),
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        }
    }
    tracing::info!("stopping");
    drop(stop);
    drop(tokio::time::timeout(GRACE, server).await);
    Ok(())
}

fn cannot_listen(addresses: &[SocketAddr], error: &io::Error) -> Error {
    let advice = match error.kind() {
        ErrorKind::AddrInUse => {
            "stop the program that has the port, or choose another with --web.listen-address"
        }
        _ => "give --web.listen-address an address of this machine, and a port above 1023",
    };
    let address = addresses.last().map(SocketAddr::to_string).unwrap_or_default();
    Error::Failed(format!("cannot listen on {address}: {error}; {advice}"))
}
