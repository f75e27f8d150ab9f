//! The vectors of `tests/vectors`, through Envoy.

use a2a_defend_e2e::calls::{PUBLIC_HOOK, Wire, grpc};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::proxy::{At, BOTH_WAYS, Guarded, summary};
use a2a_defend_e2e::tokens::{owning, token};
use a2a_defend_e2e::vectors;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

const HOP_HEADERS: [&str; 6] =
    ["host", "connection", "keep-alive", "content-length", "transfer-encoding", "authorization"];

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn with_recorded(message: Message, recorded: &Value) -> Message {
    let headers = recorded["headers"].as_object().unwrap().iter();
    let headers = headers.filter(|(name, _)| {
        !name.starts_with(':') && !HOP_HEADERS.contains(&name.to_lowercase().as_str())
    });
    let body = match recorded["body_b64"].as_str() {
        Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap(),
        None => text(&recorded["body"]).into(),
    };
    headers.fold(message.bytes(body), |message, (name, value)| message.with(name, text(value)))
}

/// Gives the recorded webhooks a public name of the same length, which keeps protobuf whole.
fn with_public_webhooks(mut request: Message) -> Message {
    let (loopback, public) = (b"http://127.0.0.1:21900", b"https://hk.example.com");
    while let Some(at) = request.body.windows(loopback.len()).position(|text| text == loopback) {
        request.body[at..at + public.len()].copy_from_slice(public);
    }
    request
}

/// Replaces each `127.0.0.1:PORT` with `to`.
fn readdress(body: &str, to: &str) -> String {
    let mut pieces = body.split("127.0.0.1:");
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |done, piece| {
        done + to + piece.trim_start_matches(|c: char| c.is_ascii_digit())
    })
}

/// Ownership is on, so each task is reachable only because the filter saw the reply that made it.
#[test]
fn every_recorded_exchange_passes_unchanged() {
    let (exchanges, token) =
        ([vectors("traffic.jsonl"), vectors("grpc-traffic.jsonl")].concat(), token(json!({})));
    assert_eq!(exchanges.len(), 494 + 239);
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, owning(json!({})));
        for exchange in &exchanges {
            let (sent, answer) = (&exchange["request"], &exchange["response"]);
            let request = Message::request(text(&sent["method"]), text(&sent["path"]));
            let request = with_public_webhooks(with_recorded(request, sent));
            let status = answer["status"].as_u64().unwrap() as u16;
            let recorded_reply = with_recorded(Message::reply(status), answer);
            guarded.agent.reply_with(recorded_reply.clone());

            let (label, labelled) = guarded.label(&request.clone().bearer(&token));
            let reply = guarded.send(&labelled);
            let operation = text(&exchange["operation"]);
            if operation == "get_missing" {
                assert_eq!(reply.reason(), Some("ownership.task_not_found"));
                continue;
            }
            let context = format!("{} {}\n{}", exchange["server"], summary(&request), reply.text());
            assert_eq!((reply.status(), reply.reason()), (status, None), "{context}");
            let proxy = guarded.envoy.address.to_string();
            match operation.contains("card") {
                // Lengths change with the addresses; the live client reads such a card.
                true if request.is_grpc() => {
                    let count = |card: &Message, address| card.text().matches(address).count();
                    assert_eq!(count(&reply, proxy.as_str()), count(&recorded_reply, "127.0.0.1:"));
                }
                true => assert_eq!(reply.text(), readdress(&recorded_reply.text(), &proxy)),
                false => assert!(
                    reply.body == recorded_reply.body,
                    "{context}\n{}",
                    recorded_reply.text()
                ),
            }
            let received = guarded.agent.find(&label).unwrap();
            assert_eq!((&received.start, &received.body), (&request.start, &request.body));
            for (sent, got) in [(&request, &received), (&recorded_reply, &reply)] {
                // Envoy joins repeated Accept headers, and we ask for no compression.
                let is_kept = |name: &str| {
                    !name.contains("accept")
                        && name != "te"
                        && (name, operation) != ("etag", "list")
                };
                for (name, _) in sent.headers.iter().filter(|(name, _)| is_kept(name)) {
                    assert_eq!(got.header(name), sent.header(name), "{name}");
                }
            }
        }
    }
}

#[test]
fn no_grpc_spelling_gets_its_loopback_webhook_through() {
    let token = token(json!({}));
    let spellings = vectors("spellings.jsonl").into_iter().filter(|row| row["group"] == "grpc1.0");
    let spellings: Vec<Value> = spellings.collect();
    assert_eq!(spellings.len(), 5);
    let twin = Wire::Grpc1.send_webhook("http://hooks.example.com/").bearer(&token);
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({"webhooks": {"allow_http": true}}));
        for spelling in &spellings {
            let message =
                BASE64_STANDARD.decode(text(&spelling["request"]["message_b64"])).unwrap();
            let mut request = grpc(twin.path(), &message).bearer(&token);
            let code = match text(&spelling["form"]) {
                "plain" | "no version" => "webhook.private_address",
                "gzip" => {
                    request = request.with("grpc-encoding", "gzip");
                    request.body[0] = 1;
                    "parse.encoded_body"
                }
                _ => "parse.duplicate_key",
            };
            guarded.refuses(&request, code, At::Body, &twin);
        }
    }
}

