//! A snapshot as Prometheus text or OpenMetrics.

mod bodies;
mod lines;

use std::borrow::Cow;
use std::fmt;

pub use bodies::Bodies;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{
    DescriptorEncoder, EncodeLabel, EncodeLabelSet, LabelSetEncoder, NoLabelSet, prometheus_text, text,
};
use prometheus_client::metrics::MetricType as WireType;
use prometheus_client::registry::{Registry, Unit};

use super::Observation;
use super::families::{Descriptor, Sample, Sink, write_all};
use crate::config::MetricType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Classic,
    OpenMetrics,
}

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Classic => prometheus_text::CONTENT_TYPE,
            Self::OpenMetrics => "application/openmetrics-text; version=1.0.0; charset=utf-8",
        }
    }
}

/// By the library alone. [`Bodies`] gives the same, and is faster from its second time on.
pub fn render(observation: Observation, format: Format) -> String {
    render_some(observation, format, None)
}

/// A number that is written without a fraction.
#[inline]
fn as_whole(value: f64) -> Option<u64> {
    let whole = value as u64;
    (whole as f64 == value && whole < u64::MAX).then_some(whole)
}

/// `only` has the numbers of the samples to write, in a count of samples and of families that have any.
fn render_some(observation: Observation, format: Format, only: Option<Vec<usize>>) -> String {
    let mut registry = Registry::default();
    registry.register_collector(Box::new(Scrape { observation, format, only }));
    let mut body = String::new();
    let written = match format {
        Format::Classic => prometheus_text::encode(&mut body, &registry),
        Format::OpenMetrics => text::encode(&mut body, &registry),
    };
    written.expect("writing to a string cannot fail");
    body
}

#[derive(Debug)]
struct Scrape {
    observation: Observation,
    format: Format,
    only: Option<Vec<usize>>,
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        write_all(&self.observation, &mut TextSink { scrape: self, encoder, count: 0 })
    }
}

struct TextSink<'a, 'e> {
    scrape: &'a Scrape,
    encoder: DescriptorEncoder<'e>,
    count: usize,
}

impl Sink for TextSink<'_, '_> {
    type Error = fmt::Error;

    fn family<'a>(
        &mut self,
        descriptor: Descriptor,
        samples: impl Iterator<Item = Sample<'a>>,
    ) -> fmt::Result {
        let mut is_first = true;
        let is_wanted = |_: &Sample| {
            self.count += 1 + usize::from(std::mem::take(&mut is_first));
            self.scrape.only.as_ref().is_none_or(|only| only.binary_search(&(self.count - 1)).is_ok())
        };
        let mut samples = samples.filter(is_wanted).peekable();
        if samples.peek().is_none() {
            return Ok(());
        }
        // The library escapes help in the classic format only.
        let help = match self.scrape.format {
            Format::OpenMetrics if descriptor.help.contains(['\\', '"']) => {
                Cow::Owned(descriptor.help.replace('\\', r"\\").replace('"', "\\\""))
            }
            _ => Cow::Borrowed(descriptor.help),
        };
        let unit = descriptor.unit.map(|unit| Unit::Other(unit.to_owned()));
        let is_counter = descriptor.metric_type == MetricType::Counter;
        let wire_type = if is_counter { WireType::Counter } else { WireType::Gauge };
        let mut family = self.encoder.encode_descriptor(descriptor.stem, &help, unit.as_ref(), wire_type)?;
        for sample in samples {
            let labels = SampleLabels { sample, fixed: &self.scrape.observation.snapshot.plan.static_labels };
            let mut series = family.encode_family(&labels)?;
            match (is_counter, as_whole(sample.value)) {
                (true, Some(whole)) => series.encode_counter::<NoLabelSet, _, u64>(&whole, None),
                (true, None) => series.encode_counter::<NoLabelSet, _, u64>(&sample.value, None),
                (false, Some(whole)) => series.encode_gauge(&whole),
                (false, None) => series.encode_gauge(&sample.value),
            }?;
        }
        Ok(())
    }
}

struct SampleLabels<'a> {
    sample: Sample<'a>,
    fixed: &'a [(String, String)],
}

impl EncodeLabelSet for SampleLabels<'_> {
    fn encode(&self, encoder: &mut LabelSetEncoder) -> fmt::Result {
        self.sample.all_labels(self.fixed).try_for_each(|label| label.encode(encoder.encode_label()))
    }
}
