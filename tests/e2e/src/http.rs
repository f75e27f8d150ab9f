//! HTTP/1.1 by hand, so that tests control every byte and see partial messages.

use crate::PATIENCE;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

/// A request or a reply.
#[derive(Clone, Debug, Default)]
pub struct Message {
    /// The request line or the status line.
    pub start: String,
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Vec<u8>,
}

impl Message {
    pub fn request(method: &str, path: &str) -> Self {
        Self { start: format!("{method} {path} HTTP/1.1"), ..Self::default() }
    }

    pub fn get(path: &str) -> Self {
        Self::request("GET", path)
    }

    pub fn post(path: &str, json: impl ToString) -> Self {
        Self::request("POST", path).json(json)
    }

    pub fn reply(status: u16) -> Self {
        Self { start: format!("HTTP/1.1 {status} Status"), ..Self::default() }
    }

    pub fn with(mut self, name: &str, value: impl Into<Vec<u8>>) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.retain(|(known, _)| known != name);
        self
    }

    pub fn bearer(self, token: &str) -> Self {
        self.with("authorization", format!("Bearer {token}"))
    }

    pub fn bytes(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn json(self, body: impl ToString) -> Self {
        self.with("content-type", "application/json").bytes(body.to_string())
    }

    pub fn method(&self) -> &str {
        self.start.split(' ').next().unwrap()
    }

    pub fn path(&self) -> &str {
        self.start.split(' ').nth(1).unwrap()
    }

    pub fn status(&self) -> u16 {
        self.path().parse().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(known, _)| known == name);
        found.map(|(_, value)| str::from_utf8(value).unwrap())
    }

    pub fn is_grpc(&self) -> bool {
        let is_grpc = |(name, value): &(String, Vec<u8>)| {
            name == "content-type" && value.starts_with(b"application/grpc")
        };
        self.headers.iter().any(is_grpc)
    }

    pub fn reason(&self) -> Option<&str> {
        self.header("x-a2a-defend-reason")
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn value(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|error| panic!("{error}: {} {}", self.start, self.text()))
    }

    /// The start line and the headers, as they stand.
    pub fn head(&self) -> Vec<u8> {
        let mut head = format!("{}\r\n", self.start).into_bytes();
        for (name, value) in &self.headers {
            head.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        [head, b"\r\n".to_vec()].concat()
    }

    /// The whole message, with its length.
    pub fn encode(&self) -> Vec<u8> {
        let mut framed =
            Self { body: Vec::new(), start: self.start.clone(), headers: self.headers.clone() };
        if !self.body.is_empty() || self.start.starts_with("HTTP/") {
            framed = framed.with("content-length", self.body.len().to_string());
        }
        [&framed.head()[..], &self.body].concat()
    }

    /// The same request for the library.
    pub fn to_native(&self) -> a2a_defend::Request {
        let request = a2a_defend::Request::new(self.method(), self.path()).body(self.body.clone());
        self.headers
            .iter()
            .fold(request, |request, (name, value)| request.header(name, value.clone()))
    }
}

/// The end of a chunked gRPC reply.
pub const GRPC_OK: &[u8] = b"0\r\ngrpc-status: 0\r\n\r\n";

