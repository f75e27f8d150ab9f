use crate::output;
use anyhow::Result;
use clap::CommandFactory;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // The generator panics on a closed pipe, so it writes to memory.
    let (mut command, mut script) = (crate::Cli::command(), Vec::new());
    let name = command.get_name().to_owned();
    clap_complete::generate(args.shell, &mut command, name, &mut script);
    // For bash, clap_complete spells the hyphen in our name in two ways, and so matches no subcommand.
    let script = String::from_utf8(script)?.replace("a2a__subcmd__defend", "a2a__defend");
    output::line(script.trim_end())?;
    Ok(ExitCode::SUCCESS)
}
