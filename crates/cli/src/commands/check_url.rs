use crate::output;
use crate::policy_file::PolicyArgs;
use a2a_defend::Verdict;
use a2a_defend::checks::webhook::{check_file, check_webhook};
use anyhow::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// It is neither resolved nor contacted
    url: String,
    /// Judge it as the URL of a file part instead of a webhook
    #[arg(long)]
    file: bool,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let policy = args.policy.read()?.compile_without_tokens()?;
    let mut verdict = Verdict::new(policy.modes);
    verdict.check(match args.file {
        true => check_file(&args.url, &policy.files),
        false => check_webhook(&args.url, &policy.webhooks).map(drop),
    });
    output::verdict(&verdict, args.json)
}
