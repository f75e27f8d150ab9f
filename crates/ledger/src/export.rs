//! The first line of an export, which makes the rest verifiable by itself.

use crate::tree::Frontier;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// The version of exports, and of the lines in them.
pub const FORMAT: i64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "ledger", rename = "export")]
pub struct Header {
    pub format: i64,
    /// The tree over the lines that retention has removed.
    pub pruned: Frontier,
    /// Signed notes, the oldest first. The last covers every line.
    pub checkpoints: Vec<String>,
}

impl Header {
    pub fn parse(line: &str) -> Result<Self> {
        let header: Self = serde_json::from_str(line.trim_start_matches('\u{feff}'))
            .context("its first line is not an export's header")?;
        ensure!(
            header.format == FORMAT,
            "it has format {}, and this release reads {FORMAT}",
            header.format
        );
        Ok(header)
    }
}
