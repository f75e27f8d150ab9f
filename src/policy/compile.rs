//! From the document to the rules that the checks use.

use super::LEDGER_CLUSTER;
use super::document::{self, Document};
use super::{Egress, JSONRPC_PATHS, Limits, Policy, PolicyErrors, REST_PREFIXES, egress, identity};
use crate::a2a::Endpoints;
use crate::chain::LedgerRules;
use crate::checks::ownership::Ownership;
use crate::checks::webhook::{FILE_SCHEMES, FileRules};
use crate::net::{Destinations, split_scheme};
use crate::verdict::{Mode, Modes, Phase};
use ipnet::IpNet;
use std::fmt::Display;
use std::net::IpAddr;
use std::ops::RangeInclusive;

pub(super) const AGENT_SOURCES: &[&str] = &["workload"];
pub(super) const DIRECTIONS: &[&str] = &["inbound", "outbound", "both"];
pub(super) const WHEN_FULL: &[&str] = &["refuse", "drop"];

pub(super) fn policy(document: &Document, agent: &str, errors: &mut PolicyErrors) -> Policy {
    let Document { webhooks, files, cards, .. } = document;
    let egress = egress::compile(&document.egress, errors);
    let direction = document
        .direction
        .as_ref()
        .and_then(|text| errors.check("direction", one_of(DIRECTIONS, text)));
    let is_outbound = direction == Some("outbound");
    if is_outbound && cards.remote.is_empty() {
        errors.add("cards.remote", "an outbound policy needs at least one agent with a public key");
    } else if !is_outbound && document.tokens.issuers.is_empty() && document.grants.is_empty() {
        errors.add(
            "tokens.issuers",
            "needs at least one issuer with a public key; there is no unverified mode",
        );
    }
    let callers = identity::callers(document.callers.as_ref(), errors);
    let modes = modes(document, errors);
    Policy {
        agent: agent.to_owned(),
        modes,
        ledger: document.ledger.as_ref().map(|written| ledger(written, modes, errors)),
        endpoints: endpoints(&document.endpoints, errors),
        tokens: identity::tokens(&document.tokens, &callers, errors),
        grants: super::grants::compile(&document.grants, agent, &callers, errors),
        callers,
        webhooks: Destinations {
            reserved: egress.privileged_hosts(),
            ..webhook_rules("webhooks", webhooks, errors)
        },
        files: file_rules(files, &egress, errors),
        egress,
        cards: super::cards::compile(cards, errors),
        collusion: super::collusion::compile(&document.collusion, errors),
        ownership: (document.tasks.ownership.as_ref())
            .and_then(|text| errors.check("tasks.ownership", one_of(Ownership::ALL, text)))
            .unwrap_or(Ownership::Enforce),
        is_outbound,
        has_both_directions: direction == Some("both"),
        limits: limits(&document.limits, errors),
        holds_headers: document.envoy.holds_headers,
    }
}

pub(super) fn one_of<T: Copy + Display>(choices: &[T], text: &str) -> Result<T, String> {
    let names: Vec<String> = choices.iter().map(T::to_string).collect();
    let chosen = choices.iter().zip(&names).find(|(_, name)| name.eq_ignore_ascii_case(text));
    chosen.map(|(&choice, _)| choice).ok_or_else(|| format!("expected one of {}", names.join(", ")))
}

fn modes(document: &Document, errors: &mut PolicyErrors) -> Modes {
    let global =
        document.mode.as_ref().and_then(|mode| errors.check("mode", one_of(Mode::ALL, mode)));
    let mut modes = Modes::all(global.unwrap_or(Mode::Enforce));
    for (phase, mode) in &document.phases {
        let both =
            one_of(Phase::ALL, phase).and_then(|phase| Ok((phase, one_of(Mode::ALL, mode)?)));
        if let Some((phase, mode)) = errors.check(&format!("phases.{phase}"), both) {
            modes.set(phase, mode);
        }
    }
    modes
}

fn or_default(written: Option<&Vec<String>>, default: &[&str]) -> Vec<String> {
    written.cloned().unwrap_or_else(|| default.iter().map(|&item| item.to_owned()).collect())
}

