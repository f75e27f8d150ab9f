//! The proxy's own address, as cards should give it out.

use super::Interface;
use std::str::FromStr;
use url::{Position, Url};

/// Where clients reach the proxy: an http or https URL, perhaps with a path that an outer gateway
/// strips.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin(Url);

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url[Position::BeforeUsername..Position::BeforeHost].is_empty()
                && url[Position::AfterPath..].is_empty()
        };
        let url = Url::parse(text).ok().filter(is_plain);
        url.map(Self).ok_or("expected an http or https URL without credentials or query")
    }
}

impl Origin {
    /// Whether a client that follows `interface` comes to this origin.
    pub fn serves(&self, interface: &Interface) -> bool {
        match interface.absolute_url() {
            Some(url) => url.origin() == self.0.origin(),
            None => interface.url == self.host_and_port(),
        }
    }

    pub(super) fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub(super) fn has_host(&self, host: &crate::net::HostName) -> bool {
        self.0.host_str().is_some_and(|own| own.parse().as_ref() == Ok(host))
    }

    fn host_and_port(&self) -> String {
        let port = self.0.port_or_known_default().unwrap_or_default();
        format!("{}:{port}", self.0.host_str().unwrap_or_default())
    }

    pub(super) fn adopt(&self, interface: &Interface) -> String {
        let base = self.0.as_str().trim_end_matches('/');
        match interface.absolute_url() {
            // Clients append routes to the URL, so a slash must not appear that was not there.
            Some(url) if &url[Position::BeforePath..] == "/" && !interface.url.ends_with('/') => {
                base.to_owned()
            }
            Some(url) => format!("{base}{}", &url[Position::BeforePath..]),
            None if interface.binding.eq_ignore_ascii_case("GRPC") => self.host_and_port(),
            None if interface.url.starts_with('/') => format!("{base}{}", interface.url),
            None => base.to_owned(),
        }
    }
}
