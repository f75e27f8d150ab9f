//! Child processes that end with their owner, and the CLI.

use crate::{project, wait_for};
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use std::io::{BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

type Lines = Arc<Mutex<Vec<String>>>;

pub struct Process {
    child: Child,
    stdout: Lines,
    stderr: Lines,
    readers: Vec<std::thread::JoinHandle<()>>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let spawned =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned
            .unwrap_or_else(|error| panic!("{command:?}: {error}; `make test` sets everything up"));
        let (stdout, stderr) = (Lines::default(), Lines::default());
        let readers = vec![
            collect(child.stdout.take().unwrap(), &stdout),
            collect(child.stderr.take().unwrap(), &stderr),
        ];
        Self { child, stdout, stderr, readers }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn resident_bytes(&self) -> usize {
        memory_of(self.id(), "VmRSS")
    }

    pub fn peak_bytes(&self) -> usize {
        memory_of(self.id(), "VmHWM")
    }

    /// Has the kernel deny it more than `further_bytes` of writable memory, and end it after that much
    /// CPU time. V8 maps gigabytes at its start, which it never touches.
    pub fn cap(&self, further_bytes: usize, cpu_seconds: u64) {
        let bytes = memory_of(self.id(), "VmData") + further_bytes;
        for (resource, most) in [(Resource::Data, bytes as u64), (Resource::Cpu, cpu_seconds)] {
            let limit = Rlimit { current: Some(most), maximum: Some(most) };
            prlimit(Some(Pid::from_child(&self.child)), resource, limit).unwrap();
        }
    }

    pub fn stdout(&self) -> Vec<String> {
        self.stdout.lock().unwrap().clone()
    }

    pub fn stderr(&self) -> String {
        self.stderr.lock().unwrap().join("\n")
    }

    /// Polls while the process runs, and fails with its error output if it ends first.
    pub fn wait_until<T>(&mut self, mut poll: impl FnMut(&Self) -> Option<T>) -> T {
        let outcome =
            wait_for(|| poll(self).map(Ok).or_else(|| self.child.try_wait().unwrap().map(Err)));
        match outcome {
            Some(Ok(value)) => value,
            Some(Err(_)) => panic!("the process ended with {}: {}", self.wait(), self.stderr()),
            None => panic!("out of patience: {}", self.stderr()),
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for the end of the process and of its output.
    pub fn wait(&mut self) -> ExitStatus {
        let status = wait_for(|| self.child.try_wait().unwrap()).expect("the process ends");
        self.readers.drain(..).for_each(|reader| reader.join().unwrap());
        status
    }

    /// Waits for a line such as "listening on http://ADDRESS", and gives the address.
    pub fn announced(&mut self, before: &str) -> SocketAddr {
        self.wait_until(|process| {
            process.stderr().split_once(before)?.1.split_whitespace().next()?.parse().ok()
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("process {} ({:?}): {}", self.id(), self.child.try_wait(), self.stderr());
        }
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::TERM);
            if wait_for(|| self.child.try_wait().unwrap()).is_none() {
                let _ = self.child.kill().and_then(|()| self.child.wait());
            }
        }
    }
}

/// A line of a process's status in `/proc`, in bytes.
pub fn memory_of(process: u32, line: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let kibibytes = status.split_once(line).unwrap().1.split_whitespace().nth(1).unwrap();
    kibibytes.parse::<usize>().unwrap() << 10
}

fn collect(output: impl Read + Send + 'static, lines: &Lines) -> std::thread::JoinHandle<()> {
    let lines = Arc::clone(lines);
    std::thread::spawn(move || {
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            lines.lock().unwrap().push(String::from_utf8_lossy(&line).into_owned());
        }
    })
}

pub fn envoy_path() -> PathBuf {
    std::env::var_os("A2A_DEFEND_ENVOY").map_or(project(".tools/bin/envoy"), Into::into)
}

/// What a command left behind.
#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Output {
    let mut process = Process::start(command);
    let status = process.wait().code().unwrap_or(-1);
    Output { status, stdout: process.stdout().join("\n"), stderr: process.stderr() }
}

/// An empty directory in which to run the built CLI.
pub struct Workdir(tempfile::TempDir);

impl Default for Workdir {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Workdir {
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> String {
        self.root().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(project("dist/a2a-defend"));
        command.args(args).current_dir(self.root()).env("A2A_DEFEND_ENVOY", envoy_path());
        command
    }

    /// Like [`Self::command`], with standard output going to a file, for when there is a lot of it.
    pub fn logging_to(&self, file: &str, args: &[&str]) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec "$@" >"$0""#, file]).arg(project("dist/a2a-defend")).args(args);
        command.current_dir(self.root()).env("A2A_DEFEND_ENVOY", envoy_path());
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        run(&mut self.command(args))
    }

    /// The standard output of a command that must succeed.
    pub fn stdout(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert_eq!(output.status, 0, "{args:?}: {output:?}");
        output.stdout
    }

    /// A token from the state directory's key, for everything at the agent.
    pub fn token(&self, subject: &str, actions: &str) -> String {
        self.stdout(&[
            "token",
            "--sub",
            subject,
            "--resource",
            "a2a://server/*",
            "--actions",
            actions,
        ])
    }

    /// Starts `serve`, on a free port unless `args` names one.
    pub fn serve(&self, upstream: &str, args: &[&str]) -> Served {
        let mut command = self.command(&["serve", "--upstream", upstream]);
        if !args.contains(&"--listen") {
            command.args(["--listen", "127.0.0.1:0"]);
        }
        Served::start(command.args(args))
    }
}

pub struct Served {
    pub address: SocketAddr,
    pub process: Process,
}

impl Served {
    pub fn start(command: &mut Command) -> Self {
        let mut process = Process::start(command);
        Self { address: process.announced("listening on http://"), process }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn send(&self, request: &crate::http::Message) -> crate::http::Message {
        crate::http::send(self.address, request)
    }
}

/// A loopback address that was free a moment ago, for when it must be known before it is bound.
pub fn free_address() -> SocketAddr {
    // Below the range from which the kernel hands out ports to everything else.
    let candidates = std::iter::repeat_with(|| {
        SocketAddr::from(([127, 0, 0, 1], fastrand::u16(28_000..32_000)))
    });
    candidates.take(1000).find(|address| std::net::TcpListener::bind(address).is_ok()).unwrap()
}