fn endpoints(written: &document::Endpoints, errors: &mut PolicyErrors) -> Endpoints {
    let exact = |path: &String| Endpoints::normal_path(path);
    Endpoints {
        jsonrpc: errors.each(
            "endpoints.jsonrpc",
            &or_default(written.jsonrpc.as_ref(), JSONRPC_PATHS),
            exact,
        ),
        rest: errors.each(
            "endpoints.rest",
            &or_default(written.rest.as_ref(), REST_PREFIXES),
            exact,
        ),
        rest_tenants: written.rest_tenants.unwrap_or(true),
        open: errors
            .each("endpoints.open", &written.open, |path| Endpoints::normal_open_path(path)),
    }
}

pub(super) fn range(text: &str) -> Result<IpNet, String> {
    match text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
        Ok(range) if range == IpNet::trunc(&range) => Ok(range),
        Ok(range) => Err(format!(
            "has bits set beyond its prefix: write {} or {}",
            range.trunc(),
            range.addr()
        )),
        Err(_) => Err("expected an address, or a range such as 10.1.0.0/16".to_owned()),
    }
}

fn destinations(
    section: &str,
    hosts: &[String],
    cidrs: &[String],
    errors: &mut PolicyErrors,
) -> Destinations {
    Destinations {
        hosts: errors.each(&format!("{section}.allow_hosts"), hosts, |host| host.parse()),
        ranges: errors.each(&format!("{section}.allow_cidrs"), cidrs, |text| range(text)),
        ..Destinations::default()
    }
}

pub(super) fn webhook_rules(
    section: &str,
    written: &document::Webhooks,
    errors: &mut PolicyErrors,
) -> Destinations {
    Destinations {
        ports: written.allow_ports.clone(),
        http: written.allow_http,
        ..destinations(section, &written.allow_hosts, &written.allow_cidrs, errors)
    }
}

fn file_rules(files: &document::Files, egress: &Egress, errors: &mut PolicyErrors) -> FileRules {
    let schemes =
        errors.each("files.schemes", &or_default(files.schemes.as_ref(), FILE_SCHEMES), |name| {
            match split_scheme(&format!("{name}:")) {
                Ok((scheme, _)) if scheme == "file" => {
                    Err("file URLs would open the agent's own disk")
                }
                Ok((scheme, "")) => Ok(scheme),
                _ => Err("expected a scheme such as s3, without a colon"),
            }
        });
    let destinations = Destinations {
        ports: files.allow_ports.clone(),
        reserved: egress.privileged_hosts(),
        http: schemes.iter().any(|scheme| scheme == "http"),
        ..destinations("files", &files.allow_hosts, &files.allow_cidrs, errors)
    };
    FileRules { schemes, destinations }
}

fn ledger(written: &document::Ledger, modes: Modes, errors: &mut PolicyErrors) -> LedgerRules {
    if written.secret.as_ref().is_some_and(|secret| !secret.bytes().all(|b| b.is_ascii_graphic())) {
        errors.add("ledger.secret", "expected printable ASCII without spaces");
    }
    let when_full = written
        .when_full
        .as_ref()
        .and_then(|text| errors.check("ledger.when_full", one_of(WHEN_FULL, text)));
    let rate = within(
        "ledger.anonymous_per_second",
        written.anonymous_per_second.unwrap_or(5),
        1..=100_000,
        errors,
    );
    LedgerRules {
        cluster: written.cluster.clone().unwrap_or_else(|| LEDGER_CLUSTER.to_owned()),
        secret: written.secret.clone(),
        prefers_availability: when_full == Some("drop")
            || modes.get(Phase::Forensics) == Mode::Permissive,
        anonymous_per_second: rate as u64,
    }
}

fn limits(written: &document::Limits, errors: &mut PolicyErrors) -> Limits {
    let mut limit = |key, written: Option<usize>, default, range| {
        within(&format!("limits.{key}"), written.unwrap_or(default), range, errors)
    };
    // A Wasm VM has 1 GiB, and serde_json stops at 128 levels.
    Limits {
        max_body_bytes: limit("max_body_bytes", written.max_body_bytes, 16 << 20, 1024..=64 << 20),
        max_reply_bytes: limit(
            "max_reply_bytes",
            written.max_reply_bytes,
            64 << 20,
            1024..=128 << 20,
        ),
        max_depth: limit("max_depth", written.max_depth, 64, 8..=120),
        max_card_bytes: limit("max_card_bytes", written.max_card_bytes, 1 << 20, 1024..=4 << 20),
    }
}

pub(super) fn within(
    path: &str,
    value: usize,
    range: RangeInclusive<usize>,
    errors: &mut PolicyErrors,
) -> usize {
    if !range.contains(&value) {
        errors.add(path, format_args!("expected {} to {}", range.start(), range.end()));
    }
    value
}
