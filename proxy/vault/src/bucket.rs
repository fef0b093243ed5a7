//! A bucket: reading it, and storing the data that a write will refer to.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use archistar_assurance::Level;
use archistar_index::Malformed;
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::time::Instant;

use crate::partition::{Partition, View};
use crate::schema::{Content, Space, decode};
use crate::stores::{Blob, Folder, Origin, exactly};
use crate::{Attributes, Body, Error, KeyLock, Object, Part, Policy, Result, Scan};
use crate::{Upload, UploadId, VersionId};

/// Objects up to this size travel inside their index entry, and so share files and round trips.
/// Compaction writes them again and again, which is too dear where it spends pad.
fn inline_bytes(level: Level) -> u64 {
    match level {
        Level::Computational => 16 << 10,
        Level::Its => 128,
    }
}

/// A bucket, as it was when it was looked up.
#[derive(Clone)]
pub struct Bucket {
    /// Its name.
    pub name: String,
    /// The user whom it belongs to.
    pub owner: String,
    /// When it was created; 1970 for a declared bucket.
    pub created: SystemTime,
    /// How it is kept.
    pub policy: Policy,
    /// What it was created with, as since changed.
    pub attributes: Attributes,
    pub(crate) partition: Arc<Partition>,
}

/// Data that is not yet part of any object. Dropping it deletes it.
pub struct Staged {
    size: u64,
    /// `None` once an index entry may refer to it.
    content: Option<Content>,
    /// After this, garbage collection might take it.
    expires: Instant,
    folder: Folder,
}

impl Staged {
    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Gives the data over to a change in `folder`, which must be made by the returned time.
    pub(crate) fn hand_over(mut self, folder: &Folder) -> Result<(Content, Instant)> {
        if matches!(&self.content, Some(Content::Whole(blob)) if blob.level() < folder.policy().level)
        {
            return Err(Error::Unavailable(
                "the bucket has moved to a higher level; send it again".into(),
            ));
        }
        let content = self.content.take_if(|_| self.folder.prefix == folder.prefix);
        let foreign = || Error::Invalid("the data was staged for another bucket".into());
        Ok((content.ok_or_else(foreign)?, self.expires))
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        self.folder.discard(&self.content.take().map(Content::into_blobs).unwrap_or_default());
    }
}

impl Bucket {
    /// The opaque folder that holds its shares and index at each store.
    pub fn prefix(&self) -> String {
        self.partition.folder.prefix.to_string()
    }

    /// Stores an object's data. Nothing becomes durable unless `body` ends well.
    pub async fn stage(
        &self,
        size: u64,
        body: impl Stream<Item = io::Result<Bytes>> + Send,
    ) -> Result<Staged> {
        if size > inline_bytes(self.partition.folder.policy().level) {
            return self.stage_part(size, body).await;
        }
        let chunks: Vec<_> = exactly(size, body).try_collect().await?;
        Ok(self.staged(size, Content::Inline(chunks.concat().into())))
    }

    /// Like [`Self::stage`], for a part of a multipart upload.
    pub async fn stage_part(
        &self,
        size: u64,
        body: impl Stream<Item = io::Result<Bytes>> + Send,
    ) -> Result<Staged> {
        let blob = Box::pin(self.partition.folder.write_blob(Origin::random(), size, body)).await?;
        Ok(self.staged(size, Content::Whole(blob)))
    }

    fn staged(&self, size: u64, content: Content) -> Staged {
        let folder = self.partition.folder.clone();
        let expires = Instant::now() + folder.cluster.tuning.garbage_grace / 2;
        Staged { size, content: Some(content), expires, folder }
    }

    /// The given version of an object, or else the latest, which may be a delete marker.
    pub async fn object(&self, key: &str, version: Option<VersionId>) -> Result<Option<Object>> {
        let look = |view| async move { Scan::find(&view, key, version).await };
        match self.partition.find(look).await? {
            // A marker says "not found" too, which only a current view can.
            Some(object) if object.delete_marker => look(self.partition.current().await?).await,
            found => Ok(found),
        }
    }

