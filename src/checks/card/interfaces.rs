//! The addresses that a card gives out, in 1.0 and 0.3.

use super::Origin;
use crate::json::without_bom;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::ops::Range;
use url::Url;

const LISTS: [&str; 4] = [
    "supportedInterfaces",
    "supported_interfaces",
    "additionalInterfaces",
    "additional_interfaces",
];
const BINDINGS: [&str; 5] = [
    "protocolBinding",
    "protocol_binding",
    "transport",
    "preferredTransport",
    "preferred_transport",
];

/// One endpoint in a card.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    /// A URL, or `host:port` for gRPC.
    pub url: String,
    /// `JSONRPC`, `HTTP+JSON`, `GRPC` or a custom binding.
    pub binding: String,
    /// Where the URL's JSON string lies in the card.
    span: Range<usize>,
}

type Members<'a> = BTreeMap<String, &'a RawValue>;

/// Every endpoint of a card, in the order of its bytes.
pub fn interfaces(card: &[u8]) -> Vec<Interface> {
    let top: Members<'_> = serde_json::from_slice(without_bom(card)).unwrap_or_default();
    let lists = LISTS.iter().filter_map(|name| read::<Vec<&RawValue>>(top.get(*name)?));
    let entries: Vec<Members<'_>> = lists.flatten().filter_map(read).collect();
    let mut found: Vec<_> = (entries.iter().chain([&top]))
        .filter_map(|entry| {
            let raw = *entry.get("url")?;
            let start = card.element_offset(raw.get().as_bytes().first()?)?;
            let binding = BINDINGS.iter().find_map(|name| read(entry.get(*name)?));
            Some(Interface {
                // JS clients make a string of whatever stands here, so it is rewritten as well.
                url: read::<Option<String>>(raw).unwrap_or(Some(String::new()))?,
                binding: binding.unwrap_or_else(|| "JSONRPC".to_owned()),
                span: start..start + raw.get().len(),
            })
        })
        .collect();
    found.sort_unstable_by_key(|interface| interface.span.start);
    found
}

fn read<'a, T: serde::Deserialize<'a>>(raw: &'a RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}

/// Points every endpoint at `origin`. All other bytes stay as they are.
pub(crate) fn rewrite(card: &[u8], origin: &Origin) -> Vec<u8> {
    let (mut rewritten, mut copied) = (Vec::with_capacity(card.len()), 0);
    for interface in interfaces(card) {
        rewritten.extend(card.get(copied..interface.span.start).unwrap_or_default());
        rewritten.extend(serde_json::Value::from(origin.adopt(&interface)).to_string().bytes());
        copied = interface.span.end;
    }
    rewritten.extend(card.get(copied..).unwrap_or_default());
    rewritten
}

impl Interface {
    /// The URL, if it has a scheme and a host.
    pub fn absolute_url(&self) -> Option<Url> {
        Url::parse(&self.url).ok().filter(Url::has_host)
    }
}
