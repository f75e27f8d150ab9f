//! The requests that are timed.

use a2a_defend_e2e::calls::{CARD_PATH, Wire};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::tokens::{key, signed_by, token};
use serde_json::{Value, json};

pub const RETURNING_TOKENS: usize = 10_000;
pub const KIB: usize = 1024;
pub const ENGLISH: &str = "the agent sends a summary of each order to our billing team and waits for \
                       their answer before it books travel within next quarter's budget";
const RUSSIAN: &str =
    "агент отправляет сводку каждого заказа в отдел расчётов и ждёт ответа 予算 の 範囲 で";

pub struct Case {
    pub name: String,
    pub request: Message,
    /// The highest acceptable ratio to the native chain.
    pub target: Option<f64>,
    /// The native chain takes only JSON-RPC, up to 10 MiB.
    pub has_native: bool,
    pub status: u16,
    pub native_status: u16,
    pub workers: usize,
    /// How many tokens are used in turn.
    pub tokens: usize,
}

impl Case {
    fn new(name: impl Into<String>, request: Message) -> Self {
        let has_native = request.path() == "/rpc" && request.body.len() < 10 << 20;
        Self {
            name: name.into(),
            request,
            target: None,
            has_native,
            status: 200,
            native_status: 200,
            workers: 1,
            tokens: 1,
        }
    }

    pub fn requests(&self) -> Vec<Vec<u8>> {
        let request = self
            .request
            .clone()
            .with("host", "agent.test")
            .with("x-case", format!("{:x}", fastrand::u32(..)));
        let with_token = |_| request.clone().bearer(&token(json!({}))).encode();
        (0..self.tokens)
            .map(with_token)
            .chain((self.tokens == 0).then(|| request.encode()))
            .collect()
    }
}

/// Sentences, in paragraphs of about 500 bytes.
pub fn prose(words: &str, bytes: usize) -> String {
    let (words, mut random): (Vec<_>, _) =
        (words.split(' ').collect(), fastrand::Rng::with_seed(1));
    let mut text = String::new();
    while text.len() < bytes {
        text += words[random.usize(..words.len())];
        text += match random.u8(..90) {
            0 => ".\n\n",
            1..7 => ". ",
            _ => " ",
        };
    }
    text
}

pub fn table(bytes: usize) -> Value {
    let mut random = fastrand::Rng::with_seed(2);
    let mut row = |id: usize| {
        let price = f64::from(random.u32(..100_000)) / 100.0;
        json!({"id": id, "sku": format!("sku-{:06}", random.u32(..1_000_000)), "price": price, "stocked": random.bool(), "tags": ["a", "bc"]})
    };
    let rows = bytes / (row(100).to_string().len() + 1);
    json!({"rows": (0..rows).map(row).collect::<Value>()})
}

pub fn all() -> Vec<Case> {
    let mut cases = Vec::new();
    let wires = [
        ("0.3", Wire::Rpc03),
        ("1.0", Wire::Rpc1),
        ("REST 1.0", Wire::Rest1),
        ("gRPC 1.0", Wire::Grpc1),
        ("REST 0.3", Wire::Rest03),
        ("gRPC 0.3", Wire::Grpc03),
    ];
    for (version, wire) in wires {
        let sizes = [
            ("1 KiB", wire.send(&prose(ENGLISH, KIB - 160)), 1.0),
            ("64 KiB of text", wire.send(&prose(ENGLISH, 64 * KIB)), 0.6),
            ("64 KiB data part", wire.send_part(wire.data_part(table(64 * KIB))), 0.1),
        ];
        // Only in 0.3 does the native filter read the message, so only there is the ratio like for like.
        cases.extend(sizes.map(|(size, request, target)| Case {
            target: (wire == Wire::Rpc03).then_some(target),
            ..Case::new(format!("{version}, {size}"), request)
        }));
    }
    let wire = Wire::Rpc03;
    let code = "    if name == \"a\\\\b\":\n\t\treturn {\"ok\": True}\n".repeat(64 * KIB / 56);
    let file = |bytes: usize| {
        wire.send_part(json!({"kind": "file", "file": {"bytes": "QUJD".repeat(bytes / 4)}}))
    };
    let parts = vec![wire.text_part(&prose(ENGLISH, 32)); 1000];
    let small = |name| Case::new(name, wire.send(&prose(ENGLISH, KIB - 160)));
    let expired = token(json!({"exp": 1}));
    let refused = |name, token: &str| {
        let case = small(name);
        Case {
            request: case.request.clone().bearer(token),
            tokens: 0,
            status: 401,
            native_status: 401,
            ..case
        }
    };
    cases.extend([
        Case::new("0.3, 64 KiB of non-Latin text", wire.send(&prose(RUSSIAN, 64 * KIB))),
        Case::new("0.3, 64 KiB of escaped code", wire.send(&code)),
        Case::new("0.3, 1,000 small parts", wire.send_parts(parts, json!({}))),
        Case::new("0.3, 1 MiB file", file(KIB * KIB)),
        Case::new("0.3, 16 MiB file", file(16 * KIB * KIB - KIB)),
        Case::new(format!("SSE, {} events", crate::agent::EVENTS), Wire::Rest1.stream("hi")),
        Case::new(format!("gRPC, {} events", crate::agent::EVENTS), Wire::Grpc1.stream("hi")),
        Case::new("A signed card", Message::get(CARD_PATH)),
        Case { tokens: RETURNING_TOKENS, ..small("0.3, 10,000 tokens in turn") },
        // More than any cache holds.
        Case { tokens: 100_000, ..small("0.3, a fresh token each call") },
        refused("Refusal of an expired token", &expired),
        refused("Refusal of a forged token", &signed_by(&key(3), json!({}))),
        Case { workers: 2, ..small("0.3, two workers") },
    ]);
    cases
}
