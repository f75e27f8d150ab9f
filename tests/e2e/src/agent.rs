//! Agents: a mock that keeps all it gets and never dials, and the live one on the official SDK.

use crate::calls::Wire;
use crate::http::{Connection, Message, configured};
use crate::process::Process;
use crate::project;
use a2a_defend::a2a::Operation;
use serde_json::json;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub trait Duplex: Read + Write + Send {}
impl<T: Read + Write + Send> Duplex for T {}

pub type Peer = Connection<Box<dyn Duplex>>;
type Responder = Arc<dyn Fn(&Message, &mut Peer) + Send + Sync>;

/// A loopback listener that runs a thread for each connection, until it is dropped.
pub struct Listener {
    pub address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Listener {
    pub fn start(address: &str, serve: impl Fn(TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let (address, stopped) = (listener.local_addr().unwrap(), Arc::new(AtomicBool::new(false)));
        assert!(address.ip().is_loopback());
        let (serve, stop) = (Arc::new(serve), Arc::clone(&stopped));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stop.load(Ordering::SeqCst))
            {
                let serve = Arc::clone(&serve);
                std::thread::spawn(move || serve(configured(stream)));
            }
        });
        Self { address, stopped }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

struct State {
    responder: Responder,
    received: Vec<Message>,
    answers_early: bool,
}

pub struct MockAgent {
    listener: Listener,
    state: Arc<Mutex<State>>,
}

impl MockAgent {
    pub const ANSWER: &str = r#"{"answered":"by the agent"}"#;

    pub fn start() -> Self {
        Self::start_on("127.0.0.1:0", |stream| Box::new(stream))
    }

    /// `wrap` can put TLS round each connection.
    pub fn start_on(
        address: &str,
        wrap: impl Fn(TcpStream) -> Box<dyn Duplex> + Send + Sync + 'static,
    ) -> Self {
        let responder: Responder = Arc::new(|request, peer| {
            peer.write_reply(&match request.is_grpc() {
                true => Wire::Grpc1.stream_head().bytes([0; 5]),
                false => Message::reply(200).json(Self::ANSWER),
            })
        });
        let state =
            Arc::new(Mutex::new(State { responder, received: Vec::new(), answers_early: false }));
        let shared = Arc::clone(&state);
        let listener = Listener::start(address, move |stream| {
            serve(&mut Connection::over(wrap(stream)), &shared)
        });
        Self { listener, state }
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address())
    }

    pub fn respond(&self, responder: impl Fn(&Message, &mut Peer) + Send + Sync + 'static) {
        self.state.lock().unwrap().responder = Arc::new(responder);
    }

    pub fn reply_with(&self, reply: Message) {
        self.respond(move |_, peer| peer.write_reply(&reply));
    }

    /// Answers each send with a new task, named by its `x-test` header, and all else with nothing.
    pub fn make_tasks(&self) {
        self.respond(|request, peer| {
            let wire = Wire::of(request);
            let is_send = request.path().contains("end") || request.text().contains("\"message\"");
            peer.write_reply(&match request.header("x-test").filter(|_| is_send) {
                Some(id) => wire.answer(wire.task(id, Vec::new())),
                None => wire.reply(Operation::GetTask, json!({})),
            })
        });
    }

    /// Answers at the headers, as an agent that does not need the body would.
    pub fn answer_early(&self) {
        self.state.lock().unwrap().answers_early = true;
    }

    /// Every request so far, including those whose body never came whole.
    pub fn received(&self) -> Vec<Message> {
        self.state.lock().unwrap().received.clone()
    }

    /// The newest request that carries `x-test: label`.
    pub fn find(&self, label: &str) -> Option<Message> {
        let state = self.state.lock().unwrap();
        state.received.iter().rfind(|request| request.header("x-test") == Some(label)).cloned()
    }
}

fn serve(peer: &mut Peer, state: &Mutex<State>) {
    while let Ok(mut request) = peer.read_head() {
        let (index, responder, early) = {
            let mut state = state.lock().unwrap();
            state.received.push(request.clone());
            (state.received.len() - 1, Arc::clone(&state.responder), state.answers_early)
        };
        if early {
            responder(&request, peer);
        }
        let whole = peer.read_body(&mut request).is_ok();
        state.lock().unwrap().received[index] = request.clone();
        if !whole {
            return;
        }
        if !early {
            responder(&request, peer);
        }
    }
}

/// Runs a script of `demo/` with the Python that has the SDK.
pub fn python(script: &str) -> Command {
    let mut command = Command::new(
        std::env::var_os("A2A_DEFEND_PYTHON").map_or(project(".tools/venv/bin/python"), Into::into),
    );
    command.arg(project("demo").join(script));
    command
}

pub struct SdkAgent {
    pub url: String,
    pub grpc_url: String,
    process: Process,
}

impl SdkAgent {
    pub fn start(args: &[&str]) -> Self {
        Self::from_command(python("agent.py").args(args))
    }

    fn from_command(command: &mut Command) -> Self {
        let mut process = Process::start(command);
        let ports = process.wait_until(|process| process.stdout().first().cloned());
        let [url, grpc_url] = <[_; 2]>::from(ports.split_once(' ').unwrap())
            .map(|port| format!("http://127.0.0.1:{port}"));
        Self { url, grpc_url, process }
    }

    /// An agent that delivers webhooks, through `proxy`, to receivers with certificates from `ca`.
    pub fn pushing_through(proxy: SocketAddr, ca: &str, args: &[&str]) -> Self {
        let mut command = python("agent.py");
        for name in ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"] {
            command.env(name, format!("http://{proxy}"));
        }
        Self::from_command(
            command
                .env_remove("NO_PROXY")
                .env_remove("no_proxy")
                .env("SSL_CERT_FILE", ca)
                .arg("--push")
                .args(args),
        )
    }

    /// The path and caller of each request whose body the agent has read.
    pub fn bodies(&self) -> Vec<serde_json::Value> {
        self.process
            .stdout()
            .iter()
            .skip(1)
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}
