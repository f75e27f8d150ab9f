//! What a card gets wrong or puts at risk, beyond what the filter refuses.

use super::conformance::{self, Faults};
use super::{Card, Interface, Origin, canonical, coverage, interfaces, is_signed, parse, verify};
use crate::checks::collusion::Scanner;
use crate::jose::PublicKey;
use crate::json::Location;
use crate::net::{Authority, Destinations};
use crate::{Code, Finding};
use serde_json::Value;

/// What an audit judges a card against.
pub struct Audit<'a> {
    /// Where the card came from.
    pub origin: &'a Origin,
    /// The keys that should have signed it, if they are known.
    pub keys: &'a [PublicKey],
    /// Where its interfaces may be.
    pub destinations: &'a Destinations,
    /// Seconds since the Unix epoch.
    pub now: u64,
}

impl Audit<'_> {
    /// Every finding, the gravest first.
    pub fn run(&self, bytes: &[u8]) -> Vec<Finding> {
        let card = match parse(bytes) {
            Ok(card) => card,
            Err(finding) => return vec![finding],
        };
        let mut faults = conformance::check(&card);
        if !self.origin.is_https() {
            faults.add(Code::AuditPlainHttp, "the card itself");
        }
        interfaces(bytes).iter().for_each(|interface| self.check_interface(interface, &mut faults));
        let mut findings = self.check_signature(&card);
        findings
            .extend(faults.0.into_iter().map(|(code, places)| code.because(places.to_string())));
        let mut scanner = Scanner::default();
        scanner.scan_value(&Value::Object(card), &Location::Root);
        // A description goes into a model's prompt, so even a few are worth a look.
        findings.extend(scanner.findings().map(|finding| match finding.code {
            Code::StrayInvisible => Code::AuditHiddenCharacters.because(finding.detail),
            _ => finding,
        }));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.code.severity()));
        findings
    }

    fn check_signature(&self, card: &Card) -> Vec<Finding> {
        if !self.keys.is_empty() {
            return verify(card, self.keys, self.now)
                .map_or_else(|finding| vec![finding], |verified| verified.notes);
        }
        if !is_signed(card) {
            return vec![Code::AuditUnsigned.because("the card has no signature")];
        }
        let mut findings =
            vec![Code::AuditUnverified.because("the card is signed, but no key was given")];
        let gaps = coverage::compare(card, &canonical::sdk_form(card)).unsigned;
        findings.extend((!gaps.is_empty()).then(|| Code::AuditSdkGaps.because(gaps.to_string())));
        findings
    }

    fn check_interface(&self, interface: &Interface, faults: &mut Faults) {
        let url = interface.absolute_url();
        let is_grpc = interface.binding.eq_ignore_ascii_case("GRPC");
        let authority = match &url {
            Some(url) => Authority::parse(url.authority()),
            None if is_grpc => Authority::parse(&interface.url),
            None => Err("it is not an absolute URL"),
        };
        // Without a query or user name, either of which could be a secret.
        let shown = url.as_ref().map_or_else(
            || {
                let before_query = interface.url.split(['?', '#']).next().unwrap_or_default();
                let after_user = before_query.rsplit('@').next().unwrap_or_default();
                format!("{:?}", format!("{after_user:.100}"))
            },
            |url| {
                format!(
                    "{}://{:.200}",
                    url.scheme(),
                    &url[url::Position::BeforeHost..url::Position::AfterPath]
                )
            },
        );
        let authority = match authority {
            Ok(authority) => authority,
            Err(why) => {
                return faults.add(Code::AuditSchema, format!("the interface {shown}: {why}"));
            }
        };
        if url.as_ref().is_some_and(|url| matches!(url.scheme(), "http" | "ws")) {
            faults.add(Code::AuditPlainHttp, &shown);
        }
        let refusal = self.destinations.check(&authority).err().map(|finding| finding.code);
        if matches!(refusal, Some(Code::PrivateAddress | Code::PrivateHost)) {
            faults.add(Code::AuditPrivateInterface, &shown);
        }
        // gRPC usually has a port of its own.
        if !(self.origin.serves(interface) || is_grpc && self.origin.has_host(&authority.host)) {
            faults.add(Code::AuditOtherOrigin, &shown);
        }
    }
}
