//! The proto's `AgentCard`, as signatures see it.

pub(super) use crate::a2a::protobuf::messages::{
    CARD, FLOWS, MUTUAL_TLS, REQUIREMENT, SCHEME, SKILL, STRING_LIST,
};
pub(super) use crate::a2a::protobuf::{Kind, MessageType, Presence};
use serde_json::{Value, json};

impl MessageType {
    /// All but the card's `signatures`, which is never signed.
    pub(super) fn signed_fields(&self) -> impl Iterator<Item = (&'static str, Presence, Kind)> {
        let fields = self.fields.iter().filter(|field| field.name != "signatures");
        fields.map(|field| (field.name, field.presence, field.kind))
    }

    pub(super) fn field(&self, name: &str) -> Option<(Presence, Kind)> {
        let found = self.signed_fields().find(|(known, ..)| *known == name);
        found.map(|(_, presence, kind)| (presence, kind))
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Kind {
    /// For the kinds that a card has.
    pub(super) fn default_value(self) -> Value {
        match self {
            Self::Text => json!(""),
            Self::Bool => json!(false),
            Self::List(_) => json!([]),
            _ => json!({}),
        }
    }
}
