//! The fields of `AgentCard` in A2A 1.0.1's `a2a.proto`, with their presence rules (§5.7).

use Presence::*;
use Type::*;
use serde_json::{Value, json};

/// When a field is written out.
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

/// What a field holds.
#[derive(Clone, Copy, Debug)]
pub enum Type {
    /// A string.
    Text,
    /// True or false.
    Bool,
    /// Free-form JSON.
    Struct,
    /// A nested message.
    Message(&'static MessageType),
    /// A repeated field.
    List(&'static Type),
    /// A map with string keys.
    Map(&'static Type),
}

/// A message of the proto.
#[derive(Debug)]
pub struct MessageType {
    /// Its name in the proto.
    pub name: &'static str,
    /// Its fields, by JSON name. The card's leave out `signatures`, which is never signed.
    pub fields: &'static [(&'static str, Presence, Type)],
}

impl MessageType {
    pub(super) fn field(&self, name: &str) -> Option<(Presence, Type)> {
        let found = self.fields.iter().find(|(known, ..)| *known == name);
        found.map(|&(_, presence, field_type)| (presence, field_type))
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Type {
    pub(super) fn default_value(self) -> Value {
        match self {
            Text => json!(""),
            Bool => json!(false),
            List(_) => json!([]),
            Struct | Message(_) | Map(_) => json!({}),
        }
    }
}

macro_rules! messages {
    ($($static:ident = $name:literal { $($field:literal: $presence:ident $type:expr,)* })*) => {
        $(#[doc = $name] pub static $static: MessageType =
            MessageType { name: $name, fields: &[$(($field, $presence, $type),)*] };)*
    };
}

const TEXTS: Type = List(&Text);
const SCOPES: Type = Map(&Text);

messages! {
    CARD = "AgentCard" {
        "name": Required Text,
        "description": Required Text,
        "supportedInterfaces": Required List(&Message(&INTERFACE)),
        "provider": Explicit Message(&PROVIDER),
        "version": Required Text,
        "documentationUrl": Explicit Text,
        "capabilities": Required Message(&CAPABILITIES),
        "securitySchemes": Implicit Map(&Message(&SCHEME)),
        "securityRequirements": Implicit List(&Message(&REQUIREMENT)),
        "defaultInputModes": Required TEXTS,
        "defaultOutputModes": Required TEXTS,
        "skills": Required List(&Message(&SKILL)),
        "iconUrl": Explicit Text,
    }
    INTERFACE = "AgentInterface" {
        "url": Required Text,
        "protocolBinding": Required Text,
        "tenant": Implicit Text,
        "protocolVersion": Required Text,
    }
    PROVIDER = "AgentProvider" {
        "url": Required Text,
        "organization": Required Text,
    }
    CAPABILITIES = "AgentCapabilities" {
        "streaming": Explicit Bool,
        "pushNotifications": Explicit Bool,
        "extensions": Implicit List(&Message(&EXTENSION)),
        "extendedAgentCard": Explicit Bool,
    }
    EXTENSION = "AgentExtension" {
        "uri": Implicit Text,
        "description": Implicit Text,
        "required": Implicit Bool,
        "params": Explicit Struct,
    }
    SKILL = "AgentSkill" {
        "id": Required Text,
        "name": Required Text,
        "description": Required Text,
        "tags": Required TEXTS,
        "examples": Implicit TEXTS,
        "inputModes": Implicit TEXTS,
        "outputModes": Implicit TEXTS,
        "securityRequirements": Implicit List(&Message(&REQUIREMENT)),
    }
    REQUIREMENT = "SecurityRequirement" {
        "schemes": Implicit Map(&Message(&STRING_LIST)),
    }
    STRING_LIST = "StringList" {
        "list": Implicit TEXTS,
    }
    SCHEME = "SecurityScheme" {
        "apiKeySecurityScheme": Choice Message(&API_KEY),
        "httpAuthSecurityScheme": Choice Message(&HTTP_AUTH),
        "oauth2SecurityScheme": Choice Message(&OAUTH2),
        "openIdConnectSecurityScheme": Choice Message(&OPEN_ID),
        "mtlsSecurityScheme": Choice Message(&MUTUAL_TLS),
    }
    API_KEY = "APIKeySecurityScheme" {
        "description": Implicit Text,
        "location": Required Text,
        "name": Required Text,
    }
    HTTP_AUTH = "HTTPAuthSecurityScheme" {
        "description": Implicit Text,
        "scheme": Required Text,
        "bearerFormat": Implicit Text,
    }
    OAUTH2 = "OAuth2SecurityScheme" {
        "description": Implicit Text,
        "flows": Required Message(&FLOWS),
        "oauth2MetadataUrl": Implicit Text,
    }
    OPEN_ID = "OpenIdConnectSecurityScheme" {
        "description": Implicit Text,
        "openIdConnectUrl": Required Text,
    }
    MUTUAL_TLS = "MutualTlsSecurityScheme" {
        "description": Implicit Text,
    }
    FLOWS = "OAuthFlows" {
        "authorizationCode": Choice Message(&AUTHORIZATION_CODE),
        "clientCredentials": Choice Message(&CLIENT_CREDENTIALS),
        "implicit": Choice Message(&IMPLICIT_FLOW),
        "password": Choice Message(&PASSWORD_FLOW),
        "deviceCode": Choice Message(&DEVICE_CODE),
    }
    AUTHORIZATION_CODE = "AuthorizationCodeOAuthFlow" {
        "authorizationUrl": Required Text,
        "tokenUrl": Required Text,
        "refreshUrl": Implicit Text,
        "scopes": Required SCOPES,
        "pkceRequired": Implicit Bool,
    }
    CLIENT_CREDENTIALS = "ClientCredentialsOAuthFlow" {
        "tokenUrl": Required Text,
        "refreshUrl": Implicit Text,
        "scopes": Required SCOPES,
    }
    IMPLICIT_FLOW = "ImplicitOAuthFlow" {
        "authorizationUrl": Implicit Text,
        "refreshUrl": Implicit Text,
        "scopes": Implicit SCOPES,
    }
    PASSWORD_FLOW = "PasswordOAuthFlow" {
        "tokenUrl": Implicit Text,
        "refreshUrl": Implicit Text,
        "scopes": Implicit SCOPES,
    }
    DEVICE_CODE = "DeviceCodeOAuthFlow" {
        "deviceAuthorizationUrl": Required Text,
        "tokenUrl": Required Text,
        "refreshUrl": Implicit Text,
        "scopes": Required SCOPES,
    }
}
