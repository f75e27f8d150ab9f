//! `a2a-defend serve`.

use crate::cards::{card, signed};
use crate::support::signer::Signer;
use a2a_defend_e2e::agent::{Listener, MockAgent, SdkAgent};
use a2a_defend_e2e::calls::{CARD_PATH, Wire};
use a2a_defend_e2e::http::{self, Connection, Message};
use a2a_defend_e2e::process::{Process, Served, Workdir, free_address, run};
use a2a_defend_e2e::tls::Authority;
use a2a_defend_e2e::tokens::merged;
use a2a_defend_e2e::wait_for;
use rustix::process::Signal;
use serde_json::{Value, json};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[test]
fn the_two_quick_start_lines_guard_an_https_agent() {
    let (dir, authority, signer) = (Workdir::default(), Authority::generate(), Signer::es256());
    let agent = authority.issue("localhost").serve("127.0.0.1:0");
    let card = signed(card(), &signer, json!({})).to_string();
    agent.reply_with(Message::reply(200).json(&card));
    dir.write("pub.jwk", signer.jwk().to_string());
    let host = format!("localhost:{}", agent.address().port());
    let line = format!(
        "serve --listen 127.0.0.1:0 --upstream https://{host} --card-public-key pub.jwk --strict"
    );
    let mut proxy = Served::start(
        dir.command(&line.split(' ').collect::<Vec<_>>())
            .env("SSL_CERT_FILE", dir.write("ca.pem", authority.pem())),
    );
    let token = dir.stdout(&[
        "token",
        "--sub",
        "agent-a",
        "--resource",
        "a2a://server/*",
        "--actions",
        "a2a.send,a2a.get",
    ]);

    assert!(
        proxy.process.stderr().contains("signed card points elsewhere"),
        "{}",
        proxy.process.stderr()
    );
    assert_eq!(proxy.send(&Message::get(CARD_PATH)).text(), card);
    // Only the card declares this endpoint.
    let send = Message::post("/a2a/rpc", Wire::Rpc1.send("hi").text());
    assert_eq!(proxy.send(&send.clone().bearer(&token)).status(), 200);
    assert_eq!(agent.received().last().unwrap().header("host"), Some(&*host));
    assert_eq!(proxy.send(&send).reason(), Some("auth.missing_credentials"));
    assert_eq!(
        proxy.send(&Message::request("POST", "/tasks/a%20b:cancel").bearer(&token)).reason(),
        Some("token.action_denied")
    );

    proxy.process.signal(Signal::INT);
    assert!(proxy.process.wait().success());
    let lines = proxy.process.stdout();
    assert_eq!(lines.len(), 5, "{lines:#?}");
    for expected in [
        "allow card reply",
        "allow send caller=agent-a",
        "deny  - auth.missing_credentials",
        r#"deny  cancel caller=agent-a task="a b" token.action_denied"#,
    ] {
        assert!(lines.iter().any(|line| line.contains(expected)), "{expected} in {lines:#?}");
    }
}

#[test]
fn an_https_agent_must_prove_its_name() {
    let (dir, authority) = (Workdir::default(), Authority::generate());
    dir.write("ca.pem", authority.pem());
    let request = Wire::Rpc1.send("hi").bearer(&dir.token("alice", "a2a.send"));
    for (host, certificate, status) in [
        ("localhost", Authority::generate().issue("localhost"), 503),
        ("localhost", authority.issue("other.example.com"), 503),
        ("127.0.0.1", authority.issue("localhost"), 503),
        ("127.0.0.1", authority.issue("127.0.0.1"), 200),
    ] {
        let agent = certificate.serve("127.0.0.1:0");
        let proxy = dir.serve(
            &format!("https://{host}:{}", agent.address().port()),
            &["--upstream-ca", "ca.pem"],
        );
        assert_eq!(proxy.send(&request).status(), status);
        assert_eq!(agent.received().is_empty(), status == 503);
        assert_eq!(proxy.process.stderr().contains("cannot read the agent's card"), status == 503);
    }
}

