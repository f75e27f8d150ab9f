//! The sources of identity, and what the agent is told.

use crate::support::signer::Signer;
use a2a_defend_e2e::calls::{CARD_PATH, Wire};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::proxy::{At, BOTH_WAYS, Guarded, LISTENER, MANAGER};
use a2a_defend_e2e::tls::{Authority, Identity};
use a2a_defend_e2e::tokens::{key, merged, now, token};
use rustls::HandshakeKind;
use serde_json::{Value, json};
use std::net::TcpStream;

const IDP: &str = "https://idp.example.com";
const WORKLOAD: &str = "spiffe://cluster.local/ns/shop/sa/planner";

fn caller(received: &Message) -> (Option<&str>, Option<&str>) {
    (received.header("x-a2a-caller"), received.header("x-a2a-caller-issuer"))
}

fn claims(changes: Value) -> Value {
    merged(json!({"iss": IDP, "sub": "alice", "aud": "agents", "exp": now() + 3600}), changes)
}

fn with_token_for(subject: &str) -> Message {
    Wire::Rpc1.send("hi").with("x-a2a-capability", token(json!({"sub": subject})))
}

#[test]
fn the_agent_gets_the_verified_caller_and_never_the_token() {
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({"endpoints": {"open": ["/healthz"]}}));
        let token = token(json!({}));
        let posing = |request: Message| {
            let names = [
                "x-a2a-caller",
                "X-A2A-Caller",
                "x_a2a_caller",
                "x-a2a-caller-issuer",
                "x_a2a-caller_issuer",
            ];
            names.into_iter().fold(request, |request, name| request.with(name, "admin"))
        };
        let calls = [Wire::Rpc1.send("hi"), Message::get("/tasks/t1")];
        for (request, is_call) in calls
            .map(|call| (call, true))
            .into_iter()
            .chain([CARD_PATH, "/healthz"].map(|path| (Message::get(path), false)))
        {
            let own = posing(request.clone())
                .bearer("the-agents-own-key")
                .with("x-a2a-capability", &*token);
            let twice = posing(request.clone()).bearer(&token).with("x-a2a-capability", &*token);
            for (request, authorization) in [
                (posing(request).bearer(&token), None),
                (own, Some("Bearer the-agents-own-key")),
                (twice, None),
            ] {
                let received = guarded.passes(&request);
                assert_eq!(
                    caller(&received),
                    if is_call { (Some("alice"), Some("ops")) } else { (None, None) }
                );
                assert_eq!(received.header("authorization"), authorization);
                let head = String::from_utf8(received.head()).unwrap();
                assert!(!head.contains("admin") && !head.contains(&token), "{head}");
            }
        }
        let odd = Message::get("/tasks/t1")
            .bearer(&a2a_defend_e2e::tokens::token(json!({"sub": " zoë 100%"})));
        assert_eq!(guarded.passes(&odd).header("x-a2a-caller"), Some("%20zo%C3%AB%20100%25"));
    }
}

