//! One table of refusals, each with a clean twin. It runs against the library, and against the
//! module in Envoy with and without held headers.

mod bindings;
mod body;
mod content;
mod credentials;
mod head;

use a2a_defend::{Guard, LocalHost, Policy};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::proxy::{At, BOTH_WAYS, Guarded, summary};
use a2a_defend_e2e::tokens::{policy, token};
use serde_json::{Value, json};
use std::time::SystemTime;

#[derive(Default)]
struct Table {
    refusals: Vec<(&'static str, At, Message, Message)>,
    honest: Vec<Message>,
}

impl Table {
    fn all() -> Self {
        let mut table = Self::default();
        [head::add, body::add, content::add, credentials::add, bindings::add]
            .iter()
            .for_each(|add| add(&mut table));
        table
    }

    fn at_headers(&mut self, code: &'static str, bad: Message, twin: &Message) {
        self.refusals.push((code, At::Headers, authorised(bad), authorised(twin.clone())));
    }

    fn at_body(&mut self, code: &'static str, bad: Message, twin: &Message) {
        self.refusals.push((code, At::Body, authorised(bad), authorised(twin.clone())));
    }

    fn passes(&mut self, request: Message) {
        self.honest.push(authorised(request));
    }
}

/// Marks a request as one that is to go without a token.
fn anonymous(request: Message) -> Message {
    request.with("x-anonymous", "1")
}

fn authorised(request: Message) -> Message {
    let names = ["x-anonymous", "authorization", "x-a2a-capability"];
    match request.headers.iter().any(|(name, _)| names.contains(&name.as_str())) {
        true => request,
        false => request.bearer(&token(json!({}))),
    }
}

/// Replaces text in a body, to spell what a JSON library would not.
fn respelt(request: &Message, from: &str, to: &str) -> Message {
    assert!(request.text().contains(from), "{from} is not in {}", request.text());
    request.clone().bytes(request.text().replacen(from, to, 1))
}

fn changes() -> Value {
    json!({
        "endpoints": {"rest": ["/", "/agents/a"], "open": ["/healthz", "/docs/*", "/.well-known/*"]},
        "tokens": {"revoked": {"ids": ["stolen"], "subjects": ["mallory"]}},
    })
}

#[test]
fn through_the_library() {
    let guard = Guard::new(Policy::from_value(policy(changes())).unwrap());
    let host = LocalHost::at(SystemTime::now());
    let reason = |request: &Message| {
        guard.inspect(&request.to_native(), &host).reason().map(|found| found.code.name())
    };
    let table = Table::all();
    let refusals =
        table.refusals.iter().flat_map(|(code, _, bad, twin)| [(bad, Some(*code)), (twin, None)]);
    let wrong: Vec<String> = (refusals.chain(table.honest.iter().map(|request| (request, None))))
        .filter(|(request, expected)| reason(request) != *expected)
        .map(|(request, expected)| {
            format!("{:?}, not {expected:?}: {}", reason(request), summary(request))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn through_envoy() {
    for holds_headers in BOTH_WAYS {
        let (guarded, table) = (Guarded::start(holds_headers, changes()), Table::all());
        for (code, at, bad, twin) in &table.refusals {
            let refusal = guarded.refuses(bad, code, *at, twin);
            assert_native_error(bad, &refusal, code);
        }
        for request in &table.honest {
            guarded.passes(request);
        }
    }
}

fn assert_native_error(request: &Message, refusal: &Message, code: &str) {
    if request.is_grpc() {
        let known = a2a_defend::Code::ALL.iter().find(|known| known.name() == code).unwrap();
        let status = refusal.header("grpc-status").unwrap().parse::<u8>().unwrap();
        // For a JSON route with this content type, Envoy derives the status.
        let is_method = request.path().contains("A2AService");
        return assert!(
            status != 0 && (!is_method || status == known.status().grpc),
            "{code}: {status}"
        );
    }
    assert_eq!(refusal.status() == 401, refusal.header("www-authenticate").is_some());
    let body = refusal.value();
    let details = if request.method() == "POST" && request.path() == "/rpc" {
        assert!(body["jsonrpc"] == "2.0" && body["error"]["code"].as_i64().unwrap() < 0, "{body}");
        &body["error"]["data"]
    } else {
        assert_eq!(body["error"]["code"], refusal.status(), "{body}");
        &body["error"]["details"]
    };
    assert_eq!(details[0]["metadata"]["code"], code);
    if ["parse.media_type", "parse.encoded_body"].contains(&code) {
        let is_rpc = body["error"]["code"] == -32005;
        let reason = if is_rpc { "CONTENT_TYPE_NOT_SUPPORTED" } else { "INVALID_REQUEST" };
        assert_eq!((refusal.status(), &details[0]["reason"]), (415, &json!(reason)));
    }
    if code.starts_with("webhook.") || code.starts_with("collusion.") {
        assert_eq!((refusal.status(), &details[0]["reason"]), (400, &json!("INVALID_PARAMS")));
        assert!(
            body.get("jsonrpc").is_none() || (body["id"] == 7 && body["error"]["code"] == -32602),
            "{body}"
        );
    }
}
