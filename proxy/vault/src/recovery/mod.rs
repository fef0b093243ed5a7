//! Reading objects straight from the stores' folders, when no gateway and no configuration is left.

mod folders;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use archistar_index::{Coverage, Cursor};
use archistar_version::UnknownVersion;
use futures::executor::block_on;

use self::folders::{Folders, Head};
use crate::partition::{Name, Run};
use crate::schema::{Content, Space, decode, parse_version_key};
use crate::stores::{Blob, Prefix};
use crate::{Error, Object, Result};

/// A damaged head must not make the list of losses endless.
const MAX_GAPS: usize = 1000;

/// What some stores' folders still hold of one bucket.
pub struct Remains {
    /// The bucket's name. It is missing if the entry that held it is lost.
    pub name: Option<String>,
    /// What the stores know the bucket by.
    pub prefix: String,
    /// The k of its index, or 0 if none of that can be read.
    pub threshold: usize,
    /// The parts of the index that cannot be read. Objects may be missing or outdated for them.
    pub holes: Vec<String>,
    /// Set if one of them is a later release's, so that no further store would help.
    pub newer: Option<UnknownVersion>,
    folders: Folders,
    versions: Cursor<Blob>,
}

impl Remains {
    /// Every bucket of which any of `stores` has an index file. Such a file is believed if `k` of
    /// them hold it: by default, the greatest threshold in its index.
    pub fn of_all(stores: &[PathBuf], k: Option<usize>) -> io::Result<impl Iterator<Item = Self>> {
        let prefixes = folders::prefixes(stores)?.into_iter();
        let buckets = prefixes.filter(|prefix| *prefix != Prefix::CATALOG);
        Ok(buckets.map(move |prefix| Self::open(Folders::new(stores, prefix), k)))
    }

    fn open(folders: Folders, k: Option<usize>) -> Self {
        let (mut holes, mut newer) = (Vec::new(), None);
        let (threshold, mut runs) = live_runs(&folders, k, &mut holes, &mut newer);
        for run in &mut runs {
            for keys in run.drop_volumes(|volume| !folders.is_whole(volume)) {
                let [first, last] = keys.map(|key| describe(&key));
                holes.push(format!("the index entries from {first} to {last}"));
            }
        }
        let runs: Vec<_> = runs.into_iter().map(Arc::new).collect();
        let name = block_on(Cursor::new(runs.clone(), vec![Space::Name as u8]).next(&folders));
        let name = name.ok().flatten().and_then(|(entry, _)| entry.value);
        let name = name.map(|name| String::from_utf8_lossy(&name).into_owned());
        let versions = Cursor::new(runs, Space::Version.starting(""));
        Self {
            name,
            prefix: folders.prefix.to_string(),
            threshold,
            holes,
            newer,
            folders,
            versions,
        }
    }

    /// All versions of the next key, the latest first. Their attributes are as first written.
    pub fn next_versions(&mut self) -> Result<Option<Vec<Object>>> {
        let (mut within, mut versions) = (Vec::new(), Vec::new());
        while let Some((entry, run)) = block_on(self.versions.next_within(&within, &self.folders))?
        {
            let (Some(value), (key, version, [])) = (&entry.value, parse_version_key(&entry.key)?)
            else {
                continue;
            };
            within = Space::Version.object(&key);
            versions.push(Object::new(key, version, decode(value)?, (entry.stamp, run)));
        }
        versions.sort_by_key(|version| Reverse(version.stamp));
        Ok((!versions.is_empty()).then_some(versions))
    }

    /// Writes an object's verified bytes. The inner error says why the object is lost, and the
    /// outer one is `out`'s.
    pub fn copy(&self, object: &Object, out: &mut impl Write) -> io::Result<Result<()>> {
        let blobs = match block_on(object.content(&self.folders)) {
            Ok(content) if content.bytes() != object.size => {
                return Ok(Err(Error::Unavailable("its index entry is lost".into())));
            }
            Ok(Content::Inline(data)) => return out.write_all(&data).map(Ok),
            Ok(content) => content.into_blobs(),
            Err(error) => return Ok(Err(error)),
        };
        for blob in &blobs {
            for stripe in self.folders.stripes(blob, 0..blob.bytes) {
                match stripe {
                    Ok(stripe) => out.write_all(&stripe)?,
                    Err(error) => return Ok(Err(error)),
                }
            }
        }
        Ok(Ok(()))
    }
}

/// The index's threshold, and the runs that no other replaces.
fn live_runs(
    folders: &Folders,
    k: Option<usize>,
    holes: &mut Vec<String>,
    newer: &mut Option<UnknownVersion>,
) -> (usize, Vec<Run>) {
    let heads: BTreeMap<Name, _> = (folders.heads().into_iter())
        .map(|(name, file)| (name, (folders.read_head(&file), file)))
        .collect();
    // Fewer than k stores can invent a run by claiming a lower threshold for it, as a bucket that
    // is moving has. They could invent a catalogue that says so too, but not more holders.
    let thresholds = heads.values().filter_map(|(head, _)| Some(head.as_ref().ok()?.k));
    let threshold = thresholds.max().unwrap_or(0);
    let is_genuine = |head: &Head| head.holders >= k.unwrap_or(threshold);

    let (mut replaced, mut named) = (Coverage::default(), Coverage::default());
    for (name, (head, _)) in &heads {
        if let Some(Head { run, .. }) = head.as_ref().ok().filter(|head| is_genuine(head)) {
            replaced.extend(run.replaces());
            named.insert(name.id.writer, name.id.sequence..name.id.sequence + 1);
        }
    }
    let mut runs = Vec::new();
    for (name, (head, file)) in heads.into_iter().filter(|(name, _)| !replaced.contains(name.id)) {
        match head {
            Ok(head) if is_genuine(&head) => runs.push(head.run),
            Ok(Head { k, holders, .. }) => holes.push(format!(
                "{file}, which may be forged: it is in only {holders} of the folders. \
                 If the bucket was moving from or to k = {k}, give -k {k}"
            )),
            Err(Error::Version(unknown)) => {
                holes.push(format!("the writes in {file}: {unknown}"));
                *newer = Some(unknown);
            }
            Err(error) => {
                holes.push(format!("the writes in {file}, if they were finished: {error}"))
            }
        }
        named.insert(name.id.writer, name.id.sequence..name.id.sequence + 1);
    }
    named.extend(&replaced);
    holes.extend(named.gaps().take(MAX_GAPS).map(|id| {
        format!("the writes in {:016x}-{:x}, which no folder has", id.writer, id.sequence)
    }));
    (threshold, runs)
}

fn describe(key: &[u8]) -> String {
    let space = if key.starts_with(&[Space::Content as u8]) { "the content of " } else { "" };
    parse_version_key(key).map_or("an inner entry".into(), |(key, ..)| format!("{space}{key:?}"))
}
