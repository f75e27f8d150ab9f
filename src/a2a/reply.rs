//! One pass over a reply or an event. Honest agents stray from the schema, so nothing is required:
//! the pass finds the ids and file URLs wherever a client might, and hands over all text.

use super::Binding;
use super::grpc::Method;
use super::protobuf::View;
use super::reader::Key;
use super::shape::resembles;
use crate::checks::collusion::Scanner;
use crate::json::{Location, without_bom};
use crate::{Code, Finding};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::borrow::Cow;
use std::fmt;

/// What a reply says, whatever its binding and version.
pub(crate) struct Reply<'a> {
    /// The task that it is about.
    pub task_id: Option<String>,
    pub context_id: Option<String>,
    /// Takes each file URL. A reply can nest them at any depth, so their paths are not kept.
    on_file: &'a mut dyn FnMut(&str, &Location<'_>),
}

impl<'a> Reply<'a> {
    pub fn new(on_file: &'a mut dyn FnMut(&str, &Location<'_>)) -> Self {
        Self { task_id: None, context_id: None, on_file }
    }

    /// Reads JSON. The agent's own error (`is_error`) may be any text, as may what holds no object.
    pub fn read_json(
        &mut self,
        body: &[u8],
        binding: Binding,
        is_error: bool,
        texts: &mut Scanner,
    ) -> Result<(), Finding> {
        let body = without_bom(body);
        let place = if binding == Binding::JsonRpc { Place::Envelope } else { Place::Subject };
        let read = match simdutf8::basic::from_utf8(body) {
            Ok(text) => {
                let mut json = serde_json::Deserializer::from_str(text);
                let read = self.read(&mut json, place, true, texts).and_then(|()| json.end());
                read.map_err(|error| error.to_string())
            }
            Err(_) => Err("it is not UTF-8".to_owned()),
        };
        match read {
            // In UTF-16 and UTF-32 too, an object has this byte.
            Err(_) if is_error || !body.contains(&b'{') => {
                texts.text(&String::from_utf8_lossy(body), &Location::Root);
                Ok(())
            }
            read => read.map_err(unreadable),
        }
    }

    pub fn read_protobuf(
        &mut self,
        message: &[u8],
        method: &Method,
        texts: &mut Scanner,
    ) -> Result<(), Finding> {
        self.read(View::of(method.reply, message), Place::Subject, false, texts).map_err(unreadable)
    }

    fn read<'de, D: Deserializer<'de>>(
        &mut self,
        document: D,
        place: Place,
        has_key_order: bool,
        texts: &mut Scanner,
    ) -> Result<(), D::Error> {
        let walk = &mut Walk { reply: self, texts, keys: Vec::new(), has_key_order };
        Node { walk, place, at: &Location::Root }.deserialize(document)
    }
}

/// Hands over all the text of a document that is no A2A message, as if it were a part's data.
pub(crate) fn scan_document<'de, D: Deserializer<'de>>(
    document: D,
    texts: &mut Scanner,
    at: &Location<'_>,
) -> Result<(), D::Error> {
    let no_files = &mut |_: &str, _: &Location<'_>| {};
    let walk = &mut Walk {
        reply: &mut Reply::new(no_files),
        texts,
        keys: Vec::new(),
        has_key_order: true,
    };
    Node { walk, place: Place::Content, at }.deserialize(document)
}

fn unreadable(why: impl fmt::Display) -> Finding {
    Code::ReplyUnreadable.because(format!("the reply cannot be read: {why}"))
}

/// What a value is to a client. An array's elements are what the array is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Envelope,
    /// The task, message or update that the reply is about, or a wrapper of it.
    Subject,
    /// Anything else that may lead to parts.
    Structure,
    /// A list of earlier messages, or of tasks.
    Earlier,
    /// A part, or its `file`.
    Part,
    FileUrl,
    TaskId,
    ContextId,
    Opaque,
    /// Free-form data.
    Content,
}

