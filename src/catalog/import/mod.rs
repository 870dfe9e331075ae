//! Turns a PAPI user events file into a config.

mod parse;
mod section;
mod write;

use std::collections::BTreeSet;
use std::sync::Arc;

use parse::Entry;
use section::{Converted, Section, Sections};
use write::write;

use super::view::View;
use super::{Catalog, Resolver, builtin};
use crate::config::{Config, Diagnostic, SourceFile};
use crate::host::{Host, name_key};

/// Each definition that `check` refuses takes another check of all the others.
const MAX_REFUSED: usize = 100;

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

/// The result passes `check` on `host`: a definition that would not is left out, and named.
pub fn import(text: &str, host: &Host) -> Result<Imported, Diagnostic> {
    let mut imported =
        Imported { yaml: String::new(), converted: 0, failures: BTreeSet::new(), remarks: BTreeSet::new() };
    let mut sections = Sections::from([(String::new(), Section::default())]);
    for entry in parse::entries(text) {
        match entry {
            Ok(entry) => imported.add(&entry, &mut sections),
            Err(problem) => drop(imported.failures.insert(problem)),
        }
    }
    for refused in 0.. {
        let (yaml, owners) = write(&sections);
        let Err(error) = validate(&yaml, host) else {
            imported.yaml = yaml;
            break;
        };
        let Some(blamed) = error.line().and_then(|line| owners.get(&line)) else {
            return Err(Diagnostic::new(
                format!("the result cannot be a config: {}", error.message()),
                "import a part of the file",
                None,
            ));
        };
        if refused == MAX_REFUSED {
            let message = format!(
                "more than {MAX_REFUSED} definitions cannot be converted, such as that of line {}: {}",
                blamed[0],
                error.message()
            );
            return Err(Diagnostic::new(
                message,
                "see that a CPU line stands before them, or import a part of the file",
                None,
            ));
        }
        for section in sections.values_mut() {
            section.definitions.retain(|_, converted| !blamed.contains(&converted.entry.line));
        }
        imported
            .failures
            .extend(blamed.iter().map(|&line| Problem { line, message: error.message().to_owned() }));
    }
    imported.converted = sections.values().map(|section| section.definitions.len()).sum();
    let lines: Vec<_> = text.lines().collect();
    for Problem { line, message } in &imported.failures {
        let comment = format!("# Line {line} is not converted ({message}): {}", lines[line - 1].trim());
        imported.yaml += &(comment.replace(char::is_control, " ") + "\n");
    }
    Ok(imported)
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

fn validate(yaml: &str, host: &Host) -> Result<(), Diagnostic> {
    let file = Arc::new(SourceFile { name: "imported".into(), text: yaml.to_owned(), builtin: false });
    let catalog = Catalog::new(Arc::new(Config::parse(&file)?), host)?;
    Resolver::new(&catalog, host, &mut |_, _| Ok(())).exported().map(drop)
}
