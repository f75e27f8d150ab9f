//! Files that are written from the code. `make generate` rewrites them.

use a2a_defend::Code;
use a2a_defend::verdict::Phase;
use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http;
use a2a_defend_e2e::process::{Process, Workdir, free_address};
use a2a_defend_e2e::project;
use a2a_defend_e2e::proxy::envoy_command;
use serde_json::Value;
use std::fmt::Write;
use std::net::TcpStream;

fn assert_current(path: &str, content: &str) {
    if std::env::var_os("A2A_DEFEND_REGENERATE").is_some() {
        std::fs::write(project(path), content).unwrap();
    }
    assert!(
        std::fs::read_to_string(project(path)).unwrap() == content,
        "{path} is out of date: run `make generate`"
    );
}

#[test]
fn envoy_yaml_is_current_and_guards_a_call_in_plain_envoy() {
    let (dir, agent) = (Workdir::default(), MockAgent::start());
    let shipped = dir.stdout(&[
        "manifests",
        "envoy",
        "--policy",
        project("envoy/policy.yaml").to_str().unwrap(),
    ]) + "\n";
    assert_current("envoy/envoy.yaml", &shipped);

    let address = free_address();
    let key: Value = serde_json::from_str(&dir.stdout(&["keygen", "--json"])).unwrap();
    let placeholder = shipped.split('"').find(|text| text.starts_with("REPLACE")).unwrap();
    let config = (shipped.replace(placeholder, key["x"].as_str().unwrap()))
        .replace("8080", &address.port().to_string())
        .replace("9999", &agent.address().port().to_string());
    let mut envoy =
        Process::start(envoy_command(&dir.write("envoy.yaml", config), 2).current_dir(project("")));
    envoy.wait_until(|_| TcpStream::connect(address).ok());
    assert_eq!(
        http::send(address, &Wire::Rpc1.send("hi")).reason(),
        Some("auth.missing_credentials")
    );
    assert!(agent.received().is_empty());
    assert_eq!(
        http::send(address, &Wire::Rpc1.send("hi").bearer(&dir.token("a", "a2a.send"))).text(),
        MockAgent::ANSWER
    );
}

#[test]
fn the_list_of_reason_codes_is_current() {
    let mut page = "# Reason codes\n\n<!-- Written by `make generate` from src/verdict/code.rs. -->\n\n\
        A refusal names its code in the `x-a2a-defend-reason` header and in the error body. Records and\n\
        metrics use the same codes. A `deny` refuses unless the mode is `permissive`, a `warn` refuses in\n\
        `strict` mode, and a `note` never does.\n"
        .to_owned();
    for phase in Phase::ALL {
        write!(page, "\n## {phase}\n\n| Code | Severity | HTTP | JSON-RPC | What to do |\n|---|---|---|---|---|\n").unwrap();
        for code in Code::ALL.iter().filter(|code| code.phase() == *phase) {
            let (severity, status) = (code.severity(), code.status());
            let statuses = if severity.name() == "note" || code.name().starts_with("audit.") {
                " | ".to_owned()
            } else {
                format!("{} | {}", status.http, status.jsonrpc)
            };
            writeln!(page, "| `{code}` | {severity} | {statuses} | {} |", code.advice()).unwrap();
        }
    }
    assert_current("docs/reason-codes.md", &page);
}
