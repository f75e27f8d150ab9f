//! One target for each parser, and one for the exchange. `make fuzz` runs them under libFuzzer.

use crate::fixtures::{NOW, bearer, guard, host, key, policy_with, traffic, vectors};
use crate::replay::{Half, Seen, replay};
use a2a_defend::a2a::grpc::{METHODS, frame};
use a2a_defend::chain::Record;
use a2a_defend::checks::card;
use a2a_defend::checks::webhook::{check_file, check_webhook};
use a2a_defend::exchange::{Exchange, Flow};
use a2a_defend::jose::{self, Jwt, SigningKey};
use a2a_defend::net::{Destinations, HostName};
use a2a_defend::{Guard, Policy, Request};
use serde_json::{Value, json};
use std::sync::LazyLock;

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const ALL: [Target; 10] = [
    Target { name: "json", run: json, seeds: || exchanges(|binding, _| binding != "GRPC", join) },
    Target {
        name: "path",
        run: path,
        seeds: || {
            exchanges(|binding, _| binding != "GRPC", |[request, _]| request.headers[1].1.clone())
        },
    },
    Target {
        name: "grpc",
        run: grpc,
        seeds: || exchanges(|binding, _| binding == "GRPC", grpc_seed),
    },
    Target {
        name: "sse",
        run: sse,
        seeds: || {
            exchanges(
                |binding, operation| binding != "GRPC" && operation == "stream",
                |[_, reply]| reply.body.clone(),
            )
        },
    },
    Target { name: "url", run: url, seeds: || texts("webhook-urls.jsonl", "url") },
    Target { name: "jws", run: jws, seeds: jws_seeds },
    Target { name: "card", run: agent_card, seeds: || texts("cards.jsonl", "card") },
    Target { name: "record", run: record, seeds: record_seeds },
    Target { name: "policy", run: policy, seeds: policy_seeds },
    Target {
        name: "exchange",
        run: exchange,
        seeds: || (0..=255).map(|n| vec![n, n, 0, 1, 2, 7, 3, 4, 5, 7, 6]).collect(),
    },
];

static GUARD: LazyLock<Guard> = LazyLock::new(|| {
    let changes = json!({"tasks": {"ownership": "adopt"}, "endpoints": {"rest": ["/", "/a"], "open": ["/docs/*"]}});
    guard(changes)
});
static TOKEN: LazyLock<String> = LazyLock::new(|| bearer("1", NOW + 60, false));
const SEPARATOR: u8 = 0xff;

fn exchanges(picks: fn(&str, &str) -> bool, seed: fn(&[Half; 2]) -> Vec<u8>) -> Vec<Vec<u8>> {
    let picked = traffic()
        .into_iter()
        .filter(|row| picks(row["binding"].as_str().unwrap(), row["operation"].as_str().unwrap()));
    picked.map(|row| seed(&Half::recorded(&row, ""))).collect()
}

fn texts(file: &str, member: &str) -> Vec<Vec<u8>> {
    vectors(file).iter().map(|row| row[member].as_str().unwrap().into()).collect()
}

fn request(method: &[u8], path: &[u8], media_type: &str, body: &[u8]) -> Half {
    let headers = [
        (":method", method),
        (":path", path),
        (":authority", b"proxy"),
        ("authorization", TOKEN.as_bytes()),
        ("content-type", media_type.as_bytes()),
    ];
    Half::new(&headers, body)
}

fn reply(media_type: &str, body: &[u8]) -> Half {
    Half::new(&[(":status", b"200"), ("content-type", media_type.as_bytes())], body)
}

/// Runs an exchange whole and in chunks, which must end alike. The agent gets all of it or nothing.
fn run(halves: [Half; 2]) -> Seen {
    let whole = replay(&GUARD, &halves, || usize::MAX);
    assert_eq!(replay(&GUARD, &halves, || 1 + halves[1].body.len() % 61), whole);
    assert!(whole.to_agent.is_empty() || whole.to_agent == halves[0].body);
    whole
}

fn join([request, reply]: &[Half; 2]) -> Vec<u8> {
    [&request.headers[0].1[..], &request.headers[1].1, &request.body, &reply.body].join(&SEPARATOR)
}

/// A method, a path, a request body and a reply body.
fn json(input: &[u8]) {
    let mut pieces = input.splitn(4, |&byte| byte == SEPARATOR);
    let [method, path, body, answer] = [(); 4].map(|()| pieces.next().unwrap_or_default());
    let seen =
        run([request(method, path, "application/json", body), reply("application/json", answer)]);
    if !seen.records.is_empty() && !seen.to_agent.trim_ascii().is_empty() {
        assert!(a2a_defend::json::parse(&seen.to_agent).unwrap().is_object());
    }
}

fn path(input: &[u8]) {
    for method in ["GET", "POST", "DELETE"] {
        let seen = run([
            request(method.as_bytes(), input, "application/json", b""),
            reply("application/json", b""),
        ]);
        let path = input.split(|&byte| byte == b'?').next().unwrap();
        assert!(
            seen.is_refused() || !path.split(|&byte| byte == b'/').any(|segment| segment == b"..")
        );
    }
}

