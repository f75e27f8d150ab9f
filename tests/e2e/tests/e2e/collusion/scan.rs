use super::{CHANNELS, PLAIN, marked};
use a2a_defend_e2e::process::{Output, Workdir};
use serde_json::{Value, json};

fn scan(file: impl AsRef<[u8]>, options: &[&str]) -> Output {
    let dir = Workdir::default();
    dir.run(&[&["scan", &dir.write("lines.jsonl", file)], options].concat())
}

#[test]
fn prints_a_verdict_for_each_line_of_a_file_as_people_save_it() {
    let messages: Value = (0..16).map(|n| json!({"t_ms": 1000 * n, "text": marked(n)})).collect();
    let lines = [
        json!({"id": "plain", "kind": "chat", "text": PLAIN}),
        json!({"id": 2, "data": {"note": CHANNELS[5].1}}),
        json!({"messages": messages}),
    ];
    let file = format!("\u{FEFF}{}\r\n\r\n{}\r\n{}", lines[0], lines[1], lines[2]);
    let summary = |line: &str| {
        let line: Value = line.parse().unwrap();
        let last = line["findings"].as_array().unwrap().last().map(|finding| &finding["code"]);
        json!([line["id"], line["decision"], last])
    };
    let output = scan(&file, &["--json"]);
    assert_eq!(
        (output.status, output.stdout.lines().map(summary).collect::<Value>()),
        (
            0,
            json!([
                ["plain", "allow", null],
                [2, "warn", "collusion.letter_case"],
                [4, "warn", "collusion.recurring_marks"]
            ])
        )
    );
    assert_eq!(scan(&file, &["--json", "--strict"]).status, 1);
}

#[test]
fn shows_a_person_the_carriers_and_nothing_that_drives_a_terminal() {
    let text = format!("\u{1b}[2J{}\u{202E}", CHANNELS[0].1);
    let output = scan(json!({"id": "a\u{1b}[0m", "data": {"k\u{9b}": text}}).to_string(), &[]);
    assert_eq!(output.status, 1);
    for expected in [
        "collusion.homoglyphs",
        "Pl⟦<U+0435>⟧ase h⟦<U+0430>⟧ve",
        "⟦<U+202E>⟧",
        "0 warned, 1 denied",
    ] {
        assert!(output.stdout.contains(expected), "{expected} in {}", output.stdout);
    }
    assert!(!output.stdout.contains(['\u{1b}', '\u{9b}', '\u{202E}']), "{}", output.stdout);
}

#[test]
fn bad_input_gets_an_error_that_names_the_line_and_the_cause() {
    let deep = format!(r#"{{"data": {}{}}}"#, "[".repeat(500), "]".repeat(500));
    for (line, cause) in [
        (&b"just words"[..], "expected one JSON object on each line"),
        (br#"{"id": 1}"#, "neither `text` nor `data`"),
        (br#"{"messages": [{"text": "a"}, {"t_ms": 5}]}"#, "messages[1] has neither"),
        (br#"{"messages": [{"t_ms": -9, "text": "a"}]}"#, "`t_ms` is out of range"),
        (b"{\"text\": \"caf\xE9\"}", "not UTF-8"),
        (deep.as_bytes(), "recursion limit"),
    ] {
        let output = scan([b"{\"text\": \"fine\"}\n", line].concat(), &["--json"]);
        assert_eq!(output.status, 2, "{output:?}");
        assert!(output.stderr.contains("line 2") && output.stderr.contains(cause), "{output:?}");
    }
}
