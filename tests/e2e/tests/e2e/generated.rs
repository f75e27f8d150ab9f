//! Files that are written from the code. `make generate` rewrites them.

use a2a_defend::Code;
use a2a_defend::verdict::Phase;
use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http;
use a2a_defend_e2e::process::{Process, Workdir, free_address, run};
use a2a_defend_e2e::project;
use a2a_defend_e2e::proxy::envoy_command;
use serde_json::Value;
use std::fmt::Write;
use std::net::TcpStream;
use std::process::Command;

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
fn the_kubernetes_examples_are_current() {
    for (example, policy, args) in [
        ("istio/sidecars", "istio/policy", "istio"),
        ("istio/waypoints", "istio/policy", "istio --api traffic-extension --service shop/billing"),
        ("envoy-gateway/route", "policy", "envoy-gateway"),
    ] {
        let policy = project(&format!("envoy/{policy}.yaml"));
        let mut command = vec!["manifests"];
        command.extend(args.split(' ').chain(["--policy", policy.to_str().unwrap()]));
        let printed = Workdir::default().stdout(&command) + "\n";
        assert_current(&format!("envoy/{example}.yaml"), &printed);
    }
}

#[test]
fn the_policys_schema_is_current_and_agrees_with_the_loader() {
    let dir = Workdir::default();
    assert_current("envoy/policy.schema.json", &(dir.stdout(&["policy", "schema"]) + "\n"));
    let mut schemas = boon::Schemas::new();
    let path = project("envoy/policy.schema.json").canonicalize().unwrap();
    let schema = boon::Compiler::new().compile(path.to_str().unwrap(), &mut schemas).unwrap();
    let read = |path| std::fs::read_to_string(project(path)).unwrap();
    for (policy, is_valid) in [
        (&*read("envoy/policy.yaml"), true),
        (&*read("envoy/istio/policy.yaml"), true),
        ("{webhooks: null, phases: {card: strict}, agents: {a: {limits: {max_depth: 9}}}}", true),
        ("webhooks: {allow_host: []}", false),
        ("webhooks: {allow_ports: [70000]}", false),
        ("mode: loose", false),
        ("direction: up", false),
        ("agent_from: header", false),
        ("phases: {cards: strict}", false),
        ("tasks: {ownership: mine}", false),
        ("ledger: {when_full: wait}", false),
        ("grants: [{actions: [send]}]", false),
        ("agents: {a: {tokens: {}}}", false),
        ("agents: {a: {limits: {max_depth: deep}}}", false),
    ] {
        let document: Value = serde_saphyr::from_str(policy).unwrap();
        let loads = dir.run(&["policy", "check", &dir.write("policy.yaml", policy)]).status == 0;
        let fits = schemas.validate(&document, schema).is_ok();
        assert_eq!((fits, loads), (is_valid, is_valid), "{policy}");
    }
}

#[test]
fn bash_completes_a_subcommand() {
    let dir = Workdir::default();
    let script = dir.write("completions", dir.stdout(&["completions", "bash"]));
    let complete = r#"source "$0"; COMP_WORDS=(a2a-defend manifests is); COMP_CWORD=2
        $(complete -p a2a-defend | grep -o ' _[^ ]*') a2a-defend is manifests; echo "${COMPREPLY[@]}""#;
    assert_eq!(run(Command::new("bash").args(["-c", complete, &script])).stdout, "istio");
    for shell in ["zsh", "fish"] {
        assert!(dir.stdout(&["completions", shell]).contains("envoy-gateway"));
    }
}

#[test]
fn the_list_of_reason_codes_is_current() {
    let mut page = "# Reason codes\n\n<!-- Written by `make generate` from src/verdict/code.rs. -->\n\n\
        A refusal names its code in the `x-a2a-defend-reason` header and in the error body. Records and\n\
        metrics use the same codes. A `deny` refuses unless the mode is `permissive`, a `warn` refuses in\n\
        `strict` mode, and a `note` never does. A [refused reply](replies.md#how-a-refusal-looks) has one status\n\
        whatever its code: 502 for a public card, and otherwise 500.\n"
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
