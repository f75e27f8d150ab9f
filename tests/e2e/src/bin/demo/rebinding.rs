//! A webhook whose name is fine when it is registered, and then turns to an internal address.

use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::dns::Entry;
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::outside::{ALLOWED, CANARY, HOOKS, Outside};
use a2a_defend_e2e::process::Served;
use a2a_defend_e2e::wait_for;
use serde_json::json;

pub fn show(outside: &Outside, proxy: &mut Served, token: &str) {
    // The receiver closes each connection, so that every delivery needs a new look-up.
    outside.receiver.reply_with(Message::reply(200).with("connection", "close"));
    let webhook = json!({"url": format!("https://{}/hook", outside.target(HOOKS))});
    let send =
        Wire::Rest1.send_with(json!({"configuration": {"taskPushNotificationConfig": webhook}}));
    let send = send.with("a2a-version", "1.0").bearer(token);

    outside.dns.set(HOOKS, Entry::fixed(&[ALLOWED], 0));
    assert_eq!(proxy.send(&send).status(), 200);
    let completed =
        || outside.receiver.received().into_iter().find(|post| post.text().contains("COMPLETED"));
    wait_for(completed).expect("the notification arrives");
    println!("  passed   {HOOKS} resolves to the receiver, which gets the notification");

    outside.dns.set(HOOKS, Entry::fixed(&[CANARY], 0));
    assert_eq!(proxy.send(&send).status(), 200);
    let is_refusal = |line: &String| {
        line.contains(r#""way":"tunnel""#) && line.contains("webhook.private_address")
    };
    proxy.process.wait_until(|process| process.stdout().iter().any(is_refusal).then_some(()));
    assert_eq!(outside.canary_connections(), 0, "the internal service was reached");
    println!("  refused  the same name is rebound to an internal service: webhook.private_address");
}
