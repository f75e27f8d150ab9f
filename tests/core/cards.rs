use crate::{NOW, vectors};
use a2a_defend::checks::card::{self, Form};
use a2a_defend::jose::public_keys_from_json;
use a2a_defend::{Code, Finding};
use serde_json::{Value, json};

fn verify(card: &str, row: &Value) -> Result<Vec<Finding>, Finding> {
    let keys = public_keys_from_json(&row["jwks"]).unwrap();
    card::verify(&card::parse(card.as_bytes())?, &keys, NOW).map(|verified| verified.notes)
}

fn served(row: &Value) -> &str {
    row["card"].as_str().unwrap()
}

#[test]
fn every_vector_gets_its_verdict() {
    let rows = vectors("cards.jsonl");
    assert!(rows.len() > 70);
    for row in rows.iter().filter(|row| row["expect"] != "either") {
        let (result, why) = (verify(served(row), row), row["why"].as_str().unwrap());
        assert_eq!(result.is_ok(), row["expect"] == "accept", "{}: {result:?}", row["name"]);
        match result {
            Ok(notes) => {
                assert_eq!(notes.is_empty(), !why.starts_with("With a note"), "{}", row["name"])
            }
            Err(finding) if why.starts_with("Honest") => {
                assert_eq!(finding.code, Code::CardUnsignedContent, "{}", row["name"])
            }
            Err(_) => {}
        }
    }
}

