//! The official Python SDK on both sides of the proxy.

use a2a_defend::a2a::Operation;
use a2a_defend_e2e::agent::{SdkAgent, python};
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::process::run;
use a2a_defend_e2e::proxy::{BOTH_WAYS, Envoy, bootstrap_with};
use a2a_defend_e2e::tokens::{owning, policy, token};
use a2a_defend_e2e::wait_for;
use serde_json::json;
use std::process::Command;

#[test]
fn the_live_client_completes_every_operation() {
    for holds_headers in BOTH_WAYS {
        let agent = SdkAgent::start(&[]);
        let policy = policy(owning(
            json!({"endpoints": {"jsonrpc": ["/echo/rpc"]}, "envoy": {"holds_headers": holds_headers}}),
        ));
        let envoy = Envoy::start(
            bootstrap_with(&policy, &agent.url, &["--grpc-upstream", &agent.grpc_url]),
            2,
        );
        let client = run(python("client.py")
            .arg(format!("http://{}", envoy.address))
            .env("A2A_TOKEN", token(json!({})))
            .env("A2A_STRANGER_TOKEN", token(json!({"sub": "bob"}))));
        assert_eq!(client.status, 0, "{}", client.stderr);
        let all = "send stream get push.set push.get push.list push.delete list subscribe cancel extended_card";
        for binding in ["JSONRPC", "HTTP+JSON", "GRPC"] {
            for tenant in ["", " acme"] {
                let line = format!(
                    "{binding} 1.0{tenant}: {}",
                    all.replace("list subscribe", "list stranger subscribe")
                );
                assert!(client.stdout.contains(&line), "{}", client.stdout);
            }
        }
        assert_eq!(client.stdout.matches(" 0.3: send").count(), 3);
        assert!(
            !agent.bodies().is_empty()
                && agent
                    .bodies()
                    .iter()
                    .all(|body| body["caller"] == "alice" || body["caller"] == "bob")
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
        let is_working = || {
            call(Message::get(&task), "a2a.get").value()["status"]["state"] == "TASK_STATE_WORKING"
        };
        assert!(wait_for(|| is_working().then_some(())).is_some());
        let by_grpc = Wire::Grpc1.on_task(Operation::Cancel, task.trim_start_matches("/tasks/"));
        for request in [cancel.clone(), cancel.clone().json("{}"), by_grpc] {
            assert_eq!(call(request.clone(), "a2a.get").reason(), Some("token.action_denied"));
            let by_bob = request.with("a2a-version", "1.0").bearer(&token(json!({"sub": "bob"})));
            assert_eq!(envoy.send(&by_bob).reason(), Some("ownership.task_not_found"));
            assert!(is_working());
        }
        assert_eq!(call(cancel, "a2a.cancel").status(), 200);
        assert!(!is_working());
    }
}

#[test]
fn the_demo_runs() {
    let demo = run(&mut Command::new(env!("CARGO_BIN_EXE_demo")));
    assert_eq!(demo.status, 0, "{}\n{}", demo.stdout, demo.stderr);
    assert!(demo.stdout.lines().last().unwrap().starts_with("  Verified: "));
}
