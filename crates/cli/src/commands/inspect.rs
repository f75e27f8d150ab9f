use crate::captured::Captured;
use crate::commands::token;
use crate::draft::Draft;
use crate::input;
use crate::output;
use crate::policy_file::PolicyArgs;
use crate::state::{self, StateDir};
use a2a_defend::a2a::CAPABILITY;
use a2a_defend::{Guard, LocalHost, Request};
use anyhow::{Result, anyhow};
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

pub fn run(args: Args) -> Result<ExitCode> {
    let mut draft = args.policy.read()?;
    let mut captured = Captured::read(input::read_or_stdin(&args.file)?, &draft)?;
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
