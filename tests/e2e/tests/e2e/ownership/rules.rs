use super::*;
use a2a_defend::a2a::Operation::*;
use a2a_defend_e2e::calls::PUBLIC_HOOK;
use a2a_defend_e2e::proxy::At;

const FOREIGN_CONTEXT: &str = "ownership.foreign_context";

/// Rows 2 and 3
#[test]
fn anothers_task_is_like_one_that_does_not_exist() {
    let (alice, bob) = (caller("alice"), caller("bob"));
    let admin = token(json!({"sub": "carol", "actions": ["a2a.*", "admin.tasks"]}));
    in_every_setup(|guarded| {
        for wire in Wire::WITH_GRPC {
            let task = create(guarded, wire.send("hi").bearer(&alice));
            let naming = |task: &str| {
                let operations = [
                    Send,
                    GetTask,
                    Cancel,
                    Subscribe,
                    SetWebhook,
                    GetWebhook,
                    ListWebhooks,
                    DeleteWebhook,
                ];
                let mut requests =
                    operations.map(|operation| wire.on_task(operation, task)).to_vec();
                requests.push(wire.send_with(json!({"message": {"referenceTaskIds": [task]}})));
                let webhook =
                    json!({"taskPushNotificationConfig": {"url": PUBLIC_HOOK, "taskId": task}});
                requests.extend(
                    wire.is_v1().then(|| wire.send_with(json!({"configuration": webhook}))),
                );
                requests
            };
            for (request, missing) in naming(&task).into_iter().zip(naming("missing")) {
                let is_in_path = request.path().contains(&task) && request.body.is_empty();
                let (own, at) = (
                    request.clone().bearer(&alice),
                    if is_in_path { At::Headers } else { At::Body },
                );
                let [foreign, missing] = [request.clone(), missing].map(|request| {
                    guarded.refuses(&request.bearer(&bob), NOT_FOUND, at, &own).without("date")
                });
                assert_eq!(foreign.encode(), missing.encode());
                guarded.passes(&request.bearer(&admin));
            }
            // The administrator has taken nothing over.
            let as_carol = wire.on_task(GetTask, &task).bearer(&caller("carol"));
            guarded.refuses(
                &as_carol,
                NOT_FOUND,
                At::Body,
                &wire.on_task(GetTask, &task).bearer(&alice),
            );
        }
        // The agent would run this on its headers alone.
        let task = create(guarded, Wire::Rest1.send("hi").bearer(&alice));
        let cancel = Wire::Rest1.on_task(Cancel, &task).json("{}");
        guarded.refuses(
            &cancel.clone().bearer(&bob),
            NOT_FOUND,
            At::Headers,
            &cancel.bearer(&alice),
        );
    });
}

#[test]
fn a_context_is_its_makers_or_its_first_senders() {
    let (alice, bob) = (caller("alice"), caller("bob"));
    in_every_setup(|guarded| {
        let is_alices = |request: Message| {
            guarded.refuses(
                &request.clone().bearer(&bob),
                FOREIGN_CONTEXT,
                At::Body,
                &request.bearer(&alice),
            );
        };
        for wire in Wire::WITH_GRPC {
            let made = format!("context-of-{}", create(guarded, wire.send("hi").bearer(&alice)));
            let chosen = format!("chosen-for-{wire:?}");
            // A refused call claims nothing.
            let refused =
                wire.send_with(json!({"message": {"contextId": chosen, "taskId": "missing"}}));
            guarded.refuses(
                &refused.bearer(&bob),
                NOT_FOUND,
                At::Body,
                &in_context(wire, &chosen).bearer(&alice),
            );
            for context in [made, chosen] {
                is_alices(in_context(wire, &context));
                is_alices(in_context(wire, &(context.to_uppercase() + &" ".repeat(130))));
                is_alices(Wire::Rpc1.call(ListTasks, "", json!({"contextId": context})));
                is_alices(
                    Wire::Rpc1
                        .send_with(json!({"tenant": "acme", "message": {"contextId": context}})),
                );
            }
        }
        for round in 0..10 {
            let race = |n| {
                guarded.send(
                    &in_context(Wire::Rpc1, &format!("raced-{round}"))
                        .bearer(&caller(&format!("racer-{n}"))),
                )
            };
            let replies: Vec<_> = std::thread::scope(|scope| {
                let racers: Vec<_> = (0..6).map(|n| scope.spawn(move || race(n))).collect();
                racers.into_iter().map(|racer| racer.join().unwrap()).collect()
            });
            let refused = replies.iter().filter(|reply| reply.reason() == Some(FOREIGN_CONTEXT));
            assert_eq!(
                (refused.count(), replies.iter().filter(|reply| reply.reason().is_none()).count()),
                (5, 1)
            );
        }
    });
}

