//! Reduces formulas to linear sums of inputs, with the few operations that remain on top.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::{Instruction, Operator, Program};

/// Each input's number and its coefficient, in the order written.
type Terms = IndexMap<usize, f64>;

/// A formula, reduced as far as it goes.
#[derive(Clone, Debug)]
pub enum Value {
    Number(f64),
    Sum(Terms),
    /// Not linear: a node of the [`Graph`].
    Node(usize),
}

/// The nodes that are not linear. A definition that is used twice is stored once, so that
/// definitions which double at each level stay small.
#[derive(Default)]
pub struct Graph {
    nodes: Vec<GraphNode>,
    /// The terms and steps that it has handled, which bounds both time and memory.
    work: usize,
}

enum GraphNode {
    Number(f64),
    Seconds,
    Sum(Terms),
    Apply(Operator, usize, usize),
}

impl Graph {
    pub fn work(&self) -> usize {
        self.work
    }

    /// For one more use of a value.
    pub fn copy(&mut self, value: &Value) -> Value {
        self.work += if let Value::Sum(terms) = value { terms.len() } else { 1 };
        value.clone()
    }

    pub fn seconds(&mut self) -> Value {
        Value::Node(self.push(GraphNode::Seconds))
    }

    /// The same value, kept from merging into other sums.
    pub fn isolate(&mut self, value: Value) -> Value {
        Value::Node(self.node(value))
    }

    pub fn apply(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        use Operator::{Add, Divide, Multiply, Subtract};
        match (left, operator, right) {
            (Value::Number(left), _, Value::Number(right)) => Value::Number(operator.apply(left, right)),
            (Value::Sum(mut terms), Add | Subtract, Value::Sum(more)) => {
                self.work += more.len();
                for (input, coefficient) in more {
                    let total = terms.entry(input).or_default();
                    *total = operator.apply(*total, coefficient);
                    if *total == 0.0 {
                        terms.swap_remove(&input);
                    }
                }
                Value::Sum(terms)
            }
            (Value::Sum(mut terms), Multiply | Divide, Value::Number(number))
            | (Value::Number(number), Multiply, Value::Sum(mut terms)) => {
                self.work += terms.len();
                terms
                    .values_mut()
                    .for_each(|coefficient| *coefficient = operator.apply(*coefficient, number));
                Value::Sum(terms)
            }
            (left, _, right) => {
                let (left, right) = (self.node(left), self.node(right));
                Value::Node(self.push(GraphNode::Apply(operator, left, right)))
            }
        }
    }

    /// The instructions that compute `value`, and no others.
    pub fn program(&mut self, value: Value) -> Program {
        let mut needed = BTreeSet::new();
        let mut unvisited = vec![self.node(value)];
        while let Some(node) = unvisited.pop() {
            if needed.insert(node)
                && let GraphNode::Apply(_, left, right) = self.nodes[node]
            {
                unvisited.extend([left, right]);
            }
        }
        let needed = Vec::from_iter(needed);
        let position = |node| needed.partition_point(|&other| other < node);
        let mut sums = Vec::new();
        let instructions = needed.iter().map(|&node| match &self.nodes[node] {
            GraphNode::Number(number) => Instruction::Number(*number),
            GraphNode::Seconds => Instruction::Seconds,
            GraphNode::Apply(operator, left, right) => {
                Instruction::Apply(*operator, position(*left), position(*right))
            }
            GraphNode::Sum(terms) => {
                sums.push(terms.iter().map(|(&input, &coefficient)| (coefficient, input)).collect());
                Instruction::Sum(sums.len() - 1)
            }
        });
        let program = Program { instructions: instructions.collect(), sums };
        self.work += program.instructions.len() + program.inputs().count();
        program
    }

    fn node(&mut self, value: Value) -> usize {
        match value {
            Value::Number(number) => self.push(GraphNode::Number(number)),
            Value::Sum(terms) => self.push(GraphNode::Sum(terms)),
            Value::Node(node) => node,
        }
    }

    fn push(&mut self, node: GraphNode) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }
}
