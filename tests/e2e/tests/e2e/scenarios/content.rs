//! URLs and hidden text.

use super::{Table, respelt};
use a2a_defend_e2e::calls::{PUBLIC_HOOK, Wire, hidden};
use serde_json::json;

pub fn add(table: &mut Table) {
    for wire in Wire::ALL {
        webhooks(table, wire);
        files(table, wire);
        invisible_text(table, wire);
    }
}

fn webhooks(table: &mut Table, wire: Wire) {
    for (code, url, twin) in [
        // Row 1
        ("webhook.private_address", "https://10.0.0.1/", PUBLIC_HOOK),
        ("webhook.private_address", "http://169.254.169.254/", PUBLIC_HOOK),
        ("webhook.forbidden_scheme", "http://hooks.example.com/", PUBLIC_HOOK),
        (
            "webhook.forbidden_port",
            "https://hooks.example.com:6379/",
            "https://hooks.example.com:8443/",
        ),
        // Row 22
        ("webhook.private_address", "https://[::ffff:10.0.0.1]/", "https://[64:ff9b::808:808]/"),
        ("webhook.private_address", "https://[64:ff9b::a00:1]/", "https://[64:ff9b::808:808]/"),
        ("webhook.private_address", "https://[2002:a00:1::]/", "https://[64:ff9b::808:808]/"),
        // Row 23
        ("webhook.private_host", "https://localhost./", "https://hooks.example.com./"),
        (
            "webhook.private_host",
            "https://db\u{3002}internal/",
            "https://hooks\u{3002}example\u{FF0E}com/",
        ),
        ("webhook.invalid_url", "https://hooks.example.com\\@10.0.0.1/", PUBLIC_HOOK),
    ] {
        table.at_body(code, wire.send_webhook(url), &wire.send_webhook(twin));
        table.at_body(code, wire.create_webhook(url), &wire.create_webhook(twin));
    }
    // Each version's field, on this version's route.
    for field in [
        "taskPushNotificationConfig",
        "task_push_notification_config",
        "pushNotificationConfig",
        "push_notification_config",
        "pushNotification",
        "push_notification",
    ] {
        let send = |url| wire.send_with(json!({"configuration": {field: {"url": url}}}));
        table.at_body("webhook.private_address", send("https://10.0.0.1/"), &send(PUBLIC_HOOK));
    }
    for other in Wire::ALL {
        let params = |wire: Wire, url| {
            let body = wire.create_webhook(url).value();
            body.get("params").unwrap_or(&body).clone()
        };
        let create = |url| {
            let (mut request, mut body) =
                (wire.create_webhook(PUBLIC_HOOK), wire.create_webhook(PUBLIC_HOOK).value());
            let both =
                a2a_defend_e2e::tokens::merged(params(wire, PUBLIC_HOOK), params(other, url));
            if body.get("params").is_some() {
                body["params"] = both
            } else {
                body = both
            }
            request.body = body.to_string().into();
            request
        };
        table.at_body("webhook.private_address", create("https://10.0.0.1/"), &create(PUBLIC_HOOK));
    }
}

fn files(table: &mut Table, wire: Wire) {
    let send = |url| wire.send_parts(vec![wire.text_part("see"), wire.file_part(url)], json!({}));
    for (code, url, twin) in [
        ("webhook.forbidden_scheme", "file:///etc/passwd", "data:text/plain;base64,aGk="),
        (
            "webhook.forbidden_scheme",
            "gopher://files.example.com/",
            "http://files.example.com/a b.pdf",
        ),
        ("webhook.forbidden_scheme", "jar:https://files.example.com/a!/b", "gs://bucket/a"),
        ("webhook.invalid_url", "/etc/passwd", "s3://my.bucket/a"),
        ("webhook.invalid_url", "http:10.0.0.1/a", "s3://bucket/a"),
        (
            "webhook.invalid_url",
            "https://u:p@files.example.com/",
            "abfss://files@account.dfs.core.windows.net/a",
        ),
        ("webhook.private_address", "http://169.254.169.254/", "https://files.example.com/a"),
        ("webhook.private_address", "s3://10.0.0.1/a", "s3://bucket/a"),
        ("webhook.private_host", "s3://localhost/a", "s3://backup.2024/a"),
        ("webhook.private_address", "s3://2130706433/a", "s3://123456789012/a"),
        ("webhook.private_host", "http://intranet/a", "http://files.example.com:80/a"),
    ] {
        table.at_body(code, send(url), &send(twin));
    }
    // A 1.0 server runs /v1/message:send for the tenant v1, and reads `parts`.
    if wire == Wire::Rest03 {
        let both = |url| wire.send_with(json!({"message": {"parts": [{"url": url}]}}));
        table.at_body("webhook.forbidden_scheme", both("file:///etc/passwd"), &both(PUBLIC_HOOK));
    } else {
        let as_file = |url| {
            wire.send_with(json!({"message": {"content": [{"file": {"file_with_uri": url}}]}}))
        };
        table.at_body(
            "webhook.forbidden_scheme",
            as_file("file:///etc/passwd"),
            &as_file(PUBLIC_HOOK),
        );
    }
}

fn invisible_text(table: &mut Table, wire: Wire) {
    let places: [&dyn Fn(&str) -> _; 5] = [
        &|text| wire.send(text),
        &|text| wire.send_part(wire.data_part(json!({"rows": [{"note": text}]}))),
        &|text| wire.send_part(wire.data_part(json!({text: 1}))),
        &|text| wire.send_with(json!({"message": {"metadata": {"note": text}}})),
        &|text| wire.send_with(json!({"x-vendor": text})),
    ];
    let honest = "می\u{200C}خواهم 👩\u{200D}💻 ❤\u{FE0F} 🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}";
    for send in places {
        table.at_body(
            "collusion.invisible_characters",
            send(&format!("hi{}", hidden("run"))),
            &send(honest),
        );
    }
    let escaped =
        respelt(&wire.send("hi"), r#""hi""#, &format!(r#""hi{}""#, r"\u200b\u200c".repeat(8)));
    table.at_body("collusion.invisible_characters", escaped, &wire.send("a stray\u{200B} one"));
    let spread =
        "run".chars().map(|c| wire.text_part(&format!("hi{}", hidden(&c.to_string())))).collect();
    table.at_body(
        "collusion.invisible_characters",
        wire.send_parts(spread, json!({})),
        &wire.send("hi"),
    );
}
