//! Fetches an Agent Card: with no proxy and no redirects, within a size and a time.

use crate::input;
use a2a_defend::a2a::has_odd_charset;
use anyhow::{Context, Result, anyhow, ensure};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Certificate, Client, ClientBuilder, StatusCode, redirect};
use std::path::{Path, PathBuf};
use std::time::Duration;
use url::Url;

/// The given certificates, or else those of `$SSL_CERT_FILE` or the system.
pub fn ca_bundle(given: Option<PathBuf>, flag: &str) -> Result<PathBuf> {
    let bundle = given.or_else(|| openssl_probe::probe().cert_file);
    bundle.with_context(|| format!("this system has no CA bundle; give one with {flag}"))
}

pub fn client(trusted_ca: Option<&Path>) -> Result<ClientBuilder> {
    let read = |path| {
        let roots = Certificate::from_pem_bundle(&input::read(path)?)
            .ok()
            .filter(|roots| !roots.is_empty());
        roots.with_context(|| format!("{} holds no PEM certificates", path.display()))
    };
    let roots = trusted_ca.map(read).transpose()?.unwrap_or_default();
    Ok(Client::builder()
        .tls_certs_only(roots)
        .no_proxy()
        .redirect(redirect::Policy::none())
        .timeout(Duration::from_secs(10)))
}

/// `url` is the card's own if it ends in `.json`, and otherwise the agent's.
pub async fn card(client: &Client, url: &Url, limit: usize) -> Result<Vec<u8>> {
    let get = |url: Url| client.get(url).header("a2a-version", "1.0").send();
    let well_known = |name| {
        let mut card_url = url.clone();
        card_url.set_path(&format!("{}/.well-known/{name}", url.path().trim_end_matches('/')));
        card_url
    };
    let is_card_url = url.path().ends_with(".json");
    let mut reply =
        get(if is_card_url { url.clone() } else { well_known("agent-card.json") }).await?;
    if reply.status() == StatusCode::NOT_FOUND && !is_card_url {
        reply = get(well_known("agent.json")).await?;
    }
    if reply.status() == StatusCode::NOT_FOUND && !is_card_url && url.path() != "/" {
        reply = get(url.clone()).await?;
    }
    ensure!(
        !reply.status().is_redirection(),
        "the agent answered with a redirect, which is not followed"
    );
    if reply.status() != StatusCode::OK {
        return Err(anyhow!(reply.status()).context("the agent answered"));
    }
    let mut types = reply.headers().get_all(CONTENT_TYPE).iter();
    ensure!(!types.any(|kind| has_odd_charset(kind.as_bytes())), "the card's charset is not UTF-8");
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await? {
        body.extend(chunk);
        ensure!(body.len() <= limit, "the card is over {limit} bytes");
    }
    Ok(body)
}

/// Whether [`card`] failed for want of an agent: nothing answered, or only a gateway in front of it.
pub fn agent_is_absent(error: &anyhow::Error) -> bool {
    error.is::<reqwest::Error>()
        || error
            .downcast_ref()
            .is_some_and(|status: &StatusCode| matches!(status.as_u16(), 502..=504))
}
