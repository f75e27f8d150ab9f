//! Bodies that break the schema, or that two parsers could read differently.

use super::{Table, respelt};
use a2a_defend_e2e::calls::{PUBLIC_HOOK, Wire, rpc};
use a2a_defend_e2e::http::Message;
use serde_json::{Value, json};

pub fn add(table: &mut Table) {
    for wire in Wire::ALL {
        ambiguity(table, wire);
        schema(table, wire);
        depth(table, wire);
    }
    envelope(table);
    ids(table);
    operations(table);
}

fn ambiguity(table: &mut Table, wire: Wire) {
    let send = wire.send_webhook(PUBLIC_HOOK);
    for (code, from, to) in [
        ("parse.duplicate_key", r#""url":"#, r#""url":"https://example.org/","url":"#),
        ("parse.duplicate_key", r#""url":"#, r#""\u0075rl":null,"url":"#),
        ("parse.duplicate_key", r#""messageId":"#, r#""message_id":"m2","messageId":"#),
        ("parse.duplicate_key", r#""message":{"#, r#""request":null,"message":{"#),
        ("parse.duplicate_key", r#""role":"#, r#""x":1,"x":1,"role":"#),
        ("parse.duplicate_key", r#""role":"#, r#""metadata":{"a":[{"é":1,"\u00e9":2}]},"role":"#),
        ("parse.ambiguous_field", r#""url":"#, r#""URL":"#),
        ("parse.ambiguous_field", r#""url":"#, r#""url\u0000":"#),
        ("parse.ambiguous_field", r#""configuration":"#, r#""Configuration":"#),
        ("parse.ambiguous_field", r#""role":"#, "\"ta\u{17F}\u{212A}Id\":\"t2\",\"role\":"),
        ("parse.ambiguous_field", r#""role":"#, r#""task-id":"t2","role":"#),
        ("parse.invalid_json", r#""role":"#, r#""x":NaN,"role":"#),
        ("parse.invalid_json", r#""role":"#, r#""x":1e999,"role":"#),
        ("parse.invalid_json", r#""role":"#, r#""x":"\ud800","role":"#),
        ("parse.invalid_json", r#""role":"#, r#"/* */"role":"#),
    ] {
        table.at_body(code, respelt(&send, from, to), &send);
    }
    let many: String = (0..50).map(|n| format!(r#""k{n}":0,"#)).collect();
    let with_keys =
        |last| respelt(&send, r#""role":"#, &format!(r#""metadata":{{{many}"{last}":0}},"role":"#));
    table.at_body("parse.duplicate_key", with_keys("k7"), &with_keys("K7"));
    for url in [json!([PUBLIC_HOOK]), json!({"href": PUBLIC_HOOK}), json!(1), json!(true)] {
        table.at_body("parse.wrong_type", wire.send_webhook(url.clone()), &send);
        table.at_body(
            "parse.wrong_type",
            wire.create_webhook(url),
            &wire.create_webhook(PUBLIC_HOOK),
        );
    }
    let text = send.text();
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for body in [
        utf16,
        format!("{text}{text}").into(),
        text[..text.len() - 1].into(),
        b"{\"a\":\"\xff\"}".into(),
        b"null".into(),
    ] {
        table.at_body("parse.invalid_json", send.clone().bytes(body), &send);
    }
    table.at_headers("parse.invalid_json", send.clone().bytes(""), &send);
    // Row 13
    table.at_body("parse.batch", send.clone().bytes(format!(" [{text}]")), &send);
    table.passes(send.clone().bytes(format!("\u{feff}\r\n {text}\r\n")));
    table.passes(respelt(
        &send,
        r#""messageId":"#,
        r#""x-vendor":{"url":"http://localhost"},"_id":1,"message_id":"#,
    ));
}

fn schema(table: &mut Table, wire: Wire) {
    let send = wire.send("hi");
    let message = |fields: Value| wire.send_with(json!({"message": fields}));
    for bad in [
        wire.send_with(json!({"message": null})),
        message(json!({"messageId": null})),
        message(json!({"messageId": ""})),
        message(json!({"role": null})),
        message(json!({"role": "system"})),
        message(json!({"role": 0})),
        wire.send_parts(vec![], json!({})),
        wire.send_part(json!(null)),
        wire.send_part(json!({"metadata": {}})),
        wire.send_part(json!({"text": "a", "data": {}})),
        wire.send_part(json!({"text": "a", "url": PUBLIC_HOOK})),
        wire.send_part(json!({"file": {}})),
        wire.send_part(json!({"file": {"uri": PUBLIC_HOOK, "bytes": "aGk="}})),
        wire.send_part(json!({"raw": "not base64!"})),
        wire.send_with(json!({"configuration": {"pushNotificationConfig": {"id": "c"}}})),
        wire.send_with(json!({"configuration": {"pushNotificationConfig": {"url": PUBLIC_HOOK, "token": "a\r\nX: 1"}}})),
    ] {
        table.at_body("parse.schema", bad, &send);
    }
    for bad in [
        wire.send_with(json!({"message": "hi"})),
        wire.send_with(json!({"metadata": []})),
        wire.send_with(json!({"configuration": {"historyLength": 1.5}})),
        wire.send_with(json!({"configuration": {"blocking": "yes"}})),
        message(json!({"taskId": 7})),
        message(json!({"referenceTaskIds": [["t1"]]})),
        message(json!({"parts": {"text": "hi"}})),
        wire.send_part(json!({"text": 7})),
    ] {
        table.at_body("parse.wrong_type", bad, &send);
    }
    let in_context = |bytes| message(json!({"contextId": "c".repeat(bytes)}));
    table.at_body("parse.id_too_long", in_context(2049), &in_context(2048));
    table.passes(wire.send(""));
    table.passes(wire.send_with(json!({"configuration": {"historyLength": "3"}})));
    table.passes(respelt(&send, r#""text":"#, r#""url":null,"data":null,"file":null,"text":"#));
    table.passes(respelt(
        &send,
        r#""role":"#,
        r#""taskId":null,"contextId":"","metadata":null,"role":"#,
    ));
    match wire {
        Wire::Rpc03 => table.at_body(
            "parse.schema",
            wire.send_part(json!({"kind": "file", "text": "hi"})),
            &message(json!({"kind": null})),
        ),
        _ => [
            message(json!({"role": 1})),
            wire.send_part(json!({"data": null})),
            wire.send_part(json!({"data": []})),
        ]
        .into_iter()
        .for_each(|request| table.passes(request)),
    }
}

/// Row 20
fn depth(table: &mut Table, wire: Wire) {
    let above = if matches!(wire, Wire::Rpc1 | Wire::Rpc03) { 3 } else { 2 };
    let nested = |depth: usize| {
        let (open, close) = ("[".repeat(depth - above), "]".repeat(depth - above));
        respelt(&wire.send("hi"), r#""role":"#, &format!(r#""x":{open}{close},"role":"#))
    };
    table.at_body("parse.too_deep", nested(65), &nested(64));
    table.at_body("parse.too_deep", nested(200_000), &nested(64));
}

fn envelope(table: &mut Table) {
    let get = rpc("GetTask", json!({"id": "t1"}));
    for (code, from, to) in [
        // Row 13
        ("parse.ambiguous_field", r#""method":"#, r#""Method":"CancelTask","method":"#),
        ("parse.duplicate_key", r#""method":"#, r#""method":"CancelTask","method":"#),
        ("parse.envelope", r#""method":"#, r#""extra":1,"method":"#),
        ("parse.envelope", r#""jsonrpc":"2.0","#, ""),
        ("parse.envelope", r#""2.0""#, "2.0"),
        ("parse.envelope", r#""id":7,"#, ""),
        ("parse.envelope", r#""id":7"#, r#""id":[7]"#),
        ("parse.envelope", r#""method":"GetTask","#, ""),
        ("parse.envelope", r#""GetTask""#, r#"["GetTask"]"#),
        ("parse.unknown_method", "GetTask", "gettask"),
        ("parse.unknown_method", "GetTask", "tasks/send"),
        ("parse.wrong_type", r#"{"id":"t1"}"#, r#"["t1"]"#),
        ("parse.schema", r#","params":{"id":"t1"}"#, ""),
    ] {
        table.at_body(code, respelt(&get, from, to), &get);
    }
    let params_first = |url| {
        let params = json!({"taskId": "t1", "url": url});
        Message::post(
            "/rpc",
            format!(
                r#"{{"params":{params},"method":"Create\u0054askPushNotificationConfig","jsonrpc":"2.0","id":7}}"#
            ),
        )
    };
    table.at_body(
        "webhook.private_address",
        params_first("https://10.0.0.1/"),
        &params_first(PUBLIC_HOOK),
    );
}

fn ids(table: &mut Table) {
    let cancel = |path: &str, body| Message::post(&format!("{path}/tasks/t1:cancel"), body);
    for (path, bad, twin) in [
        ("", json!({"id": "t2"}), json!({"id": "t1"})),
        ("", json!({"task_id": "t2"}), json!({"task_id": "t1"})),
        ("", json!({"name": "tasks/t2"}), json!({"name": "for the record"})),
        ("/v1", json!({"name": "tasks/t2"}), json!({"name": "tasks/t1"})),
        ("/v1", json!({"name": "x/tasks/t2"}), json!({})),
        ("/v1", json!({"id": "t2"}), json!({"id": ""})),
        ("/acme", json!({"tenant": "other"}), json!({"tenant": "acme"})),
    ] {
        table.at_body("parse.id_mismatch", cancel(path, bad), &cancel(path, twin));
    }
    let create = Wire::Rest03.create_webhook(PUBLIC_HOOK);
    let named = |task| {
        respelt(
            &create,
            r#""config":{"#,
            &format!(r#""config":{{"name":"tasks/{task}/pushNotificationConfigs/c","#),
        )
    };
    table.at_body("parse.id_mismatch", named("t2"), &named("t1"));
    let get = |task| rpc("tasks/pushNotificationConfig/get", json!({"id": "t1", "taskId": task}));
    table.at_body("parse.id_mismatch", get("t2"), &get("t1"));
    let send = |task| {
        let webhook = json!({"taskPushNotificationConfig": {"url": PUBLIC_HOOK, "taskId": task}});
        Wire::Rpc1.send_with(json!({"message": {"taskId": "t1"}, "configuration": webhook}))
    };
    table.at_body("parse.id_mismatch", send("t2"), &send("t1"));
}

fn operations(table: &mut Table) {
    let (send, cancel) = (Wire::Rest1.send("hi"), Message::post("/tasks/t1:cancel", "{}"));
    for body in
        [Wire::Rpc1.send("hi").text(), send.text(), Wire::Rest1.create_webhook(PUBLIC_HOOK).text()]
    {
        table.at_body("parse.operation_mismatch", cancel.clone().bytes(body), &cancel);
    }
    let both = Wire::Rest1.send_with(json!({"method": "CancelTask", "params": {"id": "t1"}}));
    table.at_body("parse.operation_mismatch", both, &send);
    let get = rpc("GetTask", json!({"id": "t1"}));
    table.at_body("parse.operation_mismatch", rpc("GetTask", send.value()), &get);
    table.at_body("parse.envelope", Message::post("/rpc", send.text()), &get);
}
