//! Turns observations into requests, through the SDK's observable instruments. An instrument's start time is that
//! of its making, and a provider keeps it for ever. So a counter that restarts moves to a new provider, and sums that
//! began before all this are pushed less what they held then.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use indexmap::IndexMap;
use opentelemetry::metrics::{AsyncInstrument, Meter, MeterProvider};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::metrics::data::ResourceMetrics;
use opentelemetry_sdk::metrics::reader::MetricReader;
use opentelemetry_sdk::metrics::{
    Instrument, InstrumentKind, ManualReader, Pipeline, SdkMeterProvider, Stream, Temporality,
};

use super::names;
use crate::config::MetricType;
use crate::export::Observation;
use crate::export::families::{Descriptor, Sample, Sink, write_all};
use crate::scheduler::Snapshot;

/// A quarter of what a gRPC server accepts by default.
const REQUEST_BYTES: usize = 1 << 20;
/// Above what protobuf adds to a point, to each of its attributes, and to a metric's texts.
const OVERHEAD: (usize, usize, usize) = (32, 12, 128);
/// The most points of one instrument in one request. The SDK allocates for its limit, and merges points beyond it.
const MAX_POINTS: usize = 4096;

/// How long an instrument outlasts its metric: longer than its totals do, and than any interval.
const MEMORY: Duration = Duration::from_secs(48 * 3600);

type Attributes = Arc<[KeyValue]>;

pub struct Streams {
    resource: Resource,
    families: HashMap<String, Family>,
    /// Sums that began before this time have a baseline.
    rebased_at: Duration,
    latest: Duration,
}

/// The instruments that one collection made.
struct Cohort {
    _provider: SdkMeterProvider,
    meter: Meter,
    reader: Arc<ManualReader>,
    /// For the instrument that is being made.
    next_limit: Arc<AtomicUsize>,
}

struct Family {
    cohort: Arc<Cohort>,
    queue: Arc<Mutex<Queue>>,
    limit: usize,
    began: Duration,
    seen_at: Duration,
    baselines: HashMap<Attributes, f64>,
}

#[derive(Default)]
struct Queue {
    /// The last is first in line.
    points: Vec<(Attributes, f64)>,
    /// How many the request under way takes.
    due: usize,
}

/// Fills the queues.
struct Filler<'a> {
    streams: &'a mut Streams,
    fixed: &'a [(String, String)],
    /// Most series share their labels with others, and so their attributes.
    shared: HashMap<Option<usize>, (Attributes, usize)>,
    takes_held: bool,
    newest: Option<Arc<Cohort>>,
    /// For each cohort, by its address.
    filled: IndexMap<usize, (Arc<Cohort>, Vec<Filled>)>,
}

/// A family's queue and limit, and the sizes of its texts and of its largest point.
type Filled = (Arc<Mutex<Queue>>, usize, usize, usize);

impl Streams {
    /// Sums are pushed from the exporter's start, or from `baseline` on.
    pub fn new(resource: &Resource, baseline: Option<&Observation>) -> Self {
        let rebased_at = baseline.map_or(Duration::ZERO, |baseline| baseline.snapshot.taken_at);
        let mut streams =
            Self { resource: resource.clone(), families: HashMap::new(), rebased_at, latest: Duration::ZERO };
        baseline.map(|baseline| streams.collect(baseline, true));
        streams
    }

    /// Whether a later one was collected already.
    pub fn is_past(&self, snapshot: &Snapshot) -> bool {
        snapshot.taken_at < self.latest
    }

    /// The requests, and the number of their points. All are made at once, since a point's time is that of its
    /// collection. `is_last` adds the counters that have a gap, as no later push will have them.
    pub fn collect(&mut self, observation: &Observation, is_last: bool) -> (Vec<ResourceMetrics>, u64) {
        self.latest = observation.snapshot.taken_at;
        self.families.retain(|_, family| self.latest - family.seen_at < MEMORY);
        let fixed = &observation.snapshot.plan.static_labels;
        let mut filler = Filler {
            streams: self,
            fixed,
            shared: HashMap::new(),
            takes_held: is_last,
            newest: None,
            filled: IndexMap::new(),
        };
        let Ok(()) = write_all(observation, &mut filler);
        let mut requests = Vec::new();
        let points =
            filler.filled.into_values().map(|(cohort, waiting)| cohort.collect(waiting, &mut requests)).sum();
        (requests, points)
    }
}

impl Cohort {
    fn new(resource: &Resource) -> Self {
        let (reader, next_limit) = (Arc::new(ManualReader::default()), Arc::new(AtomicUsize::new(1)));
        let limit = next_limit.clone();
        let provider = SdkMeterProvider::builder()
            .with_resource(resource.clone())
            .with_reader(SharedReader(reader.clone()))
            .with_view(move |_: &Instrument| {
                Stream::builder().with_cardinality_limit(limit.load(Ordering::Relaxed)).build().ok()
            })
            .build();
        let scope =
            InstrumentationScope::builder(env!("CARGO_PKG_NAME")).with_version(env!("CARGO_PKG_VERSION"));
        Self { meter: provider.meter_with_scope(scope.build()), _provider: provider, reader, next_limit }
    }

