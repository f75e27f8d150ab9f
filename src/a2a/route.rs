//! What a method and path ask for.

use super::{Call, Dialect, Head, Operation, grpc, path, rest};
use crate::{Code, Finding};

const CARD_PATHS: [&str; 2] = ["/.well-known/agent-card.json", "/.well-known/agent.json"];

/// The paths that the agent serves. All are kept without a trailing slash.
#[derive(Clone, Debug, Default)]
pub struct Endpoints {
    pub(crate) jsonrpc: Vec<String>,
    pub(crate) rest: Vec<String>,
    /// Whether a segment between a prefix and a route is a tenant.
    pub(crate) rest_tenants: bool,
    pub(crate) open: Vec<String>,
}

pub(crate) enum Route {
    Open,
    Preflight,
    PublicCard,
    JsonRpc,
    Rest(Call, Dialect),
    Grpc(&'static grpc::Method),
}

impl Endpoints {
    /// Checks a path from a policy, and puts it in the form in which requests are compared to it.
    pub fn normal_path(path: &str) -> Result<String, String> {
        if path.contains('*') {
            return Err("a * may only end an open path below the root, as in /docs/*".to_owned());
        }
        path::normal(path).map(str::to_owned).map_err(|why| format!("the path {why}"))
    }

    /// Like [`Self::normal_path`], for an open path, which may end in `/*`.
    pub(crate) fn normal_open_path(path: &str) -> Result<String, String> {
        match path.strip_suffix("/*").filter(|directory| directory.len() > 1) {
            None => Self::normal_path(path),
            Some(directory) if directory.split('/').any(rest::is_route_word) => {
                Err("nothing below a word of an A2A route, such as tasks, can be open; list exact paths".to_owned())
            }
            Some(directory) => Ok(Self::normal_path(directory)? + "/*"),
        }
    }

    pub(crate) fn route(&self, head: &Head<'_>) -> Result<Route, Finding> {
        if head.method == b"POST"
            && let Some(method) = grpc::Method::at(head.target)
        {
            return Ok(Route::Grpc(method));
        }
        let (path, query) = path::split(head.target)?;
        match head.method {
            b"POST" if self.jsonrpc.iter().any(|known| known == path) => return Ok(Route::JsonRpc),
            b"GET" | b"HEAD" if is_public_card(path) => return Ok(Route::PublicCard),
            b"OPTIONS" if head.asks_cors && head.has_origin => return Ok(Route::Preflight),
            _ => {}
        }
        let below =
            self.rest.iter().filter_map(|prefix| Some((prefix, path::below(path, prefix)?)));
        if let Some((prefix, rest)) = below.max_by_key(|(prefix, _)| prefix.len())
            && let Some((call, dialect)) = rest::read_target(head.method, rest, query)?
        {
            if !path.starts_with(prefix.as_str()) {
                return Err(path::ambiguous("differs from an endpoint in letter case"));
            }
            if call.tenant_is_certain && !self.rest_tenants {
                return Err(
                    Code::UnknownPath.because("the path has an unlisted prefix or a tenant")
                );
            }
            return Ok(Route::Rest(call, dialect));
        }
        if self.is_open(head.method, path) {
            return Ok(Route::Open);
        }
        if head.is_grpc() {
            return Err(Code::UnknownMethod.because("the method is not one of A2A's"));
        }
        Err(Code::UnknownPath.because("no A2A operation has this method and path"))
    }

    pub(crate) fn takes_jsonrpc(&self, loose_path: &str) -> bool {
        self.jsonrpc.iter().any(|known| known.eq_ignore_ascii_case(loose_path))
    }

    /// Whether the policy has an endpoint at or below a path.
    pub(crate) fn lie_within(&self, loose_path: &str) -> bool {
        self.jsonrpc.iter().chain(&self.rest).any(|known| {
            known.eq_ignore_ascii_case(loose_path) || path::below(known, loose_path).is_some()
        })
    }

    fn is_open(&self, method: &[u8], path: &str) -> bool {
        // An open `/docs/*` must not admit `/docs/MESSAGE:SEND`, which Express runs for the tenant
        // `docs`, nor any other spelling of an A2A route.
        let resembles_a2a = || {
            path.split('/').any(rest::is_route_word)
                || (!matches!(method, b"GET" | b"HEAD") && self.takes_jsonrpc(path))
        };
        self.open.iter().any(|open| match open.strip_suffix('*') {
            Some(prefix) => path.starts_with(prefix) && !resembles_a2a(),
            None => open == path,
        })
    }
}

/// What stands before the well-known path of a public card. Gateways mount agents below a prefix.
pub(crate) fn card_mount(path: &str) -> Option<&str> {
    CARD_PATHS.iter().find_map(|suffix| path.strip_suffix(suffix))
}

/// Not below a task route, where a loose router would take it for an id.
fn is_public_card(path: &str) -> bool {
    card_mount(path)
        .is_some_and(|mount| !mount.split('/').any(|word| word.eq_ignore_ascii_case("tasks")))
}

/// The card that a GET of a remote host asks for, if any. Paths that other APIs could have too count
/// only on a host that is known to be an agent.
pub(crate) fn remote_card_request(loose_path: &str, is_agent: bool) -> Option<Operation> {
    let ends_in = |suffixes: &[&str]| suffixes.iter().any(|suffix| loose_path.ends_with(suffix));
    let is_extended =
        ends_in(&["/extendedagentcard", "/authenticatedextendedcard", "/agent-card/extended"])
            || (is_agent && ends_in(&["/v1/card"]));
    if card_mount(loose_path).is_some() {
        Some(Operation::PublicCard)
    } else {
        is_extended.then_some(Operation::ExtendedCard)
    }
}
