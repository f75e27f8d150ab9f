//! The record format: a line of JSON whose last member is the hash of all the bytes before it.

use crate::a2a::Operation;
use crate::digest::Digest;
use crate::verdict::named_enum;
use crate::{Code, Decision};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt::{self, Write as _};

const HASH_MEMBER: &str = r#","hash":""#;

named_enum! {
    /// Which half of an exchange a record judges.
    Direction {
        /// The caller's request.
        Request = "request",
        /// The agent's reply.
        Reply = "reply",
    }
}

type Text<'a> = Option<Cow<'a, str>>;

/// One verdict. It holds names and a digest, never a credential or content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry<'a> {
    /// Microseconds since the Unix epoch.
    pub time_us: u64,
    /// The agent's name in the policy.
    pub agent: Cow<'a, str>,
    /// Request or reply.
    pub direction: Direction,
    /// What was asked, if that became known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<Operation>,
    /// The verified subject.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Text<'a>,
    /// Who vouched for the subject.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Text<'a>,
    /// The `jti` of a token whose signature verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_id: Text<'a>,
    /// The tenant that the call named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Text<'a>,
    /// The task that the call named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Text<'a>,
    /// The context that the call named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Text<'a>,
    /// The remote host, for what goes out rather than to the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Text<'a>,
    /// The decision.
    pub decision: Decision,
    /// The code of every finding.
    pub codes: Vec<Code>,
    /// The digest of the body, if one was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Digest>,
}

impl Entry<'_> {
    /// An id as records show it. Callers choose ids, so a long or unprintable one is replaced by its
    /// digest: it stays searchable, and cannot fill the ring or drive a terminal.
    pub fn id(id: &str) -> Cow<'_, str> {
        const DIGEST: &str = "sha512-256:";
        if id.len() <= 128
            && id.bytes().all(|b| (b' '..=b'~').contains(&b))
            && !id.starts_with(DIGEST)
        {
            return Cow::Borrowed(id);
        }
        Cow::Owned(format!("{DIGEST}{}", Digest::of(id.as_bytes())))
    }

    pub(super) fn begin(&self) -> OpenRecord {
        let mut bytes = Vec::with_capacity(640);
        // Writing to a vector cannot fail, and serde_json writes UTF-8.
        let _ = serde_json::to_writer(&mut bytes, self);
        bytes.pop();
        let line = String::from_utf8(bytes).unwrap_or_default();
        OpenRecord { entry_bytes: line.len(), line }
    }
}

/// An entry that has been written out and waits for its place.
pub(super) struct OpenRecord {
    line: String,
    entry_bytes: usize,
}

impl OpenRecord {
    /// Puts the record after `previous`, in place of any earlier attempt.
    pub fn link_after(&mut self, previous: &Link) -> Link {
        let (epoch, sequence) = (previous.epoch, previous.sequence + 1);
        self.line.truncate(self.entry_bytes);
        let _ = write!(self.line, r#","id":"{epoch:016x}-{sequence}","prev":"{}""#, previous.hash);
        Link { epoch, sequence, hash: Digest::of(self.line.as_bytes()) }
    }

    pub fn finish(mut self, link: &Link) -> String {
        self.line.extend([HASH_MEMBER, link.hash.hex(&mut [0; 64]), "\"}"]);
        self.line
    }
}

/// A place in a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// Identifies the proxy run.
    pub epoch: u64,
    /// Counts from 1.
    pub sequence: u64,
    /// The hash of the record.
    pub hash: Digest,
}

impl fmt::Display for Link {
    /// Prints the record's id.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}-{}", self.epoch, self.sequence)
    }
}

/// A record whose hash matches its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The verdict.
    pub entry: Entry<'static>,
    /// Its place.
    pub link: Link,
    /// The hash of the record before it; zero for the first.
    pub previous: Digest,
}

/// Why a line is not a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordError {
    /// It does not have the format.
    Malformed,
    /// Its hash does not match its bytes.
    Altered,
}

impl Record {
    /// Reads a line and checks its hash.
    pub fn parse(line: &str) -> Result<Self, RecordError> {
        #[derive(Deserialize)]
        struct Written<'a> {
            #[serde(flatten)]
            entry: Entry<'static>,
            id: &'a str,
            prev: Digest,
        }
        let read = || {
            let (hashed, hash) = line.strip_suffix("\"}")?.rsplit_once(HASH_MEMBER)?;
            let Written { entry, id, prev } = serde_json::from_str(line).ok()?;
            let (epoch, sequence) = id.split_once('-')?;
            let (epoch, sequence) = (u64::from_str_radix(epoch, 16).ok()?, sequence.parse().ok()?);
            let link = Link { epoch, sequence, hash: hash.parse().ok()? };
            Some((hashed, Self { entry, link, previous: prev }))
        };
        let (hashed, record) = read().ok_or(RecordError::Malformed)?;
        (Digest::of(hashed.as_bytes()) == record.link.hash)
            .then_some(record)
            .ok_or(RecordError::Altered)
    }

    /// Whether this record comes directly after `other`.
    pub fn follows(&self, other: &Self) -> bool {
        let (Link { epoch, sequence, hash }, own) = (other.link, self.link);
        own.epoch == epoch && own.sequence.checked_sub(1) == Some(sequence) && self.previous == hash
    }
}
