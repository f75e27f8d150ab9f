//! Writes protobuf from ProtoJSON, by the filter's table of messages. A test holds that table
//! against the SDK's descriptors.

use a2a_defend::a2a::grpc::{FieldKind as Kind, MessageType};
use prost::encoding::{bytes, double, int32};
use serde_json::Value;

pub fn encode(message: &MessageType, value: &Value) -> Vec<u8> {
    let mut encoded = Vec::new();
    for (name, member) in value.as_object().unwrap() {
        let field = message.fields.iter().find(|field| field.name == name);
        let field = field.unwrap_or_else(|| panic!("{message:?} has no {name}"));
        put(field.number, field.kind, member, &mut encoded);
    }
    encoded
}

/// A length-delimited field.
pub fn field(number: u32, content: impl Into<Vec<u8>>) -> Vec<u8> {
    let mut encoded = Vec::new();
    bytes::encode(number, &content.into(), &mut encoded);
    encoded
}

fn put(number: u32, kind: Kind, value: &Value, out: &mut Vec<u8>) {
    let mut inner = Vec::new();
    match (kind, value) {
        (Kind::Text | Kind::Bytes, Value::String(text)) => inner.extend(text.bytes()),
        (Kind::Message(message), _) => inner = encode(message, value),
        (Kind::Struct, _) => put(1, Kind::Map(&Kind::Value), value, &mut inner),
        (Kind::Value, Value::Null) => int32::encode(1, &0, &mut inner),
        (Kind::Value, Value::Number(n)) => double::encode(2, &n.as_f64().unwrap(), &mut inner),
        (Kind::Value, Value::String(_)) => put(3, Kind::Text, value, &mut inner),
        (Kind::Value, Value::Bool(_)) => put(4, Kind::Bool, value, &mut inner),
        (Kind::Value, Value::Object(_)) => put(5, Kind::Struct, value, &mut inner),
        (Kind::Value, Value::Array(_)) => {
            let mut list = Vec::new();
            put(1, Kind::List(&Kind::Value), value, &mut list);
            inner = field(6, list);
        }
        (Kind::Bool, Value::Bool(flag)) => return int32::encode(number, &i32::from(*flag), out),
        (Kind::Int, Value::Number(n)) => {
            return int32::encode(number, &(n.as_i64().unwrap() as i32), out);
        }
        (Kind::Int, Value::String(role)) if role == "ROLE_USER" => {
            return int32::encode(number, &1, out);
        }
        (Kind::List(kind), Value::Array(items)) => {
            return items.iter().for_each(|item| put(number, *kind, item, out));
        }
        (Kind::Map(kind), Value::Object(members)) => {
            for (key, member) in members {
                let mut entry = field(1, key.as_str());
                put(2, *kind, member, &mut entry);
                out.extend(field(number, entry));
            }
            return;
        }
        _ => panic!("{value} is no {kind:?}"),
    }
    out.extend(field(number, inner));
}
