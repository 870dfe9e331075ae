//! Decides whether each definition is a counter or a gauge, and refuses cycles.

use std::collections::HashMap;

use super::name::EventName;
use super::view::{Meaning, View};
use super::walk::{Attempt, settle};
use crate::config::{Alternative, Definition, Diagnostic, MetricType};
use crate::formula::{Node, Operator, Shape};

pub type Shapes = HashMap<String, Shape>;

/// The shape of every definition in `view`, by key.
pub fn shapes(view: &View) -> Result<Shapes, Diagnostic> {
    let definitions = &view.layer.definitions;
    let mut shapes = Shapes::new();
    let mut first_error = None;
    for key in definitions.keys() {
        let attempt = |key: &String, shapes: &Shapes| {
            let used = definitions[key]
                .alternatives
                .iter()
                .flat_map(|alternative| used_definitions(view, alternative));
            let unknown: Vec<_> = used.filter(|key| !shapes.contains_key(key)).collect();
            if !unknown.is_empty() {
                return Attempt::Needs(unknown);
            }
            Attempt::Done(declared_shape(view, &definitions[key], shapes).unwrap_or_else(|error| {
                first_error.get_or_insert(error);
                Shape::Other
            }))
        };
        settle(key.clone(), &mut shapes, attempt)
            .map_err(|keys| cycle(keys.iter().map(|key| &definitions[key]).collect()))?;
    }
    first_error.map_or(Ok(shapes), Err)
}

/// The shape of one formula, given those of the definitions that it uses.
pub fn shape(view: &View, alternative: &Alternative, shapes: &Shapes) -> Result<Shape, Diagnostic> {
    alternative.formula.fold(|node| match node {
        Node::Number(number) => Ok(Shape::Number(number)),
        Node::Name(name) => Ok(match view.meaning(name, alternative) {
            Ok((Meaning::Definition(key), _)) => shapes[&key],
            Ok((Meaning::Seconds, _)) => Shape::Other,
            Ok((Meaning::Attribute(_), _)) => Shape::Constant { positive: true },
            Ok((Meaning::Event(EventName::Gpu(quantity)), _)) if quantity.is_level() => Shape::Other,
            Ok((Meaning::Event(_), _)) | Err(_) => Shape::COUNT,
        }),
        Node::Apply(Operator::Divide, _, Shape::Number(0.0)) => {
            Err(alternative.source.error("the formula always divides by zero", "correct the divisor"))
        }
        Node::Apply(operator, left, right) => Ok(Shape::apply(operator, left, right)),
    })
}

fn used_definitions(view: &View, alternative: &Alternative) -> impl Iterator<Item = String> {
    alternative.formula.names().filter_map(|(name, _)| match view.meaning(name, alternative) {
        Ok((Meaning::Definition(key), _)) => Some(key),
        _ => None,
    })
}

fn declared_shape(view: &View, definition: &Definition, shapes: &Shapes) -> Result<Shape, Diagnostic> {
    let mut found: Option<Shape> = None;
    for alternative in &definition.alternatives {
        let shape = shape(view, alternative, shapes)?;
        if definition.metric_type == Some(MetricType::Counter) && !matches!(shape, Shape::Sum { .. }) {
            let message =
                format!("{} is a counter, so its formula must be a sum of counts", definition.name.value);
            return Err(alternative
                .source
                .error(message, "write `type: gauge`, or only add, subtract and scale counts"));
        }
        found = Some(found.map_or(shape, |earlier| earlier.either(shape)));
    }
    Ok(match (definition.metric_type, found) {
        (Some(MetricType::Counter), _) | (None, None) => Shape::COUNT,
        (Some(MetricType::Gauge), Some(Shape::Sum { .. })) => Shape::Sum { positive: false },
        (_, Some(shape)) => shape,
        (Some(MetricType::Gauge), None) => Shape::Other,
    })
}

fn cycle(mut members: Vec<&Definition>) -> Diagnostic {
    let users = members.iter().position(|definition| !definition.name.is_builtin()).unwrap_or(0);
    members.rotate_left(users);
    let mut names: Vec<_> = members.iter().map(|definition| definition.name.value.as_str()).collect();
    if names.len() > 8 {
        names.splice(4..names.len() - 2, ["…"]);
    }
    let help = match members.len() {
        1 => "leave `formula` out to adjust the metric of that name, or choose another name",
        _ => "define one of them without the others",
    };
    members[0]
        .name
        .error(format!("the definitions form a cycle: {} -> {}", names.join(" -> "), names[0]), help)
}
