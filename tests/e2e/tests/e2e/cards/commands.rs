//! `card verify`, `card sign` and `card canonical`, against the vectors and the live SDK.

use super::{assert_withheld, card};
use crate::cli::assert_says;
use a2a_defend::a2a::grpc::{Field, FieldKind as Type, MessageType, Method};
use a2a_defend_e2e::agent::python;
use a2a_defend_e2e::calls::CARD_PATH;
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::process::{Workdir, run};
use a2a_defend_e2e::proxy::{BOTH_WAYS, Guarded};
use a2a_defend_e2e::tokens::merged;
use a2a_defend_e2e::vectors;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Rows 4 to 7 are among the vectors.
#[test]
fn every_vector_gets_its_verdict_from_the_cli_and_through_envoy() {
    let dir = Workdir::default();
    let mut by_keys: BTreeMap<String, Vec<(String, Option<String>)>> = BTreeMap::new();
    let rows = ["cards.jsonl", "cards-0.3.jsonl"].map(vectors).concat();
    for row in rows.iter().filter(|row| row["expect"] != "either") {
        let (served, keys) = (row["card"].as_str().unwrap(), row["jwks"].to_string());
        let (card, key) = (dir.write("card.json", served), dir.write("keys.json", &keys));
        let outputs = [&[][..], &["--strict"]].map(|mode| {
            dir.run(&[&["card", "verify", &card, "--key", &key, "--json"], mode].concat())
        });
        assert!(
            outputs.iter().all(|output| output.status == i32::from(row["expect"] == "refuse")),
            "{}: {outputs:?}",
            row["name"]
        );
        let result: Value = outputs[0].stdout.parse().unwrap();
        if let Some(form) = result["form"]
            .as_str()
            .filter(|_| !row["name"].as_str().unwrap().contains("dual-version"))
        {
            assert_eq!(
                dir.stdout(&["card", "canonical", &card, "--form", form]),
                row["signed_payload"],
                "{}",
                row["name"]
            );
        }
        let code = result["findings"][0]["code"].as_str().filter(|_| row["expect"] == "refuse");
        by_keys.entry(keys).or_default().push((served.to_owned(), code.map(str::to_owned)));
    }
    for (keys, cards) in by_keys {
        for (holds_headers, mode) in BOTH_WAYS.into_iter().zip(["enforce", "strict"]) {
            let guarded =
                Guarded::start(holds_headers, json!({"mode": mode, "cards": {"keys": [keys]}}));
            for (card, refusal) in &cards {
                guarded.agent.reply_with(Message::reply(200).json(card));
                match (guarded.send(&Message::get(CARD_PATH)), refusal) {
                    (reply, Some(code)) => assert_withheld(&guarded, &reply, code),
                    (reply, None) => assert_eq!(&reply.text(), card),
                }
            }
        }
    }
}

/// Each with the number of signatures that it needs.
fn cards_to_sign() -> Vec<(Value, usize)> {
    let extension = |params| json!({"capabilities": {"extensions": [{"uri": "u", "required": false, "params": params}]}});
    let oauth = json!({"oauth2SecurityScheme": {"flows": {"authorizationCode": {"authorizationUrl": "https://a", "tokenUrl": "https://t", "scopes": {"r": "Read"}, "pkceRequired": true}}}});
    let schemes = json!({"o": oauth, "k": {"apiKeySecurityScheme": {"location": "header", "name": "K"}}, "m": {"mtlsSecurityScheme": {}}, "b": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}});
    let dual = json!([{"url": "https://a.example.com/", "protocolBinding": "JSONRPC", "protocolVersion": "0.3"}, {"url": "https://a.example.com/r", "protocolBinding": "HTTP+JSON", "protocolVersion": "0.3"}]);
    [
        (json!({}), 1),
        // Rows 4 and 5
        (merged(extension(json!({"😀": 0.000001, "\u{FF01}": 1e21})), json!({"name": "Café"})), 1),
        (extension(json!({"payees": [], "max": 5})), 2),
        (json!({"description": "", "capabilities": {"streaming": null}}), 2),
        (json!({"supportedInterfaces": dual, "securitySchemes": schemes, "securityRequirements": [{"schemes": {"b": {}}}]}), 2),
    ]
    .map(|(changes, signatures)| (merged(card(), changes), signatures))
    .into()
}

