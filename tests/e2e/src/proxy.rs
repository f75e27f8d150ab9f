//! The built module in real Envoy, configured by `a2a-defend manifests envoy`.

use crate::agent::MockAgent;
use crate::http::{self, Connection, Message};
use crate::process::{Process, Workdir, envoy_path};
use crate::{project, tokens};
use a2a_defend::chain::Record;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::os::unix::net::UnixStream;
use std::process::Command;

/// Whether Envoy sets `allow_on_headers_stop_iteration`.
pub const BOTH_WAYS: [bool; 2] = [true, false];

pub const LISTENER: &str = "/static_resources/listeners/0";
pub const MANAGER: &str = "/static_resources/listeners/0/filter_chains/0/filters/0/typed_config";

pub struct Envoy {
    pub address: SocketAddr,
    pub process: Process,
    dir: Workdir,
}

/// The shipped configuration for a policy, on a free port.
pub fn bootstrap(policy: &Value, upstream: &str) -> Value {
    bootstrap_with(policy, upstream, &[])
}

/// With further options of `manifests envoy`.
pub fn bootstrap_with(policy: &Value, upstream: &str, options: &[&str]) -> Value {
    let dir = Workdir::default();
    let (policy, module) =
        (dir.write("policy.json", policy.to_string()), project("dist/a2a-defend.wasm"));
    let args = ["manifests", "envoy", "--json", "--listen", "127.0.0.1:0", "--upstream", upstream];
    let args =
        [&args[..], options, &["--policy", &policy, "--module", module.to_str().unwrap()]].concat();
    serde_json::from_str(&dir.stdout(&args)).unwrap()
}

/// Lets a [`MockAgent`] answer gRPC: Envoy then speaks HTTP/1.1 to it, with trailers.
pub fn grpc_by_http1(bootstrap: &mut Value) {
    let clusters = bootstrap["static_resources"]["clusters"].as_array_mut().unwrap();
    let cluster = clusters.iter_mut().find(|cluster| cluster["name"] == "agent_grpc").unwrap();
    cluster["typed_extension_protocol_options"]["envoy.extensions.upstreams.http.v3.HttpProtocolOptions"]
        ["explicit_http_config"] = json!({"http_protocol_options": {"enable_trailers": true}});
}

pub fn envoy_command(config: &str, workers: usize) -> Command {
    let mut command = Command::new(envoy_path());
    command.args([
        "-c",
        config,
        "--disable-hot-restart",
        "-l",
        "warn",
        "--file-flush-interval-msec",
        "50",
    ]);
    command.args(["--concurrency", &workers.to_string()]);
    command
}

impl Envoy {
    pub fn start(mut bootstrap: Value, workers: usize) -> Self {
        let dir = Workdir::default();
        bootstrap["admin"] = json!({"address": {"pipe": {"path": dir.path("admin")}}});
        let mut process = Process::start(&mut envoy_command(
            &dir.write("envoy.json", bootstrap.to_string()),
            workers,
        ));
        process.wait_until(|_| admin(&dir, "/ready").filter(|reply| reply.status() == 200));
        let listeners = admin(&dir, "/listeners").unwrap().text();
        let address =
            listeners.lines().next().unwrap().split_once("::").unwrap().1.parse().unwrap();
        Self { address, process, dir }
    }

    pub fn admin(&self, path: &str) -> String {
        admin(&self.dir, path).unwrap().text()
    }

    pub fn send(&self, request: &Message) -> Message {
        http::send(self.address, request)
    }

    /// The access log's records, in chain order, once `enough` is satisfied.
    pub fn records_when(&mut self, enough: impl Fn(&[Record]) -> bool) -> Vec<Record> {
        self.process.wait_until(|process| {
            let log = process.stdout().concat();
            let written = serde_json::Deserializer::from_str(&log).into_iter::<&RawValue>();
            let mut records: Vec<_> =
                written.map(|record| Record::parse(record.unwrap().get()).unwrap()).collect();
            records.sort_by_key(|record| record.link.sequence);
            enough(&records).then_some(records)
        })
    }