#[test]
fn owners_are_kept_by_tenant_and_by_who_vouched() {
    let keys = [a2a_defend_e2e::tokens::key(1).public_key().to_jwk()];
    let issuers = json!([{"name": "ops", "keys": keys}, {"name": "partner", "keys": keys}]);
    let guarded = Guarded::start(true, owning(json!({"tokens": {"issuers": issuers}})));
    guarded.agent.make_tasks();
    let (alice, bob, wire) = (caller("alice"), caller("bob"), Wire::Rpc1);
    let send =
        |tenant| wire.send_with(json!({"tenant": tenant, "message": {"contextId": "inbox"}}));
    let task = create(&guarded, send("acme").bearer(&alice));
    guarded.refuses(
        &send("acme").bearer(&bob),
        FOREIGN_CONTEXT,
        At::Body,
        &send("globex").bearer(&bob),
    );
    let get = |tenant| wire.call(GetTask, "", json!({"tenant": tenant, "id": task}));
    let twin = Message::get(&format!("/acme/tasks/{task}")).bearer(&alice);
    for request in [
        get("globex").bearer(&alice),
        get("").bearer(&alice),
        get("acme").bearer(&token(json!({"iss": "partner"}))),
    ] {
        guarded.refuses(&request, NOT_FOUND, At::Body, &twin);
    }
}

#[test]
fn the_policy_can_leave_old_tasks_open_or_all_to_the_agent() {
    let (alice, bob) = (caller("alice"), caller("bob"));
    let get = |task: &str| Wire::Rest1.on_task(GetTask, task).bearer(&bob);
    for (changes, protects_new) in [
        (json!({"tasks": {"ownership": "adopt"}}), true),
        (json!({"tasks": {"ownership": "agent"}}), false),
        (owning(json!({"mode": "permissive"})), false),
    ] {
        let guarded = Guarded::start(true, changes);
        guarded.agent.make_tasks();
        let task = create(&guarded, Wire::Rest1.send("hi").bearer(&alice));
        if protects_new {
            let in_acme =
                create(&guarded, Wire::Rpc1.send_with(json!({"tenant": "acme"})).bearer(&alice));
            for path in [
                format!("/globex/tasks/{task}"),
                format!("/globex/tasks/{in_acme}"),
                format!("/tasks/{in_acme}"),
            ] {
                guarded.refuses(
                    &Message::get(&path).bearer(&bob),
                    NOT_FOUND,
                    At::Headers,
                    &get("old"),
                );
            }
        }
        match protects_new {
            true => guarded.refuses(&get(&task), NOT_FOUND, At::Headers, &get("old")),
            false => guarded.passes(&get(&task)),
        };
    }
    // With nothing in the policy, the rule is on.
    let mut guarded = Guarded::start(true, json!({"tasks": null}));
    guarded.agent.make_tasks();
    let [foreign, own] =
        [&alice, &bob].map(|owner| create(&guarded, Wire::Rest1.send("hi").bearer(owner)));
    guarded.refuses(&get("old"), NOT_FOUND, At::Headers, &get(&own));
    guarded.refuses(&get(&foreign), NOT_FOUND, At::Headers, &get(&own));
    // Only the record tells the two apart.
    let records = guarded.envoy.records(10);
    let codes: Vec<_> = records
        .iter()
        .map(|record| record.entry.codes.join(" "))
        .filter(|codes| !codes.is_empty())
        .collect();
    assert_eq!(codes, [NOT_FOUND.to_owned(), format!("{NOT_FOUND} ownership.foreign_task")]);
}

#[test]
fn only_a_sound_token_lifts_the_rule_whatever_the_token_phases_mode() {
    let changes = json!({"phases": {"token": "permissive"}});
    let guarded = Guarded::start(true, owning(changes));
    guarded.agent.make_tasks();
    let task = create(&guarded, Wire::Rest1.send("hi").bearer(&caller("alice")));
    let admin = |resource| {
        token(json!({"sub": "bob", "actions": ["a2a.get", "admin.tasks"], "resource": resource}))
    };
    for wire in Wire::WITH_GRPC {
        let get = |resource| wire.on_task(GetTask, &task).bearer(&admin(resource));
        for elsewhere in ["a2a://other/*", "a2a://server/tasks/another"] {
            guarded.refuses(&get(elsewhere), NOT_FOUND, At::Body, &get("a2a://server/*"));
        }
        let once = token(json!({"sub": "bob", "actions": ["a2a.*", "admin.tasks"], "once": true}));
        let once = wire.on_task(GetTask, &task).bearer(&once);
        guarded.refuses(&once, NOT_FOUND, At::Body, &get("a2a://server/*"));
    }
}
