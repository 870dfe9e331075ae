//! Looks up a one-word event name: the kernel's, a vendor's, a tracepoint, or one of libpfm4's.

use std::path::Path;

use super::kernel::{HARDWARE, HW_CACHE, KERNEL_EVENTS, RAW};
use super::libpfm::{Encoded, LIBPFM};
use super::name::{Term, as_tracepoint, parse_encoding, readings};
use super::native::Native;
use super::terms::{Scaled, encode, encode_alias, only_sampled, set};
use super::{Reason, Unavailable};
use crate::host::name_key;

/// Intel's event and unit mask, when `config1` holds a threshold.
const LOAD_LATENCY: u64 = 0x01cd;

type Found = Result<Vec<Scaled>, Unavailable>;

impl Native<'_> {
    /// Built-in formulas never ask libpfm4, so that they mean the same with and without it.
    pub(super) fn named(&self, word: &str, is_builtin: bool) -> Found {
        let (prefix, name) = word.split_once("::").map_or((None, word), |(pmu, name)| (Some(pmu), name));
        if prefix.is_none_or(|pmu| self.view.is_called(pmu))
            && let Some(found) = readings(name).find_map(|(name, modifiers)| self.modified(name, &modifiers))
        {
            return found;
        }
        let traced =
            as_tracepoint(word).map(|(subsystem, name)| (subsystem, self.tracepoint(subsystem, name)));
        match traced {
            Some((_, Ok(event))) => Ok(vec![event]),
            // Another CPU's event is not worth the megabytes that loading libpfm4 takes.
            _ if is_builtin
                || prefix.is_none() && self.view.uarch.is_some() && self.view.is_foreign(word) =>
            {
                Err(self.not_defined(word))
            }
            Some((subsystem, Err(why)))
                if subsystem == subsystem.to_lowercase() && !self.view.is_foreign(word) =>
            {
                self.ask_libpfm(prefix, name).unwrap_or(Err(why))
            }
            _ => self.ask_libpfm(prefix, name).unwrap_or_else(|| {
                let mut why = self.not_defined(word);
                if why.reason == Reason::NotDefined && LIBPFM.is_none() {
                    why.detail =
                        format!("{}; libpfm4, which may know it, is not installed", why.detail).into();
                }
                Err(why)
            }),
        }
    }

    fn modified(&self, name: &str, modifiers: &[Term]) -> Option<Found> {
        Some(self.listed(&name_key(name))?.and_then(|mut events| {
            for Scaled { event, .. } in events.iter_mut().filter(|_| !modifiers.is_empty()) {
                let pmu = self.host.pmu(&event.pmu).filter(|pmu| pmu.type_id == event.type_id);
                let pmu =
                    pmu.ok_or_else(|| Reason::BadEvent.because(format!("{name} takes no modifiers")))?;
                modifiers.iter().try_for_each(|term| set(pmu, term, event))?;
            }
            Ok(events)
        }))
    }

    fn listed(&self, key: &str) -> Option<Found> {
        if let Some(event) = KERNEL_EVENTS.get(key) {
            return Some(self.kernel_event(event).map(|event| vec![event]));
        }
        let from_tables = self.view.event(key).map(|(_, encoding)| self.encoded(encoding));
        from_tables.min_by_key(|found| found.as_ref().err().map(|why| why.reason.rank())).or_else(|| {
            let pmu = self.core_pmu().ok()?;
            Some(encode_alias(pmu, pmu.aliases().get(key)?, &[]).map(|event| vec![event]))
        })
    }

    fn encoded(&self, encoding: &str) -> Found {
        let mut events = match parse_encoding(encoding).map_err(|why| Reason::BadEvent.because(why))? {
            (Some(pmu), terms) => self.on_pmu(&pmu, &terms)?,
            (None, terms) => vec![encode(self.core_pmu()?, &terms)?],
        };
        events.iter_mut().for_each(|scaled| self.replace_pseudo_code(scaled));
        Ok(events)
    }

    /// Intel's lists give instructions and cycles the numbers of their fixed counters, which most kernels
    /// do not know: they would count nothing.
    fn replace_pseudo_code(&self, scaled: &mut Scaled) {
        let (kind, config) = (&self.host.kinds[self.kind], &mut scaled.event.config[0]);
        if kind.identity.vendor.as_deref() == Some("GenuineIntel")
            && kind.pmu.as_ref() == Some(&scaled.event.pmu)
        {
            match *config & 0xffff {
                0x0100 => *config ^= 0x0100 ^ 0x00c0,
                0x0200 => *config ^= 0x0200 ^ 0x003c,
                _ => {}
            }
        }
    }

    /// The CPU's file says which of the library's tables is meant. What the library detects by itself
    /// holds only for the machine that this process runs on.
    fn ask_libpfm(&self, prefix: Option<&str>, name: &str) -> Option<Found> {
        let (library, is_live) = (LIBPFM.as_ref()?, self.host.root.path() == Path::new("/"));
        let is_unnamed = self.view.libpfm.is_empty();
        let pmus = library.pmus.iter().filter(|pmu| {
            prefix.is_none_or(|prefix| {
                prefix.eq_ignore_ascii_case(&pmu.name) || self.view.is_uarch(prefix) && pmu.is_core
            })
        });
        let mut encodings = pmus.filter_map(|pmu| {
            let is_own = pmu.is_core && self.view.is_called(&pmu.name);
            let applies =
                is_own || pmu.name == "perf" || is_live && pmu.is_present && (is_unnamed || !pmu.is_core);
            applies.then(|| self.adopt(library.encode(&pmu.name, name)?, is_own))?
        });
        let found = encodings.next()?;
        Some(refuse_levels(name).and(found).map(|event| vec![event]))
    }

    /// Nothing if libpfm4's event belongs to another kind of core.
    fn adopt(&self, (type_id, config): Encoded, is_own: bool) -> Option<Result<Scaled, Unavailable>> {
        let core = self.core_pmu();
        let on_core = || core.clone().map(|pmu| Scaled::plain(&pmu.name, pmu.type_id, 0));
        let scaled = match type_id {
            HARDWARE | HW_CACHE => return Some(self.generic(type_id, config[0])),
            _ if is_own && config[0] & 0xffff == LOAD_LATENCY && config[1] != 0 => Err(only_sampled()),
            _ if is_own || type_id == RAW && self.host.kinds.len() == 1 => on_core(),
            _ => {
                let pmu = self.host.pmus.iter().find(|pmu| pmu.type_id == type_id && self.can_use(pmu))?;
                Ok(Scaled::plain(&pmu.name, type_id, 0))
            }
        };
        Some(scaled.map(|mut scaled| {
            scaled.event.config = config;
            self.replace_pseudo_code(&mut scaled);
            scaled
        }))
    }
}

/// Levels that make a domain are gone from `name` by now. libpfm4 would accept the rest, to no effect here.
fn refuse_levels(name: &str) -> Result<(), Unavailable> {
    let mut keys = name.split(':').skip(1).filter_map(|part| part.split('=').next());
    match keys.find(|key| ["u", "k", "h", "g", "mg", "mh"].contains(&key.to_ascii_lowercase().as_str())) {
        Some(key) => Err(Reason::BadEvent.because(format!(
            "`:{key}` cannot be counted so; the levels are :u, :k, :uk and :h, each by itself"
        ))),
        None => Ok(()),
    }
}
