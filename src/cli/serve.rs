//! The default command: serve and push until SIGTERM or SIGINT.

use std::time::Duration;

use rustix::thread::CapabilitySet;
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};

use super::reload::{Files, Reloader, read_config, read_web_config, trim_heap};
use super::ticker::Ticker;
use super::{Error, Flags, listen};
use crate::control;
use crate::export::{Exporter, ProcessMeter, Pusher, WebServer};
use crate::scheduler::{Scheduler, TICK};
use crate::source::{descriptor_limit, limit_capabilities};

/// GPUs that take longer to answer join a later scrape.
const GPU_PATIENCE: Duration = Duration::from_secs(1);
/// With fewer, the runtime and the sockets leave none for a scrape.
const LEAST_DESCRIPTORS: u64 = 20;

pub fn run(flags: &Flags) -> Result<(), Error> {
    end_on_panic();
    if descriptor_limit() < LEAST_DESCRIPTORS {
        let limit = descriptor_limit();
        return Err(Error::Failed(format!(
            "the limit on open files is {limit}; raise it with `ulimit -n` or LimitNOFILE="
        )));
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(serve(flags));
    // Dropping the tasks would end their leases, and so reopen the counters.
    std::mem::forget(runtime);
    outcome
}

/// A task that panics would leave the others serving, or pushing, without it.
pub fn end_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
}

async fn serve(flags: &Flags) -> Result<(), Error> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = signal(SignalKind::hangup())?;
    let (process, ticker) = (ProcessMeter::default(), Ticker::every(TICK)?);
    let (mut config_files, mut web_files) = (Files::default(), Files::default());
    let (config, destination) = read_config(flags, &mut config_files.stamps)?;
    let web = read_web_config(flags, &mut web_files.stamps)?;
    let scheduler = flags.start_counting(config, GPU_PATIENCE)?;
    let listener = flags.listen_address.bind().await?;
    let (socket, commands) = listen::control_socket(flags)?.unzip();
    limit_capabilities(CapabilitySet::empty());

    let scheme = if web.tls.is_some() { "https" } else { "http" };
    let served = listener.as_ref().map(|listener| listener.local_addr()).transpose()?;
    let served = served.map(|address| format!("serves them at {scheme}://{address}/metrics"));
    let pushed = destination.as_ref().map(|destination| format!("pushes them to {}", destination.otlp));
    tracing::info!(
        "papi-exporter {} has {} series from {} counters, and {}",
        env!("CARGO_PKG_VERSION"),
        scheduler.plan().series(),
        scheduler.plan().descriptors(),
        served.into_iter().chain(pushed).collect::<Vec<_>>().join(" and ")
    );
    let exporter = Exporter::new(scheduler, process);
    let server = WebServer::new(exporter.clone(), web);
    let pusher =
        destination.map(|destination| Pusher::start(exporter.clone(), destination, true)).transpose()?;
    let accepting = listener.map(|listener| tokio::spawn(server.clone().accept(listener)));
    commands.map(|listener| tokio::spawn(control::serve(listener, exporter.clone())));

    trim_heap();
    _ = sd_notify::notify(&[NotifyState::Ready]);

    let mut reloader = Reloader {
        flags,
        exporter: exporter.clone(),
        server: server.clone(),
        pusher,
        config_files,
        web_files,
    };
    loop {
        tokio::select! {
            ticked = ticker.tick() => {
                ticked?;
                exporter.scheduler().tick();
                server.tick();
                reloader.follow(false).await;
            }
            _ = hangup.recv() => reloader.follow(true).await,
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        }
    }
    tracing::info!("stopping");
    accepting.inspect(|task| task.abort());
    let pushing = reloader.pusher.map(|pusher| pusher.finish(exporter.observe(Scheduler::fresh_snapshot)));
    server.finish().await;
    if let Some(pushing) = pushing {
        pushing.await;
    }
    drop(socket);
    Ok(())
}
