//! What a request asks of the agent, whatever its binding and version.

use crate::json::Location;
use crate::verdict::named_enum;
use crate::{Code, Finding};
use serde::{Deserialize, Serialize};

named_enum! {
    /// What a request does.
    Operation {
        /// Send a message.
        Send = "send",
        /// Send a message and stream the answer.
        Stream = "stream",
        /// Read a task.
        GetTask = "get",
        /// List tasks.
        ListTasks = "list",
        /// Cancel a task.
        Cancel = "cancel",
        /// Stream a task's updates.
        Subscribe = "subscribe",
        /// Register a webhook.
        SetWebhook = "push.set",
        /// Read a webhook.
        GetWebhook = "push.get",
        /// List a task's webhooks.
        ListWebhooks = "push.list",
        /// Delete a webhook.
        DeleteWebhook = "push.delete",
        /// Read the extended Agent Card.
        ExtendedCard = "extended_card",
        /// Read the public Agent Card.
        PublicCard = "card",
        /// A CORS preflight.
        Preflight = "preflight",
    }
}

impl Operation {
    /// Whether the agent has to read a REST request's body before it can act.
    pub fn needs_body(self) -> bool {
        matches!(self, Self::Send | Self::Stream | Self::SetWebhook)
    }

    /// Those that act on one task, which the request has to name.
    pub(crate) const NAMING_A_TASK: &[Self] = {
        use Operation::*;
        &[GetTask, Cancel, Subscribe, SetWebhook, GetWebhook, ListWebhooks, DeleteWebhook]
    };

    /// Whether it acts on one task.
    pub fn names_task(self) -> bool {
        Self::NAMING_A_TASK.contains(&self)
    }
}

/// How a call travels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// JSON-RPC 2.0.
    JsonRpc,
    /// HTTP+JSON.
    #[default]
    Rest,
    /// gRPC.
    Grpc,
}

/// What the agent would do with a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UrlUse {
    /// Post notifications to it.
    Webhook,
    /// Fetch it.
    File,
}

/// A URL in a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedUrl {
    /// What it is for.
    pub purpose: UrlUse,
    /// The URL as the agent would read it.
    pub value: String,
    /// Its JSON path.
    pub location: String,
}

/// One A2A call. It holds every id and URL that any version of the protocol would find.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// `None` until a JSON-RPC body has named its method.
    pub operation: Option<Operation>,
    /// The tenant that the call names.
    pub tenant: Option<String>,
    /// Whether every server honours the place where the tenant is named. If not, the call may
    /// also run with no tenant.
    pub tenant_is_certain: bool,
    /// Whether the operation is known and its ids are still to come, as at gRPC's headers.
    pub awaits_ids: bool,
    /// The task that the call acts on or continues.
    pub task_id: Option<String>,
    /// The context that the call joins or lists.
    pub context_id: Option<String>,
    /// The webhook configuration that the call reads or deletes.
    pub webhook_id: Option<String>,
    /// Other tasks that a message refers to.
    pub reference_task_ids: Vec<String>,
    /// Webhook and file URLs.
    pub urls: Vec<NamedUrl>,
}

impl Call {
    /// Whether the call registers a webhook.
    pub fn has_webhook(&self) -> bool {
        self.urls.iter().any(|url| url.purpose == UrlUse::Webhook)
    }
}

/// Fills `slot`, or checks that it already holds `id`: servers differ on which mention wins.
/// An empty id is an absent one, as in protobuf.
pub(super) fn agree(slot: &mut Option<String>, id: &str, at: &Location<'_>) -> Result<(), Finding> {
    check_id(id, at)?;
    match slot {
        _ if id.is_empty() => {}
        None => *slot = Some(id.to_owned()),
        Some(known) if known == id => {}
        Some(_) => {
            return Err(
                Code::IdMismatch.because(format!("{at} contradicts the rest of the request"))
            );
        }
    }
    Ok(())
}

/// Ids are kept for as long as a stream stays open.
pub(crate) const MAX_ID_BYTES: usize = 2048;

pub(super) fn check_id(id: &str, at: &Location<'_>) -> Result<(), Finding> {
    match id.len() {
        0..=MAX_ID_BYTES => Ok(()),
        _ => Err(Code::IdTooLong.because(format!("{at} has an id of over {MAX_ID_BYTES} bytes"))),
    }
}
