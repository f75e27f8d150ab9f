//! What the schema asks of single values and of an object's set of fields.

use super::call::{agree, check_id};
use super::shape::{Fields, Object, Role, Scope};
use super::{Call, Dialect, NamedUrl, UrlUse};
use crate::json::Location;
use crate::{Code, Finding};

/// Each takes some twenty times the bytes that it can be written in.
const MAX_KEPT: usize = 20_000;

/// Puts an id or URL into the call.
pub(super) fn take_text(
    call: &mut Call,
    scope: Scope,
    role: Role,
    text: &str,
    at: &Location<'_>,
) -> Result<(), Finding> {
    let mut take_url = |purpose| {
        call.urls.push(NamedUrl { purpose, value: text.to_owned(), location: at.to_string() });
    };
    match role {
        Role::Plain | Role::Opaque | Role::Name | Role::Base64 | Role::HeaderValue => {}
        Role::WebhookUrl => take_url(UrlUse::Webhook),
        Role::FileUrl => take_url(UrlUse::File),
        Role::Tenant | Role::TenantHint => {
            call.tenant_is_certain |= role == Role::Tenant && !text.is_empty();
            agree(&mut call.tenant, text, at)?;
        }
        Role::TaskId => agree(&mut call.task_id, text, at)?,
        Role::ContextId => agree(&mut call.context_id, text, at)?,
        Role::WebhookId => agree(&mut call.webhook_id, text, at)?,
        Role::ReferenceTaskId => {
            check_id(text, at)?;
            call.reference_task_ids.push(text.to_owned());
        }
        Role::TaskName => take_task_name(call, scope, text, at)?,
    }
    if call.urls.len() + call.reference_task_ids.len() > MAX_KEPT {
        let detail = format!("the request has over {MAX_KEPT} URLs and task references");
        return Err(Code::TooLarge.because(detail));
    }
    Ok(())
}

fn take_task_name(
    call: &mut Call,
    scope: Scope,
    name: &str,
    at: &Location<'_>,
) -> Result<(), Finding> {
    let segments: Vec<&str> = name.splitn(5, '/').collect();
    match segments.as_slice() {
        ["tasks", task] | ["tasks", task, "pushNotificationConfigs"] => {
            agree(&mut call.task_id, task, at)
        }
        ["tasks", task, "pushNotificationConfigs", webhook] => {
            agree(&mut call.task_id, task, at)?;
            agree(&mut call.webhook_id, webhook, at)
        }
        // Servers search for `tasks/` with patterns that are not anchored.
        _ if name.contains("tasks/") => {
            Err(Code::IdMismatch.because(format!("{at} is not of the form tasks/ID")))
        }
        _ if Scope::ALL.dialects(&[Dialect::Rest03]).covers(scope) => {
            agree(&mut call.task_id, name, at)
        }
        _ => Ok(()),
    }
}

/// What is wrong with a string's content, if anything.
pub(super) fn text_fault(role: Role, text: &str) -> Option<&'static str> {
    // No early exit and no branches, so that the loop vectorises: files run to megabytes.
    let base64 = |all: bool, b: u8| {
        all & (b.is_ascii_alphanumeric()
            | (b == b'+')
            | (b == b'/')
            | (b == b'-')
            | (b == b'_')
            | (b == b'=')
            | (b == b'\r')
            | (b == b'\n'))
    };
    match role {
        Role::Base64 if !text.bytes().fold(true, base64) => Some("is not base64"),
        Role::HeaderValue if text.contains(char::is_control) => Some("holds a control character"),
        _ => None,
    }
}

/// The first rule that an object with these fields breaks.
pub(super) fn broken_rule(object: &Object, scope: Scope, present: Fields) -> Option<String> {
    object.rules.iter().filter(|rule| rule.scope.covers(scope)).find_map(|rule| {
        match ((present & rule.fields).count_ones(), rule.exclusive) {
            (0, false) => Some(format!("needs {}", rule.names.join(" or "))),
            (2.., true) => Some(format!("has more than one of {}", rule.names.join(", "))),
            _ => None,
        }
    })
}
