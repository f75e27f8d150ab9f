//! Every kind of tampering, in an export and in both stores.

use super::{id, rewritten};
use crate::cli::assert_says;
use crate::support::database::{execute, with_each_engine};
use a2a_defend_e2e::ledger::{Chain, Ledger, SECRET, post};
use a2a_defend_e2e::process::{Output, Workdir};
use serde_json::{Value, json};

/// Each tampered log, with the kind of fault, its position, and the record that is to be named.
fn cases(lines: &[String]) -> Vec<(Vec<String>, Value)> {
    let case =
        |change: &dyn Fn(&mut Vec<String>), kind: &str, position: usize, record: Option<usize>| {
            let mut changed = lines.to_vec();
            change(&mut changed);
            (changed, json!([kind, position, record.map(|index| id(&lines[index]))]))
        };
    let end = lines.len();
    let rewrite = |log: &mut Vec<String>, range: std::ops::Range<usize>| {
        drop(log.splice(range.clone(), rewritten(&lines[range], "send", "get")))
    };
    vec![
        case(&|log| log[7] = log[7].replace("caller-7", "caller-8"), "edited", 7, Some(7)),
        case(&|log| log[7].truncate(40), "edited", 7, None),
        case(&|log| rewrite(log, 7..8), "edited", 8, Some(7)),
        case(&|log| drop(log.remove(7)), "removed", 7, Some(7)),
        case(&|log| drop(log.drain(..3)), "removed", 0, Some(0)),
        case(&|log| log.swap(7, 90), "reordered", 7, Some(7)),
        case(&|log| log.insert(8, lines[3].clone()), "inserted", 8, Some(3)),
        case(&|log| log.truncate(end - 2), "truncated", end - 2, Some(end - 2)),
        // The last checkpoint that still holds is the one after the first batch.
        case(&|log| rewrite(log, 1600..end), "rewritten", 1500, None),
    ]
}

#[track_caller]
fn fault(output: Output) -> Value {
    assert_eq!(output.status, 1, "{output:?}");
    let fault = &output.stdout.parse::<Value>().unwrap()["fault"];
    json!([fault["kind"], fault["position"], fault["record"]])
}

fn replace_lines(ledger: &Ledger, lines: &[String]) {
    let rows: Vec<String> = lines
        .iter()
        .enumerate()
        .map(|(position, line)| format!("({position}, '{line}')"))
        .collect();
    execute(
        &ledger.database,
        &format!("DELETE FROM lines; INSERT INTO lines VALUES {}", rows.join(",")),
    );
}

