//! Writes the converted definitions as a config.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::section::{Converted, Sections};
use crate::formula::Shape;

/// The YAML, and for each of its lines the source lines that it comes from.
pub fn write(sections: &Sections) -> (String, HashMap<usize, Vec<usize>>) {
    let quoted = |text: &str| Value::from(text).to_string();
    let mut lines: Vec<(String, Vec<usize>)> = Vec::new();
    let mut names: IndexMap<String, (&str, IndexSet<usize>)> = IndexMap::new();
    let definitions = sections.values().flat_map(|section| &section.definitions);
    for (key, Converted { entry, .. }) in definitions.filter(|(_, own)| own.name == own.entry.name) {
        names.entry(key.clone()).or_insert((entry.name, IndexSet::new())).1.insert(entry.line);
    }
    lines.extend((!names.is_empty()).then(|| ("metrics:".into(), vec![])));
    lines.extend(
        names.into_values().map(|(name, sources)| (format!("  - {}", quoted(name)), Vec::from_iter(sources))),
    );
    let mut heading = Some("define_for:");
    for (cpu, section) in sections.iter().filter(|(_, section)| !section.definitions.is_empty()) {
        let indent = if cpu.is_empty() { "  " } else { "    " };
        lines.extend(heading.take_if(|_| !cpu.is_empty()).map(|heading| (heading.into(), vec![])));
        lines.push((if cpu.is_empty() { "define:".into() } else { format!("  {cpu}:") }, vec![]));
        for Converted { entry, name, formula, shape } in section.definitions.values() {
            // PAPI's differences are counts, and a preset is a counter unless it says otherwise.
            let metric_type = match shape {
                Shape::Sum { positive: true } => None,
                Shape::Sum { positive: false } => Some("counter"),
                _ => Some("gauge"),
            };
            let keys = [
                ("formula", Some(formula.as_str())),
                ("type", metric_type),
                ("help", entry.help.as_deref()),
                ("note", entry.note.as_deref()),
            ];
            lines.push((format!("{indent}{}:", quoted(name)), vec![entry.line]));
            lines.extend(keys.into_iter().filter_map(|(key, value)| {
                Some((format!("{indent}  {key}: {}", quoted(value?)), vec![entry.line]))
            }));
        }
    }
    let yaml = lines.iter().map(|(line, _)| format!("{line}\n")).collect();
    (
        yaml,
        lines
            .into_iter()
            .map(|(_, sources)| sources)
            .enumerate()
            .filter(|(_, sources)| !sources.is_empty())
            .collect(),
    )
}
