use super::*;
use a2a_defend::a2a::Operation::ListTasks;
use a2a_defend_e2e::agent::SdkAgent;
use a2a_defend_e2e::process::Workdir;

#[test]
fn a_page_shows_the_callers_tasks_and_no_count_of_the_others() {
    let (alice, bob) = (caller("alice"), caller("bob"));
    let admin = token(json!({"sub": "carol", "actions": ["a2a.list", "admin.tasks"]}));
    in_every_setup(|guarded| {
        guarded.agent.make_tasks();
        let [first, bobs, second] = [&alice, &bob, &alice]
            .map(|owner| create(guarded, Wire::Rest1.send("hi").bearer(owner)));
        for wire in [Wire::Rpc1, Wire::Rest1, Wire::Grpc1, Wire::Rpc03, Wire::Rest03] {
            let page = |ids: &[&str], total: usize| {
                let tasks: Value = ids.iter().map(|id| wire.task(id, Vec::new())).collect();
                let page = json!({"tasks": tasks, "nextPageToken": "next", "pageSize": 50, "totalSize": total});
                // Protobuf's fields go by number.
                let reply = |page| wire.reply(ListTasks, page);
                match wire {
                    Wire::Rpc03 | Wire::Rest03 => reply(tasks),
                    Wire::Grpc1 => {
                        let fields = ["tasks", "nextPageToken", "pageSize", "totalSize"]
                            .into_iter()
                            .filter(|&name| page[name] != 0);
                        let fields = fields
                            .flat_map(|name| wire.payload(ListTasks, json!({name: page[name]})));
                        wire.stream_head().bytes(wire.event(&fields.collect::<Vec<_>>()))
                    }
                    _ => reply(page),
                }
            };
            let whole = page(&[&first, &bobs, "unowned", &second], 77);
            guarded.agent.reply_with(whole.clone().with("etag", "W/\"24a-x\""));
            let list =
                |token: &str| guarded.send(&wire.call(ListTasks, "", json!({})).bearer(token));
            for (token, own) in
                [(&alice, &[&*first, &second][..]), (&bob, &[&bobs]), (&caller("dave"), &[])]
            {
                let shown = list(token);
                assert_eq!(
                    (shown.text(), shown.header("etag")),
                    (page(own, own.len()).text(), None),
                    "{wire:?}"
                );
                assert_eq!(shown.header("grpc-status"), wire.is_grpc().then_some("0"));
            }
            assert_eq!(list(&admin).body, whole.body);
        }
    });
}

#[test]
fn paging_through_the_live_agent_finds_each_own_task_once() {
    let (dir, agent) = (Workdir::default(), SdkAgent::start(&[]));
    let proxy = dir.serve(&agent.url, &[]);
    let tokens = ["alice", "bob"].map(|name| dir.token(name, "a2a.*"));
    let call = |request: Message, token| {
        proxy.send(&request.with("a2a-version", "1.0").bearer(token)).value()
    };
    let mut made = [Vec::new(), Vec::new()];
    for owner in [0, 0, 1, 1, 1, 1, 1, 0, 1, 0, 0] {
        made[owner].insert(0, call(Wire::Rest1.send("hi"), &tokens[owner])["task"]["id"].clone());
    }
    for (token, made) in tokens.iter().zip(made) {
        let (mut listed, mut cursor) = (Vec::new(), String::new());
        for _ in 0..20 {
            let page = call(Message::get(&format!("/tasks?pageSize=2&pageToken={cursor}")), token);
            let tasks = page["tasks"].as_array().unwrap();
            assert_eq!(page["totalSize"], tasks.len());
            listed.extend(tasks.iter().map(|task| task["id"].clone()));
            cursor =
                page["nextPageToken"].as_str().unwrap().replace('=', "%3D").replace('+', "%2B");
            if cursor.is_empty() {
                break;
            }
        }
        assert_eq!(listed, made);
    }
}
