//! The syntax of event names.

use crate::config::Domain;
use crate::host::{name_key, parse_number};

#[derive(Clone, Debug, PartialEq)]
pub enum EventName<'a> {
    /// `pmu/term=value,alias/`
    Pmu { pmu: &'a str, terms: Vec<Term> },
    /// `r01c2`
    Raw(u64),
    /// The kernel's or a vendor's name, or a tracepoint.
    Word(&'a str),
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
        Domain::Hypervisor => "h",
        Domain::All => "",
    }
}

/// Takes the `:u` off `name:u`, or the `u` off `pmu/terms/u`.
pub fn split_domain(text: &str) -> (&str, Option<Domain>) {
    let Some(cut) = text.rfind([':', '/']) else { return (text, None) };
    let named =
        |domain: &Domain| *domain != Domain::All && text[cut + 1..].eq_ignore_ascii_case(modifier(*domain));
    match Domain::ALL.into_iter().find(named) {
        Some(domain) => (text[..=cut].trim_end_matches(':'), Some(domain)),
        None => (text, None),
    }
}

/// The reverse of [`split_domain`].
pub fn with_domain(name: &str, domain: Domain) -> String {
    let colon = if domain == Domain::All || name.ends_with('/') { "" } else { ":" };
    format!("{name}{colon}{}", modifier(domain))
}

impl<'a> EventName<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let Some((pmu, rest)) = text.split_once('/') else {
            return Ok(raw_code(text).map_or(Self::Word(text), Self::Raw));
        };
        match rest.strip_suffix('/') {
            Some(terms) if is_word(pmu) && !terms.trim().is_empty() => {
                Ok(Self::Pmu { pmu, terms: parse_terms(terms)? })
            }
            _ => Err(format!("`{text}` is not of the form pmu/terms/")),
        }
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
