//! The requests that are timed.

use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::Message;
use serde_json::{Value, json};

const KIB: usize = 1024;
const ENGLISH: &str = "the agent sends a summary of each order to our billing team and waits for \
                       their answer before it books travel within next quarter's budget";
const RUSSIAN: &str =
    "агент отправляет сводку каждого заказа в отдел расчётов и ждёт ответа 予算 の 範囲 で";

pub struct Case {
    pub name: String,
    pub request: Message,
    /// The highest acceptable ratio to the native chain.
    pub target: Option<f64>,
}

/// Sentences, in paragraphs of about 500 bytes.
fn prose(words: &str, bytes: usize) -> String {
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

fn table(bytes: usize) -> Value {
    let mut random = fastrand::Rng::with_seed(2);
    let mut row = |id: usize| {
        let price = f64::from(random.u32(..100_000)) / 100.0;
        json!({"id": id, "sku": format!("sku-{:06}", random.u32(..1_000_000)), "price": price, "stocked": random.bool(), "tags": ["a", "bc"]})
    };
    let rows = bytes / (row(100).to_string().len() + 1);
    json!({"rows": (0..rows).map(row).collect::<Value>()})
}

pub fn all() -> Vec<Case> {
    let case = |name: &str, request, target| Case { name: name.to_owned(), request, target };
    let mut cases = Vec::new();
    // Only in 0.3 does the native filter read the message, so only there is the ratio like for like.
    for (version, wire) in [("0.3", Wire::Rpc03), ("1.0", Wire::Rpc1)] {
        let target = |ratio| (wire == Wire::Rpc03).then_some(ratio);
        cases.extend([
            case(&format!("{version}, 1 KiB"), wire.send(&prose(ENGLISH, KIB - 160)), target(1.0)),
            case(
                &format!("{version}, 64 KiB of text"),
                wire.send(&prose(ENGLISH, 64 * KIB)),
                target(0.6),
            ),
            case(
                &format!("{version}, 64 KiB data part"),
                wire.send_part(wire.data_part(table(64 * KIB))),
                target(0.1),
            ),
        ]);
    }
    let wire = Wire::Rpc03;
    let code = "    if name == \"a\\\\b\":\n\t\treturn {\"ok\": True}\n".repeat(64 * KIB / 56);
    let file = json!({"kind": "file", "file": {"bytes": "QUJD".repeat(256 * KIB)}});
    cases.extend([
        case("0.3, 64 KiB of non-Latin text", wire.send(&prose(RUSSIAN, 64 * KIB)), None),
        case("0.3, 64 KiB of escaped code", wire.send(&code), None),
        case(
            "0.3, 1,000 small parts",
            wire.send_parts(vec![wire.text_part(&prose(ENGLISH, 32)); 1000], json!({})),
            None,
        ),
        case("0.3, 1 MiB file", wire.send_part(file), None),
    ]);
    cases
}
