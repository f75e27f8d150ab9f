//! The vectors of `tests/vectors`, through Envoy.

use a2a_defend_e2e::calls::{PUBLIC_HOOK, Wire};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::proxy::{At, BOTH_WAYS, Guarded, summary};
use a2a_defend_e2e::tokens::token;
use a2a_defend_e2e::vectors;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

const HOP_HEADERS: [&str; 6] =
    ["host", "connection", "keep-alive", "content-length", "transfer-encoding", "authorization"];

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn with_recorded(message: Message, recorded: &Value, body: String) -> Message {
    let headers = recorded["headers"].as_object().unwrap().iter();
    let headers = headers.filter(|(name, _)| !HOP_HEADERS.contains(&name.to_lowercase().as_str()));
    headers.fold(message.bytes(body), |message, (name, value)| message.with(name, text(value)))
}

/// Replaces each `PREFIX127.0.0.1:PORT` with `to`.
fn readdress(body: &str, prefix: &str, to: &str) -> String {
    let separator = format!("{prefix}127.0.0.1:");
    let mut pieces = body.split(&separator);
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |done, piece| {
        done + to + piece.trim_start_matches(|c: char| c.is_ascii_digit())
    })
}

#[test]
fn every_recorded_exchange_passes_unchanged() {
    let (exchanges, token) = (vectors("traffic.jsonl"), token(json!({})));
    assert_eq!(exchanges.len(), 494);
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({}));
        for exchange in &exchanges {
            let (sent, answer) = (&exchange["request"], &exchange["response"]);
            let body = readdress(text(&sent["body"]), "http://", "https://hooks.example.com");
            let request = with_recorded(
                Message::request(text(&sent["method"]), text(&sent["path"])),
                sent,
                body,
            );
            let status = answer["status"].as_u64().unwrap() as u16;
            let recorded_reply =
                with_recorded(Message::reply(status), answer, text(&answer["body"]).to_owned());
            guarded.agent.reply_with(recorded_reply.clone());

            let (label, labelled) = guarded.label(&request.clone().bearer(&token));
            let reply = guarded.send(&labelled);
            assert_eq!(
                (reply.status(), reply.reason()),
                (status, None),
                "{}\n{}",
                summary(&request),
                reply.text()
            );
            let expected = match text(&exchange["operation"]).contains("card") {
                true => readdress(&recorded_reply.text(), "", &guarded.envoy.address.to_string()),
                false => recorded_reply.text(),
            };
            assert_eq!(reply.text(), expected);
            let received = guarded.agent.find(&label).unwrap();
            assert_eq!((&received.start, received.text()), (&request.start, request.text()));
            for (sent, got) in [(&request, &received), (&recorded_reply, &reply)] {
                // Envoy joins repeated Accept headers, and we ask for no compression.
                for (name, _) in sent.headers.iter().filter(|(name, _)| !name.starts_with("accept"))
                {
                    assert_eq!(got.header(name), sent.header(name), "{name}");
                }
            }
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
        (&["application/grpc"], "parse.grpc_unsupported"),
        (&["+charset", "text/plain", "content-type None"], "parse.media_type"),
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
        for (row, wire) in urls.iter().zip(Wire::ALL.into_iter().cycle()) {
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