/// The examples of RFC 8785 §3.2.2, §3.2.3 and Appendix B, as extension parameters.
#[test]
fn the_canonical_form_follows_rfc_8785() {
    let canonical = |params: &str| {
        let card = card::parse(
            format!(r#"{{"capabilities":{{"extensions":[{{"params":{{"v":{params}}}}}]}}}}"#)
                .as_bytes(),
        )
        .unwrap();
        let payload = String::from_utf8(Form::Sdk.payload(&card)).unwrap();
        payload.split_once(r#""v":"#).unwrap().1.strip_suffix("}}]}}").unwrap().to_owned()
    };
    assert_eq!(
        canonical(
            "[333333333.33333329, 1E30, 4.50, 2e-3, 0.000000000000000000000000001, -0.0, 1.0, 9007199254740993]"
        ),
        "[333333333.3333333,1e+30,4.5,0.002,1e-27,0,1,9007199254740992]"
    );
    assert_eq!(
        canonical(r#""\u20ac$\u000F\u000aA'\u0042\u0022\u005c\\\"\/""#),
        r#""€$\u000f\nA'B\"\\\\\"/""#
    );
    assert_eq!(
        canonical(
            r#"{"\u20ac":1,"\r":2,"\ufb33":3,"1":4,"\ud83d\ude00":5,"\u0080":6,"\u00f6":7,"1 ":8,"\"":9}"#
        ),
        "{\"\\r\":2,\"\\\"\":9,\"1\":4,\"1 \":8,\"\u{80}\":6,\"ö\":7,\"€\":1,\"😀\":5,\"\u{fb33}\":3}"
    );
    for (bits, expected) in [
        (0x0000000000000001, "5e-324"),
        (0xffefffffffffffff, "-1.7976931348623157e+308"),
        (0x4430000000000000, "295147905179352830000"),
        (0x44b52d02c7e14af5, "9.999999999999997e+22"),
        (0x44b52d02c7e14af6, "1e+23"),
        (0x444b1ae4d6e2ef4f, "999999999999999900000"),
        (0x444b1ae4d6e2ef50, "1e+21"),
        (0x3eb0c6f7a0b5ed8c, "9.999999999999997e-7"),
        (0x3eb0c6f7a0b5ed8d, "0.000001"),
        (0xbecbf647612f3696, "-0.0000033333333333333333"),
        (0x43143ff3c1cb0959, "1424953923781206.2"),
    ] {
        assert_eq!(canonical(&format!("{:e}", f64::from_bits(bits))), expected);
    }
}

fn pointers(value: &Value, here: String, found: &mut Vec<String>) {
    match value {
        Value::Object(members) => members
            .iter()
            .filter(|(name, _)| !here.is_empty() || *name != "signatures")
            .for_each(|(name, member)| {
                pointers(
                    member,
                    format!("{here}/{}", name.replace('~', "~0").replace('/', "~1")),
                    found,
                );
            }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| pointers(item, format!("{here}/{index}"), found)),
        _ => {}
    }
    found.push(here);
}

#[test]
fn changing_or_adding_any_value_refuses_a_signed_card() {
    // Known and unknown names, with values that the SDK form would drop among them.
    let names = [
        "x",
        "url",
        "description",
        "tenant",
        "security",
        "type",
        "flows",
        "list",
        "params",
        "supported_interfaces",
    ];
    let additions = [
        json!("https://evil.example.com"),
        json!(7),
        json!(true),
        json!([""]),
        json!([{}]),
        json!({"k": ""}),
        json!({"k": []}),
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let mut tried = 0;
    for row in vectors("cards.jsonl").iter().filter(|row| row["expect"] == "accept") {
        let original: Value = serde_json::from_str(served(row)).unwrap();
        let mut places = Vec::new();
        pointers(&original, String::new(), &mut places);
        for place in places {
            let mut card = original.clone();
            let addition = random.choice(&additions).unwrap().clone();
            match card.pointer_mut(&place).unwrap() {
                Value::String(text) => text.push('x'),
                Value::Bool(flag) => *flag = !*flag,
                Value::Array(items) => items.push(addition),
                Value::Object(members) => {
                    let name = random
                        .choice(
                            names
                                .iter()
                                .filter(|name| !members.contains_key(**name))
                                .collect::<Vec<_>>(),
                        )
                        .unwrap();
                    members.insert(name.to_string(), addition);
                }
                other => *other = json!(12345),
            }
            assert!(verify(&card.to_string(), row).is_err(), "{} at {place}: {card}", row["name"]);
            tried += 1;
        }
    }
    assert!(tried > 1000);
}

#[test]
fn empty_values_that_change_a_cards_meaning_are_refused_by_path() {
    let rows = vectors("cards.jsonl");
    let row = rows.iter().find(|row| row["name"] == "python-1.4.1/oauth-empty-scopes").unwrap();
    let with = |pointer: &str, name: &str, value: Value| {
        let mut card: Value = serde_json::from_str(served(row)).unwrap();
        card.pointer_mut(pointer).unwrap()[name] = value;
        verify(&card.to_string(), row)
    };
    let flows = "/securitySchemes/oauth/oauth2SecurityScheme/flows";
    for (pointer, name, value, path) in [
        (
            "",
            "securityRequirements",
            json!([{"schemes": {"oauth": {}}}, {}]),
            "securityRequirements",
        ),
        ("", "securityRequirements", json!([{"schemes": {}}]), "securityRequirements"),
        (
            "",
            "securityRequirements",
            json!([{"schemes": {"undeclared": {}}}]),
            "securityRequirements",
        ),
        ("", "security", json!([{}]), "security"),
        (
            "/securitySchemes",
            "other",
            json!({"httpAuthSecurityScheme": {}}),
            "securitySchemes.other",
        ),
        (
            "/securitySchemes/oauth",
            "mtlsSecurityScheme",
            json!({}),
            "securitySchemes.oauth.mtlsSecurityScheme",
        ),
        (flows, "implicit", json!({}), "securitySchemes.oauth.oauth2SecurityScheme.flows.implicit"),
    ] {
        let finding = with(pointer, name, value).unwrap_err();
        assert_eq!(
            finding,
            Code::CardUnsignedContent.because(format!("the signature does not cover {path}"))
        );
    }
    let mut retyped: Value = serde_json::from_str(served(row)).unwrap();
    let scheme = &mut retyped["securitySchemes"]["oauth"];
    scheme["apiKeySecurityScheme"] = Value::Null;
    scheme["type"] = "apiKey".into();
    assert!(verify(&retyped.to_string(), row).unwrap_err().detail.ends_with("oauth.type"));
    assert!(
        with("", "iconUrl", json!("")).is_ok()
            && with("/capabilities", "extensions", json!([])).is_ok()
    );
}

#[test]
fn nothing_that_we_signed_can_be_taken_out() {
    let (key, mtls) = (crate::key(), json!({"mtlsSecurityScheme": {}}));
    let bearer = json!({"httpAuthSecurityScheme": {"scheme": "bearer"}});
    for (card, removed) in [
        (
            json!({"securitySchemes": {"b": bearer}, "securityRequirements": [{"schemes": {"b": {}}}]}),
            "securityRequirements",
        ),
        (json!({"name": "a", "securitySchemes": {"m": mtls}}), "securitySchemes"),
    ] {
        let mut signed = card::sign(card.as_object().unwrap(), &key, false).unwrap().card;
        let verifies =
            |card: &_| card::verify(card, std::slice::from_ref(key.public_key()), NOW).is_ok();
        assert!(verifies(&signed));
        signed.remove(removed).unwrap();
        assert!(!verifies(&signed), "{removed}");
    }
}

#[test]
fn a_finding_names_only_the_first_places() {
    let rows = vectors("cards.jsonl");
    let row = rows.iter().find(|row| row["name"] == "python-1.4.1/oauth-empty-scopes").unwrap();
    let mut card: Value = serde_json::from_str(served(row)).unwrap();
    (0..1000).for_each(|number| card["securitySchemes"][format!("s{number}")] = json!({}));
    let detail = verify(&card.to_string(), row).unwrap_err().detail;
    assert!(detail.ends_with(" and 984 more") && detail.len() < 600, "{detail}");
}

#[test]
fn cards_of_the_python_sdk_for_0_3_verify_and_what_it_leaves_out_cannot_be_changed() {
    let rows = vectors("cards-0.3.jsonl");
    let notes = rows.iter().map(|row| verify(served(row), row).unwrap().len());
    assert_eq!(notes.collect::<Vec<_>>(), [0, 0, 1]);

    let (plain, scoped, scopeless) = (&rows[0], &rows[1], &rows[2]);
    let (unsigned, mismatch) = (Code::CardUnsignedContent, Code::CardDowngraded);
    for (row, parent, name, value, code) in [
        (plain, "", "preferredTransport", json!("GRPC"), mismatch),
        (plain, "", "protocolVersion", json!("0.2.0"), mismatch),
        (plain, "", "url", json!("https://evil.example.com/"), mismatch),
        (plain, "", "security", json!([{}]), unsigned),
        (plain, "", "security", json!([{"undeclared": []}]), unsigned),
        (plain, "", "extra", json!(""), unsigned),
        (scoped, "/securitySchemes/key", "type", json!("mutualTLS"), unsigned),
        (scoped, "/securitySchemes/key", "scheme", json!(""), unsigned),
        (scoped, "/securitySchemes", "added", json!({"type": "http"}), unsigned),
        (scoped, "/securitySchemes/oauth/flows", "implicit", json!({}), unsigned),
        (scoped, "/capabilities/extensions/0/params", "scopes", json!({}), unsigned),
        (scoped, "", "security", json!([{"oidc": ["read"]}, {"key": []}]), unsigned),
        (scopeless, "", "security", json!([{"bearer": []}, {}]), unsigned),
    ] {
        let mut card: Value = served(row).parse().unwrap();
        card.pointer_mut(parent).unwrap()[name] = value;
        assert_eq!(verify(&card.to_string(), row).unwrap_err().code, code, "{parent}/{name}");
    }
}

#[test]
fn no_type_is_implied_for_a_scheme_of_1_0_in_a_card_of_0_3() {
    let mut card: Value = served(&vectors("cards-0.3.jsonl")[0]).parse().unwrap();
    card["securitySchemes"] = json!({"a": {"httpAuthSecurityScheme": {"scheme": "bearer"}}});
    let key = crate::key();
    let jws = key.sign("JOSE", &Form::Sdk.payload(card.as_object().unwrap()));
    card["signatures"] =
        json!([{"protected": jws.split('.').next(), "signature": jws.rsplit('.').next()}]);
    let row = json!({"jwks": key.public_key().to_jwk()});
    for (kind, code) in [("http", None), ("mutualTLS", Some(Code::CardUnsignedContent))] {
        card["securitySchemes"]["a"]["type"] = kind.into();
        assert_eq!(verify(&card.to_string(), &row).err().map(|finding| finding.code), code);
    }
}
