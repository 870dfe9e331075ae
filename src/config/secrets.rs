//! Keeps secrets out of the excerpts in error messages. It goes by lines, as the file may not be valid YAML.

/// Keys that end the part of a config that may hold header values. A header that is indented too little
/// must not end it.
const SECTIONS: &str = "metrics define define_for sets include per cpus labels window min_age workloads";

/// Keys of `otlp` whose lines are shown.
const HARMLESS: &str = "endpoint protocol interval timeout compression tls ca_file cert_file key_file";

/// `text` with the values in and after `otlp:` hidden up to the next section, but for the harmless ones.
pub fn hide_headers(text: &str) -> String {
    let mut is_hidden = false;
    hide(text, |line| {
        let lower = line.to_ascii_lowercase();
        let code = lower.split('#').next().unwrap_or_default();
        let (key, value) = code.split_once(':').unwrap_or_default();
        is_hidden &= !SECTIONS.split(' ').any(|section| section == key);
        is_hidden |= ["otlp:", "otlp\"", "headers:", "headers\""].iter().any(|sign| code.contains(sign));
        let is_harmless =
            HARMLESS.split(' ').any(|known| known == key.trim()) && !value.contains(['?', '@', '{', ',']);
        is_hidden && !is_harmless
    })
}

/// `text` with all values hidden.
pub fn hide_values(text: &str) -> String {
    hide(text, |_| true)
}

/// Each character gives way to one of the same length, so that positions hold.
fn hide(text: &str, mut is_secret: impl FnMut(&str) -> bool) -> String {
    let blank = |c: char| if c.is_whitespace() { c } else { ['*', '·', '•', '🞄'][c.len_utf8() - 1] };
    let mut shown = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let is_key = |key: &str| key.trim().chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let key = line.split_once(':').filter(|(key, _)| is_key(key)).map_or(0, |(key, _)| key.len() + 1);
        let (open, secret) = line.split_at(if is_secret(line) { key } else { line.len() });
        shown.extend(open.chars().chain(secret.chars().map(blank)));
    }
    shown
}
