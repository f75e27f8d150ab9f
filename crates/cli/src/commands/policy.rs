use crate::output;
use crate::policy_file;
use a2a_defend::policy::json_schema;
use anyhow::Result;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Report every error in a policy, with its path
    Check {
        /// The policy, in YAML or JSON
        file: PathBuf,
        /// Require token issuers, as the filter does; `serve` and `manifests` can supply one
        #[arg(long)]
        standalone: bool,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the policy's JSON Schema, for editors
    Schema,
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Check { file, standalone, json } => check(&file, standalone, json),
        Command::Schema => {
            output::line(format_args!("{:#}", json_schema())).map(|()| ExitCode::SUCCESS)
        }
    }
}

fn check(file: &Path, standalone: bool, json: bool) -> Result<ExitCode> {
    let mut draft = policy_file::read(file)?;
    let needs_issuer = draft.needs_issuer();
    if !standalone {
        draft.throwaway_issuer()?;
    }
    let errors = draft.fleet().err().unwrap_or_default().0;
    let name = output::printable(&file.display().to_string());
    if json {
        output::line(
            json!({"valid": errors.is_empty(), "needs_issuer": needs_issuer, "errors": errors}),
        )?;
    } else if !errors.is_empty() {
        errors.iter().try_for_each(|error| output::line(format_args!("{name}: {error}")))?;
    } else if needs_issuer {
        output::line(format_args!(
            "{name}: valid for `serve` and `manifests`, which add the state directory's key. \
             The filter will not load it as it is: tokens.issuers is missing."
        ))?;
    } else {
        output::line(format_args!("{name}: valid"))?;
    }
    Ok(output::exit_status(errors.is_empty()))
}
