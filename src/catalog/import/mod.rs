//! Turns a PAPI user events file into a config.

mod parse;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use parse::Entry;
use serde_json::Value;

use super::kernel::{KERNEL_EVENTS, KernelClass};
use super::libpfm::LIBPFM;
use super::name::{readings, split_domain};
use super::view::View;
use super::{Catalog, Resolver, builtin};
use crate::config::{Config, Diagnostic, SourceFile};
use crate::formula::{Formula, Node, Shape};
use crate::host::{Host, name_key};

pub struct Imported {
    pub yaml: String,
    pub converted: usize,
    /// Lines that are not in `yaml`, except as comments.
    pub failures: BTreeSet<Problem>,
    pub remarks: BTreeSet<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub line: usize,
    pub message: String,
}

/// The definitions for one CPU, or for all.
#[derive(Default)]
struct Section<'a> {
    view: Option<View>,
    definitions: IndexMap<String, Converted<'a>>,
    /// The keys of all names in their formulas.
    used: HashSet<String>,
}

struct Converted<'a> {
    entry: Entry<'a>,
    /// Not the entry's, if a later line took that.
    name: String,
    formula: String,
    shape: Shape,
}

/// By libpfm4's name for the CPU; the empty name is for all.
type Sections<'a> = IndexMap<String, Section<'a>>;

/// The result passes `check` on `host`: a definition that would not is left out, and named.
pub fn import(text: &str, host: &Host) -> Imported {
    let mut imported =
        Imported { yaml: String::new(), converted: 0, failures: BTreeSet::new(), remarks: BTreeSet::new() };
    let mut sections = Sections::from([(String::new(), Section::default())]);
    for entry in parse::entries(text) {
        match entry {
            Ok(entry) => imported.add(&entry, &mut sections),
            Err(problem) => drop(imported.failures.insert(problem)),
        }
    }
    loop {
        let (yaml, owners) = write(&sections);
        let Err(error) = validate(&yaml, host) else {
            imported.yaml = yaml;
            break;
        };
        let blamed = error.line().and_then(|line| owners.get(&line).cloned());
        let blamed = blamed.unwrap_or_else(|| owners.values().flatten().copied().collect());
        for section in sections.values_mut() {
            section.definitions.retain(|_, converted| !blamed.contains(&converted.entry.line));
        }
        imported
            .failures
            .extend(blamed.into_iter().map(|line| Problem { line, message: error.message().to_owned() }));
    }
    imported.converted = sections.values().map(|section| section.definitions.len()).sum();
    let lines: Vec<_> = text.lines().collect();
    for Problem { line, message } in &imported.failures {
        let comment = format!("# Line {line} is not converted ({message}): {}", lines[line - 1].trim());
        imported.yaml += &(comment.replace(char::is_control, " ") + "\n");
    }
    imported
}

impl Imported {
    fn add<'a>(&mut self, entry: &Entry<'a>, sections: &mut Sections<'a>) {
        let problem = |message| Problem { line: entry.line, message };
        if entry.cpus.is_empty() {
            self.remarks.insert(problem(
                "PAPI ignores what stands before the first CPU line; here it holds on every CPU".into(),
            ));
        }
        for cpu in if entry.cpus.is_empty() { &[""] } else { &entry.cpus[..] } {
            let cpu = cpu.to_ascii_lowercase();
            let file = builtin::cpu_names()
                .find(|(name, _)| *name == cpu)
                .and_then(|(_, file)| builtin::cpu_file(file));
            if file.is_none() && !entry.cpus.is_empty() {
                self.failures.insert(problem(format!(
                    "{} for the CPU `{cpu}`, which no CPU file describes",
                    entry.name
                )));
                continue;
            }
            let view = || View::new(&Config::default(), &[file?]).ok();
            let section =
                sections.entry(cpu.clone()).or_insert_with(|| Section { view: view(), ..Section::default() });
            let mut converted =
                section.convert(entry, &cpu, &mut |remark| self.remarks.extend([problem(remark)]));
            if let Ok(converted) = &converted {
                section.used.extend(converted.names().map(|(key, _)| key));
            }
            self.make_way(entry, section, converted.as_mut().ok());
            match converted {
                Ok(converted) => drop(section.definitions.insert(name_key(entry.name), converted)),
                Err(why) => drop(self.failures.insert(problem(format!("{}: {why}", entry.name)))),
            }
        }
    }

    /// An operand keeps the meaning that it had on its own line, whatever `entry` now calls by that name.
    fn make_way<'a>(&mut self, entry: &Entry, section: &mut Section<'a>, new: Option<&mut Converted<'a>>) {
        let (key, line) = (name_key(entry.name), entry.line);
        let is_used = section.used.remove(&key);
        if let Some(mut earlier) = section.definitions.shift_remove(&key) {
            let message = format!("line {line} replaces this one, as in PAPI");
            self.remarks.insert(Problem { line: earlier.entry.line, message });
            if is_used {
                earlier.name = format!("{}_of_line_{}", earlier.name, earlier.entry.line);
                section.definitions.values_mut().chain(new).for_each(|user| user.rename(&key, &earlier.name));
                section.definitions.insert(name_key(&earlier.name), earlier);
            }
        } else if is_used && new.is_some() {
            section.definitions.retain(|_, user| {
                let is_captured = user.names().any(|(name, _)| name == key);
                self.failures.extend(is_captured.then(|| Problem {
                    line: user.entry.line,
                    message: format!("line {line} gives {} a new meaning; move one of the two", entry.name),
                }));
                !is_captured
            });
        }
    }
}

