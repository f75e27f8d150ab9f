//! How Envoy, and the validator, reach our other services.

use super::{Upstream, api};
use crate::fetch;
use crate::input;
use anyhow::{Context, Result, ensure};
use reqwest::{ClientBuilder, Identity};
use serde_json::{Value, json};
use std::path::PathBuf;

#[derive(Clone)]
pub enum ServiceAddress {
    Url(Upstream),
    Unix(PathBuf),
}

impl ServiceAddress {
    /// `address` is `HOST:PORT`.
    pub fn tcp(address: impl std::fmt::Display) -> Result<Self> {
        let url = format!("http://{address}")
            .parse()
            .ok()
            .filter(|url: &Upstream| url.mount().is_empty());
        url.map(Self::Url).context("expected HOST:PORT")
    }

    pub(super) fn cluster(&self, name: &str) -> Value {
        match self {
            Self::Url(upstream) => upstream.cluster(name, None),
            Self::Unix(path) => {
                let mut cluster = api::cluster(name, json!({"pipe": {"path": path}}));
                cluster["typed_extension_protocol_options"] = api::http_options(api::http1());
                cluster
            }
        }
    }
}

#[derive(clap::Args)]
pub struct LedgerArgs {
    /// Ship records to the `a2a-defend ledger serve` at this http or https URL
    #[arg(long, value_name = "URL")]
    ledger: Option<Upstream>,
    /// Trust these certificates (PEM) for the ledger [default: $SSL_CERT_FILE, or the system's]
    #[arg(long, value_name = "FILE", requires = "ledger")]
    ledger_ca: Option<PathBuf>,
    /// Authenticate to the ledger with this certificate chain (PEM), instead of ledger.secret
    #[arg(long, value_name = "FILE", requires_all = ["ledger", "ledger_key"])]
    ledger_cert: Option<PathBuf>,
    /// The certificate's private key (PEM)
    #[arg(long, value_name = "FILE", requires = "ledger_cert")]
    ledger_key: Option<PathBuf>,
}

impl LedgerArgs {
    pub fn link(&self) -> Result<Option<LedgerLink>> {
        let Some(url) = self.ledger.clone() else { return Ok(None) };
        let identity = self.ledger_cert.clone().zip(self.ledger_key.clone());
        ensure!(
            url.is_https() || (identity.is_none() && self.ledger_ca.is_none()),
            "certificates need an https ledger"
        );
        ensure!(url.mount().is_empty(), "the ledger's URL takes no path");
        let trusted_ca = url
            .is_https()
            .then(|| fetch::ca_bundle(self.ledger_ca.clone(), "--ledger-ca"))
            .transpose()?;
        Ok(Some(LedgerLink { address: ServiceAddress::Url(url), trusted_ca, identity }))
    }
}

#[derive(Clone)]
pub struct LedgerLink {
    pub address: ServiceAddress,
    trusted_ca: Option<PathBuf>,
    /// A certificate chain and its key.
    identity: Option<(PathBuf, PathBuf)>,
}

impl LedgerLink {
    pub fn local(socket: PathBuf) -> Self {
        Self { address: ServiceAddress::Unix(socket), trusted_ca: None, identity: None }
    }

    /// By https, with a certificate chain and its key.
    pub fn mutual(url: Upstream, trusted_ca: PathBuf, identity: (PathBuf, PathBuf)) -> Self {
        let address = ServiceAddress::Url(url);
        Self { address, trusted_ca: Some(trusted_ca), identity: Some(identity) }
    }

    pub fn cluster(&self, name: &str) -> Value {
        let ServiceAddress::Url(url) = &self.address else { return self.address.cluster(name) };
        let mut cluster = url.cluster(name, self.trusted_ca.as_deref());
        if let Some((chain, key)) = &self.identity {
            cluster["transport_socket"]["typed_config"]["common_tls_context"]["tls_certificates"] = json!([{"certificate_chain": {"filename": chain}, "private_key": {"filename": key}}]);
        }
        cluster
    }

    pub fn client(&self) -> Result<ClientBuilder> {
        let client = fetch::client(self.trusted_ca.as_deref())?;
        let Some((chain, key)) = &self.identity else { return Ok(client) };
        Ok(client.identity(Identity::from_pem(
            &[input::read(chain)?, b"\n".to_vec(), input::read(key)?].concat(),
        )?))
    }
}
