//! Where the segments of large runs live, and the cache in front of it.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use quick_cache::Weighter;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Malformed;
use crate::segment::Segment;

/// Keeps volumes: immutable byte strings that each hold some segments of one run.
pub trait Storage: Sync {
    /// All that is needed to find and verify a volume.
    type Volume: Serialize + DeserializeOwned + Send + Sync;
    /// Why a volume could not be read or written.
    type Error: From<Malformed> + Send;

    /// The cache for this storage's segments.
    fn cache(&self) -> &Cache;

    /// Reads verified bytes of a volume.
    fn read(
        &self,
        volume: &Self::Volume,
        range: Range<u64>,
    ) -> impl Future<Output = Result<Bytes, Self::Error>> + Send;
}

/// A storage that takes the volumes of a merge.
pub trait WritableStorage: Storage {
    /// Stores a new volume durably.
    fn write(&self, bytes: Bytes)
    -> impl Future<Output = Result<Self::Volume, Self::Error>> + Send;
}

/// A bounded cache of segments, which any number of indexes may share.
pub struct Cache(pub(crate) quick_cache::sync::Cache<u64, Arc<Segment>, ByMemory>);

impl Cache {
    /// A cache that takes up at most about `bytes` of memory.
    pub fn new(bytes: u64) -> Self {
        const TYPICAL_SEGMENT_BYTES: u64 = 64 << 10;
        let segments = usize::try_from(bytes / TYPICAL_SEGMENT_BYTES).unwrap_or(usize::MAX);
        Self(quick_cache::sync::Cache::with_weighter(segments.max(1), bytes, ByMemory))
    }
}

#[derive(Clone)]
pub(crate) struct ByMemory;

impl Weighter<u64, Arc<Segment>> for ByMemory {
    fn weight(&self, _: &u64, segment: &Arc<Segment>) -> u64 {
        segment.memory_bytes()
    }
}
