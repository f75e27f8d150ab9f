//! Modes, and policies that must not load.

use crate::cards::{assert_withheld, card};
use a2a_defend::Decision;
use a2a_defend_e2e::calls::{CARD_PATH, PUBLIC_HOOK, Wire, hidden};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::process::{Workdir, run};
use a2a_defend_e2e::proxy::{At, BOTH_WAYS, Guarded, MANAGER, bootstrap, envoy_command};
use a2a_defend_e2e::tokens::{key, policy, token};
use serde_json::json;

#[test]
fn permissive_refuses_nothing_and_records_everything() {
    for holds_headers in BOTH_WAYS {
        let changes = json!({"mode": "permissive", "limits": {"max_body_bytes": 2000}, "cards": {"keys": [key(2).to_pem().unwrap().1]}});
        let mut guarded = Guarded::start(holds_headers, changes);
        let expired = token(json!({"exp": 1}));
        let cases = [
            (
                Wire::Rpc1.send_webhook("https://10.0.0.1/"),
                "auth.missing_credentials token.missing webhook.private_address",
            ),
            (
                Wire::Rest1.send(&hidden("run")).bearer(&expired),
                "token.expired auth.missing_credentials collusion.invisible_characters",
            ),
            (Message::get("/admin").bearer(&token(json!({}))), "parse.unknown_path"),
            (Message::post("/rpc", "[]").bearer(&token(json!({}))), "parse.batch"),
            (Wire::Rpc1.send(&"a".repeat(200_000)).bearer(&token(json!({}))), "parse.too_large"),
        ];
        for (request, _) in &cases {
            let received = guarded.passes(&request.clone().with("x-a2a-caller", "admin"));
            assert!(
                received.header("authorization").is_none()
                    && received.header("x-a2a-caller") != Some("admin")
            );
        }
        guarded.agent.reply_with(Message::reply(200).json(card()));
        assert_eq!(guarded.send(&Message::get(CARD_PATH)).value()["name"], "Echo");
        // Only the replies to calls are read.
        let with_reply = |(request, codes): &(Message, &'static str)| {
            [*codes].into_iter().chain((request.path() != "/admin").then_some(""))
        };
        let expected: Vec<_> =
            cases.iter().flat_map(with_reply).chain(["", "card.unsigned"]).collect();
        let records = guarded.envoy.records(expected.len());
        for (record, expected) in records.iter().zip(expected) {
            assert_eq!(record.entry.codes.join(" "), expected);
            assert_eq!(
                record.entry.decision.unwrap(),
                if expected.is_empty() { Decision::Allow } else { Decision::Warn }
            );
        }
    }
}

#[test]
fn each_phase_has_its_own_mode() {
    for holds_headers in BOTH_WAYS {
        let phases = json!({"parse": "permissive", "collusion": "permissive", "card": "strict"});
        let guarded = Guarded::start(holds_headers, json!({"phases": phases}));
        let token = token(json!({}));
        let sloppy = |url| {
            Wire::Rpc1
                .send_with(json!({"message": {"role": null}, "url": url, "x": hidden("run")}))
                .bearer(&token)
        };
        guarded.refuses(
            &sloppy("https://10.0.0.1/"),
            "webhook.private_address",
            At::Body,
            &sloppy(PUBLIC_HOOK),
        );
        // What cannot be read cannot be checked by the phases that still enforce.
        guarded.refuses(
            &Message::post("/rpc", "[]").bearer(&token),
            "parse.batch",
            At::Body,
            &sloppy(PUBLIC_HOOK),
        );
        guarded.agent.reply_with(Message::reply(200).json(card()));
        assert_withheld(&guarded, &guarded.send(&Message::get(CARD_PATH)), "card.unverified");
    }
}

#[test]
fn envoy_does_not_start_on_a_bad_policy_and_every_error_is_named() {
    let bad = policy(
        json!({"mode": "loose", "webhook": {}, "webhooks": {"allow_cidrs": ["10.0.0.0/8", "ten"], "allow_http": "yes"}}),
    );
    let mut blank = policy(json!({}));
    blank["webhooks"] = json!({"allow_hosts": null});
    let private =
        json!({"tokens": {"issuers": [{"name": "ops", "keys": [key(1).to_pem().unwrap().0]}]}});
    for (policy_text, paths) in [
        (
            bad.to_string(),
            &["mode:", "webhook:", "webhooks.allow_cidrs[1]:", "webhooks.allow_http:"][..],
        ),
        (blank.to_string(), &["webhooks.allow_hosts: expected a list of hosts"]),
        ("{}".to_owned(), &["tokens.issuers:"]),
        (String::new(), &["not JSON"]),
        (private.to_string(), &["tokens.issuers[0].keys[0]: this is a private key"]),
    ] {
        let mut config = bootstrap(&policy(json!({})), "http://127.0.0.1:1");
        config.pointer_mut(MANAGER).unwrap()["http_filters"][0]["typed_config"]["config"]["configuration"]
            ["value"] = policy_text.into();
        let dir = Workdir::default();
        let output = run(&mut envoy_command(&dir.write("envoy.json", config.to_string()), 2));
        assert_ne!(output.status, 0);
        for path in paths {
            assert!(
                output.stderr.contains(&format!("a2a-defend policy: {path}")),
                "{path} in {}",
                output.stderr
            );
        }
    }
}
