//! Methods, paths, queries and headers.

use super::{Table, anonymous};
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::Message;

pub fn add(table: &mut Table) {
    paths(table);
    queries(table);
    headers(table);
    unauthenticated_routes(table);
}

fn paths(table: &mut Table) {
    let (get, send) = (Message::get("/tasks/t1"), Wire::Rest1.send("hi"));
    let send_to = |path: &str| Message::post(path, send.text());
    for path in [
        "/",
        "/admin",
        "/rpc",
        "/message:send",
        "/a/b/tasks/t1",
        "/TASKS/t1",
        "/Tasks/tasks",
        "/tasks/t1/x",
        "/V1/tasks/t1",
    ] {
        table.at_headers("parse.unknown_path", Message::get(path), &get);
    }
    for method in ["PUT", "PATCH", "DELETE", "POST"] {
        table.at_headers("parse.unknown_path", Message::request(method, "/tasks/t1"), &get);
    }
    for path in [
        "/MESSAGE:SEND",
        "/message%3Asend",
        "/acme/v1/message:send",
        "/RPC",
        "/docs/MESSAGE:SEND",
        "/docs/message%3Asend",
    ] {
        table.at_headers("parse.unknown_path", send_to(path), &send);
    }
    for path in [
        "//tasks/t1",
        "/x/../tasks/t1",
        "/./tasks/t1",
        "/tasks/%2e%2e",
        "/%74asks/t1",
        "/tasks/a%2Fb",
        "/tasks/a%5Cb",
        "/tasks/a%252Fb",
        "/tasks/t1;x=1",
        "/tasks/t1%00",
        "/tasks/t%ff",
        "/tasks/t%z",
        "/tasks/t1%3Asubscribe",
        "/tasks/t1:SUBSCRIBE",
        "/tasks/t1:cancel",
        "/tasks/extendedagentcard",
        "/tasks/tasks/pushNotificationConfigs",
        "/AGENTS/a/tasks/t1",
        "/docs/../tasks/t1",
    ] {
        table.at_headers("parse.ambiguous_path", Message::get(path), &get);
    }
    for path in [
        "/acme/message:send",
        "/agents/a/message:send",
        "/agents/a/acme/message:stream",
        "/message:send/",
        "/message/send",
        "/v1/message:send",
    ] {
        table.passes(send_to(path));
    }
    for path in [
        "/tasks/urn%3Auuid%3A1",
        "/tasks/urn:uuid:1",
        "/tasks/caf%C3%A9",
        "/v1/tasks",
        "/tasks/t1/subscribe",
        "/tasks/t1/push-configs/c",
    ] {
        table.passes(Message::get(path));
    }
    table.passes(Message::post("/rpc/", Wire::Rpc1.send("hi").text()));
    table.passes(Message::post("/", Wire::Rpc03.send("hi").text()));
}

fn queries(table: &mut Table) {
    let get = Message::get("/acme/tasks/t1?historyLength=2&tenant=acme&id=t1&trace=a.b");
    for (code, query) in [
        ("parse.id_mismatch", "id=t2"),
        ("parse.id_mismatch", "tenant=other"),
        ("parse.id_mismatch", "name=tasks/t2"),
        ("parse.duplicate_key", "tenant=acme&tenant=acme"),
        ("parse.duplicate_key", "historyLength=1&history_length=2"),
        ("parse.ambiguous_field", "Tenant=other"),
        ("parse.ambiguous_field", "tenant[]=other"),
        ("parse.ambiguous_field", "%5Btenant%5D=other"),
        ("parse.ambiguous_field", "_method=DELETE"),
        ("parse.ambiguous_path", "a=1;tenant=other"),
    ] {
        table.at_headers(code, Message::get(&format!("/acme/tasks/t1?{query}")), &get);
    }
    let create = Wire::Rest03.create_webhook("https://hooks.example.com/");
    let in_query = |query| Message::post(&format!("{}?{query}", create.path()), create.text());
    table.at_headers(
        "parse.ambiguous_field",
        in_query("config.push_notification_config.url=x"),
        &create,
    );
    table.at_body("webhook.private_address", in_query("url=https://127.0.0.1/"), &create);
}

