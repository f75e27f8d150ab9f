//! The vocabulary in which `messages.rs` describes the protos.

/// What a field holds.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A string.
    Text,
    /// Bytes.
    Bytes,
    /// An `int32` or an enum.
    Int,
    /// True or false.
    Bool,
    /// A `google.protobuf.Timestamp`.
    Time,
    /// A `google.protobuf.Struct`.
    Struct,
    /// A `google.protobuf.Value`.
    Value,
    /// A nested message.
    Message(&'static MessageType),
    /// A repeated field, of strings or messages.
    List(&'static Kind),
    /// A map with string keys.
    Map(&'static Kind),
}

/// When a field is written out (A2A §5.7). It is given only for the card, whose signatures depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Marked `REQUIRED`.
    Required,
    /// Set or unset, apart from its value: `optional` fields and messages.
    Explicit,
    /// A member of a `oneof`: being set is its meaning, even when it is empty.
    Choice,
    /// Absent when it has its default value.
    Implicit,
}

/// A field of a message.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its number.
    pub number: u32,
    /// Its JSON name.
    pub name: &'static str,
    /// What it holds.
    pub kind: Kind,
    /// When it is written out.
    pub presence: Presence,
}

/// A message of a proto.
#[derive(Debug)]
pub struct MessageType {
    /// Its name; for a card and its parts, that in the proto.
    pub name: &'static str,
    /// Fewer than 64.
    pub fields: &'static [Field],
}
