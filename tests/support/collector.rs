//! A stand-in for a collector's HTTP endpoint, which keeps what it gets.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use opentelemetry_proto::tonic::collector::metrics::v1::{
    ExportMetricsPartialSuccess, ExportMetricsServiceRequest, ExportMetricsServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::number_data_point;
use prost::Message;

pub struct Collector {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub behaviour: Behaviour,
    pub requests: Vec<Received>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Behaviour {
    #[default]
    Accept,
    /// With the request's headers as its explanation.
    Refuse,
    RejectSome,
    Stall,
}

#[derive(Clone, Debug)]
pub struct Received {
    /// The request line and the headers.
    pub head: String,
    pub resource: BTreeMap<String, String>,
    pub points: Vec<Point>,
}

#[derive(Clone, Debug)]
pub struct Point {
    pub name: String,
    pub unit: String,
    pub labels: BTreeMap<String, String>,
    /// Of a cumulative, monotonic sum.
    pub start: Option<u64>,
    pub value: f64,
}

impl Collector {
    pub fn start() -> Self {
        let (listener, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<State>>::default());
        let collector =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        std::thread::spawn(move || {
            for (stream, state) in listener.incoming().flatten().zip(std::iter::repeat(state)) {
                std::thread::spawn(move || while answer(&stream, &state).is_some() {});
            }
        });
        collector
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Every point of that name so far, in order.
    pub fn points(&self, name: &str) -> Vec<Point> {
        self.state()
            .requests
            .iter()
            .flat_map(|request| &request.points)
            .filter(|point| point.name == name)
            .cloned()
            .collect()
    }
}

fn answer(mut stream: &TcpStream, state: &Mutex<State>) -> Option<()> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|&length| length > 0)?;
    }
    let mut body =
        vec![0; head.lines().find_map(|line| line.strip_prefix("content-length: "))?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    if head.contains("content-encoding: gzip") {
        let packed = std::mem::take(&mut body);
        flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut body).unwrap();
    }
    let behaviour = state.lock().unwrap().behaviour;
    let partial_success =
        Some(ExportMetricsPartialSuccess { rejected_data_points: 3, error_message: head.clone() });
    let (status, reply) = match behaviour {
        Behaviour::Accept => (200, Vec::new()),
        Behaviour::Refuse => (401, head.clone().into_bytes()),
        Behaviour::RejectSome => (200, ExportMetricsServiceResponse { partial_success }.encode_to_vec()),
        Behaviour::Stall => return reader.read_exact(&mut [0]).ok(),
    };
    if behaviour == Behaviour::Accept {
        state.lock().unwrap().requests.push(decode(head, &body));
    }
    stream
        .write_all(
            &[format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n", reply.len()).into_bytes(), reply]
                .concat(),
        )
        .ok()
}

fn decode(head: String, body: &[u8]) -> Received {
    let request = ExportMetricsServiceRequest::decode(body).unwrap().resource_metrics.remove(0);
    let mut points = Vec::new();
    for metric in request.scope_metrics.into_iter().flat_map(|scope| scope.metrics) {
        let (is_sum, found) = match metric.data.unwrap() {
            Data::Sum(sum) if sum.is_monotonic && sum.aggregation_temporality == 2 => (true, sum.data_points),
            Data::Gauge(gauge) => (false, gauge.data_points),
            other => panic!("{other:?}"),
        };
        points.extend(found.into_iter().map(|point| Point {
            name: metric.name.clone(),
            unit: metric.unit.clone(),
            labels: texts(point.attributes),
            start: is_sum.then_some(point.start_time_unix_nano),
            value: match point.value.unwrap() {
                number_data_point::Value::AsDouble(value) => value,
                number_data_point::Value::AsInt(value) => value as f64,
            },
        }));
    }
    Received { head, resource: texts(request.resource.unwrap().attributes), points }
}

fn texts(attributes: Vec<KeyValue>) -> BTreeMap<String, String> {
    let text = |value| match value {
        Value::StringValue(text) => text,
        other => format!("{other:?}"),
    };
    attributes.into_iter().map(|pair| (pair.key, text(pair.value.unwrap().value.unwrap()))).collect()
}
