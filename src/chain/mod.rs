//! The forensic hash chain: one per proxy run, whatever the number of workers.
//!
//! A worker claims the next position by compare-and-swap on the head, and then writes the record
//! into a fixed ring, which wraps.

mod record;

pub use record::{Direction, Entry, Link, Record, RecordError};

use crate::digest::Digest;
use crate::host::SWAP_ATTEMPTS;
use crate::{Code, Finding, Host};

/// The number of records that the ring holds.
pub const RING_SLOTS: u64 = 1 << 16;

/// Shared data outlives the module, so the names carry the version of the encoding.
const HEAD: &str = "a2a-defend/1/head";

fn ring_slot(sequence: u64) -> String {
    format!("a2a-defend/1/ring/{}", sequence % RING_SLOTS)
}

/// Appends an entry, and returns its record as one line of JSON.
pub fn append(entry: &Entry<'_>, host: &impl Host) -> Result<String, Finding> {
    let mut record = entry.begin();
    for _ in 0..SWAP_ATTEMPTS {
        let (stored, version) = host.load(HEAD).unzip();
        let head = match stored {
            None => Link { epoch: host.random(), sequence: 0, hash: Digest::default() },
            Some(stored) => match decode_head(&stored) {
                Some(head) => head,
                None => break,
            },
        };
        let link = record.link_after(&head);
        if host.swap(HEAD, &encode_head(&link), version) {
            let line = record.finish(&link);
            host.store(&ring_slot(link.sequence), line.as_bytes());
            return Ok(line);
        }
    }
    Err(Code::Unrecorded.because("the verdict could not be recorded"))
}

/// The newest record's place in the chain.
pub fn head(host: &impl Host) -> Option<Link> {
    decode_head(&host.load(HEAD)?.0)
}

/// The record at `sequence`, if the ring holds it.
pub fn read(sequence: u64, host: &impl Host) -> Option<String> {
    let line = String::from_utf8(host.load(&ring_slot(sequence))?.0).ok()?;
    Record::parse(&line).is_ok_and(|record| record.link.sequence == sequence).then_some(line)
}

fn encode_head(link: &Link) -> Vec<u8> {
    [&link.epoch.to_le_bytes()[..], &link.sequence.to_le_bytes(), &link.hash.0].concat()
}

fn decode_head(bytes: &[u8]) -> Option<Link> {
    let (epoch, rest) = bytes.split_first_chunk()?;
    let (sequence, hash) = rest.split_first_chunk()?;
    let (epoch, sequence) = (u64::from_le_bytes(*epoch), u64::from_le_bytes(*sequence));
    Some(Link { epoch, sequence, hash: Digest(hash.try_into().ok()?) })
}
