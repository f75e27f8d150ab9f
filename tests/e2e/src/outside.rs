//! The world that webhooks go out to, on loopback: DNS, a receiver that the policy allows, and on
//! the same port of another address a canary, which stands for an internal service.

use crate::agent::{Listener, MockAgent};
use crate::dns::{Dns, Entry};
use crate::http::{Connection, Message};
use crate::process::{Workdir, free_address};
use crate::tls::Authority;
use crate::tokens::merged;
use serde_json::{Value, json};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub const ALLOWED: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 0, 2));
pub const CANARY: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
/// The one name in the receiver's certificate.
pub const HOOKS: &str = "hooks.example.com";

pub struct Outside {
    pub dir: Workdir,
    pub dns: Dns,
    pub authority: Authority,
    pub receiver: MockAgent,
    pub port: u16,
    canary_connections: Arc<AtomicUsize>,
    _canary: Listener,
}

impl Outside {
    pub fn start() -> Self {
        let (dir, dns, authority, port) =
            (Workdir::default(), Dns::start(), Authority::generate(), free_address().port());
        dir.write("ca.pem", authority.pem());
        dns.set(HOOKS, Entry::fixed(&[ALLOWED], 60));
        let receiver = authority.issue(HOOKS).serve(&format!("{ALLOWED}:{port}"));
        let canary_connections = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&canary_connections);
        let canary = Listener::start(&format!("{CANARY}:{port}"), move |_| {
            _ = counter.fetch_add(1, Ordering::SeqCst)
        });
        Self { dir, dns, authority, receiver, port, canary_connections, _canary: canary }
    }

    /// Writes a policy that uses our DNS and allows the receiver's address, and returns its path.
    pub fn policy(&self, changes: Value) -> String {
        let base = json!({"webhooks": {"allow_cidrs": [ALLOWED]}, "egress": {"nameservers": [self.dns.address]}});
        self.dir.write("policy.json", merged(base, changes).to_string())
    }

    pub fn ca(&self) -> String {
        self.dir.path("ca.pem")
    }

    pub fn target(&self, host: &str) -> String {
        format!("{host}:{}", self.port)
    }

    pub fn canary_connections(&self) -> usize {
        self.canary_connections.load(Ordering::SeqCst)
    }
}

/// Asks a proxy for a tunnel to `target`. Its refusal is the error.
pub fn open_tunnel(
    proxy: SocketAddr,
    target: &str,
    headers: &[(&str, &str)],
) -> Result<TcpStream, Message> {
    let request =
        headers.iter().fold(Message::request("CONNECT", target), |request, (name, value)| {
            request.with(name, *value)
        });
    let request =
        if request.header("host").is_some() { request } else { request.with("host", target) };
    let mut connection = Connection::open(proxy);
    connection.write(&request.head());
    let reply = connection.read_head().unwrap();
    if reply.status() == 200 { Ok(connection.into_inner()) } else { Err(reply) }
}
