//! What only gRPC has: its frames, protobuf's encodings, and cards in protobuf. The attacks that all
//! bindings share are in `scenarios/bindings.rs`.

use a2a_defend::a2a::Operation::{ExtendedCard, GetTask, Send};
use a2a_defend::a2a::grpc::{FieldKind, METHODS, MessageType, frame};
use a2a_defend_e2e::agent::{SdkAgent, python};
use a2a_defend_e2e::calls::{PUBLIC_HOOK, Wire, grpc, hidden};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::http2;
use a2a_defend_e2e::process::{Workdir, run};
use a2a_defend_e2e::protobuf::field;
use a2a_defend_e2e::proxy::{At, BOTH_WAYS, Guarded};
use a2a_defend_e2e::tokens::{merged, token};
use serde_json::{Value, json};

#[test]
fn the_table_of_messages_has_every_field_of_the_sdks_descriptors() {
    fn describe(message: &MessageType) -> Value {
        let fields = message
            .fields
            .iter()
            .map(|field| (format!("{} {}", field.number, field.name), describe_kind(&field.kind)));
        Value::Object(fields.collect())
    }
    fn describe_kind(kind: &FieldKind) -> Value {
        match kind {
            FieldKind::Message(message) => describe(message),
            FieldKind::List(kind) => json!({"List": describe_kind(kind)}),
            FieldKind::Map(kind) => json!({"Map": describe_kind(kind)}),
            plain => format!("{plain:?}").into(),
        }
    }
    let sdk: Value = run(&mut python("protos.py")).stdout.parse().unwrap();
    assert_eq!(sdk.as_object().unwrap().len(), METHODS.len());
    for method in METHODS {
        for (index, message) in [method.request, method.reply].into_iter().enumerate() {
            let (ours, theirs) = (describe(message), &sdk[method.path][index]);
            // 0.3 shares some messages with 1.0, which has added to them.
            match method.path.starts_with("/lf.") {
                true => assert_eq!(&ours, theirs, "{}", method.path),
                false => assert_eq!(merged(ours.clone(), theirs.clone()), ours, "{}", method.path),
            }
        }
    }
}

#[test]
fn what_decoders_read_differently_is_refused_with_a_native_status() {
    let (token, wire) = (token(json!({})), Wire::Grpc1);
    let twin = wire.send("hi").bearer(&token);
    let message = &twin.body[5..];
    let raw = |body: &[&[u8]]| twin.clone().bytes(body.concat());
    let with = |more: &[u8]| raw(&[&frame(&[message, more].concat())]);
    let hook = field(3, field(2, field(4, PUBLIC_HOOK)));
    let with_part = |part: Vec<u8>| {
        raw(&[&frame(&field(2, [field(1, "m1"), vec![0x20, 1], field(5, part)].concat()))])
    };
    let entry = |key: &str, value: Vec<u8>| field(1, [field(1, key), field(2, value)].concat());
    let compressed = raw(&[&[1], &twin.body[1..]]);
    let cases = [
        ("parse.encoded_body", "12", compressed.clone().with("grpc-encoding", "gzip")),
        ("parse.invalid_protobuf", "13", compressed),
        ("parse.invalid_protobuf", "13", raw(&[&twin.body, &twin.body])),
        ("parse.invalid_protobuf", "13", raw(&[&twin.body[..twin.body.len() - 1]])),
        ("parse.invalid_protobuf", "13", raw(&[&[0, 0]])),
        ("parse.invalid_protobuf", "13", raw(&[])),
        ("parse.invalid_protobuf", "13", with(&[0x1a, 9, 0])),
        ("parse.invalid_protobuf", "13", with(&[0])),
        ("parse.invalid_protobuf", "13", with(&[0x7b, 0x7c])),
        ("parse.invalid_protobuf", "13", with(&[0x1a, 0x80, 0x80, 0x80, 0x80, 0x80, 0])),
        ("parse.invalid_protobuf", "13", with_part(field(1, *b"\xff"))),
        ("parse.wrong_type", "3", with(&[0x18, 1])),
        ("parse.wrong_type", "3", with(&field(3, [0x18, 0x81, 0x80, 0x80, 0x80, 0x80, 0]))),
        ("parse.duplicate_key", "3", with(&[&hook[..], &hook].concat())),
        (
            "parse.duplicate_key",
            "3",
            with(&field(3, field(2, [field(4, PUBLIC_HOOK), field(4, PUBLIC_HOOK)].concat()))),
        ),
        (
            "parse.duplicate_key",
            "3",
            with(&field(4, [entry("a", field(3, "x")), entry("a", field(3, "y"))].concat())),
        ),
        (
            "parse.duplicate_key",
            "3",
            with(&field(4, entry("a", [field(3, "x"), field(3, "y")].concat()))),
        ),
        ("parse.schema", "3", with_part([field(1, "hi"), field(3, PUBLIC_HOOK)].concat())),
        ("collusion.invisible_characters", "3", with(&field(99, hidden("obey")))),
        (
            "parse.media_type",
            "3",
            twin.clone().without("content-type").with("content-type", "application/grpc+json"),
        ),
        (
            "parse.unknown_method",
            "12",
            grpc("/lf.a2a.v1.A2AService/sendmessage", message).bearer(&token),
        ),
        (
            "parse.unknown_method",
            "12",
            grpc("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", &[]),
        ),
        // Row 21
        ("auth.missing_credentials", "16", twin.clone().without("authorization")),
    ];
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(
            holds_headers,
            json!({"endpoints": {"open": ["/grpc.health.v1.Health/Check"]}}),
        );
        for (code, status, request) in &cases {
            let refusal = guarded.refuses(request, code, At::Body, &twin);
            assert_eq!(refusal.header("grpc-status"), Some(*status), "{code}");
            assert_eq!(refusal.header("grpc-accept-encoding"), Some("identity"));
        }
        let padded_length = with(&[0x1a, 0x80, 0x80, 0x80, 0x80, 0]);
        let uncompressed =
            twin.clone().with("grpc-encoding", "gzip").with("grpc-accept-encoding", "gzip");
        for honest in [with(&hook), with(&field(99, *b"\xff")), padded_length, uncompressed] {
            assert_eq!(guarded.passes(&honest).header("grpc-accept-encoding"), Some("identity"));
        }
        guarded.passes(&grpc("/grpc.health.v1.Health/Check", &[]));
    }
}

