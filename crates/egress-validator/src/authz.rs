//! Envoy's `ext_authz` protocol.

use crate::{Validator, Way};
use a2a_defend::Finding;
use a2a_defend::a2a::{Refusal, is_reserved_header};
use envoy_types::pb::envoy::config::core::v3::{HeaderValue, HeaderValueOption};
use envoy_types::pb::envoy::service::auth::v3::authorization_server::Authorization;
use envoy_types::pb::envoy::service::auth::v3::check_response::HttpResponse;
use envoy_types::pb::envoy::service::auth::v3::{
    CheckRequest, CheckResponse, DeniedHttpResponse, OkHttpResponse,
};
use envoy_types::pb::envoy::r#type::v3::HttpStatus;
use envoy_types::pb::google::protobuf::{Struct, Value, value::Kind};
use envoy_types::pb::google::rpc;
use std::net::SocketAddr;
use tonic::{Code, Request, Response, Status};

/// The dynamic metadata in which Envoy gets the `ip:port` to dial.
pub const PIN_METADATA: &str = "address";

/// Headers that describe the proxy or the mesh, and are no business of a receiver.
fn is_internal(name: &str) -> bool {
    const PREFIXES: [&str; 7] =
        ["x-envoy-", "x-istio-", "istio-", "l5d-", "x-b3-", "x-forwarded-", "proxy-"];
    const NAMES: [&str; 5] = ["b3", "baggage", "forwarded", "x-ot-span-context", "x-request-id"];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || NAMES.contains(&name)
        || is_reserved_header(name)
}

#[tonic::async_trait]
impl Authorization for Validator {
    async fn check(
        &self,
        request: Request<CheckRequest>,
    ) -> Result<Response<CheckResponse>, Status> {
        let http = request.into_inner().attributes.and_then(|attributes| attributes.request?.http);
        let http = http.ok_or_else(|| Status::invalid_argument("expected an HTTP request"))?;
        let way = match (http.method.as_str(), http.scheme.as_str()) {
            ("CONNECT", _) => Way::Tunnel,
            (_, "https") => Way::Https,
            _ => Way::Http,
        };
        Ok(Response::new(match self.decide(way, &http.host).await {
            Ok(address) => allowed(
                address,
                http.headers.into_keys().filter(|name| is_internal(name)).collect(),
            ),
            Err(finding) => denied(&finding),
        }))
    }
}

fn status(code: Code) -> Option<rpc::Status> {
    Some(rpc::Status { code: code as i32, ..rpc::Status::default() })
}

fn allowed(address: SocketAddr, headers_to_remove: Vec<String>) -> CheckResponse {
    let pin = Value { kind: Some(Kind::StringValue(address.to_string())) };
    CheckResponse {
        status: status(Code::Ok),
        dynamic_metadata: Some(Struct { fields: [(PIN_METADATA.to_owned(), pin)].into() }),
        http_response: Some(HttpResponse::OkResponse(OkHttpResponse {
            headers_to_remove,
            ..OkHttpResponse::default()
        })),
    }
}

fn denied(finding: &Finding) -> CheckResponse {
    let refusal = Refusal::of_delivery(finding);
    let header = |(name, value): (&str, &str)| HeaderValueOption {
        header: Some(HeaderValue {
            key: name.to_owned(),
            value: value.to_owned(),
            ..HeaderValue::default()
        }),
        ..HeaderValueOption::default()
    };
    CheckResponse {
        status: status(Code::PermissionDenied),
        dynamic_metadata: None,
        http_response: Some(HttpResponse::DeniedResponse(DeniedHttpResponse {
            status: Some(HttpStatus { code: refusal.status.http.into() }),
            headers: refusal.headers().into_iter().map(header).collect(),
            body: refusal.body,
        })),
    }
}
