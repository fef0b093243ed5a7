//! Replacing a bucket's data files while it is in use, and changing its policy.
//!
//! A new file is written first. Then a *revision* of the entry points to it, and condemns the old
//! one. A revision overrules only the entry that it copies, so no write or deletion is undone.

use std::collections::{BTreeMap, HashMap, HashSet};

use archistar_index::Entry;
use bytes::Bytes;
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::{Origin, Shelf};
use crate::catalog::{self, Table};
use crate::census::BlobId;
use crate::config::Policies;
use crate::partition::{Change, View};
use crate::schema::{Content, Space, blobs_of, condemned_key, decode, encode};
use crate::stores::{Blob, random_id};
use crate::{Error, Part, Policy, Result};

const BATCH_FILES: usize = 256;
const BATCH_BYTES: u64 = 256 << 20;
const CONCURRENT_FILES: usize = 4;
/// So many failures are not those of single files.
const MAX_FAILURES: usize = 100;

#[derive(Clone, Copy)]
enum Goal {
    Renewed(Origin),
    /// The same, only for the objects that were completed from parts.
    CompletionsRenewed(Origin),
    Under(Policy),
}

impl Goal {
    /// The files of an entry that fall short of it.
    fn due(self, key: &[u8], value: &[u8]) -> Result<Vec<Blob>> {
        let is_completion = || -> Result<_> {
            Ok(key[0] == Space::Content as u8 && matches!(decode(value)?, Content::Parts(_)))
        };
        let mut blobs = blobs_of(key, value)?;
        match self {
            Self::CompletionsRenewed(_) if !is_completion()? => blobs.clear(),
            Self::Renewed(origin) | Self::CompletionsRenewed(origin) => {
                blobs.retain(|blob| Origin::of(blob.id) != origin);
            }
            Self::Under(policy) => blobs.retain(|blob| !blob.is_under(policy)),
        }
        Ok(blobs)
    }
}

/// By entry, the new file for each old one.
type Swaps = BTreeMap<Bytes, HashMap<BlobId, Blob>>;

impl Shelf {
    /// Renews each data file that was not written with this `origin`. Returns their number.
    pub async fn renew(&self, origin: Origin) -> Result<u64> {
        self.reshare(Goal::Renewed(origin)).await
    }

    /// Like [`Self::renew`], for the objects that were completed from parts. A completion may
    /// have read its parts before they were renewed, and has surely landed only after a rewrite.
    pub async fn renew_completions(&self, origin: Origin) -> Result<u64> {
        self.reshare(Goal::CompletionsRenewed(origin)).await
    }

    /// Splits again each data file that is not under `policy`. Returns their number.
    pub async fn resplit(&self, policy: Policy) -> Result<u64> {
        self.reshare(Goal::Under(policy)).await
    }

    /// Checks that the bucket can move to `target`. One that is moving can only go on, or back.
    pub async fn check_move(&self, target: Policy) -> Result<()> {
        target.check(self.buckets.cluster.stores()).map_err(Error::Invalid)?;
        let policies = self.policies().await?;
        if policies.other.is_some() && !policies.both().contains(&target) {
            return Err(Error::Invalid(
                "the bucket is moving to another policy; finish that".into(),
            ));
        }
        Ok(())
    }

    /// Has every gateway read under both policies, and then write under `target`.
    pub async fn begin_move(&self, target: Policy) -> Result<()> {
        self.check_move(target).await?;
        let old = self.policies().await?.current;
        if old != target {
            self.set_policies(old, Some(target)).await?;
            self.set_policies(target, Some(old)).await?;
        }
        Ok(())
    }

    /// Forgets the old policy. The index must have been rewritten and swept under `target`.
    pub async fn end_move(&self, target: Policy) -> Result<()> {
        match self.policies().await? {
            Policies { current, .. } if current != target => Err(overruled()),
            Policies { other: None, .. } => Ok(()),
            _ => self.set_policies(target, None).await,
        }
    }

    async fn policies(&self) -> Result<Policies> {
        let (folder, view) = (&self.partition.folder, self.buckets.catalog.current().await?);
        Ok(catalog::policies(&view, folder.prefix).await?.unwrap_or(folder.policies()))
    }

    /// Returns once every gateway acts on them.
    async fn set_policies(&self, current: Policy, other: Option<Policy>) -> Result<()> {
        let (catalog, folder) = (&self.buckets.catalog, &self.partition.folder);
        let mut change = catalog.change();
        let policies = Policies { current, other, tick: change.stamp.tick };
        change.set(Table::Moved.key(folder.prefix.0), Some(encode(&policies)));
        catalog.commit(change, None).await?;
        sleep(2 * folder.cluster.tuning.freshness).await;
        let settled = self.policies().await?;
        folder.follow(settled)?;
        if settled.both() == policies.both() { Ok(()) } else { Err(overruled()) }
    }