#[test]
fn no_envoy_is_left_behind() {
    let (dir, agent) = (Workdir::default(), MockAgent::start());
    let signals = [Signal::TERM, Signal::INT, Signal::HUP, Signal::KILL];
    // All at once, on one state directory.
    let proxies = signals.map(|_| {
        Served::start(
            dir.command(&["serve", "--listen", "127.0.0.1:0", "--upstream", &agent.url()])
                .env("TMPDIR", dir.root()),
        )
    });
    let request = Wire::Rest1.send("hi").bearer(&dir.token("alice", "a2a.send"));
    for (mut proxy, signal) in proxies.into_iter().zip(signals) {
        assert_eq!(proxy.send(&request).status(), 200);
        proxy.process.signal(signal);
        // Envoy shares the error output, so this returns only once it has gone too.
        proxy.process.wait();
        assert!(wait_for(|| TcpStream::connect(proxy.address).err()).is_some());
    }
}

#[test]
fn failures_to_start_name_their_cause() {
    let (dir, agent) = (Workdir::default(), MockAgent::start());
    let serve = |listen: &str, extra: &[&str]| {
        dir.command(&[&["serve", "--listen", listen, "--upstream", &agent.url()], extra].concat())
    };
    dir.write("bad.yaml", "mode: loose\nlimits: {max_depth: 1}\n");
    dir.stdout(&["keygen", "--out", "private.pem"]);
    let old = dir
        .write("old", "#!/bin/sh\necho 'envoy  version: 7b8baff/1.31.0/Clean/RELEASE/BoringSSL'\n");
    std::fs::set_permissions(&old, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let taken = agent.address().to_string();
    for (command, expected) in [
        (
            serve("127.0.0.1:0", &[]).env_remove("A2A_DEFEND_ENVOY").env("PATH", ""),
            &["envoy was not found", "envoyproxy.io", "--envoy"][..],
        ),
        (&mut serve("127.0.0.1:0", &["--envoy", &old]), &["is Envoy 1.31", "needs Envoy 1.36"]),
        (&mut serve(&taken, &[]), &["Address already in use"]),
        (
            &mut serve("127.0.0.1:0", &["--policy", "bad.yaml"]),
            &["mode: expected one of", "limits.max_depth"],
        ),
        (
            &mut serve("127.0.0.1:0", &["--card-public-key", "missing.pem"]),
            &["cannot read missing.pem"],
        ),
        (
            &mut serve("127.0.0.1:0", &["--card-public-key", "private.pem"]),
            &["private.pem: this is a private key"],
        ),
    ] {
        let output = run(command);
        assert!(
            output.status == 2 && expected.iter().all(|text| output.stderr.contains(text)),
            "{output:?}"
        );
    }
}

#[test]
fn an_agent_below_a_path_is_reached_through_its_card_and_counted() {
    let (dir, agent) = (Workdir::default(), MockAgent::start());
    let interfaces =
        json!([{"url": format!("{}/agents/a/rest/", agent.url()), "protocolBinding": "HTTP+JSON"}]);
    agent.reply_with(
        Message::reply(200).json(merged(card(), json!({"supportedInterfaces": interfaces}))),
    );
    let metrics = free_address();
    let proxy = dir
        .serve(&format!("{}/agents/a/", agent.url()), &["--metrics-listen", &metrics.to_string()]);
    assert!(proxy.process.stderr().contains("warning: card.unverified"));
    let url = proxy.send(&Message::get(CARD_PATH)).value()["supportedInterfaces"][0]["url"].clone();
    assert_eq!(url, format!("{}/agents/a/rest/", proxy.url()));
    let token = dir.token("alice", "a2a.get,admin.tasks");
    for (path, at_agent) in [
        ("/agents/a/rest/tasks/t1", "/agents/a/rest/tasks/t1"),
        ("/tasks/t1", "/agents/a/tasks/t1"),
    ] {
        assert_eq!(proxy.send(&Message::get(path).bearer(&token)).status(), 200);
        assert_eq!(agent.received().last().unwrap().path(), at_agent);
    }
    assert!(
        http::send(metrics, &Message::get("/metrics"))
            .text()
            .contains(r#"a2a_defend_verdicts{decision="allow"} 3"#)
    );
    assert_eq!(http::send(metrics, &Message::request("POST", "/quitquitquit")).status(), 404);
}

#[test]
fn an_agent_that_starts_a_little_later_still_gives_its_endpoints() {
    let (dir, address) = (Workdir::default(), free_address());
    let upstream = format!("http://{address}");
    let mut serve = Process::start(&mut dir.command(&[
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--upstream",
        &upstream,
    ]));
    serve.wait_until(|serve| serve.stderr().contains("for the agent to listen").then_some(()));
    let reply = Message::reply(200).json(card());
    let _agent = Listener::start(&address.to_string(), move |stream| {
        let mut peer = Connection::over(stream);
        while peer.read_head().and_then(|mut request| peer.read_body(&mut request)).is_ok() {
            peer.write(&reply.encode());
        }
    });
    // Only the card declares this endpoint.
    let send = Message::post("/a2a/rpc", Wire::Rpc1.send("hi").text());
    let proxy = serve.announced("listening on http://");
    assert_eq!(http::send(proxy, &send.bearer(&dir.token("alice", "a2a.send"))).status(), 200);
}

#[test]
fn an_agent_that_comes_after_the_proxy_gives_its_endpoints_and_loses_no_task() {
    let (dir, agent, grpc_agent) = (Workdir::default(), MockAgent::start(), SdkAgent::start(&[]));
    agent.reply_with(Message::reply(503));
    let mut proxy = dir.serve(&agent.url(), &[]);
    assert!(proxy.process.stderr().contains("until it answers"), "{}", proxy.process.stderr());
    let token = dir.token("alice", "a2a.*");
    let below = |prefix: &str| {
        let send = Message::post(&format!("{prefix}/message:send"), Wire::Rest1.send("hi").text());
        send.with("host", "agent").with("x-test", prefix).bearer(&token)
    };
    let is_up = Arc::new(AtomicBool::new(false));
    let interfaces = json!([
        {"url": format!("{}/api", agent.url()), "protocolBinding": "HTTP+JSON"},
        {"url": grpc_agent.grpc_url, "protocolBinding": "GRPC"},
    ]);
    let (card, has_card) =
        (merged(card(), json!({"supportedInterfaces": interfaces})), Arc::clone(&is_up));
    agent.respond(move |request, peer| {
        peer.write_reply(&match request.path() {
            CARD_PATH if has_card.load(Ordering::SeqCst) => Message::reply(200).json(&card),
            CARD_PATH => Message::reply(503),
            _ => Wire::Rest1.answer(Wire::Rest1.task("t1", Vec::new())),
        })
    });

    assert_eq!(proxy.send(&below("/api")).reason(), Some("parse.unknown_path"));
    let mut kept = Connection::open(proxy.address);
    assert_eq!(kept.exchange(&below("")).status(), 200);
    assert!(agent.find("/api").is_none());

    is_up.store(true, Ordering::SeqCst);
    let read = Message::get("/api/tasks/t1").with("host", "agent").bearer(&token);
    // As a tenant, `api` would not have this task.
    proxy.process.wait_until(|_| (kept.exchange(&read).status() == 200).then_some(()));
    let grpc = Wire::Grpc1.send("hi").bearer(&token);
    wait_for(|| (proxy.send(&grpc).header("grpc-status") == Some("0")).then_some(())).unwrap();
    wait_for(|| (proxy.send(&below("/acme")).status() == 200).then_some(())).unwrap();

    proxy.process.signal(Signal::INT);
    assert!(proxy.process.wait().success());
    let verified: Value = dir.stdout(&["ledger", "verify", "--json"]).parse().unwrap();
    let epochs = verified["epochs"].as_object().unwrap();
    assert!(
        epochs.len() == 1 && epochs.values().all(|epoch| epoch["closed"] == true),
        "{verified}"
    );
}

#[test]
fn an_agents_override_undoes_neither_the_options_nor_the_cards_endpoints() {
    let (dir, agent, signer) = (Workdir::default(), MockAgent::start(), Signer::es256());
    let card = signed(card(), &signer, json!({})).to_string();
    agent.reply_with(Message::reply(200).json(&card));
    let own =
        json!({"cards": {"keys": [Signer::es256().jwk()]}, "endpoints": {"jsonrpc": ["/own"]}});
    let policy = dir.write("policy.json", json!({"agents": {"server": own}}).to_string());
    let key = dir.write("pub.jwk", signer.jwk().to_string());
    let proxy = dir.serve(&agent.url(), &["--policy", &policy, "--card-public-key", &key]);
    assert_eq!(proxy.send(&Message::get(CARD_PATH)).text(), card);
    let token = dir.token("alice", "a2a.send");
    for (path, status, reason) in
        [("/own", 200, None), ("/a2a/rpc", 200, None), ("/rpc", 404, Some("parse.unknown_path"))]
    {
        let send = Message::post(path, Wire::Rpc1.send("hi").text());
        let reply = proxy.send(&send.with("x-test", path).bearer(&token));
        assert_eq!((reply.status(), reply.reason()), (status, reason), "{path}");
        assert_eq!(agent.find(path).is_some(), reason.is_none(), "{path}");
    }
}
