//! Starts Prometheus, VictoriaMetrics and the OpenTelemetry Collector on the loopback interface.

use std::fs;
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::eventually;
use crate::support::program::{Running, agent, free_address};

/// A server with Prometheus's query API.
pub struct Database {
    pub address: String,
    _process: Running,
}

pub fn listening(command: &mut Command, folder: &Path, address: &str) -> Running {
    let log = fs::File::create(folder.join(command.get_program()).with_extension("log")).unwrap();
    let process = Running(command.current_dir(folder).stdout(Stdio::null()).stderr(log).spawn().unwrap());
    eventually(|| TcpStream::connect(address).is_ok(), |&is_up| is_up);
    process
}

impl Database {
    pub fn prometheus(folder: &Path, config: &str) -> Self {
        fs::write(folder.join("prometheus.yml"), config).unwrap();
        let (address, mut command) = (free_address(), Command::new("prometheus"));
        command.args([
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            "--web.listen-address",
            &address,
        ]);
        Self { _process: listening(&mut command, folder, &address), address }
    }

    pub fn victoria_metrics(folder: &Path) -> Self {
        let (address, mut command) = (free_address(), Command::new("victoria-metrics"));
        command.args([
            "-storageDataPath=vm",
            "-opentelemetry.usePrometheusNaming",
            "-search.latencyOffset=1ms",
        ]);
        command.args(["-search.disableCache", "-maxLabelsPerTimeseries=64", "-httpListenAddr", &address]);
        Self { _process: listening(&mut command, folder, &address), address }
    }

    /// The series of an instant query, and none while the server starts.
    pub fn results(&self, query: &str) -> Vec<Value> {
        let mut response = agent()
            .post(format!("http://{}/api/v1/query", self.address))
            .send_form([("query", query)])
            .unwrap();
        let reply: Value =
            serde_json::from_slice(&response.body_mut().read_to_vec().unwrap()).unwrap_or_default();
        assert_ne!(reply["errorType"], "bad_data", "{query}: {reply}");
        reply["data"]["result"].as_array().cloned().unwrap_or_default()
    }

    pub fn values(&self, query: &str) -> Vec<f64> {
        self.results(query)
            .iter()
            .map(|result| result["value"][1].as_str().unwrap().parse().unwrap())
            .collect()
    }
}

/// Receives `protocol`, `grpc` or `http`, with `settings` such as `tls: {…}`, for `exporter`.
pub fn collector(
    folder: &Path,
    protocol: &str,
    address: &str,
    settings: &str,
    exporter: (&str, &str),
) -> Running {
    let (name, options) = exporter;
    let config = format!(
        "receivers: {{otlp: {{protocols: {{{protocol}: {{endpoint: '{address}', {settings}}}}}}}}}\n\
         exporters: {{{name}: {{{options}}}}}\n\
         service: {{telemetry: {{metrics: {{level: none}}}}, pipelines: {{metrics: {{receivers: [otlp], exporters: [{name}]}}}}}}"
    );
    fs::write(folder.join("otelcol.yaml"), config).unwrap();
    listening(Command::new("otelcol").arg("--config=otelcol.yaml"), folder, address)
}
