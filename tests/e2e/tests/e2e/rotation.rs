//! The steps of `docs/key-rotation.md` that no other test takes.

use crate::support::signer::Signer;
use a2a_defend::a2a::Operation::GetTask;
use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::ledger::{Ledger, SECRET};
use a2a_defend_e2e::proxy::{At, Envoy, Guarded, bootstrap_with};
use a2a_defend_e2e::tokens::{now, policy, token};
use a2a_defend_e2e::wait_for;
use serde_json::{Value, json};

#[test]
fn an_identity_providers_key_is_added_and_then_the_old_one_removed() {
    const IDP: &str = "https://login.example.com";
    let (old, new) = (Signer::es256(), Signer::es256());
    let trusting = |signers: &[&Signer]| {
        let keys: Value = signers.iter().map(|signer| signer.jwk()).collect();
        let provider = json!({"issuer": IDP, "audience": "agents", "keys": keys});
        Guarded::start(true, json!({"callers": {"jwt": [provider]}}))
    };
    let call = |signer: &Signer| {
        let claims = json!({"iss": IDP, "sub": "alice", "aud": "agents", "exp": now() + 600});
        Wire::Rpc1
            .send("hi")
            .bearer(&signer.jwt(&claims))
            .with("x-a2a-capability", token(json!({})))
    };
    let during = trusting(&[&old, &new]);
    during.passes(&call(&old));
    during.passes(&call(&new));
    trusting(&[&new]).refuses(&call(&old), "auth.invalid_jwt", At::Headers, &call(&new));
}

#[test]
fn a_running_proxy_goes_on_with_its_chain_in_a_new_ledger() {
    let (old, agent) = (Ledger::sqlite(), MockAgent::start());
    let old_server = old.serve();
    agent.make_tasks();
    let adopting = policy(json!({"ledger": {"secret": SECRET}}));
    let config = bootstrap_with(&adopting, &agent.url(), &["--ledger", &old.url()]);
    let running = Guarded { envoy: Envoy::start(config.clone(), 2), agent, holds_headers: true };
    let [alice, bob] = ["alice", "bob"].map(|name| token(json!({"sub": name})));
    let send = || {
        running.passes(&Wire::Rpc1.send("hi").bearer(&alice)).header("x-test").unwrap().to_owned()
    };
    let has_two_verdicts =
        |ledger: &Ledger| wait_for(|| (ledger.verified()["records"] == 2).then_some(())).unwrap();
    let older = send();
    has_two_verdicts(&old);
    drop(old_server);
    let export = old.dir.write("export", old.stdout(&["export"]));
    old.dir.write("kept", old.stdout(&["checkpoint"]));

    let new = Ledger { address: old.address, ..Ledger::sqlite() };
    let _new_server = new.serve();
    let newer = send();
    has_two_verdicts(&new);
    assert!(new.stdout(&["verify"]).contains("-2 never reached the ledger"));
    assert!(old.stdout(&["verify", &export, "--checkpoint", "kept"]).starts_with("Verified: 2"));
    assert_eq!(new.run(&["verify", &export]).status, 1, "the ledgers have keys of their own");

    let Guarded { envoy: _running, agent, .. } = running;
    let fresh = Guarded { envoy: Envoy::start(config, 2), agent, holds_headers: true };
    let read = |task: &str, token| Wire::Rest1.on_task(GetTask, task).bearer(token);
    fresh.passes(&read(&older, &alice));
    fresh.refuses(
        &read(&newer, &bob),
        "ownership.task_not_found",
        At::Headers,
        &read(&newer, &alice),
    );
}
