//! The official Python SDK on both sides of the proxy.

use a2a_defend_e2e::agent::{SdkAgent, python};
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::process::run;
use a2a_defend_e2e::proxy::{BOTH_WAYS, Envoy, bootstrap};
use a2a_defend_e2e::tokens::{policy, token};
use serde_json::json;
use std::process::Command;

#[test]
fn the_live_client_completes_every_operation() {
    for holds_headers in BOTH_WAYS {
        let agent = SdkAgent::start(&[]);
        let policy = policy(
            json!({"endpoints": {"jsonrpc": ["/echo/rpc"]}, "envoy": {"holds_headers": holds_headers}}),
        );
        let envoy = Envoy::start(bootstrap(&policy, &agent.url), 2);
        let client = run(python("client.py")
            .arg(format!("http://{}", envoy.address))
            .env("A2A_TOKEN", token(json!({}))));
        assert_eq!(client.status, 0, "{}", client.stderr);
        let all = "send stream get push.set push.get push.list push.delete list subscribe cancel extended_card";
        for name in ["JSONRPC 1.0", "JSONRPC 1.0 acme", "HTTP+JSON 1.0", "HTTP+JSON 1.0 acme"] {
            assert!(client.stdout.contains(&format!("{name}: {all}")), "{}", client.stdout);
        }
        assert_eq!(client.stdout.matches(" 0.3: send").count(), 2);
        assert!(
            !agent.bodies().is_empty()
                && agent.bodies().iter().all(|body| body["caller"] == "alice")
        );

        // A REST cancel needs no body to take effect, so it has to be stopped at its headers.
        let call = |request: Message, actions| {
            envoy.send(
                &request.with("a2a-version", "1.0").bearer(&token(json!({"actions": [actions]}))),
            )
        };
        let hold = Wire::Rest1.send_parts(
            vec![json!({"text": "hold"})],
            json!({"configuration": {"returnImmediately": true}}),
        );
        let task =
            format!("/tasks/{}", call(hold, "a2a.send").value()["task"]["id"].as_str().unwrap());
        let cancel = Message::request("POST", &format!("{task}:cancel"));
        let is_cancelled = || {
            call(Message::get(&task), "a2a.get").value()["status"]["state"] == "TASK_STATE_CANCELED"
        };
        for request in [cancel.clone(), cancel.clone().json("{}")] {
            assert_eq!(call(request, "a2a.get").reason(), Some("token.action_denied"));
            assert!(!is_cancelled());
        }
        assert_eq!(call(cancel, "a2a.cancel").status(), 200);
        assert!(is_cancelled());
    }
}

#[test]
fn the_demo_runs() {
    let demo = run(&mut Command::new(env!("CARGO_BIN_EXE_demo")));
    assert_eq!(demo.status, 0, "{}\n{}", demo.stdout, demo.stderr);
    assert!(demo.stdout.lines().last().unwrap().starts_with("  Verified: "));
}
