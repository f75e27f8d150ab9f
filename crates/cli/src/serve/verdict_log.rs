//! One line for each verdict.

use crate::output::describe;
use crate::service_log;
use a2a_defend::a2a::Operation;
use a2a_defend::chain::{Direction, Entry, Record};
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::ChildStdout;

/// Follows Envoy's access log.
pub async fn print(access_log: ChildStdout, json: bool) {
    let mut lines = BufReader::with_capacity(1 << 16, access_log).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        // An exchange has any number of records, in a row.
        for written in
            serde_json::Deserializer::from_str(&line).into_iter::<&RawValue>().map_while(Result::ok)
        {
            let read = || match Record::parse(written.get()) {
                Ok(record) => Some((record.entry, Some(record.link))),
                Err(_) => Some((serde_json::from_str(written.get()).ok()?, None)),
            };
            match (!json).then(read).flatten() {
                Some((entry, _)) if is_routine(&entry) => {}
                Some((entry, link)) => service_log::line(describe(&entry, link.as_ref())),
                None => service_log::line(written.to_string()),
            }
        }
    }
}

/// A clean reply or event, which a person need not see.
fn is_routine(entry: &Entry<'_>) -> bool {
    let cards = [Operation::PublicCard, Operation::ExtendedCard].map(Operation::name);
    let is_card = entry.operation.as_deref().is_some_and(|operation| cards.contains(&operation));
    entry.direction == Direction::Reply && entry.codes.is_empty() && !is_card
}
