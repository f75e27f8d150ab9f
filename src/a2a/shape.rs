//! The vocabulary in which `schema.rs` describes requests.

use super::{Binding, Operation};
use crate::json::Location;
use crate::{Code, Finding};

/// Which schema a request follows. Its method or path says so; `A2A-Version` never does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    V1,
    Rpc03,
    /// Paths below `/v1`, which a 1.0 server may also run, for a tenant of that name; and 0.3's gRPC,
    /// which has the same messages.
    Rest03,
}

/// A set of bindings, dialects and operations. A request's own scope has one of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scope(u32);

impl Scope {
    pub const ALL: Self = Self(u32::MAX);
    const BINDINGS: u32 = 0xF;
    const DIALECTS: u32 = 0xF0;
    const OPERATIONS: u32 = !0xFF;

    pub const fn of(binding: Binding, dialect: Dialect, operation: Operation) -> Self {
        Self::ALL.binding(binding).dialects(&[dialect]).operations(&[operation])
    }

    pub const fn binding(self, binding: Binding) -> Self {
        Self(self.0 & (!Self::BINDINGS | 1 << binding as u32))
    }

    pub const fn without(self, binding: Binding) -> Self {
        Self(self.0 & !(1 << binding as u32))
    }

    pub const fn dialects(self, mut dialects: &[Dialect]) -> Self {
        let mut bits = !Self::DIALECTS;
        while let [dialect, rest @ ..] = dialects {
            bits |= 0x10 << *dialect as u32;
            dialects = rest;
        }
        Self(self.0 & bits)
    }

    pub const fn operations(self, mut operations: &[Operation]) -> Self {
        let mut bits = !Self::OPERATIONS;
        while let [operation, rest @ ..] = operations {
            bits |= 0x100 << *operation as u32;
            operations = rest;
        }
        Self(self.0 & bits)
    }

    /// A request's scope, moved to another dialect.
    pub const fn in_dialect(self, dialect: Dialect) -> Self {
        Self(self.0 | Self::DIALECTS).dialects(&[dialect])
    }

    pub const fn covers(self, request: Self) -> bool {
        self.0 & request.0 == request.0
    }
}

/// What a string means to the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Content; present even when empty.
    Plain,
    /// Not content, and held to no format; present even when empty.
    Opaque,
    /// Absent when empty.
    Name,
    Base64,
    /// Goes into a header of the webhook request.
    HeaderValue,
    Tenant,
    /// A tenant in a place that not every server reads.
    TenantHint,
    TaskId,
    /// `tasks/ID`, perhaps followed by `/pushNotificationConfigs/ID`.
    TaskName,
    ReferenceTaskId,
    ContextId,
    WebhookId,
    WebhookUrl,
    FileUrl,
}

/// The JSON that a field takes. Null stands for an absent field, as in ProtoJSON.
#[derive(Debug)]
pub(super) enum Shape {
    Any,
    /// An object with any members.
    Struct,
    Bool,
    Integer,
    Text(Role),
    /// One of these names, or a number in this range.
    Enum(&'static [&'static str], std::ops::Range<u64>),
    /// The `kind` of a 0.3 part: the name of the sibling that holds its content.
    Kind,
    List(&'static Shape),
    /// The 1.0 parts of a message on a `/v1` path, which only a 1.0 server would read.
    PartsOfTenantV1,
    /// A list that only this dialect has. A server that reads it follows that dialect's rules.
    Within(Dialect, &'static Shape),
    Object(&'static Object),
    /// Belongs to another operation or binding.
    Foreign,
}

impl Shape {
    pub fn expected(&self) -> &'static str {
        match self {
            Self::Struct | Self::Object(_) => "an object",
            Self::Bool => "true or false",
            Self::Integer => "an integer",
            Self::List(_) | Self::PartsOfTenantV1 | Self::Within(..) => "an array",
            Self::Text(_) | Self::Enum(..) | Self::Kind | Self::Any | Self::Foreign => "a string",
        }
    }
}

#[derive(Debug)]
pub(super) struct Field {
    /// The camelCase name, and the protobuf name that servers take as well.
    pub names: [&'static str; 2],
    pub shape: Shape,
    pub scope: Scope,
}

/// A set of an object's fields, by position.
pub(super) type Fields = u64;

/// A condition on which fields are present.
#[derive(Debug)]
pub(super) struct Rule {
    pub scope: Scope,
    pub names: &'static [&'static str],
    pub fields: Fields,
    /// At most one of the fields, rather than at least one.
    pub exclusive: bool,
}

#[derive(Debug)]
pub(super) struct Object {
    /// Where a name stands twice, the first entry in scope counts.
    pub fields: &'static [Field],
    pub rules: &'static [Rule],
}

impl Object {
    /// The field that `key` names, or `None` for an extension. Adds it to `seen`.
    pub fn field(
        &self,
        key: &str,
        scope: Scope,
        seen: &mut Fields,
        at: &Location<'_>,
    ) -> Result<Option<(Fields, &'static Shape)>, Finding> {
        let Some((bit, shape)) = self.find(key, scope) else {
            let mut in_scope = self.fields.iter().filter(|field| field.scope.covers(scope));
            return match in_scope.find(|field| field.names.iter().any(|name| resembles(key, name)))
            {
                Some(Field { names: [name, _], .. }) => {
                    Err(Code::AmbiguousField.because(format!("some servers read {at} as {name}")))
                }
                None => Ok(None),
            };
        };
        if *seen & bit != 0 {
            return Err(duplicate(at));
        }
        *seen |= bit;
        Ok(Some((bit, shape)))
    }

    pub fn find(&self, key: &str, scope: Scope) -> Option<(Fields, &'static Shape)> {
        let is_named = |field: &Field| field.scope.covers(scope) && field.names.contains(&key);
        let (index, field) = self.fields.iter().enumerate().find(|(_, field)| is_named(field))?;
        Some((1 << index, &field.shape))
    }
}

pub(super) fn duplicate(at: &Location<'_>) -> Finding {
    Code::DuplicateKey.because(format!("{at} is given twice"))
}

/// Whether a lenient decoder could take `key` for `name`. Go, Java and .NET can ignore letter case
/// (folding a few non-ASCII letters to ASCII) and inner separators; C stops at a NUL.
pub(super) fn resembles(key: &str, name: &str) -> bool {
    fn folded(text: &str) -> impl Iterator<Item = char> {
        let letters = text.chars().take_while(|&c| c != '\0').enumerate();
        letters.filter(|&(i, c)| i == 0 || (c != '_' && c != '-')).map(|(_, c)| match c {
            '\u{17F}' => 's',
            '\u{212A}' => 'k',
            '\u{130}' | '\u{131}' => 'i',
            _ => c.to_ascii_lowercase(),
        })
    }
    folded(key).eq(folded(name))
}

/// The positions of the fields with these names.
pub(super) const fn positions(mut fields: &[Field], names: &[&str]) -> Fields {
    let (mut found, mut bit): (Fields, Fields) = (0, 1);
    while let [field, later_fields @ ..] = fields {
        let mut candidates = names;
        while let [name, later_names @ ..] = candidates {
            if field.names[0].eq_ignore_ascii_case(name) {
                found |= bit;
            }
            candidates = later_names;
        }
        (fields, bit) = (later_fields, bit << 1);
    }
    assert!(found.count_ones() as usize >= names.len(), "a rule names an unknown field");
    found
}
