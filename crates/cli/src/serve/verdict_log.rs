//! Turns Envoy's access log into one line for each verdict.

use crate::output::{self, printable};
use a2a_defend::chain::{Direction, Record};
use a2a_defend_egress::Delivery;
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
    let time = timestamp(entry.time_us);
    let operation = entry.operation.map_or("-", |operation| operation.name());
    let direction = if entry.direction == Direction::Reply { " reply" } else { "" };
    let mut line = format!("{time} {:<5} {operation}{direction}", entry.decision);
    for (name, value) in [
        ("caller", &entry.principal),
        ("tenant", &entry.tenant),
        ("task", &entry.task_id),
        ("target", &entry.target),
    ] {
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

pub fn print_delivery(delivery: &Delivery, json: bool) {
    let Delivery { time_us, decision, code, target, address, .. } = delivery;
    let _ = if json {
        output::json(delivery)
    } else {
        let outcome = address.map_or_else(
            || code.map_or("", |code| code.name()).to_owned(),
            |to| format!("address={to}"),
        );
        let target = target.as_deref().unwrap_or("-");
        output::line(format_args!(
            "{} {decision:<5} egress target={target} {outcome}",
            timestamp(*time_us)
        ))
    };
}

fn timestamp(time_us: u64) -> impl std::fmt::Display {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_micros(time_us))
}
