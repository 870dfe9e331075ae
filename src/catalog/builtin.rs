//! The files of `config/`, embedded in the binary and parsed only when needed.

use std::sync::{Arc, LazyLock, OnceLock};

use crate::config::{CpuFile, EventTable, Layer, SourceFile};
use crate::host::Kind;

const LIBRARY_FILES: [(&str, &str); 4] = [
    ("presets", include_str!("../../config/presets.yaml")),
    ("library", include_str!("../../config/library.yaml")),
    ("sets", include_str!("../../config/sets.yaml")),
    ("default", include_str!("../../config/default.yaml")),
];
const CPU_FILES: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/cpu_files.rs"));

pub static EVENT_TABLES: &[(&str, EventTable)] = &include!(concat!(env!("OUT_DIR"), "/event_tables.rs"));

/// The presets, the metric library and the sets.
pub static LIBRARY: LazyLock<Layer> = LazyLock::new(|| {
    let mut library = Layer::default();
    for (name, text) in LIBRARY_FILES {
        library.overlay(Layer::parse(&source(name, text)).unwrap_or_else(|error| panic!("{error}")));
    }
    library
});

static PARSED: [OnceLock<Arc<CpuFile>>; CPU_FILES.len()] = [const { OnceLock::new() }; CPU_FILES.len()];

/// Each CPU file up to its first empty line, which is where its `match:` stands.
static HEADS: LazyLock<Vec<CpuFile>> = LazyLock::new(|| {
    CPU_FILES.iter().map(|(name, text)| parse(name, text.split("\n\n").next().unwrap_or(text))).collect()
});

pub fn cpu_file_names() -> impl Iterator<Item = &'static str> {
    CPU_FILES.iter().map(|(name, _)| *name)
}

pub fn cpu_file(name: &str) -> Option<&'static Arc<CpuFile>> {
    cpu_file_names().position(|known| known.eq_ignore_ascii_case(name)).map(parsed)
}

pub fn cpu_files() -> impl Iterator<Item = &'static Arc<CpuFile>> {
    (0..CPU_FILES.len()).map(parsed)
}

pub fn event_table(name: &str) -> Option<&'static EventTable> {
    EVENT_TABLES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, table)| table)
}

/// The file that describes `kind` most closely.
pub fn matching(kind: &Kind) -> Option<&'static Arc<CpuFile>> {
    let fitting = HEADS.iter().enumerate().filter_map(|(index, head)| Some((head.fit(kind)?, index)));
    fitting.max().map(|(_, index)| parsed(index))
}

/// Each `uarch` and each of libpfm4's names for a CPU, with its file.
pub fn cpu_names() -> impl Iterator<Item = (&'static str, &'static str)> {
    HEADS.iter().flat_map(|head| {
        head.uarch.iter().chain(&head.libpfm).map(|name| (name.as_str(), head.name.as_str()))
    })
}

fn parsed(index: usize) -> &'static Arc<CpuFile> {
    let (name, text) = CPU_FILES[index];
    PARSED[index].get_or_init(|| Arc::new(parse(name, text)))
}

fn parse(name: &str, text: &str) -> CpuFile {
    CpuFile::parse(&source(name, text)).unwrap_or_else(|error| panic!("{error}"))
}

fn source(name: &str, text: &str) -> Arc<SourceFile> {
    Arc::new(SourceFile { name: format!("(built in)/{name}.yaml"), text: text.to_owned(), builtin: true })
}
