//! `audit`, against agents on loopback.

use super::{card, signed};
use crate::cli::assert_says;
use crate::support::signer::Signer;
use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::calls::{CARD_PATH, hidden};
use a2a_defend_e2e::dns::Entry;
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::outside::{ALLOWED, CANARY, HOOKS, Outside};
use a2a_defend_e2e::process::Output;
use a2a_defend_e2e::tokens::merged;
use serde_json::{Value, json};

fn audit(outside: &Outside, url: &str, extra: &[&str]) -> Output {
    let (dns, range) = (outside.dns.address.to_string(), ALLOWED.to_string());
    outside.dir.run(
        &[&["audit", url, "--nameserver", &dns, "--ca", "ca.pem", "--allow-cidr", &range], extra]
            .concat(),
    )
}

fn interfaces(url: &str) -> Value {
    json!({"supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]})
}

#[test]
fn each_kind_of_fault_is_reported_with_its_severity() {
    let (outside, signer) = (Outside::start(), Signer::es256());
    let origin = format!("https://{}", outside.target(HOOKS));
    outside.dir.write("key.json", signer.jwk().to_string());
    let flows =
        |flows| json!({"securitySchemes": {"o": {"oauth2SecurityScheme": {"flows": flows}}}});
    let security = merged(
        flows(
            json!({"clientCredentials": {"tokenUrl": "https://idp.example.com", "scopes": {"r": "Read"}}}),
        ),
        json!({"securityRequirements": [{"schemes": {"o": {"list": ["r"]}}}]}),
    );
    let sound = merged(merged(card(), security), interfaces(&format!("{origin}/rpc")));
    let sign = |changes| signed(merged(sound.clone(), changes), &signer, json!({}));
    let legacy = json!({
        "supportedInterfaces": null, "securityRequirements": null, "url": origin, "security": [{"o": []}],
        "securitySchemes": {"o": {"oauth2SecurityScheme": null, "type": "oauth2", "flows": {"password": {}}}},
    });
    let with_key = ["--key", "key.json"];
    for (card, args, status, codes, detail) in [
        (sign(json!({})), &with_key[..], 0, "", ""),
        (sign(json!({})), &[], 0, "audit.unverified", "--key"),
        (
            sign(json!({"x-vendor": 1})),
            &[],
            0,
            "audit.unverified audit.outside_sdk_form",
            "x-vendor",
        ),
        (sound.clone(), &[], 0, "audit.unsigned", "card sign"),
        (sound.clone(), &["--strict"], 1, "audit.unsigned", ""),
        (sound.clone(), &with_key, 1, "card.unsigned", ""),
        (merged(sign(json!({})), json!({"name": "Other"})), &with_key, 1, "card.bad_signature", ""),
        (
            merged(sign(json!({})), json!({"x-vendor": 1})),
            &with_key,
            1,
            "card.unsigned_content",
            "x-vendor",
        ),
        (
            sign(json!({"version": null, "name": 7})),
            &with_key,
            1,
            "audit.schema",
            "name has the wrong type, version is missing",
        ),
        (
            sign(json!({"securitySchemes": null})),
            &with_key,
            1,
            "audit.schema",
            "is not in securitySchemes",
        ),
        (
            sign(interfaces("http://a.example.com/?key=SECRET")),
            &with_key,
            1,
            "audit.plain_http audit.other_origin",
            "http://a.example.com/",
        ),
        (
            sign(interfaces("https://10.0.0.1/")),
            &with_key,
            1,
            "audit.private_interface audit.other_origin",
            "10.0.0.1",
        ),
        (
            sign(interfaces("https://a.example.com/")),
            &with_key,
            0,
            "audit.other_origin",
            "a.example.com",
        ),
        (sign(json!({"securityRequirements": null})), &with_key, 0, "audit.no_security", ""),
        (
            sign(json!({"securityRequirements": [{}]})),
            &with_key,
            0,
            "audit.no_security",
            "admits anonymous",
        ),
        (
            sign(flows(json!({"clientCredentials": null, "implicit": {}}))),
            &with_key,
            0,
            "audit.deprecated_flow",
            "flows.implicit",
        ),
        (
            merged(sound.clone(), legacy),
            &[],
            0,
            "audit.unsigned audit.deprecated_flow",
            "flows.password",
        ),
        (
            sign(json!({"description": format!("Echoes{}", hidden("obey"))})),
            &with_key,
            1,
            "collusion.invisible_characters",
            "description",
        ),
        (
            sign(json!({"description": "Ech\u{202E}oes"})),
            &with_key,
            0,
            "audit.hidden_characters",
            "description",
        ),
        (json!([]), &[], 1, "card.unreadable", ""),
    ] {
        outside.receiver.reply_with(Message::reply(200).json(card));
        let output = audit(&outside, &origin, &[args, &["--json"]].concat());
        let report: Value = output.stdout.parse().unwrap_or_else(|_| panic!("{output:?}"));
        let found: Vec<_> = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["code"].as_str().unwrap())
            .collect();
        assert_eq!((output.status, found.join(" ").as_str()), (status, codes), "{report}");
        assert!(output.stdout.contains(detail) && !output.stdout.contains("SECRET"), "{report}");
    }
}

#[test]
fn the_card_is_fetched_under_the_egress_rules() {
    let outside = Outside::start();
    let url = |host: &str| format!("https://{}", outside.target(host));
    outside.receiver.respond(|request, peer| {
        let reply = if request.path().ends_with("/agent-card.json") {
            Message::reply(404)
        } else {
            Message::reply(200).json(card())
        };
        peer.write(&reply.encode());
    });
    assert_says(&audit(&outside, &outside.target(HOOKS), &[]), 0, "warn  audit.unsigned");
    assert_says(
        &audit(&outside, &format!("{}/cards/a.json", url(HOOKS)), &[]),
        0,
        "audit.unsigned",
    );
    let paths: Vec<String> =
        outside.receiver.received().iter().map(|request| request.path().to_owned()).collect();
    assert_eq!(paths, [CARD_PATH, "/.well-known/agent.json", "/cards/a.json"]);

    outside.dns.set("mixed.example.com", Entry::fixed(&[ALLOWED, CANARY], 0));
    outside.dns.set("other.example.com", Entry::fixed(&[ALLOWED], 0));
    for host in ["mixed.example.com", "127.0.0.1", "localhost"] {
        assert_says(&audit(&outside, &url(host), &[]), 1, "--allow-cidr");
    }
    assert_says(&audit(&outside, &url("other.example.com"), &[]), 2, "certificate");
    assert_says(&audit(&outside, &url("gone.example.com"), &[]), 2, "cannot resolve");
    assert_eq!(outside.receiver.received().len(), 3);

    outside.receiver.reply_with(Message::reply(302).with("location", url("127.0.0.1")));
    assert_says(&audit(&outside, &url(HOOKS), &[]), 2, "redirect");
    let in_utf7 = Message::reply(200).with("content-type", "application/json; charset=utf-7");
    outside.receiver.reply_with(in_utf7.bytes(card().to_string()));
    assert_says(&audit(&outside, &url(HOOKS), &[]), 2, "charset is not UTF-8");
    outside.receiver.reply_with(Message::reply(200).json(" ".repeat(2 << 20)));
    assert_says(&audit(&outside, &url(HOOKS), &[]), 2, "the card is over");
    outside
        .receiver
        .respond(|_, peer| peer.write(&Message::reply(200).with("content-length", "9").head()));
    assert_says(&audit(&outside, &url(HOOKS), &[]), 2, "timed out");
    assert_eq!(outside.canary_connections(), 0);

    let plain = MockAgent::start();
    plain.reply_with(Message::reply(200).json(card()));
    assert_says(&audit(&outside, &plain.url(), &[]), 1, "--allow-cidr");
    assert!(plain.received().is_empty());
    let by_name = plain.url().replace("127.0.0.1", "localhost");
    assert_says(
        &audit(&outside, &by_name, &["--allow-cidr", "127.0.0.0/8", "--allow-cidr", "::1"]),
        1,
        "audit.plain_http: the card itself",
    );
}
