use crate::{key, policy_with};
use a2a_defend::checks::webhook::{check_file, check_webhook};
use a2a_defend::{Code, Policy};
use serde_json::{Value, json};

fn error_paths(document: Value) -> Vec<String> {
    let mut paths: Vec<String> = Policy::from_value(document)
        .err()
        .unwrap_or_default()
        .0
        .into_iter()
        .map(|error| error.path)
        .collect();
    paths.sort();
    paths
}

#[test]
fn every_error_is_reported_once_with_its_path() {
    let document = policy_with(json!({
        "agent": "a/b",
        "mode": "loose",
        "phases": {"webhooks": "strict", "card": 1},
        "endpoints": {"jsonrpc": ["rpc", "/ok", 7, "/a/../b"], "open": ["/*"]},
        "callers": {"jwt": ["x", {"issuer": "https://idp.example.com", "audiance": "a", "keys": ["x"]}], "mtls": {"gateways": ["gw"]}},
        "tokens": {"revoked": {"keys": ["typo"]}, "single_use_capacity": 1},
        "webhooks": {"allow_hosts": ["*", "a.example.com:443"], "allow_cidrs": ["10.0.0.1/8"], "allow_ports": [70000, 25, -1]},
        "files": {"schemes": ["file"]},
        "cards": {"public_url": "agent.example.com"},
        "limits": {"max_depth": 1000, "max_body_bytes": "16MiB"},
        "egress": {"nameservers": ["10.0.0.2"]},
        "extra": {},
    }));
    let expected = "agent callers.jwt[0] callers.jwt[1].audiance callers.jwt[1].audience callers.jwt[1].keys[0] \
        callers.mtls.gateways[0] callers.mtls.trust_domains cards.public_url egress.nameservers[0] endpoints.jsonrpc[0] \
        endpoints.jsonrpc[2] endpoints.jsonrpc[3] endpoints.open[0] extra files.schemes[0] limits.max_body_bytes \
        limits.max_depth mode phases.card phases.webhooks tokens.issuers[0].subjects_of tokens.revoked.keys[0] \
        tokens.single_use_capacity webhooks.allow_cidrs[0] webhooks.allow_hosts[0] webhooks.allow_hosts[1] \
        webhooks.allow_ports[0] webhooks.allow_ports[2]";
    assert_eq!(error_paths(document), expected.split_whitespace().collect::<Vec<_>>());
}

#[test]
fn there_is_no_policy_without_keys() {
    for mode in ["permissive", "enforce"] {
        assert_eq!(error_paths(json!({"mode": mode})), ["tokens.issuers"]);
    }
    assert_eq!(
        error_paths(json!({"tokens": {"issuers": [{"name": "ops"}]}})),
        ["tokens.issuers[0].keys"]
    );
}

#[test]
fn a_section_left_blank_never_relaxes_a_rule() {
    for (document, path) in [
        (json!({"callers": null}), "callers"),
        (json!({"callers": {"jwt": null}}), "callers"),
        (json!({"callers": {"mtls": null, "token": true}}), "callers.mtls.trust_domains"),
        (json!({"cards": {"keys": null}}), "cards.keys"),
        (json!({"webhooks": {"allow_hosts": null}}), "webhooks.allow_hosts"),
        (json!({"files": {"allow_hosts": null}}), "files.allow_hosts"),
        (json!({"collusion": {"quarantin": null}}), "collusion.quarantin"),
        (json!({"calers": null}), "calers"),
        (json!({"tokens": {"issuer": null}}), "tokens.issuer"),
        (json!({"agents": {"a": {"cards": {"key": null}}, "b": null}}), "agents.a.cards.key"),
        (json!({"webhooks": []}), "webhooks"),
        (json!({"webhooks": [[], [], [], true]}), "webhooks"),
    ] {
        assert_eq!(error_paths(policy_with(document)), [path]);
    }
    assert!(
        error_paths(policy_with(json!({"webhooks": null, "endpoints": {"open": null}}))).is_empty()
    );
}

#[test]
fn two_issuers_cannot_share_a_name() {
    let jwt = json!([{"issuer": "ops", "audience": "a", "keys": [key().to_pem().unwrap().1]}]);
    assert_eq!(
        error_paths(policy_with(json!({"callers": {"jwt": jwt}}))),
        ["tokens.issuers[0].name"]
    );
    assert!(
        Policy::from_json(br#"{"mode": "strict", "mode": "permissive"}"#)
            .unwrap_err()
            .to_string()
            .contains("duplicate key mode")
    );
}

#[test]
fn a_wider_wildcard_does_not_open_the_agents_own_destination() {
    const URL: &str = "https://llm.eu.corp.example.com/";
    for (own, listed, is_open) in [
        ("llm.eu.corp.example.com", "*.corp.example.com", false),
        ("*.eu.corp.example.com", "*.corp.example.com", false),
        ("*.corp.example.com", "*.corp.example.com", true),
        ("*.corp.example.com", "llm.eu.corp.example.com", true),
        ("llm.us.corp.example.com", "*.corp.example.com", true),
    ] {
        let policy = Policy::from_value(policy_with(json!({
            "egress": {"destinations": [{"allow_hosts": [own], "allow_cidrs": ["10.20.0.0/16"]}]},
            "webhooks": {"allow_hosts": [listed]},
            "files": {"allow_hosts": [listed]},
        })))
        .unwrap();
        let faults =
            [check_webhook(URL, &policy.webhooks).err(), check_file(URL, &policy.files).err()];
        let expected = (!is_open).then_some(Code::PrivateHost);
        assert_eq!(faults.map(|fault| Some(fault?.code)), [expected; 2], "{own} and {listed}");
    }
}

#[test]
fn an_error_quotes_no_key_or_secret_that_stands_in_the_wrong_place() {
    let private = crate::key().to_pem().unwrap().0.to_string();
    for (changes, path, hidden) in [
        (json!({"cards": {"keys": private}}), "cards.keys", "PRIVATE"),
        (json!({"tokens": {"issuers": [private]}}), "tokens.issuers[0]", "PRIVATE"),
        (json!({"ledger": "0123456789abcdef"}), "ledger", "0123"),
    ] {
        let errors = Policy::from_value(changes).unwrap_err().to_string();
        assert!(errors.contains(&format!("{path}: invalid type")), "{errors}");
        assert!(!errors.contains(hidden), "{errors}");
    }
}
