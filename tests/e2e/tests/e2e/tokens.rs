//! Capability tokens over time and across workers.

use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::{Connection, Message};
use a2a_defend_e2e::proxy::{At, BOTH_WAYS, Guarded};
use a2a_defend_e2e::tokens::{claims, key, merged, now, signed_by, token};
use serde_json::json;
use std::sync::Barrier;
use std::time::Duration;

fn call(token: &str) -> Message {
    Wire::Rpc1.send("hi").bearer(token)
}

#[test]
fn keys_rotate_and_issuers_keep_to_their_subjects_and_agents() {
    let jwk = |seed| key(seed).public_key().to_jwk();
    let changes = json!({"tokens": {
        "issuers": [
            {"name": "ops", "admin": true, "keys": [jwk(1), key(2).to_pem().unwrap().1, jwk(3), merged(jwk(6), json!({"exp": now() - 1}))]},
            {"name": "partner", "keys": [jwk(4)], "subjects": ["partner-*"]},
            {"name": "elsewhere", "keys": [jwk(5)], "agents": ["billing"]},
        ],
        "revoked": {"keys": [key(3).public_key().id()]},
    }});
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, changes.clone());
        let by = |seed, changes| call(&signed_by(&key(seed), changes));
        let partner = by(4, json!({"iss": "partner", "sub": "partner-7"}));
        let admin = ["a2a.*", "admin.tasks"];
        let header = json!({"typ": "a2a-cap+jwt", "crit": null}).as_object().unwrap().clone();
        let critical = key(2).sign_with(header, claims(json!({})).to_string().as_bytes());
        let padded = call(&(signed_by(&key(2), json!({})) + "=="));
        for (code, bad, twin) in [
            ("token.revoked", by(3, json!({})), by(2, json!({}))),
            ("token.bad_signature", by(6, json!({})), by(1, json!({}))),
            ("token.bad_signature", by(4, json!({})), partner.clone()),
            ("token.issuer_not_entitled", by(4, json!({"iss": "partner"})), partner.clone()),
            (
                "token.issuer_not_entitled",
                by(4, json!({"iss": "partner", "sub": "partner-7", "actions": admin})),
                by(2, json!({"actions": admin})),
            ),
            (
                "token.resource_denied",
                by(2, json!({"aud": "billing"})),
                by(2, json!({"aud": ["billing", "a2a://server"]})),
            ),
            ("token.bad_signature", call(&critical), by(2, json!({"aud": "server"}))),
            ("token.bad_signature", padded, by(2, json!({}))),
            ("token.issuer_not_entitled", by(5, json!({"iss": "elsewhere"})), partner),
        ] {
            // The later rounds come from each worker's cache.
            for _ in 0..4 {
                guarded.refuses(&bad, code, At::Headers, &twin);
            }
        }
    }
}

#[test]
fn a_cached_token_still_expires() {
    let proxies = BOTH_WAYS.map(|holds_headers| Guarded::start(holds_headers, json!({})));
    let expires = now() + 5;
    let short = call(&token(json!({"exp": expires})));
    proxies.iter().cycle().take(8).for_each(|guarded| drop(guarded.passes(&short)));
    while now() < expires {
        std::thread::sleep(Duration::from_millis(100));
    }
    for guarded in proxies.iter().cycle().take(8) {
        guarded.refuses(&short, "token.expired", At::Headers, &call(&token(json!({}))));
    }
}

#[test]
fn a_single_use_token_is_spent_once_across_workers() {
    const RACERS: usize = 6;
    let once = || token(json!({"once": true}));
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({}));
        for request in [
            Wire::Rpc1.send("hi"),
            Message::get("/tasks/t1"),
            Message::post("/tasks/t1:cancel", "{}"),
        ] {
            for _ in 0..30 {
                let (label, request) = guarded.label(&request.clone().bearer(&once()));
                let barrier = Barrier::new(RACERS);
                let race = || {
                    let mut connection = Connection::open(guarded.envoy.address);
                    barrier.wait();
                    connection.exchange(&request).reason().map(str::to_owned)
                };
                let reasons = std::thread::scope(|scope| {
                    [(); RACERS].map(|()| scope.spawn(race)).map(|racer| racer.join().unwrap())
                });
                assert_eq!(
                    reasons
                        .iter()
                        .flatten()
                        .filter(|reason| *reason == "token.already_used")
                        .count(),
                    RACERS - 1,
                    "{reasons:?}"
                );
                // A cancel takes effect with its headers alone.
                let acted = |got: &&Message| {
                    got.header("x-test") == Some(&label)
                        && (got.path() != "/rpc" || !got.body.is_empty())
                };
                assert_eq!(guarded.agent.received().iter().filter(acted).count(), 1);
            }
        }
        // A refused call does not spend the token, and a replay is refused at its headers.
        let token = once();
        guarded.refuses(
            &Wire::Rpc1.send_webhook("https://10.0.0.1/").bearer(&token),
            "webhook.private_address",
            At::Body,
            &call(&token),
        );
        guarded.refuses(&call(&token), "token.already_used", At::Headers, &call(&once()));
    }
}

#[test]
fn a_full_table_refuses_and_forgets_nothing() {
    for holds_headers in BOTH_WAYS {
        let guarded =
            Guarded::start(holds_headers, json!({"tokens": {"single_use_capacity": 1024}}));
        let tokens = (0..200).map(|n| token(json!({"once": true, "jti": n.to_string()})));
        let (spent, refused): (Vec<_>, Vec<_>) =
            tokens.partition(|token| guarded.send(&call(token)).status() == 200);
        assert!(spent.len() > 150 && !refused.is_empty());
        let reusable = call(&token(json!({})));
        assert_eq!(
            guarded.refuses(&call(&refused[0]), "token.table_full", At::Body, &reusable).status(),
            503
        );
        assert!(
            spent
                .iter()
                .all(|token| guarded.send(&call(token)).reason() == Some("token.already_used"))
        );
    }
}
