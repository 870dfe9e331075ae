//! The formula language: parse it, tell counters from gauges, reduce it to sums, evaluate it.

mod lex;
mod parse;
mod program;
mod reduce;
mod shape;

use std::ops::Range;

pub use program::{Instruction, Program, evaluate};
pub use reduce::{Graph, Value};
pub use shape::Shape;

/// A parsed formula. It is kept in postfix order, so that nothing recurses over a long one.
#[derive(Clone, Debug)]
pub struct Formula {
    text: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    Number(f64),
    Name(Range<usize>),
    Apply(Operator),
}

/// One node of a formula, with its operands already folded.
pub enum Node<'a, T> {
    Number(f64),
    Name(&'a str),
    Apply(Operator, T, T),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
}

/// What is wrong with a formula, where in its text, and what to do about it.
#[derive(Debug)]
pub struct SyntaxError {
    pub message: String,
    pub help: &'static str,
    pub span: Range<usize>,
}

impl Formula {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        Ok(Self { steps: parse::parse(text)?, text: text.to_owned() })
    }

    /// The formula that is one name, whatever characters the name holds.
    pub fn from_name(name: &str) -> Self {
        Self { text: name.to_owned(), steps: vec![Step::Name(0..name.len())] }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Each name, with its place in the text.
    pub fn names(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.steps.iter().filter_map(|step| match step {
            Step::Name(span) => Some((&self.text[span.clone()], span.clone())),
            _ => None,
        })
    }

    /// Computes a value for each node from the values of its operands, and returns the last.
    pub fn fold<T, E>(&self, mut visit: impl FnMut(Node<'_, T>) -> Result<T, E>) -> Result<T, E> {
        let mut stack = Vec::new();
        let pop = |stack: &mut Vec<T>| stack.pop().expect("the parser emits operands before their operator");
        for step in &self.steps {
            let node = match step {
                Step::Number(number) => Node::Number(*number),
                Step::Name(span) => Node::Name(&self.text[span.clone()]),
                Step::Apply(operator) => {
                    let right = pop(&mut stack);
                    Node::Apply(*operator, pop(&mut stack), right)
                }
            };
            stack.push(visit(node)?);
        }
        Ok(pop(&mut stack))
    }
}

impl Operator {
    /// NaN stands for "no value" and survives every operator: `min(x / 0, 1)` is not 1.
    pub fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            _ if left.is_nan() || right.is_nan() => f64::NAN,
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide if right == 0.0 => f64::NAN,
            Self::Divide => left / right,
            Self::Min => left.min(right),
            Self::Max => left.max(right),
        }
    }
}
