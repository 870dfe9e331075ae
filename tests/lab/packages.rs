//! The .deb, installed on this machine and removed again; and the .rpm.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::process::Command;

use crate::support::program::BINARY;
use crate::support::setup::Setup;
use crate::support::{Output, Server};

const UNIT: &str = "/usr/lib/systemd/system/papi-exporter.service";

struct Installed;

impl Drop for Installed {
    fn drop(&mut self) {
        Output::of(Command::new("dpkg").args(["--purge", "papi-exporter"]));
    }
}

#[test]
fn the_deb_installs_and_runs_as_its_unit_says() {
    let setup = Setup::new("");
    let shell =
        |script: &str| Output::of(Command::new("bash").args(["-euc", script]).current_dir(setup.folder()));
    assert_ne!(
        shell("dpkg-query -W papi-exporter").status,
        0,
        "this test would remove the installed package"
    );
    shell(&format!(
        "strip -o binary {BINARY}; {}/packaging/build-packages binary .",
        env!("CARGO_MANIFEST_DIR")
    ))
    .success();
    let _installed = Installed;
    // Slim images leave out the manuals.
    shell("dpkg --path-include='*' -i *.deb").success();
    assert_eq!(shell(&format!("systemd-analyze verify {UNIT} 2>&1")).success(), "");
    shell(&format!("systemd-analyze security --offline=true --threshold=30 {UNIT}")).success();
    shell(&format!("cp {UNIT} .; install -Dm 644 -t papi-exporter.service.d /usr/share/papi-exporter/sys-admin.conf; systemd-analyze verify ./papi-exporter.service")).success();
    assert!(shell("man papi-exporter-stat").success().contains("--metrics"));
    let complete = ". /usr/share/bash-completion/completions/papi-exporter; COMP_WORDS=(papi-exporter stat --met) COMP_CWORD=2; _papi__exporter papi-exporter --met stat; echo $COMPREPLY";
    assert_eq!(shell(complete).success(), "--metrics\n");
    let files = |list: &str| {
        shell(&format!("{list} | grep -o '/\\(usr\\|etc\\)/.*[^/]$' | grep -v zsh | while read -r file; do [[ -d $file ]] || echo $file; done | sort")).success()
    };
    assert_eq!(files("rpm -qlp *.rpm"), files("dpkg -c *.deb"));
    assert_eq!(shell("rpm -qcp *.rpm").success().lines().count(), 2);

    // What systemd would do, short of its sandbox.
    let unit = fs::read_to_string(UNIT).unwrap();
    let setting =
        |key: &str| unit.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).unwrap();
    let capabilities = setting("AmbientCapabilities").to_lowercase().replace("cap_", "+").replace(' ', ",");
    let mut command = Command::new("setpriv");
    command.args([
        "--no-new-privs",
        "--clear-groups",
        "--reuid",
        setting("User"),
        "--regid",
        setting("User"),
    ]);
    command
        .args(["--inh-caps", &capabilities, "--ambient-caps", &capabilities])
        .args(setting("ExecStart").split(' ').filter(|&word| word != "$ARGS"));
    let systemd = UnixDatagram::bind(setup.folder().join("notify")).unwrap();
    shell("chmod 777 notify").success();
    command.arg("--control.socket=control.sock").env("NOTIFY_SOCKET", setup.folder().join("notify"));
    let server = Server::start(command.current_dir(setup.folder()));
    let mut message = [0; 7];
    systemd
        .set_read_timeout(Some(std::time::Duration::from_secs(30)))
        .and_then(|()| systemd.recv(&mut message))
        .unwrap();
    assert_eq!((&message, server.scrape().reason("page-faults")), (b"READY=1", ""));
    shell(&format!(". /etc/default/papi-exporter; {}", setting("ExecReload"))).success();

    for script in ["prolog", "epilog"] {
        let wrapper = "papi-exporter() { command papi-exporter --control.socket=control.sock \"$@\"; }";
        shell(&format!("{wrapper}; SLURM_JOB_ID=7 SLURM_JOB_COMMENT=perf; . /usr/share/papi-exporter/examples/slurm-{script}")).success();
        assert_eq!(server.scrape().value("papi_exporter_paused"), f64::from(script == "prolog"));
    }
}