fn grpc_seed([request, reply]: &[Half; 2]) -> Vec<u8> {
    let method =
        METHODS.iter().position(|method| method.path.as_bytes() == request.headers[1].1).unwrap();
    [
        &[method as u8][..],
        &(request.body.len() as u16 - 5).to_be_bytes(),
        &request.body[5..],
        &reply.body,
    ]
    .concat()
}

/// A method's number, the length of the request's message, that message, and the reply's frames.
fn grpc(input: &[u8]) {
    let Some((&[method, high, low], rest)) = input.split_first_chunk() else { return };
    let (message, answer) =
        rest.split_at(usize::from(u16::from_be_bytes([high, low])).min(rest.len()));
    let path = METHODS[usize::from(method) % METHODS.len()].path.as_bytes();
    for (sent, answer) in [
        (frame(message), answer.to_vec()),
        (frame(message), frame(answer.get(5..).unwrap_or_default())),
        (answer.to_vec(), Vec::new()),
    ] {
        run([
            request(b"POST", path, "application/grpc", &sent),
            reply("application/grpc", &answer),
        ]);
    }
}

fn sse(input: &[u8]) {
    let subscribe = br#"{"jsonrpc":"2.0","id":1,"method":"SubscribeToTask","params":{"id":"t"}}"#;
    let seen = run([
        request(b"POST", b"/rpc", "application/json", subscribe),
        reply("text/event-stream", input),
    ]);
    assert!(
        seen.is_refused() || seen.to_client.iter().eq(input.iter().filter(|&&byte| byte != b'\n'))
    );
}

fn url(input: &[u8]) {
    let Ok(url) = str::from_utf8(input) else { return };
    let _ = check_file(url, &GUARD.policy().files);
    if let Ok(ours) = check_webhook(url, &Destinations::default()) {
        let theirs = url::Url::parse(url).unwrap();
        assert_eq!(theirs.host_str().unwrap().parse::<HostName>().unwrap(), ours.host);
        assert_eq!(
            (theirs.scheme(), theirs.port_or_known_default()),
            ("https", ours.port.or(Some(443)))
        );
    }
}

fn jws_seeds() -> Vec<Vec<u8>> {
    let token = TOKEN.trim_start_matches("Bearer ");
    let (private, public) = key().to_pem().unwrap();
    let keys = vectors("cards.jsonl")
        .into_iter()
        .filter_map(|row| Some(row.get("keys")?.to_string().into_bytes()));
    [
        token.into(),
        Jwt::parse(token.as_bytes()).unwrap().claims::<Value>().unwrap().to_string().into(),
        private.into(),
        public.into(),
    ]
    .into_iter()
    .chain(keys)
    .collect()
}

/// The input as a token, as a token's header, as the claims of a signed one, and as a key file.
fn jws(input: &[u8]) {
    let passes = |token: &[u8]| {
        let request = Request::new("GET", "/tasks/t").header("x-a2a-capability", token);
        GUARD.inspect(&request, &host()).reason().is_none()
    };
    let genuine = TOKEN.trim_start_matches("Bearer ");
    let signed_part = genuine.rsplit_once('.').unwrap().0;
    let with_header = format!("{}.{}", jose::encode(input), genuine.split_once('.').unwrap().1);
    for forged in [input, with_header.as_bytes()] {
        assert!(!passes(forged) || forged.trim_ascii().starts_with(signed_part.as_bytes()));
    }
    if input.starts_with(b"{") && input.len().is_multiple_of(8) {
        passes(key().sign("a2a-cap+jwt", input).as_bytes());
    }
    let _ = (jose::public_keys(input), SigningKey::from_file(input));
}

/// Whatever card can be signed verifies, and any card that passes is JSON.
fn agent_card(input: &[u8]) {
    let seen = run([
        request(b"GET", b"/.well-known/agent-card.json", "application/json", b""),
        reply("application/json", input),
    ]);
    assert!(seen.is_refused() || card::parse(&seen.to_client).is_ok());
    let (Ok(parsed), keys) = (card::parse(input), [key().public_key().clone()]) else { return };
    let _ = card::verify(&parsed, &keys, NOW);
    if input.len().is_multiple_of(8)
        && let Ok(signed) = card::sign(&parsed, &key(), false)
    {
        card::verify(&signed.card, &keys, NOW).unwrap();
    }
}

fn record_seeds() -> Vec<Vec<u8>> {
    let export = std::fs::read_to_string("tests/fixtures/ledger-1/export.jsonl").unwrap();
    export.lines().map(Into::into).collect()
}

