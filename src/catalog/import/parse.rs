//! Reads a PAPI events file, as `papi_load_derived_events` does.

use super::Problem;

/// A `PRESET` or `EVENT` line.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub line: usize,
    /// libpfm4's names for the CPUs of its section. Empty before the first `CPU` line.
    pub cpus: Vec<&'a str>,
    pub name: &'a str,
    /// Infix, with operands as `N0`, `N1` and the maximum clock as `#`.
    pub formula: String,
    pub operands: Vec<&'a str>,
    pub help: Option<String>,
    pub note: Option<String>,
}

const TEXT_KEYS: [&str; 3] = ["SDESC", "LDESC", "NOTE"];

pub fn entries(text: &str) -> impl Iterator<Item = Result<Entry<'_>, Problem>> {
    let (mut cpus, mut has_entries) = (Vec::new(), false);
    (1..).zip(text.lines()).filter_map(move |(line, text)| {
        // Like PAPI's strtok, this skips empty fields, which a spreadsheet adds, as it may quotes.
        let mut fields: Vec<_> = text
            .split(',')
            .map(|field| field.trim().trim_matches('"'))
            .filter(|field| !field.is_empty())
            .collect();
        // People also write `CPU spr`; passing over that would give its section to other CPUs.
        if let Some((word, name)) = fields.first()?.split_once([' ', '\t', ';'])
            && word.eq_ignore_ascii_case("CPU")
        {
            fields = vec![word, name];
        }
        let problem = |message: String| Problem { line, message };
        match (fields[0].to_ascii_uppercase().as_str(), &fields[1..]) {
            (comment, _) if comment.starts_with('#') => None,
            ("CPU", rest) => {
                if std::mem::take(&mut has_entries) {
                    cpus.clear();
                }
                cpus.push(rest.first().and_then(|name| name.split('#').next()).unwrap_or_default().trim());
                None
            }
            ("PRESET" | "EVENT", rest) => {
                has_entries = true;
                Some(entry(line, cpus.clone(), rest).map_err(problem))
            }
            _ => Some(Err(problem(
                "a line begins with CPU, PRESET, EVENT or #, and has commas between its fields".into(),
            ))),
        }
    })
}

fn entry<'a>(line: usize, cpus: Vec<&'a str>, fields: &[&'a str]) -> Result<Entry<'a>, String> {
    let is_key = |field: &&str| TEXT_KEYS.iter().any(|key| key.eq_ignore_ascii_case(field));
    let (fields, texts) = fields.split_at(fields.iter().position(is_key).unwrap_or(fields.len()));
    let [name, kind, rest @ ..] = fields else { return Err("expected a name, a kind and operands".into()) };
    let kind = kind.to_ascii_uppercase();
    let has_formula = matches!(kind.as_str(), "DERIVED_POSTFIX" | "DERIVED_INFIX");
    let (written, rest) = rest.split_at(usize::from(has_formula).min(rest.len()));
    let comment = rest.iter().position(|field| field.contains('#')).map_or(rest.len(), |field| field + 1);
    let operands = rest[..comment].iter().filter_map(|field| field.split('#').next()).map(str::trim);
    let operands: Vec<_> = operands.filter(|operand| !operand.is_empty()).collect();
    if operands.is_empty() {
        return Err(format!("{name} has no operand"));
    }
    let joined = |first: usize, sign| {
        (first..operands.len()).map(|index| format!("N{index}")).collect::<Vec<_>>().join(sign)
    };
    let formula = match (kind.as_str(), operands.len()) {
        ("NOT_DERIVED", 1) | ("DERIVED_CMPD", _) => "N0".to_owned(),
        ("DERIVED_ADD", _) => joined(0, " + "),
        ("DERIVED_SUB", _) => joined(0, " - "),
        ("DERIVED_PS", 2) => "N1 * # / N0".to_owned(),
        ("DERIVED_ADD_PS", 2..) => format!("({}) * # / N0", joined(1, " + ")),
        ("DERIVED_POSTFIX", _) => from_postfix(written[0])?,
        ("DERIVED_INFIX", _) => written[0].to_owned(),
        ("NOT_DERIVED" | "DERIVED_PS" | "DERIVED_ADD_PS", count) => {
            return Err(format!("{kind} cannot have {count} operands"));
        }
        _ => return Err(format!("{kind} is not one of PAPI's kinds")),
    };
    // PAPI ends a text at a comma; here it goes on to the next key.
    let text = |key: &str| {
        let after = &texts[texts.iter().position(|field| field.eq_ignore_ascii_case(key))? + 1..];
        let words = after[..after.iter().position(is_key).unwrap_or(after.len())].join(", ");
        Some(words.trim_matches(['"', '\'', ' ']).to_owned()).filter(|words| !words.is_empty())
    };
    Ok(Entry {
        line,
        cpus,
        name,
        formula,
        operands,
        help: text("LDESC").or_else(|| text("SDESC")),
        note: text("NOTE"),
    })
}

fn from_postfix(postfix: &str) -> Result<String, String> {
    const SUM: u8 = 0;
    const PRODUCT: u8 = 1;
    const ATOM: u8 = 2;
    let mut stack: Vec<(String, u8)> = Vec::new();
    for token in postfix.split('|').map(str::trim).filter(|token| !token.is_empty()) {
        let binding = match token {
            "+" | "-" => SUM,
            "*" | "/" => PRODUCT,
            _ if token == "#" || token.chars().all(|c| c.is_ascii_alphanumeric() || c == '.') => {
                stack.push((token.to_owned(), ATOM));
                continue;
            }
            _ => return Err(format!("`{token}` is not an operand or one of + - * /")),
        };
        let (Some(right), Some(left)) = (stack.pop(), stack.pop()) else {
            return Err(format!("`{token}` lacks an operand in {postfix}"));
        };
        let wrap = |(text, own): (String, u8), least| if own < least { format!("({text})") } else { text };
        stack.push((format!("{} {token} {}", wrap(left, binding), wrap(right, binding + 1)), binding));
    }
    match <[_; 1]>::try_from(stack) {
        Ok([(infix, _)]) => Ok(infix),
        Err(stack) => Err(format!("{postfix} leaves {} values, not one", stack.len())),
    }
}
