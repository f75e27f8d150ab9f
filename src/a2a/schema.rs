//! The requests of A2A 1.0.1 (`a2a.proto`) and 0.3.0 (`a2a.json`, `a2a.proto`), as one table.
//!
//! A field that holds a URL or an id is in scope for every dialect, because the agent may speak
//! another than the request seems to. What is required depends on the dialect.

use super::Binding;
use super::Operation::*;
use super::shape::Dialect::*;
use super::shape::Role::*;
use super::shape::Shape::{self, Any, Bool, Enum, Foreign, Integer, Kind, List, Struct, Text};
use super::shape::{Field, Fields, Object, Rule, Scope, positions};

const ALL: Scope = Scope::ALL;
const ONLY_V1: Scope = ALL.dialects(&[V1]);
const ONLY_RPC03: Scope = ALL.dialects(&[Rpc03]);
const ONLY_REST03: Scope = ALL.dialects(&[Rest03]);
/// The bindings whose paths hold no ids.
const RPC: Scope = ALL.without(Binding::Rest);
const REST: Scope = ALL.binding(Binding::Rest);

const SENDS: Scope = ALL.operations(&[Send, Stream]);
const CREATE: Scope = ALL.operations(&[SetWebhook]);
const WITH_WEBHOOK: Scope = ALL.operations(&[Send, Stream, SetWebhook]);
const LIST: Scope = ALL.operations(&[ListTasks]);
const PAGED: Scope = ALL.operations(&[ListTasks, ListWebhooks]);
const TASK: Scope = ALL.operations(&[GetTask, Cancel, Subscribe]);
const ONE_WEBHOOK: Scope = ALL.operations(&[GetWebhook, DeleteWebhook]);
const WEBHOOKS: Scope = ALL.operations(&[SetWebhook, GetWebhook, ListWebhooks, DeleteWebhook]);
const NAMES_TASK: Scope = ALL.operations(super::Operation::NAMING_A_TASK);

const fn rule(
    fields: &[Field],
    names: &'static [&'static str],
    scope: Scope,
    exclusive: bool,
) -> Rule {
    Rule { scope, names, fields: positions(fields, names), exclusive }
}

macro_rules! object {
    (
        fields { $($name:literal $(| $proto_name:literal)?: $shape:expr, $scope:expr;)* }
        $(needs { $($needed:expr, $need_scope:expr;)* })?
        $(at_most_one_of $exclusive:expr)?
    ) => {{
        const FIELDS: &[Field] = &[$(Field {
            names: [$name, *[$name $(, $proto_name)?].last().unwrap()],
            shape: $shape,
            scope: $scope,
        },)*];
        const RULES: &[Rule] = &[
            $(rule(FIELDS, &$exclusive, ALL, true),)?
            $($(rule(FIELDS, &$needed, $need_scope, false),)*)?
        ];
        Object { fields: FIELDS, rules: RULES }
    }};
}

const TEXTS: Shape = List(&Text(Opaque));
const WEBHOOK: Shape = Shape::Object(&PUSH_CONFIG);
pub(super) const PARTS: Shape = List(&Shape::Object(&PART));

const TASK_STATES: &[&str] = &[
    "TASK_STATE_UNSPECIFIED",
    "TASK_STATE_SUBMITTED",
    "TASK_STATE_WORKING",
    "TASK_STATE_COMPLETED",
    "TASK_STATE_FAILED",
    "TASK_STATE_CANCELED",
    "TASK_STATE_INPUT_REQUIRED",
    "TASK_STATE_REJECTED",
    "TASK_STATE_AUTH_REQUIRED",
];

pub(super) static BODY: Shape = Shape::Object(&REQUEST);

