//! Honest calls in each binding and version, to build cases from.

use crate::http::Message;
use crate::tokens::merged;
use serde_json::{Value, json};

pub const CARD_PATH: &str = "/.well-known/agent-card.json";
pub const PUBLIC_HOOK: &str = "https://hooks.example.com/a2a";

pub fn rpc(method: &str, params: Value) -> Message {
    Message::post(
        "/rpc",
        format!(r#"{{"jsonrpc":"2.0","id":7,"method":"{method}","params":{params}}}"#),
    )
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
}

impl Wire {
    pub const ALL: [Self; 4] = [Self::Rpc1, Self::Rest1, Self::Rpc03, Self::Rest03];

    pub fn text_part(self, text: &str) -> Value {
        match self {
            Self::Rpc03 => json!({"kind": "text", "text": text}),
            _ => json!({"text": text}),
        }
    }

    pub fn file_part(self, url: &str) -> Value {
        match self {
            Self::Rpc1 | Self::Rest1 => json!({"url": url}),
            Self::Rpc03 => json!({"kind": "file", "file": {"uri": url}}),
            Self::Rest03 => json!({"file": {"fileWithUri": url}}),
        }
    }

    pub fn data_part(self, data: Value) -> Value {
        match self {
            Self::Rpc1 | Self::Rest1 => json!({"data": data}),
            Self::Rpc03 => json!({"kind": "data", "data": data}),
            Self::Rest03 => json!({"data": {"data": data}}),
        }
    }

    /// A send with these parts, and `changes` to its parameters.
    pub fn send_parts(self, parts: Vec<Value>, changes: Value) -> Message {
        let message = match self {
            Self::Rpc1 | Self::Rest1 => {
                json!({"messageId": "m1", "role": "ROLE_USER", "parts": parts})
            }
            Self::Rpc03 => {
                json!({"kind": "message", "messageId": "m1", "role": "user", "parts": parts})
            }
            Self::Rest03 => json!({"messageId": "m1", "role": "ROLE_USER", "content": parts}),
        };
        let params = merged(json!({"message": message}), changes);
        match self {
            Self::Rpc1 => rpc("SendMessage", params),
            Self::Rpc03 => rpc("message/send", params),
            Self::Rest1 => Message::post("/message:send", params),
            Self::Rest03 => Message::post("/v1/message:send", params),
        }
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
            Self::Rpc1 | Self::Rest1 => "taskPushNotificationConfig",
            Self::Rpc03 => "pushNotificationConfig",
            Self::Rest03 => "pushNotification",
        };
        self.send_with(json!({"configuration": {field: {"url": url.into()}}}))
    }

    pub fn create_webhook(self, url: impl Into<Value>) -> Message {
        let config = json!({"url": url.into()});
        match self {
            Self::Rpc1 => {
                rpc("CreateTaskPushNotificationConfig", merged(config, json!({"taskId": "t1"})))
            }
            Self::Rest1 => Message::post("/tasks/t1/pushNotificationConfigs", config),
            Self::Rpc03 => rpc(
                "tasks/pushNotificationConfig/set",
                json!({"taskId": "t1", "pushNotificationConfig": config}),
            ),
            Self::Rest03 => Message::post(
                "/v1/tasks/t1/pushNotificationConfigs",
                json!({"parent": "tasks/t1", "config": {"pushNotificationConfig": config}}),
            ),
        }
    }
}
