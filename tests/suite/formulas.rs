//! The formula language.

use papi_exporter::formula::{Formula, Graph, Node, Program, Value, evaluate};
use proptest::prelude::*;

const NAMES: [&str; 3] = ["a", "b", "c"];

fn program(text: &str) -> Program {
    let mut graph = Graph::default();
    let value = Formula::parse(text).unwrap().fold(|node| {
        Ok::<_, ()>(match node {
            Node::Number(number) => Value::Number(number),
            Node::Name("seconds") => graph.seconds(),
            Node::Name(name) => {
                Value::Sum([(NAMES.iter().position(|&known| known == name).unwrap(), 1.0)].into())
            }
            Node::Apply(operator, left, right) => graph.apply(operator, left, right),
        })
    });
    graph.program(value.unwrap())
}

fn value(text: &str, inputs: [f64; 3]) -> Option<f64> {
    let program = program(text);
    let sum = |index: usize| {
        program.sums[index].iter().map(|&(coefficient, input)| coefficient * inputs[input]).sum()
    };
    evaluate(&program.instructions, sum, 10.0, &mut Vec::new())
}

#[test]
fn arithmetic_follows_the_usual_rules() {
    for (text, expected) in [
        ("a + b * c", 20.0),
        ("(a + b) * c", 32.0),
        ("a - b - c", 6.0),
        ("a / b / c", 1.5),
        ("a/b/c", 1.5),
        ("a/b-c/b", 2.5),
        ("-a + b", -8.0),
        ("a * -b", -48.0),
        ("10 a + 100 b", 520.0),
        ("10a", 120.0),
        ("2 (a + b)", 32.0),
        ("2 a / b", 6.0),
        ("1.5e2 + .5 + 2E-1", 150.7),
        ("min(a, b, c) + MAX(a, b)", 14.0),
        ("max(a/b, c/b)", 3.0),
        ("a / seconds", 1.2),
        ("a\n  + b", 16.0),
    ] {
        assert_eq!(value(text, [12.0, 4.0, 2.0]), Some(expected), "{text}");
    }
}

#[test]
fn a_division_by_zero_leaves_no_value() {
    for text in ["a / b", "b / b", "min(a / b, 1)", "max(1, a / b)", "1 / (a / b)", "0 * (a / b)"] {
        assert_eq!(value(text, [12.0, 0.0, 2.0]), None, "{text}");
    }
}

#[test]
fn sums_reduce_to_linear_form() {
    assert_eq!(program("2 (a + 3 b) - a / 4 + c - c").linear(), Some(&[(1.75, 0), (6.0, 1)][..]));
    assert_eq!(program("a * b").linear(), None);
}

#[test]
fn event_names_are_single_names() {
    for (text, expected) in [
        ("msr/tsc/ / seconds", &["msr/tsc/", "seconds"][..]),
        ("msr/aperf//msr/mperf/", &["msr/aperf/", "msr/mperf/"]),
        ("2 power/energy-pkg/+x", &["power/energy-pkg/", "x"]),
        ("max(cpu/event=0xa3, umask=4/u, cpu/cycles/k)", &["cpu/event=0xa3, umask=4/u", "cpu/cycles/k"]),
        ("sched:sched_switch/A.B:c=1/r01c2", &["sched:sched_switch", "A.B:c=1", "r01c2"]),
    ] {
        let formula = Formula::parse(text).unwrap();
        assert_eq!(formula.names().map(|(name, _)| name).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_syntax_error_points_at_its_cause() {
    for (text, culprit) in [
        ("a + * b", "*"),
        ("a b", "b"),
        ("(a + b", ""),
        ("a + b)", ")"),
        ("a ^ 2", "^"),
        ("a × b", "×"),
        ("1.2.3", "1.2.3"),
        ("1e999", "1e999"),
        ("1,000 * a", ","),
        ("sqrt(a)", "sqrt"),
        ("min(a)", ")"),
        ("a / 2 b", "b"),
        ("", ""),
    ] {
        assert_eq!(&text[Formula::parse(text).unwrap_err().span], culprit, "{text}");
    }
}

#[test]
fn long_formulas_work_and_deep_ones_are_refused() {
    assert_eq!(value(&vec!["a"; 16_000].join(" + "), [1.0; 3]), Some(16_000.0));
    assert_eq!(value(&vec!["a"; 16_000].join(" * "), [1.0; 3]), Some(1.0));
    assert!(Formula::parse(&"(".repeat(50_000)).unwrap_err().message.contains("100 deep"));
}

/// A formula with every parenthesis, and its value for a = 3, b = 5 and c = 0. The divisors are
/// exact, so that rounding cannot turn a zero into a tiny number.
fn expression() -> impl Strategy<Value = (String, Option<f64>)> {
    let leaves =
        [("a", 3.0), ("b", 5.0), ("c", 0.0), ("seconds", 10.0), ("2", 2.0), ("0.25", 0.25), ("7", 7.0)];
    let leaf = prop::sample::select(leaves.to_vec()).prop_map(|(text, value)| (text.to_owned(), Some(value)));
    leaf.clone().prop_recursive(4, 16, 2, move |inner| {
        (inner.clone(), inner, leaf.clone(), 0..6).prop_map(
            |((left, x), (right, y), (divisor, z), operator)| {
                let both = |apply: fn(f64, f64) -> f64| Some(apply(x?, y?));
                match operator {
                    0 => (format!("({left} + {right})"), both(|x, y| x + y)),
                    1 => (format!("({left} - {right})"), both(|x, y| x - y)),
                    2 => (format!("({left} * {right})"), both(|x, y| x * y)),
                    3 => {
                        (format!("({left} / {divisor})"), x.zip(z.filter(|&z| z != 0.0)).map(|(x, z)| x / z))
                    }
                    4 => (format!("min({left}, {right})"), both(f64::min)),
                    _ => (format!("max({left}, {right})"), both(f64::max)),
                }
            },
        )
    })
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn reduction_keeps_the_value((text, expected) in expression()) {
        match (value(&text, [3.0, 5.0, 0.0]), expected) {
            (Some(found), Some(expected)) => prop_assert!((found - expected).abs() <= 1e-9 * expected.abs().max(1.0)),
            (found, expected) => prop_assert_eq!(found, expected),
        }
    }

    #[test]
    fn any_text_parses_or_points_into_itself(text in "[-+*/(),.=: a-ceu0-9é\n]{0,24}") {
        match Formula::parse(&text) {
            Ok(formula) => prop_assert!(formula.fold(|_| Ok::<_, ()>(())).is_ok()),
            Err(error) => prop_assert!(text.get(error.span).is_some()),
        }
    }
}
