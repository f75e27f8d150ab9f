//! An HTTP/2 client, for trailers and frames.

use crate::PATIENCE;
use crate::http::Message;
use bytes::Bytes;
use std::net::SocketAddr;

/// Sends the body in frames of `frame` bytes, and ends with `trailers` if there are any.
pub fn send(
    address: SocketAddr,
    request: &Message,
    frame: usize,
    trailers: &[(&'static str, &str)],
) -> Message {
    send_and_watch(address, request, frame, trailers, |_| {})
}

/// Shows `watch` the reply's body each time that it grows. The reply's trailers join its headers,
/// and a reset leaves the header `x-reset`.
pub fn send_and_watch(
    address: SocketAddr,
    request: &Message,
    frame: usize,
    trailers: &[(&'static str, &str)],
    mut watch: impl FnMut(&[u8]),
) -> Message {
    assert!(address.ip().is_loopback());
    let exchange = async {
        let (client, connection) =
            h2::client::handshake(tokio::net::TcpStream::connect(address).await.unwrap())
                .await
                .unwrap();
        tokio::spawn(connection);
        let head = http::Request::builder()
            .method(request.method())
            .uri(format!("http://{address}{}", request.path()));
        let headers = request.headers.iter().filter(|(name, _)| name != "host");
        let head = headers.fold(head, |head, (name, value)| head.header(name, value.as_slice()));
        let (reply, mut stream) =
            client.ready().await.unwrap().send_request(head.body(()).unwrap(), false).unwrap();
        // Once refused, the stream takes no more.
        for piece in request.body.chunks(frame) {
            let _ = stream.send_data(Bytes::copy_from_slice(piece), false);
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
        let _ = match trailers {
            [] => stream.send_data(Bytes::new(), true),
            _ => stream.send_trailers(
                trailers
                    .iter()
                    .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                    .collect(),
            ),
        };
        let (head, mut body) = reply.await.unwrap().into_parts();
        let mut reply = Message::reply(head.status.as_u16());
        let pair = |(name, value): (&http::HeaderName, &http::HeaderValue)| {
            (name.to_string(), value.as_bytes().to_vec())
        };
        reply.headers = head.headers.iter().map(pair).collect();
        while let Some(Ok(data)) = body.data().await {
            body.flow_control().release_capacity(data.len()).unwrap();
            reply.body.extend(data);
            watch(&reply.body);
        }
        match body.trailers().await {
            Ok(trailers) => reply.headers.extend(trailers.iter().flatten().map(pair)),
            Err(error) => reply = reply.with("x-reset", error.to_string()),
        }
        reply
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(PATIENCE, exchange).await }).expect("no hang")
}
