//! Runs the real binary.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use ureq::http::Response;

use super::Scrape;

pub const BINARY: &str = env!("CARGO_BIN_EXE_papi-exporter");

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Standard output, of a run that succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.success()).unwrap()
    }
}

/// Kills the process when the test ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The exporter, serving on a free port of the loopback interface.
pub struct Server {
    pub process: Running,
    pub address: String,
    log: Arc<Mutex<String>>,
    reader: JoinHandle<()>,
    _control: TempDir,
}

impl Server {
    pub fn start(command: &mut Command) -> Self {
        let control = TempDir::new().unwrap();
        let socket = control.path().join("control.sock");
        for (flag, value) in
            [("--web.listen-address", "127.0.0.1:0".as_ref()), ("--control.socket", socket.as_os_str())]
        {
            if !command.get_args().any(|argument| argument.to_string_lossy().starts_with(flag)) {
                command.arg(flag).arg(value);
            }
        }
        let mut process = Running(command.stderr(Stdio::piped()).spawn().unwrap());
        let (mut stderr, mut log) = (BufReader::new(process.0.stderr.take().unwrap()), String::new());
        while !log.contains(" counters, and ") {
            assert_ne!(stderr.read_line(&mut log).unwrap(), 0, "the server stopped:\n{log}");
        }
        let url = log.split_once("serves them at ").map_or("//", |(_, url)| url);
        let (address, log) = (url.split('/').nth(2).unwrap().to_owned(), Arc::new(Mutex::new(log)));
        let shared = log.clone();
        let reader = std::thread::spawn(move || {
            stderr.lines().map_while(Result::ok).for_each(|line| *shared.lock().unwrap() += &(line + "\n"));
        });
        Self { process, address, log, reader, _control: control }
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        super::eventually(|| self.log(), |log| log.contains(text));
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process.0), signal).unwrap();
    }

    /// What its open descriptors point at, where that holds `kind`.
    pub fn descriptors(&self, kind: &str) -> Vec<String> {
        let links = std::fs::read_dir(format!("/proc/{}/fd", self.process.0.id())).unwrap().flatten();
        let targets =
            links.filter_map(|link| Some(std::fs::read_link(link.path()).ok()?.display().to_string()));
        targets.filter(|target| target.contains(kind)).collect()
    }

    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> Response<Vec<u8>> {
        get(&agent(), &format!("http://{}{path}", self.address), headers).unwrap()
    }

    pub fn scrape(&self) -> Scrape {
        Scrape::parse(str::from_utf8(self.get("/metrics", &[]).body()).unwrap())
    }

    /// Sends SIGTERM. Returns the exit status and the whole log.
    pub fn terminate(mut self) -> (ExitStatus, String) {
        self.signal(Signal::TERM);
        self.reader.join().unwrap();
        (self.process.0.wait().unwrap(), self.log.lock().unwrap().clone())
    }
}

pub fn agent() -> ureq::Agent {
    let timeout = Some(std::time::Duration::from_secs(30));
    ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .timeout_global(timeout)
        .build()
        .into()
}

pub fn get(
    agent: &ureq::Agent,
    url: &str,
    headers: &[(&str, &str)],
) -> Result<Response<Vec<u8>>, ureq::Error> {
    let request = headers.iter().fold(agent.get(url), |request, &(name, value)| request.header(name, value));
    let (parts, mut body) = request.call()?.into_parts();
    Ok(Response::from_parts(parts, body.with_config().read_to_vec()?))
}

/// An address on the loopback interface for a program that cannot choose its own port.
pub fn free_address() -> String {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

/// Makes `count` page faults in this process, by touching as many fresh pages.
pub fn fault_pages(count: usize) {
    let page = rustix::param::page_size();
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the writes stay within a new mapping that nothing else knows of.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), count * page, protection, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        libc::madvise(start, count * page, libc::MADV_NOHUGEPAGE);
        (0..count).for_each(|index| start.cast::<u8>().add(index * page).write_volatile(1));
        libc::munmap(start, count * page);
    }
}
