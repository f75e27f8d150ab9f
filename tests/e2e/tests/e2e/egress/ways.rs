//! What Envoy does with a delivery.

use super::{Egress, WAYS, Way};
use crate::cli::assert_says;
use a2a_defend_e2e::agent::{MockAgent, SdkAgent};
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::dns::Entry;
use a2a_defend_e2e::http::{self, Connection, Message};
use a2a_defend_e2e::outside::{ALLOWED, CANARY, HOOKS, open_tunnel};
use a2a_defend_e2e::proxy::{At, Guarded};
use a2a_defend_e2e::tls::Authority;
use a2a_defend_e2e::tokens::token;
use a2a_defend_e2e::wait_for;
use serde_json::json;
use std::net::{SocketAddr, TcpStream};

#[test]
fn the_live_agent_delivers_a_push_notification_through_the_proxy() {
    let egress = Egress::new();
    let outside = &egress.outside;
    let agent = SdkAgent::pushing_through(egress.address, &outside.ca(), &[]);
    let mut proxy = egress.serve(&agent.url, json!({}));
    let webhook = json!({"url": format!("https://{}/hook?key=SECRET", outside.target(HOOKS)), "token": "SECRET"});
    let send =
        Wire::Rest1.send_with(json!({"configuration": {"taskPushNotificationConfig": webhook}}));
    assert_eq!(
        proxy
            .send(&send.with("a2a-version", "1.0").bearer(&outside.dir.token("alice", "a2a.*")))
            .status(),
        200
    );

    let delivered = wait_for(|| {
        outside
            .receiver
            .received()
            .into_iter()
            .find(|post| post.text().contains("TASK_STATE_COMPLETED"))
    });
    assert_eq!(delivered.unwrap().header("x-a2a-notification-token"), Some("SECRET"));
    let expected = format!("allow egress target={} address={ALLOWED}", outside.target(HOOKS));
    proxy.process.wait_until(|process| {
        process.stdout().iter().any(|line| line.ends_with(&expected)).then_some(())
    });
    assert!(!proxy.process.stdout().concat().contains("SECRET"));
}

#[test]
fn only_the_right_name_completes_a_handshake() {
    let (egress, _served) = Egress::served(json!({}));
    let outside = &egress.outside;
    outside.dns.set("other.example.com", Entry::fixed(&[ALLOWED], 60));
    // Several rounds, so that every worker has a connection and a session for the right name.
    for way in WAYS.repeat(4) {
        egress.delivers(way, HOOKS);
        let failure = if way == Way::Plain { "egress.unreachable" } else { "closed" };
        egress.refuses(way, "other.example.com", &[], failure);
        egress.refuses(way, &ALLOWED.to_string(), &[], failure);
    }
    egress.delivers(Way::Plain, "hooks.example.com.");
    egress.delivers(Way::Plain, "HOOKS.example.com");

    let impostor = Authority::generate().issue(HOOKS).serve(&format!("{ALLOWED}:0"));
    let url = format!("https://{HOOKS}:{}/", impostor.address().port());
    assert_eq!(
        http::send(egress.address, &Message::post(&url, "{}")).reason(),
        Some("egress.unreachable")
    );
    assert!(impostor.received().is_empty());
}

#[test]
fn no_header_steers_a_delivery_or_leaks_out() {
    let (egress, _served) = Egress::served(json!({}));
    let outside = &egress.outside;
    let canary = outside.target(&CANARY.to_string());
    outside.dns.set("internal.example.com", Entry::fixed(&[CANARY], 60));
    for way in WAYS {
        for headers in [[("x-envoy-original-dst-host", &*canary)], [("host", &*canary)]] {
            assert_eq!(egress.deliver(way, HOOKS, &headers).unwrap().status(), 200);
        }
        egress.refuses(
            way,
            "internal.example.com",
            &[("host", &outside.target(HOOKS))],
            "webhook.private_address",
        );
    }
    let internal = [
        "x-envoy-peer-metadata",
        "x-envoy-original-dst-host",
        "x-b3-traceid",
        "x-forwarded-client-cert",
        "x-forwarded-for",
        "x-request-id",
        "baggage",
        "proxy-authorization",
        "x-a2a-caller",
    ];
    let own = [("authorization", "Bearer hook"), ("x-a2a-notification-token", "t")];
    egress
        .deliver(Way::Plain, HOOKS, &[&internal.map(|name| (name, "1"))[..], &own].concat())
        .unwrap();
    let mut names: Vec<_> = outside
        .receiver
        .received()
        .pop()
        .unwrap()
        .headers
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    names.sort();
    assert_eq!(
        names,
        ["authorization", "content-length", "content-type", "host", "x-a2a-notification-token"]
    );
}

