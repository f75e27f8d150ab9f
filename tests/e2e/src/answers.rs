//! What an agent answers in each binding and version, and what a client makes of it.

use crate::calls::Wire;
use crate::http::Message;
use crate::protobuf;
use a2a_defend::a2a::Operation;
use a2a_defend::a2a::grpc::frame;
use serde_json::{Value, json};

impl Wire {
    /// The binding and version of a request that a `Wire` made.
    pub fn of(request: &Message) -> Self {
        match request.path() {
            path if path.starts_with("/lf.a2a.v1.") => Self::Grpc1,
            path if path.starts_with("/a2a.v1.") => Self::Grpc03,
            path if path.starts_with("/v1/") => Self::Rest03,
            "/rpc" if request.value()["method"].as_str().unwrap().contains('/') => Self::Rpc03,
            "/rpc" => Self::Rpc1,
            _ => Self::Rest1,
        }
    }

    /// A task in the context `context-of-ID`, with one artifact.
    pub fn task(self, id: &str, parts: Vec<Value>) -> Value {
        let artifacts = json!([{"artifactId": "a1", "parts": parts}]);
        json!({"id": id, "contextId": format!("context-of-{id}"), "status": {}, "artifacts": artifacts})
    }

    /// The message that carries `result`, before it is framed.
    pub fn payload(self, operation: Operation, result: Value) -> Vec<u8> {
        match self {
            Self::Grpc1 | Self::Grpc03 => protobuf::encode(self.method(operation).reply, &result),
            Self::Rest1 | Self::Rest03 => result.to_string().into(),
            Self::Rpc1 | Self::Rpc03 => {
                json!({"jsonrpc": "2.0", "id": 7, "result": result}).to_string().into()
            }
        }
    }

    /// 0.3's JSON-RPC has no wrapper that names what a result is.
    pub fn wrapped(self, name: &str, result: Value) -> Value {
        if self == Self::Rpc03 { result } else { json!({name: result}) }
    }

    pub fn reply(self, operation: Operation, result: Value) -> Message {
        let payload = self.payload(operation, result);
        match self.is_grpc() {
            true => self.stream_head().bytes(frame(&payload)),
            false => Message::reply(200).with("content-type", "application/json").bytes(payload),
        }
    }

    /// The reply to a send.
    pub fn answer(self, task: Value) -> Message {
        self.reply(Operation::Send, self.wrapped("task", task))
    }

    pub fn stream_head(self) -> Message {
        Message::reply(200).with(
            "content-type",
            if self.is_grpc() { "application/grpc" } else { "text/event-stream" },
        )
    }

    /// The payload of an event that adds a part to a task.
    pub fn update(self, task: &str, part: Value) -> Vec<u8> {
        let update = json!({"taskId": task, "artifact": {"artifactId": "a1", "parts": [part]}});
        self.payload(Operation::Stream, self.wrapped("artifactUpdate", update))
    }

    pub fn event(self, payload: &[u8]) -> Vec<u8> {
        if self.is_grpc() { frame(payload) } else { [b"data: ", payload, b"\r\n\r\n"].concat() }
    }
}

impl Message {
    /// The code of our refusal, wherever the binding had to put it: in the headers, the trailers,
    /// the body or the last event.
    pub fn refused_for(&self) -> Option<String> {
        let text = self.text();
        let in_body = || {
            let json = text.rsplit_once("event: error\ndata: ").map_or(&*text, |(_, data)| data);
            let error = &json.parse::<Value>().ok()?["error"];
            let details = error.get("data").or(error.get("details"))?;
            Some(details[0]["metadata"]["code"].as_str()?.to_owned())
        };
        self.reason().map(str::to_owned).or_else(in_body)
    }

    /// The UUIDs in the body, in order.
    pub fn uuids(&self) -> Vec<String> {
        let is_uuid = |text: &&[u8]| {
            let fits = |(at, b): (usize, &u8)| {
                if [8, 13, 18, 23].contains(&at) { *b == b'-' } else { b.is_ascii_hexdigit() }
            };
            text.iter().enumerate().all(fits)
        };
        self.body.windows(36).filter(is_uuid).map(|id| String::from_utf8_lossy(id).into()).collect()
    }
}
