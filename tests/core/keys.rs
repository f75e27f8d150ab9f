use crate::vectors;
use a2a_defend::jose::{KeyError, SigningKey, public_keys};
use serde_json::{Value, json};

/// RFC 8037, Appendix A.
fn rfc_8037() -> Value {
    json!({"kty": "OKP", "crv": "Ed25519", "x": "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"})
}

#[test]
fn every_form_of_a_key_file_gives_the_same_key() {
    let mut private = rfc_8037();
    private["d"] = "nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A".into();
    let key = SigningKey::from_file(private.to_string().as_bytes()).unwrap();
    assert!(
        SigningKey::from_file(key.to_pem().unwrap().0.as_bytes())
            .unwrap()
            .public_key()
            .is_same(key.public_key())
    );

    let encryption_key = json!({"kty": "RSA", "use": "enc", "n": "AQAB", "e": "AQAB"});
    for file in [
        key.to_pem().unwrap().1,
        rfc_8037().to_string(),
        format!("{:#}", json!({"keys": [encryption_key, rfc_8037()]})),
    ] {
        let commented = if file.starts_with('-') {
            format!("# issuer\n{file}\n\n")
        } else {
            format!("\n{file}")
        };
        for saved in [
            format!("\u{feff}{file}"),
            file.replace('\n', "\r\n"),
            file.trim().to_owned(),
            commented,
        ] {
            let ids: Vec<String> = public_keys(saved.as_bytes())
                .unwrap()
                .iter()
                .map(|key| key.id().to_owned())
                .collect();
            assert_eq!(ids, ["kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k"], "{saved}");
        }
    }
}

#[test]
fn keys_keep_their_members_through_a_policy() {
    for row in vectors("cards.jsonl") {
        let keys = public_keys(row["jwks"].to_string().as_bytes()).unwrap();
        assert_eq!(keys.iter().map(|key| key.to_jwk()).collect::<Value>(), row["jwks"]["keys"]);
    }
}

#[test]
fn an_unusable_key_says_why() {
    let with = |name: &str, value: Value| {
        let mut jwk = rfc_8037();
        jwk[name] = value;
        jwk.to_string()
    };
    for (file, expected) in [
        (crate::key().to_pem().unwrap().0, KeyError::Private),
        (with("d", json!("AA")), KeyError::Private),
        (json!({"kty": "oct", "k": "AA"}).to_string(), KeyError::Private),
        (with("alg", json!("ES256")), KeyError::Invalid("alg")),
        (with("crv", json!("X25519")), KeyError::Unsupported),
        // The identity point, under which any signature verifies.
        (with("x", json!(format!("AQ{}", "A".repeat(41)))), KeyError::Invalid("x")),
        (json!({"kty": "RSA", "n": "_".repeat(172), "e": "AQAB"}).to_string(), KeyError::WeakRsa),
        (
            "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n".to_owned(),
            KeyError::Certificate,
        ),
    ] {
        assert_eq!(public_keys(file.as_bytes()).unwrap_err(), expected, "{file}");
    }
    assert!(matches!(public_keys(b"ssh-ed25519 AAAA"), Err(KeyError::Format(_))));
}

#[test]
fn a_key_that_is_not_for_signatures_is_refused() {
    let reads = |operations| {
        let mut jwk = crate::key().public_key().to_jwk();
        jwk["key_ops"] = serde_json::json!([operations]);
        a2a_defend::jose::public_keys_from_json(&jwk).is_ok()
    };
    assert!(reads("verify") && !reads("encrypt"));
}

#[test]
fn a_jwt_for_another_purpose_or_without_a_subject_identifies_nobody() {
    use serde_json::json;
    let (key, token) = (crate::key(), crate::bearer("1", crate::NOW + 60, false).split_off(7));
    let request = a2a_defend::Request::new("GET", "/tasks/t").header("x-a2a-capability", token);
    let jwt = json!([{"issuer": "idp", "audience": "us", "keys": [key.public_key().to_jwk()]}]);
    let guard = crate::guard(
        json!({"callers": {"token": true, "jwt": jwt, "envoy_jwt": [{"issuer": "idp"}]}}),
    );
    let claims =
        json!({"iss": "idp", "sub": "alice", "aud": "us", "exp": crate::NOW + 60}).to_string();
    let reason =
        |request: &_, host: &_| guard.inspect(request, host).reason().map(|finding| finding.code);
    let (mut host, invalid) = (crate::host(), Some(a2a_defend::Code::InvalidJwt));
    for (typ, expected) in [("JWT", None), ("at+jwt", None), ("logout+jwt", invalid)] {
        let bearer = format!("Bearer {}", key.sign(typ, claims.as_bytes()));
        assert_eq!(reason(&request.clone().header("authorization", bearer), &host), expected);
    }
    host.verified_claims.insert(("payload".into(), "iss".into()), "idp".into());
    assert_eq!(reason(&request, &host), invalid);
}
