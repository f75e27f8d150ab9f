use crate::commands::token;
use crate::draft::Draft;
use crate::input;
use crate::output;
use crate::policy_file::PolicyArgs;
use crate::state::{self, StateDir};
use a2a_defend::a2a::CAPABILITY;
use a2a_defend::checks::token::is_capability;
use a2a_defend::json::without_bom;
use a2a_defend::{Guard, LocalHost, Request};
use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

#[derive(clap::Args)]
pub struct Args {
    /// A JSON body, a raw HTTP/1.1 request, or {"request": {method, path, headers, body}};
    /// - for standard input
    file: PathBuf,
    /// The request's path [default for a body: a JSON-RPC endpoint, or /message:send]
    #[arg(long)]
    path: Option<String>,
    /// The request's method [default for a body: POST]
    #[arg(long)]
    method: Option<String>,
    /// A capability token. Credentials are checked only if there is one, here or in the request
    #[arg(long)]
    token: Option<String>,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    state: StateDir,
}

struct Captured {
    method: String,
    path: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut draft = args.policy.read()?;
    let file = input::read_or_stdin(&args.file)?;
    let mut captured = match raw_http(without_bom(&file))? {
        Some(captured) => captured,
        None => recorded(without_bom(&file))?.unwrap_or_else(|| bare_body(file, &draft)),
    };
    captured.headers.extend(args.token.map(|token| (CAPABILITY.to_owned(), token.into())));
    if captured.has_token() {
        draft.default_issuer(|| {
            Ok(input::read_signing_key(&args.state.issuer_key_path())?.public_key().clone())
        })?;
    } else {
        output::notice("There is no capability token, so the auth and token phases are left out.");
        captured.headers.push((CAPABILITY.to_owned(), admit_anyone(&mut draft)?.into()));
    }
    let request =
        Request::new(&args.method.unwrap_or(captured.method), &args.path.unwrap_or(captured.path));
    let request = captured
        .headers
        .into_iter()
        .fold(request, |request, (name, value)| request.header(&name, value));
    let guard = Guard::new(draft.compile()?);
    output::verdict(
        &guard.inspect(&request.body(captured.body), &LocalHost::at(SystemTime::now())),
        args.json,
    )
}

impl Captured {
    fn has_token(&self) -> bool {
        self.headers.iter().any(|(name, value)| {
            name.eq_ignore_ascii_case(CAPABILITY)
                || (name.eq_ignore_ascii_case("authorization")
                    && value.rsplit(|&b| b == b' ').next().is_some_and(is_capability))
        })
    }
}

/// Replaces the policy's trust anchors, once they have been checked, and returns a token for everything.
fn admit_anyone(draft: &mut Draft) -> Result<String> {
    draft.compile_without_tokens()?;
    let key = state::new_key()?;
    ["tokens", "callers", "grants"].into_iter().for_each(|section| draft.remove(section));
    draft.set(&["callers"], serde_json::json!({"token": true}));
    draft.default_issuer(|| Ok(key.public_key().clone()))?;
    let claims = token::claims(
        "anyone".into(),
        "a2a://*".into(),
        vec!["a2a.*".into()],
        Duration::from_secs(3600),
    )?;
    claims.sign(&key).map_err(|why| anyhow!(why))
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