#[test]
fn a_redirect_is_not_followed_and_following_it_is_refused() {
    let (egress, _served) = Egress::served(json!({}));
    let outside = &egress.outside;
    outside.dns.set("internal.example.com", Entry::fixed(&[CANARY], 60));
    let location = format!("https://{}/", outside.target("internal.example.com"));
    for way in WAYS {
        outside.receiver.reply_with(Message::reply(307).with("location", &*location));
        assert_eq!(egress.deliver(way, HOOKS, &[]).unwrap().header("location"), Some(&*location));
        outside.receiver.reply_with(Message::reply(200).json(MockAgent::ANSWER));
        egress.refuses(way, "internal.example.com", &[], "webhook.private_address");
    }
}

#[test]
fn no_spelling_of_the_canary_gets_through() {
    let (egress, _served) = Egress::served(json!({}));
    for way in [Way::Connect, Way::Plain] {
        for host in [
            "127.0.0.1",
            "127.0.0.1.",
            "127.1",
            "2130706433",
            "0x7f.1",
            "0177.0.0.1",
            "0x7f000001",
            "[::ffff:127.0.0.1]",
            "[::ffff:7f00:1]",
            "[::1]",
        ] {
            egress.refuses(way, host, &[], "webhook.private_address");
        }
        for host in ["localhost", "LOCALHOST.", "app.localhost"] {
            egress.refuses(way, host, &[], "webhook.private_host");
        }
    }
    egress.refuses(Way::Redirected, "localhost", &[], "webhook.private_host");
    // A client sends no SNI for an address.
    egress.refuses(Way::Redirected, "127.0.0.1", &[], "webhook.invalid_url");
    assert_eq!(egress.outside.dns.queries(""), egress.outside.dns.queries(HOOKS));
}

#[test]
fn plain_http_and_other_services_ports_need_the_policy() {
    for allow_http in [false, true] {
        let (egress, _served) = Egress::served(json!({"webhooks": {"allow_http": allow_http}}));
        let plain = MockAgent::start_on(&format!("{ALLOWED}:0"), |stream| Box::new(stream));
        let target = format!("{HOOKS}:{}", plain.address().port());
        for path in [format!("http://{target}/hook"), "/hook".to_owned()] {
            let reply =
                http::send(egress.address, &Message::post(&path, "{}").with("host", &*target));
            let expected =
                if allow_http { (200, None) } else { (403, Some("webhook.forbidden_scheme")) };
            assert_eq!((reply.status(), reply.reason()), expected);
        }
        assert_eq!(plain.received().len(), if allow_http { 2 } else { 0 });

        // The name does not exist, so even a wrong verdict would dial nothing.
        let reason = |port| {
            open_tunnel(egress.address, &format!("gone.example.com:{port}"), &[])
                .unwrap_err()
                .reason()
                .unwrap()
                .to_owned()
        };
        assert_eq!(
            reason(80),
            if allow_http { "egress.name_not_found" } else { "webhook.forbidden_scheme" }
        );
        assert_eq!(reason(443), "egress.name_not_found");
        for port in [22, 25, 53, 587, 2375, 3306, 5432, 6379, 11211] {
            assert_eq!(reason(port), "webhook.forbidden_port");
        }
    }
}

