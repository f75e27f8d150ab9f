//! Capability tokens: who may do what, to which agent.

mod grant;
mod single_use;

pub(crate) use grant::Grant;
pub use grant::{Actions, Resource};
pub(crate) use single_use::{SingleUseTable, already_used};

use super::auth::{Principal, is_valid_name, matches_name};
use crate::a2a::Call;
use crate::cache::Cache;
use crate::jose::{Algorithm, Audience, Jwt, PublicKey, SigningKey, Validity, ValidityError};
use crate::{Code, Finding};
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::HashSet;
use std::sync::Arc;

/// The `typ` of a capability token, which keeps any other JWT from passing for one.
const TYPE: &str = "a2a-cap+jwt";

/// What a capability token says. Times are seconds since the Unix epoch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claims {
    /// The issuer's name in the policy.
    pub iss: String,
    /// The caller.
    pub sub: String,
    /// A [`Resource`].
    pub resource: String,
    /// The names of [`Actions`].
    pub actions: Vec<String>,
    /// The token's id.
    pub jti: String,
    /// When it was issued.
    #[serde(deserialize_with = "seconds")]
    pub iat: u64,
    /// When it expires.
    #[serde(deserialize_with = "seconds")]
    pub exp: u64,
    /// When it starts to count.
    #[serde(default, deserialize_with = "seconds", skip_serializing_if = "is_default")]
    pub nbf: u64,
    /// Whether it is good for one call only.
    #[serde(default, skip_serializing_if = "is_default")]
    pub once: bool,
}

/// RFC 7519 allows fractions of a second.
fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    f64::deserialize(deserializer).map(|seconds| seconds as u64)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Claims {
    /// Makes the token, or says why no filter would take it.
    pub fn sign(&self, key: &SigningKey) -> Result<String, String> {
        self.resource()?;
        if let Some(unknown) = self.actions.iter().find(|name| Actions::named(name).is_none()) {
            return Err(format!(
                "unknown action {unknown:?}; the actions are {}",
                Actions::names()
            ));
        }
        if !key.public_key().permits(Algorithm::EdDsa) {
            return Err("capability tokens need an Ed25519 key".to_owned());
        }
        Ok(key.sign(TYPE, &serde_json::to_vec(self).map_err(|error| error.to_string())?))
    }

    fn resource(&self) -> Result<Resource, String> {
        if ![&self.iss, &self.sub, &self.jti].into_iter().all(|name| is_valid_name(name)) {
            return Err(
                "iss, sub and jti need 1 to 512 bytes, and no control characters".to_owned()
            );
        }
        self.resource.parse()
    }
}

/// `resource` names the agent, so a token needs no `aud`. One that is there still counts.
#[derive(Deserialize)]
struct Addressed {
    aud: Option<Audience>,
}

impl Addressed {
    fn objection(self, agent: &str) -> Option<Finding> {
        let audience = self.aud?;
        (!audience.includes(agent) && !audience.includes(&format!("a2a://{agent}")))
            .then(|| Code::ResourceDenied.because("the token's aud does not name this agent"))
    }
}

/// Whether a credential calls itself a capability token, valid or not.
pub fn is_capability(credential: &[u8]) -> bool {
    Jwt::parse(credential).is_some_and(|jwt| jwt.signature.header.has_type(TYPE))
}

