//! Tasks and contexts belong to their callers.

mod fleet;
mod lists;
mod rules;

use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::ledger::{Ledger, SECRET};
use a2a_defend_e2e::process::Process;
use a2a_defend_e2e::proxy::{Envoy, Guarded, bootstrap_with, grpc_by_http1};
use a2a_defend_e2e::tokens::{merged, owning, policy, token};
use serde_json::{Value, json};

const NOT_FOUND: &str = "ownership.task_not_found";

fn caller(name: &str) -> String {
    token(json!({"sub": name}))
}

fn replica(agent: &MockAgent, ledger: &str, changes: Value) -> Envoy {
    let policy = policy(owning(merged(json!({"ledger": {"secret": SECRET}}), changes)));
    let mut bootstrap = bootstrap_with(&policy, &agent.url(), &["--ledger", ledger]);
    grpc_by_http1(&mut bootstrap);
    Envoy::start(bootstrap, 2)
}

/// A proxy that ships to a running ledger, in front of an agent that makes tasks.
fn with_ledger(holds_headers: bool) -> (Guarded, Ledger, Process) {
    let (agent, ledger) = (MockAgent::start(), Ledger::sqlite());
    let server = ledger.serve();
    agent.make_tasks();
    let envoy = replica(&agent, &ledger.url(), json!({"envoy": {"holds_headers": holds_headers}}));
    (Guarded { envoy, agent, holds_headers }, ledger, server)
}

/// Runs `test` with and without held headers, and with and without a ledger.
fn in_every_setup(test: impl Fn(&Guarded)) {
    for holds_headers in [true, false] {
        let alone = Guarded::start(holds_headers, owning(json!({})));
        alone.agent.make_tasks();
        test(&alone);
        test(&with_ledger(holds_headers).0);
    }
}

/// Sends a message, and returns the id of the new task.
#[track_caller]
fn create(guarded: &Guarded, send: Message) -> String {
    guarded.passes(&send).header("x-test").unwrap().to_owned()
}

fn in_context(wire: Wire, context: &str) -> Message {
    wire.send_with(json!({"message": {"contextId": context}}))
}
