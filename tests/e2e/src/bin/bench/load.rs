//! Bounded load on loopback, and the CPU time that it costs Envoy.

use a2a_defend_e2e::agent::Listener;
use a2a_defend_e2e::http::{Connection, Message};
use a2a_defend_e2e::proxy::Envoy;
use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

pub const CONNECTIONS: usize = 16;
const MAX_REQUESTS_PER_CONNECTION: usize = 100_000;

/// Pins this thread, and what it starts from now on, so that the load and Envoy do not share a core.
#[cfg(target_os = "linux")]
pub fn pin_to_core(nth: usize) {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    static CORES: std::sync::LazyLock<Vec<usize>> = std::sync::LazyLock::new(|| {
        let allowed = sched_getaffinity(None).unwrap();
        (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect()
    });
    let mut set = CpuSet::new();
    set.set(CORES[nth % CORES.len()]);
    sched_setaffinity(None, &set).unwrap();
}

#[cfg(not(target_os = "linux"))]
pub fn pin_to_core(_: usize) {
    panic!("the benchmark reads CPU time from Linux's /proc");
}

/// A receiver that answers every request alike.
pub fn sink(address: IpAddr) -> Listener {
    let reply = Message::reply(200).json("{}").encode();
    Listener::start(&format!("{address}:0"), move |stream| {
        let mut peer = Connection::over(stream);
        while peer.read_head().and_then(|mut request| peer.read_body(&mut request)).is_ok() {
            peer.write(&reply);
        }
    })
}

/// The time on a CPU of all of a process's threads.
fn cpu_time(process: u32) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let stats = threads
        .filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    stats.map(|stat| Duration::from_nanos(stat.split(' ').next().unwrap().parse().unwrap())).sum()
}

/// Has each of several clients make calls for `time`, and counts the calls.
pub fn repeat<C: FnMut()>(time: Duration, new_client: impl Fn() -> C + Sync) -> u32 {
    let start = Instant::now();
    let run_client = || {
        let mut call = new_client();
        let calls = (0..MAX_REQUESTS_PER_CONNECTION).take_while(|_| start.elapsed() < time);
        calls.fold(0, |count, _| {
            call();
            count + 1
        })
    };
    std::thread::scope(|scope| {
        let clients: Vec<_> = (0..CONNECTIONS).map(|_| scope.spawn(run_client)).collect();
        clients.into_iter().map(|client| client.join().unwrap()).sum()
    })
}

/// In microseconds. The requests are sent in turn, and each has to get `status`.
pub fn cpu_per_request(proxy: &Envoy, requests: &[Vec<u8>], status: u16, time: Duration) -> f64 {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let before = cpu_time(proxy.process.id());
    let requests = repeat(time, || {
        let mut connection = Connection::open(proxy.address);
        move || {
            connection.write(&requests[NEXT.fetch_add(1, Ordering::Relaxed) % requests.len()]);
            let reply = connection.read_reply();
            assert!(
                reply.status() == status && (status != 200 || reply.reason().is_none()),
                "{reply:?}"
            );
            if reply.header("connection") == Some("close") {
                connection = Connection::open(proxy.address);
            }
        }
    });
    // Lets the last records be shipped and logged.
    std::thread::sleep(Duration::from_millis(60));
    (cpu_time(proxy.process.id()) - before).as_secs_f64() * 1e6 / f64::from(requests)
}