#[derive(Clone, Debug)]
pub(crate) struct Issuer {
    pub name: String,
    pub keys: Vec<PublicKey>,
    pub subjects: Vec<String>,
    pub agents: Vec<String>,
    /// Whether its tokens may hold `admin.tasks`, which reaches other issuers' callers too.
    pub grants_admin: bool,
    /// The identity providers whose subjects this issuer's `sub` refers to.
    pub subjects_of: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TokenRules {
    pub issuers: Vec<Arc<Issuer>>,
    pub revoked_ids: HashSet<String>,
    pub revoked_subjects: HashSet<String>,
    pub revoked_keys: Vec<PublicKey>,
    pub single_use: SingleUseTable,
}

/// A token whose signature verified under a pinned key. There is no other way to make one.
#[derive(Debug)]
pub(crate) struct VerifiedToken {
    pub id: String,
    pub principal: Arc<Principal>,
    pub once: bool,
    issuer: Arc<Issuer>,
    resource: Resource,
    pub actions: Actions,
    validity: Validity,
    /// The `exp` claim. The validity can end sooner, with the key, but a new policy can undo that.
    signed_expiry: u64,
    /// What the policy has against it. A cache lives no longer than its policy, so this holds.
    objection: Option<Finding>,
}

pub(crate) type TokenCache = Cache<Arc<VerifiedToken>>;

impl TokenRules {
    pub fn verify(&self, token: &[u8], agent: &str, now: u64) -> Result<VerifiedToken, Finding> {
        let malformed = |why: &str| Code::TokenMalformed.because(why);
        let jwt = Jwt::parse(token).filter(|jwt| jwt.signature.header.has_type(TYPE));
        let jwt = jwt.ok_or_else(|| malformed("the token is not a JWT of type a2a-cap+jwt"))?;
        let claims: Claims = jwt.claims().ok_or_else(|| {
            malformed("the token needs iss, sub, resource, actions, jti, iat and exp, once each")
        })?;
        let addressed: Addressed =
            jwt.claims().ok_or_else(|| malformed("aud is not a string or a list of strings"))?;
        let issuer = self.issuers.iter().find(|issuer| issuer.name == claims.iss);
        let issuer =
            issuer.ok_or_else(|| Code::TokenUnknownIssuer.because("the issuer is not listed"))?;
        let key = (jwt.signature.verify(jwt.payload, &issuer.keys, now))
            .map_err(|error| Code::TokenBadSignature.because(error.to_string()))?;
        Ok(VerifiedToken {
            resource: claims.resource().map_err(|why| malformed(&why))?,
            // An action that a later release defines grants nothing here.
            actions: claims.actions.iter().filter_map(|name| Actions::named(name)).collect(),
            validity: Validity::new(claims.iat.max(claims.nbf), claims.exp, key),
            signed_expiry: claims.exp,
            objection: self
                .objection(&claims, issuer, key, agent)
                .or_else(|| addressed.objection(agent)),
            issuer: Arc::clone(issuer),
            once: claims.once,
            id: claims.jti,
            principal: Arc::new(Principal::new(claims.sub, claims.iss)),
        })
    }

    fn objection(
        &self,
        claims: &Claims,
        issuer: &Issuer,
        key: &PublicKey,
        agent: &str,
    ) -> Option<Finding> {
        let covers =
            |patterns: &[String], name| patterns.iter().any(|pattern| matches_name(pattern, name));
        if self.revoked_ids.contains(&claims.jti)
            || self.revoked_subjects.contains(&claims.sub)
            || self.revoked_keys.iter().any(|revoked| revoked.is_same(key))
        {
            Some(Code::TokenRevoked.because("the token, its subject or its key is revoked"))
        } else if !covers(&issuer.subjects, &claims.sub) || !covers(&issuer.agents, agent) {
            Some(Code::IssuerNotEntitled.because("the issuer may not name this subject or agent"))
        } else if !issuer.grants_admin
            && claims
                .actions
                .iter()
                .filter_map(|name| Actions::named(name))
                .any(Actions::administer_tasks)
        {
            Some(Code::IssuerNotEntitled.because("the issuer may not grant admin.tasks"))
        } else {
            None
        }
    }
}

impl VerifiedToken {
    /// Whether the token counts at `now`, whatever the call.
    pub fn check_current(&self, now: u64) -> Result<(), Finding> {
        self.objection.clone().map_or(Ok(()), Err)?;
        self.validity.check(now).map_err(|error| match error {
            ValidityError::Expired => Code::TokenExpired.because("the token has expired"),
            ValidityError::NotYetValid => {
                Code::TokenNotYetValid.because("the token is not valid yet")
            }
        })
    }

    /// Whether it was issued to the caller whom another source identified.
    pub fn check_holder(&self, caller: &Principal) -> Result<(), Finding> {
        if self.principal.subject == caller.subject
            && self.issuer.subjects_of.contains(&caller.issuer)
        {
            return Ok(());
        }
        Err(Code::SubjectMismatch.because("the token was issued to someone else"))
    }

    /// Whether it permits as much of the call as is known so far.
    pub fn check_grant(&self, agent: &str, call: &Call) -> Result<(), Finding> {
        self.resource.check(agent, call)?;
        self.actions.check(call)
    }
}
