//! What only a store can get wrong: the positions of its lines, and its search index.

use super::Verification;
use crate::index::SegmentIndex;
use crate::tree::SEGMENT_LINES;
use crate::{Fault, Line, Snapshot};
use anyhow::Result;

impl Verification {
    /// Reads a store to its end, and checks its search index on the way.
    pub async fn read_store(
        &mut self,
        snapshot: &mut Snapshot,
        mut visit: impl FnMut(&Line),
    ) -> Result<()> {
        let (mut segment, mut is_last) = (self.summary.pruned / SEGMENT_LINES, false);
        let mut start = 0;
        while self.goes_on() && !is_last {
            // The first and last reach out to any lines that should not be there.
            is_last = segment >= self.summary.size / SEGMENT_LINES;
            let (end, mut index) = (
                if is_last { u64::MAX } else { (segment + 1) * SEGMENT_LINES },
                SegmentIndex::default(),
            );
            let mut misplaced = None;
            snapshot
                .for_each_line(start..end, |position, text| {
                    misplaced =
                        misplaced.or((position != self.tree.size).then_some(self.tree.size));
                    let line = self.push(text);
                    if let Some(Line::Record(record)) = &line {
                        index.add((position % SEGMENT_LINES) as u16, record);
                    }
                    line.iter().for_each(&mut visit);
                    Ok(self.goes_on())
                })
                .await?;
            if let Some(position) = misplaced.filter(|_| {
                self.summary.fault.as_ref().is_none_or(|fault| fault.kind == "rewritten")
            }) {
                self.summary.fault = Some(Fault {
                    kind: "removed",
                    position,
                    record: None,
                    detail: "the store has no line at this position".into(),
                });
            }
            // A segment that retention has cut into still has its whole index.
            let is_whole =
                !is_last && segment * SEGMENT_LINES >= self.summary.pruned && self.tree.size == end;
            if is_whole
                && self.summary.fault.is_none()
                && !snapshot.index_agrees(segment, index).await?
            {
                // The lines may be at fault instead, which a later checkpoint will show.
                self.bad_index = self.bad_index.or(Some(segment * SEGMENT_LINES));
            }
            (segment, start) = (segment + 1, end);
        }
        Ok(())
    }
}