    /// Streams a range of an object. The first stripe has been verified when this returns.
    pub async fn read(&self, object: &Object, range: Range<u64>) -> Result<Body> {
        if range.start > range.end || range.end > object.size {
            return Err(Error::Invalid(format!("{range:?} is outside of {} bytes", object.size)));
        }
        if range.is_empty() {
            return Ok(stream::empty().boxed());
        }
        let folder = self.partition.folder.clone();
        let blobs = match object.content(&folder).await? {
            content if content.bytes() != object.size => {
                return Err(Malformed::Structure.into());
            }
            Content::Inline(data) => {
                let data = data.slice(range.start as usize..range.end as usize);
                return Ok(stream::iter([Ok(data)]).boxed());
            }
            content => content.into_blobs(),
        };
        let read = move |(blob, range): (Blob, _)| folder.file_of(&blob).read(range);
        let mut body = stream::iter(cut(blobs, range)).flat_map(read).boxed();
        let first = body.try_next().await?;
        Ok(stream::iter(first.map(Ok)).chain(body).boxed())
    }

    /// The parts that an object was completed from; none if it was put whole.
    pub async fn parts_of(&self, object: &Object) -> Result<Vec<Part>> {
        match object.content(&self.partition.folder).await? {
            Content::Parts(parts) => Ok(parts),
            _ => Ok(Vec::new()),
        }
    }

    /// Waits for this gateway's other writers of `key`, then catches up with the other gateways.
    /// Hold one lock at a time.
    pub async fn lock(&self, key: &str) -> Result<KeyLock> {
        let exclusion = self.partition.exclude(key).await?;
        Ok(KeyLock::new(self, key, self.partition.current().await?, exclusion))
    }

    /// Like [`Self::lock`] without the round trip, for a write that depends on no earlier one.
    /// It may miss what another gateway wrote within [`Tuning::freshness`](crate::Tuning).
    pub async fn lock_to_overwrite(&self, key: &str) -> Result<KeyLock> {
        let exclusion = self.partition.exclude(key).await?;
        Ok(KeyLock::new(self, key, self.partition.recent().await?, exclusion))
    }

    /// Walks the objects whose keys start with `prefix`.
    pub async fn scan(&self, prefix: &str) -> Result<Scan> {
        Ok(Scan::new(&self.partition.recent().await?, prefix))
    }

    /// One upload that is under way.
    pub async fn upload(&self, key: &str, id: UploadId) -> Result<Upload> {
        let found = self.partition.find(|view| async move { find_upload(&view, key, id).await });
        found.await?.ok_or(Error::NoSuchUpload)
    }

    /// The uploads under way whose keys start with `prefix`, by key and then by age.
    pub async fn uploads(&self, prefix: &str) -> Result<Vec<Upload>> {
        let view = self.partition.current().await?;
        view.entries(Space::Upload.starting(prefix)).collect(Upload::parse).await
    }

    /// The parts of an upload, by number.
    pub async fn parts(&self, upload: &Upload) -> Result<Vec<Part>> {
        find_parts(&self.partition.current().await?, &upload.key, upload.id).await
    }
}

pub(crate) async fn find_upload(view: &View, key: &str, id: UploadId) -> Result<Option<Upload>> {
    let found = view.entries(Space::Upload.upload(key, id)).next().await?;
    found.map(|(key, value)| Upload::parse(key, value)).transpose()
}

pub(crate) async fn find_parts(view: &View, key: &str, id: UploadId) -> Result<Vec<Part>> {
    view.entries(Space::Part.upload(key, id)).collect(|_, value| decode(&value)).await
}

/// The blobs that a range of their concatenation touches, each with its own share of the range.
fn cut(blobs: Vec<Blob>, range: Range<u64>) -> Vec<(Blob, Range<u64>)> {
    let mut offset = 0;
    let overlap = |blob: Blob| {
        let within = |position: u64| position.saturating_sub(offset).min(blob.bytes);
        let own = within(range.start)..within(range.end);
        offset += blob.bytes;
        (!own.is_empty()).then_some((blob, own))
    };
    blobs.into_iter().filter_map(overlap).collect()
}