pub fn chunk(data: &[u8]) -> Vec<u8> {
    [format!("{:x}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat()
}

/// One end of a connection.
pub struct Connection<S = TcpStream>(BufReader<S>);

impl Connection {
    pub fn open(address: SocketAddr) -> Self {
        assert!(address.ip().is_loopback());
        Self::over(configured(TcpStream::connect(address).unwrap()))
    }
}

pub fn configured(stream: TcpStream) -> TcpStream {
    stream.set_nodelay(true).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.set_write_timeout(Some(PATIENCE)).unwrap();
    stream
}

impl<S: Read + Write> Connection<S> {
    pub fn over(stream: S) -> Self {
        Self(BufReader::with_capacity(64 << 10, stream))
    }

    /// The stream, once nothing more is waiting in the buffer.
    pub fn into_inner(self) -> S {
        assert!(self.0.buffer().is_empty());
        self.0.into_inner()
    }

    /// The peer may refuse and close before it has read everything, which is no failure.
    pub fn write(&mut self, bytes: &[u8]) {
        let _ = self.0.get_mut().write_all(bytes).and_then(|()| self.0.get_mut().flush());
    }

    /// Writes a message in chunks of `size` bytes, far enough apart that each arrives by itself.
    pub fn write_chunked(&mut self, message: &Message, size: usize, trailers: &str) {
        self.write(&message.clone().with("transfer-encoding", "chunked").head());
        for piece in message.body.chunks(size) {
            std::thread::sleep(Duration::from_millis(3));
            self.write(&chunk(piece));
        }
        std::thread::sleep(Duration::from_millis(3));
        self.write(format!("0\r\n{trailers}\r\n").as_bytes());
    }

    /// Writes a reply. A gRPC one with a body ends in trailers that say OK.
    pub fn write_reply(&mut self, reply: &Message) {
        if !reply.is_grpc() || reply.body.is_empty() {
            return self.write(&reply.encode());
        }
        let head = reply.clone().with("transfer-encoding", "chunked").head();
        self.write(&[head, chunk(&reply.body), GRPC_OK.into()].concat());
    }

    fn read_line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        match self.0.read_until(b'\n', &mut line)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(line.trim_ascii_end().to_vec()),
        }
    }

    fn read_fields(&mut self, message: &mut Message) -> io::Result<()> {
        loop {
            let line = self.read_line()?;
            let Some(colon) = line.iter().position(|&b| b == b':') else { return Ok(()) };
            let name = String::from_utf8_lossy(&line[..colon]).to_ascii_lowercase();
            message.headers.push((name, line[colon + 1..].trim_ascii().to_vec()));
        }
    }

    pub fn read_head(&mut self) -> io::Result<Message> {
        let mut message = Message {
            start: String::from_utf8_lossy(&self.read_line()?).into(),
            ..Message::default()
        };
        self.read_fields(&mut message)?;
        Ok(message)
    }

    fn read_into(&mut self, body: &mut Vec<u8>, length: u64) -> io::Result<()> {
        body.reserve(length as usize);
        match self.0.by_ref().take(length).read_to_end(body)? as u64 {
            read if read == length => Ok(()),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    /// Adds the next chunk to the body. At the end it adds the trailers, and returns false.
    pub fn read_chunk(&mut self, message: &mut Message) -> io::Result<bool> {
        let line = [self.read_line()?, b"\r\n".to_vec()].concat();
        let (_, length) =
            httparse::parse_chunk_size(&line).map_err(|_| io::ErrorKind::InvalidData)?.unwrap();
        self.read_into(&mut message.body, length)?;
        self.read_fields(message)?;
        Ok(length > 0)
    }

    /// Reads the body into `message`, which keeps what came if the connection breaks.
    pub fn read_body(&mut self, message: &mut Message) -> io::Result<()> {
        if message.header("transfer-encoding").is_some() {
            while self.read_chunk(message)? {}
            return Ok(());
        }
        let length = message.header("content-length").map_or(0, |length| length.parse().unwrap());
        self.read_into(&mut message.body, length)
    }

    pub fn read_reply(&mut self) -> Message {
        let mut reply = self.read_head().expect("a reply");
        self.read_body(&mut reply).expect("a whole reply");
        reply
    }

    pub fn exchange(&mut self, request: &Message) -> Message {
        self.write(&request.encode());
        if request.method() == "HEAD" { self.read_head().unwrap() } else { self.read_reply() }
    }
}

/// Sends one request on a new connection, with the address as its host unless it names one.
pub fn send(address: SocketAddr, request: &Message) -> Message {
    if request.is_grpc() {
        return crate::http2::send(address, request, usize::MAX, &[]);
    }
    Connection::open(address).exchange(&addressed(address, request))
}

pub fn addressed(address: SocketAddr, request: &Message) -> Message {
    match request.header("host") {
        Some(_) => request.clone(),
        None => request.clone().with("host", address.to_string()),
    }
}
