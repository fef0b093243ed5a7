//! Erasing a name, and making sure that what an index no longer needs is gone from every store.

use std::collections::BTreeMap;
use std::sync::Arc;

use archistar_index::{Cursor, Entry, Stamp};
use bytes::Bytes;
use tokio::time::sleep;

use super::{Origin, Rewritten, Shelf, at};
use crate::catalog::{Retired, Stage, Table};
use crate::census::{BlobId, Census, Holdings};
use crate::partition::{ERASED, Entries, Name, View};
use crate::schema::{Space, blobs_of, condemned_key, decode};
use crate::stores::Blob;
use crate::{Error, Object, Result, Scan, Vault, survey};

const ENTRIES_PER_CHANGE: usize = 10_000;

/// Data files, each with the tick of the entry that condemns it.
type Condemned = BTreeMap<BlobId, u64>;

/// What a name stood for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Erased {
    /// Versions and delete markers.
    pub versions: u64,
    /// Multipart uploads under way.
    pub uploads: u64,
}

impl Vault {
    /// Removes a deleted bucket's files, once its last writes have landed. Returns whether every
    /// store has confirmed that.
    pub async fn clear_deleted(&self, prefix: &str) -> Result<bool> {
        let prefix = hex::decode(prefix).map_err(|error| Error::Invalid(error.to_string()))?;
        let look_up = async || -> Result<Option<Retired>> {
            let catalog = self.buckets.catalog.current().await?;
            catalog.get(Table::Retired.key(&prefix)).await?.map(|row| decode(&row)).transpose()
        };
        sleep(self.tuning().release_after).await;
        let Some(retired) = look_up().await? else { return Ok(false) };
        survey::clear(&self.buckets, retired).await?;
        Ok(look_up().await?.is_some_and(|retired| retired.stage == Stage::Cleared))
    }
}

impl Shelf {
    /// Deletes all that has this key, unless `objection` has one to some version. The name and the
    /// data stay on the stores until [`Self::rewrite`] and [`Self::sweep`].
    pub async fn erase(
        &self,
        key: &str,
        objection: impl Fn(&Object) -> Option<String>,
    ) -> Result<Erased> {
        let exclusion = self.partition.exclude(key).await?;
        let view = self.partition.current().await?;
        let mut change = self.partition.change();
        let versions = Scan::versions(&view, key).await?;
        for version in &versions {
            if let Some(why) = objection(version) {
                let id = version.version;
                return Err(Error::Protected(format!("version {id} {why}; nothing was erased")));
            }
        }
        let uploads = view.entries(Space::Upload.object(key)).collect(|_, _| Ok(())).await?;
        change.stamp = Stamp { revision: ERASED, ..change.stamp };
        for space in [Space::Content, Space::Version, Space::Part, Space::Upload] {
            let condemn = |key: Bytes, blobs: Vec<Blob>| {
                for blob in blobs {
                    change.set(condemned_key(blob.id), Some(Bytes::new()));
                }
                change.set(key, None);
            };
            visit_each_run(&view, space.object(key), condemn).await?;
        }
        self.partition.commit(change, Some(exclusion)).await?;
        Ok(Erased { versions: versions.len() as u64, uploads: uploads.len() as u64 })
    }

    /// Writes the whole index anew, with fresh shares, under the current policy, and without the
    /// erased names. It takes at least [`Tuning::release_after`](crate::Tuning).
    pub async fn rewrite(&self) -> Result<Rewritten> {
        let mut rewritten = self.partition.rewrite().await?;
        // A renewal that had not seen the fence has later ticks if its gateway's clock is ahead.
        // What it has condemned must go too, once that has been left to its readers as long.
        let condemned = condemned(&self.partition.current().await?, u64::MAX).await?;
        if let Some(tick) = condemned.into_values().max().filter(|tick| *tick > rewritten.tick) {
            rewritten.tick = tick;
            sleep(self.buckets.cluster.tuning.release_after).await;
        }
        Ok(rewritten)
    }

