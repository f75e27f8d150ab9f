//! Errors as each binding writes them (A2A §9.5, §10.6, §11.6).

use super::protobuf::wire::{put_bytes, put_number};
use super::{Binding, Operation};
use crate::verdict::{Phase, Status};
use crate::{Code, Finding};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::json;
use serde_json::value::RawValue;
use std::borrow::Cow;

/// The response header that names the reason code.
pub const REASON: &str = "x-a2a-defend-reason";

const ERROR_INFO: &str = "type.googleapis.com/google.rpc.ErrorInfo";
const DOMAIN: &str = "a2a-protocol.org";

/// The reply that takes the place of the agent's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The reason.
    pub code: Code,
    /// Its status in each binding.
    pub status: Status,
    /// The binding that the caller used.
    pub binding: Binding,
    /// A JSON body; for gRPC, the status message.
    pub body: String,
}

impl Refusal {
    pub(crate) fn new(finding: &Finding, binding: Binding, request_id: Option<&RawValue>) -> Self {
        Self::with_status(finding, finding.code.status().for_request(binding), binding, request_id)
    }

    /// The error that takes the place of a refused reply or event.
    pub(crate) fn of_reply(
        finding: &Finding,
        operation: Option<Operation>,
        binding: Binding,
        request_id: Option<&RawValue>,
    ) -> Self {
        // A path is made of the reply's keys, which must not reach the client by this way.
        let has_path = matches!(finding.code.phase(), Phase::Webhook | Phase::Collusion);
        let finding = if has_path {
            &finding.code.because("the agent's reply was withheld")
        } else {
            finding
        };
        Self::with_status(finding, finding.code.status().for_reply(operation), binding, request_id)
    }

    /// The answer to a request whose body has not come in time.
    pub fn of_slow_body(binding: Binding) -> Self {
        Self::new(&too_slow(), binding, None)
    }

    /// The egress proxy's answer to a delivery that it will not make.
    pub fn of_delivery(finding: &Finding) -> Self {
        Self::with_status(finding, finding.code.status().for_delivery(), Binding::Rest, None)
    }

    fn with_status(
        finding: &Finding,
        status: Status,
        binding: Binding,
        request_id: Option<&RawValue>,
    ) -> Self {
        // Clients limit the size of a gRPC status, and a path in the message can be long.
        const MAX_DETAIL_BYTES: usize = 1024;
        let code = finding.code;
        let detail = finding.detail.get(..finding.detail.floor_char_boundary(MAX_DETAIL_BYTES));
        let message = code.because(detail.unwrap_or_default()).to_string();
        let details = json!([{
            "@type": ERROR_INFO,
            "reason": status.reason,
            "domain": DOMAIN,
            "metadata": {"code": code},
        }]);
        let body = match binding {
            Binding::Grpc => message,
            Binding::JsonRpc => {
                let id = request_id.map_or("null", RawValue::get);
                let error = json!({"code": status.jsonrpc, "message": message, "data": details});
                format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#)
            }
            Binding::Rest => json!({"error": {
                "code": status.http,
                "status": status.grpc_name,
                "message": message,
                "details": details,
            }})
            .to_string(),
        };
        Self { code, status, binding, body }
    }

    /// The headers of the reply.
    pub fn headers(&self) -> Vec<(&'static str, &'static str)> {
        let mut headers = vec![(REASON, self.code.name())];
        match self.binding {
            Binding::JsonRpc => headers.push(("content-type", "application/json")),
            Binding::Rest => headers.push(("content-type", "application/a2a+json")),
            Binding::Grpc => headers.push(("grpc-accept-encoding", "identity")),
        }
        match (self.status.http, self.code) {
            // RFC 6750 §3.1: no error code when no credential was presented.
            (401, Code::NoCredentials | Code::TokenMissing | Code::UntrustedPeer) => {
                headers.push(("www-authenticate", r#"Bearer realm="a2a""#));
            }
            (401, _) => {
                headers.push(("www-authenticate", r#"Bearer realm="a2a", error="invalid_token""#))
            }
            (503, _) => headers.push(("retry-after", "1")),
            _ => {}
        }
        headers
    }

    /// The error as an event, for an SSE stream that has begun.
    pub(crate) fn as_event(&self) -> String {
        format!("event: error\ndata: {}\n\n", self.body)
    }

    /// The error as trailers, for a gRPC reply that has begun.
    pub(crate) fn trailers(&self) -> [(&'static str, Cow<'static, str>); 4] {
        const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
        [
            (REASON, self.code.name().into()),
            ("grpc-status", self.status.grpc.to_string().into()),
            ("grpc-message", utf8_percent_encode(&self.body, ESCAPED).to_string().into()),
            self.grpc_details(),
        ]
    }

    /// One more header for gRPC: a `google.rpc.Status`, from which 1.x clients pick an error type.
    pub fn grpc_details(&self) -> (&'static str, Cow<'static, str>) {
        let pair = |first: &str, second: &[u8]| {
            let mut message = Vec::new();
            put_bytes(1, first, &mut message);
            put_bytes(2, second, &mut message);
            message
        };
        let (mut info, mut status) = (pair(self.status.reason, DOMAIN.as_bytes()), Vec::new());
        put_bytes(3, pair("code", self.code.name().as_bytes()), &mut info);
        put_number(1, self.status.grpc.into(), &mut status);
        put_bytes(2, &self.body, &mut status);
        put_bytes(3, pair(ERROR_INFO, &info), &mut status);
        ("grpc-status-details-bin", BASE64_STANDARD_NO_PAD.encode(status).into())
    }
}

pub(crate) fn too_slow() -> Finding {
    Code::TooSlow.because("the body did not come in time")
}