    /// Returns the number of points.
    fn collect(&self, mut waiting: Vec<Filled>, requests: &mut Vec<ResourceMetrics>) -> u64 {
        let mut points = 0;
        while !waiting.is_empty() {
            let mut room = REQUEST_BYTES;
            waiting.retain(|(queue, limit, text_bytes, point_bytes)| {
                let mut queue = lock(queue);
                let fitting = if room == 0 { 0 } else { (room / point_bytes).clamp(1, *limit) };
                queue.due = fitting.min(queue.points.len());
                room = room.saturating_sub(text_bytes + queue.due * point_bytes);
                points += queue.due as u64;
                queue.due < queue.points.len()
            });
            let mut request = ResourceMetrics::default();
            self.reader.collect(&mut request).expect("the provider lives");
            requests.push(request);
        }
        points
    }

    fn register(self: &Arc<Self>, descriptor: &Descriptor) -> Family {
        let (name, unit) = names::translate(descriptor);
        let (queue, limit) =
            (Arc::<Mutex<Queue>>::default(), descriptor.expected_series.clamp(16, MAX_POINTS));
        // A gauge's points of the request before count towards the SDK's limit.
        self.next_limit.store(2 * limit, Ordering::Relaxed);
        let own = queue.clone();
        // As f64: the library sends a u64 above 2^63 as 0.
        let observe = move |observer: &dyn AsyncInstrument<f64>| {
            let mut queue = lock(&own);
            let rest = queue.points.len() - std::mem::take(&mut queue.due);
            queue.points.drain(rest..).for_each(|(attributes, value)| observer.observe(value, &attributes));
        };
        let help = descriptor.help.to_owned();
        match descriptor.metric_type {
            MetricType::Counter => {
                self.meter
                    .f64_observable_counter(name)
                    .with_unit(unit)
                    .with_description(help)
                    .with_callback(observe)
                    .build();
            }
            MetricType::Gauge => {
                self.meter
                    .f64_observable_gauge(name)
                    .with_unit(unit)
                    .with_description(help)
                    .with_callback(observe)
                    .build();
            }
        }
        Family {
            cohort: self.clone(),
            queue,
            limit,
            began: descriptor.began,
            seen_at: Duration::ZERO,
            baselines: HashMap::new(),
        }
    }
}

impl Sink for Filler<'_> {
    type Error = Infallible;

    fn takes_held(&self) -> bool {
        self.takes_held
    }

    fn family<'a>(
        &mut self,
        descriptor: Descriptor,
        samples: impl Iterator<Item = Sample<'a>>,
    ) -> Result<(), Infallible> {
        let key = format!("{} {:?} {:?}", descriptor.stem, descriptor.unit, descriptor.metric_type);
        let Streams { resource, families, rebased_at, latest } = &mut *self.streams;
        if families.get(&key).is_none_or(|family| family.began != descriptor.began) {
            let cohort = self.newest.get_or_insert_with(|| Cohort::new(resource).into());
            families.insert(key.clone(), cohort.register(&descriptor));
        }
        let family = families.get_mut(&key).expect("it was just made");
        family.seen_at = *latest;
        let (mut queue, mut point_bytes) = (lock(&family.queue), 0);
        for sample in samples {
            let make = || attributes(&sample, self.fixed);
            let (attributes, bytes) = match (sample.metric, sample.reason) {
                (None, None) => self
                    .shared
                    .entry(sample.labels.map(|labels| labels.as_ptr().addr()))
                    .or_insert_with(make)
                    .clone(),
                _ => make(),
            };
            let baseline = match descriptor.metric_type == MetricType::Counter
                && sample.began.max(family.began) < *rebased_at
            {
                true => *family.baselines.entry(attributes.clone()).or_insert(sample.value),
                false => 0.0,
            };
            point_bytes = point_bytes.max(bytes);
            queue.points.push((attributes, sample.value - baseline));
        }
        if !queue.points.is_empty() {
            let text_bytes = OVERHEAD.2 + key.len() + descriptor.help.len();
            let (_, filled) = self
                .filled
                .entry(Arc::as_ptr(&family.cohort).addr())
                .or_insert((family.cohort.clone(), Vec::new()));
            filled.push((family.queue.clone(), family.limit, text_bytes, point_bytes));
        }
        Ok(())
    }
}

/// With the size of a point that has them. Sorted and in shared strings, they cost the SDK least to copy.
fn attributes(sample: &Sample, fixed: &[(String, String)]) -> (Attributes, usize) {
    let mut labels: Vec<_> = sample.all_labels(fixed).collect();
    labels.sort_unstable();
    let bytes = labels.iter().map(|(name, value)| OVERHEAD.1 + name.len() + value.len()).sum::<usize>();
    let pairs = labels
        .into_iter()
        .map(|(name, value)| KeyValue::new(Arc::<str>::from(name), Arc::<str>::from(value)));
    (pairs.collect(), OVERHEAD.0 + bytes)
}

fn lock(queue: &Mutex<Queue>) -> MutexGuard<'_, Queue> {
    queue.lock().expect("a panic ends the process")
}

/// The provider takes its reader, which is needed here too.
#[derive(Debug)]
struct SharedReader(Arc<ManualReader>);

impl MetricReader for SharedReader {
    fn register_pipeline(&self, pipeline: Weak<Pipeline>) {
        self.0.register_pipeline(pipeline);
    }

    fn collect(&self, metrics: &mut ResourceMetrics) -> OTelSdkResult {
        self.0.collect(metrics)
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.0.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.0.shutdown_with_timeout(timeout)
    }

    fn temporality(&self, kind: InstrumentKind) -> Temporality {
        self.0.temporality(kind)
    }
}
