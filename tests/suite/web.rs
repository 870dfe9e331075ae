//! TLS, passwords, and clients that misbehave.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};

use crate::support::certificates::{Authority, head};
use crate::support::program::{agent, get};
use crate::support::setup::{Setup, has_sys_admin, needs};
use crate::support::{Server, eventually};

/// With crypt(3)'s hash of `secret`.
const USERS: &str =
    "basic_auth_users:\n  prometheus: $2b$05$WegYIYbwlO2ElpOj2AO5IeTNjd/MOknikQeRZKXcUkiseJ2wT55ca\n";
const RIGHT: &str = "Basic cHJvbWV0aGV1czpzZWNyZXQ=";
const WRONG: &str = "Basic cHJvbWV0aGV1czp3cm9uZw==";
const TLS: &str = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n";

fn serve(setup: &Setup, web: &str) -> Server {
    setup.write("web.yaml", web);
    setup.serve(&["--web.config.file=web.yaml"])
}

fn status(stream: &mut (impl Read + Write), path: &str) -> Option<u16> {
    head(stream, &format!("GET {path}"), "").ok()?.split(' ').nth(1)?.parse().ok()
}

#[test]
fn a_password_guards_all_but_the_probes() {
    let setup = Setup::new("");
    let server = serve(&setup, &format!("{USERS}http_server_config: {{headers: {{X-Frame-Options: deny}}}}"));
    let ask = |path, password: Option<&str>| {
        let response = server.get(path, password.map(|password| ("authorization", password)).as_slice());
        assert_eq!(response.headers()["x-frame-options"], "deny");
        response.status().as_u16()
    };
    assert_eq!(["/metrics", "/", "/-/healthy", "/-/ready"].map(|path| ask(path, None)), [401, 401, 200, 200]);
    let nobody = "Basic bm9ib2R5OnNlY3JldA==";
    assert_eq!(
        [WRONG, RIGHT, WRONG, nobody, RIGHT].map(|given| ask("/metrics", Some(given))),
        [401, 200, 401, 401, 200]
    );
    for (damaged, complaint) in [("", "has become empty"), ("# cut short", "would turn off passwords")] {
        setup.write("web.yaml", damaged);
        server.signal(Signal::HUP);
        server.wait_for_log(complaint);
        assert_eq!(ask("/metrics", None), 401);
    }
    // A removed user's password is forgotten.
    setup.write("web.yaml", &USERS.replace("prometheus", "other"));
    server.signal(Signal::HUP);
    eventually(|| server.get("/metrics", &[("authorization", RIGHT)]).status(), |status| *status == 401);
}

#[test]
fn a_flood_of_wrong_passwords_does_not_starve_the_right_one() {
    let setup = Setup::new("");
    let (server, is_done) = (serve(&setup, USERS), AtomicBool::new(false));
    let url = format!("http://{}/metrics", server.address);
    std::thread::scope(|scope| {
        for _ in 0..40 {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    assert_eq!(get(&agent(), &url, &[("authorization", WRONG)]).unwrap().status(), 401);
                }
            });
        }
        let statuses = [(); 20]
            .map(|()| get(&agent(), &url, &[("authorization", RIGHT)]).map(|got| got.status().as_u16()).ok());
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(statuses, [Some(200); 20]);
    });
}

#[test]
fn a_renewed_certificate_is_picked_up() {
    let setup = Setup::new("");
    let (old, new) = (Authority::new(setup.folder(), "old"), Authority::new(setup.folder(), "new"));
    old.issue("server");
    let server = serve(&setup, TLS);
    let mut kept = old.connect(&server.address, None);
    assert_eq!(status(&mut kept, "/metrics"), Some(200));
    assert_eq!(status(&mut new.connect(&server.address, None), "/metrics"), None);
    assert_eq!(status(&mut TcpStream::connect(&server.address).unwrap(), "/metrics"), None);
    new.issue("server");
    eventually(|| status(&mut new.connect(&server.address, None), "/metrics"), |status| *status == Some(200));
    assert_eq!(status(&mut kept, "/metrics"), Some(200));
}

#[test]
fn client_certificates_guard_all_but_the_probes() {
    let setup = Setup::new("");
    let (ca, other) = (Authority::new(setup.folder(), "ca"), Authority::new(setup.folder(), "other"));
    ["server", "scraper", "intern"].into_iter().for_each(|name| ca.issue(name));
    other.issue("stranger");
    let web = |name| {
        format!(
            "{TLS}  client_ca_file: ca.crt\n  client_auth_type: RequireAndVerifyClientCert\n  client_allowed_sans: [{name}.test]"
        )
    };
    let server = serve(&setup, &web("scraper"));
    let ask = |client, path| status(&mut ca.connect(&server.address, client), path);
    assert_eq!(
        [Some("scraper"), Some("intern"), None, Some("stranger")].map(|client| ask(client, "/metrics")),
        [Some(200), Some(403), Some(403), None]
    );
    assert_eq!(ask(None, "/-/ready"), Some(200));
    let mut kept = ca.connect(&server.address, Some("scraper"));
    assert_eq!(status(&mut kept, "/metrics"), Some(200));
    setup.write("web.yaml", &web("intern"));
    server.signal(Signal::HUP);
    server.wait_for_log("reloaded the web config");
    assert_eq!(status(&mut kept, "/metrics"), Some(403));
}

