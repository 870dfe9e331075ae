//! Names and units that Prometheus's OTLP translation turns into the scraped names.

use crate::config::MetricType;
use crate::export::families::Descriptor;

/// The units that the translation knows, with their UCUM symbols.
const UNITS: [(&str, &str); 12] = [
    ("seconds", "s"),
    ("bytes", "By"),
    ("joules", "J"),
    ("watts", "W"),
    ("volts", "V"),
    ("amperes", "A"),
    ("celsius", "Cel"),
    ("hertz", "Hz"),
    ("percent", "%"),
    ("meters", "m"),
    ("grams", "g"),
    ("bytes_per_second", "By/s"),
];

/// The name and the unit. The translation appends a unit unless the name has that word anywhere, and drops
/// one in braces; in those cases the name carries it.
pub fn translate(descriptor: &Descriptor) -> (String, String) {
    let name = descriptor.stem.replacen('_', ".", 1);
    let is_gauge = descriptor.metric_type == MetricType::Gauge;
    let Some(unit) = descriptor.unit else { return (name, if is_gauge { "" } else { "{event}" }.into()) };
    let symbol = UNITS.iter().find(|(known, _)| *known == unit).map(|&(_, symbol)| symbol);
    let symbol = symbol.or((unit == "ratio" && is_gauge).then_some("1"));
    let is_in_name = descriptor.stem.split('_').any(|word| unit.split('_').any(|part| part == word));
    match symbol {
        Some(symbol) if !is_in_name => (name, symbol.into()),
        _ => (format!("{name}_{unit}"), format!("{{{unit:.60}}}")),
    }
}