#[test]
fn the_live_sdk_verifies_what_we_sign_and_we_verify_what_it_signs() {
    let dir = Workdir::default();
    dir.write("EdDSA.pub", dir.stdout(&["keygen", "--out", "EdDSA"]));
    for (name, algorithm) in [
        ("ES256", &rcgen::PKCS_ECDSA_P256_SHA256),
        ("ES384", &rcgen::PKCS_ECDSA_P384_SHA384),
        ("RS256", &rcgen::PKCS_RSA_SHA256),
    ] {
        let key = rcgen::KeyPair::generate_for(algorithm).unwrap();
        dir.write(name, key.serialize_pem());
        dir.write(&format!("{name}.pub"), key.public_key_pem());
    }
    let cards = cards_to_sign();
    let files: Vec<String> = cards
        .iter()
        .enumerate()
        .map(|(n, (card, _))| dir.write(&format!("{n}.json"), card.to_string()))
        .collect();
    for (algorithm, private) in [
        ("EdDSA", "EdDSA"),
        ("ES256", "ES256"),
        ("ES384", "ES384"),
        ("RS256", "RS256"),
        ("PS256", "RS256"),
    ] {
        let public = format!("{private}.pub");
        let sdk = |action, key: &str, files: &[String]| {
            let output = run(python("cards.py")
                .args([action, "--algorithm", algorithm, "--key", &dir.path(key)])
                .args(files));
            assert_eq!(
                (output.status, output.stdout.lines().count()),
                (0, files.len()),
                "{}",
                output.stderr
            );
            output.stdout
        };
        let verify = |card: &str| {
            dir.run(&["card", "verify", &dir.write("signed.json", card), "--key", &public])
        };
        for theirs in sdk("sign", private, &files).lines() {
            // The SDK serves this parameter without signing it.
            let (status, text) = if theirs.contains("payees") {
                (1, "params.payees")
            } else {
                (0, "does not prove")
            };
            assert_says(&verify(theirs), status, text);
        }
        if algorithm == private {
            let sign = |(file, (_, signatures)): (&String, &(Value, usize))| {
                let ours = dir.stdout(&["card", "sign", file, "--key", private]);
                assert_eq!(
                    ours.parse::<Value>().unwrap()["signatures"].as_array().unwrap().len(),
                    *signatures,
                    "{ours}"
                );
                assert_says(&verify(&ours), 0, "in the specification form");
                dir.write(&format!("{file}.signed"), ours)
            };
            sdk("verify", &public, &files.iter().zip(&cards).map(sign).collect::<Vec<_>>());
        }
    }
}

#[test]
fn signing_can_rotate_keys_and_refuses_what_it_cannot_cover() {
    let dir = Workdir::default();
    for name in ["old", "new"] {
        dir.write(&format!("{name}.pub"), dir.stdout(&["keygen", "--out", name]));
    }
    dir.write(
        "card.json",
        format!("\u{feff}{:#}\r\n", merged(card(), json!({"x-vendor": {"tiers": []}}))),
    );
    dir.write("once.json", dir.stdout(&["card", "sign", "card.json", "--key", "old"]));
    for (append, old_status) in [(&["--append"][..], 0), (&[], 1)] {
        dir.write(
            "twice.json",
            dir.stdout(
                &[&["card", "sign", "once.json", "--key", "new", "--kid", "2027"], append].concat(),
            ),
        );
        assert_eq!(
            ["old.pub", "new.pub"]
                .map(|key| dir.run(&["card", "verify", "twice.json", "--key", key]).status),
            [old_status, 0]
        );
    }
    // The SDK form covers this copy exactly, but that signature is marked as partial.
    let signing = dir.run(&["card", "sign", "card.json", "--key", "old"]);
    assert_says(&signing, 0, "would not notice the removal of x-vendor");
    dir.write(
        "weakened.json",
        merged(signing.stdout.parse().unwrap(), json!({"x-vendor": null})).to_string(),
    );
    assert_says(
        &dir.run(&["card", "verify", "weakened.json", "--key", "old.pub"]),
        1,
        "card.bad_signature",
    );
    dir.write(
        "legacy.json",
        merged(card(), json!({"supportedInterfaces": null, "url": "https://a.example.com"}))
            .to_string(),
    );
    assert_says(
        &dir.run(&["card", "sign", "legacy.json", "--key", "old"]),
        2,
        "this is a 0.3 card",
    );
}

fn describe(message: &MessageType, found: &mut Value) {
    fn name(field_type: Type, found: &mut Value) -> String {
        match field_type {
            Type::List(inner) => format!("List {}", name(*inner, found)),
            Type::Map(inner) => format!("Map {}", name(*inner, found)),
            Type::Message(message) => {
                describe(message, found);
                message.name.to_owned()
            }
            scalar => format!("{scalar:?}"),
        }
    }
    let signed = message.fields.iter().filter(|field| field.name != "signatures");
    for &Field { name: field, presence, kind: field_type, .. } in signed {
        found[message.name][field] = format!("{presence:?} {}", name(field_type, found)).into();
    }
}

#[test]
fn the_field_table_equals_the_proto() {
    let proto = run(python("cards.py").arg("fields"));
    let mut ours = Value::Null;
    describe(Method::at(b"/lf.a2a.v1.A2AService/GetExtendedAgentCard").unwrap().reply, &mut ours);
    assert_eq!(ours, proto.stdout.parse::<Value>().unwrap_or_else(|_| panic!("{}", proto.stderr)));
}
