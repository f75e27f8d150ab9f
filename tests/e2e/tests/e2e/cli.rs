//! The commands that run and finish.

use a2a_defend::checks::token::Claims;
use a2a_defend::jose::Jwt;
use a2a_defend_e2e::calls::{PUBLIC_HOOK, Wire};
use a2a_defend_e2e::process::{Output, Workdir};
use a2a_defend_e2e::tokens::key;
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;

#[track_caller]
pub fn assert_says(output: &Output, status: i32, text: &str) {
    assert!(
        output.status == status && (output.stdout.contains(text) || output.stderr.contains(text)),
        "{text}: {output:?}"
    );
}

#[test]
fn token_prints_a_token_and_nothing_else() {
    let dir = Workdir::default();
    let token = |extra: &[&str]| {
        dir.run(&[&["token", "--sub", "agent-a", "--resource", "a2a://server/*"], extra].concat())
    };
    // Racing first runs agree on one key.
    let outputs = std::thread::scope(|scope| {
        let runs = [(); 6].map(|()| {
            scope.spawn(|| token(&["--actions", "a2a.send, a2a.get", "--ttl", "2h", "--once"]))
        });
        runs.map(|run| run.join().unwrap())
    });
    dir.write("call.json", Wire::Rpc1.send("hi").text());
    for output in outputs {
        assert_eq!((output.status, output.stderr.as_str()), (0, ""));
        let claims: Claims = Jwt::parse(output.stdout.as_bytes()).unwrap().claims().unwrap();
        assert_eq!((&*claims.sub, claims.exp - claims.iat, claims.once), ("agent-a", 7200, true));
        assert_eq!(claims.actions, ["a2a.send", "a2a.get"]);
        assert_eq!(dir.stdout(&["inspect", "call.json", "--token", &output.stdout]), "allow");
    }
    assert_eq!(
        std::fs::metadata(dir.path(".a2a-defend/issuer.pem")).unwrap().permissions().mode() & 0o777,
        0o600
    );

    assert_says(
        &token(&["--actions", "a2a.sned"]),
        2,
        "unknown action \"a2a.sned\"; the actions are a2a.send",
    );
    assert_says(&token(&["--actions", "a2a.*", "--ttl", "0s"]), 2, "--ttl");
    assert_says(
        &token(&["--actions", "a2a.*", "--key", &dir.write("pub.pem", key(1).to_pem().unwrap().1)]),
        2,
        "this is a public key",
    );
    assert_says(
        &dir.run(&["token", "--sub", "a", "--resource", "a2a://server", "--actions", "a2a.*"]),
        2,
        "a resource is",
    );
}

#[test]
fn keygen_makes_a_key_that_a_policy_can_trust_and_never_overwrites_one() {
    let dir = Workdir::default();
    std::fs::create_dir(dir.path("conf")).unwrap();
    dir.write("conf/ops.pub.pem", dir.stdout(&["keygen", "--out", "ops.pem"]));
    let private = std::fs::read(dir.path("ops.pem")).unwrap();
    assert_says(&dir.run(&["keygen", "--out", "ops.pem"]), 2, "exists");
    assert_eq!(std::fs::read(dir.path("ops.pem")).unwrap(), private);
    assert_eq!(dir.stdout(&["keygen"]), dir.stdout(&["keygen"]));

    dir.write(
        "conf/policy.yaml",
        "tokens:\n  issuers:\n    - name: ops\n      keys: [{file: ops.pub.pem}]\n",
    );
    dir.write("call.json", Wire::Rest1.send("hi").text());
    let inspect = |token: &str| {
        dir.run(&["inspect", "call.json", "--policy", "conf/policy.yaml", "--token", token])
    };
    let own = [
        "token",
        "--sub",
        "a",
        "--resource",
        "a2a://server/messages",
        "--actions",
        "a2a.send",
        "--iss",
        "ops",
        "--key",
        "ops.pem",
    ];
    assert_says(&inspect(&dir.stdout(&own)), 0, "allow");
    // A policy with its own issuers does not trust the state directory's key.
    assert_says(&inspect(&dir.token("a", "a2a.send")), 1, "token.unknown_issuer");
}

