//! Compaction: many runs in, one out, in bounded memory.

use std::mem::take;
use std::sync::Arc;

use bytes::Bytes;

use crate::run::{Directory, Location, new_cache_key};
use crate::segment::Segment;
use crate::{Cursor, Entry, Run, WritableStorage};

/// The sizes at which a merged run is cut.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The unit of loading and caching.
    pub segment_bytes: usize,
    /// The unit of writing.
    pub volume_bytes: usize,
}

/// Merges `runs` into one, writing its volumes as they fill. A winning deletion is left out if
/// `may_forget` says so of it and of the run that it comes from.
pub async fn merge<S: WritableStorage>(
    runs: &[Arc<Run<S::Volume>>],
    may_forget: impl Fn(&Entry, &Arc<Run<S::Volume>>) -> bool,
    shape: Shape,
    storage: &S,
) -> Result<Run<S::Volume>, S::Error> {
    let mut output = Output { directory: Directory::new(), volume: Vec::new(), storage };
    for run in runs {
        output.directory.replaces.extend(run.replaces());
        output.directory.latest_tick = output.directory.latest_tick.max(run.latest_tick());
    }
    let mut cursor = Cursor::new(runs.iter().cloned(), Vec::new());
    let mut segment = Vec::new();
    while let Some((entry, run)) = cursor.next(storage).await? {
        if entry.value.is_none() && may_forget(&entry, &run) {
            continue;
        }
        output.directory.count(&entry);
        entry.append_to(&mut segment);
        if segment.len() >= shape.segment_bytes {
            output.add_segment(&segment)?;
            segment.clear();
        }
        if output.volume.len() >= shape.volume_bytes {
            output.write_volume().await?;
        }
    }
    output.write_volume().await?;
    let tail = Arc::new(Segment::decode(Bytes::copy_from_slice(&segment))?);
    Ok(Run { directory: output.directory, tail })
}

struct Output<'a, S: WritableStorage> {
    directory: Directory<S::Volume>,
    volume: Vec<u8>,
    storage: &'a S,
}

impl<S: WritableStorage> Output<'_, S> {
    fn add_segment(&mut self, encoded: &[u8]) -> Result<(), S::Error> {
        let segment = Segment::decode(Bytes::copy_from_slice(encoded))?;
        let (Some(first), Some(last)) = (segment.entries.first(), segment.entries.last()) else {
            return Ok(());
        };
        let start = self.volume.len() as u64;
        self.volume.extend_from_slice(encoded);
        let cache_key = new_cache_key();
        self.directory.segments.push(Location {
            first: first.key.to_vec(),
            last: last.key.to_vec(),
            volume: self.directory.volumes.len(),
            range: start..self.volume.len() as u64,
            cache_key,
        });
        // Reading back what was just written would cost time, and perhaps pad.
        self.storage.cache().0.insert(cache_key, Arc::new(segment));
        Ok(())
    }

    async fn write_volume(&mut self) -> Result<(), S::Error> {
        if !self.volume.is_empty() {
            let volume = self.storage.write(take(&mut self.volume).into()).await?;
            self.directory.volumes.push(volume);
        }
        Ok(())
    }
}
