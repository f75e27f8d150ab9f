//! A ledger of its own, and records to feed it without a proxy.

use crate::http::{self, Message};
use crate::process::{Process, Workdir, free_address};
use a2a_defend::chain::{self, Direction, Entry, RECORDS_PATH};
use a2a_defend::digest::Digest;
use a2a_defend::{Decision, LocalHost};
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::process::Command;
use std::time::Duration;

pub const SECRET: &str = "the-secret-of-the-proxies";
pub const OTHER_SECRET: &str = "the-secret-of-another-team";

/// A state directory and a database, with or without a running server.
pub struct Ledger {
    pub dir: Workdir,
    pub database: String,
    pub address: SocketAddr,
}

impl Ledger {
    pub fn sqlite() -> Self {
        let dir = Workdir::default();
        let writers = json!([
            {"name": "proxies", "secret": SECRET, "agents": ["server", "billing*"]},
            {"name": "others", "secret": OTHER_SECRET, "agents": ["*"]},
        ]);
        dir.write("writers.json", writers.to_string());
        Self { database: dir.path("a ledger?.db"), dir, address: free_address() }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.dir.command(&[&["ledger"], args, &["--database", &self.database]].concat())
    }

    pub fn serve_command(&self, address: SocketAddr) -> Command {
        self.command(&["serve", "--writers", "writers.json", "--listen", &address.to_string()])
    }

    pub fn serve(&self) -> Process {
        started(&mut self.serve_command(self.address))
    }

    pub fn run(&self, args: &[&str]) -> crate::process::Output {
        crate::process::run(&mut self.command(args))
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn stdout(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert_eq!(output.status, 0, "{args:?}: {output:?}");
        output.stdout
    }

    #[track_caller]
    pub fn verified(&self) -> Value {
        self.stdout(&["verify", "--json"]).parse().unwrap()
    }

    /// The lines of the log, without the export's header.
    pub fn lines(&self) -> Vec<String> {
        self.stdout(&["export"]).lines().skip(1).map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn store(&self, lines: &[String]) {
        for batch in lines.chunks(1500) {
            let reply = post(self.address, SECRET, batch);
            assert_eq!(reply.status(), 200, "{}", reply.text());
        }
    }
}

pub fn started(command: &mut Command) -> Process {
    let mut process = Process::start(command);
    process.wait_until(|process| process.stderr().contains("is listening").then_some(()));
    process
}

pub fn batch(secret: &str, lines: &[String]) -> Message {
    Message::request("POST", RECORDS_PATH)
        .with("host", "ledger")
        .bearer(secret)
        .bytes(lines.iter().flat_map(|line| [line, "\n"]).collect::<String>())
}

pub fn post(address: SocketAddr, secret: &str, lines: &[String]) -> Message {
    http::send(address, &batch(secret, lines))
}

/// Writes one epoch, whose Nth record is a call by one of 1,000 callers on a task of its own.
#[derive(Default)]
pub struct Chain {
    host: LocalHost,
    count: u64,
}

impl Chain {
    /// The time of record 0, in 2026. Each comes 10 ms after the one before.
    pub const START: Duration = Duration::from_secs(1_767_225_600);

    pub fn next_with(&mut self, change: impl FnOnce(&mut Entry<'_>)) -> String {
        let n = self.count;
        let denied = n.is_multiple_of(97);
        let mut entry = Entry {
            operation: Some("send".into()),
            principal: Some(format!("caller-{}", n % 1000).into()),
            issuer: Some("ops".into()),
            token_id: Some(format!("token-{}-{}", n % 1000, n / 50_000).into()),
            task_id: Some(Self::task(n).into()),
            context_id: Some(format!("context-{}", n / 10).into()),
            decision: Some(if denied { Decision::Deny } else { Decision::Allow }),
            codes: denied.then(|| "webhook.private_address".into()).into_iter().collect(),
            body: Some(Digest::of(Self::body(n).as_bytes())),
            ..Entry::new(Self::START + Duration::from_millis(10 * n), "server", Direction::Request)
        };
        change(&mut entry);
        self.count += 1;
        chain::append(&entry, None, &self.host).line
    }

    pub fn take(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.next_with(|_| {})).collect()
    }

    pub fn task(n: u64) -> String {
        format!(
            "{:032x}",
            u128::from(n + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)
        )
    }

    pub fn body(n: u64) -> String {
        format!(r#"{{"n":{n}}}"#)
    }
}
