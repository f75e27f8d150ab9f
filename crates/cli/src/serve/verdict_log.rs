//! Turns Envoy's access log into one line for each verdict.

use crate::output::{self, printable};
use a2a_defend::chain::{Direction, Record};
use serde_json::value::RawValue;
use std::fmt::Write;
use std::time::{Duration, UNIX_EPOCH};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::ChildStdout;

pub async fn print(access_log: ChildStdout, json: bool) {
    let mut lines = BufReader::new(access_log).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        // An exchange has no record, one, or two in a row.
        for record in
            serde_json::Deserializer::from_str(&line).into_iter::<&RawValue>().map_while(Result::ok)
        {
            // A closed standard output must not stop the proxy.
            let _ = match Record::parse(record.get()) {
                Ok(record) if !json => output::line(describe(&record)),
                _ => output::line(record),
            };
        }
    }
}

pub fn describe(Record { entry, link, .. }: &Record) -> String {
    let time = humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_micros(entry.time_us));
    let operation = entry.operation.map_or("-", |operation| operation.name());
    let direction = if entry.direction == Direction::Reply { " reply" } else { "" };
    let mut line = format!("{time} {:<5} {operation}{direction}", entry.decision);
    for (name, value) in
        [("caller", &entry.principal), ("tenant", &entry.tenant), ("task", &entry.task_id)]
    {
        let _ = match value {
            // Quoted, so that a name cannot pose as further fields.
            Some(value) if value.contains([' ', '"']) => write!(line, " {name}={value:?}"),
            Some(value) => write!(line, " {name}={}", printable(value)),
            None => Ok(()),
        };
    }
    entry.codes.iter().for_each(|code| line.extend([" ", code.name()]));
    format!("{line} record={link}")
}
