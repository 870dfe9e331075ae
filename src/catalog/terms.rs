//! Encodes `term=value` lists through a PMU's sysfs formats, aliases, scales and units.

use super::name::{Term, parse_terms};
use super::{Event, Reason, Unavailable};
use crate::config::{Domain, closest};
use crate::host::{Alias, Field, Pmu};

/// An event, and what one count of it is worth.
#[derive(Clone, Debug)]
pub struct Scaled {
    pub event: Event,
    pub scale: f64,
    pub unit: Option<String>,
}

impl Scaled {
    pub fn plain(pmu: &str, type_id: u32, config: u64) -> Self {
        let event = Event {
            pmu: pmu.into(),
            type_id,
            config: [config, 0, 0, 0],
            domain: Domain::All,
            is_level: false,
            is_whole_core: false,
            leader: None,
            gpu: None,
        };
        Self { event, scale: 1.0, unit: None }
    }
}

/// The user's terms override an alias's, in whatever order they stand.
pub fn encode(pmu: &Pmu, terms: &[Term]) -> Result<Scaled, Unavailable> {
    let is_alias = |term: &&Term| term.value.is_none() && field(pmu, &term.key).is_none();
    let mut encoded = match terms.iter().filter(is_alias).collect::<Vec<_>>()[..] {
        [] => Scaled::plain(&pmu.name, pmu.type_id, 0),
        [term] => {
            encode_alias(pmu, pmu.aliases().get(&term.key).ok_or_else(|| no_alias(pmu, &term.key))?, terms)?
        }
        [first, second, ..] => {
            let detail =
                format!("`{}` and `{}` cannot both name the event of {}", first.key, second.key, pmu.name);
            return Err(Reason::BadEvent.because(detail));
        }
    };
    terms.iter().filter(|term| !is_alias(term)).try_for_each(|term| set(pmu, term, &mut encoded.event))?;
    Ok(encoded)
}

/// `given` holds the terms that the alias leaves to the user.
pub fn encode_alias(pmu: &Pmu, alias: &Alias, given: &[Term]) -> Result<Scaled, Unavailable> {
    let mut encoded = Scaled::plain(&pmu.name, pmu.type_id, 0);
    for term in parse_terms(&alias.terms).map_err(|why| Reason::BadEvent.because(why))? {
        match term.key.strip_suffix('?') {
            None => set(pmu, &term, &mut encoded.event)?,
            Some(key) if given.iter().any(|term| term.key == key) => {}
            Some(key) => {
                let detail = format!("the event needs a value: write {}/{},{key}=N/", pmu.name, alias.name);
                return Err(Reason::BadEvent.because(detail));
            }
        }
    }
    let (unit, factor) = alias.unit.as_deref().map_or((None, 1.0), base_unit);
    encoded.event.is_level = alias.is_level;
    Ok(Scaled { scale: alias.scale * factor, unit, ..encoded })
}

fn field(pmu: &Pmu, key: &str) -> Option<Field> {
    pmu.formats().get(key).copied().or_else(|| Field::word(key))
}

pub fn set(pmu: &Pmu, term: &Term, event: &mut Event) -> Result<(), Unavailable> {
    let Term { key, value } = term;
    if key == "ldlat" {
        return Err(only_sampled());
    }
    // Intel's uncore has another name for the counter mask.
    let field = field(pmu, key).or_else(|| field(pmu, "thresh").filter(|_| key == "cmask"));
    let field = field.ok_or_else(|| {
        let known: Vec<_> = pmu.formats().keys().map(String::as_str).chain(["config"]).collect();
        Reason::BadEvent.because(format!("{} has no term `{key}`; it has {}", pmu.name, known.join(", ")))
    })?;
    let value = value.unwrap_or(1);
    if field.set(&mut event.config, value) {
        return Ok(());
    }
    let detail = format!(
        "{key}={value:#x} is too wide for the {} bits that {} gives `{key}`",
        field.width(),
        pmu.name
    );
    Err(Reason::BadEvent.because(detail))
}

pub fn only_sampled() -> Unavailable {
    Reason::NotImplemented.because("load latency events can be sampled, but count nothing")
}

fn no_alias(pmu: &Pmu, key: &str) -> Unavailable {
    let similar = closest(key, pmu.aliases().values().map(|alias| &alias.name));
    let hint = similar.map(|name| format!("; the nearest that it has is {name}")).unwrap_or_default();
    Reason::NotImplemented.because(format!("{} has no event `{key}`{hint}", pmu.name))
}

/// The base unit for one of sysfs's, and the factor between them.
fn base_unit(unit: &str) -> (Option<String>, f64) {
    let (base, factor) = match unit {
        "MiB" => ("bytes", 1024.0 * 1024.0),
        "KiB" => ("bytes", 1024.0),
        "B" => ("bytes", 1.0),
        "ns" => ("seconds", 1e-9),
        "mJ" => ("joules", 1e-3),
        "M" => ("", 1e6),
        "C" => ("celsius", 1.0),
        other => (other, 1.0),
    };
    let letters: String =
        base.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
    (Some(letters).filter(|letters| !letters.is_empty()), factor)
}
