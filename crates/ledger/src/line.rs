//! A line of the log: a writer's record, or a notice of the ledger's own.

use a2a_defend::chain::{Record, RecordError};
use serde::{Deserialize, Serialize};

const NOTICE_START: &str = r#"{"ledger":"#;

/// Notices are lines like any other, so the checkpoints cover them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "ledger", rename_all = "lowercase")]
pub enum Notice {
    /// The writer's next record skipped these, which never reached the ledger.
    Gap { time_us: u64, epoch: String, first: u64, last: u64 },
    /// A record that contradicts the chain as the ledger has it, kept as it came.
    Fork { time_us: u64, writer: String, record: String },
    /// Retention removed the lines before this position.
    Pruned { time_us: u64, before: u64 },
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "nearly every line is a record")]
pub enum Line {
    Record(Record),
    Notice(Notice),
}

impl Line {
    pub fn parse(text: &str) -> Result<Self, RecordError> {
        match text.starts_with(NOTICE_START) {
            true => {
                serde_json::from_str(text).map(Self::Notice).map_err(|_| RecordError::Malformed)
            }
            false => Record::parse(text).map(Self::Record),
        }
    }

    pub fn time_us(&self) -> u64 {
        match self {
            Self::Record(record) => record.entry.time_us,
            Self::Notice(
                Notice::Gap { time_us, .. }
                | Notice::Fork { time_us, .. }
                | Notice::Pruned { time_us, .. },
            ) => *time_us,
        }
    }
}

impl Notice {
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

pub fn now_us() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}

/// RFC 3339, with milliseconds. A writer's clock is not ours, so any number has to print.
pub fn timestamp(time_us: u64) -> String {
    const LAST_OF_YEAR_9999: u64 = 253_402_300_799_000_000;
    let time =
        std::time::UNIX_EPOCH + std::time::Duration::from_micros(time_us.min(LAST_OF_YEAR_9999));
    humantime::format_rfc3339_millis(time).to_string()
}

pub fn epoch_name(epoch: u64) -> String {
    format!("{epoch:016x}")
}
