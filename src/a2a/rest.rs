//! The HTTP+JSON binding: routes, queries and bodies.

use super::call::check_id;
use super::reader::{self, Reader};
use super::shape::{Scope, Shape};
use super::{Binding, Call, Dialect, Operation, path, rules, schema};
use crate::json::Location;
use crate::{Code, Finding};

/// Words that begin a route. None can be a tenant, or `/tasks/tasks` would have two readings.
const ROUTE_WORDS: &[&str] = &[
    "tasks",
    "message",
    "card",
    "extendedAgentCard",
    "agent-card",
    "authenticatedExtendedCard",
    "agent.json",
    "agent-card.json",
];

pub(super) fn is_route_word(segment: &str) -> bool {
    let word = segment.split([':', '%']).next().unwrap_or_default();
    ROUTE_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Reads what follows a REST prefix. `None` if it is no A2A route.
pub(super) fn read_target(
    method: &[u8],
    path: &str,
    query: &str,
) -> Result<Option<(Call, Dialect)>, Finding> {
    const MAX_SEGMENTS: usize = 5;
    let segments: Vec<&str> = path.split('/').skip(1).take(MAX_SEGMENTS + 1).collect();
    let (tenant, dialect, segments) = match segments.as_slice() {
        ["v1", rest @ ..] => (None, Dialect::Rest03, rest),
        all @ ["agent", "authenticatedExtendedCard"] => (None, Dialect::Rest03, all),
        all @ [first, ..] if is_route_word(first) => (None, Dialect::V1, all),
        [tenant, rest @ ..] if !tenant.eq_ignore_ascii_case("v1") => {
            (Some(*tenant), Dialect::V1, rest)
        }
        _ => return Ok(None),
    };
    let Some((operation, task, webhook)) = match_route(method, segments, dialect) else {
        return Ok(None);
    };
    // Express tries `/TENANT/extendedAgentCard` and `/TENANT/tasks/…` first, with the tenant `tasks`.
    if task.is_some_and(|id| {
        ["tasks", "extendedAgentCard"].iter().any(|word| word.eq_ignore_ascii_case(id))
    }) {
        return Err(path::ambiguous("has a task id that is also a route"));
    }
    let is_v1_tenant = dialect == Dialect::Rest03 && segments == ["extendedAgentCard"];
    let mut call = Call {
        operation: Some(operation),
        tenant: tenant.or(is_v1_tenant.then_some("v1")).map(read_id).transpose()?,
        tenant_is_certain: tenant.is_some(),
        task_id: task.map(read_id).transpose()?,
        webhook_id: webhook.map(read_id).transpose()?,
        ..Call::default()
    };
    read_query(query, Scope::of(Binding::Rest, dialect, operation), &mut call)?;
    Ok(Some((call, dialect)))
}

/// The routes of both specifications, and the further spellings of the official Rust server.
fn match_route<'a>(
    method: &[u8],
    segments: &[&'a str],
    dialect: Dialect,
) -> Option<(Operation, Option<&'a str>, Option<&'a str>)> {
    use Operation::*;
    Some(match (method, segments) {
        (b"POST", ["message:send"] | ["message", "send"]) => (Send, None, None),
        (b"POST", ["message:stream"] | ["message", "stream"]) => (Stream, None, None),
        (b"GET", ["extendedAgentCard"] | ["agent-card", "extended"]) => (ExtendedCard, None, None),
        (b"GET", ["card"] | ["agent", "authenticatedExtendedCard"])
            if dialect == Dialect::Rest03 =>
        {
            (ExtendedCard, None, None)
        }
        (b"GET", ["tasks"]) => (ListTasks, None, None),
        (_, ["tasks", last]) => match (method, last.rsplit_once(':')) {
            (b"POST", Some((task, "cancel"))) => (Cancel, Some(task), None),
            (b"POST" | b"GET", Some((task, "subscribe"))) => (Subscribe, Some(task), None),
            (b"GET", _) => (GetTask, Some(*last), None),
            _ => return None,
        },
        (b"POST", ["tasks", task, "cancel"]) => (Cancel, Some(*task), None),
        (b"POST" | b"GET", ["tasks", task, "subscribe"]) => (Subscribe, Some(*task), None),
        (_, ["tasks", task, "pushNotificationConfigs" | "push-configs", rest @ ..]) => {
            let operation = match (method, rest) {
                (b"POST", []) => SetWebhook,
                (b"GET", []) => ListWebhooks,
                (b"GET", [_]) => GetWebhook,
                (b"DELETE", [_]) => DeleteWebhook,
                _ => return None,
            };
            (operation, Some(*task), rest.first().copied())
        }
        _ => return None,
    })
}

fn read_id(segment: &str) -> Result<String, Finding> {
    let id = path::decode(segment)?;
    // `x%3Acancel` is a verb to Python and part of the id to Express; `x:CANCEL` the reverse.
    let hides_verb = id.rsplit_once(':').is_some_and(|(_, verb)| {
        verb.eq_ignore_ascii_case("cancel") || verb.eq_ignore_ascii_case("subscribe")
    });
    if id.is_empty() || hides_verb {
        return Err(path::ambiguous("has an id that is empty or ends in a verb"));
    }
    check_id(&id, &Location::Key(&Location::Root, "path"))?;
    Ok(id.into_owned())
}

/// Servers fill request fields from the query too, so its ids and URLs count like the body's.
fn read_query(query: &str, scope: Scope, call: &mut Call) -> Result<(), Finding> {
    // Node reads only the first 1,000 parameters.
    const MAX_PARAMETERS: usize = 256;
    if query.contains(';') || query.split('&').nth(MAX_PARAMETERS).is_some() {
        return Err(Code::AmbiguousPath.because("the query has a semicolon or too many parameters"));
    }
    let root = Location::Key(&Location::Root, "query");
    let mut seen = 0;
    for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
        let at = Location::Key(&root, &key);
        // Express and gRPC gateways build nested values from `a[b]` and `a.b`.
        let name = key.split(['.', '[', ']']).find(|name| !name.is_empty()).unwrap_or_default();
        let field = schema::REQUEST.field(name, scope, &mut seen, &at)?;
        match field.map(|(_, shape)| shape) {
            None if name == "_method" => {}
            None => continue,
            Some(_) if name != key || value.contains(char::REPLACEMENT_CHARACTER) => {}
            Some(Shape::Text(role)) => {
                rules::take_text(call, scope, *role, &value, &at)?;
                continue;
            }
            Some(Shape::Integer | Shape::Bool | Shape::Enum(..)) => continue,
            Some(_) => {}
        }
        return Err(Code::AmbiguousField.because(format!("{at} cannot be given in a query")));
    }
    Ok(())
}

/// Adds a body's ids and URLs to the call that its path began.
pub(crate) fn read_body<'de>(
    body: &'de [u8],
    dialect: Dialect,
    reader: &mut Reader<'_, 'de>,
) -> Result<(), Finding> {
    let Some(operation) = reader.call.operation else { return Ok(()) };
    if body.trim_ascii().is_empty() && !operation.needs_body() {
        return Ok(());
    }
    reader.scope = Scope::of(Binding::Rest, dialect, operation);
    reader::read_document(body, reader, |reader, json| {
        reader.value(json, &schema::BODY, &Location::Root, 0).map(drop)
    })
}
