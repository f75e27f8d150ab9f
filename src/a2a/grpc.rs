//! The gRPC binding: its methods and frames.

use super::protobuf::View;
use super::protobuf::messages::*;
use super::shape::Scope;
use super::{Binding, Dialect, Operation, Reader, schema};
use crate::json::Location;
use crate::{Code, Finding};

pub use super::protobuf::{Field, Kind as FieldKind, MessageType, Presence};

/// A flag for compression, and the length.
pub(crate) const PREFIX_BYTES: usize = 5;

/// A method of either service.
#[derive(Debug)]
pub struct Method {
    /// The HTTP/2 path.
    pub path: &'static str,
    /// What it does.
    pub operation: Operation,
    /// What it takes.
    pub request: &'static MessageType,
    /// What it returns, once or as a stream.
    pub reply: &'static MessageType,
    pub(super) dialect: Dialect,
}

macro_rules! methods {
    ($($service:literal $dialect:ident { $($name:literal: $operation:ident $request:ident $reply:ident;)* })*) => {
        /// The methods of A2A 1.0 and 0.3.
        pub static METHODS: &[Method] = &[$($(Method {
            path: concat!("/", $service, "/", $name),
            operation: Operation::$operation,
            request: &$request,
            reply: &$reply,
            dialect: Dialect::$dialect,
        },)*)*];
    };
}

methods! {
    "lf.a2a.v1.A2AService" V1 {
        "SendMessage": Send SEND ANSWER;
        "SendStreamingMessage": Stream SEND EVENT;
        "GetTask": GetTask GET_TASK TASK;
        "ListTasks": ListTasks LIST_TASKS TASKS;
        "CancelTask": Cancel CANCEL TASK;
        "SubscribeToTask": Subscribe SUBSCRIBE EVENT;
        "CreateTaskPushNotificationConfig": SetWebhook WEBHOOK WEBHOOK;
        "GetTaskPushNotificationConfig": GetWebhook ONE_WEBHOOK WEBHOOK;
        "ListTaskPushNotificationConfigs": ListWebhooks LIST_WEBHOOKS WEBHOOKS;
        "DeleteTaskPushNotificationConfig": DeleteWebhook ONE_WEBHOOK EMPTY;
        "GetExtendedAgentCard": ExtendedCard GET_CARD CARD;
    }
    "a2a.v1.A2AService" Rest03 {
        "SendMessage": Send SEND_03 ANSWER_03;
        "SendStreamingMessage": Stream SEND_03 EVENT_03;
        "GetTask": GetTask GET_TASK_03 TASK_03;
        "CancelTask": Cancel NAME_03 TASK_03;
        "TaskSubscription": Subscribe NAME_03 EVENT_03;
        "CreateTaskPushNotificationConfig": SetWebhook CREATE_WEBHOOK_03 WEBHOOK_03;
        "GetTaskPushNotificationConfig": GetWebhook NAME_03 WEBHOOK_03;
        "ListTaskPushNotificationConfig": ListWebhooks LIST_WEBHOOKS_03 WEBHOOKS_03;
        "DeleteTaskPushNotificationConfig": DeleteWebhook NAME_03 EMPTY;
        "GetAgentCard": ExtendedCard EMPTY CARD_03;
    }
}

impl Method {
    /// The method at a path.
    pub fn at(path: &[u8]) -> Option<&'static Self> {
        METHODS.iter().find(|method| method.path.as_bytes() == path)
    }

    /// Reads a request's message into the reader's call.
    pub(crate) fn read_request<'de>(
        &self,
        message: &'de [u8],
        reader: &mut Reader<'_, 'de>,
    ) -> Result<(), Finding> {
        reader.scope = Scope::of(Binding::Grpc, self.dialect, self.operation);
        let read = reader.value(View::of(self.request, message), &schema::BODY, &Location::Root, 0);
        read.map(drop).map_err(|error| reader.take_failure().unwrap_or_else(|| error.into()))
    }
}

/// The length of the frame that begins with `prefix`.
pub(crate) fn frame_bytes([_, length @ ..]: [u8; PREFIX_BYTES]) -> usize {
    (u32::from_be_bytes(length) as usize).saturating_add(PREFIX_BYTES)
}

/// The message of a body that is exactly one frame. `is_encoded`: `grpc-encoding` names a codec.
pub(crate) fn only_message(body: &[u8], is_encoded: bool) -> Result<&[u8], Finding> {
    let invalid = |why| Err(Code::InvalidProtobuf.because(why));
    match body.split_first_chunk::<PREFIX_BYTES>() {
        // gRPC's compression.md: UNIMPLEMENTED for a codec that we lack, INTERNAL for none at all.
        Some(([1, ..], _)) if is_encoded => {
            Err(Code::EncodedBody.because("the message is compressed"))
        }
        Some(([1..=255, ..], _)) => invalid("the frame has a flag that the headers do not explain"),
        Some((&prefix, message)) if frame_bytes(prefix) == body.len() => Ok(message),
        _ => invalid("the body is not exactly one gRPC message"),
    }
}

/// A message in its frame.
pub fn frame(message: &[u8]) -> Vec<u8> {
    [&[0], &(message.len() as u32).to_be_bytes()[..], message].concat()
}