#[test]
fn the_first_tampered_record_is_named() {
    with_each_engine(|ledger| {
        let (mut chain, _server) = (Chain::default(), ledger.serve());
        let lines = chain.take(2000);
        ledger.store(&lines);
        let header = ledger.stdout(&["export"]).lines().next().unwrap().to_owned();
        // An outsider has the export and the public key, and nothing else.
        let outsider = Workdir::default();
        let key = ledger.dir.path(".a2a-defend/ledger.pub.pem");
        let verify_export = |lines: &[String]| {
            let export = outsider
                .write("export", format!("\u{feff}{header}\r\n{}\r\n\r\n", lines.join("\r\n")));
            outsider.run(&["ledger", "verify", &export, "--key", &key, "--json"])
        };
        let appended = [lines.clone(), chain.take(1)].concat();
        let extra = (appended.clone(), json!(["inserted", 2000, id(&appended[2000])]));
        for (tampered, expected) in cases(&lines).into_iter().chain([extra]) {
            assert_eq!(fault(verify_export(&tampered)), expected);
            replace_lines(&ledger, &tampered);
            assert_eq!(fault(ledger.run(&["verify", "--json"])), expected);
        }
        let trace = || ledger.run(&["trace", "--principal", "caller-7"]);
        for (old, new) in [("\"send\"", "\"get\""), ("\"hash\":\"", "\"hash\":\"0")] {
            let mut edited = lines.clone();
            edited[7] = edited[7].replace(old, new);
            replace_lines(&ledger, &edited);
            assert_says(&trace(), 1, "position 7 was edited");
        }
        replace_lines(&ledger, &lines);
        assert_says(&trace(), 0, &id(&lines[7]));
        assert_eq!((verify_export(&lines).status, ledger.run(&["verify"]).status), (0, 0));
        let other_key = outsider.write("other.pem", outsider.stdout(&["keygen"]));
        assert_says(&ledger.run(&["verify", "--key", &other_key]), 1, "not signed by this key");

        // Whoever can write to the database does not get a rewritten log signed.
        execute(&ledger.database, r#"UPDATE state SET frontier = '{"size":0,"hashes":[]}'"#);
        assert_eq!(post(ledger.address, SECRET, &appended[2000..]).status(), 503);
    });
}

#[test]
fn a_checkpoint_kept_elsewhere_exposes_even_the_keys_holder() {
    let (mut ledger, lines) = (Ledger::sqlite(), Chain::default().take(30));
    let mut rebuild = |name: &str, lines: &[String]| {
        ledger.database = ledger.dir.path(name);
        let _server = ledger.serve();
        ledger.store(lines);
        if name == "first" {
            ledger.dir.write("kept", ledger.stdout(&["checkpoint"]).replace('\n', "\r\n"));
        }
        assert_eq!(ledger.run(&["verify"]).status, 0);
        ledger.run(&["verify", "--checkpoint", "kept"])
    };
    assert_says(&rebuild("first", &lines[..20]), 0, "Verified");
    assert_says(&rebuild("longer", &lines), 0, "Verified");
    assert_says(
        &rebuild("shorter", &lines[..19]),
        1,
        &format!("record {}: truncated", id(&lines[19])),
    );
    assert_says(&rebuild("other", &rewritten(&lines, "caller-0", "caller-1")), 1, "rewritten");
}

#[test]
fn a_tampered_index_or_a_false_pruning_is_caught() {
    with_each_engine(|ledger| {
        let _server = ledger.serve();
        let lines = Chain::default().take(9000);
        ledger.store(&lines);
        execute(&ledger.database, "UPDATE segment_keys SET bucket = 99 WHERE bucket = 7");
        assert_eq!(fault(ledger.run(&["verify", "--json"])), json!(["index", 0, null]));
        execute(&ledger.database, "UPDATE segment_keys SET bucket = 7 WHERE bucket = 99");

        // The first segment goes, and its true root takes its place, as retention would do it.
        let cut = r#"UPDATE state SET pruned = (SELECT '{"size":8192,"hashes":["' || root || '"]}' FROM segments);
                     DELETE FROM lines WHERE position < 8192; DELETE FROM checkpoints WHERE size < 8192"#;
        execute(&ledger.database, cut);
        assert_says(&ledger.run(&["verify"]), 1, "not by its retention");
        assert_says(&ledger.run(&["prune", "--older-than", "1d"]), 2, "tampered with");
    });
}

#[test]
fn what_verification_does_not_read_cannot_hide_a_record() {
    let ledger = Ledger::sqlite();
    std::fs::copy(a2a_defend_e2e::project("tests/fixtures/ledger-1/ledger.db"), &ledger.database)
        .unwrap();
    let all = ledger.stdout(&["trace"]);
    execute(
        &ledger.database,
        r#"DELETE FROM segments; UPDATE state SET frontier = '{"size":99999,"hashes":[]}'"#,
    );
    assert_eq!(ledger.stdout(&["trace"]), all);

    execute(
        &ledger.database,
        "UPDATE lines SET line = CAST(x'ff' || line AS TEXT) WHERE position = 8190",
    );
    let key = ledger.dir.write("key.pem", a2a_defend_e2e::tokens::key(7).to_pem().unwrap().1);
    assert_eq!(
        fault(ledger.run(&["verify", "--json", "--key", &key])),
        json!(["edited", 8190, null])
    );
}
