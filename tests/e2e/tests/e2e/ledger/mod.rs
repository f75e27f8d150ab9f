//! The ledger: shipping to it, what it accepts, and the evidence that it gives.

mod evidence;
mod format;
mod shipping;
mod tampering;
mod writers;

use a2a_defend::chain::Record;
use a2a_defend::digest::Digest;

fn id(line: &str) -> String {
    Record::parse(line).unwrap().link.to_string()
}

/// Changes the first of `lines`, and recomputes every hash from there on, as anyone could.
fn rewritten(lines: &[String], from: &str, to: &str) -> Vec<String> {
    assert!(lines[0].contains(from));
    let mut previous = Record::parse(&lines[0]).unwrap().previous;
    let relink = |(index, line): (usize, &String)| {
        let start = line.split_once(r#","prev":"#).unwrap().0;
        let hashed = format!(
            r#"{},"prev":"{previous}""#,
            if index == 0 { start.replace(from, to) } else { start.to_owned() }
        );
        previous = Digest::of(hashed.as_bytes());
        format!(r#"{hashed},"hash":"{previous}"}}"#)
    };
    lines.iter().enumerate().map(relink).collect()
}
