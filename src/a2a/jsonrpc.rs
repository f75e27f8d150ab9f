//! The JSON-RPC binding: the envelope and the method names.

use super::node::Node;
use super::reader::{self, Found, Key, Reader};
use super::shape::{Scope, Shape, duplicate, resembles};
use super::{Binding, Dialect, Operation, schema};
use crate::json::{Location, without_bom};
use crate::{Code, Finding};
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;

/// Each operation with its name in 1.0 and in 0.3.
const METHODS: &[(Operation, &str, &str)] = &[
    (Operation::Send, "SendMessage", "message/send"),
    (Operation::Stream, "SendStreamingMessage", "message/stream"),
    (Operation::GetTask, "GetTask", "tasks/get"),
    (Operation::ListTasks, "ListTasks", "tasks/list"),
    (Operation::Cancel, "CancelTask", "tasks/cancel"),
    (Operation::Subscribe, "SubscribeToTask", "tasks/resubscribe"),
    (Operation::SetWebhook, "CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set"),
    (Operation::GetWebhook, "GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get"),
    (
        Operation::ListWebhooks,
        "ListTaskPushNotificationConfigs",
        "tasks/pushNotificationConfig/list",
    ),
    (
        Operation::DeleteWebhook,
        "DeleteTaskPushNotificationConfig",
        "tasks/pushNotificationConfig/delete",
    ),
    (Operation::ExtendedCard, "GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard"),
];

const MEMBERS: [&str; 4] = ["jsonrpc", "id", "method", "params"];

/// Reads a JSON-RPC request into the reader's call, and keeps its `id` for an error to echo.
pub(crate) fn read_body<'de>(
    body: &'de [u8],
    reader: &mut Reader<'_, 'de>,
    id: &mut Option<Box<RawValue>>,
) -> Result<(), Finding> {
    let read =
        reader::read_document(body, reader, |reader, json| json.deserialize_map(Envelope(reader)));
    *id = reader.request_id.map_or_else(|| request_id(body), echo);
    read
}

fn echo(id: &RawValue) -> Option<Box<RawValue>> {
    const MAX_ECHO_BYTES: usize = 1024;
    (is_id(id) && id.get().len() <= MAX_ECHO_BYTES).then(|| id.to_owned())
}

/// The `id` of a request that was not read, or not that far.
pub(crate) fn request_id(body: &[u8]) -> Option<Box<RawValue>> {
    #[derive(serde::Deserialize)]
    struct WithId<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
    }
    let body = without_bom(body).trim_ascii_start();
    let WithId { id } = body.starts_with(b"{").then(|| serde_json::from_slice(body).ok())??;
    echo(id)
}

/// The operation of a request that is not otherwise inspected.
pub(crate) fn operation(body: &[u8]) -> Option<Operation> {
    #[derive(serde::Deserialize)]
    struct WithMethod {
        method: String,
    }
    let WithMethod { method } = serde_json::from_slice(without_bom(body)).ok()?;
    find_method(&method).map(|(operation, _)| operation)
}

fn find_method(name: &str) -> Option<(Operation, Dialect)> {
    let &(operation, v1_name, _) =
        METHODS.iter().find(|(_, v1, v03)| name == *v1 || name == *v03)?;
    Some((operation, if name == v1_name { Dialect::V1 } else { Dialect::Rpc03 }))
}

fn is_id(id: &RawValue) -> bool {
    !id.get().starts_with(['{', '[', 't', 'f'])
}

struct Envelope<'r, 'a, 'de>(&'r mut Reader<'a, 'de>);

impl Envelope<'_, '_, '_> {
    fn malformed<E: Error>(&mut self, why: impl Into<String>) -> E {
        self.0.fail(Code::Envelope.because(why))
    }

    fn take_method<E: Error>(&mut self, method: &RawValue) -> Result<(), E> {
        let name =
            method.deserialize_str(Key).map_err(|_| self.malformed("method is not a string"))?;
        let Some((operation, dialect)) = find_method(&name) else {
            return Err(self.0.fail(Code::UnknownMethod.because("the method is not one of A2A's")));
        };
        self.0.call.operation = Some(operation);
        self.0.scope = Scope::of(Binding::JsonRpc, dialect, operation);
        Ok(())
    }
}

impl<'de> Visitor<'de> for Envelope<'_, '_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON-RPC request")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let params_at = &Location::Key(&Location::Root, "params");
        let mut seen = [false; MEMBERS.len()];
        let mut params = Found::Null;
        // SDKs send the method first. Parameters that come before it have to wait for it.
        let mut early_params: Option<&RawValue> = None;
        while let Some(key) = members.next_key_seed(Key)? {
            let at = &Location::Key(&Location::Root, &key);
            match MEMBERS.iter().zip(&mut seen).find(|(name, _)| **name == key) {
                Some((_, true)) => return Err(self.0.fail(duplicate(at))),
                Some((_, seen)) => *seen = true,
                None if MEMBERS.iter().any(|name| resembles(&key, name)) => {
                    let detail = format!("{at} is a variant spelling of an envelope member");
                    return Err(self.0.fail(Code::AmbiguousField.because(detail)));
                }
                None => return Err(self.malformed(format!("{at} is no member of the envelope"))),
            }
            match &*key {
                "params" if self.0.call.operation.is_some() => {
                    let node = Node { reader: self.0, shape: &schema::BODY, at, depth: 1 };
                    params = members.next_value_seed(node)?;
                }
                "params" => early_params = Some(members.next_value()?),
                "method" => self.take_method(members.next_value()?)?,
                "id" => {
                    let id = members.next_value()?;
                    if !is_id(id) {
                        return Err(self.malformed("id is not a string or a number"));
                    }
                    self.0.request_id = Some(id);
                    // The agent reads it, so it is text like any other.
                    self.0.value(id, &Shape::Any, at, 1).map_err(A::Error::custom)?;
                }
                _ => {
                    let version: &RawValue = members.next_value()?;
                    if !version.deserialize_str(Key).is_ok_and(|version| version == "2.0") {
                        return Err(self.malformed("jsonrpc is not \"2.0\""));
                    }
                }
            }
        }
        if let Some((name, _)) =
            MEMBERS.iter().zip(seen).find(|(name, seen)| !seen && **name != "params")
        {
            return Err(self.malformed(format!("{name} is missing")));
        }
        if let Some(raw) = early_params {
            params = self.0.value(raw, &schema::BODY, params_at, 1).map_err(A::Error::custom)?;
        }
        if params == Found::Null {
            self.0.check_rules(&schema::REQUEST, 0, params_at);
        }
        Ok(())
    }
}
