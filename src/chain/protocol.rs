//! What a writer and the ledger say to each other, beside the records.

use crate::checks::ownership::Key;
use serde::{Deserialize, Serialize};

/// Where a batch is posted: records, one to a line.
pub const RECORDS_PATH: &str = "/v1/records";

/// The ledger's answer to a batch that it has committed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Acknowledgement {
    /// The sequence number of the batch's last record; 0 for an empty batch.
    pub through: u64,
    /// Asks the writer to end its epoch.
    pub close: bool,
    /// How soon to send an empty batch if there is nothing else.
    pub poll_ms: u64,
    /// Grows when the ledger waits for this proxy's records; see [`Presence`].
    #[serde(default)]
    pub roll_call: u64,
    /// What the batch gave to a caller but another had already: pairs of item and owner.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<(Key, Key)>,
}

/// Sent with a proxy's batches. A task that the ledger does not know may still be in some proxy's
/// ring, so before it says that there is none, it calls the roll.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Presence {
    /// The agents of the plugins that share the proxy's chain.
    pub agents: Vec<String>,
    /// The proxy's epoch.
    pub epoch: u64,
    /// With this batch, the ledger has every record from before this roll call.
    pub answers: u64,
}

impl Presence {
    /// The request header that carries it.
    pub const HEADER: &str = "x-a2a-defend-proxy";

    /// The header's value.
    pub fn to_header(&self) -> String {
        format!("{} {:016x} {}", self.agents.join(","), self.epoch, self.answers)
    }

    /// Reads the header's value.
    pub fn from_header(value: &str) -> Option<Self> {
        let mut words = value.split(' ');
        Some(Self {
            agents: words.next()?.split(',').map(str::to_owned).collect(),
            epoch: u64::from_str_radix(words.next()?, 16).ok()?,
            answers: words.next()?.parse().ok()?,
        })
    }
}