/// JSON-RPC `params`, or a REST body or query.
pub(super) static REQUEST: Object = object! {
    fields {
        "message" | "request": Shape::Object(&MESSAGE), SENDS;
        "configuration": Shape::Object(&CONFIGURATION), SENDS;
        "metadata": Struct, ALL;
        "tenant": Text(Tenant), RPC.dialects(&[V1]);
        "tenant": Text(TenantHint), ALL;

        "id": Text(TaskId), TASK;
        "id": Text(TaskId), WEBHOOKS.dialects(&[Rpc03]);
        "id": Text(WebhookId), ONE_WEBHOOK;
        "id": Text(Name), CREATE;
        "taskId" | "task_id": Text(TaskId), NAMES_TASK;
        "name": Text(TaskName), NAMES_TASK;
        "parent": Text(TaskName), NAMES_TASK;
        "pushNotificationConfigId" | "push_notification_config_id": Text(WebhookId), ONE_WEBHOOK;
        "contextId" | "context_id": Text(ContextId), LIST;

        "url": Text(WebhookUrl), WITH_WEBHOOK;
        "pushNotificationConfig" | "push_notification_config": WEBHOOK, WITH_WEBHOOK;
        "config": Shape::Object(&PUSH_CONFIG_RESOURCE), WITH_WEBHOOK;
        "token": Text(HeaderValue), CREATE;
        "authentication": Shape::Object(&AUTHENTICATION), CREATE;

        "historyLength" | "history_length": Integer, ALL.operations(&[GetTask, ListTasks]);
        "pageSize" | "page_size": Integer, PAGED;
        "pageToken" | "page_token": Text(Opaque), PAGED;
        "status": Enum(TASK_STATES, 0..9), LIST.dialects(&[V1]);
        "statusTimestampAfter" | "status_timestamp_after": Text(Opaque), LIST;
        "includeArtifacts" | "include_artifacts": Bool, LIST;

        "message" | "request": Foreign, ALL;
        "configuration": Foreign, ALL;
        "url": Foreign, ALL;
        "pushNotificationConfig" | "push_notification_config": Foreign, ALL;
        "config": Foreign, ALL;
        // An agent that takes JSON-RPC on any path would run this instead of the path's operation.
        "method": Foreign, REST;
        "jsonrpc": Foreign, REST;
    }
    needs {
        ["message"], SENDS;
        ["id"], TASK.without(Binding::Rest).dialects(&[V1, Rpc03]);
        ["taskId"], WEBHOOKS.without(Binding::Rest).dialects(&[V1]);
        ["id"], ONE_WEBHOOK.without(Binding::Rest).dialects(&[V1, Rpc03]);
        ["id"], ONLY_RPC03.operations(&[ListWebhooks]);
        ["pushNotificationConfigId"], ONLY_RPC03.operations(&[DeleteWebhook]);
        ["taskId"], CREATE.dialects(&[Rpc03]);
        ["url", "pushNotificationConfig", "config"], CREATE;
    }
};

static MESSAGE: Object = object! {
    fields {
        "messageId" | "message_id": Text(Name), ALL;
        "role": Enum(&["ROLE_USER", "ROLE_AGENT"], 1..3), ONLY_V1;
        "role": Enum(&["user", "agent"], 0..0), ONLY_RPC03;
        "role": Enum(&["ROLE_USER", "ROLE_AGENT", "user", "agent"], 1..3), ONLY_REST03;
        "parts": Shape::PartsOfTenantV1, ONLY_REST03;
        "parts": PARTS, ALL;
        "content": Shape::Within(Rest03, &PARTS), ALL;
        // The schema requires it, but the specification's own examples leave it out.
        "kind": Enum(&["message"], 0..0), ONLY_RPC03;
        "taskId" | "task_id": Text(TaskId), ALL;
        "contextId" | "context_id": Text(ContextId), ALL;
        "referenceTaskIds" | "reference_task_ids": List(&Text(ReferenceTaskId)), ALL;
        "metadata": Struct, ALL;
        "extensions": TEXTS, ALL;
    }
    needs {
        ["messageId"], ALL;
        ["role"], ALL;
        ["parts"], ALL.dialects(&[V1, Rpc03]);
        ["content", "parts"], ONLY_REST03;
    }
};

