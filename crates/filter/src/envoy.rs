//! Every hostcall. Only the SDK's `_bytes` getters and its `hostcalls::get_property` are used:
//! the others panic on input that a client controls.

use a2a_defend::Host;
use a2a_defend::a2a::{Binding, Header, Refusal};
use a2a_defend::chain::{Direction, LedgerRules};
use a2a_defend::exchange::HeaderEdit;
use proxy_wasm::hostcalls;
use proxy_wasm::types::{BufferType, GrpcStatusCode, MapType, MetricType, Status};
use std::cell::OnceCell;
use std::ops::Range;
use std::time::{Duration, UNIX_EPOCH};

/// The host during one callback.
#[derive(Default)]
pub struct Envoy {
    now: OnceCell<Duration>,
}

impl Host for Envoy {
    fn now(&self) -> Duration {
        *self.now.get_or_init(|| {
            let time = hostcalls::get_current_time()
                .ok()
                .and_then(|now| now.duration_since(UNIX_EPOCH).ok());
            // Without a clock, every credential has expired.
            time.unwrap_or(Duration::MAX)
        })
    }

    fn random(&self) -> u64 {
        getrandom::u64().unwrap_or_else(|_| self.now().as_nanos() as u64)
    }

    fn peer_identity(&self) -> Option<String> {
        // In ambient mode TLS ends on another listener, from which Istio hands the peer on.
        text_property(vec!["connection", "uri_san_peer_certificate"])
            .or_else(|| text_property(vec!["filter_state", "io.istio.peer_principal"]))
    }

    fn peer_was_validated(&self) -> bool {
        let valid = hostcalls::get_property(vec!["connection", "peer_certificate_valid"]);
        matches!(valid, Ok(Some(flag)) if flag == [1])
    }

    fn verified_claim(&self, metadata_key: &str, claim: &str) -> Option<String> {
        text_property(vec![
            "metadata",
            "filter_metadata",
            "envoy.filters.http.jwt_authn",
            metadata_key,
            claim,
        ])
    }

    fn load(&self, slot: &str) -> Option<(Vec<u8>, u32)> {
        let (value, version) = hostcalls::get_shared_data(slot).ok()?;
        Some((value.unwrap_or_default(), version?))
    }

    fn swap(&self, slot: &str, value: &[u8], version: Option<u32>) -> bool {
        // A missing key is created whatever the version, and version 0 always overwrites. With one
        // that no key has, the second of two creators loses.
        hostcalls::set_shared_data(slot, Some(value), version.or(Some(u32::MAX))).is_ok()
    }

    fn store(&self, slot: &str, value: &[u8]) {
        // Only a version check can fail, and there is none.
        let _ = hostcalls::set_shared_data(slot, Some(value), None);
    }
}

fn text_property(path: Vec<&str>) -> Option<String> {
    String::from_utf8(hostcalls::get_property(path).ok()??).ok().filter(|text| !text.is_empty())
}

/// The workload of an Istio proxy. Istiod checks both values against the proxy's certificate.
pub fn workload() -> Option<a2a_defend::policy::Workload> {
    let metadata = |key| text_property(vec!["xds", "node", "metadata", key]);
    let (namespace, service_account) = (metadata("NAMESPACE")?, metadata("SERVICE_ACCOUNT")?);
    Some(a2a_defend::policy::Workload { namespace, service_account })
}

/// Whether the current stream's listener has `traffic_direction: OUTBOUND`.
pub fn is_outbound_listener() -> bool {
    let direction = hostcalls::get_property(vec!["xds", "listener_direction"]);
    matches!(direction, Ok(Some(bytes)) if bytes == 2_i64.to_le_bytes())
}

pub fn plugin_configuration() -> Vec<u8> {
    read_buffer(BufferType::PluginConfiguration, 0..i32::MAX as usize)
}

pub fn read_buffer(buffer: BufferType, range: Range<usize>) -> Vec<u8> {
    // The SDK panics on a buffer that Envoy does not have, as it may not when nothing is held.
    let bytes =
        (!range.is_empty()).then(|| hostcalls::get_buffer(buffer, range.start, range.len()));
    bytes.and_then(|bytes| bytes.ok()?).unwrap_or_default()
}

pub fn replace_buffer(buffer: BufferType, size: usize, body: &[u8]) -> Result<(), Status> {
    hostcalls::set_buffer(buffer, 0, size, body)
}