#[test]
fn inspect_reads_bodies_raw_requests_and_recordings() {
    let dir = Workdir::default();
    for wire in Wire::ALL {
        for (url, status, text) in
            [(PUBLIC_HOOK, 0, "allow"), ("https://10.0.0.1/", 1, "webhook.private_address")]
        {
            let request = wire.send_webhook(url);
            let raw = String::from_utf8(request.encode()).unwrap();
            let headers = json!({"Content-Type": "application/json"});
            let recording = json!({"request": {"method": "POST", "path": request.path(), "headers": headers, "body": request.text()}});
            for file in [
                request.text(),
                format!("\u{feff}{:#}\r\n", request.value()),
                raw.replace("\r\n", "\n"),
                raw,
                recording.to_string(),
            ] {
                assert_says(&dir.run(&["inspect", &dir.write("call", file)]), status, text);
            }
        }
    }
    let cancel = dir.write(
        "cancel",
        format!(
            "POST /tasks/t1:cancel HTTP/1.1\nAuthorization: Bearer {}",
            dir.token("a", "a2a.get")
        ),
    );
    let verdict: Value =
        serde_json::from_str(&dir.run(&["inspect", &cancel, "--json"]).stdout).unwrap();
    assert_eq!(
        (&verdict["decision"], &verdict["findings"][0]["code"]),
        (&json!("deny"), &json!("token.action_denied"))
    );
    assert_says(&dir.run(&["inspect", &cancel, "--permissive"]), 0, "warn");
    let recording = json!({"request": {"method": "POST", "path": "/", "body": {}}}).to_string();
    assert_says(&dir.run(&["inspect", &dir.write("call", recording)]), 2, "expected a string");
    let grants = json!({
        "callers": {"mtls": {"trust_domains": ["cluster.local"]}},
        "grants": [{"callers": ["spiffe://cluster.local/ns/a/sa/b"], "agents": ["*"], "actions": ["a2a.*"]}],
    });
    let [call, policy] = [("call", Wire::Rpc1.send("hi").text()), ("policy", grants.to_string())]
        .map(|(name, text)| dir.write(name, text));
    assert_says(&dir.run(&["inspect", &call, "--policy", &policy]), 0, "allow");
    assert_says(&dir.run(&["inspect", "missing.json"]), 2, "cannot read missing.json");
    let hostile = dir.run(&["inspect", &dir.write("call", r#"{"\u001b[2J": 1}"#)]);
    assert!(hostile.status == 1 && !hostile.stdout.contains('\u{1b}'));
}

#[test]
fn check_url_follows_the_policy() {
    let dir = Workdir::default();
    dir.write("policy.yaml", "webhooks:\n  allow_cidrs: [10.1.0.0/16]\n  allow_http: true\n");
    assert_says(&dir.run(&["check-url", PUBLIC_HOOK]), 0, "allow");
    assert_says(&dir.run(&["check-url", "http://10.1.0.1/"]), 1, "webhook.private_address");
    assert_says(
        &dir.run(&["check-url", "http://10.1.0.1/", "--policy", "policy.yaml"]),
        0,
        "allow",
    );
    assert_says(
        &dir.run(&["check-url", "http://10.1.0.1/", "--policy", "policy.yaml", "--file"]),
        1,
        "webhook.private_address",
    );
    assert_says(
        &dir.run(&["check-url", "s3://bucket/key", "--file", "--json"]),
        0,
        r#""decision":"allow""#,
    );
    for (url, status) in [("s3://b/k?versionId=3", 0), ("s3://b/k?%45ndpoint_override=10.0.0.1", 1)]
    {
        assert_eq!(dir.run(&["check-url", url, "--file"]).status, status, "{url}");
    }
    dir.write("wide.yaml", "webhooks:\n  allow_cidrs: ['::/0']\n");
    for (host, status) in [("fd00::1", 0), ("::ffff:169.254.169.254", 1), ("::ffff:10.0.0.1", 1)] {
        let url = format!("https://[{host}]/");
        assert_eq!(dir.run(&["check-url", &url, "--policy", "wide.yaml"]).status, status, "{url}");
    }
    assert!(!dir.root().join(".a2a-defend").exists());
}

#[test]
fn policy_check_reads_files_as_people_save_them() {
    let dir = Workdir::default();
    let check = |content: &[u8]| dir.run(&["policy", "check", &dir.write("policy", content)]);
    dir.write(
        "key.pem",
        format!("\u{feff}# the issuer\r\n{}", key(1).to_pem().unwrap().1.replace('\n', "\r\n")),
    );
    let yaml = "# ours\nmode: Strict\nwebhooks:\nendpoints:\n  open: [/healthz]  # probes\ntokens:\n  issuers:\n  - name: ops\n    keys:\n    - file: key.pem\n";
    let json = "{\n\t\"tokens\": {\"issuers\": [{\"name\": \"ops\", \"keys\": [{\"file\": \"key.pem\"}]}]}\n}";
    for text in [
        yaml.to_owned(),
        format!("\u{feff}{}", yaml.replace('\n', "\r\n")),
        format!("---\n{yaml}"),
        json.to_owned(),
    ] {
        assert!(check(text.as_bytes()).stdout.ends_with(": valid"), "{text}");
    }
    assert_says(&check(b""), 0, "The filter will not load it");
    assert_says(
        &dir.run(&["policy", "check", "policy", "--standalone"]),
        1,
        "tokens.issuers: needs at least one issuer",
    );
    assert_says(&check(b"mode: strict\nmode: permissive\n"), 1, "duplicate");
    assert_says(&check(b"\xff\xfem\0"), 1, "not UTF-8");
    assert_says(
        &check(b"{\n  // ours\n  \"mode\": \"strict\"\n}"),
        1,
        "line 2: a comment must start with #",
    );
    assert_says(&check(b"- a\n- b\n"), 1, "expected a mapping");
    let several = check(b"Mode: strict\ncards: {keys: [{file: gone.pem}]}\nwebhooks: {allow_hosts: ['https://a.example.com']}\n");
    assert_eq!((several.status, several.stdout.lines().count()), (1, 3), "{several:?}");
    assert_says(&several, 1, "cards.keys[0]: cannot read");
}
