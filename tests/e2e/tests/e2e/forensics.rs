//! The hash chain and the counters.

use a2a_defend::Decision;
use a2a_defend::chain::Direction;
use a2a_defend::digest::Digest;
use a2a_defend_e2e::calls::{PUBLIC_HOOK, Wire};
use a2a_defend_e2e::http::{Connection, Message};
use a2a_defend_e2e::proxy::{BOTH_WAYS, Guarded};
use a2a_defend_e2e::tokens::{now, token};
use serde_json::json;

#[test]
fn racing_workers_write_one_unbroken_chain() {
    const CLIENTS: usize = 8;
    const CALLS: usize = 500;
    for holds_headers in BOTH_WAYS {
        let mut guarded = Guarded::start(holds_headers, json!({}));
        std::thread::scope(|scope| {
            for client in 0..CLIENTS {
                let (guarded, token) = (&guarded, token(json!({})));
                scope.spawn(move || {
                    let mut connection = Connection::open(guarded.envoy.address);
                    for call in 0..CALLS {
                        let request = Message::get(&format!("/tasks/{}", client * CALLS + call))
                            .with("host", "agent");
                        let (request, status) = if call % 2 == 0 {
                            (request.bearer(&token), 200)
                        } else {
                            (request, 401)
                        };
                        assert_eq!(connection.exchange(&request).status(), status);
                    }
                });
            }
        });
        let records = guarded.envoy.records(CLIENTS * CALLS * 3 / 2);
        assert_eq!((records[0].link.sequence, records[0].previous), (1, Digest::default()));
        assert!(records.array_windows().all(|[earlier, later]| later.follows(&earlier.link)));
        let mut calls: Vec<(usize, Decision)> = records
            .iter()
            .filter(|record| record.entry.direction == Direction::Request)
            .map(|record| {
                (
                    record.entry.task_id.as_ref().unwrap().parse().unwrap(),
                    record.entry.decision.unwrap(),
                )
            })
            .collect();
        calls.sort();
        let expected = (0..CLIENTS * CALLS)
            .map(|call| (call, if call % 2 == 0 { Decision::Allow } else { Decision::Deny }));
        assert!(calls.into_iter().eq(expected));

        let per_worker =
            guarded.envoy.admin("/stats?filter=listener.*worker_[0-9]%2B.downstream_cx_total");
        assert_eq!(
            per_worker.lines().filter(|line| !line.ends_with(": 0")).count(),
            2,
            "{per_worker}"
        );
    }
}

#[test]
fn a_record_says_who_did_what_and_holds_no_secret() {
    for holds_headers in BOTH_WAYS {
        let mut guarded = Guarded::start(holds_headers, json!({"agent": "billing"}));
        let token = token(json!({"resource": "a2a://billing/*", "jti": "token-1"}));
        let send = |url| {
            let webhook =
                json!({"taskPushNotificationConfig": {"url": url, "token": "SECRET-hook"}});
            let changes = json!({"tenant": "acme", "message": {"taskId": "t1", "contextId": "c1"}, "configuration": webhook});
            Wire::Rpc1
                .send_parts(vec![json!({"text": "SECRET-text \u{200B} here"})], changes)
                .bearer(&token)
        };
        let refused = send("https://10.0.0.1/SECRET-path");
        guarded.send(&send(PUBLIC_HOOK));
        guarded.send(&refused);
        guarded.send(&Message::post("/rpc", r#"{"SECRET-key": 1}"#).bearer(&token));
        let records = guarded.envoy.records(4);
        let entry = &records[2].entry;
        let names = [
            &entry.principal,
            &entry.issuer,
            &entry.token_id,
            &entry.tenant,
            &entry.task_id,
            &entry.context_id,
        ];
        assert_eq!(
            names.map(|name| name.as_deref().unwrap()),
            ["alice", "ops", "token-1", "acme", "t1", "c1"]
        );
        assert_eq!(
            (&*entry.agent, entry.operation.as_deref(), entry.decision.unwrap()),
            ("billing", Some("send"), Decision::Deny)
        );
        assert_eq!(
            (&*entry.codes.join(" "), entry.body),
            ("webhook.private_address collusion.stray_invisible", Some(Digest::of(&refused.body)))
        );
        assert!(now().abs_diff(entry.time_us / 1_000_000) < 120);

        let metrics = guarded.envoy.admin("/stats/prometheus?filter=a2a_defend");
        for line in [
            r#"a2a_defend_verdicts{decision="allow"} 1"#,
            r#"a2a_defend_verdicts{decision="deny"} 2"#,
            r#"a2a_defend_findings{decision="deny",phase="webhook",code="webhook.private_address"} 1"#,
            // A note is no refusal, whatever stands beside it.
            r#"a2a_defend_findings{decision="allow",phase="collusion",code="collusion.stray_invisible"} 2"#,
        ] {
            assert!(metrics.contains(line), "{line} in {metrics}");
        }
        let everything =
            [guarded.envoy.process.stdout().concat(), guarded.envoy.process.stderr(), metrics]
                .concat();
        assert!(
            !everything.contains("SECRET")
                && !everything.contains(token.rsplit('.').next().unwrap())
        );
    }
}
