//! Shows how a name comes down to native events.

use std::collections::HashSet;

use super::Reducer;
use crate::catalog::name::EventName;
use crate::catalog::native::Native;
use crate::catalog::view::Meaning;
use crate::config::{Alternative, Domain};

/// Past either, the rest is left out: definitions that build on each other would each repeat all before them.
const MAX_LINES: usize = 200;
const MAX_DEPTH: usize = 12;

impl Reducer<'_> {
    /// How a reduced entry comes down to native events: a line for each name, with its depth.
    pub fn derivation(&self, entry: &Alternative) -> Vec<(usize, String)> {
        let native = &self.leaves.native;
        let (mut lines, mut seen) = (Vec::new(), HashSet::new());
        let mut stack = vec![(0, entry.formula.text(), entry, Domain::All)];
        while let Some((depth, name, within, inherited)) = stack.pop() {
            if lines.len() == MAX_LINES || depth > MAX_DEPTH {
                lines.push((depth, "…".to_owned()));
                break;
            }
            let Ok((meaning, modifier)) = native.view.meaning(name, within) else { continue };
            let domain = modifier.unwrap_or(inherited);
            if !seen.insert((name.to_ascii_lowercase(), domain, within.is_event)) {
                continue;
            }
            let text = match meaning {
                Meaning::Seconds => continue,
                Meaning::Attribute(attribute) => {
                    attribute.value(native.host, self.leaves.cpu).map(|value| value.to_string())
                }
                Meaning::Event(event) => describe(native, &event, domain, within.source.is_builtin()),
                Meaning::Definition(key) => self.chosen_for(&(key, domain)).map(|chosen| {
                    let names: Vec<_> =
                        chosen.formula.names().map(|(name, _)| (depth + 1, name, chosen, domain)).collect();
                    stack.extend(names.into_iter().rev());
                    chosen.formula.text().split_whitespace().collect::<Vec<_>>().join(" ")
                }),
            };
            lines.extend(text.map(|text| (depth, format!("{name} = {text}"))));
        }
        lines
    }
}

fn describe(native: &Native, name: &EventName, domain: Domain, is_builtin: bool) -> Option<String> {
    let events = native.events(name, domain, is_builtin).ok()?;
    let first = events.first()?;
    let scale = if first.scale == 1.0 { String::new() } else { format!("{:?} * ", first.scale) };
    let boxes =
        if events.len() == 1 { String::new() } else { format!(", summed over {} boxes", events.len()) };
    Some(format!("{scale}{}{boxes}", first.event))
}
