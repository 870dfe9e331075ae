//! Tells a typo from a name that only this machine lacks.

use std::ops::Range;

use super::kernel::KERNEL_EVENTS;
use super::libpfm::LIBPFM;
use super::name::{EventName, as_tracepoint, is_word, parse_encoding};
use super::view::{Meaning, View};
use crate::config::{Alternative, CpuFile, Diagnostic, closest};
use crate::host::{Attribute, Host, Quantity, gpu_attributes, name_key};

const EVENT_HELP: &str = "write an event as cpu/event=0x3c,umask=0x01/ or msr/tsc/";

pub struct Spelling<'a> {
    pub host: &'a Host,
    pub view: &'a View,
}

impl Spelling<'_> {
    /// Checks each name in `alternative`, and adds the attributes among them to `attributes`.
    pub fn check(
        &self,
        alternative: &Alternative,
        attributes: &mut Vec<Attribute>,
    ) -> Result<(), Diagnostic> {
        for (name, span) in alternative.formula.names() {
            let error =
                |message: String, help: &str| alternative.source.error_in(span.clone(), message, help);
            match self.view.meaning(name, alternative) {
                Err(why) if name.contains(' ') && !name.ends_with('/') => {
                    return Err(error(why, FORMULA_HELP));
                }
                Err(why) if name.matches('/').count() == 1 && name.contains('=') => {
                    return Err(error(
                        why,
                        "end it with a slash; in […] or {…}, quote an event that holds a comma",
                    ));
                }
                Err(why) => return Err(error(why, EVENT_HELP)),
                Ok((Meaning::Attribute(attribute), _)) if !attribute.is_numeric() => {
                    return Err(error(
                        format!("`{name}` is text, not a number"),
                        "copy it onto series with `labels.cpu`",
                    ));
                }
                Ok((Meaning::Attribute(attribute), _)) if !attributes.contains(&attribute) => {
                    attributes.push(attribute)
                }
                Ok((Meaning::Event(EventName::Word(word)), _))
                    if !alternative.source.is_builtin() && !self.is_event(&word) =>
                {
                    return Err(self.unknown(alternative, &word, span));
                }
                Ok(_) => {}
            }
        }
        Ok(())
    }

    /// Whether some machine has an event of this name. The answer is the same on all of them, unless it
    /// takes libpfm4.
    fn is_event(&self, word: &str) -> bool {
        let in_tracefs = |(subsystem, name)| {
            self.host.tracefs().is_ok_and(|tracefs| matches!(tracefs.id(subsystem, name), Ok(Some(_))))
        };
        // Any tracepoint may exist on some kernel, unless it starts as a known event does.
        let is_plausible = |(subsystem, _): (&str, &str)| {
            let key = name_key(subsystem);
            !self.view.layer.definitions.contains_key(&key)
                && !KERNEL_EVENTS.contains_key(&key)
                && !self
                    .view
                    .all_tables()
                    .any(|table| table.get(&key).next().is_some() || table.has_prefix(&format!("{key}.")))
        };
        word.contains("::")
            || as_tracepoint(word).is_some_and(in_tracefs)
            || self.view.is_foreign(word)
            || as_tracepoint(word).is_some_and(is_plausible)
            || LIBPFM.as_ref().is_some_and(|library| library.knows(word))
    }

    /// The way to write a name that only this machine's sysfs or tracefs has.
    fn local_spelling(&self, word: &str) -> Option<String> {
        let key = name_key(word);
        let alias = self
            .host
            .pmus
            .iter()
            .find_map(|pmu| Some(format!("{}/{}/", pmu.name, pmu.aliases().get(&key)?.name)));
        alias.or_else(|| {
            let (subsystem, name) = word.split_once('.').filter(|_| is_word(word))?;
            self.host.tracefs().ok()?.id(subsystem, name).ok()?.map(|_| format!("{subsystem}:{name}"))
        })
    }

    fn unknown(&self, alternative: &Alternative, word: &str, span: Range<usize>) -> Diagnostic {
        let text = alternative.formula.text();
        if let Some(whole) = self.hyphenated(text, span.clone()) {
            let (typed, meant) = (&text[whole.clone()], text[whole.clone()].replace('-', "_"));
            return alternative.source.error_in(
                whole,
                format!("in a formula, `{typed}` is a subtraction"),
                format!("write {meant}"),
            );
        }
        let is_definition = self.view.layer.definitions.get(&name_key(word));
        let (message, help) = match is_definition {
            Some(own)
                if own.name.origin.as_ref().map(|origin| &origin.span)
                    == alternative.source.origin.as_ref().map(|origin| &origin.span) =>
            {
                (
                    format!("`{word}` has no formula"),
                    self.suggestion(word).unwrap_or("add `formula:` or `event:`".into()),
                )
            }
            Some(_) => {
                (format!("`{word}` is not a native event"), "write `formula:` in place of `event:`".into())
            }
            None if self.view.layer.sets.contains_key(&name_key(word)) => {
                (format!("`{word}` is a set, not one metric"), "list it under `metrics:` by itself".into())
            }
            None if gpu_attributes().any(|known| known == name_key(word)) => {
                (format!("`{word}` is text, not a number"), "copy it onto series with `labels.gpu`".into())
            }
            None if word.contains([' ', '*', '+', '(']) => {
                (format!("unknown name `{word}`"), FORMULA_HELP.into())
            }
            None => {
                let help = "`papi-exporter list` and `list --native` show the names; write one of libpfm4's with its PMU, as in spr::NAME";
                (format!("unknown name `{word}`"), self.suggestion(word).unwrap_or(help.into()))
            }
        };
        alternative.source.error_in(span, message, help)
    }

    /// The known name with hyphens that the formula's parser took apart around `span`.
    fn hyphenated(&self, text: &str, span: Range<usize>) -> Option<Range<usize>> {
        let outside = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_');
        let start = text[..span.start].trim_end_matches(|c| !outside(c)).len();
        let end = text[span.end..].find(outside).map_or(text.len(), |length| span.end + length);
        let whole = &text[start..end];
        let key = name_key(whole);
        let is_known = self.view.layer.definitions.contains_key(&key)
            || Quantity::named(&key).is_some()
            || self.is_event(whole);
        ((start..end) != span && is_known).then_some(start..end)
    }

    fn suggestion(&self, word: &str) -> Option<String> {
        let attributes: Vec<_> = Attribute::all().map(|attribute| attribute.to_string()).collect();
        let layer = &self.view.layer;
        let known = (layer.definitions.values().map(|definition| definition.name.value.as_str()))
            .chain(layer.sets.keys().map(String::as_str))
            .chain(KERNEL_EVENTS.values().map(|event| event.name.as_str()))
            .chain(attributes.iter().map(String::as_str).chain(["seconds"]))
            .chain(Quantity::all().map(|quantity| -> &str { quantity.name() }))
            .chain(self.view.all_tables().flat_map(|table| table.iter().map(|(name, _)| name)));
        let similar =
            || closest(word, known.filter(|name| name_key(name) != name_key(word))).map(str::to_owned);
        self.local_spelling(word).or_else(similar).map(|name| format!("did you mean {name}?"))
    }
}

const FORMULA_HELP: &str =
    "give each name its own entry; a formula goes under `define:`, with a name to list here";

/// Checks the syntax of a user's CPU file's events.
pub fn check_terms(file: &CpuFile) -> Result<(), Diagnostic> {
    file.encodings.iter().try_for_each(|terms| {
        parse_encoding(&terms.value)
            .map(drop)
            .map_err(|why| terms.error(why, "write terms as event=0xc4,umask=0x11"))
    })
}