#[test]
fn the_agents_own_destinations_are_not_open_to_webhooks() {
    let (egress, agent) = (Egress::new(), MockAgent::start());
    let outside = &egress.outside;
    let model = outside.authority.issue("model.example.com").serve(&outside.target("127.0.0.3"));
    for name in ["model.example.com", "other.example.com"] {
        outside.dns.set(name, Entry::fixed(&[model.address().ip()], 60));
    }
    let destinations =
        json!([{"allow_hosts": ["model.example.com"], "allow_cidrs": ["127.0.0.3"]}]);
    let proxy = egress.serve(&agent.url(), json!({"egress": {"destinations": destinations}}));
    for way in WAYS {
        egress.delivers(way, "model.example.com");
        egress.refuses(way, "other.example.com", &[], "webhook.private_address");
    }
    assert_eq!(model.received().len(), 3);
    let token = outside.dir.token("alice", "a2a.*");
    for (host, expected) in [("model.example.com", Some("webhook.private_host")), (HOOKS, None)] {
        let url = format!("https://{}/", outside.target(host));
        for request in
            [Wire::Rest1.send_webhook(&*url), Wire::Rest1.send_part(Wire::Rest1.file_part(&url))]
        {
            assert_eq!(proxy.send(&request.bearer(&token)).reason(), expected);
        }
    }
}

#[test]
fn the_listener_is_never_an_open_proxy_by_accident() {
    let egress = Egress::new();
    let dir = &egress.outside.dir;
    let everywhere = ["manifests", "envoy", "--egress-listen", "0.0.0.0:3128"];
    assert_says(&dir.run(&everywhere), 2, "would be an open proxy");
    let any_client = egress.outside.policy(json!({"egress": {"clients": ["0.0.0.0/0"]}}));
    assert_says(
        &dir.run(&[&everywhere[..], &["--policy", &any_client]].concat()),
        2,
        "egress.clients[0]: would make an open proxy",
    );

    let _served =
        egress.serve(&MockAgent::start().url(), json!({"egress": {"clients": ["127.0.0.8/30"]}}));
    // A bare port binds 127.0.0.1 only.
    assert!(TcpStream::connect((ALLOWED, egress.address.port())).is_err());
    let post = Message::post(&format!("https://{}/", egress.outside.target(HOOKS)), "{}")
        .with("host", HOOKS);
    for (source, admitted) in [("127.0.0.9:0", true), ("127.0.0.20:0", false)] {
        let mut connection =
            Connection::over(connect_from(source.parse().unwrap(), egress.address));
        connection.write(&post.encode());
        assert_eq!(
            connection.read_head().ok().map(|reply| reply.status()),
            admitted.then_some(200)
        );
    }
    assert_eq!(egress.outside.receiver.received().len(), 1);
}

fn connect_from(source: SocketAddr, to: SocketAddr) -> TcpStream {
    use rustix::net::{AddressFamily, SocketType, bind, connect, socket};
    let socket = socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    bind(&socket, &source).and_then(|()| connect(&socket, &to)).unwrap();
    http::configured(socket.into())
}

#[test]
fn a_wider_wildcard_does_not_open_them_either() {
    let own = json!([{"allow_hosts": ["llm.corp.example.com"], "allow_cidrs": ["10.20.0.0/16"]}]);
    let wider = json!({"allow_hosts": ["*.corp.example.com"]});
    // There is no egress listener, and the agent never dials.
    let guarded = Guarded::start(
        true,
        json!({"egress": {"destinations": own}, "webhooks": wider, "files": wider}),
    );
    let requests = |host| {
        let (wire, url) = (Wire::Rest1, format!("https://{host}.corp.example.com/"));
        [wire.send_webhook(&*url), wire.send_part(wire.file_part(&url))]
            .map(|request| request.bearer(&token(json!({}))))
    };
    for (request, twin) in requests("llm").iter().zip(requests("hooks")) {
        guarded.refuses(request, "webhook.private_host", At::Body, &twin);
    }
}
