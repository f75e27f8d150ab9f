use crate::output;
use crate::state::{self, StateDir};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// Write the private key to this new file [default: the state directory's issuer key, which is
    /// kept if it exists]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print the public key as a JWK instead of PEM
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: StateDir,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (key, path) = match args.out {
        None => (args.state.issuer_key()?, args.state.issuer_key_path()),
        Some(path) => {
            let key = state::new_key()?;
            state::write_new_key(&path, &key)
                .with_context(|| format!("cannot create {}", path.display()))?;
            (key, path)
        }
    };
    output::notice(format_args!(
        "The private key is in {}. Its id is {}.",
        path.display(),
        key.public_key().id()
    ));
    match key.to_pem().filter(|_| !args.json) {
        Some((_, public)) => output::line(public.trim_end())?,
        None => output::line(key.public_key().to_jwk())?,
    }
    Ok(ExitCode::SUCCESS)
}
