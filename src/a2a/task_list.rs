//! A page of tasks, cut down to some of them.

use super::Binding;
use super::protobuf::Error;
use super::protobuf::wire::{self, Fields, Payload};
use crate::json::without_bom;
use crate::{Code, Finding};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;

/// The page with only the tasks whose id `keeps` picks, and no count of the others. `None` if that
/// changes nothing, as for an error.
pub(crate) fn retain(
    page: &[u8],
    binding: Binding,
    keeps: &mut dyn FnMut(&str) -> bool,
) -> Result<Option<Vec<u8>>, Finding> {
    let mut cut = Cut { keeps, kept: 0, listed: 0, changes: false };
    // A parser's message could quote another's task.
    let rewritten = match binding {
        Binding::Grpc => cut.protobuf(page).ok(),
        Binding::JsonRpc | Binding::Rest => (serde_json::from_slice(without_bom(page)))
            .and_then(|document| match binding {
                Binding::JsonRpc => cut.envelope(document),
                _ => cut.page(document),
            })
            .ok()
            .map(String::into_bytes),
    };
    let rewritten =
        rewritten.ok_or_else(|| Code::ReplyUnreadable.because("the task list cannot be read"))?;
    Ok(cut.changes.then_some(rewritten))
}

struct Cut<'a> {
    keeps: &'a mut dyn FnMut(&str) -> bool,
    kept: u64,
    listed: u64,
    changes: bool,
}

impl Cut<'_> {
    fn keeps(&mut self, id: Option<&str>) -> bool {
        let is_kept = id.is_some_and(|id| (self.keeps)(id));
        self.listed += 1;
        self.kept += u64::from(is_kept);
        self.changes |= !is_kept;
        is_kept
    }

    fn total_size(&mut self, stated: Option<u64>) -> u64 {
        self.changes |= stated != Some(self.kept);
        self.kept
    }

    /// Some agents give the size that was asked for, and others the number of tasks.
    fn page_size(&self, stated: u64) -> u64 {
        if stated == self.listed { self.kept } else { stated }
    }

    fn envelope(&mut self, envelope: &RawValue) -> serde_json::Result<String> {
        let mut kept = Vec::new();
        for (name, value) in members(envelope)? {
            match name.as_str() {
                "jsonrpc" | "id" | "error" => kept.push((name, value.to_string())),
                "result" => kept.push((name, self.page(value)?)),
                _ => self.changes = true,
            }
        }
        Ok(object(kept))
    }

    fn page(&mut self, page: &RawValue) -> serde_json::Result<String> {
        // 0.3 has no page, only the list.
        if !page.get().starts_with('{') {
            return self.tasks(page);
        }
        let members = members(page)?;
        let lists = members.iter().filter(|(name, _)| name == "tasks");
        let mut lists = lists.map(|(_, list)| self.tasks(list)).collect::<Result<Vec<_>, _>>()?;
        let kept = members.into_iter().filter_map(|(name, value)| {
            // ProtoJSON allows numbers in quotes.
            let number = value.get().trim_matches('"').parse().ok();
            let value = match name.as_str() {
                "tasks" => lists.pop()?,
                "nextPageToken" | "next_page_token" | "error" => value.to_string(),
                "totalSize" | "total_size" => self.total_size(number).to_string(),
                "pageSize" | "page_size" => self.page_size(number.unwrap_or(0)).to_string(),
                // It could count the others, or hold them.
                _ => {
                    self.changes = true;
                    return None;
                }
            };
            Some((name, value))
        });
        Ok(object(kept))
    }

    fn tasks(&mut self, list: &RawValue) -> serde_json::Result<String> {
        #[derive(serde::Deserialize)]
        struct Task {
            id: String,
        }
        let Some(mut tasks) = serde_json::from_str::<Option<Vec<&RawValue>>>(list.get())? else {
            return Ok(list.to_string());
        };
        tasks.retain(|task| {
            let id = serde_json::from_str(task.get()).ok().map(|Task { id }| id);
            self.keeps(id.as_deref())
        });
        serde_json::to_string(&tasks)
    }

    fn protobuf(&mut self, page: &[u8]) -> Result<Vec<u8>, Error> {
        let (mut page_size, mut total_size) = (0, 0);
        let mut cut = wire::rewrite(page, |field, cut| {
            match (field.number, field.payload) {
                (1, Payload::Bytes(task)) if self.keeps(protobuf_id(task)?) => {
                    cut.extend(field.encoded)
                }
                (2, _) => cut.extend(field.encoded),
                (3, Payload::Varint { value, .. }) => page_size = value,
                (4, Payload::Varint { value, .. }) => total_size = value,
                _ => self.changes = true,
            }
            Ok(())
        })?;
        wire::put_number(3, self.page_size(page_size), &mut cut);
        wire::put_number(4, self.total_size(Some(total_size)), &mut cut);
        Ok(cut)
    }
}

/// A task that repeats its id is refused when the page is read.
fn protobuf_id(task: &[u8]) -> Result<Option<&str>, Error> {
    let mut fields = Fields(task);
    while let Some(field) = fields.next_field()? {
        if let (1, Payload::Bytes(id)) = (field.number, field.payload) {
            return Ok(str::from_utf8(id).ok());
        }
    }
    Ok(None)
}

/// An object's members, in order and with repeats.
fn members(object: &RawValue) -> serde_json::Result<Vec<(String, &RawValue)>> {
    struct InOrder;
    impl<'de> Visitor<'de> for InOrder {
        type Value = Vec<(String, &'de RawValue)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    object.deserialize_map(InOrder)
}

/// Writes an object from names and JSON values.
fn object(members: impl IntoIterator<Item = (String, String)>) -> String {
    let members = members
        .into_iter()
        .map(|(name, value)| format!("{}:{value}", serde_json::Value::from(name)));
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}