    /// Deletes what a rewrite has made obsolete. Returns the names of the stores that may still
    /// have some of it.
    pub async fn sweep(&self, rewritten: &Rewritten) -> Result<Vec<String>> {
        let folder = &self.partition.folder;
        let census = Census::take(folder).await?;
        let view = self.partition.current().await?;
        let referenced = census.heal(&view).await?;
        let is_referenced = |id: &BlobId| referenced.binary_search(id).is_ok();
        let mut condemned = condemned(&view, rewritten.tick).await?;
        // What has overruled an entry since the rewrite may be a failed write, and be withdrawn.
        for space in Space::WITH_BLOBS {
            let spare = |_, blobs: Vec<Blob>| {
                for overruled in blobs.iter().filter(|blob| !is_referenced(&blob.id)) {
                    condemned.remove(&overruled.id);
                }
            };
            visit_each_run(&view, space.starting(""), spare).await?;
        }
        let is_doomed = |id: &&BlobId| {
            let is_old = Origin::of(**id).is_volume_before(rewritten.generation);
            (is_old || condemned.contains_key(*id)) && !is_referenced(id)
        };
        let mut unreached = Vec::new();
        for peer in &folder.cluster.peers {
            let listed = census.stores.iter().find(|store| Arc::ptr_eq(&store.peer, peer));
            let is_clean = match listed {
                None => false,
                Some(store) => {
                    let doomed = store.blobs.iter().filter(is_doomed).copied().collect();
                    self.clear(store, doomed, rewritten).await.is_ok()
                }
            };
            unreached.extend((!is_clean).then(|| peer.store.name.clone()));
        }
        if unreached.is_empty() {
            self.forget(condemned).await?;
        }
        Ok(unreached)
    }

    /// Deletes these entries, and none that has condemned one of their files again meanwhile.
    async fn forget(&self, condemned: Condemned) -> Result<()> {
        let mut deletions = condemned.into_iter().peekable();
        while deletions.peek().is_some() {
            let mut change = self.partition.change();
            for (id, tick) in deletions.by_ref().take(ENTRIES_PER_CHANGE) {
                let stamp = Stamp { tick: tick + 1, ..Stamp::default() };
                change.entries.push(Entry { key: condemned_key(id).into(), stamp, value: None });
            }
            self.partition.commit(change, None).await?;
        }
        Ok(())
    }

    async fn clear(
        &self,
        store: &Holdings,
        blobs: Vec<BlobId>,
        rewritten: &Rewritten,
    ) -> Result<()> {
        let (peer, folder) = (&store.peer, &self.partition.folder);
        let is_obsolete = |file: &String| {
            let parsed = file.rsplit('/').next().and_then(Name::parse);
            parsed.is_some_and(|(name, _)| rewritten.runs.contains(name.id))
        };
        let mut names: Vec<_> =
            self.index_listing(peer).await?.into_keys().filter(is_obsolete).collect();
        names.extend(blobs.into_iter().map(|id| folder.blob_name(id)));
        peer.delete_all(names).await.map_err(at(peer))
    }
}

/// The data files that were condemned up to `tick`.
async fn condemned(view: &View, tick: u64) -> Result<Condemned> {
    let (mut entries, mut all) = (view.entries(Space::Condemned.starting("")), Condemned::new());
    while let Some(Entry { key, stamp, value }) = entries.next_entry().await? {
        let id = BlobId::try_from(&key[1..]).ok().filter(|_| value.is_some() && stamp.tick <= tick);
        all.extend(id.map(|id| (id, stamp.tick)));
    }
    Ok(all)
}

/// Shows the key and the data files of every entry with this prefix, overruled ones included.
async fn visit_each_run(
    view: &View,
    prefix: Vec<u8>,
    mut visit: impl FnMut(Bytes, Vec<Blob>),
) -> Result<()> {
    for held in view.runs.iter() {
        let cursor = Cursor::new([held.run.clone()], prefix.clone());
        let mut entries = Entries { partition: view.partition.clone(), cursor };
        while let Some(Entry { key, value, .. }) = entries.next_entry().await? {
            let blobs = value.map(|value| blobs_of(&key, &value)).transpose()?;
            visit(key, blobs.unwrap_or_default());
        }
    }
    Ok(())
}
