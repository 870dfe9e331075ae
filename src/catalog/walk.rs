//! Computes values that depend on each other, without recursion: definitions may nest to any depth.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

pub enum Attempt<K, V> {
    Done(V),
    /// Try again once these are known.
    Needs(Vec<K>),
}

/// Puts the value of `root` into `known`, after those that it needs. The error is a cycle: each key
/// in it needs the next, and the last needs the first.
pub fn settle<K: Clone + Eq + Hash, V>(
    root: K,
    known: &mut HashMap<K, V>,
    mut attempt: impl FnMut(&K, &HashMap<K, V>) -> Attempt<K, V>,
) -> Result<(), Vec<K>> {
    let mut stack = vec![root];
    let (mut path, mut on_path) = (Vec::new(), HashSet::new());
    while let Some(key) = stack.pop() {
        if known.contains_key(&key) {
            continue;
        }
        if on_path.insert(key.clone()) {
            path.push(key.clone());
        }
        match attempt(&key, known) {
            Attempt::Done(value) => {
                on_path.remove(&key);
                path.pop();
                known.insert(key, value);
            }
            Attempt::Needs(needed) => {
                if let Some(again) = needed.iter().find(|key| on_path.contains(key)) {
                    return Err(path.into_iter().skip_while(|key| key != again).collect());
                }
                stack.push(key);
                stack.extend(needed.into_iter().rev());
            }
        }
    }
    Ok(())
}
