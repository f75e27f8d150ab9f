//! Who calls, by the sources that the policy lists.

use super::ownership::Key;
use crate::cache::Cache;
use crate::jose::{Audience, Jwt, PublicKey, Validity, ValidityError};
use crate::{Code, Finding, Host};
use serde::Deserialize;
use std::sync::Arc;

/// A caller: a subject together with who vouched for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Principal {
    /// The caller's name.
    pub subject: String,
    /// A token issuer's name, a JWT's `iss`, or `spiffe://TRUST-DOMAIN`.
    pub issuer: String,
    key: Key,
}

impl Principal {
    pub(crate) fn new(subject: String, issuer: String) -> Self {
        Self { key: Key::of_caller(&issuer, &subject), subject, issuer }
    }

    /// What stands for it in shared data and in the ledger.
    pub(crate) fn key(&self) -> Key {
        self.key
    }
}

/// Whether a name is fit to identify someone in a header or a record.
pub(crate) fn is_valid_name(name: &str) -> bool {
    (1..=512).contains(&name.len()) && !name.contains(char::is_control)
}

/// The sources of identity.
#[derive(Clone, Debug, Default)]
pub(crate) struct Callers {
    pub token: bool,
    pub trust_domains: Vec<String>,
    pub gateways: Vec<String>,
    pub listener_accepts_untrusted: bool,
    pub envoy_jwt: Vec<EnvoyJwt>,
    pub jwt: Vec<JwtIssuer>,
}

#[derive(Clone, Debug)]
pub(crate) struct EnvoyJwt {
    pub issuer: String,
    pub metadata_key: String,
    pub claim: String,
}

#[derive(Clone, Debug)]
pub(crate) struct JwtIssuer {
    pub issuer: String,
    pub audience: String,
    pub keys: Vec<PublicKey>,
}

pub(crate) type JwtCache = Cache<(Arc<Principal>, Validity)>;

/// What the sources other than the capability token say.
pub(crate) enum Identity {
    Verified(Arc<Principal>),
    /// A credential of a listed issuer failed. No weaker source may stand in for it.
    Rejected(Finding),
    /// No source applies; the finding says why, should nothing else identify the caller.
    Absent(Option<Finding>),
}

