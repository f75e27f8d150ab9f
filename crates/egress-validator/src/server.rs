//! One port for gRPC, `/healthz` and `/metrics`.

use crate::Validator;
use axum::routing::get;
use envoy_types::pb::envoy::service::auth::v3::authorization_server::AuthorizationServer;
use std::sync::Arc;
use tokio::net::{TcpListener, UnixListener};
use tokio_stream::wrappers::UnixListenerStream;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Error, Server};

pub enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener),
}

/// Serves until `stop` completes, and then finishes the decisions that are under way.
pub async fn serve(
    validator: Arc<Validator>,
    listener: Listener,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let routes = Routes::new(AuthorizationServer::from_arc(Arc::clone(&validator)))
        .into_axum_router()
        .route("/healthz", get(async || "ok\n"))
        .route(
            "/metrics",
            get(async move || ([("content-type", OPEN_METRICS)], validator.metrics.text())),
        );
    // Envoy multiplexes all of a worker's checks, so a limit on streams would let slow names hold up others.
    let server = Server::builder()
        .accept_http1(true)
        .max_concurrent_streams(u32::MAX >> 1)
        .add_routes(routes.into());
    match listener {
        Listener::Tcp(tcp) => {
            server
                .serve_with_incoming_shutdown(TcpIncoming::from(tcp).with_nodelay(Some(true)), stop)
                .await
        }
        Listener::Unix(unix) => {
            server.serve_with_incoming_shutdown(UnixListenerStream::new(unix), stop).await
        }
    }
}