fn headers(table: &mut Table) {
    for wire in Wire::ALL {
        let send = wire.send("hi");
        let typed = |value: &str| send.clone().without("content-type").with("content-type", value);
        for value in [
            "text/plain",
            "application/json; charset=utf-7",
            "application/json;charset=\"utf-16\"",
            "application/jsonx",
            "application/json; x=\"; charset=utf-7\"",
        ] {
            table.at_headers("parse.media_type", typed(value), &send);
        }
        table.at_headers("parse.media_type", send.clone().without("content-type"), &send);
        // Row 13
        for value in [
            "Application/JSON",
            "application/a2a+json",
            "application/json; Charset=UTF-8",
            "application/json;v=1",
        ] {
            table.passes(typed(value));
        }
        // Row 11
        for name in ["content-encoding", "content_encoding"] {
            table.at_headers(
                "parse.encoded_body",
                send.clone().with(name, "gzip"),
                &send.clone().with(name, "identity"),
            );
        }
        for name in
            ["x-http-method-override", "x_http_method_override", "x-original-url", "content_type"]
        {
            table.at_headers("parse.ambiguous_header", send.clone().with(name, "DELETE"), &send);
        }
        table.at_headers("parse.media_type", typed("application/grpc"), &send);
        // Row 20
        table.passes(send.clone().with("x-note", *b"\xff\xfe"));
        table.at_headers(
            "parse.media_type",
            send.clone().without("content-type").with("content-type", *b"\xff"),
            &send,
        );
        table.at_headers(
            "auth.missing_credentials",
            send.clone().with("authorization", *b"Bearer \xff"),
            &send,
        );
        table.passes(send.clone().with("a2a-version", "9.9"));
    }
    let get = Message::get("/tasks/t1");
    table.at_headers(
        "parse.unexpected_body",
        get.clone().json(r#"{"id":"t2"}"#),
        &get.clone().with("content-type", "application/json"),
    );
    let twice = get.clone().with("x-a2a-capability", "a").with("x-a2a-capability", "b");
    table.at_headers("parse.ambiguous_header", twice, &get);
}

fn unauthenticated_routes(table: &mut Table) {
    // Row 12
    let options = || anonymous(Message::request("OPTIONS", "/rpc"));
    let preflight = options()
        .with("origin", "https://app.example.com")
        .with("access-control-request-method", "POST");
    table.at_headers("parse.unknown_path", options(), &preflight);
    table.at_headers(
        "parse.unknown_path",
        options().with("origin", "https://app.example.com"),
        &preflight,
    );
    table.at_headers(
        "parse.unexpected_body",
        preflight.clone().json(Wire::Rpc1.send("hi").text()),
        &preflight,
    );
    let posing = Message { headers: preflight.headers.clone(), ..Message::get("/tasks/t1") };
    table.at_headers("auth.missing_credentials", posing, &preflight);

    let open = |path| anonymous(Message::get(path));
    table.passes(open("/.well-known/jwks.json"));
    for path in [
        "/healthz/x",
        "/healthzz",
        "/docsx/a",
        "/docs/TASKS/t1",
        "/.well-known/AGENT.json",
        "/tasks/.well-known/agent.json",
    ] {
        table.at_headers("parse.unknown_path", open(path), &open("/healthz"));
    }
    table.at_headers(
        "auth.missing_credentials",
        open("/docs/tasks/t1"),
        &open("/docs/guide/intro.html"),
    );
    table.at_headers(
        "auth.missing_credentials",
        open("/tasks/t1?x=/.well-known/agent.json"),
        &open("/.well-known/agent.json"),
    );
    table.at_headers(
        "parse.unknown_path",
        anonymous(Message::post("/.well-known/agent.json", "{}")),
        &open("/healthz?full=1"),
    );
}