#[test]
fn a_setting_that_is_not_implemented_or_wrong_is_refused() {
    let setup = Setup::new("");
    let ca = Authority::new(setup.folder(), "ca");
    ["server", "other"].into_iter().for_each(|name| ca.issue(name));
    for (web, expected) in [
        ("rate_limit: {interval: 1s}".into(), "`rate_limit` is not implemented"),
        ("http_server_config: {http2: true}".into(), "HTTP/2 is not implemented"),
        ("http_server_config: {headers: {Server: x}}".into(), "use one of: Content-Security-Policy"),
        ("basic_auth_users: {alice: hunter2}".into(), "not a bcrypt hash"),
        ("basic_auth_user: {alice: hunter2}".into(), "did you mean basic_auth_users?"),
        (format!("{TLS}  min_version: TLS10"), "`TLS10` is not a valid value"),
        (format!("{TLS}  min_version: TLS13\n  max_version: TLS12"), "no TLS version is left"),
        (format!("{TLS}  client_auth_type: RequireAnyClientCert"), "is not a valid value"),
        (format!("{TLS}  client_ca_file: ca.crt"), "are incomplete"),
        (format!("{TLS}  cipher_suites: [TLS_RSA_WITH_AES_128_CBC_SHA]"), "is not implemented"),
        (TLS.replace("server.key", "other.key"), "other.key cannot be used with the certificate"),
        (TLS.replace("server.key", "server.crt"), "holds no private key"),
        (TLS.replace("server.crt", "absent.crt"), "cannot read absent.crt"),
    ] {
        setup.write("web.yaml", &web);
        let output = setup.run(&["check", "--web.config.file=web.yaml"]);
        assert!(
            output.status == 2 && output.stderr.contains(expected) && !output.stderr.contains("hunter2"),
            "{web}: {output:?}"
        );
    }
    setup.write("web.yaml", &format!("{TLS}  cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256]\n  curve_preferences: [CurveP256, X25519]"));
    setup.run(&["check", "--web.config.file=web.yaml"]).success();
}

#[test]
fn a_thousand_stalled_connections_block_nothing_and_time_out() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    let setup = Setup::new("");
    let server = setup.serve(&[]);
    let (at_rest, mut scraper) =
        (server.descriptors("socket").len(), TcpStream::connect(&server.address).unwrap());
    assert_eq!(status(&mut scraper, "/metrics"), Some(200));
    let _stalled = [(); 1000].map(|()| {
        let mut stream = TcpStream::connect(&server.address).unwrap();
        _ = stream.write_all(b"GET /metrics HTTP/1.1\r\n");
        stream
    });
    server.scrape();
    assert!(server.descriptors("socket").len() <= at_rest + 128);
    eventually(|| server.descriptors("socket").len(), |&open| open == at_rest + 1);
    assert_eq!(status(&mut scraper, "/metrics"), Some(200));
}

#[test]
fn other_methods_and_huge_requests_are_refused() {
    let setup = Setup::new("");
    let server = setup.serve(&[]);
    let response = agent().post(format!("http://{}/-/reload", server.address)).send_empty().unwrap();
    assert_eq!(response.status(), 405);
    let huge = format!("cookie: {}\r\n", "x".repeat(200_000));
    let response = head(&mut TcpStream::connect(&server.address).unwrap(), "GET /metrics", &huge);
    assert!(response.ok().is_none_or(|response| response.contains(" 431 ")));
}

#[test]
fn no_capability_stays_effective_and_a_reload_can_still_count() {
    if !needs("root", has_sys_admin()) {
        return;
    }
    let setup = Setup::new("min_age: 0s\nmetrics: [page-faults]");
    let server = setup.serve(&[]);
    let config = setup.write("config.yaml", "min_age: 0s\nmetrics: [cpu-clock]");
    std::os::unix::fs::chown(&config, Some(1), None).unwrap();
    std::fs::set_permissions(&config, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    server.signal(Signal::HUP);
    eventually(|| server.scrape(), |scrape| scrape.has("papi_cpu_clock_seconds_total"));
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.0.id())).unwrap();
    assert!(status.contains("CapEff:\t0000000000000000") && status.contains("Threads:\t1\n"), "{status}");
}