/// Runs `read` on all the headers of a map, duplicates included.
pub fn with_headers<T>(map: MapType, read: impl FnOnce(&[Header<'_>]) -> T) -> T {
    let owned = hostcalls::get_map_bytes(map).unwrap_or_default();
    read(&owned.iter().map(|(name, value)| (name.as_str(), value.as_slice())).collect::<Vec<_>>())
}

pub fn edit_headers(map: MapType, edits: &[HeaderEdit]) -> Result<(), Status> {
    edits.iter().try_for_each(|edit| match edit {
        HeaderEdit::Set(name, value) => hostcalls::set_map_value(map, name, Some(value)),
        HeaderEdit::Remove(name) => hostcalls::remove_map_value(map, name),
    })
}

pub fn send_refusal(refusal: &Refusal) -> Result<(), Status> {
    let (status, headers) = (refusal.status, refusal.headers());
    if refusal.binding != Binding::Grpc {
        return hostcalls::send_http_response(
            status.http.into(),
            headers,
            Some(refusal.body.as_bytes()),
        );
    }
    use GrpcStatusCode::*;
    let known = [
        InvalidArgument,
        DeadlineExceeded,
        NotFound,
        PermissionDenied,
        ResourceExhausted,
        Unimplemented,
        Unavailable,
        Unauthenticated,
    ];
    let code = known.into_iter().find(|&code| code as u8 == status.grpc).unwrap_or(Internal);
    let (name, details) = refusal.grpc_details();
    let metadata = headers.into_iter().chain([(name, &*details)]);
    let metadata = metadata.map(|(name, value)| (name, value.as_bytes())).collect();
    hostcalls::send_grpc_response(code, Some(&refusal.body), metadata)
}

/// The last resort when a step cannot be carried out.
pub fn reset_stream() {
    let _ = hostcalls::reset_http_request();
}

/// Lets what was held for the ledger's answer go on.
pub fn resume(direction: Direction) -> Result<(), Status> {
    match direction {
        Direction::Reply => hostcalls::resume_http_response(),
        _ => hostcalls::resume_http_request(),
    }
}

/// Acts on a stream from outside its own callbacks. Later hostcalls apply to that stream too.
pub fn in_stream(context_id: u32, act: impl FnOnce() -> Result<(), Status>) {
    let _ = hostcalls::set_effective_context(context_id).and_then(|()| act());
}

/// Makes a record available to the access log, as `%FILTER_STATE(wasm.NAME:PLAIN)%`.
pub fn publish_record(direction: Direction, record: &str) {
    let name =
        if direction == Direction::Reply { "a2a_defend_reply" } else { "a2a_defend_request" };
    let _ = hostcalls::set_property(vec![name], Some(record.as_bytes()));
}

pub fn start_ticking(period: Duration) {
    let _ = hostcalls::set_tick_period(period);
}

pub fn post_to_ledger(
    ledger: &LedgerRules,
    path: &str,
    header: Option<(&str, &str)>,
    body: &[u8],
) -> Result<u32, Status> {
    let authorization = ledger.secret.as_ref().map(|secret| format!("Bearer {secret}"));
    // Istio names a cluster `outbound|PORT||HOST`, and routes by that host.
    let host = ledger.cluster.rsplit('|').next().unwrap_or_default();
    let mut headers = vec![(":method", "POST"), (":path", path), (":authority", host)];
    headers.extend(
        authorization.as_deref().map(|value| ("authorization", value)).into_iter().chain(header),
    );
    hostcalls::dispatch_http_call(
        &ledger.cluster,
        headers,
        Some(body),
        Vec::new(),
        Duration::from_secs(10),
    )
}

/// The body of a callout's answer if its status is 200, or else what went wrong.
pub fn callout_answer(header_count: usize, body_size: usize) -> Result<Vec<u8>, String> {
    // The SDK panics on reading the headers of a callout that was reset.
    let status = (header_count > 0)
        .then(|| hostcalls::get_map_value_bytes(MapType::HttpCallResponseHeaders, ":status"));
    match status.and_then(|status| status.ok()?).as_deref() {
        Some(b"200") => Ok(read_buffer(BufferType::HttpCallResponseBody, 0..body_size)),
        Some(status) => Err(format!("the status was {}", status.escape_ascii())),
        None => Err("there was no answer".to_owned()),
    }
}

pub fn define_counter(name: &str) -> Option<u32> {
    hostcalls::define_metric(MetricType::Counter, name).ok()
}

pub fn define_histogram(name: &str) -> Option<u32> {
    hostcalls::define_metric(MetricType::Histogram, name).ok()
}

pub fn observe(histogram: u32, value: u64) {
    let _ = hostcalls::record_metric(histogram, value);
}

pub fn increment(counter: u32) {
    let _ = hostcalls::increment_metric(counter, 1);
}
