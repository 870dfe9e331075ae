//! Converts PAPI's definitions for one CPU into formulas.

use std::collections::HashSet;
use std::ops::Range;

use indexmap::IndexMap;

use super::parse::Entry;
use crate::catalog::kernel::{KERNEL_EVENTS, KernelClass};
use crate::catalog::libpfm::LIBPFM;
use crate::catalog::name::{readings, split_domain};
use crate::catalog::view::View;
use crate::formula::{Formula, Node, Shape};
use crate::host::name_key;

/// The definitions for one CPU, or for all.
#[derive(Default)]
pub struct Section<'a> {
    pub view: Option<View>,
    pub definitions: IndexMap<String, Converted<'a>>,
    /// The keys of all names in their formulas.
    pub used: HashSet<String>,
}

pub struct Converted<'a> {
    pub entry: Entry<'a>,
    /// Not the entry's, if a later line took that.
    pub name: String,
    pub formula: String,
    pub shape: Shape,
}

/// By libpfm4's name for the CPU; the empty name is for all.
pub type Sections<'a> = IndexMap<String, Section<'a>>;

impl Converted<'_> {
    /// The key of each name in the formula and its place, from the last to the first.
    pub fn names(&self) -> impl Iterator<Item = (String, Range<usize>)> + use<> {
        let formula = Formula::parse(&self.formula).ok();
        let names = formula.iter().flat_map(Formula::names).map(|(name, span)| {
            let bare = split_domain(name).0;
            (name_key(&bare), span.start..span.start + bare.len())
        });
        names.collect::<Vec<_>>().into_iter().rev()
    }

    pub fn rename(&mut self, key: &str, name: &str) {
        for (_, span) in self.names().filter(|(own, _)| own == key) {
            self.formula.replace_range(span, name);
        }
    }
}

impl<'a> Section<'a> {
    pub fn convert(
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
