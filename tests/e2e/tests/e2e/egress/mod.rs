//! Webhook egress: real Envoy, the validator, and the loopback world of [`Outside`].

mod names;
mod validator;
mod ways;

use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::http::{self, Message};
use a2a_defend_e2e::outside::{HOOKS, Outside, open_tunnel};
use a2a_defend_e2e::process::{Served, free_address};
use serde_json::Value;
use std::net::{SocketAddr, TcpStream};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Connect,
    Plain,
    Redirected,
}

const WAYS: [Way; 3] = [Way::Connect, Way::Plain, Way::Redirected];

struct Egress {
    outside: Outside,
    address: SocketAddr,
}

impl Egress {
    fn new() -> Self {
        Self { outside: Outside::start(), address: free_address() }
    }

    fn args(&self, changes: Value) -> Vec<String> {
        let outside = &self.outside;
        let (listen, port) = (self.address.port().to_string(), outside.port.to_string());
        [
            "--policy",
            &outside.policy(changes),
            "--egress-listen",
            &listen,
            "--egress-ca",
            &outside.ca(),
            "--egress-tls-port",
            &port,
        ]
        .map(str::to_owned)
        .into()
    }

    fn serve(&self, upstream: &str, changes: Value) -> Served {
        self.outside
            .dir
            .serve(upstream, &self.args(changes).iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// For tests in which the agent plays no part.
    fn served(changes: Value) -> (Self, Served) {
        let egress = Self::new();
        let served = egress.serve(&MockAgent::start().url(), changes);
        (egress, served)
    }

    /// Posts to `https://HOST:PORT/hook`. The error is the refusal's reason, or `closed` if TLS fails.
    fn deliver(&self, way: Way, host: &str, headers: &[(&str, &str)]) -> Result<Message, String> {
        let target = self.outside.target(host);
        let post = |path: &str| {
            let request =
                headers.iter().fold(Message::post(path, "{}"), |request, (name, value)| {
                    request.with(name, *value)
                });
            if request.header("host").is_some() { request } else { request.with("host", &*target) }
        };
        let reason = |reply: Message| {
            reply.reason().map_or(format!("HTTP {}", reply.status()), str::to_owned)
        };
        let stream = match way {
            Way::Plain => {
                let reply = http::send(
                    self.address,
                    &post(&format!("https://{target}/hook?secret=SECRET")),
                );
                return if reply.status() < 400 { Ok(reply) } else { Err(reason(reply)) };
            }
            Way::Connect => open_tunnel(self.address, &target, headers).map_err(reason)?,
            Way::Redirected => TcpStream::connect(self.address).unwrap(),
        };
        let mut tls = self.outside.authority.connect(stream, host, None);
        tls.write(&post("/hook").encode());
        let mut reply = tls.read_head().map_err(|_| "closed")?;
        tls.read_body(&mut reply).unwrap();
        Ok(reply)
    }

    #[track_caller]
    fn delivers(&self, way: Way, host: &str) {
        assert_eq!(
            self.deliver(way, host, &[]).map(|reply| reply.text()).as_deref(),
            Ok(MockAgent::ANSWER),
            "{way:?} {host}"
        );
    }

    /// Asserts the reason, that nobody got anything, and that the right name still gets through.
    #[track_caller]
    fn refuses(&self, way: Way, host: &str, headers: &[(&str, &str)], code: &str) {
        let before = self.outside.receiver.received().len();
        // Redirected TLS has no way to carry a reason.
        let expected = if way == Way::Redirected { "closed" } else { code };
        assert_eq!(
            self.deliver(way, host, headers).err().as_deref(),
            Some(expected),
            "{way:?} {host}"
        );
        self.delivers(way, HOOKS);
        assert_eq!(
            (self.outside.receiver.received().len(), self.outside.canary_connections()),
            (before + 1, 0)
        );
    }
}