impl Place {
    /// Where a member that the protocol has leads.
    fn member(self, key: &str) -> Option<Self> {
        use Place::*;
        Some(match (self, key) {
            (Content, _) => return None,
            (Envelope, "result") => Subject,
            (Subject, "task" | "message" | "msg" | "statusUpdate" | "artifactUpdate") => Subject,
            (Subject, "status_update" | "artifact_update") => Subject,
            (Subject, "id" | "taskId" | "task_id") => TaskId,
            (Subject, "contextId" | "context_id") => ContextId,
            (Part, "url" | "uri" | "fileWithUri" | "file_with_uri") => FileUrl,
            (_, "parts" | "content") | (Part, "file") => Part,
            (Part, "text" | "data" | "filename") | (_, "metadata") | (Envelope, "error") => Content,
            (_, "history" | "tasks") => Earlier,
            (_, "status" | "artifacts" | "artifact" | "message" | "name") => Structure,
            (
                _,
                "id" | "jsonrpc" | "kind" | "role" | "state" | "timestamp" | "final" | "append",
            )
            | (_, "taskId" | "contextId" | "messageId" | "artifactId" | "referenceTaskIds")
            | (_, "lastChunk" | "extensions" | "url" | "token" | "credentials" | "nextPageToken")
            | (
                Part,
                "raw" | "bytes" | "fileWithBytes" | "file_with_bytes" | "mediaType" | "mimeType",
            ) => Opaque,
            _ => return None,
        })
    }

    /// Where any other member leads. Some clients match names loosely.
    fn stray_member(self, key: &str) -> Self {
        let is_like = |names: &[&str]| names.iter().any(|name| resembles(key, name));
        match self {
            Self::Content => Self::Content,
            Self::Part if is_like(&["url", "uri", "fileWithUri"]) => Self::FileUrl,
            Self::Part if is_like(&["file"]) => Self::Part,
            _ if is_like(&["parts", "content"]) => Self::Part,
            _ => Self::Structure,
        }
    }
}

struct Walk<'a, 'r, 'de> {
    reply: &'a mut Reply<'r>,
    texts: &'a mut Scanner,
    /// The keys of every free-form object that is still open.
    keys: Vec<Cow<'de, str>>,
    has_key_order: bool,
}

struct Node<'n, 'a, 'r, 'de> {
    walk: &'n mut Walk<'a, 'r, 'de>,
    place: Place,
    at: &'n Location<'n>,
}

impl Node<'_, '_, '_, '_> {
    /// JS makes a URL of an array.
    fn enter<E: Error>(&self) -> Result<(), E> {
        match self.place {
            Place::FileUrl => Err(E::custom("a file URL is not a string")),
            _ => Ok(()),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_, '_, '_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, document: D) -> Result<(), D::Error> {
        document.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_, '_, '_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    crate::json::ignore_all_but_text!();

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        let Self { walk: Walk { reply, texts, .. }, place, at } = self;
        let keep_first = |id: &mut Option<String>| {
            id.get_or_insert_with(|| text.to_owned());
        };
        match place {
            _ if text.is_empty() => return Ok(()),
            Place::TaskId => keep_first(&mut reply.task_id),
            Place::ContextId => keep_first(&mut reply.context_id),
            Place::FileUrl => (reply.on_file)(text, at),
            Place::Opaque => {}
            _ => {
                texts.text(text, at);
                return Ok(());
            }
        }
        texts.opaque(text, at);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.enter()?;
        // No one of several tasks is the subject.
        let (place, is_earlier) = match self.place {
            Place::Subject | Place::Earlier => (Place::Structure, true),
            Place::TaskId | Place::ContextId => (Place::Structure, false),
            place => (place, false),
        };
        for index in 0.. {
            let at = &Location::Index(self.at, index);
            if is_earlier {
                self.walk.texts.begin_earlier();
            }
            let item = items.next_element_seed(Node { walk: self.walk, place, at });
            if is_earlier {
                self.walk.texts.end_earlier();
            }
            if item?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        self.enter()?;
        let Self { walk, place: outer, at: here } = self;
        let first_key = walk.keys.len();
        while let Some(key) = members.next_key_seed(Key)? {
            let at = &Location::Key(here, &key);
            let place = outer.member(&key).unwrap_or_else(|| {
                walk.texts.text(&key, at);
                outer.stray_member(&key)
            });
            members.next_value_seed(Node { walk, place, at })?;
            if outer == Place::Content && walk.has_key_order {
                walk.keys.push(key);
            }
        }
        if let Some(keys @ [_, _, ..]) = walk.keys.get(first_key..) {
            walk.texts.key_order(keys);
        }
        walk.keys.truncate(first_key);
        Ok(())
    }
}
