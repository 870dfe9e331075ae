//! Bounds what clients can hold: connections, time, and responses that they do not read.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::task::AbortHandle;

/// From connecting to the first request that is let in.
const FIRST_REQUEST: Duration = Duration::from_secs(10);
/// From a request to the end of its response.
const RESPONSE: Duration = Duration::from_secs(30);
/// Between requests: a little over Prometheus's default interval.
const IDLE: Duration = Duration::from_secs(75);
const MAX_UNSENT_BYTES: usize = 64 << 20;
/// Responses up to this size are not worth a look at the others.
const SMALL_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Connections(Mutex<Vec<(Arc<Activity>, AbortHandle)>>);

pub struct Activity(Mutex<State>);

#[derive(Clone, Copy)]
struct State {
    /// Of the last request that was let in, or else of connecting.
    since: Instant,
    has_asked: bool,
    address: IpAddr,
    unsent_bytes: usize,
}

/// A body that is held until the kernel has taken all of it.
struct Unsent(Bytes, Arc<Activity>);

impl Connections {
    /// Makes room by closing another, since refusing would let stalled clients lock the scraper out.
    pub fn admit(&self, room: usize, address: IpAddr, start: impl FnOnce(Arc<Activity>) -> AbortHandle) {
        let mut open = self.open();
        while open.len() >= room {
            // Newcomers get half of the room, so that they neither displace a scraper nor each other at once.
            let mut newcomers: HashMap<_, usize> = HashMap::new();
            for state in open.iter().map(|(activity, _)| *activity.state()).filter(|state| !state.has_asked) {
                *newcomers.entry(state.address).or_default() += 1;
            }
            let crowd = newcomers
                .iter()
                .max_by_key(|(_, count)| **count)
                .filter(|_| newcomers.values().sum::<usize>() * 2 > room);
            close_oldest(&mut open, |state| {
                crowd.map_or(state.has_asked, |(&address, _)| !state.has_asked && state.address == address)
            });
        }
        let activity = Arc::new(Activity(
            State { since: Instant::now(), has_asked: false, address, unsent_bytes: 0 }.into(),
        ));
        open.push((activity.clone(), start(activity)));
    }

    /// Closes the slowest readers if `body` makes too much to hold.
    pub fn track(&self, activity: &Arc<Activity>, body: Bytes) -> Bytes {
        if body.len() > SMALL_BYTES {
            let mut open = self.open();
            let unsent = |open: &[(Arc<Activity>, _)]| {
                open.iter().map(|(activity, _)| activity.state().unsent_bytes).sum::<usize>()
            };
            while unsent(&open) > MAX_UNSENT_BYTES.max(2 * body.len()) {
                close_oldest(&mut open, |state| state.unsent_bytes > 0);
            }
        }
        activity.state().unsent_bytes += body.len();
        Bytes::from_owner(Unsent(body, activity.clone()))
    }

    pub fn close_overdue(&self) {
        for (activity, task) in self.open().iter() {
            let state = *activity.state();
            let allowed = match state {
                State { has_asked: false, .. } => FIRST_REQUEST,
                State { unsent_bytes: 1.., .. } => RESPONSE,
                _ => IDLE,
            };
            if state.since.elapsed() > allowed {
                task.abort();
            }
        }
    }

    pub fn is_sending(&self) -> bool {
        self.open().iter().any(|(activity, _)| activity.state().unsent_bytes > 0)
    }

    fn open(&self) -> MutexGuard<'_, Vec<(Arc<Activity>, AbortHandle)>> {
        let mut open = self.0.lock().expect("a panic ends the process");
        open.retain(|(_, task)| !task.is_finished());
        open
    }
}

/// The oldest that fits, or else the oldest.
fn close_oldest(open: &mut Vec<(Arc<Activity>, AbortHandle)>, fits: impl Fn(&State) -> bool) {
    let states = open.iter().map(|(activity, _)| *activity.state()).enumerate();
    if let Some((index, _)) = states.min_by_key(|(_, state)| (!fits(state), state.since)) {
        open.swap_remove(index).1.abort();
    }
}

impl Activity {
    pub fn note_request(&self) {
        let mut state = self.state();
        (state.since, state.has_asked) = (Instant::now(), true);
    }

    /// It gains time, but no rank over those that were let in.
    pub fn note_probe(&self) {
        self.state().since = Instant::now();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("a panic ends the process")
    }
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.1.state().unsent_bytes -= self.0.len();
    }
}
