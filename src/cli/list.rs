//! `list`: which names this machine has, and what each stands for.

use std::io::{self, Write};

use clap::Args;
use indexmap::IndexSet;
use serde_json::json;

use super::survey::{self, Format, Trials};
use super::{Error, output};
use crate::catalog::{Catalog, Metric, Resolver, Unavailable};
use crate::config::{MetricType, Text};
use crate::formula::Program;
use crate::host::name_key;

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    /// Presets, sets, definitions or events [default: every preset and definition]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Search the native events instead: each NAME is a part of theirs, and may hold `*`. It opens none
    #[arg(long)]
    native: bool,
    #[command(flatten)]
    survey: survey::Flags,
}

/// One name on one kind of core.
struct Row<'a> {
    metric: &'a Metric,
    uarch: &'a str,
    program: Result<&'a Program, &'a Unavailable>,
    formula: Option<String>,
    note: Option<String>,
}

pub fn run(flags: &super::Flags, own: &Flags, out: &mut impl Write) -> Result<(), Error> {
    let (config, mut host) = flags.load()?;
    let mut catalog = Catalog::new(config, &host)?;
    let given: Vec<_> = own.names.iter().map(|name| vec![Text::unplaced(name.trim())]).collect();
    if !own.native && (given.is_empty() || catalog.need_gpus(&given)) {
        survey::find_gpus(&mut host, own.survey.offline);
    }
    let names = match (own.native, given.is_empty()) {
        (true, _) => catalog.native_names(&host),
        (false, true) if host.gpus.is_empty() => catalog.defined_names(),
        (false, true) => {
            [catalog.defined_names(), catalog.expand(&[vec![Text::unplaced("gpu")]]).concat()].concat()
        }
        (false, false) => catalog.expand(&given).concat(),
    };
    let is_sought = |name: &Text| {
        !own.native || given.is_empty() || own.names.iter().any(|pattern| contains(&name.value, pattern))
    };
    let names: Vec<_> = names.into_iter().filter(is_sought).collect();
    if names.is_empty() {
        return Err(Error::Failed(format!(
            "no native event of this machine matches {}",
            own.names.join(" or ")
        )));
    }
    names.iter().filter(|_| !own.native).try_for_each(|name| catalog.check_name(&host, name))?;
    let mut trials = Trials::new(own.survey.offline || own.native);
    let mut probe = |event: &_, cpu| trials.try_open(event, cpu);
    let mut resolver = Resolver::new(&catalog, &host, &mut probe);
    let metrics: Vec<_> = names.iter().map(|name| resolver.metric(name)).collect::<Result<_, _>>()?;

    let uarch = |class: usize| catalog.uarchs[resolver.classes[class].kind].as_str();
    let classes =
        (0..resolver.classes.len()).filter(|&class| (0..class).all(|earlier| uarch(earlier) != uarch(class)));
    let classes: Vec<_> = classes.collect();
    let row = |metric, class| {
        let (formula, note) = resolver.formula(metric, class);
        let program = metric.programs[class].as_ref();
        let event = || Some(resolver.derivation(metric, class).first()?.1.split_once(" = ")?.1.to_owned());
        let formula = program.ok().and_then(|_| formula.map(str::to_owned).or_else(event));
        Row { metric, uarch: uarch(class), program, formula, note: note.filter(|_| program.is_ok()) }
    };
    let mut rows: Vec<_> = metrics
        .iter()
        .flat_map(|metric| classes.iter().map(move |&class| (metric, class)))
        .map(|(metric, class)| row(metric, class))
        .collect();

    if own.native {
        // A hybrid CPU's tables name events that only the other kind of core has.
        rows.retain(|row| row.program.is_ok() || !row.metric.is_available());
    }
    if own.survey.format == Format::Json {
        return Ok(output::json(out, &rows.iter().map(|row| row.json(&resolver)).collect())?);
    }
    survey::describe_machine(&catalog, &host).iter().try_for_each(|line| writeln!(out, "{line}"))?;
    Ok(write_text(out, &rows, classes.len() > 1, own.native)?)
}

/// Whether `name` holds the parts of `pattern` in order, with anything in place of each `*`.
fn contains(name: &str, pattern: &str) -> bool {
    let name = name_key(name);
    name_key(pattern)
        .split('*')
        .try_fold(name.as_str(), |rest, part| Some(rest.split_once(part)?.1))
        .is_some()
}

fn write_text(out: &mut impl Write, rows: &[Row], is_hybrid: bool, is_native: bool) -> io::Result<()> {
    let help = |row: &Row| if is_native { String::new() } else { row.metric.help.clone() };
    let uarch = |row: &Row| if is_hybrid { row.uarch.to_owned() } else { String::new() };
    let (available, unavailable): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.program.is_ok());
    if !available.is_empty() {
        let cells = available.iter().map(|row| {
            let note = row.note.as_ref().map(|note| format!("\nnote: {note}")).unwrap_or_default();
            [row.metric.name.clone(), uarch(row), help(row), row.formula.clone().unwrap_or_default() + &note]
        });
        writeln!(out)?;
        output::table(out, ["AVAILABLE", "UARCH", "MEANING", "FORMULA"], cells)?;
    }
    if !unavailable.is_empty() {
        let reasons = || unavailable.iter().filter_map(|row| row.program.err());
        let cells = unavailable.iter().zip(reasons()).map(|(row, why)| {
            [row.metric.name.clone(), uarch(row), help(row), why.reason.label().to_owned()]
        });
        writeln!(out)?;
        output::table(out, ["UNAVAILABLE", "UARCH", "MEANING", "REASON"], cells)?;
        writeln!(out)?;
        // In a long list the particulars would repeat each name.
        let explain = |why: &Unavailable| match unavailable.len() <= 10 || why.reason.is_fixable() {
            true => why.to_string(),
            false => Unavailable::from(why.reason).to_string(),
        };
        reasons()
            .map(explain)
            .collect::<IndexSet<_>>()
            .iter()
            .try_for_each(|line| writeln!(out, "{line}"))?;
    }
    Ok(())
}

impl Row<'_> {
    fn json(&self, resolver: &Resolver) -> serde_json::Value {
        let (family, why) = (&self.metric.family, self.program.err());
        let mut row = json!({
            "name": self.metric.name, "uarch": self.uarch, "available": why.is_none(),
            "reason": why.map_or("", |why| why.reason.label()), "detail": why.map(|why| &why.detail),
            "exported_as": family.to_string(), "type": family.metric_type.name(),
            "help": self.metric.help, "formula": self.formula, "note": self.note,
        });
        if family.metric_type == MetricType::Counter {
            let terms = self.program.ok().and_then(Program::linear).unwrap_or_default().iter().map(
                |&(coefficient, input)| {
                    let (event, name) = resolver.event(input);
                    let mut term = output::event_json(name, event);
                    term["coefficient"] = coefficient.into();
                    term
                },
            );
            row["terms"] = terms.collect();
        }
        row
    }
}
