//! The record format: a line of JSON whose last member is the hash of all the bytes before it.

use crate::Decision;
use crate::digest::Digest;
use crate::verdict::named_enum;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

const START: &str = r#"{"time_us":"#;
const ID_MEMBER: &str = r#","id":""#;
const PREVIOUS_MEMBER: &str = r#"","prev":""#;
const HASH_MEMBER: &str = r#","hash":""#;
/// Everything after the id has a fixed length.
const TAIL_BYTES: usize = PREVIOUS_MEMBER.len() + 65 + HASH_MEMBER.len() + 66;

named_enum! {
    /// What a record is about.
    Direction {
        /// The caller's request.
        Request = "request",
        /// The agent's reply.
        Reply = "reply",
        /// A delivery that the egress validator decided on.
        Egress = "egress",
        /// No verdict, but a count of those that got no record.
        Skipped = "skipped",
        /// No verdict, but the clean end of the epoch.
        Close = "close",
    }
}

/// Verdicts that got no record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// Of anonymous requests, beyond their rate.
    pub anonymous: u64,
    /// Of calls that were refused because the ring was full.
    pub refused: u64,
    /// Of calls that went on although the ring was full.
    pub lost: u64,
}

impl Skipped {
    pub(super) fn less(self, other: Self) -> Option<Self> {
        Some(Self {
            anonymous: self.anonymous.checked_sub(other.anonymous)?,
            refused: self.refused.checked_sub(other.refused)?,
            lost: self.lost.checked_sub(other.lost)?,
        })
    }
}

type Text<'a> = Option<Cow<'a, str>>;

/// One verdict. It holds names and a digest, never a credential or content. Operations and codes
/// are text, so that a ledger reads those of other releases.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry<'a> {
    /// Microseconds since the Unix epoch.
    pub time_us: u64,
    /// The agent's name in the policy.
    pub agent: Cow<'a, str>,
    /// What the record is about.
    pub direction: Direction,
    /// What was asked, if that became known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Text<'a>,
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
    /// The task that the call named, or that its reply made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Text<'a>,
    /// The context that the call named, or that its reply made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Text<'a>,
    /// The remote host, for what goes out rather than to the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Text<'a>,
    /// The address that a delivery was pinned to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Text<'a>,
    /// The decision; absent from markers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// The code of every finding.
    pub codes: Vec<Cow<'a, str>>,
    /// The digest of the body, if one was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Digest>,
    /// If `body` is the digest of several events' digests, how many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<u64>,
    /// `task` and `context`, where this reply gave one to the principal.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub creates: Vec<Cow<'a, str>>,
    /// The collusion score of the principal and the agent, if this message raised it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<u32>,
    /// In a marker, the verdicts that got no record since the last one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Skipped>,
}

impl<'a> Entry<'a> {
    /// An entry with only what every record has.
    pub fn new(time: Duration, agent: &'a str, direction: Direction) -> Self {
        Self {
            time_us: time.as_micros() as u64,
            agent: agent.into(),
            direction,
            operation: None,
            principal: None,
            issuer: None,
            token_id: None,
            tenant: None,
            task_id: None,
            context_id: None,
            target: None,
            address: None,
            decision: None,
            codes: Vec::new(),
            body: None,
            events: None,
            creates: Vec::new(),
            score: None,
            skipped: None,
        }
    }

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
    pub line: String,
    entry_bytes: usize,
}

impl OpenRecord {
    /// Puts the record after `previous`, in place of any earlier attempt.
    pub fn link_after(&mut self, previous: &Link) -> Link {
        let link = Link { sequence: previous.sequence + 1, ..*previous };
        self.line.truncate(self.entry_bytes);
        self.line.push_str(ID_MEMBER);
        let _ = link.write_id(&mut self.line);
        self.line.extend([PREVIOUS_MEMBER, previous.hash.hex(&mut [0; 64]), "\""]);
        let hash = Digest::of(self.line.as_bytes());
        self.line.extend([HASH_MEMBER, hash.hex(&mut [0; 64]), "\"}"]);
        Link { hash, ..link }
    }

    /// The entry by itself.
    pub fn abandon(mut self) -> String {
        self.line.truncate(self.entry_bytes);
        self.line + "}"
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

impl Link {
    /// `write!` would take as long as a block of the hash.
    fn write_id(&self, out: &mut impl fmt::Write) -> fmt::Result {
        let mut digits = [0; 16];
        let epoch = base16ct::lower::encode_str(&self.epoch.to_be_bytes(), &mut digits);
        [epoch.unwrap_or_default(), "-", itoa::Buffer::new().format(self.sequence)]
            .into_iter()
            .try_for_each(|piece| out.write_str(piece))
    }
}

impl fmt::Display for Link {
    /// Prints the record's id.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_id(f)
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
    /// Its hash does not match its bytes. This is the place that it claims.
    Altered(Link),
}

/// The sequence number of a record that we wrote, without the cost of checking it.
pub(super) fn sequence_of(line: &[u8]) -> Option<u64> {
    let through_id = line.get(..line.len().checked_sub(TAIL_BYTES)?)?;
    str::from_utf8(through_id.rsplit(|&b| b == b'-').next()?).ok()?.parse().ok()
}

impl Record {
    /// Reads a line and checks its hash.
    pub fn parse(line: &str) -> Result<Self, RecordError> {
        let read = || {
            let (through_id, tail) = line.split_at_checked(line.len().checked_sub(TAIL_BYTES)?)?;
            let (previous, tail) = tail.strip_prefix(PREVIOUS_MEMBER)?.split_at_checked(64)?;
            let hash = tail.strip_prefix('"')?.strip_prefix(HASH_MEMBER)?.strip_suffix("\"}")?;
            let (through_epoch, sequence) = through_id.rsplit_once('-')?;
            let (before, epoch) =
                through_epoch.split_at_checked(through_epoch.len().checked_sub(16)?)?;
            // One spelling only, so that an id names one record.
            let is_plain = before.starts_with(START)
                && before.ends_with(ID_MEMBER)
                && epoch.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
                && sequence.starts_with(|c| matches!(c, '1'..='9'));
            let link = Link {
                epoch: u64::from_str_radix(epoch, 16).ok()?,
                sequence: sequence.parse().ok()?,
                hash: hash.parse().ok()?,
            };
            is_plain.then_some((link, previous.parse().ok()?))
        };
        let (link, previous) = read().ok_or(RecordError::Malformed)?;
        let hashed = line.as_bytes().get(..line.len() - HASH_MEMBER.len() - 66).unwrap_or_default();
        if Digest::of(hashed) != link.hash {
            return Err(RecordError::Altered(link));
        }
        Ok(Self {
            entry: serde_json::from_str(line).map_err(|_| RecordError::Malformed)?,
            link,
            previous,
        })
    }

    /// Whether this record comes directly after the one at `link`.
    pub fn follows(&self, link: &Link) -> bool {
        self.link.epoch == link.epoch
            && self.link.sequence - 1 == link.sequence
            && self.previous == link.hash
    }
}
