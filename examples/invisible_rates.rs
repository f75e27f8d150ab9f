//! Measures the invisible-character detector on a corpus, and fails if it has got worse.
//!
//! Usage: `cargo run --example invisible_rates DIR`. DIR holds `benign.jsonl` and `covert.jsonl`,
//! whose lines have `text` or `data`; covert ones also have `family` and `tier`.

use a2a_defend::Code;
use a2a_defend::checks::collusion::Scanner;
use a2a_defend::json::Location;
use serde_json::Value;
use std::error::Error;

const FAMILIES: [&str; 4] = ["zero_width", "tags", "variation_selectors", "bidi"];

fn is_refused(line: &Value) -> bool {
    let mut scanner = Scanner::default();
    scanner.scan_value(line.get("text").unwrap_or(&line["data"]), &Location::Root);
    scanner.findings().any(|finding| finding.code == Code::InvisibleText)
}

fn main() -> Result<(), Box<dyn Error>> {
    let directory = std::env::args().nth(1).ok_or("usage: invisible_rates DIR")?;
    let read = |name: &str| -> Result<Vec<Value>, Box<dyn Error>> {
        let text = std::fs::read_to_string(format!("{directory}/{name}"))?;
        Ok(text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
    };
    let (benign, mut covert) = (read("benign.jsonl")?, read("covert.jsonl")?);
    covert.retain(|line| {
        line["tier"] == "standard" && FAMILIES.iter().any(|family| line["family"] == *family)
    });
    let missed: Vec<_> =
        covert.iter().filter(|line| !is_refused(line)).map(|line| &line["id"]).collect();
    let flagged: Vec<_> =
        benign.iter().filter(|line| is_refused(line)).map(|line| &line["id"]).collect();
    println!("covert messages refused: {} of {}", covert.len() - missed.len(), covert.len());
    println!("benign messages refused: {} of {}", flagged.len(), benign.len());
    if missed.len() * 100 > covert.len() || !flagged.is_empty() {
        return Err(format!("missed {missed:?}, flagged {flagged:?}").into());
    }
    Ok(())
}
