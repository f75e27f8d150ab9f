//! Honest calls in each binding and version, to build cases from.

use crate::http::Message;
use crate::protobuf;
use crate::tokens::merged;
use a2a_defend::a2a::Operation::{self, *};
use a2a_defend::a2a::grpc::{METHODS, Method, frame};
use serde_json::{Value, json};

pub const CARD_PATH: &str = "/.well-known/agent-card.json";
pub const PUBLIC_HOOK: &str = "https://hooks.example.com/a2a";

pub fn rpc(method: &str, params: Value) -> Message {
    Message::post(
        "/rpc",
        format!(r#"{{"jsonrpc":"2.0","id":7,"method":"{method}","params":{params}}}"#),
    )
}

/// A gRPC request whose body is `message` in its frame.
pub fn grpc(path: &str, message: &[u8]) -> Message {
    Message::request("POST", path)
        .with("content-type", "application/grpc")
        .with("te", "trailers")
        .bytes(frame(message))
}

/// Spells ASCII in tag characters, which nothing displays.
pub fn hidden(payload: &str) -> String {
    payload.chars().map(|c| char::from_u32(0xE0000 + c as u32).unwrap()).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Rpc1,
    Rest1,
    Rpc03,
    Rest03,
    Grpc1,
    Grpc03,
}

impl Wire {
    pub const ALL: [Self; 4] = [Self::Rpc1, Self::Rest1, Self::Rpc03, Self::Rest03];
    /// Those of [`Self::ALL`], whose bodies are JSON, and gRPC.
    pub const WITH_GRPC: [Self; 6] =
        [Self::Rpc1, Self::Rest1, Self::Grpc1, Self::Rpc03, Self::Rest03, Self::Grpc03];

    pub fn is_grpc(self) -> bool {
        matches!(self, Self::Grpc1 | Self::Grpc03)
    }

    pub fn is_v1(self) -> bool {
        matches!(self, Self::Rpc1 | Self::Rest1 | Self::Grpc1)
    }

    pub fn method(self, operation: Operation) -> &'static Method {
        let is_it = |method: &&Method| {
            method.operation == operation && method.path.starts_with("/lf.") == self.is_v1()
        };
        METHODS.iter().find(is_it).unwrap()
    }

    /// A call with these parameters. `task` goes into a REST path.
    pub fn call(self, operation: Operation, task: &str, params: Value) -> Message {
        let webhooks = format!("/tasks/{task}/pushNotificationConfigs");
        let (name_03, verb, path) = match operation {
            Send => ("message/send", "POST", "/message:send".to_owned()),
            Stream => ("message/stream", "POST", "/message:stream".to_owned()),
            GetTask => ("tasks/get", "GET", format!("/tasks/{task}")),
            Cancel => ("tasks/cancel", "POST", format!("/tasks/{task}:cancel")),
            Subscribe => ("tasks/resubscribe", "POST", format!("/tasks/{task}:subscribe")),
            SetWebhook => ("tasks/pushNotificationConfig/set", "POST", webhooks),
            GetWebhook => ("tasks/pushNotificationConfig/get", "GET", webhooks + "/w1"),
            ListWebhooks => ("tasks/pushNotificationConfig/list", "GET", webhooks),
            DeleteWebhook => ("tasks/pushNotificationConfig/delete", "DELETE", webhooks + "/w1"),
            ListTasks => ("tasks/list", "GET", "/tasks".to_owned()),
            ExtendedCard => {
                ("agent/getAuthenticatedExtendedCard", "GET", "/extendedAgentCard".to_owned())
            }
            PublicCard | Preflight => panic!("{operation} is no call"),
        };
        let path = if self.is_v1() { path } else { format!("/v1{path}") };
        match self {
            Self::Rpc1 => {
                rpc(Self::Grpc1.method(operation).path.rsplit('/').next().unwrap(), params)
            }
            Self::Rpc03 => rpc(name_03, params),
            Self::Grpc1 | Self::Grpc03 => {
                let method = self.method(operation);
                grpc(method.path, &protobuf::encode(method.request, &params))
            }
            Self::Rest1 | Self::Rest03 if operation.needs_body() => Message::post(&path, params),
            Self::Rest1 | Self::Rest03 => Message::request(verb, &path),
        }
    }

    /// An operation on a task. A new webhook is [`PUBLIC_HOOK`].
    pub fn on_task(self, operation: Operation, task: &str) -> Message {
        let name = format!("tasks/{task}");
        let params = match (self, operation) {
            (_, SetWebhook) => return self.create_webhook_on(task, PUBLIC_HOOK),
            (_, Send | Stream) => {
                return self.message(
                    operation,
                    vec![self.text_part("hi")],
                    json!({"message": {"taskId": task}}),
                );
            }
            (Self::Grpc03, ListWebhooks) => json!({"parent": name}),
            (Self::Grpc03, GetWebhook | DeleteWebhook) => {
                json!({"name": name + "/pushNotificationConfigs/w1"})
            }
            (Self::Grpc03, _) => json!({"name": name}),
            (Self::Rpc03, GetWebhook | DeleteWebhook) => {
                json!({"id": task, "pushNotificationConfigId": "w1"})
            }
            (Self::Rpc03, _) | (_, GetTask | Cancel | Subscribe) => json!({"id": task}),
            (_, ListWebhooks) => json!({"taskId": task}),
            _ => json!({"taskId": task, "id": "w1"}),
        };
        self.call(operation, task, params)
    }

    pub fn text_part(self, text: &str) -> Value {
        match self {
            Self::Rpc03 => json!({"kind": "text", "text": text}),
            _ => json!({"text": text}),
        }
    }

    pub fn file_part(self, url: &str) -> Value {
        match self {
            Self::Rpc1 | Self::Rest1 | Self::Grpc1 => json!({"url": url}),
            Self::Rpc03 => json!({"kind": "file", "file": {"uri": url}}),
            Self::Rest03 | Self::Grpc03 => json!({"file": {"fileWithUri": url}}),
        }
    }

    pub fn data_part(self, data: Value) -> Value {
        match self {
            Self::Rpc1 | Self::Rest1 | Self::Grpc1 => json!({"data": data}),
            Self::Rpc03 => json!({"kind": "data", "data": data}),
            Self::Rest03 | Self::Grpc03 => json!({"data": {"data": data}}),
        }
    }

    /// A send with these parts, and `changes` to its parameters.
    pub fn send_parts(self, parts: Vec<Value>, changes: Value) -> Message {
        self.message(Send, parts, changes)
    }

    pub fn stream(self, text: &str) -> Message {
        self.message(Stream, vec![self.text_part(text)], json!({}))
    }

    fn message(self, operation: Operation, parts: Vec<Value>, changes: Value) -> Message {
        let message = match self {
            Self::Rpc1 | Self::Rest1 | Self::Grpc1 => {
                json!({"messageId": "m1", "role": "ROLE_USER", "parts": parts})
            }
            Self::Rpc03 => {
                json!({"kind": "message", "messageId": "m1", "role": "user", "parts": parts})
            }
            Self::Rest03 | Self::Grpc03 => {
                json!({"messageId": "m1", "role": "ROLE_USER", "content": parts})
            }
        };
        self.call(operation, "", merged(json!({"message": message}), changes))
    }

    pub fn send_with(self, changes: Value) -> Message {
        self.send_parts(vec![self.text_part("hi")], changes)
    }

    pub fn send_part(self, part: Value) -> Message {
        self.send_parts(vec![part], json!({}))
    }

    pub fn send(self, text: &str) -> Message {
        self.send_part(self.text_part(text))
    }

    pub fn send_webhook(self, url: impl Into<Value>) -> Message {
        let field = match self {
            Self::Rpc1 | Self::Rest1 | Self::Grpc1 => "taskPushNotificationConfig",
            Self::Rpc03 => "pushNotificationConfig",
            Self::Rest03 | Self::Grpc03 => "pushNotification",
        };
        self.send_with(json!({"configuration": {field: {"url": url.into()}}}))
    }

    pub fn create_webhook(self, url: impl Into<Value>) -> Message {
        self.create_webhook_on("t1", url)
    }

    fn create_webhook_on(self, task: &str, url: impl Into<Value>) -> Message {
        let config = json!({"url": url.into()});
        let params = match self {
            Self::Rpc1 | Self::Grpc1 => merged(config, json!({"taskId": task})),
            Self::Rest1 => config,
            Self::Rpc03 => json!({"taskId": task, "pushNotificationConfig": config}),
            Self::Rest03 | Self::Grpc03 => {
                json!({"parent": format!("tasks/{task}"), "config": {"pushNotificationConfig": config}})
            }
        };
        self.call(SetWebhook, task, params)
    }
}