#[test]
fn bearer_jwts_are_checked_against_pinned_keys() {
    let signers = Signer::of_each_kind();
    let keys: Vec<Value> = signers.iter().map(Signer::jwk).collect();
    let other_idp = Signer::es256();
    let changes = json!({
        "callers": {"jwt": [
            {"issuer": IDP, "audience": "agents", "keys": [{"keys": keys}]},
            {"issuer": "https://other.example.com", "audience": "agents", "keys": [other_idp.jwk()]},
        ]},
        "tokens": {"issuers": [{"name": "ops", "keys": [key(1).public_key().to_jwk()], "subjects_of": [IDP]}]},
    });
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, changes.clone());
        for signer in &signers {
            let jwt = |changes| signer.jwt(&claims(changes));
            let call = |jwt: &str| with_token_for("alice").bearer(jwt);
            let good = call(&jwt(json!({"aud": ["other", "agents"]})));
            let received = guarded.passes(&good);
            assert_eq!(caller(&received), (Some("alice"), Some(IDP)));
            assert_eq!(received.header("authorization"), good.header("authorization"));
            for (code, bad) in
                [
                    ("auth.invalid_jwt", call(&jwt(json!({"aud": "other"})))),
                    ("auth.invalid_jwt", call(&jwt(json!({"aud": null})))),
                    ("auth.invalid_jwt", call(&jwt(json!({"exp": now() - 1})))),
                    ("auth.invalid_jwt", call(&jwt(json!({"exp": null})))),
                    ("auth.invalid_jwt", call(&jwt(json!({"nbf": now() + 1800})))),
                    ("auth.invalid_jwt", call(&jwt(json!({"iss": "https://unknown.example.com"})))),
                    ("auth.invalid_jwt", call(&other_idp.jwt(&claims(json!({}))))),
                    (
                        "auth.invalid_jwt",
                        call(&signer.sign(
                            json!({"alg": "PS256"}),
                            claims(json!({})).to_string().as_bytes(),
                        )),
                    ),
                    (
                        "auth.invalid_jwt",
                        call(&signer.sign(
                            json!({"crit": ["x"]}),
                            claims(json!({})).to_string().as_bytes(),
                        )),
                    ),
                    ("token.subject_mismatch", call(&jwt(json!({"sub": "bob"})))),
                    // Another issuer's alice is another caller.
                    (
                        "token.subject_mismatch",
                        call(&other_idp.jwt(&claims(json!({"iss": "https://other.example.com"})))),
                    ),
                    ("token.missing", Wire::Rpc1.send("hi").bearer(&jwt(json!({})))),
                    // The policy does not list the token as a source of identity.
                    ("auth.missing_credentials", with_token_for("alice")),
                ]
            {
                guarded.refuses(&bad, code, At::Headers, &good);
            }
        }
    }
}

#[test]
fn a_claim_that_envoy_verified_identifies_the_caller() {
    let signer = Signer::es256();
    let jwt_authn = json!({"name": "envoy.filters.http.jwt_authn", "typed_config": {
        "@type": "type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication",
        "providers": {"any": {"local_jwks": {"inline_string": json!({"keys": [signer.jwk()]}).to_string()}, "payload_in_metadata": "payload"}},
        "rules": [{"match": {"prefix": "/"}, "requires": {"requires_any": {"requirements": [{"provider_name": "any"}, {"allow_missing": {}}]}}}],
    }});
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start_with(
            holds_headers,
            json!({"callers": {"envoy_jwt": [{"issuer": IDP}]}}),
            |config| {
                config.pointer_mut(MANAGER).unwrap()["http_filters"]
                    .as_array_mut()
                    .unwrap()
                    .insert(0, jwt_authn.clone());
            },
        );
        let call = |changes| with_token_for("alice").bearer(&signer.jwt(&claims(changes)));
        let good = call(json!({}));
        assert_eq!(caller(&guarded.passes(&good)), (Some("alice"), Some(IDP)));
        for (code, bad) in [
            ("auth.missing_credentials", with_token_for("alice")),
            ("auth.missing_credentials", call(json!({"iss": "https://other.example.com"}))),
            ("auth.invalid_jwt", call(json!({"sub": null}))),
            ("token.subject_mismatch", call(json!({"sub": "bob"}))),
        ] {
            guarded.refuses(&bad, code, At::Headers, &good);
        }
    }
}

fn listener_tls(authority: &Authority) -> Value {
    let server = authority.issue("localhost");
    json!({"name": "tls", "typed_config": {
        "@type": "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext",
        "common_tls_context": {
            "tls_certificates": [{"certificate_chain": {"inline_string": server.certificate.pem()}, "private_key": {"inline_string": server.key.serialize_pem()}}],
            "validation_context": {"trusted_ca": {"inline_string": authority.pem()}},
        },
    }})
}

fn guarded_by_mtls(tls: Value, mtls: Value) -> Guarded {
    let changes = json!({
        "callers": {"mtls": merged(json!({"trust_domains": ["cluster.local"]}), mtls)},
        "tokens": {"issuers": [{"name": "ops", "keys": [key(1).public_key().to_jwk()], "subjects_of": ["spiffe://cluster.local"]}]},
    });
    Guarded::start_with(true, changes, |config| {
        config.pointer_mut(LISTENER).unwrap()["filter_chains"][0]["transport_socket"] = tls.clone();
    })
}

