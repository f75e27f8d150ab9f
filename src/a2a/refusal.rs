//! Errors as each binding writes them (A2A §9.5, §11.6).

use super::Binding;
use crate::verdict::Status;
use crate::{Code, Finding};
use serde_json::json;
use serde_json::value::RawValue;

/// The response header that names the reason code.
pub const REASON: &str = "x-a2a-defend-reason";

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
        Self::with_status(finding, finding.code.status(), binding, request_id)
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
        let (code, message) = (finding.code, finding.to_string());
        let details = json!([{
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": status.reason,
            "domain": "a2a-protocol.org",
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
            Binding::Grpc => {}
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
}