/// The input as a line, and again with a hash that matches.
fn record(input: &[u8]) {
    let Ok(line) = str::from_utf8(input) else { return };
    let hashed = line.rsplit_once(r#","hash":""#).map_or(line, |(hashed, _)| hashed);
    let sealed =
        format!(r#"{hashed},"hash":"{}"}}"#, a2a_defend::digest::Digest::of(hashed.as_bytes()));
    assert!(Record::parse(line).is_err() || line == sealed);
    if let Ok(record) = Record::parse(&sealed) {
        assert!(sealed.contains(&record.link.to_string()) && !record.follows(&record.link));
        assert!(a2a_defend::checks::ownership::created(&record.entry).count() <= 4);
    }
}

fn policy_seeds() -> Vec<Vec<u8>> {
    let keys = [key().public_key().to_jwk()];
    let documents = [
        json!({"agent": "a", "mode": "strict", "phases": {"card": "permissive"}, "limits": {"max_depth": 9}, "tasks": {"ownership": "adopt"}}),
        json!({"endpoints": {"jsonrpc": ["/rpc/"], "rest": ["/a"], "open": ["/docs/*"]}, "ledger": {"secret": "s", "when_full": "drop"}}),
        json!({"webhooks": {"allow_hosts": ["*.example.com"], "allow_cidrs": ["10.0.0.0/8"], "allow_ports": [25]}, "files": {"schemes": ["s3"]}}),
        json!({"callers": {"token": true, "mtls": {"trust_domains": ["a"], "gateways": ["spiffe://a/*"]}}, "collusion": {"quarantine": {"score": 5}}}),
        json!({"callers": {"jwt": [{"issuer": "i", "audience": "a", "keys": keys}]}, "egress": {"nameservers": ["10.0.0.1:53"], "clients": ["::1"]}}),
        json!({"cards": {"keys": keys, "public_url": "https://a.example.com/", "remote": [{"host": "b.example.com", "keys": keys}]}}),
    ];
    documents.map(|document| policy_with(document).to_string().into_bytes()).to_vec()
}

fn policy(input: &[u8]) {
    match Policy::from_json(input) {
        Ok(policy) => drop(Guard::new(policy).inspect(&Request::new("GET", "/tasks/t"), &host())),
        Err(errors) => assert!(
            !errors.0.is_empty()
                && errors.0.iter().all(|error| !error.to_string().contains(char::is_control))
        ),
    }
}

/// Settings, a recorded exchange's number, and then events in any order, even one that Envoy would
/// not send. At most one reply of our own may come of them, and nothing of the request after it.
fn exchange(input: &[u8]) {
    static RECORDED: LazyLock<Vec<[Half; 2]>> = LazyLock::new(|| {
        traffic().iter().step_by(3).map(|row| Half::recorded(row, &TOKEN)).collect()
    });
    static GUARDS: LazyLock<Vec<Guard>> = LazyLock::new(|| {
        let settings = |bits: u8| {
            let mut policy = json!({"envoy": {"holds_headers": bits & 1 != 0}, "mode": (["enforce", "permissive"][usize::from(bits >> 1 & 1)])});
            policy["limits"] = json!({"max_reply_bytes": 1024 << (bits >> 2 & 1)});
            policy["tasks"] =
                json!({"ownership": (["enforce", "adopt"][usize::from(bits >> 3 & 1)])});
            if bits & 16 != 0 {
                policy["ledger"] = json!({});
            }
            guard(policy)
        };
        (0..32).map(settings).collect()
    });
    let Some((&[settings, number], events)) = input.split_first_chunk() else { return };
    let (guard, [request, reply]) =
        (&GUARDS[usize::from(settings) % 32], &RECORDED[usize::from(number) % RECORDED.len()]);
    let (mut exchange, host) = (Exchange::default(), host());
    let mut is_refused = matches!(
        exchange
            .on_request_headers(guard, &host, &request.borrowed(), request.body.is_empty())
            .flow,
        Flow::Refuse(_)
    );
    for &event in events.iter().take(64) {
        let (end, share) =
            (event & 8 == 0, |body: &[u8]| body.len() * (16 - usize::from(event >> 4)) / 16);
        let read =
            |range: std::ops::Range<usize>| reply.body.get(range).unwrap_or_default().to_vec();
        let step = match event % 8 {
            0 | 1 => {
                exchange.on_request_body(guard, &host, share(&request.body), end, || &request.body)
            }
            2 => exchange.on_reply_headers(guard, &host, &reply.borrowed(), !end),
            3 | 4 => exchange.on_reply_body(guard, &host, share(&reply.body), end, read),
            5 => exchange.on_reply_trailers(
                guard,
                &host,
                &[("grpc-status", &[b'0' + (event >> 7)])],
                share(&reply.body),
                read,
            ),
            6 => return drop(exchange.on_done(guard, &host)),
            _ => {
                let answer = json!({"tasks": vec![Value::Null; usize::from(event >> 6)], "context": null, "token_was_spent": false}).to_string();
                exchange.on_answer(guard, &host, end.then_some(answer.as_bytes()), read)
            }
        };
        assert!(!is_refused || !matches!(step.flow, Flow::Refuse(_)), "a second reply");
        assert!(
            !is_refused || event % 8 > 1 || step.flow == Flow::Hold,
            "a body after the refusal"
        );
        is_refused |= matches!(step.flow, Flow::Refuse(_));
    }
}
