//! One policy for many agents: names from workloads, overrides and grants.

use crate::{NOW, bearer, host, policy_with};
use a2a_defend::policy::Workload;
use a2a_defend::verdict::{Mode, Phase};
use a2a_defend::{Guard, Policy, Request};
use serde_json::{Value, json};

const PLANNER: &str = "spiffe://cluster.local/ns/shop/sa/planner";

fn load(document: &Value, namespace: &str, account: &str) -> Result<Policy, Vec<String>> {
    let workload = Workload { namespace: namespace.into(), service_account: account.into() };
    Policy::for_workload(document.to_string().as_bytes(), Some(&workload))
        .map_err(|errors| errors.0.into_iter().map(|error| error.path).collect())
}

#[test]
fn narrower_overrides_win_and_mappings_merge() {
    let document = policy_with(json!({
        "agent_from": "workload",
        "limits": {"max_depth": 10, "max_body_bytes": 2000},
        "agents": {
            "shop.billing": {"limits": {"max_depth": 30}, "mode": null},
            "shop.*": {"limits": {"max_depth": 20}, "mode": "strict"},
            "*": {"mode": "permissive"},
            "blank": null,
        },
    }));
    for (namespace, account, mode, depth) in [
        ("shop", "billing", Mode::Strict, 30),
        ("shop", "billing.eu", Mode::Strict, 20),
        ("shops", "billing", Mode::Permissive, 10),
    ] {
        let policy = load(&document, namespace, account).unwrap();
        assert_eq!(policy.agent, format!("{namespace}.{account}"));
        assert_eq!((policy.modes.get(Phase::Auth), policy.limits.max_depth), (mode, depth));
        assert_eq!(policy.limits.max_body_bytes, 2000);
    }
    assert!(Policy::from_value(policy_with(json!({"agents": null}))).is_ok());
}

#[test]
fn a_proxy_without_a_workload_of_its_own_does_not_load() {
    let document = policy_with(json!({"agent_from": "workload"}));
    assert!(Policy::from_value(document.clone()).unwrap_err().to_string().contains("agent_from"));
    for (namespace, account) in [("", "a"), ("a", ""), ("shop.billing", "eu"), ("a", "b/c")] {
        assert_eq!(load(&document, namespace, account).unwrap_err(), ["agent_from"]);
    }
}

#[test]
fn a_fault_in_any_agents_rules_fails_the_whole_document() {
    let mtls = json!({"mtls": {"trust_domains": ["cluster.local"]}});
    let grant = |caller| json!([{"callers": [caller], "agents": ["*"], "actions": ["a2a.get"]}]);
    for (document, paths) in [
        (json!({"agents": {"other": {"mode": "loose"}}}), "agents.other.mode"),
        (json!({"agents": {"other": {"limits": {"depth": 1}}}}), "agents.other.limits.depth"),
        (json!({"agents": {"other": {"cards": {"keys": null}}}}), "agents.other.cards.keys"),
        (json!({"agents": {"other": {"tokens": {}}}}), "agents.other.tokens"),
        (json!({"agents": {"*.billing": {}}}), "agents.*.billing"),
        (json!({"mode": "loose", "agents": {"a": {}, "b": {}}}), "mode"),
        (json!({"agent": "a", "agent_from": "workload"}), "agent_from"),
        (json!({"grants": grant(PLANNER)}), "grants[0].callers[0]"),
        (json!({"callers": mtls, "grants": grant("planner")}), "grants[0].callers[0]"),
        (
            json!({"callers": mtls, "grants": grant("spiffe://cluster.local/*")}),
            "grants[0].callers[0]",
        ),
        (
            json!({"callers": mtls, "grants": grant("spiffe://cluster.local*")}),
            "grants[0].callers[0]",
        ),
        (
            json!({"callers": mtls, "grants": [{"callers": [PLANNER], "actions": ["send"]}]}),
            "grants[0].agents grants[0].actions[0]",
        ),
    ] {
        assert_eq!(load(&policy_with(document), "shop", "billing").unwrap_err().join(" "), paths);
    }
}

#[test]
fn grants_add_up_and_a_token_is_judged_alone() {
    let guard = Guard::new(
        Policy::from_value(policy_with(json!({
            "callers": {"mtls": {"trust_domains": ["cluster.local"]}},
            "tasks": {"ownership": "agent"},
            "grants": [
                {"callers": ["spiffe://cluster.local/ns/shop/*"], "agents": ["*"], "actions": ["a2a.get"]},
                {"callers": [PLANNER], "agents": ["server"], "actions": ["a2a.list"]},
                {"callers": [PLANNER], "agents": ["other"], "actions": ["a2a.*"]},
            ],
        })))
        .unwrap(),
    );
    let (get, list) = (Request::new("GET", "/tasks/t1"), Request::new("GET", "/tasks"));
    let with_token = |expires| get.clone().header("authorization", bearer("1", expires, false));
    for (peer, request, reason) in [
        (PLANNER, get.clone(), None),
        (PLANNER, list.clone(), None),
        (PLANNER, get.clone().header("authorization", "Bearer the-agents-own"), None),
        (PLANNER, Request::new("POST", "/tasks/t1:cancel"), Some("token.action_denied")),
        (PLANNER, with_token(NOW - 1), Some("token.expired")),
        (PLANNER, with_token(NOW + 60), Some("token.subject_mismatch")),
        ("spiffe://cluster.local/ns/shop/sa/other", list, Some("token.action_denied")),
        ("spiffe://cluster.local/ns/shops/sa/planner", get.clone(), Some("token.missing")),
    ] {
        let mut host = host();
        host.peer_identity = Some(peer.to_owned());
        let verdict = guard.inspect(&request, &host);
        assert_eq!(verdict.reason().map(|finding| finding.code.name()), reason, "{request:?}");
    }
}

#[test]
fn an_override_cannot_bring_back_a_revoked_card_key() {
    let key = crate::key().public_key().clone();
    let document = policy_with(json!({
        "agent_from": "workload",
        "cards": {"keys": [key.to_jwk()], "revoked_keys": [key.id()]},
        "agents": {"shop.a": {"cards": {"revoked_keys": []}}},
    }));
    assert!(load(&document, "shop", "a").unwrap().cards.keys[0].is_expired(NOW));

    let document = policy_with(json!({
        "agent_from": "workload",
        "cards": {"keys": [key.to_jwk()]},
        "agents": {
            "shop.*": {"cards": {"revoked_keys": [key.id()]}},
            "shop.a": {"cards": {"revoked_keys": []}},
        },
    }));
    let is_revoked =
        |namespace| load(&document, namespace, "a").unwrap().cards.keys[0].is_expired(NOW);
    assert_eq!(["shop", "other"].map(is_revoked), [true, false]);
}