const CONTENTS: [&str; 5] = ["text", "raw", "url", "data", "file"];

static PART: Object = object! {
    fields {
        "text": Text(Plain), ALL;
        "kind": Kind, ONLY_RPC03;
        "data": Struct, ONLY_RPC03;
        "data": Any, ALL;
        "url": Text(FileUrl), ALL;
        "raw": Text(Base64), ALL;
        "file": Shape::Object(&FILE), ALL;
        "filename": Text(Plain), ALL;
        "mediaType" | "media_type": Text(Opaque), ALL;
        "metadata": Struct, ALL;
    }
    needs {
        ["text", "raw", "url", "data"], ONLY_V1;
        ["text", "file", "data"], ONLY_RPC03;
        CONTENTS, ONLY_REST03;
    }
    at_most_one_of CONTENTS
};

/// The fields of a part that hold its content.
pub(super) const PART_CONTENT: Fields = positions(PART.fields, &CONTENTS);

/// The field of a part that its `kind` names, or none.
pub(super) fn content_named(kind: &str, scope: Scope) -> Fields {
    PART.find(kind, scope).map_or(0, |(field, _)| field & PART_CONTENT)
}

static FILE: Object = object! {
    fields {
        "uri": Text(FileUrl), ALL;
        "fileWithUri" | "file_with_uri": Text(FileUrl), ALL;
        "bytes": Text(Opaque), ALL;
        "fileWithBytes" | "file_with_bytes": Text(Base64), ALL;
        "mimeType" | "mime_type": Text(Opaque), ALL;
        "name": Text(Plain), ALL;
    }
    needs {
        ["uri", "bytes"], ONLY_RPC03;
        ["fileWithUri", "fileWithBytes", "uri", "bytes"], ALL;
    }
    at_most_one_of ["uri", "bytes", "fileWithUri", "fileWithBytes"]
};

static CONFIGURATION: Object = object! {
    fields {
        "taskPushNotificationConfig" | "task_push_notification_config": WEBHOOK, ALL;
        "pushNotificationConfig" | "push_notification_config": WEBHOOK, ALL;
        "pushNotification" | "push_notification": WEBHOOK, ALL;
        "acceptedOutputModes" | "accepted_output_modes": TEXTS, ALL;
        "historyLength" | "history_length": Integer, ALL;
        "returnImmediately" | "return_immediately": Bool, ALL;
        "blocking": Bool, ALL;
    }
};

static PUSH_CONFIG: Object = object! {
    fields {
        "url": Text(WebhookUrl), ALL;
        "id": Text(Name), ALL;
        "token": Text(HeaderValue), ALL;
        "authentication": Shape::Object(&AUTHENTICATION), ALL;
        "taskId" | "task_id": Text(TaskId), ALL;
        "tenant": Text(TenantHint), ALL;
        // Drafts of 1.0 nested the webhook one level down.
        "pushNotificationConfig" | "push_notification_config": Foreign, ALL;
    }
    needs {
        ["url"], ALL;
    }
};

/// 0.3's `TaskPushNotificationConfig`.
static PUSH_CONFIG_RESOURCE: Object = object! {
    fields {
        "name": Text(TaskName), CREATE;
        "taskId" | "task_id": Text(TaskId), CREATE;
        "pushNotificationConfig" | "push_notification_config": WEBHOOK, ALL;
        "url": Text(WebhookUrl), ALL;
    }
    needs {
        ["pushNotificationConfig", "url"], CREATE;
    }
};

static AUTHENTICATION: Object = object! {
    fields {
        "scheme": Text(HeaderValue), ALL;
        "schemes": List(&Text(HeaderValue)), ALL;
        "credentials": Text(HeaderValue), ALL;
    }
    needs {
        ["scheme", "schemes"], ONLY_V1;
    }
};
