//! Who is pushing, in OpenTelemetry's semantic conventions.

use std::env;

use opentelemetry::{Key, KeyValue, Value};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::{EnvResourceDetector, ResourceDetector, TelemetryResourceDetector};
use percent_encoding::percent_decode_str;

use crate::export::process::{host_name, node_name};
use crate::host::{CacheLevel, Host};

/// `OTEL_RESOURCE_ATTRIBUTES` outranks what is found here, and `OTEL_SERVICE_NAME` outranks both.
pub fn describe(host: &Host) -> Resource {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let (node, name) = (node_name(), host_name());
    let architecture = match env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "powerpc64" => "ppc64",
        other => other,
    };
    let cpu = &host.kinds[0].identity;
    let number = |number: Option<u32>| number.map(|number| number.to_string());
    let texts = [
        ("service.name", Some(env!("CARGO_PKG_NAME").into())),
        ("service.version", Some(env!("CARGO_PKG_VERSION").into())),
        ("service.instance.id", Some(name.clone())),
        ("host.name", Some(name)),
        ("host.arch", Some(architecture.into())),
        ("host.cpu.vendor.id", cpu.vendor.clone()),
        ("host.cpu.family", number(cpu.family)),
        ("host.cpu.model.id", number(cpu.model)),
        ("host.cpu.model.name", cpu.name.clone()),
        ("host.cpu.stepping", number(cpu.stepping)),
        ("k8s.node.name", node),
    ];
    let l2 =
        host.cpus[0].caches.iter().find(|cache| cache.level == CacheLevel::L2).and_then(|cache| cache.bytes);
    // The specification has the values percent-encoded, which the library does not undo.
    let given = EnvResourceDetector::new().detect();
    let decoded = |(key, value): (&Key, &Value)| {
        KeyValue::new(key.clone(), percent_decode_str(&value.as_str()).decode_utf8_lossy().into_owned())
    };
    Resource::builder_empty()
        .with_attributes(texts.into_iter().filter_map(|(key, value)| Some(KeyValue::new(key, value?))))
        .with_attributes(l2.map(|bytes| KeyValue::new("host.cpu.cache.l2.size", bytes as i64)))
        .with_detector(Box::new(TelemetryResourceDetector))
        .with_attributes(given.iter().map(decoded))
        .with_attributes(variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name)))
        .build()
}
