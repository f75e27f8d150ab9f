//! A request that was saved to a file: as raw HTTP, as a recording, or as its body alone.

use crate::draft::Draft;
use a2a_defend::a2a::CAPABILITY;
use a2a_defend::checks::token::is_capability;
use a2a_defend::json::without_bom;
use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

pub struct Captured {
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Vec<u8>,
}

impl Captured {
    /// A bare body goes to one of the endpoints of `draft`.
    pub fn read(file: Vec<u8>, draft: &Draft) -> Result<Self> {
        Ok(match raw_http(without_bom(&file))? {
            Some(captured) => captured,
            None => recorded(without_bom(&file))?.unwrap_or_else(|| bare_body(file, draft)),
        })
    }

    pub fn has_token(&self) -> bool {
        self.headers.iter().any(|(name, value)| {
            name.eq_ignore_ascii_case(CAPABILITY)
                || (name.eq_ignore_ascii_case("authorization")
                    && value.rsplit(|&b| b == b' ').next().is_some_and(is_capability))
        })
    }
}

fn raw_http(file: &[u8]) -> Result<Option<Captured>> {
    let first_line = file.split(|&b| b == b'\n').next().unwrap_or_default().trim_ascii_end();
    if !first_line.ends_with(b" HTTP/1.1") {
        return Ok(None);
    }
    // A request without a body is often saved without its closing blank line.
    let padded = [file, b"\n\n"].concat();
    let mut headers = [httparse::EMPTY_HEADER; 128];
    let mut head = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(length) =
        head.parse(&padded).context("the HTTP request is malformed")?
    else {
        bail!("the HTTP request ends within its headers");
    };
    if head.headers.iter().any(|header| header.name.eq_ignore_ascii_case("transfer-encoding")) {
        bail!(
            "the HTTP request is chunked; save it with its body decoded and without Transfer-Encoding"
        );
    }
    Ok(Some(Captured {
        method: head.method.unwrap_or_default().to_owned(),
        path: head.path.unwrap_or_default().to_owned(),
        headers: head
            .headers
            .iter()
            .map(|header| (header.name.to_owned(), header.value.to_vec()))
            .collect(),
        body: file.get(length..).unwrap_or_default().trim_ascii_end().to_vec(),
    }))
}

fn recorded(file: &[u8]) -> Result<Option<Captured>> {
    #[derive(Deserialize)]
    struct Recording {
        request: Recorded,
    }
    #[derive(Deserialize)]
    struct Recorded {
        method: String,
        path: String,
        headers: Option<Headers>,
        body: Option<String>,
        body_b64: Option<String>,
    }
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Headers {
        Pairs(Vec<(String, String)>),
        Map(BTreeMap<String, String>),
    }
    // A REST body of 0.3 can have a `request` too, but neither of these in it.
    let is_recording =
        |file: Value| ["method", "path"].iter().any(|key| !file["request"][key].is_null());
    let request = match serde_json::from_slice(file) {
        Ok(Recording { request }) => request,
        Err(error) if serde_json::from_slice(file).is_ok_and(is_recording) => {
            bail!("the recorded request cannot be read: {error}")
        }
        Err(_) => return Ok(None),
    };
    let headers = match request.headers {
        Some(Headers::Pairs(pairs)) => pairs,
        Some(Headers::Map(map)) => map.into_iter().collect(),
        None => Vec::new(),
    };
    Ok(Some(Captured {
        method: request.method,
        path: request.path,
        headers: headers.into_iter().map(|(name, value)| (name, value.into())).collect(),
        body: match request.body_b64 {
            Some(encoded) => BASE64_STANDARD.decode(encoded).context("body_b64 is not base64")?,
            None => request.body.unwrap_or_default().into(),
        },
    }))
}

fn bare_body(body: Vec<u8>, draft: &Draft) -> Captured {
    let endpoint =
        |binding: &str| draft.document()["endpoints"][binding][0].as_str().unwrap_or("/");
    let value: Value = serde_json::from_slice(without_bom(&body)).unwrap_or_default();
    let path = match value
        .get("message")
        .or(value.get("request"))
        .filter(|_| value.get("method").is_none())
    {
        None => endpoint("jsonrpc").to_owned(),
        Some(message) => {
            let version = if message.get("parts").is_some() { "" } else { "/v1" };
            format!("{}{version}/message:send", endpoint("rest").trim_end_matches('/'))
        }
    };
    let headers = vec![("content-type".to_owned(), "application/json".into())];
    Captured { method: "POST".to_owned(), path, headers, body }
}
