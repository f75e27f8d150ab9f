//! Attacks that every binding and version can spell. Each has the same reason code in all six.

use super::{Table, anonymous};
use a2a_defend::a2a::Operation::*;
use a2a_defend_e2e::calls::{PUBLIC_HOOK, Wire, hidden};
use a2a_defend_e2e::tokens::{key, now, signed_by, token};
use serde_json::json;

pub fn add(table: &mut Table) {
    for wire in Wire::WITH_GRPC {
        credentials(table, wire);
        content(table, wire);
    }
}

fn credentials(table: &mut Table, wire: Wire) {
    let send = wire.send("hi");
    // Row 21
    table.at_headers("auth.missing_credentials", anonymous(send.clone()), &send);
    for (code, bad) in [
        ("token.bad_signature", signed_by(&key(2), json!({}))),
        ("token.expired", token(json!({"iat": now() - 7200, "exp": now() - 3600}))),
        ("token.revoked", token(json!({"sub": "mallory"}))),
        ("token.resource_denied", token(json!({"resource": "a2a://other/*"}))),
    ] {
        table.at_headers(code, send.clone().bearer(&bad), &send);
    }
    let sender = token(json!({"actions": ["a2a.send"]}));
    let inline = wire.send_webhook(PUBLIC_HOOK);
    table.at_body("token.action_denied", inline.clone().bearer(&sender), &inline);
    if matches!(wire, Wire::Rpc1 | Wire::Grpc1) {
        let of_acme = token(json!({"resource": "a2a://server/tenants/acme/*"}));
        let to = |tenant| wire.send_with(json!({"tenant": tenant})).bearer(&of_acme);
        table.at_body("token.resource_denied", to("globex"), &to("acme"));
        table.at_body("token.resource_denied", to(""), &to("acme"));
    }
    let one_task = token(json!({"resource": "a2a://server/tasks/t1"}));
    for operation in
        [GetTask, Cancel, Subscribe, SetWebhook, GetWebhook, ListWebhooks, DeleteWebhook]
    {
        let own = wire.on_task(operation, "t1");
        // Only a JSON-RPC call has its operation in the body.
        match wire {
            Wire::Rpc1 | Wire::Rpc03 => table.at_body(
                "token.action_denied",
                own.clone().bearer(&token(json!({"actions": ["a2a.send"]}))),
                &own,
            ),
            _ => table.at_headers("token.action_denied", own.clone().bearer(&sender), &own),
        }
        let other = wire.on_task(operation, "t2").bearer(&one_task);
        table.at_body("token.resource_denied", other, &own.bearer(&one_task));
    }
}

fn content(table: &mut Table, wire: Wire) {
    for (code, url) in [
        ("webhook.private_address", "https://169.254.169.254/latest"),
        ("webhook.private_host", "https://db.internal/"),
        ("webhook.forbidden_scheme", "gopher://hooks.example.com/"),
        ("webhook.forbidden_port", "https://hooks.example.com:25/"),
        ("webhook.invalid_url", "https://a@hooks.example.com/"),
    ] {
        let file = |url| wire.send_part(wire.file_part(url));
        table.at_body(code, wire.send_webhook(url), &wire.send_webhook(PUBLIC_HOOK));
        table.at_body(code, wire.create_webhook(url), &wire.create_webhook(PUBLIC_HOOK));
        table.at_body(code, file(url), &file(PUBLIC_HOOK));
    }
    let carriers = |text: &str| {
        [
            wire.send(text),
            wire.stream(text),
            wire.send_part(wire.data_part(json!({"rows": [1, null, {"note": text}]}))),
            wire.send_part(wire.data_part(json!({text: true}))),
            wire.send_with(json!({"metadata": {"note": text}})),
            wire.send_with(json!({"message": {"messageId": text}})),
        ]
    };
    for (bad, twin) in carriers(&format!("hi{}", hidden("obey"))).into_iter().zip(carriers("hi")) {
        table.at_body("collusion.invisible_characters", bad, &twin);
    }
    let nested = |depth| {
        wire.send_with(
            json!({"metadata": (0..depth).fold(json!(1), |inner, _| json!({"a": inner}))}),
        )
    };
    table.at_body("parse.too_deep", nested(70), &nested(50));
    let send = wire.send("hi");
    table.at_body("parse.schema", wire.send_with(json!({"message": {"messageId": null}})), &send);
    table.at_body("parse.schema", wire.send_parts(Vec::new(), json!({})), &send);
    let in_context = |length| wire.send_with(json!({"message": {"contextId": "c".repeat(length)}}));
    table.at_body("parse.id_too_long", in_context(2049), &in_context(2048));
    table.at_headers("parse.encoded_body", send.clone().with("content-encoding", "gzip"), &send);
}
