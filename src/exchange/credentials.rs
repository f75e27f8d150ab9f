//! The auth and token phases at a request's headers, and the headers that the agent then gets.

use super::{Exchange, HeaderEdit};
use crate::a2a::{CALLER, CALLER_ISSUER, Head, Header, bearer, is_reserved_header};
use crate::checks::auth::{Identity, Principal};
use crate::checks::token::{Grant, VerifiedToken, is_capability};
use crate::verdict::Phase;
use crate::{Code, Decision, Finding, Guard, Host, Verdict};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use std::sync::Arc;

/// Proxies trim spaces, which would make two names one.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

impl Exchange {
    /// Finds the principal and the token, and checks all that does not depend on the call.
    pub(super) fn authenticate(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        head: &Head<'_>,
        verdict: &mut Verdict,
    ) {
        let (policy, now) = (&guard.policy, host.now().as_secs());
        let (token, other_bearer) = match (head.capability, head.bearer()) {
            (Some(token), bearer) => (
                Some(verified(guard, token, now)),
                bearer.filter(|b| !policy.callers.jwt.is_empty() && !is_capability(b)),
            ),
            (None, Some(bearer)) => match verified(guard, bearer, now) {
                Err(_) if !is_capability(bearer) => (None, Some(bearer)),
                token => (Some(token), None),
            },
            (None, None) => (None, None),
        };
        self.token = token.as_ref().and_then(|token| token.as_ref().ok()).cloned();
        let token =
            token.map(|token| token.and_then(|token| token.check_current(now).map(|()| token)));

        let anonymous = || {
            Code::NoCredentials.because("the request has no credential that identifies its caller")
        };
        match (policy.callers.identify(other_bearer, &guard.jwts, host, now), &token) {
            (Identity::Verified(principal), _) => {
                match &token {
                    Some(Ok(token)) => drop(verdict.check(token.check_holder(&principal))),
                    // A token that is sent is judged alone: it may be meant to narrow the call.
                    Some(Err(_)) => {}
                    None => self.granted = Grant::all_for(&principal, &policy.grants),
                }
                self.principal = Some(principal);
            }
            (Identity::Rejected(finding), _) => verdict.add(finding),
            (Identity::Absent(_), Some(Ok(token))) if policy.callers.token => {
                self.principal = Some(Arc::clone(&token.principal));
            }
            // The token was to identify the caller, so its fault is the better reason.
            (Identity::Absent(_), Some(Err(finding))) if policy.callers.token => {
                verdict.extend([finding.clone(), anonymous()]);
            }
            (Identity::Absent(why), _) => verdict.add(why.unwrap_or_else(anonymous)),
        }
        if self.granted.is_some() {
            return;
        }
        let token = token.unwrap_or_else(|| {
            Err(Code::TokenMissing.because("the request has no capability token"))
        });
        if let Some(token) = verdict.check(token).filter(|token| token.once) {
            verdict.check(policy.tokens.single_use.check(&token, host));
        }
    }

    pub(super) fn check_grant(&mut self, guard: &Guard, verdict: &mut Verdict) {
        if let Some(token) = &self.token {
            verdict.check(token.check_grant(&guard.policy.agent, &self.call));
        } else if let Some(actions) = self.granted {
            verdict.check(actions.check(&self.call));
        }
        // A faulty token can pass in its own phase's mode, but ownership follows the auth phase's.
        let actions = self.token.as_ref().map(|token| token.actions).or(self.granted);
        let may_be_replayed = || {
            self.token.as_ref().is_some_and(|token| token.once)
                && guard.policy.modes.decide(Code::TokenSpent) != Decision::Deny
        };
        self.administers_tasks = actions.is_some_and(|actions| actions.administer_tasks())
            && !may_be_replayed()
            && verdict.findings().iter().all(|finding| finding.code.phase() != Phase::Token);
    }

    /// Takes our credentials out of the request, and puts the verified caller in.
    pub(super) fn identity_edits(
        &self,
        head: &Head<'_>,
        headers: &[Header<'_>],
        edits: &mut Vec<HeaderEdit>,
    ) {
        let bearer_is_token = self.token.is_some() && head.capability.is_none();
        edits.extend(strip(headers, |value| {
            bearer_is_token || bearer(value).is_some_and(is_capability)
        }));
        if let Some(Principal { subject, issuer, .. }) = self.principal.as_deref() {
            let escaped = |name| utf8_percent_encode(name, ESCAPED).collect::<String>().into();
            edits.extend([
                HeaderEdit::Set(CALLER, escaped(subject)),
                HeaderEdit::Set(CALLER_ISSUER, escaped(issuer)),
            ]);
        }
    }
}

/// Removes the reserved headers, and an `Authorization` that `is_ours` picks.
pub(super) fn strip(
    headers: &[Header<'_>],
    is_ours: impl Fn(&[u8]) -> bool,
) -> impl Iterator<Item = HeaderEdit> {
    let ours = headers.iter().filter(move |(name, value)| {
        is_reserved_header(name) || (*name == "authorization" && is_ours(value))
    });
    ours.map(|(name, _)| HeaderEdit::Remove((*name).to_owned().into()))
}

fn verified(guard: &Guard, token: &[u8], now: u64) -> Result<Arc<VerifiedToken>, Finding> {
    if let Some(cached) = guard.tokens.get(token) {
        return Ok(cached);
    }
    let verified = Arc::new(guard.policy.tokens.verify(token, &guard.policy.agent, now)?);
    // Single-use tokens would only push out those that come again.
    if !verified.once {
        guard.tokens.insert(token, Arc::clone(&verified), token.len());
    }
    Ok(verified)
}
