//! `manifests istio` and `manifests envoy-gateway` as commands.

use super::policy;
use a2a_defend_e2e::manifests::Manifests;
use a2a_defend_e2e::process::Workdir;
use serde_json::json;

#[test]
fn what_would_not_work_or_would_leak_is_refused_with_its_cause() {
    let dir = Workdir::default();
    let everyone =
        json!([{"callers": ["spiffe://cluster.local/*"], "agents": ["*"], "actions": ["a2a.*"]}]);
    for (args, changes, cause) in [
        ("istio", json!({"ledger": {"secret": "0123456789abcdef"}}), "ledger.secret"),
        ("istio", json!({"envoy": {"holds_headers": true}}), "envoy.holds_headers"),
        ("istio", json!({"grants": everyone}), "callers.mtls.gateways"),
        ("istio", json!({"agents": {"a.b": {"mode": 1}}}), "agents.a.b.mode"),
        ("istio", json!({"agents": []}), "agents"),
        ("istio", json!([]), "expected a mapping"),
        ("istio --without ledger", json!({"ledger": {}}), "ledger.cluster"),
        ("istio --service billing", json!({}), "NAMESPACE/NAME"),
        ("istio --namespace Shop", json!({}), "lower-case"),
        ("istio --module file:///a.wasm", json!({}), "oci://"),
        ("istio --sha256 abc", json!({}), "64 hexadecimal"),
        ("envoy-gateway", json!({"agent_from": "workload"}), "set agent instead"),
        ("envoy", json!({"agent_from": "workload"}), "set agent instead"),
    ] {
        let file = dir.write("policy.json", policy(changes).to_string());
        let args =
            [&["manifests"], &*args.split(' ').collect::<Vec<_>>(), &["--policy", &file]].concat();
        let output = dir.run(&args);
        assert!(output.status == 2 && output.stderr.contains(cause), "{args:?}: {output:?}");
        assert!(output.stdout.is_empty() && !output.stderr.contains("0123456789abcdef"));
    }
}

#[test]
fn the_start_of_a_roll_out_blocks_nothing_for_any_agent() {
    let policy =
        policy(json!({"agents": {"shop.a": {"mode": "strict", "phases": {"auth": "strict"}}}}));
    let blocks = |manifests: &Manifests| {
        let for_agents = manifests.0.iter().filter(|r| r["metadata"]["namespace"] != "a2a-defend");
        let rules = ["NetworkPolicy", "AuthorizationPolicy", "\"Sidecar\"", "INSERT_FIRST"];
        let text: String = for_agents.map(ToString::to_string).collect();
        rules.map(|rule| text.contains(rule))
    };
    assert_eq!(blocks(&Manifests::print(&policy, &["istio"])), [true; 4]);
    let first = Manifests::print(&policy, &["istio", "--permissive", "--without", "confinement"]);
    assert_eq!(blocks(&first), [false; 4]);
    let config = &first.named("WasmPlugin", "a2a-defend")["spec"]["pluginConfig"];
    assert_eq!(
        (&config["mode"], &config["agents"]),
        (&json!("permissive"), &json!({"shop.a": {}}))
    );
}

#[test]
fn a_policy_keeps_its_meaning_on_the_way_through_kubernetes() {
    let dir = Workdir::default();
    let file =
        dir.write("policy.yaml", "agent: server\ncollusion:\n  quarantine:\nagents: {'on': {}}\n");
    let yaml = dir.stdout(&["manifests", "istio", "--policy", &file, "--namespace", "no"]);
    // kubectl drops nulls, and reads YAML 1.1, in which these words are booleans.
    for kept in ["quarantine: {}", "\"on\": {}", "namespace: \"no\"", "agent_from: workload"] {
        assert!(yaml.contains(kept), "{kept}");
    }
    assert!(!yaml.contains("null") && !yaml.contains("PRIVATE"));
}

#[test]
fn the_services_follow_the_ledger_that_the_manifests_have() {
    let own = policy(json!({"ledger": {"cluster": "ours"}}));
    let without = Manifests::print(&own, &["istio", "--without", "ledger"]);
    let egress = &without.named("ConfigMap", "a2a-defend-egress")["data"]["policy.json"];
    assert!(!egress.as_str().unwrap().contains("ledger"), "the validator would not start");

    // The ledger reads its writers once.
    let pod = |args: &[&str]| {
        let manifests = Manifests::print(&policy(json!({})), args);
        manifests.named("StatefulSet", "a2a-defend-ledger")["spec"]["template"].clone()
    };
    assert_ne!(
        pod(&["istio", "--service", "shop/a"]),
        pod(&["istio", "--service", "shop/a", "--service", "shop/b"])
    );
}

#[test]
fn the_ledger_gets_its_size_and_retention() {
    let args = ["istio", "--ledger-size", "200", "--retain", "1d 12h"];
    let manifests = Manifests::print(&policy(json!({})), &args);
    let ledger = manifests.named("StatefulSet", "a2a-defend-ledger").to_string();
    for expected in [r#""storage":"200Gi""#, r#""--retain","129600s"]"#] {
        assert!(ledger.contains(expected), "{expected} in {ledger}");
    }
}