#[test]
fn a_resumed_tls_session_keeps_its_identity() {
    let authority = Authority::generate();
    let guarded = guarded_by_mtls(listener_tls(&authority), json!({}));
    let client = authority.client(Some(&authority.issue(WORKLOAD)));
    for resumes in [false, true] {
        let received = guarded.passes_by(&with_token_for(WORKLOAD), |request| {
            let mut connection =
                client.connect(TcpStream::connect(guarded.envoy.address).unwrap(), "localhost");
            let reply = connection.exchange(request);
            let resumed =
                connection.into_inner().conn.handshake_kind() == Some(HandshakeKind::Resumed);
            assert_eq!(resumed, resumes);
            reply
        });
        assert_eq!(caller(&received), (Some(WORKLOAD), Some("spiffe://cluster.local")));
    }
}

#[test]
fn an_unverified_certificate_is_no_identity_where_the_listener_lets_it_in() {
    let authority = Authority::generate();
    let tls = merged(
        listener_tls(&authority),
        json!({"typed_config": {
            "common_tls_context": {"validation_context": {"trust_chain_verification": "ACCEPT_UNTRUSTED"}},
            "disable_stateless_session_resumption": true,
            "disable_stateful_session_resumption": true,
        }}),
    );
    let guarded = guarded_by_mtls(tls, json!({"listener_accepts_untrusted": true}));
    let [workload, stranger] = [&authority, &Authority::generate()]
        .map(|issuer| authority.client(Some(&issuer.issue(WORKLOAD))));
    let good = with_token_for(WORKLOAD);
    let bad = good.clone().with("x-bad", "1");
    // The second time, each client would resume if it could.
    for _ in 0..2 {
        guarded.refuses_by(&bad, "auth.missing_credentials", At::Headers, &good, |request| {
            let client = if request.header("x-bad").is_some() { &stranger } else { &workload };
            let stream = TcpStream::connect(guarded.envoy.address).unwrap();
            client.connect(stream, "localhost").exchange(request)
        });
    }
}

#[test]
fn mtls_identifies_workloads_but_never_the_gateway() {
    const GATEWAY: &str = "spiffe://cluster.local/ns/istio-system/sa/gateway";
    let (authority, signer) = (Authority::generate(), Signer::es256());
    let tls = listener_tls(&authority);
    let changes = json!({
        "callers": {
            "mtls": {"trust_domains": ["cluster.local"], "gateways": ["spiffe://cluster.local/ns/istio-system/*"]},
            "jwt": [{"issuer": IDP, "audience": "agents", "keys": [signer.jwk()]}],
        },
        "tokens": {"issuers": [{"name": "ops", "keys": [key(1).public_key().to_jwk()], "subjects_of": ["spiffe://cluster.local"]}]},
    });
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start_with(holds_headers, changes.clone(), |config| {
            config.pointer_mut(LISTENER).unwrap()["filter_chains"][0]["transport_socket"] =
                tls.clone();
        });
        let workload = authority.issue(WORKLOAD);
        let send = |identity: Option<&Identity>, request: &Message| {
            authority.send(guarded.envoy.address, identity, request)
        };
        let good = with_token_for(WORKLOAD);
        let received = guarded.passes_by(&good, |request| send(Some(&workload), request));
        assert_eq!(caller(&received), (Some(WORKLOAD), Some("spiffe://cluster.local")));

        let foreign = "spiffe://cluster.local.example.com/ns/shop/sa/planner";
        let posing_jwt = signer.jwt(&claims(json!({"sub": WORKLOAD})));
        let expired_jwt = signer.jwt(&claims(json!({"exp": 1})));
        for (code, identity, bad) in [
            (
                "auth.missing_credentials",
                None,
                good.clone().with("x-forwarded-client-cert", format!("URI={WORKLOAD}")),
            ),
            ("auth.missing_credentials", Some(authority.issue(GATEWAY)), with_token_for(GATEWAY)),
            ("auth.untrusted_peer", Some(authority.issue(foreign)), with_token_for(foreign)),
            (
                "auth.invalid_jwt",
                Some(authority.issue(WORKLOAD)),
                good.clone().bearer(&expired_jwt),
            ),
            ("token.subject_mismatch", Some(authority.issue(WORKLOAD)), with_token_for("alice")),
            (
                "token.subject_mismatch",
                Some(authority.issue(GATEWAY)),
                good.clone().bearer(&posing_jwt),
            ),
        ] {
            guarded.refuses_by(&bad.with("x-bad", "1"), code, At::Headers, &good, |request| {
                match request.header("x-bad") {
                    Some(_) => send(identity.as_ref(), request),
                    None => send(Some(&workload), request),
                }
            });
        }
    }
}
