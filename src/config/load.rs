//! Reads a config file and the files that it includes.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cpu_file::{CpuFile, place};
use super::definition::{Layer, choices};
use super::diagnostic::{Diagnostic, SourceFile, Text};
use super::document::Document;
use super::settings::static_label;
use super::workloads::WORKLOAD_LABELS;
use super::{Config, Stamps, secrets, yaml};

const MAX_FILE_MIB: u64 = 4;
const MAX_FILES: usize = 256;
const MAX_TOTAL_MIB: usize = 16;
/// Each CPU file or section is checked together with all the definitions outside them, which so count again.
const MAX_DEFINITIONS: usize = 50_000;
/// Every series carries them.
const MAX_STATIC_LABEL_BYTES: usize = 2048;

#[derive(Default)]
struct Loader {
    config: Config,
    /// The chain of includes that leads to the file being read.
    chain: Vec<PathBuf>,
    seen: Vec<PathBuf>,
    stamps: Stamps,
    static_labels: Vec<Text>,
    bytes: usize,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, Diagnostic> {
        Self::load_noting(path, &mut Stamps::default())
    }

    /// Notes in `stamps` each file that it reads, also if it fails.
    pub fn load_noting(path: &Path, stamps: &mut Stamps) -> Result<Self, Diagnostic> {
        let mut loader = Loader { stamps: std::mem::take(stamps), ..Loader::default() };
        let outcome = loader.include(path, &Text::unplaced(""));
        *stamps = loader.stamps;
        outcome.map(|()| loader.config)
    }

    /// Adds the static label `NAME=VALUE`, from the command line.
    pub fn add_label(&mut self, pair: &str) -> Result<(), Diagnostic> {
        let malformed =
            || Diagnostic::new(format!("the label `{pair}` has no value"), "write --label NAME=VALUE", None);
        let (name, value) = pair.split_once('=').ok_or_else(malformed)?;
        let name = Text::unplaced(name.trim());
        self.check_beside_workloads(&name)?;
        self.settings.static_labels.insert(static_label(name)?, value.to_owned());
        self.check_labels("--label")
    }

    /// `file` is the last that was read.
    fn check_size(&self, file: &SourceFile) -> Result<(), Diagnostic> {
        let own: usize = self.cpu_files.iter().map(|file| file.layer.definitions.len()).sum();
        let definitions = own + self.layer.definitions.len() * (1 + self.cpu_files.len());
        let (excess, help) = if self.cpu_files.len() > MAX_FILES {
            (format!("{MAX_FILES} CPU files and sections of `define_for`"), "merge those of one CPU")
        } else if definitions > MAX_DEFINITIONS {
            (
                format!("{MAX_DEFINITIONS} definitions"),
                "remove some; those for all CPUs count once more for each CPU file and section of `define_for`",
            )
        } else {
            return self.check_labels(&file.name);
        };
        Err(Diagnostic::new(format!("with {}, the config has more than {excess}", file.name), help, None))
    }

    fn check_labels(&self, source: &str) -> Result<(), Diagnostic> {
        let bytes: usize =
            self.settings.static_labels.iter().map(|(name, value)| name.len() + value.len()).sum();
        if bytes > MAX_STATIC_LABEL_BYTES {
            let message =
                format!("with {source}, the static labels have more than {MAX_STATIC_LABEL_BYTES} bytes");
            return Err(Diagnostic::new(message, "shorten them: every series carries them", None));
        }
        Ok(())
    }

    fn check_beside_workloads(&self, label: &Text) -> Result<(), Diagnostic> {
        if self.workloads.is_some() && WORKLOAD_LABELS.contains(&&*label.value) {
            let help = format!("choose another name, such as site_{}", label.value);
            return Err(
                label.error(format!("the label `{}` is one of the workloads' own", label.value), help)
            );
        }
        Ok(())
    }

    /// A config that is in no file, and includes none.
    pub fn parse(file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        let mut loader = Loader::default();
        loader.apply(&yaml::parse(file, &file.text)?, file)?;
        Ok(loader.config)
    }
}

impl Layer {
    /// The definitions and sets of one file.
    pub fn parse(file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        Self::read(&yaml::parse(file, &file.text)?, file)
    }
}

