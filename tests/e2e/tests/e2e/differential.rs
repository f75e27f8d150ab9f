//! The filter and the live Python SDK read every request that passes in the same way.

use a2a_defend::a2a::Operation::*;
use a2a_defend::a2a::grpc::frame;
use a2a_defend::chain::{Direction, Entry};
use a2a_defend_e2e::agent::SdkAgent;
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::proxy::{Envoy, bootstrap_with, summary};
use a2a_defend_e2e::tokens::{policy, token};
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::HashMap;

/// The agent has no sender and fetches nothing, so no address here is ever dialled. The two have one
/// length, so that one can replace the other in protobuf.
const PUBLIC: &str = "https://ok.example.com/";
const PRIVATE: &str = "https://10.100.100.100/";

const PIECES: &[&str] = &[
    "",
    " ",
    "\"",
    ",",
    ":",
    "/",
    "%2F",
    "%3A",
    "\\u0061",
    "_",
    "A",
    "null",
    "[]",
    "{}",
    "\0",
    "\n",
    ":cancel",
    "tasks/",
    "/v1",
    "?id=other",
    "?taskId=other",
    "\"id\":\"other\",",
    "\"task_id\":\"other\",",
    "\"name\":\"tasks/other\",",
    "\"parent\":\"tasks/other\",",
    "\"method\":\"CancelTask\",",
    "\"url\":\"https://ok.example.com/\",",
    "\"uri\":\"https://ok.example.com/\",",
    "\"push_notification_config\":{\"url\":\"https://ok.example.com/\"},",
    "\"pushNotification\":{\"url\":\"https://ok.example.com/\"},",
    "\"request\":{},",
    "\x12\x05other",
    "\x1a\x05other",
    "\x0a\x07tasks/o",
];

fn generate(random: &mut Rng) -> (Wire, Message) {
    let wire = *random.choice(&Wire::WITH_GRPC).unwrap();
    let task = *random.choice(&["t1", "a.b-c", "T:1"]).unwrap();
    let operations =
        [Send, Stream, GetTask, Cancel, Subscribe, GetWebhook, ListWebhooks, DeleteWebhook];
    let request = match random.u8(..6) {
        0 => wire.send_webhook(PUBLIC),
        1 => wire.create_webhook(PUBLIC),
        2 => wire.send_parts(
            vec![wire.text_part("hi"), wire.file_part(PUBLIC)],
            json!({"message": {"taskId": task}}),
        ),
        _ => wire.on_task(*random.choice(&operations).unwrap(), task),
    };
    (wire, request)
}

fn mutate(wire: Wire, mut request: Message, random: &mut Rng) -> Message {
    let piece = random.choice(PIECES).unwrap().as_bytes();
    if request.body.is_empty() || (!wire.is_grpc() && random.u8(..8) == 0) {
        let (method, mut path) = (request.method().to_owned(), request.path().to_owned());
        let printable =
            piece.iter().filter(|byte| byte.is_ascii_graphic()).map(|&byte| char::from(byte));
        let at = if random.bool() { path.len() } else { random.usize(1..=path.len()) };
        path.insert_str(at, &printable.collect::<String>());
        request.start = Message::request(&method, &path).start;
        return request;
    }
    let mut body = request.body.split_off(if wire.is_grpc() { 5 } else { 0 });
    // Half of the changes go where a member or a field can begin.
    let starts: Vec<usize> = (1..=body.len())
        .filter(|&at| body[at - 1] == b'{' || (wire.is_grpc() && at == body.len()))
        .collect();
    let (at, removed) = match random.choice(&starts).filter(|_| random.bool()) {
        Some(&at) => (at, 0),
        None => (random.usize(..=body.len()), random.usize(..3)),
    };
    body.splice(at..(at + removed).min(body.len()), piece.iter().copied());
    request.bytes(if wire.is_grpc() { frame(&body) } else { body })
}