impl Callers {
    /// The names under which the sources other than the capability token vouch.
    pub fn providers(&self) -> Vec<String> {
        let domains = self.trust_domains.iter().map(|domain| format!("spiffe://{domain}"));
        let mut names: Vec<String> = (self.envoy_jwt.iter().map(|source| source.issuer.clone()))
            .chain(self.jwt.iter().map(|source| source.issuer.clone()))
            .chain(domains)
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// A JWT names the caller end to end, so it goes before the identity of the last hop.
    pub fn identify(
        &self,
        bearer: Option<&[u8]>,
        cache: &JwtCache,
        host: &dyn Host,
        now: u64,
    ) -> Identity {
        let mut verified =
            self.envoy_jwt.iter().filter(|source| source.has_verified(host)).peekable();
        if verified.peek().is_some() {
            let no_subject =
                || Identity::Rejected(Code::InvalidJwt.because("the JWT lacks a valid subject"));
            let principal = verified.find_map(|source| source.principal(host));
            return principal.map(Arc::new).map_or_else(no_subject, Identity::Verified);
        }
        let by_jwt = match bearer {
            Some(bearer) if !self.jwt.is_empty() => self.by_bearer(bearer, cache, now),
            _ => Identity::Absent(None),
        };
        match by_jwt {
            Identity::Absent(why) => match self.by_peer(host) {
                Identity::Absent(peer_why) => Identity::Absent(why.or(peer_why)),
                by_peer => by_peer,
            },
            by_jwt => by_jwt,
        }
    }

    fn by_bearer(&self, bearer: &[u8], cache: &JwtCache, now: u64) -> Identity {
        let invalid = |why: &str| Code::InvalidJwt.because(why);
        let (principal, validity) = match cache.get(bearer) {
            Some(cached) => cached,
            None => {
                // Any other bearer may be the agent's own credential, which is not ours to judge.
                let Some((jwt, Issued { iss })) =
                    Jwt::parse(bearer).and_then(|jwt| jwt.claims().map(|c| (jwt, c)))
                else {
                    return Identity::Absent(Some(invalid(
                        "the bearer token is not a JWT with an issuer",
                    )));
                };
                let sources = self.jwt.iter().filter(|source| source.issuer == iss);
                match sources.map(|source| source.verify(&jwt, now)).reduce(Result::or) {
                    None => {
                        return Identity::Absent(Some(invalid("the JWT's issuer is not listed")));
                    }
                    Some(Err(why)) => return Identity::Rejected(invalid(&why)),
                    Some(Ok(verified)) => {
                        cache.insert(bearer, verified.clone(), verified.0.subject.len());
                        verified
                    }
                }
            }
        };
        match validity.check(now) {
            Ok(()) => Identity::Verified(principal),
            Err(ValidityError::Expired) => Identity::Rejected(invalid("the JWT has expired")),
            Err(ValidityError::NotYetValid) => {
                Identity::Rejected(invalid("the JWT is not valid yet"))
            }
        }
    }

    fn by_peer(&self, host: &dyn Host) -> Identity {
        let Some(peer) = (!self.trust_domains.is_empty()).then(|| host.peer_identity()).flatten()
        else {
            return Identity::Absent(None);
        };
        let is_unverified = self.listener_accepts_untrusted && !host.peer_was_validated();
        if is_unverified || self.gateways.iter().any(|gateway| matches_name(gateway, &peer)) {
            return Identity::Absent(None);
        }
        match spiffe_trust_domain(&peer)
            .filter(|domain| self.trust_domains.iter().any(|d| d == domain))
        {
            Some(domain) if is_valid_name(&peer) => {
                let issuer = format!("spiffe://{domain}");
                Identity::Verified(Arc::new(Principal::new(peer, issuer)))
            }
            _ => Identity::Absent(Some(
                Code::UntrustedPeer
                    .because("the client certificate is not of a listed trust domain"),
            )),
        }
    }
}

/// Compares a name with a policy's entry, in which a final `*` matches the rest.
pub fn matches_name(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

fn spiffe_trust_domain(id: &str) -> Option<&str> {
    let (domain, path) = id.strip_prefix("spiffe://")?.split_once('/')?;
    path.split('/').all(|segment| !matches!(segment, "" | "." | "..")).then_some(domain)
}

impl EnvoyJwt {
    /// Istio stores the claims of all its providers under one key.
    fn has_verified(&self, host: &dyn Host) -> bool {
        host.verified_claim(&self.metadata_key, "iss").is_some_and(|issuer| issuer == self.issuer)
    }

    fn principal(&self, host: &dyn Host) -> Option<Principal> {
        let subject = host.verified_claim(&self.metadata_key, &self.claim)?;
        is_valid_name(&subject).then(|| Principal::new(subject, self.issuer.clone()))
    }
}

#[derive(Deserialize)]
struct Issued {
    iss: String,
}

#[derive(Deserialize)]
struct BearerClaims {
    sub: String,
    aud: Audience,
    exp: f64,
    nbf: Option<f64>,
}

impl JwtIssuer {
    fn verify(&self, jwt: &Jwt<'_>, now: u64) -> Result<(Arc<Principal>, Validity), String> {
        let key = jwt
            .signature
            .verify(jwt.payload, &self.keys, now)
            .map_err(|error| error.to_string())?;
        if jwt.signature.header.has_other_purpose() {
            return Err("the JWT's typ is not that of an access token".to_owned());
        }
        let claims = jwt.claims::<BearerClaims>().filter(|claims| is_valid_name(&claims.sub));
        let claims = claims.ok_or("the JWT needs a valid sub, aud and exp")?;
        if !claims.aud.includes(&self.audience) {
            return Err("the JWT is for another audience".to_owned());
        }
        let validity = Validity::new(claims.nbf.unwrap_or(0.0) as u64, claims.exp as u64, key);
        Ok((Arc::new(Principal::new(claims.sub, self.issuer.clone())), validity))
    }
}