#[test]
fn no_spelling_gets_its_loopback_webhook_through() {
    let spellings: Vec<Value> = vectors("spellings.jsonl")
        .into_iter()
        .filter(|row| row["request"]["path"].is_string())
        .collect();
    assert!(spellings.len() > 100);
    let token = token(json!({}));
    let twin = Wire::Rpc1.send_webhook("http://hooks.example.com/").bearer(&token);
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({"webhooks": {"allow_http": true}}));
        for spelling in &spellings {
            let sent = &spelling["request"];
            let body = BASE64_STANDARD.decode(text(&sent["body_b64"])).unwrap();
            let request = Message::request(text(&sent["method"]), text(&sent["path"]))
                .bytes(body)
                .bearer(&token);
            let headers = sent["headers"].as_array().unwrap().iter();
            let request =
                headers.fold(request, |request, pair| request.with(text(&pair[0]), text(&pair[1])));
            guarded.refuses(
                &request,
                reason_for(text(&spelling["form"]), &request),
                At::Body,
                &twin,
            );
        }
    }
}

/// A spelling that is unambiguous must be understood, and refused for its webhook.
fn reason_for(form: &str, request: &Message) -> &'static str {
    const REASONS: &[(&[&str], &str)] = &[
        (&["application/grpc", "+charset", "text/plain", "content-type None"], "parse.media_type"),
        (&["gzip", "deflate"], "parse.encoded_body"),
        (&["utf-16", "utf-32", "NaN"], "parse.invalid_json"),
        (&["snake B", "camel B", "dup ", "taskId T"], "parse.duplicate_key"),
        (&["url as array"], "parse.wrong_type"),
        (&["upper-case", "%3A"], "parse.unknown_path"),
        (&["percent-encoded", "%6D"], "parse.ambiguous_path"),
        (&["no id", "no jsonrpc", "extra envelope"], "parse.envelope"),
        (&["differs"], "parse.id_mismatch"),
    ];
    assert_eq!(request.method(), "POST");
    let found = REASONS.iter().find(|(words, _)| words.iter().any(|word| form.contains(word)));
    found.map_or("webhook.private_address", |(_, reason)| reason)
}

#[test]
fn every_webhook_url_gets_its_verdict() {
    let (urls, token) = (vectors("webhook-urls.jsonl"), token(json!({})));
    assert!(urls.len() > 150);
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({}));
        for (row, wire) in urls.iter().zip(Wire::WITH_GRPC.into_iter().cycle()) {
            let url = text(&row["url"]);
            for request in
                [wire.send_webhook(url).bearer(&token), wire.create_webhook(url).bearer(&token)]
            {
                if row["expect"] == "allow" {
                    guarded.passes(&request);
                    continue;
                }
                let reason = guarded.send(&request).reason().unwrap_or("none").to_owned();
                assert!(
                    reason.starts_with("webhook.") || (url.is_empty() && reason == "parse.schema"),
                    "{row}: {reason}"
                );
                guarded.refuses(
                    &request,
                    &reason,
                    At::Body,
                    &wire.send_webhook(PUBLIC_HOOK).bearer(&token),
                );
            }
        }
    }
}

/// Row 23
#[test]
fn hosts_and_list_entries_are_normalised_alike() {
    let webhooks = json!({
        "allow_hosts": ["Bücher.example.com.", "*.hooks.example.com", "*.svc.cluster.local", "*.internal", "10.1.2.3", "169.254.169.254"],
        "allow_cidrs": ["10.1.0.0/16", "169.254.0.0/16"],
    });
    let token = token(json!({}));
    let create = |host: &str| Wire::Rest1.create_webhook(format!("https://{host}/")).bearer(&token);
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({"webhooks": webhooks}));
        for (code, host, twin) in [
            ("webhook.host_not_listed", "bucher.example.com", "xn--bcher-kva.example.com"),
            ("webhook.host_not_listed", "a.bücher.example.com", "BÜCHER\u{3002}example.com."),
            ("webhook.host_not_listed", "evilhooks.example.com", "a.b.hooks.example.com"),
            ("webhook.host_not_listed", "hooks.example.com", "a.hooks.example.com."),
            ("webhook.host_not_listed", "10.1.2.4", "10.1.2.3"),
            ("webhook.private_address", "10.2.0.1", "10.1.2.3"),
            ("webhook.private_address", "169.254.169.254", "10.1.2.3"),
            ("webhook.private_host", "db.local", "hooks.prod.svc.cluster.local"),
            ("webhook.private_host", "metadata.google.internal", "hooks.internal"),
        ] {
            guarded.refuses(&create(host), code, At::Body, &create(twin));
        }
    }
}
