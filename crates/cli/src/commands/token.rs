use crate::input;
use crate::output;
use crate::state::{self, ISSUER, StateDir};
use a2a_defend::checks::token::Claims;
use a2a_defend::jose;
use anyhow::{Context, Result, anyhow, ensure};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, UNIX_EPOCH};

#[derive(clap::Args)]
pub struct Args {
    /// The caller that the token is for
    #[arg(long, value_name = "ID")]
    sub: String,
    /// What it covers, such as 'a2a://server/*'
    #[arg(long, value_name = "GLOB")]
    resource: String,
    /// What it permits, such as a2a.send,a2a.get
    #[arg(long, value_name = "LIST", value_delimiter = ',', required = true)]
    actions: Vec<String>,
    /// How long it lasts
    #[arg(long, default_value = "15m", value_parser = humantime::parse_duration)]
    ttl: Duration,
    /// Make it good for one call only
    #[arg(long)]
    once: bool,
    /// Sign with this private key instead of the state directory's
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// The issuer's name in the policy
    #[arg(long, value_name = "NAME", default_value = ISSUER)]
    iss: String,
    #[command(flatten)]
    state: StateDir,
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(args.ttl.as_secs() > 0, "--ttl must be at least 1s");
    let key =
        args.key.as_deref().map_or_else(|| args.state.issuer_key(), input::read_signing_key)?;
    let actions = args.actions.iter().map(|action| action.trim().to_owned()).collect();
    let claims = Claims {
        iss: args.iss,
        once: args.once,
        ..claims(args.sub, args.resource, actions, args.ttl)?
    };
    output::line(claims.sign(&key).map_err(|why| anyhow!(why))?)?;
    Ok(ExitCode::SUCCESS)
}

/// The claims of a token that starts now.
pub fn claims(
    sub: String,
    resource: String,
    actions: Vec<String>,
    ttl: Duration,
) -> Result<Claims> {
    let id = state::random::<16>()?;
    let iat = UNIX_EPOCH.elapsed()?.as_secs();
    let exp = iat.checked_add(ttl.as_secs()).context("--ttl is too long")?;
    Ok(Claims {
        iss: ISSUER.to_owned(),
        sub,
        resource,
        actions,
        jti: jose::encode(id),
        iat,
        exp,
        nbf: 0,
        once: false,
    })
}