impl Loader {
    fn include(&mut self, path: &Path, mention: &Text) -> Result<(), Diagnostic> {
        // A pipe, such as /dev/stdin, has no canonical path.
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if self.chain.contains(&identity) {
            return Err(mention.error(format!("{} includes itself", path.display()), "remove this include"));
        }
        if self.seen.contains(&identity) {
            return Ok(());
        }
        if self.seen.len() == MAX_FILES {
            return Err(
                mention.error(format!("a config has at most {MAX_FILES} files"), "merge some of them")
            );
        }
        self.seen.push(identity.clone());
        let text = self.stamps.read(path, mention)?;
        self.bytes += text.len();
        if self.bytes > MAX_TOTAL_MIB << 20 {
            let message = format!("the config's files are larger than {MAX_TOTAL_MIB} MiB together");
            return Err(mention.error(message, "leave out what this fleet does not use"));
        }
        let name = path.display().to_string();
        let file = Arc::new(SourceFile { name, text: secrets::hide_headers(&text), builtin: false });
        let document: Document = yaml::parse(&file, &text)?;
        if document.matches.is_some() {
            document
                .event_list
                .iter()
                .for_each(|list| self.stamps.note(&path.with_file_name(list.value.trim())));
            self.config.cpu_files.push(Arc::new(CpuFile::read(&document, &file)?));
            return self.config.check_size(&file);
        }
        self.chain.push(identity);
        for included in document.include.iter().flat_map(|paths| paths.texts(&file)) {
            self.include(&path.parent().unwrap_or(path).join(&included.value), &included)?;
        }
        self.chain.pop();
        self.apply(&document, &file)
    }

    fn apply(&mut self, document: &Document, file: &Arc<SourceFile>) -> Result<(), Diagnostic> {
        let events = document.events.iter().flatten().map(|(name, _)| name.with(()));
        let cpu_keys = [
            place(&document.uarch),
            place(&document.base),
            place(&document.counters),
            place(&document.libpfm),
            place(&document.event_list),
        ];
        if let Some(key) = cpu_keys.into_iter().flatten().chain(events).next() {
            let help = "add `match:` to say which CPU the file describes";
            return Err(key.error(file, "this key and those like it belong in a CPU file", help));
        }
        if let Some(metrics) = &document.metrics {
            if metrics.value.is_empty() {
                return Err(metrics.error(
                    file,
                    "`metrics` is empty",
                    "name a metric, or remove it for the default set",
                ));
            }
            self.config.metrics.extend(choices(&metrics.value, file)?);
        }
        for (cpu, definitions) in document.define_for.iter().flatten() {
            self.config.cpu_files.push(Arc::new(CpuFile::section(cpu.text(file), definitions, file)?));
        }
        self.config.layer.overlay(Layer::read(document, file)?);
        if let Some(workloads) = &document.workloads {
            self.config.workloads.get_or_insert_default().apply(workloads, file)?;
        }
        let fixed = document.labels.iter().flat_map(|labels| labels.value.fixed.iter().flatten());
        self.static_labels.extend(fixed.map(|(name, _)| name.text(file)));
        self.static_labels.iter().try_for_each(|name| self.config.check_beside_workloads(name))?;
        if let Some(otlp) = &document.otlp {
            self.config.otlp.get_or_insert_default().apply(otlp, file)?;
        }
        self.config.settings.apply(document, file)?;
        self.config.check_size(file)
    }
}

impl SourceFile {
    /// Reads a text file that the command line names.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Ok(Self {
            text: read_text(path, &Text::unplaced(""))?,
            name: path.display().to_string(),
            builtin: false,
        })
    }
}

pub(super) fn read_text(path: &Path, mention: &Text) -> Result<String, Diagnostic> {
    let name = path.display().to_string();
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)).map_err(|error| {
        let help = match mention.origin {
            Some(_) => "check the path; it is relative to the file that names it",
            None => "check the path",
        };
        mention.error(format!("cannot read {name}: {error}"), help)
    })?;
    if bytes.len() as u64 > limit {
        return Err(
            mention.error(format!("{name} is larger than {MAX_FILE_MIB} MiB"), "split it with `include:`")
        );
    }
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        mention.error(format!("{name} is not UTF-8 text (line {line})"), "save it with the encoding UTF-8")
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
