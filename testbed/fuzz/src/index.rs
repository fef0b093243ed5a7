//! An index's heads and segments, as they are once their shares have been combined.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use archistar_index::{
    Cache, Clock, Cursor, Entry, Malformed, Shape, Stamp, Storage, WritableStorage, merge,
};
use bytes::Bytes;
use futures::executor::block_on;

use crate::support::{join, pieces};

type Run = archistar_index::Run<usize>;

const SHAPE: Shape = Shape { segment_bytes: 20, volume_bytes: 1 << 20 };

struct Volumes(Mutex<Vec<Bytes>>, Cache);

impl Volumes {
    fn new(volumes: Vec<Bytes>) -> Self {
        Self(volumes.into(), Cache::new(0))
    }
}

impl Storage for Volumes {
    type Volume = usize;
    type Error = Malformed;

    fn cache(&self) -> &Cache {
        &self.1
    }

    async fn read(&self, volume: &usize, range: Range<u64>) -> Result<Bytes, Malformed> {
        let volumes = self.0.lock().unwrap();
        let read =
            |volume: &Bytes| volume.get(range.start as usize..range.end as usize).map(Vec::from);
        volumes.get(*volume).and_then(read).map(Bytes::from).ok_or(Malformed::Structure)
    }
}

impl WritableStorage for Volumes {
    async fn write(&self, bytes: Bytes) -> Result<usize, Malformed> {
        let mut volumes = self.0.lock().unwrap();
        volumes.push(bytes);
        Ok(volumes.len() - 1)
    }
}

fn entries(runs: &[Arc<Run>], prefix: &[u8], volumes: &Volumes) -> Option<Vec<Entry>> {
    let (mut cursor, mut entries) = (Cursor::new(runs.to_vec(), prefix.into()), Vec::new());
    while let Some((entry, _)) = block_on(cursor.next(volumes)).ok()? {
        entries.push(entry);
    }
    Some(entries)
}

/// A volume, and then heads. Look-ups must agree with a walk, and so must a merge.
pub fn index_run(input: &[u8]) -> Option<()> {
    let mut pieces = pieces(input).into_iter().map(Bytes::copy_from_slice);
    let volumes = Volumes::new(vec![pieces.next()?]);
    let runs = pieces.map(|head| Run::decode(&head).ok().map(Arc::new));
    let runs: Vec<_> = runs.collect::<Option<_>>()?;
    for run in &runs {
        let (clock, replaced) = (Clock::new(0), run.replaces());
        clock.observe(run.latest_tick());
        assert!(clock.next(0).tick > run.latest_tick());
        assert!(replaced.gaps().take(9).all(|id| !replaced.contains(id) && replaced.count() > 0));
    }
    let all = entries(&runs, &[], &volumes)?;
    assert!(all.is_sorted_by(|a, b| a.key < b.key));
    for entry in all.iter().take(20) {
        let found = entries(&runs, &entry.key, &volumes)?;
        assert!(found.iter().eq(all.iter().filter(|other| other.key.starts_with(&entry.key))));
    }
    let merged = block_on(merge(&runs, |_, _| false, SHAPE, &volumes)).unwrap();
    let stored = Arc::new(Run::decode(&merged.encode()).unwrap());
    assert_eq!(entries(&[stored], &[], &volumes), Some(all));
    Some(())
}

pub fn runs() -> Vec<Vec<u8>> {
    let delta = |keys: &str, tick| {
        let entry = |key: &str| Entry {
            key: key.to_owned().into(),
            stamp: Stamp { tick, writer: 1, revision: 0 },
            value: (key.len() < 3).then(|| "value".into()),
        };
        Run::delta(keys.split(' ').map(entry).collect())
    };
    let (volumes, inputs) = (Volumes::new(Vec::new()), [delta("a ab abc b c d e", 3).into()]);
    let mut merged = block_on(merge(&inputs, |_, _| false, SHAPE, &volumes)).unwrap();
    merged.replace(1, 0..2);
    merged.replace(1, 4..5);
    let volume = volumes.0.lock().unwrap().remove(0);
    vec![join([volume, merged.encode(), delta("ab f", 4).encode()])]
}
