use crate::input;
use crate::output::{self, printable};
use a2a_defend::checks::card::{self, Card, Form};
use a2a_defend::jose::PublicKey;
use a2a_defend::verdict::{Mode, Modes};
use a2a_defend::{Decision, Verdict};
use anyhow::{Context, Result, anyhow};
use serde_json::json;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::UNIX_EPOCH;

const NOT_PROVEN: &str = "A valid signature shows only that the key's holder signed this content. It \
does not prove that the provider exists or is who the card says, or who is calling.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say which key and form verify a card, or why none does
    Verify {
        /// The card; - for standard input
        file: PathBuf,
        /// The provider's public keys (PEM, JWK or JWKS); may be repeated
        #[arg(long, value_name = "FILE", required = true)]
        key: Vec<PathBuf>,
        /// Refuse on warnings too
        #[arg(long)]
        strict: bool,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a card with signatures that the specification and the official SDKs accept
    Sign {
        /// The card; - for standard input
        file: PathBuf,
        /// The private key (PEM or JWK): Ed25519, P-256, P-384 or RSA
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// The key's id in the signature [default: the JWK's kid, or the key's thumbprint]
        #[arg(long)]
        kid: Option<String>,
        /// Keep the signatures that the card has, for a key rotation
        #[arg(long)]
        append: bool,
    },
    /// Print the bytes that a signature covers, with no newline
    Canonical {
        /// The card; - for standard input
        file: PathBuf,
        /// Whose canonical form
        #[arg(long, default_value = "specification", value_parser = ["specification", "sdk"])]
        form: String,
    },
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Verify { file, key, strict, json } => {
            return verify(&file, &read_keys(&key)?, strict, json);
        }
        Command::Sign { file, key, kid, append } => {
            let key = input::read_signing_key(&key)?;
            let key = if let Some(kid) = kid { key.named(&kid) } else { key };
            let signed =
                card::sign(&read_card(&file)?, &key, append).map_err(|why| anyhow!(why))?;
            if let Some(paths) = signed.outside_sdk_form {
                output::notice(format_args!(
                    "warning: the official SDKs would not notice the removal of {paths}; a2a-defend would."
                ));
            }
            output::line(serde_json::to_string_pretty(&signed.card)?)?;
        }
        Command::Canonical { file, form } => {
            let payload = serde_json::from_value::<Form>(form.into())?.payload(&read_card(&file)?);
            let mut stdout = std::io::stdout();
            stdout
                .write_all(&payload)
                .and_then(|()| stdout.flush())
                .context("cannot write to standard output")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn read_keys(files: &[PathBuf]) -> Result<Vec<PublicKey>> {
    Ok(files.iter().map(|file| input::read_public_keys(file)).collect::<Result<Vec<_>>>()?.concat())
}

fn read_card(file: &Path) -> Result<Card> {
    card::parse(&input::read_or_stdin(file)?)
        .map_err(|finding| anyhow!("{}: {}", file.display(), finding.detail))
}

fn verify(file: &Path, keys: &[PublicKey], strict: bool, json: bool) -> Result<ExitCode> {
    let (bytes, now) = (input::read_or_stdin(file)?, UNIX_EPOCH.elapsed()?.as_secs());
    let mut verdict = Verdict::new(Modes::all(if strict { Mode::Strict } else { Mode::Enforce }));
    let verified =
        verdict.check(card::parse(&bytes).and_then(|card| card::verify(&card, keys, now)));
    verdict.extend(verified.iter().flat_map(|verified| verified.notes.clone()));
    let (key, form) = verified.map(|verified| (verified.key.id(), verified.form)).unzip();
    if json {
        let mut result = serde_json::to_value(&verdict)?;
        (result["key"], result["form"]) = (json!(key), json!(form));
        output::json(&result)?;
    } else {
        output::verdict(&verdict, false)?;
        if let Some((key, form)) = key.zip(form) {
            output::line(format_args!(
                "Verified with the key {}, in the {form} form.\n{NOT_PROVEN}",
                printable(key)
            ))?;
        }
    }
    Ok(output::exit_status(verdict.decision() != Decision::Deny))
}
