//! Asks the kernel what it will really count: which events open, and how many counters are free.

use std::collections::HashMap;
use std::time::Duration;

use super::{Clock, Counters, Opener, Reading, Refusal};
use crate::catalog::{Catalog, Event, Unavailable};
use crate::config::MAX_COUNTERS;
use crate::host::{Architecture, Host};
use crate::plan::{Capacities, Capacity, expected_capacities};

/// Events that can use any general counter and no fixed one.
const GENERAL_EVENTS: [&str; 3] = ["branch-misses", "branches", "stalled-cycles-frontend"];
/// A group that is only waiting for its turn gets it within this many rotations.
const PATIENCE: u32 = 16;
const LONGEST_WAIT: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Prober {
    answers: HashMap<Event, (u32, Result<(), Unavailable>)>,
    /// Kept open for a while, and never started: the last close of a tracepoint, or of x86's core PMU, is slow.
    held: Vec<Box<dyn Counters>>,
    capacities: Capacities,
    /// Nothing may be opened.
    is_paused: bool,
    /// A question came in the pause, and was answered with a guess.
    has_guessed: bool,
}

impl Prober {
    pub fn try_open(&mut self, backend: &mut dyn Opener, event: &Event, cpu: u32) -> Result<(), Unavailable> {
        if self.is_paused && !self.answers.contains_key(event) {
            self.has_guessed = true;
            return Ok(());
        }
        let (_, answer) = self.answers.entry(event.clone()).or_insert_with(|| {
            if backend.reserve(self.held.len() + 1) <= self.held.len() {
                self.held.clear();
            }
            (
                cpu,
                open_alone(backend, event, cpu)
                    .map(|opened| self.held.push(opened))
                    .map_err(|refusal| refusal.why),
            )
        });
        answer.clone()
    }

    /// Returns whether an answer since the last call was a guess.
    pub fn set_paused(&mut self, is_paused: bool) -> bool {
        let has_guessed = self.has_guessed;
        (self.is_paused, self.has_guessed) = (is_paused, has_guessed && is_paused);
        has_guessed
    }

    /// How many descriptors the trials hold.
    pub fn held(&self) -> usize {
        self.held.len()
    }

    pub fn release(&mut self) {
        self.held.clear();
    }

    /// Tries once more one event for each reason that may have passed. If any has, all are asked anew.
    pub fn reconsider(&mut self, backend: &mut dyn Opener) -> bool {
        let refused = self
            .answers
            .iter()
            .filter_map(|(event, (cpu, answer))| Some((answer.as_ref().err()?.reason, (event, *cpu))));
        let samples: HashMap<_, _> = refused.filter(|(reason, _)| reason.may_pass()).collect();
        let changed = !self.is_paused
            && samples.into_iter().any(|(reason, (event, cpu))| {
                open_alone(backend, event, cpu).err().is_none_or(|refusal| refusal.why.reason != reason)
            });
        if changed {
            self.answers.retain(|_, (_, answer)| answer.is_ok());
        }
        changed
    }

    /// The counters that are free. Each PMU is measured once, before it has groups of ours.
    pub fn capacities(
        &mut self,
        backend: &mut dyn Opener,
        clock: &dyn Clock,
        catalog: &Catalog,
        host: &Host,
    ) -> Capacities {
        let mut capacities = expected_capacities(catalog, host);
        for (name, capacity) in &mut capacities {
            if !self.is_paused
                && !self.capacities.contains_key(name)
                && let Some(measured) = self.measure(backend, clock, catalog, host, name, capacity)
            {
                self.capacities.insert(name.clone(), measured);
            }
        }
        capacities.extend(self.capacities.clone());
        capacities
    }

    /// Finds the largest group that runs. A hypervisor or a pinned event can leave fewer counters
    /// than the CPU has, and the kernel accepts such a group all the same.
    fn measure(
        &mut self,
        backend: &mut dyn Opener,
        clock: &dyn Clock,
        catalog: &Catalog,
        host: &Host,
        pmu: &str,
        expected: &Capacity,
    ) -> Option<Capacity> {
        let (_, &(cpu, _)) =
            self.answers.iter().find(|(event, (_, answer))| *event.pmu == *pmu && answer.is_ok())?;
        let kind = host.cpu(cpu)?.kind;
        // POWER ties most events to one counter, so copies of an event show nothing.
        if host.kinds[kind].identity.architecture == Architecture::Power {
            return None;
        }
        let mut candidates =
            GENERAL_EVENTS.iter().filter_map(|name| catalog.kernel_event(host, kind, name).ok());
        let general = candidates.find(|event| self.try_open(backend, event, cpu).is_ok())?;
        let rotation = host.pmu(pmu)?.rotation();
        let mut runs = |copies: u8, fixed: &[Vec<u64>]| {
            let fixed = fixed.iter().filter_map(|configs| configs.first());
            let fixed: Vec<_> =
                fixed.map(|&config| Event { config: [config, 0, 0, 0], ..general.clone() }).collect();
            let events: Vec<_> = fixed.iter().chain(std::iter::repeat_n(&general, copies.into())).collect();
            backend.open(&events, cpu).is_ok_and(|mut group| gets_a_turn(group.as_mut(), clock, rotation))
        };
        let mut free = expected.clone();
        if expected.is_guess || expected.general == 0 || !runs(expected.general, &expected.fixed) {
            let most = if expected.is_guess { MAX_COUNTERS } else { expected.general };
            free.general = (1..=most).rev().find(|&copies| runs(copies, &[])).unwrap_or(0);
            free.fixed.retain(|counter| runs(free.general, std::slice::from_ref(counter)));
        }
        free.is_guess = false;
        Some(free)
    }
}

fn open_alone(backend: &mut dyn Opener, event: &Event, cpu: u32) -> Result<Box<dyn Counters>, Refusal> {
    let leader = event.leading_event();
    backend.open(&leader.iter().chain([event]).collect::<Vec<_>>(), cpu)
}

fn gets_a_turn(group: &mut dyn Counters, clock: &dyn Clock, rotation: Duration) -> bool {
    let deadline = clock.now() + (rotation * PATIENCE).min(LONGEST_WAIT);
    let mut reading = Reading::default();
    if group.start().is_err() {
        return false;
    }
    while group.read(&mut reading).is_ok() && reading.running_ns == 0 && clock.now() < deadline {
        clock.sleep(Duration::from_millis(2));
    }
    reading.running_ns > 0
}
