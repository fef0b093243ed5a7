//! An immutable sorted set of entries: one group commit, or the merger of other runs.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use archistar_version::Versions;
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::segment::Segment;
use crate::{Coverage, Entry, Malformed, Storage};

/// They cover a run's segments too, and the keys and values of its entries.
const VERSIONS: Versions = Versions::new("the index", 1..=1);

// No writer comes near these. They leave room to count on from a head's numbers, and to add them up.
const MAX_GENERATION: u32 = u32::MAX / 2;
const MAX_TICK: u64 = u64::MAX / 2;
const MAX_ENTRIES: u64 = 1 << 40;

/// A run's head. It holds the last entries itself, and points to volumes `V` for any others.
#[derive(Debug)]
pub struct Run<V> {
    pub(crate) directory: Directory<V>,
    pub(crate) tail: Arc<Segment>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Directory<V> {
    pub replaces: Coverage,
    pub generation: u32,
    pub latest_tick: u64,
    pub entries: u64,
    pub deletions: u64,
    pub volumes: Vec<V>,
    pub segments: Vec<Location>,
}

/// Where a segment lies, and the keys that it spans.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Location {
    pub first: Vec<u8>,
    pub last: Vec<u8>,
    pub volume: usize,
    pub range: Range<u64>,
    #[serde(skip, default = "new_cache_key")]
    pub cache_key: u64,
}

pub(crate) fn new_cache_key() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

impl<V> Directory<V> {
    pub fn new() -> Self {
        Self {
            replaces: Coverage::default(),
            generation: 0,
            latest_tick: 0,
            entries: 0,
            deletions: 0,
            volumes: Vec::new(),
            segments: Vec::new(),
        }
    }

    pub fn count(&mut self, entry: &Entry) {
        self.latest_tick = self.latest_tick.max(entry.stamp.tick);
        self.entries += 1;
        self.deletions += u64::from(entry.value.is_none());
    }

    /// Whether a writer can have made it. Cursors skip segments on its word.
    fn is_sound(&self, tail: &Segment) -> bool {
        let is_whole = |at: &Location| {
            at.volume < self.volumes.len() && at.first <= at.last && !at.range.is_empty()
        };
        let last_and_tail = self.segments.last().zip(tail.entries.first());
        self.generation <= MAX_GENERATION
            && self.latest_tick <= MAX_TICK
            && self.entries <= MAX_ENTRIES
            && self.deletions <= self.entries
            && self.segments.iter().all(is_whole)
            && self.segments.is_sorted_by(|a, b| a.last < b.first)
            && last_and_tail.is_none_or(|(at, entry)| *at.last < *entry.key)
            && self.has_seen(tail)
    }

    fn has_seen(&self, segment: &Segment) -> bool {
        segment.entries.iter().all(|entry| entry.stamp.tick <= self.latest_tick)
    }
}

impl Location {
    fn spans(&self, segment: &Segment) -> bool {
        let ends = segment.entries.first().zip(segment.entries.last());
        ends.is_some_and(|(first, last)| first.key == self.first && last.key == self.last)
    }
}

impl<V: Serialize + DeserializeOwned> Run<V> {
    /// A run of new entries, given in any order.
    pub fn delta(mut entries: Vec<Entry>) -> Self {
        entries.sort_by(|a, b| a.key.cmp(&b.key).then(b.stamp.cmp(&a.stamp)));
        entries.dedup_by(|a, b| a.key == b.key);
        let mut directory = Directory::new();
        let mut encoded = Vec::new();
        for entry in &entries {
            directory.count(entry);
            entry.append_to(&mut encoded);
        }
        encoded.shrink_to_fit();
        let tail = Segment::decode(encoded.into()).expect("the entries were just sorted");
        Self { directory, tail: Arc::new(tail) }
    }

    /// The head as it is stored.
    pub fn encode(&self) -> Bytes {
        let mut head = crate::encode(&self.directory, vec![VERSIONS.newest()]);
        head.extend_from_slice(&self.tail.encoded);
        head.into()
    }

    /// Parses a stored head.
    pub fn decode(head: &Bytes) -> Result<Self, Malformed> {
        let (&version, rest) = head.split_first().ok_or(Malformed::Structure)?;
        VERSIONS.check(version)?;
        let (directory, tail): (Directory<V>, _) = postcard::take_from_bytes(rest)?;
        let tail = Arc::new(Segment::decode(head.slice_ref(tail))?);
        directory.is_sound(&tail).then_some(Self { directory, tail }).ok_or(Malformed::Structure)
    }
}

impl<V> Run<V> {
    /// The runs that this one makes obsolete.
    pub fn replaces(&self) -> &Coverage {
        &self.directory.replaces
    }

    /// Declares more runs obsolete: those merged into this one, or those whose write failed.
    pub fn replace(&mut self, writer: u64, sequences: Range<u64>) {
        self.directory.replaces.insert(writer, sequences);
    }

    /// The number of fences that had been seen when its entries were made or merged.
    pub fn generation(&self) -> u32 {
        self.directory.generation
    }

    /// The same run in a generation, and with a greatest tick of at least `tick`.
    pub fn in_generation(mut self, generation: u32, tick: u64) -> Self {
        self.directory.generation = generation;
        self.directory.latest_tick = self.directory.latest_tick.max(tick);
        self
    }

    /// The greatest tick of any entry that went into this run.
    pub fn latest_tick(&self) -> u64 {
        self.directory.latest_tick
    }

    /// How many entries the run has, deletions included.
    pub fn entries(&self) -> u64 {
        self.directory.entries
    }

    /// How many of its entries are deletions.
    pub fn deletions(&self) -> u64 {
        self.directory.deletions
    }

    /// The volumes, which belong to this run alone.
    pub fn volumes(&self) -> &[V] {
        &self.directory.volumes
    }

    /// Gives up the segments in lost volumes, and returns the first and the last key of each volume.
    pub fn drop_volumes(&mut self, is_lost: impl Fn(&V) -> bool) -> Vec<[Vec<u8>; 2]> {
        let Directory { volumes, segments, .. } = &mut self.directory;
        let lost = (0..volumes.len()).filter(|&volume| is_lost(&volumes[volume]));
        let keys = lost.filter_map(|volume| {
            let gone: Vec<_> = segments.extract_if(.., |at| at.volume == volume).collect();
            Some([gone.first()?.first.clone(), gone.last()?.last.clone()])
        });
        keys.collect()
    }

    /// Segment `number`, counting the tail as the last.
    pub(crate) async fn segment<S: Storage<Volume = V>>(
        &self,
        number: usize,
        storage: &S,
    ) -> Result<Arc<Segment>, S::Error> {
        let Some(location) = self.directory.segments.get(number) else {
            return Ok(self.tail.clone());
        };
        let load = async {
            let volume = &self.directory.volumes[location.volume];
            let segment = Segment::decode(storage.read(volume, location.range.clone()).await?)?;
            let fits = location.spans(&segment) && self.directory.has_seen(&segment);
            Ok(Arc::new(fits.then_some(segment).ok_or(Malformed::Structure)?))
        };
        storage.cache().0.get_or_insert_async(&location.cache_key, Box::pin(load)).await
    }
}