    /// A file that fails is passed over, and the first failure is returned in the end.
    async fn reshare(&self, goal: Goal) -> Result<u64> {
        let (mut count, mut failed, mut failure) = (0, HashSet::new(), None);
        for space in Space::WITH_BLOBS {
            let mut from = Bytes::new();
            while failed.len() < MAX_FAILURES {
                let batch = self.next_batch(space, &from, goal, &failed).await?;
                let Some((last, _)) = batch.last() else { break };
                from = last.clone();
                let expires =
                    Instant::now() + self.partition.folder.cluster.tuning.garbage_grace / 2;
                let writes: Vec<_> = batch.iter().map(|(_, old)| self.write(old, goal)).collect();
                let written: Vec<_> =
                    stream::iter(writes).buffered(CONCURRENT_FILES).collect().await;
                let mut swaps = Swaps::new();
                for ((key, old), new) in batch.into_iter().zip(written) {
                    match new {
                        Ok(new) => _ = swaps.entry(key).or_default().insert(old.id, new),
                        Err(error) => {
                            failed.insert(old.id);
                            failure.get_or_insert(error);
                        }
                    }
                }
                count += self.swap(swaps, expires).await?;
            }
        }
        failure.map_or(Ok(count), Err)
    }

    async fn next_batch(
        &self,
        space: Space,
        from: &[u8],
        goal: Goal,
        failed: &HashSet<BlobId>,
    ) -> Result<Vec<(Bytes, Blob)>> {
        let mut entries = self.partition.current().await?.entries(space.starting(""));
        entries.cursor.seek(from);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some((key, value)) = entries.next().await? {
            for blob in
                goal.due(&key, &value)?.into_iter().filter(|blob| !failed.contains(&blob.id))
            {
                bytes += blob.bytes;
                batch.push((key.clone(), blob));
                if batch.len() == BATCH_FILES || bytes >= BATCH_BYTES {
                    return Ok(batch);
                }
            }
        }
        Ok(batch)
    }

    async fn write(&self, old: &Blob, goal: Goal) -> Result<Blob> {
        match goal {
            Goal::Renewed(origin) | Goal::CompletionsRenewed(origin) => {
                self.partition.folder.renew(old, origin).await
            }
            Goal::Under(policy) => self.partition.folder.resplit(old, policy).await,
        }
    }

    /// Commits the new files that are still wanted, and returns their number.
    async fn swap(&self, swaps: Swaps, expires: Instant) -> Result<u64> {
        // The change must come after every fence so far, or that one's sweep would not wait for the
        // old files' readers. And it comes before the view, so that an erasure that the view lacks
        // has its fence after this.
        self.partition.current().await?;
        let mut change = self.partition.change();
        change.expires = change.expires.min(expires);
        let (view, mut count) = (self.partition.current().await?, 0);
        for (key, mut new) in swaps {
            let written = new.len();
            revise(&view, &key, &mut new, &mut change).await?;
            count += (written - new.len()) as u64;
            view.folder().discard(new.values());
        }
        if count > 0 {
            self.partition.commit(change, None).await?;
        }
        Ok(count)
    }
}

/// Adds to `change` a revision of an entry, with those of the `new` files whose old ones it has.
async fn revise(
    view: &View,
    key: &Bytes,
    new: &mut HashMap<BlobId, Blob>,
    change: &mut Change,
) -> Result<()> {
    let Some(Entry { stamp, value: Some(value), .. }) = view.entry(key.to_vec()).await? else {
        return Ok(());
    };
    let mut condemned = Vec::new();
    let mut swap = |blob: &mut Blob| {
        // A sweep spares what is referred to, so the new file goes only if this is overruled.
        if let Some(new) = new.remove(&blob.id) {
            condemned.extend([blob.id, new.id]);
            *blob = new;
        }
    };
    let mut revised = Vec::new();
    if key[0] == Space::Part as u8 {
        let mut part: Part = decode(&value)?;
        swap(&mut part.blob);
        revised.push((key.clone(), Some(encode(&part))));
    } else {
        let mut content = decode(&value)?;
        match &mut content {
            Content::Inline(_) => {}
            Content::Whole(blob) => swap(blob),
            Content::Parts(parts) => parts.iter_mut().for_each(|part| swap(&mut part.blob)),
        }
        // A record and its content always have one stamp.
        let record = [&[Space::Version as u8], &key[1..]].concat();
        revised.push((record.clone().into(), view.get(record).await?));
        revised.push((key.clone(), Some(encode(&content))));
    }
    if !condemned.is_empty() {
        let stamp = stamp.revised(random_id() as u32);
        change.entries.extend(revised.into_iter().map(|(key, value)| Entry { key, stamp, value }));
        condemned.into_iter().for_each(|id| change.set(condemned_key(id), Some(Bytes::new())));
    }
    Ok(())
}

fn overruled() -> Error {
    Error::Invalid("the bucket is being moved to another policy from elsewhere".into())
}
