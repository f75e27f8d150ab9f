//! The one decision behind all three ways of delivering.

use crate::metrics::Metrics;
use crate::resolver::{Resolver, ResolverError};
use a2a_defend::chain::{Direction, Entry};
use a2a_defend::net::{Authority, HostName};
use a2a_defend::verdict::Severity;
use a2a_defend::{Code, Decision, Finding, Policy};
use serde::Serialize;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant, UNIX_EPOCH};

/// What Envoy will do with the connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Way {
    /// Relay bytes, for CONNECT or redirected TLS.
    Tunnel,
    /// Send the request by TLS.
    Https,
    /// Send the request in the clear.
    Http,
}

/// One decision, as it is logged. It has no path, query or credential.
#[derive(Clone, Debug, Serialize)]
pub struct Delivery {
    pub time_us: u64,
    pub decision: Decision,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    pub way: Way,
    /// `host:port` in normal form, if it could be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
}

impl Delivery {
    /// The decision as the ledger records it.
    pub fn to_entry<'a>(&'a self, agent: &'a str) -> Entry<'a> {
        Entry {
            target: self.target.as_deref().map(Into::into),
            address: self.address.map(|address| address.to_string().into()),
            decision: Some(self.decision),
            codes: self.code.iter().map(|code| code.name().into()).collect(),
            ..Entry::new(Duration::from_micros(self.time_us), agent, Direction::Egress)
        }
    }
}

/// Where decisions go.
pub trait Journal: Send + Sync + 'static {
    /// Keeps a decision as evidence. If that fails, the delivery is refused, unless the finding is a note.
    fn record(&self, _: &Delivery) -> Result<(), Finding> {
        Ok(())
    }

    /// Hears of a new policy.
    fn reload(&self, _: &Policy) {}

    /// Shows the final decision.
    fn log(&self, _: &Delivery) {}
}

impl Journal for () {}

struct Rules {
    policy: Policy,
    resolver: Arc<Resolver>,
}

pub struct Validator {
    rules: RwLock<Arc<Rules>>,
    journal: Box<dyn Journal>,
    pub(crate) metrics: Metrics,
}

impl Validator {
    pub fn new(policy: Policy, journal: impl Journal) -> Result<Self, ResolverError> {
        let resolver = Arc::new(Resolver::new(&policy.egress.nameservers)?);
        Ok(Self {
            rules: RwLock::new(Arc::new(Rules { policy, resolver })),
            journal: Box::new(journal),
            metrics: Metrics::new(),
        })
    }

    fn rules(&self) -> Arc<Rules> {
        Arc::clone(&self.rules.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Puts a new policy in force. If there is none, or it cannot be used, the old one stays.
    pub fn reload(&self, policy: Result<Policy, ResolverError>) -> Result<(), ResolverError> {
        let result = policy.and_then(|policy| {
            // Cached answers hold addresses, not verdicts, so they stay good under new rules.
            let old = self.rules();
            let resolver = match old.policy.egress.nameservers == policy.egress.nameservers {
                true => Arc::clone(&old.resolver),
                false => Arc::new(Resolver::new(&policy.egress.nameservers)?),
            };
            self.journal.reload(&policy);
            *self.rules.write().unwrap_or_else(PoisonError::into_inner) =
                Arc::new(Rules { policy, resolver });
            Ok(())
        });
        self.metrics.count_reload(result.is_ok());
        result
    }

    /// The one address to dial for `authority`, which is `host[:port]`.
    pub async fn decide(&self, way: Way, authority: &str) -> Result<SocketAddr, Finding> {
        let started = Instant::now();
        let target = read_target(way, authority);
        let mut result = match &target {
            Ok((authority, port)) => self
                .rules()
                .pin(way, authority)
                .await
                .map(|address| SocketAddr::new(address, *port)),
            Err(finding) => Err(finding.clone()),
        };
        let mut delivery = Delivery {
            time_us: UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64,
            decision: if result.is_ok() { Decision::Allow } else { Decision::Deny },
            code: result.as_ref().err().map(|finding| finding.code),
            way,
            target: target.ok().map(|(authority, port)| format!("{}:{port}", authority.host)),
            address: result.as_ref().ok().map(SocketAddr::ip),
        };
        if let Err(unrecorded) = self.journal.record(&delivery) {
            self.metrics.unrecorded.inc();
            delivery.code = delivery.code.or(Some(unrecorded.code));
            if result.is_ok() && unrecorded.code.severity() != Severity::Note {
                (delivery.decision, delivery.address) = (Decision::Deny, None);
                result = Err(unrecorded);
            }
        }
        self.metrics.count(&delivery, started.elapsed());
        self.journal.log(&delivery);
        result
    }
}

fn read_target(way: Way, text: &str) -> Result<(Authority<'_>, u16), Finding> {
    let authority = Authority::parse(text).map_err(|why| Code::InvalidUrl.because(why))?;
    let port = match (authority.user, authority.port, way) {
        (Some(_), ..) => return Err(Code::InvalidUrl.because("the target holds a user name")),
        (_, Some(port), _) => port,
        (_, None, Way::Https) => 443,
        (_, None, Way::Http) => 80,
        (_, None, Way::Tunnel) => return Err(Code::InvalidUrl.because("a tunnel needs a port")),
    };
    Ok((authority, port))
}

impl Rules {
    async fn pin(&self, way: Way, authority: &Authority<'_>) -> Result<IpAddr, Finding> {
        // Before DNS, so that a name which is not allowed cannot carry data out in a query.
        let rules = self.policy.egress_rules(&authority.host);
        rules.check(authority)?;
        if way == Way::Http && !rules.http {
            return Err(Code::ForbiddenScheme.because("the scheme http is not permitted"));
        }
        let answer = match &authority.host {
            HostName::Address(address) => return Ok(*address),
            HostName::Domain(name) => self.resolver.resolve(name).await?,
        };
        // One bad address shows what the name is for, whichever we would have picked.
        answer.addresses.iter().try_for_each(|address| rules.check_address(*address))?;
        answer.pick().ok_or_else(|| Code::NameNotFound.because("the name has no address"))
    }
}