    pub fn records(&mut self, count: usize) -> Vec<Record> {
        self.records_when(|records| records.len() >= count)
    }
}

fn admin(dir: &Workdir, path: &str) -> Option<Message> {
    let socket = UnixStream::connect(dir.path("admin")).ok()?;
    Some(Connection::over(socket).exchange(&Message::get(path).with("host", "admin")))
}

/// A mock agent behind the module, on two workers.
pub struct Guarded {
    pub envoy: Envoy,
    pub agent: MockAgent,
    pub holds_headers: bool,
}

/// Where a refusal must come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum At {
    Headers,
    Body,
}

impl Guarded {
    /// `changes` apply to [`tokens::policy`].
    pub fn start(holds_headers: bool, changes: Value) -> Self {
        Self::start_with(holds_headers, changes, |_| {})
    }

    pub fn start_with(holds_headers: bool, changes: Value, edit: impl FnOnce(&mut Value)) -> Self {
        let agent = MockAgent::start();
        let policy = tokens::merged(
            tokens::policy(changes),
            json!({"envoy": {"holds_headers": holds_headers}}),
        );
        let mut bootstrap = bootstrap(&policy, &agent.url());
        grpc_by_http1(&mut bootstrap);
        edit(&mut bootstrap);
        Self { envoy: Envoy::start(bootstrap, 2), agent, holds_headers }
    }

    pub fn send(&self, request: &Message) -> Message {
        self.envoy.send(request)
    }

    /// Marks a request, so that the agent's copy can be found, and gives it a host.
    pub fn label(&self, request: &Message) -> (String, Message) {
        let label = format!("{:x}", fastrand::u64(..));
        (label.clone(), http::addressed(self.envoy.address, request).with("x-test", label))
    }

    /// Asserts that the agent gets the request unchanged and answers it. Returns the agent's copy.
    #[track_caller]
    pub fn passes(&self, request: &Message) -> Message {
        self.passes_by(request, |request| self.send(request))
    }

    #[track_caller]
    pub fn passes_by(&self, request: &Message, send: impl Fn(&Message) -> Message) -> Message {
        let (label, request) = self.label(request);
        let reply = send(&request);
        assert_eq!(
            (reply.status(), reply.reason()),
            (200, None),
            "{}\n{}",
            summary(&request),
            reply.text()
        );
        let received = self.agent.find(&label).expect("the agent got the request");
        assert_eq!((received.method(), received.path()), (request.method(), request.path()));
        assert!(received.body == request.body, "the body changed: {}", summary(&request));
        received
    }

    /// Asserts the reason, that the agent got nothing, and that a clean twin passes. Returns the refusal.
    #[track_caller]
    pub fn refuses(&self, request: &Message, code: &str, at: At, twin: &Message) -> Message {
        self.refuses_by(request, code, at, twin, |request| self.send(request))
    }

    #[track_caller]
    pub fn refuses_by(
        &self,
        request: &Message,
        code: &str,
        at: At,
        twin: &Message,
        send: impl Fn(&Message) -> Message,
    ) -> Message {
        let (label, request) = self.label(request);
        let reply = send(&request);
        assert_eq!(
            reply.reason(),
            Some(code),
            "{}\n{} {}",
            summary(&request),
            reply.start,
            reply.text()
        );
        // The twin also gives anything that did leak the time to arrive.
        self.passes_by(twin, send);
        self.assert_agent_got_nothing(&label, at);
        reply
    }

    /// Headers do reach the agent when Envoy cannot hold them and only the body is at fault.
    #[track_caller]
    pub fn assert_agent_got_nothing(&self, label: &str, at: At) {
        if let Some(leaked) = self.agent.find(label) {
            assert!(
                at == At::Body && !self.holds_headers && leaked.body.is_empty(),
                "the agent got {}",
                summary(&leaked)
            );
        }
    }
}

pub fn summary(request: &Message) -> String {
    format!("{} {}", request.start, request.text().chars().take(600).collect::<String>())
}
