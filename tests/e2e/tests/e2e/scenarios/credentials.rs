//! Capability tokens: what makes one invalid, and what each one grants.

use super::{Table, anonymous};
use a2a_defend::jose::encode;
use a2a_defend_e2e::calls::{PUBLIC_HOOK, Wire, rpc};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::tokens::{claims, key, now, signed_by, token};
use serde_json::json;

pub fn add(table: &mut Table) {
    for request in Wire::ALL
        .map(|wire| wire.send("hi"))
        .into_iter()
        .chain([Message::post("/tasks/t1:cancel", "{}")])
    {
        invalid_tokens(table, &request);
    }
    actions(table);
    resources(table);
}

fn invalid_tokens(table: &mut Table, request: &Message) {
    table.at_headers("auth.missing_credentials", anonymous(request.clone()), request);
    table.at_headers(
        "auth.missing_credentials",
        anonymous(request.clone()).with("x-a2a-caller", "alice"),
        request,
    );
    let payload = claims(json!({})).to_string();
    let valid = token(json!({}));
    let [header, _, signature] = valid.split('.').collect::<Vec<_>>()[..] else { unreachable!() };
    let with_alg = |alg| encode(json!({"alg": alg, "typ": "a2a-cap+jwt"}).to_string());
    for (code, bad) in [
        ("auth.missing_credentials", "an-api-key".to_owned()),
        ("auth.missing_credentials", key(1).sign("JWT", payload.as_bytes())),
        ("token.bad_signature", signed_by(&key(2), json!({}))),
        ("token.bad_signature", format!("{header}.{}.{signature}", encode(&payload))),
        ("token.bad_signature", format!("{}.{}.", with_alg("none"), encode(&payload))),
        ("token.bad_signature", format!("{}.{}.{signature}", with_alg("HS256"), encode(&payload))),
        ("token.unknown_issuer", token(json!({"iss": "other"}))),
        ("token.malformed", token(json!({"exp": null}))),
        ("token.malformed", token(json!({"jti": null}))),
        ("token.malformed", token(json!({"sub": "a\r\nx-admin: 1"}))),
        ("token.malformed", token(json!({"resource": "a2a://serv*"}))),
        (
            "token.malformed",
            key(1).sign("a2a-cap+jwt", payload.replacen('{', r#"{"sub":"bob","#, 1).as_bytes()),
        ),
        ("token.expired", token(json!({"exp": now() - 1}))),
        ("token.not_yet_valid", token(json!({"nbf": now() + 1800}))),
        ("token.revoked", token(json!({"jti": "stolen"}))),
        ("token.revoked", token(json!({"sub": "mallory"}))),
        ("token.resource_denied", token(json!({"resource": "a2a://server2/*"}))),
    ] {
        table.at_headers(code, request.clone().bearer(&bad), request);
    }
    table.passes(request.clone().with("authorization", format!("bearer  {valid}")));
    table.passes(
        request.clone().with("authorization", "Basic dTpw").with("x-a2a-capability", valid),
    );
}

fn actions(table: &mut Table) {
    let (task, webhook) = (json!({"id": "t1"}), json!({"taskId": "t1", "id": "c"}));
    let webhook_03 = json!({"id": "t1", "pushNotificationConfigId": "c"});
    let configs = "/tasks/t1/pushNotificationConfigs";
    let post = |path| Message::request("POST", path);
    let send = |method, wire: Wire| rpc(method, wire.send("hi").value()["params"].clone());
    let operations = [
        (
            "a2a.send",
            vec![
                send("SendMessage", Wire::Rpc1),
                send("message/send", Wire::Rpc03),
                Wire::Rest1.send("hi"),
                Wire::Rest03.send("hi"),
            ],
        ),
        (
            "a2a.send",
            vec![
                send("SendStreamingMessage", Wire::Rpc1),
                send("message/stream", Wire::Rpc03),
                Message::post("/message:stream", Wire::Rest1.send("hi").text()),
            ],
        ),
        (
            "a2a.get",
            vec![
                rpc("GetTask", task.clone()),
                rpc("tasks/get", task.clone()),
                Message::get("/tasks/t1"),
                Message::get("/v1/tasks/t1"),
            ],
        ),
        (
            "a2a.list",
            vec![rpc("ListTasks", json!({})), Message::get("/tasks"), Message::get("/acme/tasks")],
        ),
        (
            "a2a.cancel",
            vec![
                rpc("CancelTask", task.clone()),
                rpc("tasks/cancel", task.clone()),
                post("/tasks/t1:cancel"),
                post("/tasks/t1/cancel"),
                post("/v1/tasks/t1:cancel").json("{}"),
            ],
        ),
        (
            "a2a.subscribe",
            vec![
                rpc("SubscribeToTask", task.clone()),
                rpc("tasks/resubscribe", task.clone()),
                post("/tasks/t1:subscribe"),
                Message::get("/v1/tasks/t1:subscribe"),
            ],
        ),
        ("a2a.push.set", Wire::ALL.map(|wire| wire.create_webhook(PUBLIC_HOOK)).into()),
        (
            "a2a.push.get",
            vec![
                rpc("GetTaskPushNotificationConfig", webhook.clone()),
                rpc("tasks/pushNotificationConfig/get", webhook_03.clone()),
                Message::get(&format!("{configs}/c")),
            ],
        ),
        (
            "a2a.push.get",
            vec![
                rpc("ListTaskPushNotificationConfigs", json!({"taskId": "t1"})),
                rpc("tasks/pushNotificationConfig/list", task),
                Message::get(configs),
            ],
        ),
        (
            "a2a.push.delete",
            vec![
                rpc("DeleteTaskPushNotificationConfig", webhook),
                rpc("tasks/pushNotificationConfig/delete", webhook_03),
                Message::request("DELETE", &format!("{configs}/c")),
            ],
        ),
        (
            "a2a.card",
            vec![
                Message::get("/extendedAgentCard"),
                Message::get("/v1/card"),
                Message::get("/agent-card/extended"),
            ],
        ),
    ];
    for (action, requests) in &operations {
        let others: Vec<_> = operations
            .iter()
            .map(|(other, _)| *other)
            .filter(|other| other != action)
            .chain(["admin.tasks", "*"])
            .collect();
        let (without, with) =
            (token(json!({"actions": others})), token(json!({"actions": [action]})));
        for request in requests {
            // On REST the path decides, so the agent must not even see the headers.
            let add = if request.path() == "/rpc" { Table::at_body } else { Table::at_headers };
            add(
                table,
                "token.action_denied",
                request.clone().bearer(&without),
                &request.clone().bearer(&with),
            );
        }
    }
    for wire in Wire::ALL {
        let send =
            |actions| wire.send_webhook(PUBLIC_HOOK).bearer(&token(json!({"actions": actions})));
        table.at_body(
            "token.action_denied",
            send(json!(["a2a.send"])),
            &send(json!(["a2a.send", "a2a.push.set"])),
        );
    }
}

fn resources(table: &mut Table) {
    let under = |resource: &str, request: Message| {
        request.bearer(&token(json!({"resource": format!("a2a://server/{resource}")})))
    };
    for (resource, outside, inside) in [
        ("tasks/t1", "/tasks/t10", "/tasks/t1"),
        ("tasks/t1", "/tasks/t2/pushNotificationConfigs", "/tasks/t1/pushNotificationConfigs"),
        ("tasks/t1", "/acme/tasks/t1", "/v1/tasks/t1"),
        ("tasks/*", "/tasks", "/tasks/t2"),
        ("tasks", "/tasks/t1", "/tasks"),
        ("card", "/v1/extendedAgentCard", "/v1/card"),
        ("card", "/tasks", "/extendedAgentCard"),
        ("tenants/acme/*", "/acme2/tasks/t1", "/acme/tasks/t1"),
        ("tenants/acme/*", "/tasks/t1?tenant=acme", "/acme/tasks/t1?tenant=acme"),
        ("tasks/*", "/tasks/t1?tenant=acme", "/tasks/t1"),
        ("tenants/*/tasks", "/acme/tasks/t1", "/acme/tasks"),
    ] {
        table.at_headers(
            "token.resource_denied",
            under(resource, Message::get(outside)),
            &under(resource, Message::get(inside)),
        );
    }
    let get = |method, params| under("tenants/acme/tasks/t1", rpc(method, params));
    let inside = get("GetTask", json!({"id": "t1", "tenant": "acme"}));
    table.at_body("token.resource_denied", get("GetTask", json!({"id": "t1"})), &inside);
    table.at_body(
        "token.resource_denied",
        get("GetTask", json!({"id": "t1/x", "tenant": "acme"})),
        &inside,
    );
    // A 0.3 server ignores the tenant, and would read the task of that id outside it.
    table.at_body(
        "token.resource_denied",
        get("tasks/get", json!({"id": "t1", "tenant": "acme"})),
        &inside,
    );
    let send = |request| under("messages", request);
    let as_tenant_v1 = Message::post("/v1/message:send", Wire::Rest1.send("hi").text());
    table.at_body("token.resource_denied", send(as_tenant_v1), &send(Wire::Rest03.send("hi")));
    table.at_body(
        "token.resource_denied",
        send(Wire::Rest1.send_with(json!({"tenant": "acme"}))),
        &send(Wire::Rest1.send("hi")),
    );
}