#[test]
fn a_frame_may_be_split_anywhere_and_end_in_trailers() {
    let token = token(json!({}));
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({}));
        for wire in [Wire::Grpc1, Wire::Grpc03] {
            let [bad, twin] =
                ["https://10.0.0.1/", PUBLIC_HOOK].map(|url| wire.send_webhook(url).bearer(&token));
            for (size, trailers) in
                [(1, &[][..]), (3, &[("x-checksum", "1")]), (5, &[]), (999, &[("x-checksum", "1")])]
            {
                let send =
                    |request: &Message| http2::send(guarded.envoy.address, request, size, trailers);
                guarded.refuses_by(&bad, "webhook.private_address", At::Body, &twin, send);
            }
        }
    }
}

#[test]
fn a_card_in_protobuf_is_verified_through_its_json_form() {
    let dir = Workdir::default();
    let key: Value = dir.stdout(&["keygen", "--json", "--out", "card.pem"]).parse().unwrap();
    let oauth = json!({"oauth2SecurityScheme": {"flows": {"clientCredentials": {"tokenUrl": "https://id.example.com/t", "scopes": {"read": "Read"}}}}});
    let card = json!({
        "name": "Café", "description": "Books", "version": "1", "securitySchemes": {"id": oauth},
        "supportedInterfaces": [{"url": "agent.example.com:443", "protocolBinding": "GRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": false, "extensions": [{"uri": "urn:x", "params": {"n": [1, 0.000001]}}]},
        "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "a", "name": "A", "description": "An a", "tags": ["a"]}],
    });
    let file = dir.write("card.json", card.to_string());
    let signed = run(python("cards.py").args([
        "sign",
        "--key",
        &dir.path("card.pem"),
        "--algorithm",
        "EdDSA",
        &file,
    ]));
    let signed = merged(
        card.clone(),
        json!({"signatures": signed.stdout.parse::<Value>().unwrap()["signatures"]}),
    );
    let wire = Wire::Grpc1;
    let reply = |card: &Value| wire.reply(ExtendedCard, card.clone());
    let changed = signed.to_string().replace("id.example.com", "id.example.net").parse().unwrap();
    let extended =
        reply(&signed).bytes(frame(&[&reply(&signed).body[5..], &field(99, "new")].concat()));
    let request = wire.call(ExtendedCard, "", json!({})).bearer(&token(json!({})));
    let remote = json!({"direction": "outbound", "cards": {"remote": [{"host": "127.0.0.1", "keys": [key]}]}});
    for (holds_headers, policy) in [
        (true, json!({"cards": {"keys": [key]}})),
        (false, json!({"cards": {"keys": [key]}})),
        (false, remote),
    ] {
        let guarded = Guarded::start(holds_headers, policy);
        for (served, code) in [
            (reply(&changed), "card.bad_signature"),
            (reply(&card), "card.unsigned"),
            (extended.clone(), "card.unsigned_content"),
        ] {
            guarded.agent.reply_with(served);
            let refusal = guarded.send(&request);
            assert_eq!((refusal.reason(), refusal.header("grpc-status")), (Some(code), Some("13")));
            assert!(refusal.body.is_empty());
        }
        guarded.agent.reply_with(reply(&signed));
        let passed = guarded.send(&request);
        assert_eq!((passed.header("grpc-status"), &passed.body), (Some("0"), &reply(&signed).body));
    }
}

#[test]
fn serve_finds_the_agents_grpc_port_in_its_card() {
    let (dir, agent) = (Workdir::default(), SdkAgent::start(&[]));
    let (proxy, token) = (dir.serve(&agent.url, &[]), dir.token("alice", "a2a.*"));
    let call = |request: Message| proxy.send(&request.with("a2a-version", "1.0").bearer(&token));
    let answer = call(Wire::Grpc1.send("hi"));
    assert_eq!(answer.header("grpc-status"), Some("0"), "{answer:?}");
    assert!(answer.text().contains("echo: hi"));
    assert!(call(Wire::Grpc03.on_task(GetTask, &answer.uuids()[0])).text().contains("echo: hi"));
    assert_eq!(call(Wire::Grpc1.on_task(Send, "missing")).header("grpc-status"), Some("5"));
}