impl Converted<'_> {
    /// The key of each name in the formula and its place, from the last to the first.
    fn names(&self) -> impl Iterator<Item = (String, Range<usize>)> + use<> {
        let formula = Formula::parse(&self.formula).ok();
        let names = formula.iter().flat_map(Formula::names).map(|(name, span)| {
            let bare = split_domain(name).0;
            (name_key(&bare), span.start..span.start + bare.len())
        });
        names.collect::<Vec<_>>().into_iter().rev()
    }

    fn rename(&mut self, key: &str, name: &str) {
        for (_, span) in self.names().filter(|(own, _)| own == key) {
            self.formula.replace_range(span, name);
        }
    }
}

impl<'a> Section<'a> {
    fn convert(
        &self,
        entry: &Entry<'a>,
        cpu: &str,
        remark: &mut dyn FnMut(String),
    ) -> Result<Converted<'a>, String> {
        let written =
            entry.formula.replace('#', " max_frequency ").split_whitespace().collect::<Vec<_>>().join(" ");
        let formula = Formula::parse(&written).map_err(|error| error.message)?;
        let operand = |name: &str| {
            let index = name.strip_prefix(['N', 'n']).and_then(|index| index.parse::<usize>().ok());
            index
                .and_then(|index| entry.operands.get(index))
                .ok_or_else(|| format!("the line has no operand {name}"))
        };
        let shape = formula.fold(|node| {
            Ok::<_, String>(match node {
                Node::Number(number) => Shape::Number(number),
                Node::Name("max_frequency") => Shape::Constant { positive: true },
                Node::Name(name) => {
                    match self.definitions.get(&name_key(operand(name)?)).map(|earlier| earlier.shape) {
                        None | Some(Shape::Sum { .. }) => Shape::COUNT,
                        Some(shape) => shape,
                    }
                }
                Node::Apply(operator, left, right) => Shape::apply(operator, left, right),
            })
        })?;
        let mut text = written.clone();
        let names: Vec<_> = formula.names().filter(|(name, _)| *name != "max_frequency").collect();
        for (name, span) in names.into_iter().rev() {
            text.replace_range(span, &self.spell(operand(name)?, entry.name, cpu, remark)?);
        }
        Ok(Converted { entry: entry.clone(), name: entry.name.to_owned(), formula: text, shape })
    }

    /// An operand as a formula of this section must write it.
    fn spell(
        &self,
        operand: &str,
        within: &str,
        cpu: &str,
        remark: &mut dyn FnMut(String),
    ) -> Result<String, String> {
        let bare = operand
            .strip_prefix("perf::")
            .filter(|name| KERNEL_EVENTS.contains_key(&name_key(&split_domain(name).0)))
            .unwrap_or(operand);
        let key = name_key(&split_domain(bare).0);
        let is_own = key == name_key(within);
        let is_earlier = self.definitions.contains_key(&key);
        if is_own && !is_earlier && key.starts_with("papi_") {
            return Err("a preset cannot build on its own built-in definition; name its events".into());
        }
        if KERNEL_EVENTS.get(&key).is_some_and(|event| matches!(event.class, KernelClass::Clock)) {
            remark(format!("{operand} is in seconds here, and in nanoseconds in PAPI"));
        }
        if is_earlier || KERNEL_EVENTS.contains_key(&key) || key.starts_with("papi_") {
            return Ok(bare.replace('-', "_"));
        }
        if operand.contains(":::") {
            return Err(format!("{operand} belongs to a PAPI component, not to the CPU"));
        }
        if !operand.chars().all(|c| c.is_ascii_alphanumeric() || "_.:=".contains(c)) {
            return Err(format!("`{operand}` cannot stand in a formula"));
        }
        let Some(view) = &self.view else { return Ok(operand.to_owned()) };
        let (pmu, name) = operand.split_once("::").unwrap_or((cpu, operand));
        let is_listed =
            readings(&split_domain(name).0).any(|(name, _)| view.event(&name_key(name)).next().is_some());
        if is_listed && view.is_called(pmu) {
            return Ok(if is_own || name.starts_with(|c: char| c.is_ascii_digit()) {
                format!("{cpu}::{name}")
            } else {
                name.to_owned()
            });
        }
        let library = LIBPFM.as_ref().filter(|library| {
            library.pmus.iter().any(|known| known.is_core && known.name.eq_ignore_ascii_case(pmu))
        });
        if library.is_some_and(|library| library.encode(pmu, name).is_none()) {
            return Err(format!("neither the built-in list nor libpfm4 knows {operand} on {cpu}"));
        }
        remark(format!(
            "{operand} is not in the built-in list for {cpu}: it needs libpfm4 on those machines"
        ));
        Ok(format!("{pmu}::{name}"))
    }
}

/// The YAML, and for each of its lines the source lines that it comes from.
fn write(sections: &Sections) -> (String, HashMap<usize, Vec<usize>>) {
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

fn validate(yaml: &str, host: &Host) -> Result<(), Diagnostic> {
    let file = Arc::new(SourceFile { name: "imported".into(), text: yaml.to_owned(), builtin: false });
    let catalog = Catalog::new(Arc::new(Config::parse(&file)?), host)?;
    Resolver::new(&catalog, host, &mut |_, _| Ok(())).exported().map(drop)
}
