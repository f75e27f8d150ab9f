//! Deliveries per second and added latency, beside Squid with an equivalent `dst` ACL.
//! The receiver speaks plain HTTP, in tunnels too, so that the client's TLS is not what is timed.

use crate::{ROUND, ROUNDS, load, median, percentile};
use a2a_defend::net::AddressTable;
use a2a_defend_e2e::http::{Connection, Message};
use a2a_defend_e2e::outside::{ALLOWED, HOOKS, Outside, open_tunnel};
use a2a_defend_e2e::process::{Process, Served, Workdir, free_address};
use a2a_defend_e2e::project;
use serde_json::json;
use std::net::{SocketAddr, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

const LATENCY_SAMPLES: usize = 2000;

#[derive(Clone, Copy)]
enum Way {
    OpenTunnel,
    NewTunnel,
    Plain,
}

pub fn run() {
    let outside = Outside::start();
    load::pin_to_core(0);
    let (receiver, agent) = (load::sink(ALLOWED), load::sink(ALLOWED));
    let [ours, squid] = [free_address(), free_address()];
    load::pin_to_core(1);
    let policy = outside.policy(json!({"webhooks": {"allow_http": true}}));
    let (upstream, listen) = (format!("http://{}", agent.address), ours.to_string());
    let serve = [
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--workers",
        "1",
        "--upstream",
        &upstream,
        "--policy",
        &policy,
        "--egress-listen",
        &listen,
    ];
    let _running =
        (Served::start(&mut outside.dir.logging_to("ours.log", &serve)), start_squid(squid));
    load::pin_to_core(0);

    println!(
        "\nWebhook egress, for a cached name: each proxy on one core, {} connections",
        load::CONNECTIONS
    );
    println!(
        "{:<24} {:>9} {:>9} {:>13} {:>22} {:>22}",
        "delivery",
        "Squid /s",
        "ours /s",
        "ours ÷ Squid",
        "Squid adds p50/p99 µs",
        "ours adds p50/p99 µs"
    );
    for (name, way) in [
        ("in an open tunnel", Way::OpenTunnel),
        ("in a new tunnel", Way::NewTunnel),
        ("as a plain request", Way::Plain),
    ] {
        let client = |proxy| client(way, proxy, receiver.address);
        let rate = |proxy| {
            let start = Instant::now();
            f64::from(load::repeat(ROUND, || client(Some(proxy)))) / start.elapsed().as_secs_f64()
        };
        let rounds: Vec<[f64; 2]> = (0..ROUNDS).map(|_| [squid, ours].map(rate)).collect();
        let [squid_rate, our_rate] =
            [0, 1].map(|proxy| median(rounds.iter().map(|round| round[proxy])));
        let [direct, by_squid, by_ours] = latencies([None, Some(squid), Some(ours)].map(client));
        let added =
            |[p50, p99]: [f64; 2]| format!("{:.0} / {:.0}", p50 - direct[0], p99 - direct[1]);
        println!(
            "{name:<24} {squid_rate:>9.0} {our_rate:>9.0} {:>13.2} {:>22} {:>22}",
            our_rate / squid_rate,
            added(by_squid),
            added(by_ours)
        );
    }
}

/// Makes one delivery at each call, through `proxy` or directly.
fn client(way: Way, proxy: Option<SocketAddr>, receiver: SocketAddr) -> impl FnMut() {
    let target = format!("{HOOKS}:{}", receiver.port());
    let path = if matches!(way, Way::Plain) {
        format!("http://{target}/hook")
    } else {
        "/hook".to_owned()
    };
    let request = Message::post(&path, json!({"statusUpdate": "x".repeat(400)}))
        .with("host", &*target)
        .encode();
    let mut kept = None;
    move || {
        let mut connection = kept.take().unwrap_or_else(|| match (proxy, way) {
            (None, _) => Connection::open(receiver),
            (Some(proxy), Way::Plain) => Connection::open(proxy),
            (Some(proxy), _) => Connection::over(open_tunnel(proxy, &target, &[]).unwrap()),
        });
        connection.write(&request);
        assert_eq!(connection.read_reply().status(), 200);
        kept = (!matches!(way, Way::NewTunnel)).then_some(connection);
    }
}

/// p50 and p99 in microseconds, one delivery at a time, with the clients taking turns.
fn latencies<const N: usize>(mut clients: [impl FnMut(); N]) -> [[f64; 2]; N] {
    let time = |deliver: &mut dyn FnMut()| {
        std::thread::sleep(Duration::from_micros(300));
        let start = Instant::now();
        deliver();
        start.elapsed().as_secs_f64() * 1e6
    };
    let samples: Vec<[f64; N]> =
        (0..LATENCY_SAMPLES).map(|_| clients.each_mut().map(|client| time(client))).collect();
    std::array::from_fn(|client| {
        [50, 99].map(|percent| {
            percentile(samples.iter().map(|sample| sample[client]).collect(), percent)
        })
    })
}

fn start_squid(listen: SocketAddr) -> (Process, Workdir) {
    let dir = Workdir::default();
    // Started as root, Squid becomes another user.
    std::fs::set_permissions(dir.root(), std::fs::Permissions::from_mode(0o777)).unwrap();
    let table = AddressTable::new(&[]);
    // Squid holds IPv4 as mapped IPv6, so the IPv6 ranges round ::ffff:0:0/96 would cover all of it.
    let mapped: std::net::IpAddr = "::ffff:0.0.0.0".parse().unwrap();
    let ranges = table.non_public.iter().filter(|range| !range.contains(&mapped));
    let refused: String = ranges.map(|range| format!("acl non_public dst {range}\n")).collect();
    // Squid cannot ask DNS on a free port, so the name comes from a hosts file, as good as cached.
    let (hosts, log, root) =
        (dir.write("hosts", format!("{ALLOWED} {HOOKS}\n")), dir.path("access.log"), dir.path(""));
    let config = format!(
        "http_port {listen}\nvisible_hostname localhost\nhosts_file {hosts}\ndns_nameservers {ALLOWED}\n\
         acl allowed dst {ALLOWED}\n{refused}http_access deny non_public !allowed\nhttp_access allow all\n\
         cache deny all\naccess_log stdio:{log}\nbuffered_logs on\ncache_log /dev/null\npid_filename none\n\
         pinger_enable off\nshutdown_lifetime 0 seconds\nmime_table /dev/null\nicon_directory {root}\n\
         unlinkd_program /bin/true\nlogfile_daemon /bin/true\nerror_directory {root}\n"
    );
    let mut squid = Process::start(Command::new(project(".tools/bin/squid")).args([
        "-N",
        "-d1",
        "-f",
        &dir.write("squid.conf", config),
    ]));
    squid.wait_until(|_| TcpStream::connect(listen).ok());
    (squid, dir)
}
