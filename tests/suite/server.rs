//! The real binary over HTTP. None of this needs the right to count.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use crate::support::program::BINARY;
use crate::support::{Output, Scrape, Server};

fn server() -> Server {
    Server::start(&mut Command::new(BINARY))
}

#[test]
fn the_format_follows_the_accept_header() {
    let server = server();
    for (accept, is_open_metrics) in [
        ("*/*", false),
        ("application/json", false),
        ("application/openmetrics-text", true),
        ("application/openmetrics-text;version=1.0.0;q=0.5,text/plain;version=0.0.4;q=0.2,*/*;q=0.1", true),
        ("application/openmetrics-text; q=0.3, text/plain", false),
        ("application/openmetrics-text;q=0", false),
    ] {
        let response = server.get("/metrics", &[("accept", accept)]);
        let content_type = response.headers()["content-type"].to_str().unwrap();
        let expected = if is_open_metrics {
            "application/openmetrics-text; version=1.0.0"
        } else {
            "text/plain; version=0.0.4"
        };
        assert!(content_type.starts_with(expected), "{accept}: {content_type}");
        assert_eq!(response.body().ends_with(b"# EOF\n"), is_open_metrics);
    }
}

#[test]
fn gzip_is_used_only_when_accepted() {
    let server = server();
    for (encoding, is_gzip) in
        [("gzip", true), ("br, GZIP;q=0.5", true), ("gzip;q=0, *", false), ("identity", false)]
    {
        let response = server.get("/metrics", &[("accept-encoding", encoding)]);
        assert_eq!(response.headers().contains_key("content-encoding"), is_gzip, "{encoding}");
        let body = response.body().as_slice();
        let mut reader: Box<dyn Read> =
            if is_gzip { Box::new(flate2::read::GzDecoder::new(body)) } else { Box::new(body) };
        let scrape = Scrape::parse(&std::io::read_to_string(&mut reader).unwrap());
        assert!(
            scrape.value("process_resident_memory_bytes") > 1e6
                && scrape.value("process_cpu_seconds_total") > 0.0
        );
    }
}

#[test]
fn health_readiness_and_the_landing_page_answer() {
    let server = server();
    let statuses =
        ["/-/healthy", "/-/ready", "/", "/other"].map(|path| server.get(path, &[]).status().as_u16());
    assert_eq!(statuses, [200, 200, 200, 404]);
}

#[test]
fn sigterm_ends_it_cleanly_even_with_a_stalled_client() {
    let server = server();
    let mut stalled = TcpStream::connect(&server.address).unwrap();
    stalled.write_all(b"GET /metrics HTTP/1.1\r\n").unwrap();
    server.scrape();
    assert_eq!(server.terminate().0.code(), Some(0));
}

#[test]
fn a_port_in_use_is_named() {
    let server = server();
    let output = Output::of(Command::new(BINARY).args(["--web.listen-address", &server.address]));
    assert!(
        output.status == 1 && output.stderr.contains(&format!("cannot listen on {}", server.address)),
        "{output:?}"
    );
}

#[test]
fn the_log_can_be_json() {
    let (_, log) = Server::start(Command::new(BINARY).arg("--log.format=json")).terminate();
    let last: serde_json::Value =
        log.lines().map(|line| serde_json::from_str(line).unwrap()).next_back().unwrap();
    assert_eq!([&last["level"], &last["msg"]], ["INFO", "stopping"]);
}
