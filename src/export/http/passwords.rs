//! Basic authentication. bcrypt runs until a user's password is known, and never after: from then on any
//! other password is wrong, so a flood of them costs nothing.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::header::HeaderValue;
use ring::digest::{SHA256, digest};
use tokio::time::Instant;

/// Every refusal takes this long, which slows guessing and hides whether the user exists.
const REFUSAL: Duration = Duration::from_secs(1);
/// bcrypt ignores the rest of a password.
const SIGNIFICANT_BYTES: usize = 72;

type Queue = tokio::sync::Mutex<()>;

#[derive(Default)]
pub struct Passwords {
    /// For each hash, the digest of the password that fits it.
    known: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    /// One check at a time. Each address has one place in this queue, and its own queue for that.
    turn: Arc<Queue>,
    queues: Mutex<HashMap<IpAddr, Weak<Queue>>>,
}

impl Passwords {
    pub async fn accepts(
        &self,
        users: &HashMap<String, String>,
        header: Option<&HeaderValue>,
        from: IpAddr,
    ) -> bool {
        if users.is_empty() {
            return true;
        }
        // A browser's first request has no password, and is no guess.
        let Some((user, password)) = header.and_then(credentials) else { return false };
        let refusal = Instant::now() + REFUSAL;
        let is_right = match users.get(&user) {
            Some(hash) => self.fits(hash, password, from).await,
            None => false,
        };
        if !is_right {
            tokio::time::sleep_until(refusal).await;
        }
        is_right
    }

    pub fn retain(&self, users: &HashMap<String, String>) {
        lock(&self.known).retain(|known, _| users.values().any(|hash| hash == known));
    }

    async fn fits(&self, hash: &str, mut password: Vec<u8>, from: IpAddr) -> bool {
        password.truncate(SIGNIFICANT_BYTES);
        // Salted, so the time that a comparison of digests takes tells nothing.
        let given = digest(&SHA256, &[hash.as_bytes(), &password].concat()).as_ref().to_vec();
        let verdict = || lock(&self.known).get(hash).map(|known| *known == given);
        if let Some(verdict) = verdict() {
            return verdict;
        }
        let queue = self.queue_of(from);
        let _place = queue.lock().await;
        let turn = self.turn.clone().lock_owned().await;
        if verdict().is_none() {
            // It runs to its end even if the client leaves, and so serves the next try.
            let (known, hash, given) = (self.known.clone(), hash.to_owned(), given.clone());
            let check = move || {
                if bcrypt::verify(password, &hash).unwrap_or(false) {
                    lock(&known).insert(hash, given);
                }
                drop(turn);
            };
            _ = tokio::task::spawn_blocking(check).await;
        }
        verdict().unwrap_or(false)
    }

    fn queue_of(&self, address: IpAddr) -> Arc<Queue> {
        let mut queues = lock(&self.queues);
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(&address).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(address, Arc::downgrade(&queue));
        queue
    }
}

/// RFC 7617.
fn credentials(header: &HeaderValue) -> Option<(String, Vec<u8>)> {
    let (_, encoded) =
        header.to_str().ok()?.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
    let pair = STANDARD.decode(encoded.trim()).ok()?;
    let colon = pair.iter().position(|&byte| byte == b':')?;
    Some((str::from_utf8(&pair[..colon]).ok()?.to_owned(), pair[colon + 1..].to_vec()))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic ends the process")
}
