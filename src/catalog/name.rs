//! The syntax of event names.

use crate::config::Domain;
use crate::host::{Quantity, name_key, parse_number};

#[derive(Clone, Debug, PartialEq)]
pub enum EventName {
    /// `pmu/term=value,alias/`
    Pmu {
        pmu: String,
        terms: Vec<Term>,
    },
    /// `r01c2`
    Raw(u64),
    /// The kernel's or a vendor's name, or a tracepoint.
    Word(String),
    Gpu(Quantity),
}

/// `umask=0x11`, or a bare name: a flag or an alias.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// As [`name_key`] gives it.
    pub key: String,
    pub value: Option<u64>,
}

pub fn modifier(domain: Domain) -> &'static str {
    match domain {
        Domain::User => "u",
        Domain::Kernel => "k",
        Domain::UserAndKernel => "uk",
        Domain::Hypervisor => "h",
        Domain::All => "",
    }
}

/// Takes the privilege levels out of `name:u`, `name:u=1:k=0:c=1` or `pmu/terms/u`.
pub fn split_domain(text: &str) -> (String, Option<Domain>) {
    let (head, tail) =
        text.split_at(text.rfind('/').map_or(text.find(':').unwrap_or(text.len()), |slash| slash + 1));
    let (mut on, mut off, mut kept) = (String::new(), String::new(), Vec::new());
    for part in tail.split(':') {
        let lower = part.to_ascii_lowercase();
        match lower.split_once('=').unwrap_or((&lower, "1")) {
            (levels @ ("u" | "k" | "h" | "uk" | "ku" | "ukh"), "1") => on += levels,
            (level @ ("u" | "k" | "h"), "0") => off += level,
            _ => kept.push(part),
        }
    }
    // libpfm4 starts from user and kernel.
    let counts = |level| (on.contains(level) || on.is_empty() && level != 'h') && !off.contains(level);
    let domain = match ['u', 'k', 'h'].map(counts) {
        _ if on.is_empty() && off.is_empty() => None,
        [true, false, false] => Some(Domain::User),
        [false, true, false] => Some(Domain::Kernel),
        [true, true, false] => Some(Domain::UserAndKernel),
        [false, false, true] => Some(Domain::Hypervisor),
        [true, true, true] => Some(Domain::All),
        _ => None,
    };
    (if domain.is_some() { head.to_owned() + &kept.join(":") } else { text.to_owned() }, domain)
}

/// The reverse of [`split_domain`].
pub fn with_domain(name: &str, domain: Domain) -> String {
    let colon = if domain == Domain::All || name.ends_with('/') { "" } else { ":" };
    format!("{name}{colon}{}", modifier(domain))
}

/// The ways to read `word` as a name and modifiers such as `:c=1:i`, the longest name first: `:E` can
/// be a unit mask too.
pub fn readings(word: &str) -> impl Iterator<Item = (&str, Vec<Term>)> {
    std::iter::successors(Some((word, Vec::new())), |(name, terms)| {
        let (shorter, last) = name.rsplit_once(':')?;
        Some((shorter, [vec![modifier_term(last)?], terms.clone()].concat()))
    })
}

/// From libpfm4's `c=2`, perf's `cmask=2` or Intel's `c2`.
fn modifier_term(text: &str) -> Option<Term> {
    let text = text.to_ascii_lowercase();
    let (key, value) = match text.split_once('=') {
        Some(pair) => pair,
        None if matches!(text.as_str(), "e" | "i" | "t" | "edge" | "inv") => (text.as_str(), "1"),
        None => text.split_at_checked(1).filter(|(letter, _)| matches!(*letter, "c" | "e" | "i"))?,
    };
    let key = match key {
        "c" => "cmask",
        "e" => "edge",
        "i" => "inv",
        "t" => "any",
        other => other,
    };
    Some(Term { key: key.to_owned(), value: Some(parse_number(value)?) })
}

impl EventName {
    pub fn parse(text: &str) -> Result<Self, String> {
        let Some((pmu, rest)) = text.split_once('/') else {
            return Ok(raw_code(text).map_or_else(|| Self::Word(text.to_owned()), Self::Raw));
        };
        match rest.strip_suffix('/') {
            Some(terms) if is_word(pmu) && !terms.trim().is_empty() => {
                Ok(Self::Pmu { pmu: pmu.to_owned(), terms: parse_terms(terms)? })
            }
            _ => Err(format!("`{text}` is not of the form pmu/terms/")),
        }
    }
}

/// An event table's encoding: the PMU, unless it is the core's, and the terms.
pub fn parse_encoding(text: &str) -> Result<(Option<String>, Vec<Term>), String> {
    match EventName::parse(text)? {
        EventName::Pmu { pmu, terms } => Ok((Some(pmu), terms)),
        _ => Ok((None, parse_terms(text)?)),
    }
}

pub fn parse_terms(text: &str) -> Result<Vec<Term>, String> {
    let mut terms = Vec::new();
    for term in text.split(',').map(str::trim).filter(|term| !term.is_empty()) {
        let (name, value) =
            term.split_once('=').map_or((term, None), |(name, value)| (name.trim(), Some(value.trim())));
        if !is_word(name) {
            return Err(format!("`{term}` is not of the form term=value"));
        }
        let key = name_key(name);
        terms.push(match (value, raw_code(name)) {
            // perf's label for its own output.
            (Some(_), _) if key == "name" => continue,
            // In a sysfs alias: a term that the user must give.
            (Some("?"), _) => Term { key: format!("{key}?"), value: None },
            (Some(value), _) => {
                let number = parse_number(value)
                    .ok_or_else(|| format!("`{value}` in `{term}` is not a 64-bit number"))?;
                Term { key, value: Some(number) }
            }
            (None, Some(code)) => Term { key: "config".into(), value: Some(code) },
            (None, None) => Term { key, value: None },
        });
    }
    Ok(terms)
}

/// It takes a decimal digit, or the `ref` of a formula's `ref-cycles` would be the event 0xef.
fn raw_code(text: &str) -> Option<u64> {
    let digits = text.strip_prefix(['r', 'R'])?;
    let code = u64::from_str_radix(digits.strip_prefix("0x").unwrap_or(digits), 16).ok()?;
    (is_word(digits) && digits.contains(|c: char| c.is_ascii_digit())).then_some(code)
}

pub fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

/// The subsystem and the name, if `word` has the form of a tracepoint.
pub fn as_tracepoint(word: &str) -> Option<(&str, &str)> {
    word.split_once(':').filter(|(subsystem, name)| is_word(subsystem) && is_word(name))
}
