//! A reduced formula, and its evaluation.

use std::sync::Arc;

use super::Operator;

/// Sums of inputs and the arithmetic on them. The sums are what is added up over locations,
/// before any division.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// Each sum's terms: a coefficient and an input's number.
    pub sums: Vec<Vec<(f64, usize)>>,
    pub instructions: Arc<[Instruction]>,
}

/// One step. `Apply` names earlier steps by position; the last step is the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction {
    Number(f64),
    Seconds,
    Sum(usize),
    Apply(Operator, usize, usize),
}

impl Program {
    /// The terms, if the whole program is one sum.
    pub fn linear(&self) -> Option<&[(f64, usize)]> {
        matches!(*self.instructions, [Instruction::Sum(_)]).then(|| self.sums[0].as_slice())
    }

    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.sums.iter().flatten().map(|&(_, input)| input)
    }
}

/// The result, or nothing after a division by zero or an overflow. `results` is scratch space.
pub fn evaluate(
    instructions: &[Instruction],
    sum: impl Fn(usize) -> f64,
    seconds: f64,
    results: &mut Vec<f64>,
) -> Option<f64> {
    results.clear();
    for instruction in instructions {
        results.push(match *instruction {
            Instruction::Number(number) => number,
            Instruction::Seconds => seconds,
            Instruction::Sum(index) => sum(index),
            Instruction::Apply(operator, left, right) => operator.apply(results[left], results[right]),
        });
    }
    results.last().copied().filter(|result| result.is_finite())
}
