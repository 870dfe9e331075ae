//! Turns tokens into postfix steps, by recursive descent.

use std::ops::Range;

use super::lex::{Token, tokens};
use super::{Operator, Step, SyntaxError};

/// Bounds the recursion.
const MAX_NESTING: usize = 100;
const MAX_LENGTH: usize = 64 << 10;

pub fn parse(text: &str) -> Result<Vec<Step>, SyntaxError> {
    if text.len() > MAX_LENGTH {
        let message = format!("the formula is longer than {} KiB", MAX_LENGTH >> 10);
        return Err(SyntaxError { message, help: "move a part into a definition of its own", span: 0..0 });
    }
    let mut parser = Parser { text, tokens: tokens(text)?, next: 0, depth: 0, steps: Vec::new() };
    parser.sum()?;
    match parser.peek() {
        Token::End => Ok(parser.steps),
        Token::Symbol(')') => Err(parser.error("this `)` closes nothing".into(), "remove it, or add a `(`")),
        Token::Symbol(',') => {
            Err(parser.expected("an operator", "write a number as 1000 or 0.5, without a comma"))
        }
        _ => Err(parser.expected("an operator", "put + - * or / between two values")),
    }
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token, Range<usize>)>,
    next: usize,
    depth: usize,
    steps: Vec<Step>,
}

impl Parser<'_> {
    fn peek(&self) -> Token {
        self.tokens[self.next].0
    }

    fn span(&self) -> Range<usize> {
        self.tokens[self.next].1.clone()
    }

    fn take(&mut self, symbol: char) -> bool {
        let found = self.peek() == Token::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn error(&self, message: String, help: &'static str) -> SyntaxError {
        SyntaxError { message, help, span: self.span() }
    }

    fn expected(&self, what: &str, help: &'static str) -> SyntaxError {
        match self.peek() {
            Token::End => self.error(format!("the formula ends where {what} should follow"), help),
            _ => self.error(format!("expected {what}, found `{}`", &self.text[self.span()]), help),
        }
    }

    fn sum(&mut self) -> Result<(), SyntaxError> {
        self.product()?;
        while let Some(operator) = self.operator([('+', Operator::Add), ('-', Operator::Subtract)]) {
            self.product()?;
            self.steps.push(Step::Apply(operator));
        }
        Ok(())
    }

    fn product(&mut self) -> Result<(), SyntaxError> {
        self.factor(false)?;
        while let Some(operator) = self.operator([('*', Operator::Multiply), ('/', Operator::Divide)]) {
            self.factor(operator == Operator::Divide)?;
            self.steps.push(Step::Apply(operator));
        }
        Ok(())
    }

    fn operator(&mut self, choices: [(char, Operator); 2]) -> Option<Operator> {
        choices.into_iter().find(|(symbol, _)| self.take(*symbol)).map(|(_, operator)| operator)
    }

    fn factor(&mut self, is_divisor: bool) -> Result<(), SyntaxError> {
        let mut negative = false;
        while let Some(sign) = self.operator([('+', Operator::Add), ('-', Operator::Subtract)]) {
            negative ^= sign == Operator::Subtract;
        }
        if let Token::Number(number) = self.peek() {
            self.next += 1;
            self.steps.push(Step::Number(number));
            if matches!(self.peek(), Token::Name | Token::Symbol('(')) {
                if is_divisor {
                    let message = "a product without `*` after `/` can be read in two ways".into();
                    return Err(self.error(message, "write a / (2 * b) or a / 2 * b"));
                }
                self.operand()?;
                self.steps.push(Step::Apply(Operator::Multiply));
            }
        } else {
            self.operand()?;
        }
        if negative {
            self.steps.extend([Step::Number(-1.0), Step::Apply(Operator::Multiply)]);
        }
        Ok(())
    }

    fn operand(&mut self) -> Result<(), SyntaxError> {
        match self.peek() {
            Token::Symbol('(') => self.parentheses(None),
            Token::Name if self.tokens[self.next + 1].0 == Token::Symbol('(') => {
                let function = match self.text[self.span()].to_ascii_lowercase().as_str() {
                    "min" => Operator::Min,
                    "max" => Operator::Max,
                    other => {
                        let help = "the functions are min and max; to multiply, write `*`";
                        return Err(self.error(format!("`{other}` is not a function"), help));
                    }
                };
                self.next += 1;
                self.parentheses(Some(function))
            }
            Token::Name => {
                self.steps.push(Step::Name(self.span()));
                self.next += 1;
                Ok(())
            }
            _ => {
                Err(self
                    .expected("a name or a number", "a formula looks like 1000 * PAPI_L2_TCM / PAPI_TOT_INS"))
            }
        }
    }

    fn parentheses(&mut self, function: Option<Operator>) -> Result<(), SyntaxError> {
        if self.depth == MAX_NESTING {
            let message = format!("parentheses nest more than {MAX_NESTING} deep");
            return Err(self.error(message, "move a part into a definition of its own"));
        }
        self.next += 1;
        self.depth += 1;
        self.sum()?;
        if let Some(function) = function {
            if self.peek() != Token::Symbol(',') {
                return Err(self.expected("`,`", "min and max take two or more values: max(a - b, 0)"));
            }
            while self.take(',') {
                self.sum()?;
                self.steps.push(Step::Apply(function));
            }
        }
        self.depth -= 1;
        if self.take(')') { Ok(()) } else { Err(self.expected("`)`", "close each `(` with a `)`")) }
    }
}