/// What the agent says that it saw, if the request got as far as its handler.
fn testimony(reply: &Message) -> Option<Value> {
    let text = reply.text() + reply.header("grpc-message").unwrap_or_default();
    let hex = text.split_once("saw:")?.1.split_once('.')?.0.as_bytes();
    let bytes =
        hex.chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap());
    serde_json::from_slice(&bytes.collect::<Vec<_>>()).ok()
}

#[test]
fn the_agent_sees_the_operation_task_and_urls_that_the_filter_saw() {
    let agent = SdkAgent::start(&["--witness"]);
    let policy = policy(json!({"tasks": {"ownership": "agent"}}));
    let mut config = bootstrap_with(&policy, &agent.url, &["--grpc-upstream", &agent.grpc_url]);
    config.pointer_mut(a2a_defend_e2e::proxy::MANAGER).unwrap()["route_config"]["virtual_hosts"][0]["routes"].as_array_mut().unwrap().insert(
        0,
        json!({"match": {"path": "/rpc"}, "route": {"cluster": "agent", "prefix_rewrite": "/echo/rpc"}}),
    );
    let mut envoy = Envoy::start(config, 1);
    let (mut random, mut witnessed, mut urls) = (Rng::with_seed(9), HashMap::new(), 0);
    for round in 0..4000 {
        let (wire, request) = generate(&mut random);
        let request = (0..round % 3).fold(request, |request, _| mutate(wire, request, &mut random));
        let request = request.with("a2a-version", if wire.is_v1() { "1.0" } else { "0.3" });
        let id = round.to_string();
        let Some(seen) =
            testimony(&envoy.send(&request.clone().bearer(&token(json!({"jti": id})))))
        else {
            continue;
        };
        for url in seen["urls"].as_array().unwrap().iter().map(|url| url.as_str().unwrap()) {
            assert!(
                a2a_defend::checks::webhook::check_webhook(url, &Default::default()).is_ok()
                    || !url.starts_with("http"),
                "{url}"
            );
        }
        // The filter read each place where the agent found a URL, if it refuses a private one there.
        let places =
            (0..request.body.len()).filter(|&at| request.body[at..].starts_with(PUBLIC.as_bytes()));
        for at in places.filter(|_| seen["urls"] != json!([])) {
            let mut probe = request.clone();
            probe.body[at..at + PRIVATE.len()].copy_from_slice(PRIVATE.as_bytes());
            let seen = testimony(&envoy.send(&probe.bearer(&token(json!({})))));
            assert!(
                !seen.unwrap_or_default().to_string().contains(PRIVATE),
                "{}",
                summary(&request)
            );
            urls += 1;
        }
        witnessed.insert(id, (seen, request));
    }
    let is_request = |entry: &Entry<'_>| entry.direction == Direction::Request;
    let is_witnessed = |entry: &Entry<'_>| {
        is_request(entry) && entry.token_id.as_deref().is_some_and(|id| witnessed.contains_key(id))
    };
    let records = envoy.records_when(|records| {
        records.iter().filter(|record| is_witnessed(&record.entry)).count() == witnessed.len()
    });
    for entry in records.iter().map(|record| &record.entry).filter(|entry| is_witnessed(entry)) {
        let (seen, request) = &witnessed[entry.token_id.as_deref().unwrap()];
        // The SDK serves a 0.3 read that names no webhook from the list. One action covers both.
        let is_read_from_list = seen["operation"] == "push.list"
            && request.text().contains("tasks/pushNotificationConfig/get")
            && entry.operation.as_deref() == Some("push.get");
        assert!(
            is_read_from_list || entry.operation.as_deref() == seen["operation"].as_str(),
            "{seen} {}",
            summary(request)
        );
        // The filter reads the ids of every version, and so may check one that the agent ignores.
        let task = seen["task"].as_str().unwrap();
        assert!(
            task.is_empty() || entry.task_id == Some(Entry::id(task)),
            "{task:?}: {entry:?} {}",
            summary(request)
        );
    }
    assert!(witnessed.len() > 1500 && urls > 500, "{} requests, {urls} URLs", witnessed.len());
}
