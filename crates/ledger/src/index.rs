//! What records can be searched by, and the index of one finished segment.
//!
//! An index row for each key of each record would cost more than the record. Instead a segment's
//! keys are hashed into a few rows when it is finished, and a search reads one row a segment.

use a2a_defend::chain::Record;
use std::borrow::Cow;

pub const BUCKETS: u32 = 64;
/// A key with more records than this in a segment is listed without them.
const MAX_OFFSETS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Id,
    Body,
    Task,
    Context,
    Token,
    Principal,
    Agent,
    Decision,
}

impl Key {
    const ALL: [Self; 8] = [
        Self::Id,
        Self::Body,
        Self::Task,
        Self::Context,
        Self::Token,
        Self::Principal,
        Self::Agent,
        Self::Decision,
    ];

    fn of(self, Record { entry, link, .. }: &Record) -> Option<Cow<'_, str>> {
        match self {
            Self::Id => Some(link.to_string().into()),
            Self::Body => entry.body.map(|digest| digest.to_string().into()),
            Self::Task => entry.task_id.as_deref().map(Cow::from),
            Self::Context => entry.context_id.as_deref().map(Cow::from),
            Self::Token => entry.token_id.as_deref().map(Cow::from),
            Self::Principal => entry.principal.as_deref().map(Cow::from),
            Self::Agent => Some(Cow::from(&*entry.agent)),
            Self::Decision => entry.decision.map(|decision| decision.name().into()),
        }
    }

    /// Stored, so it must never change. A collision only adds a candidate, which is then compared.
    pub(crate) fn hash(self, value: &str) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(self as u32);
        hasher.update(value.as_bytes());
        hasher.finalize()
    }
}

/// All the conditions must hold.
#[derive(Clone, Debug)]
pub struct Query {
    /// Each with the values that it may have.
    pub keys: Vec<(Key, Vec<String>)>,
    /// In microseconds since the Unix epoch.
    pub time: std::ops::RangeInclusive<u64>,
    /// How many of the newest matches to give.
    pub limit: usize,
}

impl Query {
    pub(crate) fn matches(&self, record: &Record) -> bool {
        self.time.contains(&record.entry.time_us)
            && self.keys.iter().all(|(key, values)| {
                key.of(record).is_some_and(|found| values.iter().any(|value| *value == found))
            })
    }
}

pub fn bucket_of(hash: u32) -> i64 {
    (hash % BUCKETS).into()
}

#[derive(Default)]
pub struct SegmentIndex {
    /// A key's hash in the high bits, and the record's offset in the low 16.
    postings: Vec<u64>,
    /// The earliest and latest time of its records.
    pub span: Option<(u64, u64)>,
}

impl SegmentIndex {
    pub fn add(&mut self, offset: u16, record: &Record) {
        let hashes = Key::ALL.iter().filter_map(|key| Some(key.hash(&key.of(record)?)));
        self.postings.extend(hashes.map(|hash| u64::from(hash) << 16 | u64::from(offset)));
        let time = record.entry.time_us;
        self.span =
            Some(self.span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
    }

    /// For each bucket, entries of a 4-byte hash, a 1-byte count and that many 2-byte offsets.
    pub fn into_buckets(mut self) -> Vec<Vec<u8>> {
        self.postings.sort_unstable();
        let mut buckets = vec![Vec::new(); BUCKETS as usize];
        for postings in self.postings.chunk_by(|a, b| a >> 16 == b >> 16) {
            let hash = (postings[0] >> 16) as u32;
            let listed = if postings.len() > MAX_OFFSETS { &[] } else { postings };
            let bucket = &mut buckets[bucket_of(hash) as usize];
            bucket.extend(hash.to_le_bytes());
            bucket.push(listed.len() as u8);
            bucket.extend(listed.iter().flat_map(|&posting| (posting as u16).to_le_bytes()));
        }
        buckets
    }
}

/// Where in its segment a hash occurs: `None` if nowhere, and no offsets if in too many places.
pub fn find(mut bucket: &[u8], hash: u32) -> Option<Vec<u16>> {
    while let Some((&[a, b, c, d, count], rest)) = bucket.split_first_chunk() {
        let (offsets, rest) = rest.split_at_checked(2 * usize::from(count))?;
        if u32::from_le_bytes([a, b, c, d]) == hash {
            return Some(
                offsets.as_chunks().0.iter().map(|&offset| u16::from_le_bytes(offset)).collect(),
            );
        }
        bucket = rest;
    }
    None
}
