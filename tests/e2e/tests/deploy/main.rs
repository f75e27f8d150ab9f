//! What users install and operate. `tools/test-deploy` provides the programs that these need.

mod monitoring;
mod packages;
mod schemas;

use std::process::Command;

/// The output of a command that must succeed, however long it takes.
#[track_caller]
fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn tool(name: &str) -> Command {
    Command::new(a2a_defend_e2e::project(".tools/bin").join(name))
}
