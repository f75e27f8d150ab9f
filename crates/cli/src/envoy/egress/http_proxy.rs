//! The filters that take a delivery from its request to a pinned address.

use super::{Egress, allow_only, cidr};
use crate::envoy::api::{extension, http_manager};
use a2a_defend::a2a::Refusal;
use a2a_defend::net::{AddressTable, IpNet};
use a2a_defend::{Code, Policy};
use a2a_defend_egress::PIN_METADATA;
use serde_json::{Value, json};

/// The filter state from which an `ORIGINAL_DST` cluster takes its address.
const PIN: &str = "envoy.network.transport_socket.original_dst_address";

pub(super) fn http_proxy(policy: &Policy) -> Value {
    let ask_validator = json!({
        "grpc_service": {"envoy_grpc": {"cluster_name": Egress::VALIDATOR}, "timeout": "5s"},
        "status_on_error": {"code": Code::ValidatorUnavailable.status().http},
        // The validator needs the names of the other headers, to remove some, but not credentials.
        "disallowed_headers": {"patterns": [{"exact": "authorization"}, {"exact": "cookie"}, {"exact": "x-a2a-notification-token"}]},
    });
    let pinned = format!("%DYNAMIC_METADATA(envoy.filters.http.ext_authz:{PIN_METADATA})%");
    let pin = json!({"on_request_headers": [{
        "object_key": PIN,
        "format_string": {"text_format_source": {"inline_string": pinned}, "omit_empty_values": true},
        "skip_if_empty": true,
    }]});
    let filters = [
        extension(
            "envoy.filters.http.ext_authz",
            "filters.http.ext_authz.v3.ExtAuthz",
            ask_validator,
        ),
        extension(
            "envoy.filters.http.set_filter_state",
            "filters.http.set_filter_state.v3.Config",
            pin,
        ),
        extension(
            "envoy.filters.http.rbac",
            "filters.http.rbac.v3.RBAC",
            json!({"rules": allow_only(permitted_pins(policy))}),
        ),
    ];
    // No route timeout: the agent's other destinations may stream.
    let to = |cluster| json!({"cluster": cluster, "timeout": "0s"});
    let mut tunnel = to("egress_plain");
    tunnel["upgrade_configs"] = json!([{"upgrade_type": "CONNECT", "connect_config": {}}]);
    let routes = json!([
        {"match": {"connect_matcher": {}}, "route": tunnel},
        {"match": {"prefix": "/", "headers": [{"name": ":scheme", "string_match": {"exact": "https"}}]}, "route": to("egress_tls")},
        {"match": {"prefix": "/"}, "route": to("egress_plain")},
    ]);
    let manager = json!({
        "generate_request_id": false,
        "strip_trailing_host_dot": true,
        "request_headers_timeout": "30s",
        "stream_idle_timeout": "3600s",
        "server_header_transformation": "PASS_THROUGH",
        "upgrade_configs": [{"upgrade_type": "CONNECT"}],
        // Python's own HTTP client opens tunnels with HTTP/1.0.
        "http_protocol_options": {"accept_http_10": true},
        "local_reply_config": {"mappers": OWN_REFUSALS.map(reply_with_reason)},
        "access_log": OWN_REFUSALS.map(log_reason),
    });
    http_manager("egress", routes, &filters, manager)
}

/// The second layer: the classifier's ranges, for every rule of the policy together.
fn permitted_pins(policy: &Policy) -> Value {
    let rules = policy.egress.destinations.iter().chain([&policy.webhooks]);
    let table = AddressTable::new(
        &rules.flat_map(|rules| rules.ranges.iter().copied()).collect::<Vec<_>>(),
    );
    let within = |ranges: &[IpNet]| json!({"filter_state": {"key": PIN, "address_match": {"ranges": ranges.iter().map(cidr).collect::<Value>()}}});
    let any_address = [IpNet::V4(Default::default()), IpNet::V6(Default::default())];
    // A missing pin is within no range, so "not within" alone would let it pass.
    let public =
        json!({"and_ids": {"ids": [within(&any_address), {"not_id": within(&table.non_public)}]}});
    let permitted: Value = (!table.allowed.is_empty())
        .then(|| within(&table.allowed))
        .into_iter()
        .chain([public])
        .collect();
    json!({"and_ids": {"ids": [{"not_id": within(&table.never)}, {"or_ids": {"ids": permitted}}]}})
}

/// A code, how Envoy's details of the reply begin, and what has happened.
type OwnRefusal = (Code, &'static str, &'static str);

/// The replies that Envoy makes itself. The validator gives and logs the reasons of its own.
const OWN_REFUSALS: [OwnRefusal; 3] = [
    (Code::ValidatorUnavailable, "ext_authz_error", "the validator did not answer"),
    (Code::PinRejected, "rbac_access_denied", "the pinned address is not permitted"),
    (
        Code::Unreachable,
        "upstream_reset_before_response_started",
        "the connection or its handshake failed",
    ),
];

fn with_details(details: &str) -> Value {
    let expression = format!("response.code_details.startsWith('{details}')");
    json!({"extension_filter": extension(
        "envoy.access_loggers.extension_filters.cel",
        "access_loggers.filters.cel.v3.ExpressionFilter",
        json!({"expression": expression}),
    )})
}

fn reply_with_reason((code, details, what): OwnRefusal) -> Value {
    let refusal = Refusal::of_delivery(&code.because(what));
    let header = |(key, value)| json!({"header": {"key": key, "value": value}, "append_action": "OVERWRITE_IF_EXISTS_OR_ADD"});
    json!({
        "filter": with_details(details),
        "headers_to_add": refusal.headers().into_iter().filter(|(name, _)| *name != "content-type").map(header).collect::<Value>(),
        "body": {"inline_string": code.because(what).to_string()},
    })
}

/// Redirected TLS never shows the reply to the agent.
fn log_reason((code, details, _): OwnRefusal) -> Value {
    let line = json!({"decision": "deny", "code": code, "target": "%REQ(:AUTHORITY)%"});
    let mut log = extension(
        "envoy.access_loggers.stderr",
        "access_loggers.stream.v3.StderrAccessLog",
        json!({"log_format": {"json_format": line}}),
    );
    // The status comes first, so that a delivery runs no expression.
    let is_error = json!({"status_code_filter": {"comparison": {"op": "GE", "value": {"default_value": 400, "runtime_key": "a2a_defend.egress_error"}}}});
    log["filter"] = json!({"and_filter": {"filters": [is_error, with_details(details)]}});
    log
}
