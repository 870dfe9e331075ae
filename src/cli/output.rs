//! Tables and JSON on standard output.

use std::io::{self, Write};

use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};

/// Writes columns without borders. On a terminal, all but the first wrap to its width.
pub fn table<const N: usize>(
    out: &mut impl Write,
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows: Vec<_> = rows.into_iter().collect();
    let used: Vec<_> = (0..N).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .add_rows(rows.iter().map(|row| used.iter().map(|&column| &row[column]).collect::<Vec<_>>()));
    if header.iter().any(|title| !title.is_empty()) {
        table.set_header(used.iter().map(|&column| header[column]).collect::<Vec<_>>());
    }
    if let Some(size) = rustix::termios::tcgetwinsize(io::stdout()).ok().filter(|size| size.ws_col >= 40) {
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(size.ws_col);
        table.set_constraints([ColumnConstraint::ContentWidth]);
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

pub fn json(out: &mut impl Write, value: &serde_json::Value) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// `1 group`, `2 groups`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn event_json(name: &str, event: &crate::catalog::Event) -> serde_json::Value {
    let [config, config1, config2, config3] = event.config.map(|word| format!("{word:#x}"));
    serde_json::json!({
        "event": name, "pmu": event.pmu, "type": event.type_id, "domain": event.domain.name(),
        "config": config, "config1": config1, "config2": config2, "config3": config3,
    })
}
