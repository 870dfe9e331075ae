//! Runs a shell script in the emulated machine.

use std::collections::HashMap;
use std::process::Command;

use crate::support::{Output, Scrape};

/// `show NAME COMMAND...` files a command's output under a name; `scrape NAME` does so for a scrape.
const PRELUDE: &str = r#"
set -e
show() { echo "@@@ $1"; shift; "$@" 2>&1 || echo "exit $?"; echo "@@@ -"; }
scrape() { wget -qO "/tmp/$1.scrape" http://127.0.0.1:10137/metrics; }
serve() {
  ${runner:-eval} 'exec /lab/papi-exporter -c /lab/config.yaml' 2>/tmp/log &
  until wget -qO /dev/null http://127.0.0.1:10137/-/ready 2>/dev/null; do kill -0 $!; sleep 0.1; done
}
trap 'for file in /tmp/*.scrape; do show "$(basename "$file" .scrape)" cat "$file"; done; show log cat /tmp/log' EXIT
"#;

pub struct Transcript(HashMap<String, String>);

pub fn run(options: &str, config: &str, script: &str) -> Transcript {
    let programs = std::env::var("LAB_GUEST_PROGRAMS").expect("start these tests with tests/lab/run");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("config.yaml"), config).unwrap();
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/pmu-vm"));
    command.args(options.split_whitespace()).arg("--add").arg(folder.path().join("config.yaml"));
    command.args(["--add", &format!("{programs}/papi-exporter"), "--add", &format!("{programs}/guest")]);
    let console = Output::of(command.args(["--", &format!("{PRELUDE}{script}")])).success();
    let sections = console.split("@@@ ").filter_map(|section| section.split_once('\n'));
    Transcript(sections.map(|(name, text)| (name.to_owned(), text.to_owned())).collect())
}

impl Transcript {
    pub fn text(&self, name: &str) -> &str {
        &self.0[name]
    }

    pub fn scrape(&self, name: &str) -> Scrape {
        Scrape::parse(self.text(name))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(self.text(name)).unwrap()
    }

    /// How much the sum of some series grew between two scrapes.
    pub fn increase(&self, selector: &str, from: &str, to: &str) -> f64 {
        self.scrape(to).sum(selector) - self.scrape(from).sum(selector)
    }
}
