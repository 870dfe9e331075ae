//! The settings that say how and where to count.

use std::sync::Arc;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use super::diagnostic::{Diagnostic, SourceFile, Text, advise};
use super::document::Document;
use crate::host::{Attribute, Host, IdList, Level, gpu_attributes};

/// Labels of the exporter's own series, besides the locations and attributes.
const OWN_LABELS: [&str; 9] =
    ["gpu", "gpu_instance", "uarch", "metric", "reason", "version", "revision", "rustc", "target"];

#[derive(Clone, Debug)]
pub struct Settings {
    pub per: Level,
    pub cpus: CpuSelection,
    pub cpu_labels: Vec<CpuLabel>,
    pub gpu_labels: Vec<&'static str>,
    pub static_labels: IndexMap<String, String>,
    pub window: Duration,
    pub min_age: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CpuSelection {
    All,
    /// All but the isolated and `nohz_full` ones.
    Housekeeping,
    List(IdList),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CpuLabel {
    Uarch,
    Attribute(Attribute),
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            per: Level::Cpu,
            cpus: CpuSelection::All,
            cpu_labels: vec![CpuLabel::Uarch],
            gpu_labels: vec!["device_name", "uuid"],
            static_labels: IndexMap::new(),
            window: Duration::from_secs(10),
            min_age: Duration::from_millis(250),
        }
    }
}

impl Settings {
    /// Takes over what `document` sets.
    pub(super) fn apply(&mut self, document: &Document, file: &Arc<SourceFile>) -> Result<(), Diagnostic> {
        if let Some(per) = &document.per {
            self.per = per.text(file).one_of(&Level::ALL, Level::name)?;
        }
        if let Some(cpus) = &document.cpus {
            self.cpus = CpuSelection::read(&cpus.joined(file))?;
        }
        for (typed, setting) in [(&document.window, &mut self.window), (&document.min_age, &mut self.min_age)]
        {
            if let Some(typed) = typed {
                *setting = duration(&typed.text(file))?;
            }
        }
        let Some(labels) = &document.labels else { return Ok(()) };
        if let Some(names) = &labels.value.cpu {
            self.cpu_labels.clear();
            for name in names.texts(file) {
                let label = CpuLabel::read(&name)?;
                if !self.cpu_labels.contains(&label) {
                    self.cpu_labels.push(label);
                }
            }
        }
        if let Some(names) = &labels.value.gpu {
            let labels = names.texts(file).into_iter().map(|name| gpu_label(&name));
            self.gpu_labels = labels.collect::<Result<IndexSet<_>, _>>()?.into_iter().collect();
        }
        for (name, value) in labels.value.fixed.iter().flatten() {
            self.static_labels.insert(static_label(name.text(file))?, value.value.clone());
        }
        Ok(())
    }
}

impl CpuSelection {
    fn read(text: &Text) -> Result<Self, Diagnostic> {
        let help = "write CPU numbers and ranges, as in 0-15,32, or `all` or `housekeeping`";
        match text.value.to_ascii_lowercase().as_str() {
            "all" => Ok(Self::All),
            "housekeeping" => Ok(Self::Housekeeping),
            list => match list.parse::<IdList>() {
                Ok(list) if list.is_empty() => Err(text.error("bad CPU list: it is empty", help)),
                Ok(list) => Ok(Self::List(list)),
                Err(why) => Err(text.error(format!("bad CPU list: {why}"), help)),
            },
        }
    }

    pub fn includes(&self, host: &Host, cpu: u32) -> bool {
        match self {
            Self::All => true,
            Self::Housekeeping => !host.isolated.contains(cpu),
            Self::List(list) => list.contains(cpu),
        }
    }
}

impl CpuLabel {
    fn read(name: &Text) -> Result<Self, Diagnostic> {
        if name.value.eq_ignore_ascii_case("uarch") {
            return Ok(Self::Uarch);
        }
        Attribute::named(&name.value).map(Self::Attribute).ok_or_else(|| {
            let known: Vec<_> =
                Attribute::all().map(|attribute| attribute.to_string()).chain(["uarch".into()]).collect();
            name.error(format!("`{}` is not a CPU attribute", name.value), advise(&name.value, &known))
        })
    }
}

fn gpu_label(name: &Text) -> Result<&'static str, Diagnostic> {
    gpu_attributes().find(|known| known.eq_ignore_ascii_case(&name.value)).ok_or_else(|| {
        let help = match ["gpu", "gpu_instance", "numa", "socket"].contains(&name.value.as_str()) {
            true => "leave it out: GPU series always have this label".to_owned(),
            false => advise(&name.value, &Vec::from_iter(gpu_attributes())),
        };
        name.error(format!("`{}` is not a GPU attribute", name.value), help)
    })
}

pub(super) fn duration(text: &Text) -> Result<Duration, Diagnostic> {
    humantime::parse_duration(&text.value.to_ascii_lowercase()).map_err(|_| {
        text.error(
            format!("`{}` is not a length of time", text.value),
            "write a number and a unit: 250ms, 10s or 1m",
        )
    })
}

pub(super) fn static_label(name: Text) -> Result<String, Diagnostic> {
    let label = name.value.as_str();
    let well_formed = label.starts_with(|c: char| !c.is_ascii_digit())
        && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !label.starts_with("__");
    if !well_formed {
        let help = "use letters, digits and _, and start with neither a digit nor __";
        return Err(name.error(format!("`{label}` is not a Prometheus label name"), help));
    }
    let is_location = Level::ALL.iter().any(|&level| level != Level::Host && level.name() == label);
    if ["le", "quantile"].contains(&label) {
        return Err(name.error(
            format!("Prometheus keeps the label `{label}` for histograms and summaries"),
            "choose another name",
        ));
    }
    let is_attribute = Attribute::all().any(|known| known.to_string() == label)
        || gpu_attributes().any(|known| known == label);
    if is_location || is_attribute || OWN_LABELS.contains(&label) {
        let help = format!("choose another name, such as site_{label}");
        return Err(name.error(format!("the label `{label}` is one of the exporter's own"), help));
    }
    Ok(name.value)
}
