//! Packs one PMU's events into groups, and predicts how the kernel shares the counters among them.

use std::cmp::Reverse;
use std::collections::HashMap;

/// Of the groups so far, so that thousands of events take no quadratic time.
const MOST_TRIED: usize = 64;

/// Splits `events` into few groups that each fit. The events of a bundle stay together where they
/// fit, earlier bundles first.
pub fn pack(events: &[usize], bundles: &[Vec<usize>], fits: impl Fn(&[usize]) -> bool) -> Vec<Vec<usize>> {
    let mut clusters: Vec<_> = events.iter().map(|&event| vec![event]).collect();
    let mut cluster_of: HashMap<_, _> = events.iter().copied().zip(0..).collect();
    for bundle in bundles {
        let mut growing: Option<usize> = None;
        for event in bundle {
            let Some(&cluster) = cluster_of.get(event) else { continue };
            let target = *growing.get_or_insert(cluster);
            if target != cluster && fits(&[&clusters[target][..], &clusters[cluster]].concat()) {
                let moved = std::mem::take(&mut clusters[cluster]);
                cluster_of.extend(moved.iter().map(|&event| (event, target)));
                clusters[target].extend(moved);
            }
        }
    }
    clusters.retain(|cluster| !cluster.is_empty());
    clusters.sort_by_key(|cluster| Reverse(cluster.len()));

    let mut groups: Vec<Vec<usize>> = Vec::new();
    for cluster in clusters {
        let first_tried = groups.len().saturating_sub(MOST_TRIED);
        match groups[first_tried..].iter_mut().find(|group| fits(&[&group[..], &cluster].concat())) {
            Some(group) => group.extend(cluster),
            None => groups.push(cluster),
        }
    }
    groups
}

/// Each group's share of the time. The kernel schedules groups in order up to the first that does
/// not fit, and at each tick moves the first to the end (`perf_rotate_context`).
pub fn coverage(groups: &[Vec<usize>], fits: impl Fn(&[usize]) -> bool) -> Vec<f64> {
    let mut turns = vec![0u32; groups.len()];
    for first in 0..groups.len() {
        let mut running = Vec::new();
        for group in (first..groups.len()).chain(0..first) {
            running.extend(&groups[group]);
            if !fits(&running) {
                break;
            }
            turns[group] += 1;
        }
    }
    turns.into_iter().map(|turns| f64::from(turns) / groups.len() as f64).collect()
}
