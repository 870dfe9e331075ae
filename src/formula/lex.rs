//! Splits a formula into numbers, names and punctuation.

use std::ops::Range;

use super::SyntaxError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    Number(f64),
    Name,
    Symbol(char),
    End,
}

pub fn tokens(text: &str) -> Result<Vec<(Token, Range<usize>)>, SyntaxError> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let error = |message, help, length| SyntaxError { message, help, span: start..start + length };
        let (token, length) = match first {
            '+' | '-' | '*' | '/' | '(' | ')' | ',' => (Token::Symbol(first), 1),
            '0'..='9' | '.' => {
                let digits = &rest[..number_length(rest)];
                let number =
                    digits.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| {
                        let help = "write a number as 64, 0.5 or 1e9";
                        error(format!("`{digits}` is not a usable number"), help, digits.len())
                    })?;
                (Token::Number(number), digits.len())
            }
            'a'..='z' | 'A'..='Z' | '_' => (Token::Name, name_length(rest)),
            _ => {
                let help = "a formula has names, numbers, + - * /, parentheses, min and max";
                let message = format!("`{}` cannot stand in a formula", first.escape_debug());
                return Err(error(message, help, first.len_utf8()));
            }
        };
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    let end = text.trim_end().len();
    tokens.push((Token::End, end..end));
    Ok(tokens)
}

fn run(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

fn number_length(text: &str) -> usize {
    let mantissa = run(text, |c| c.is_ascii_digit() || c == '.');
    let Some(exponent) = text[mantissa..].strip_prefix(['e', 'E']) else { return mantissa };
    let unsigned = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    match run(unsigned, |c| c.is_ascii_digit()) {
        0 => mantissa,
        digits => text.len() - unsigned.len() + digits,
    }
}

fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | ':' | '=')
}

fn name_length(text: &str) -> usize {
    let word = run(text, in_name);
    word + pmu_terms_length(&text[word..]).unwrap_or(0)
}

/// The length of the `/terms/` of `pmu/terms/`, if the slashes are not divisions as in `a/b/c`.
fn pmu_terms_length(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('/')?;
    let terms = &inside[..run(inside, |c| in_name(c) || matches!(c, '-' | ',' | ' '))];
    let after = inside[terms.len()..].strip_prefix('/')?;
    let suffix = &after[..run(after, in_name)];
    let modifier = if matches!(suffix, "u" | "k" | "h") { 1 } else { 0 };
    let operand_follows = after[modifier..].trim_start().starts_with(|c| in_name(c) || c == '(');
    let sets_a_field =
        terms.split(',').next().is_some_and(|first| first.contains('=') && !first.contains(':'));
    let is_alias = !terms.is_empty() && !terms.replace(", ", ",").contains(' ') && !operand_follows;
    (sets_a_field || is_alias).then_some(terms.len() + 2 + modifier)
}
