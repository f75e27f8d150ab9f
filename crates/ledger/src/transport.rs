//! The ledger's listeners and connections, and who is at the other end of each.

use crate::Server;
use crate::server::PATIENCE;
use crate::writers::forwarded_identity;
use anyhow::Result;
use hyper::{Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig, crypto};

pub enum Listener {
    Tcp(TcpListener, Option<TlsAcceptor>),
    Unix(UnixListener),
}

/// TLS that verifies a client's certificate against `client_ca`, if the client shows one.
pub fn tls_acceptor(
    certificate: &Path,
    key: &Path,
    client_ca: Option<&Path>,
) -> Result<TlsAcceptor> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let certificates = |path| CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>();
    let verifier = match client_ca {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(path) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(path)?);
            WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider))
                .allow_unauthenticated()
                .build()?
        }
    };
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier);
    Ok(Arc::new(
        config.with_single_cert(certificates(certificate)?, PrivateKeyDer::from_pem_file(key)?)?,
    )
    .into())
}

impl Server {
    /// Runs until it is dropped. Nothing is lost then: a batch without an answer is sent again.
    pub async fn serve(self: Arc<Self>, listener: Listener) {
        loop {
            let server = Arc::clone(&self);
            let accepted = match &listener {
                Listener::Unix(unix) => unix
                    .accept()
                    .await
                    .map(|(stream, _)| tokio::spawn(server.converse(stream, None, false))),
                Listener::Tcp(tcp, tls) => tcp.accept().await.map(|(stream, peer)| {
                    let is_sidecar = self.writers.is_sidecar(peer.ip());
                    let _ = stream.set_nodelay(true);
                    match tls.clone() {
                        None => tokio::spawn(server.converse(stream, None, is_sidecar)),
                        Some(tls) => tokio::spawn(server.converse_by_tls(tls, stream)),
                    }
                }),
            };
            if accepted.is_err() {
                // Out of files, most likely.
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }

    async fn converse_by_tls(self: Arc<Self>, tls: TlsAcceptor, stream: tokio::net::TcpStream) {
        let Ok(Ok(stream)) = timeout(PATIENCE, tls.accept(stream)).await else { return };
        let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let identity = certificate.and_then(|der| {
            Some(webpki::EndEntityCert::try_from(der).ok()?.valid_uri_names().next()?.to_owned())
        });
        self.converse(stream, identity, false).await;
    }

    async fn converse(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        identity: Option<String>,
        is_sidecar: bool,
    ) {
        let service = hyper::service::service_fn(|request| async {
            let identity = match is_sidecar {
                true => forwarded_identity(request.headers()).map(str::to_owned),
                false => identity.clone(),
            };
            let (status, body) = self
                .answer(request, identity.as_deref())
                .await
                .map_or_else(|failure| failure, |body| (StatusCode::OK, body));
            Response::builder().status(status).body(body)
        });
        let _ = hyper::server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .serve_connection(TokioIo::new(stream), service)
            .await;
    }
}
