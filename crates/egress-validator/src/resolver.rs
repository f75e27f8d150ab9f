//! Names to addresses: absolute, cached within their TTL, and all or nothing.

use a2a_defend::net::best_family;
use a2a_defend::{Code, Finding};
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::net::{DnsError, NetError};
use hickory_resolver::proto::rr::{Name, RecordType};
use hickory_resolver::{TokioResolver, system_conf};
use moka::future::Cache;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Semaphore;

pub type ResolverError = Box<dyn std::error::Error + Send + Sync>;

/// Shorter than Envoy's wait for the validator, so that a slow name gets its own reason.
const DEADLINE: Duration = Duration::from_secs(3);
const MAX_TTL: Duration = Duration::from_secs(300);
const CACHE_BYTES: u64 = 16 << 20;
/// Each look-up holds two sockets until its deadline.
const MAX_LOOKUPS: usize = 4096;

/// Every address of a name.
#[derive(Debug)]
pub struct Answer {
    pub addresses: Vec<IpAddr>,
    /// Those of them in the family that this host is best placed to reach.
    preferred: Vec<IpAddr>,
    expires: Instant,
}

impl Answer {
    fn new(addresses: Vec<IpAddr>, expires: Instant) -> Self {
        Self { preferred: best_family(&addresses, has_route), addresses, expires }
    }

    /// An address for one delivery.
    pub fn pick(&self) -> Option<IpAddr> {
        fastrand::choice(&self.preferred).copied()
    }
}

/// Connecting a UDP socket only consults the routing table; it sends nothing.
fn has_route(address: IpAddr) -> bool {
    let any: IpAddr =
        if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let source = UdpSocket::bind((any, 0))
        .and_then(|socket| socket.connect((address, 443)).and_then(|()| socket.local_addr()));
    source.is_ok_and(|source| !matches!(source.ip(), IpAddr::V6(v6) if v6.is_unicast_link_local()))
}

struct UntilExpiry;

impl moka::Expiry<String, Arc<Answer>> for UntilExpiry {
    fn expire_after_create(
        &self,
        _: &String,
        answer: &Arc<Answer>,
        now: Instant,
    ) -> Option<Duration> {
        Some(answer.expires.saturating_duration_since(now))
    }

    // Replacing an expired entry counts as an update, which by default keeps the old deadline.
    fn expire_after_update(
        &self,
        name: &String,
        answer: &Arc<Answer>,
        now: Instant,
        _: Option<Duration>,
    ) -> Option<Duration> {
        self.expire_after_create(name, answer, now)
    }
}

pub struct Resolver {
    dns: TokioResolver,
    answers: Cache<String, Arc<Answer>>,
    lookups: Semaphore,
}

impl Resolver {
    /// With no `nameservers` it asks the system's, but never uses its hosts file or search domains.
    pub fn new(nameservers: &[SocketAddr]) -> Result<Self, ResolverError> {
        let server = |address: &SocketAddr| {
            let mut server = NameServerConfig::udp_and_tcp(address.ip());
            server.connections.iter_mut().for_each(|connection| connection.port = address.port());
            server
        };
        let servers = match nameservers {
            [] => {
                let unreadable =
                    |why| format!("cannot use /etc/resolv.conf ({why}); set egress.nameservers");
                system_conf::read_system_conf().map_err(unreadable)?.0.name_servers
            }
            _ => nameservers.iter().map(server).collect(),
        };
        let mut builder = TokioResolver::builder_with_config(
            ResolverConfig::from_name_servers(servers),
            TokioRuntimeProvider::default(),
        );
        let options = builder.options_mut();
        options.use_hosts_file = ResolveHosts::Never;
        options.timeout = DEADLINE;
        options.attempts = 0;
        // A and AAAA are cached here as one answer, so that they expire together.
        options.cache_size = 0;
        let answers = Cache::builder()
            .max_capacity(CACHE_BYTES)
            .weigher(|name: &String, answer: &Arc<Answer>| {
                (256 + name.len() + 2 * size_of_val(&*answer.addresses)) as u32
            })
            .expire_after(UntilExpiry)
            .build();
        Ok(Self { dns: builder.build()?, answers, lookups: Semaphore::new(MAX_LOOKUPS) })
    }

    /// Concurrent calls for one name share a look-up. Failures are not remembered.
    pub(crate) async fn resolve(&self, name: &str) -> Result<Arc<Answer>, Finding> {
        // Boxed, so that a cache hit does not pay for moving the look-up's large state.
        let lookup = async { Box::pin(self.look_up(name)).await };
        self.answers.try_get_with_by_ref(name, lookup).await.map_err(|finding| (*finding).clone())
    }

    async fn look_up(&self, name: &str) -> Result<Arc<Answer>, Finding> {
        let _permit =
            self.lookups.try_acquire().map_err(|_| failed("too many names are being resolved"))?;
        let name = Name::from_ascii(format!("{name}."))
            .map_err(|_| failed("the name is not valid in DNS"))?;
        let asked = Instant::now();
        let both = async {
            tokio::try_join!(self.query(&name, RecordType::A), self.query(&name, RecordType::AAAA))
        };
        let ((v4, v4_ttl), (v6, v6_ttl)) = tokio::time::timeout(DEADLINE, both)
            .await
            .map_err(|_| failed("the name servers did not answer in time"))??;
        if v4.is_empty() && v6.is_empty() {
            return Err(Code::NameNotFound.because("the name has no address"));
        }
        Ok(Arc::new(Answer::new([v4, v6].concat(), asked + v4_ttl.min(v6_ttl))))
    }

    async fn query(
        &self,
        name: &Name,
        kind: RecordType,
    ) -> Result<(Vec<IpAddr>, Duration), Finding> {
        let ttl = |seconds: Option<u32>| {
            seconds.map_or(MAX_TTL, |seconds| Duration::from_secs(seconds.into()).min(MAX_TTL))
        };
        match self.dns.lookup(name.clone(), kind).await {
            Ok(lookup) => {
                // Aliases are among the records, and their TTLs count too.
                let records = lookup.answers();
                let addresses = records.iter().filter_map(|record| record.data.ip_addr()).collect();
                Ok((addresses, ttl(records.iter().map(|record| record.ttl).min())))
            }
            Err(NetError::Dns(DnsError::NoRecordsFound(none))) => {
                Ok((Vec::new(), ttl(none.negative_ttl)))
            }
            Err(error) => {
                Err(failed(&format!("the {kind} query failed ({})", error.as_metrics_label())))
            }
        }
    }
}

fn failed(why: &str) -> Finding {
    Code::DnsFailed.because(why)
}
