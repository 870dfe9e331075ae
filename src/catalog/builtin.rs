//! The files of `config/`, embedded in the binary and parsed only when needed.

use std::sync::{Arc, LazyLock, OnceLock};

use crate::config::{CpuFile, Layer, SourceFile};
use crate::host::Kind;

const LIBRARY_FILES: [(&str, &str); 3] = [
    ("presets", include_str!("../../config/presets.yaml")),
    ("library", include_str!("../../config/library.yaml")),
    ("default", include_str!("../../config/default.yaml")),
];
const CPU_FILES: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/cpu_files.rs"));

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

/// The file that describes `kind`. One for its very model outranks a vendor's fallback.
pub fn matching(kind: &Kind) -> Option<&'static Arc<CpuFile>> {
    let fitting = HEADS.iter().enumerate().filter(|(_, head)| head.describes(kind));
    fitting.max_by_key(|(_, head)| head.uarch.is_some()).map(|(index, _)| parsed(index))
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
