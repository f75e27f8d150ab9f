//! The URLs that a message hands to its reader: webhooks to post to, and files to fetch.

use crate::a2a::UrlUse;
use crate::net::{Authority, Destinations, HostName, split_scheme};
use crate::{Code, Finding, Policy};
use std::fmt::Display;

/// The default of `files.schemes`.
pub const FILE_SCHEMES: &[&str] = &[
    "https", "http", "data", "s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "wasb", "wasbs",
    "oss", "cos", "r2",
];

/// Schemes whose authority is a bucket rather than a host.
const BUCKET_SCHEMES: &[&str] = &["s3", "s3a", "gs", "gcs", "az", "abfs", "oss", "cos", "r2"];

/// Azure's schemes, which write `container@account-host`.
const CONTAINER_SCHEMES: &[&str] = &["az", "abfs", "abfss", "wasb", "wasbs"];

/// What a file URL may point at.
#[derive(Clone, Debug)]
pub struct FileRules {
    /// Permitted schemes, in lower case.
    pub schemes: Vec<String>,
    /// Permitted hosts.
    pub destinations: Destinations,
}

/// Judges the URLs of one message.
pub(crate) struct UrlCheck<'a> {
    policy: &'a Policy,
    pub faults: Vec<Finding>,
}

impl<'a> UrlCheck<'a> {
    pub fn new(policy: &'a Policy) -> Self {
        Self { policy, faults: Vec::new() }
    }

    pub fn take(&mut self, purpose: UrlUse, url: &str, at: impl Display) {
        // A bad host can be slow to judge, and the verdict needs only a few.
        const MAX_FAULTS: usize = 16;
        let fault = match purpose {
            _ if self.faults.len() == MAX_FAULTS => None,
            UrlUse::Webhook => check_webhook(url, &self.policy.webhooks).err(),
            UrlUse::File => check_file(url, &self.policy.files).err(),
        };
        self.faults
            .extend(fault.map(|Finding { code, detail }| code.because(format!("{at}: {detail}"))));
    }
}

/// Checks a webhook URL, and returns where it leads.
pub fn check_webhook<'a>(url: &'a str, rules: &Destinations) -> Result<Authority<'a>, Finding> {
    let (scheme, rest) = split_scheme(url).map_err(invalid)?;
    if scheme != "https" && scheme != "http" {
        return Err(forbidden(&scheme));
    }
    let authority = Authority::of_url(rest).map_err(invalid)?;
    // The destination first: "use https" would be poor advice for a private address.
    rules.check(&authority)?;
    if scheme == "http" && !rules.http {
        return Err(forbidden(&scheme));
    }
    refuse_user(&authority)?;
    Ok(authority)
}

/// Checks the URL of a file part.
pub fn check_file(url: &str, rules: &FileRules) -> Result<(), Finding> {
    let (scheme, rest) = split_scheme(url).map_err(invalid)?;
    if !rules.schemes.contains(&scheme) {
        return Err(forbidden(&scheme));
    }
    let scheme = scheme.as_str();
    let names_no_host = !rest.trim_start().starts_with(['/', '\\']);
    // WHATWG parsers find a host after these schemes even without slashes.
    if names_no_host && !["http", "https", "ftp", "ws", "wss", "file"].contains(&scheme) {
        let is_object_store = FILE_SCHEMES.contains(&scheme) && scheme != "data";
        return if is_object_store { Err(invalid("the URL has no bucket")) } else { Ok(()) };
    }
    if !scheme.starts_with("http") && names_own_endpoint(rest) {
        return Err(invalid("the URL's query names a server of its own"));
    }
    if BUCKET_SCHEMES.contains(&scheme)
        && rules.destinations.hosts.is_empty()
        && is_plain_bucket(rest)
    {
        return Ok(());
    }
    let authority = Authority::of_url(rest).map_err(invalid)?;
    let is_container =
        |user: &str| user.bytes().all(|b| b.is_ascii_alphanumeric() || b"-$".contains(&b));
    if !(CONTAINER_SCHEMES.contains(&scheme) && authority.user.is_some_and(is_container)) {
        refuse_user(&authority)?;
    }
    rules.destinations.check(&authority)
}

/// Object store clients, such as Arrow and the Go CDK, take their server from the query.
fn names_own_endpoint(rest: &str) -> bool {
    let query = rest.split_once('?').unwrap_or_default().1;
    url::form_urlencoded::parse(query.as_bytes()).any(|(name, _)| {
        let name = name.to_ascii_lowercase();
        ["endpoint", "domain", "proxy"].iter().any(|word| name.contains(word))
    })
}

/// A bucket that no client could take for a host: one label, or no valid host at all, as in
/// `backup.2024`. Any other is judged as a host.
fn is_plain_bucket(rest: &str) -> bool {
    let bucket =
        rest.strip_prefix("//").and_then(|rest| rest.split('/').next()).unwrap_or_default();
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    bucket.starts_with(is_edge)
        && bucket.ends_with(is_edge)
        && bucket.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
        && !rest.contains(char::is_control)
        && match bucket.parse() {
            Ok(HostName::Domain(name)) => !name.contains('.') && name != "localhost",
            Ok(HostName::Address(_)) => false,
            Err(_) => true,
        }
}

fn refuse_user(authority: &Authority<'_>) -> Result<(), Finding> {
    authority.user.map_or(Ok(()), |_| Err(invalid("the URL holds a user name")))
}

fn invalid(why: &str) -> Finding {
    Code::InvalidUrl.because(why)
}

fn forbidden(scheme: &str) -> Finding {
    Code::ForbiddenScheme.because(format!("the scheme {scheme} is not permitted"))
}
