//! Which runs a run makes obsolete.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Malformed;

/// The name of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId {
    /// One incarnation of a writer of one partition.
    pub writer: u64,
    /// Counts that writer's runs from 0.
    pub sequence: u64,
}

/// A set of run names. A writer's names are mostly consecutive, so it stays small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Spans")]
pub struct Coverage(Spans);

/// By writer, its sequence numbers in rising spans that do not touch.
type Spans = BTreeMap<u64, Vec<Range<u64>>>;

impl TryFrom<Spans> for Coverage {
    type Error = Malformed;

    fn try_from(writers: Spans) -> Result<Self, Malformed> {
        let rises = |spans: &Vec<Range<u64>>| {
            spans.iter().flat_map(|span| [span.start, span.end]).is_sorted_by(|a, b| a < b)
        };
        writers.values().all(rises).then_some(Self(writers)).ok_or(Malformed::Structure)
    }
}

impl Coverage {
    /// Adds some of a writer's sequence numbers.
    pub fn insert(&mut self, writer: u64, mut new: Range<u64>) {
        if new.is_empty() {
            return;
        }
        let spans = self.0.entry(writer).or_default();
        let first = spans.partition_point(|span| span.end < new.start);
        let past = spans.partition_point(|span| span.start <= new.end);
        for touching in &spans[first..past] {
            new = new.start.min(touching.start)..new.end.max(touching.end);
        }
        spans.splice(first..past, [new]);
    }

    /// Adds all of `other`.
    pub fn extend(&mut self, other: &Self) {
        for (&writer, spans) in &other.0 {
            spans.iter().for_each(|span| self.insert(writer, span.clone()));
        }
    }

    /// Whether `id` is in the set.
    pub fn contains(&self, id: RunId) -> bool {
        self.0.get(&id.writer).is_some_and(|spans| spans.iter().any(|s| s.contains(&id.sequence)))
    }

    /// How many names the set holds.
    pub fn count(&self) -> u64 {
        self.0.values().flatten().map(|span| span.end - span.start).fold(0, u64::saturating_add)
    }

    /// The names that are absent although a later one of their writer is present.
    pub fn gaps(&self) -> impl Iterator<Item = RunId> {
        self.0.iter().flat_map(|(&writer, spans)| {
            let ends = std::iter::once(0).chain(spans.iter().map(|span| span.end));
            let gaps = ends.zip(spans).flat_map(|(end, next)| end..next.start);
            gaps.map(move |sequence| RunId { writer, sequence })
        })
    }
}
