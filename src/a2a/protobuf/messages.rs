//! The messages of `a2a.proto` in A2A 1.0.1, and in 0.3 as the SDKs ship it. Those that the two
//! versions share stand once.

use super::Kind::{self, *};
use super::{Field, MessageType, Presence};

macro_rules! messages {
    ($($name:ident $(= $proto:literal)? { $($number:literal $field:literal $kind:expr $(=> $presence:ident)?),* })*) => {$(
        pub(crate) static $name: MessageType = MessageType {
            name: [$($proto,)? stringify!($name)][0],
            fields: &[$(Field {
                number: $number,
                name: $field,
                kind: $kind,
                presence: [$(Presence::$presence,)? Presence::Implicit][0],
            }),*],
        };
    )*};
}

const TEXTS: Kind = List(&Text);
const SCOPES: Kind = Map(&Text);

messages! {
    EMPTY {}

    SEND { 1 "tenant" Text, 2 "message" Message(&MESSAGE), 3 "configuration" Message(&CONFIGURATION), 4 "metadata" Struct }
    CONFIGURATION {
        1 "acceptedOutputModes" TEXTS, 2 "taskPushNotificationConfig" Message(&WEBHOOK),
        3 "historyLength" Int, 4 "returnImmediately" Bool
    }
    MESSAGE {
        1 "messageId" Text, 2 "contextId" Text, 3 "taskId" Text, 4 "role" Int, 5 "parts" List(&Message(&PART)),
        6 "metadata" Struct, 7 "extensions" TEXTS, 8 "referenceTaskIds" TEXTS
    }
    PART { 1 "text" Text, 2 "raw" Bytes, 3 "url" Text, 4 "data" Value, 5 "metadata" Struct, 6 "filename" Text, 7 "mediaType" Text }
    WEBHOOK { 1 "tenant" Text, 2 "id" Text, 3 "taskId" Text, 4 "url" Text, 5 "token" Text, 6 "authentication" Message(&AUTHENTICATION) }
    AUTHENTICATION { 1 "scheme" Text, 2 "credentials" Text }
    GET_TASK { 1 "tenant" Text, 2 "id" Text, 3 "historyLength" Int }
    LIST_TASKS {
        1 "tenant" Text, 2 "contextId" Text, 3 "status" Int, 4 "pageSize" Int, 5 "pageToken" Text,
        6 "historyLength" Int, 7 "statusTimestampAfter" Time, 8 "includeArtifacts" Bool
    }
    CANCEL { 1 "tenant" Text, 2 "id" Text, 3 "metadata" Struct }
    SUBSCRIBE { 1 "tenant" Text, 2 "id" Text }
    ONE_WEBHOOK { 1 "tenant" Text, 2 "taskId" Text, 3 "id" Text }
    LIST_WEBHOOKS { 1 "taskId" Text, 2 "pageSize" Int, 3 "pageToken" Text, 4 "tenant" Text }
    GET_CARD { 1 "tenant" Text }

    ANSWER { 1 "task" Message(&TASK), 2 "message" Message(&MESSAGE) }
    EVENT {
        1 "task" Message(&TASK), 2 "message" Message(&MESSAGE),
        3 "statusUpdate" Message(&STATUS_UPDATE), 4 "artifactUpdate" Message(&ARTIFACT_UPDATE)
    }
    TASK {
        1 "id" Text, 2 "contextId" Text, 3 "status" Message(&STATUS), 4 "artifacts" List(&Message(&ARTIFACT)),
        5 "history" List(&Message(&MESSAGE)), 6 "metadata" Struct
    }
    STATUS { 1 "state" Int, 2 "message" Message(&MESSAGE), 3 "timestamp" Time }
    ARTIFACT { 1 "artifactId" Text, 2 "name" Text, 3 "description" Text, 4 "parts" List(&Message(&PART)), 5 "metadata" Struct, 6 "extensions" TEXTS }
    STATUS_UPDATE { 1 "taskId" Text, 2 "contextId" Text, 3 "status" Message(&STATUS), 4 "metadata" Struct }
    ARTIFACT_UPDATE { 1 "taskId" Text, 2 "contextId" Text, 3 "artifact" Message(&ARTIFACT), 4 "append" Bool, 5 "lastChunk" Bool, 6 "metadata" Struct }
    TASKS { 1 "tasks" List(&Message(&TASK)), 2 "nextPageToken" Text, 3 "pageSize" Int, 4 "totalSize" Int }
    WEBHOOKS { 1 "configs" List(&Message(&WEBHOOK)), 2 "nextPageToken" Text }

    CARD = "AgentCard" {
        1 "name" Text => Required, 2 "description" Text => Required,
        3 "supportedInterfaces" List(&Message(&INTERFACE)) => Required, 4 "provider" Message(&PROVIDER) => Explicit,
        5 "version" Text => Required, 6 "documentationUrl" Text => Explicit,
        7 "capabilities" Message(&CAPABILITIES) => Required, 8 "securitySchemes" Map(&Message(&SCHEME)),
        9 "securityRequirements" List(&Message(&REQUIREMENT)), 10 "defaultInputModes" TEXTS => Required,
        11 "defaultOutputModes" TEXTS => Required, 12 "skills" List(&Message(&SKILL)) => Required,
        13 "signatures" List(&Message(&SIGNATURE)), 14 "iconUrl" Text => Explicit
    }
    INTERFACE = "AgentInterface" {
        1 "url" Text => Required, 2 "protocolBinding" Text => Required, 3 "tenant" Text,
        4 "protocolVersion" Text => Required
    }
    PROVIDER = "AgentProvider" { 1 "url" Text => Required, 2 "organization" Text => Required }
    CAPABILITIES = "AgentCapabilities" {
        1 "streaming" Bool => Explicit, 2 "pushNotifications" Bool => Explicit,
        3 "extensions" List(&Message(&EXTENSION)), 4 "extendedAgentCard" Bool => Explicit
    }
    EXTENSION = "AgentExtension" { 1 "uri" Text, 2 "description" Text, 3 "required" Bool, 4 "params" Struct => Explicit }
    SKILL = "AgentSkill" {
        1 "id" Text => Required, 2 "name" Text => Required, 3 "description" Text => Required,
        4 "tags" TEXTS => Required, 5 "examples" TEXTS, 6 "inputModes" TEXTS, 7 "outputModes" TEXTS,
        8 "securityRequirements" List(&Message(&REQUIREMENT))
    }
    SIGNATURE { 1 "protected" Text, 2 "signature" Text, 3 "header" Struct }
    REQUIREMENT = "SecurityRequirement" { 1 "schemes" Map(&Message(&STRING_LIST)) }
    STRING_LIST = "StringList" { 1 "list" TEXTS }
    SCHEME = "SecurityScheme" {
        1 "apiKeySecurityScheme" Message(&API_KEY) => Choice, 2 "httpAuthSecurityScheme" Message(&HTTP_AUTH) => Choice,
        3 "oauth2SecurityScheme" Message(&OAUTH2) => Choice,
        4 "openIdConnectSecurityScheme" Message(&OPEN_ID) => Choice,
        5 "mtlsSecurityScheme" Message(&MUTUAL_TLS) => Choice
    }
    API_KEY = "APIKeySecurityScheme" { 1 "description" Text, 2 "location" Text => Required, 3 "name" Text => Required }
    HTTP_AUTH = "HTTPAuthSecurityScheme" { 1 "description" Text, 2 "scheme" Text => Required, 3 "bearerFormat" Text }
    OAUTH2 = "OAuth2SecurityScheme" {
        1 "description" Text, 2 "flows" Message(&FLOWS) => Required, 3 "oauth2MetadataUrl" Text
    }
    OPEN_ID = "OpenIdConnectSecurityScheme" { 1 "description" Text, 2 "openIdConnectUrl" Text => Required }
    MUTUAL_TLS = "MutualTlsSecurityScheme" { 1 "description" Text }
    FLOWS = "OAuthFlows" {
        1 "authorizationCode" Message(&AUTHORIZATION_CODE) => Choice,
        2 "clientCredentials" Message(&CLIENT_CREDENTIALS) => Choice, 3 "implicit" Message(&IMPLICIT_FLOW) => Choice,
        4 "password" Message(&PASSWORD_FLOW) => Choice, 5 "deviceCode" Message(&DEVICE_CODE) => Choice
    }
    AUTHORIZATION_CODE = "AuthorizationCodeOAuthFlow" {
        1 "authorizationUrl" Text => Required, 2 "tokenUrl" Text => Required, 3 "refreshUrl" Text,
        4 "scopes" SCOPES => Required, 5 "pkceRequired" Bool
    }
    CLIENT_CREDENTIALS = "ClientCredentialsOAuthFlow" {
        1 "tokenUrl" Text => Required, 2 "refreshUrl" Text, 3 "scopes" SCOPES => Required
    }
    PASSWORD_FLOW = "PasswordOAuthFlow" { 1 "tokenUrl" Text, 2 "refreshUrl" Text, 3 "scopes" SCOPES }
    IMPLICIT_FLOW = "ImplicitOAuthFlow" { 1 "authorizationUrl" Text, 2 "refreshUrl" Text, 3 "scopes" SCOPES }
    DEVICE_CODE = "DeviceCodeOAuthFlow" {
        1 "deviceAuthorizationUrl" Text => Required, 2 "tokenUrl" Text => Required, 3 "refreshUrl" Text,
        4 "scopes" SCOPES => Required
    }

    SEND_03 { 1 "message" Message(&MESSAGE_03), 2 "configuration" Message(&CONFIGURATION_03), 3 "metadata" Struct }
    CONFIGURATION_03 { 1 "acceptedOutputModes" TEXTS, 2 "pushNotification" Message(&PUSH_03), 3 "historyLength" Int, 4 "blocking" Bool }
    // 0.3's proto lacks field 8, but a server that speaks both versions may read it.
    MESSAGE_03 {
        1 "messageId" Text, 2 "contextId" Text, 3 "taskId" Text, 4 "role" Int, 5 "content" List(&Message(&PART_03)),
        6 "metadata" Struct, 7 "extensions" TEXTS, 8 "referenceTaskIds" TEXTS
    }
    PART_03 { 1 "text" Text, 2 "file" Message(&FILE_03), 3 "data" Message(&DATA_03), 4 "metadata" Struct }
    FILE_03 { 1 "fileWithUri" Text, 2 "fileWithBytes" Bytes, 3 "mimeType" Text, 4 "name" Text }
    DATA_03 { 1 "data" Struct }
    PUSH_03 { 1 "id" Text, 2 "url" Text, 3 "token" Text, 4 "authentication" Message(&AUTHENTICATION_03) }
    AUTHENTICATION_03 { 1 "schemes" TEXTS, 2 "credentials" Text }
    WEBHOOK_03 { 1 "name" Text, 2 "pushNotificationConfig" Message(&PUSH_03) }
    GET_TASK_03 { 1 "name" Text, 2 "historyLength" Int }
    NAME_03 { 1 "name" Text }
    CREATE_WEBHOOK_03 { 1 "parent" Text, 2 "configId" Text, 3 "config" Message(&WEBHOOK_03) }
    LIST_WEBHOOKS_03 { 1 "parent" Text, 2 "pageSize" Int, 3 "pageToken" Text }

    ANSWER_03 { 1 "task" Message(&TASK_03), 2 "message" Message(&MESSAGE_03) }
    EVENT_03 {
        1 "task" Message(&TASK_03), 2 "message" Message(&MESSAGE_03),
        3 "statusUpdate" Message(&STATUS_UPDATE_03), 4 "artifactUpdate" Message(&ARTIFACT_UPDATE_03)
    }
    TASK_03 {
        1 "id" Text, 2 "contextId" Text, 3 "status" Message(&STATUS_03), 4 "artifacts" List(&Message(&ARTIFACT_03)),
        5 "history" List(&Message(&MESSAGE_03)), 6 "metadata" Struct
    }
    STATUS_03 { 1 "state" Int, 2 "message" Message(&MESSAGE_03), 3 "timestamp" Time }
    ARTIFACT_03 { 1 "artifactId" Text, 3 "name" Text, 4 "description" Text, 5 "parts" List(&Message(&PART_03)), 6 "metadata" Struct, 7 "extensions" TEXTS }
    STATUS_UPDATE_03 { 1 "taskId" Text, 2 "contextId" Text, 3 "status" Message(&STATUS_03), 4 "final" Bool, 5 "metadata" Struct }
    ARTIFACT_UPDATE_03 { 1 "taskId" Text, 2 "contextId" Text, 3 "artifact" Message(&ARTIFACT_03), 4 "append" Bool, 5 "lastChunk" Bool, 6 "metadata" Struct }
    WEBHOOKS_03 { 1 "configs" List(&Message(&WEBHOOK_03)), 2 "nextPageToken" Text }

    CARD_03 {
        1 "name" Text, 2 "description" Text, 3 "url" Text, 4 "provider" Message(&PROVIDER), 5 "version" Text,
        6 "documentationUrl" Text, 7 "capabilities" Message(&CAPABILITIES), 8 "securitySchemes" Map(&Message(&SCHEME)),
        9 "security" List(&Message(&REQUIREMENT)), 10 "defaultInputModes" TEXTS, 11 "defaultOutputModes" TEXTS,
        12 "skills" List(&Message(&SKILL_03)), 13 "supportsAuthenticatedExtendedCard" Bool, 14 "preferredTransport" Text,
        15 "additionalInterfaces" List(&Message(&INTERFACE_03)), 16 "protocolVersion" Text,
        17 "signatures" List(&Message(&SIGNATURE)), 18 "iconUrl" Text
    }
    INTERFACE_03 { 1 "url" Text, 2 "transport" Text }
    SKILL_03 {
        1 "id" Text, 2 "name" Text, 3 "description" Text, 4 "tags" TEXTS, 5 "examples" TEXTS, 6 "inputModes" TEXTS,
        7 "outputModes" TEXTS, 8 "security" List(&Message(&REQUIREMENT))
    }
}
