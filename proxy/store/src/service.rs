//! The four S3 operations. Answers are lean, since each byte on a padded link costs key.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Take};
use std::sync::Arc;

use archistar_server::BODY_TIMEOUT;
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use s3s::access::{S3Access, S3AccessContext};
use s3s::dto::{
    DeleteObjectInput, DeleteObjectOutput, GetObjectInput, GetObjectOutput, ListObjectsV2Input,
    ListObjectsV2Output, Object, PutObjectInput, PutObjectOutput, StreamingBlob,
};
use s3s::{S3, S3Error, S3Request, S3Response, S3Result, s3_error};
use tokio::task::spawn_blocking;

use crate::folder::{Folder, Name, is_absent};
use crate::listing::Listing;
use crate::rights::{Access, Rights};

/// How much moves to or from the disk in one step.
const BATCH_BYTES: usize = 512 << 10;
const BATCHES_PER_SYNC: u64 = 32;
const MAX_PAGE_FILES: usize = 1000;

pub struct Service {
    folder: Arc<Folder>,
    rights: Arc<Rights>,
}

impl Service {
    pub fn new(folder: Arc<Folder>, rights: Arc<Rights>) -> Self {
        Self { folder, rights }
    }

    /// Starts `work` at once. The future only waits for it.
    fn on_disk<T, W>(&self, work: W) -> impl Future<Output = S3Result<T>> + use<'_, T, W>
    where
        T: Send + 'static,
        W: FnOnce(&Folder) -> io::Result<T> + Send + 'static,
    {
        let folder = self.folder.clone();
        let working = spawn_blocking(move || work(&folder));
        async {
            working.await.map_err(S3Error::internal_error)?.map_err(|error| {
                tracing::error!("{}: {error}", self.folder.root().display());
                s3_error!(InternalError, "the store's disk failed: {}", error.kind())
            })
        }
    }

    /// A short file takes one step on the disk. A long one is synced while more of it arrives.
    async fn receive(&self, mut body: StreamingBlob, name: Name) -> S3Result {
        let (mut file, mut syncing) = (None, None);
        let mut count = 0u64;
        loop {
            let (batch, is_last) = next_batch(&mut body).await?;
            count += 1;
            let syncs = count.is_multiple_of(BATCHES_PER_SYNC);
            if let Some(earlier) = syncing.take_if(|_| syncs || is_last) {
                earlier.await?;
            }
            if is_last {
                return self.on_disk(move |f| f.commit(f.append(file, &batch)?, &name)).await;
            }
            let grown = self.on_disk(move |folder| folder.append(file, &batch)).await?;
            if syncs {
                let twin = grown.as_file().try_clone();
                syncing = Some(self.on_disk(move |_| twin?.sync_data()));
            }
            file = Some(grown);
        }
    }
}

#[async_trait::async_trait]
impl S3 for Service {
    async fn put_object(
        &self,
        request: S3Request<PutObjectInput>,
    ) -> S3Result<S3Response<PutObjectOutput>> {
        let PutObjectInput { bucket, key, body, .. } = request.input;
        self.rights.check(request.credentials.as_ref(), Access::Write, &bucket, &key)?;
        let name = parse_name(&key)?;
        self.receive(body.ok_or_else(|| s3_error!(IncompleteBody))?, name).await?;
        Ok(S3Response::new(PutObjectOutput::default()))
    }

    async fn get_object(
        &self,
        request: S3Request<GetObjectInput>,
    ) -> S3Result<S3Response<GetObjectOutput>> {
        let GetObjectInput { bucket, key, range, .. } = request.input;
        self.rights.check(request.credentials.as_ref(), Access::Read, &bucket, &key)?;
        let name = parse_name(&key)?;
        let opened = self.on_disk(move |folder| match folder.read(&name) {
            Err(error) if is_absent(&error) => Ok(None),
            opened => opened.map(Some),
        });
        let (mut file, file_bytes) = opened.await?.ok_or_else(|| s3_error!(NoSuchKey))?;
        let range = range.map(|range| range.check(file_bytes)).transpose()?;
        let (start, end) = range.as_ref().map_or((0, file_bytes), |r| (r.start, r.end));
        file.seek(SeekFrom::Start(start)).map_err(S3Error::internal_error)?;
        Ok(S3Response::new(GetObjectOutput {
            body: Some(StreamingBlob::wrap(batches(file.take(end - start)))),
            content_length: Some((end - start).cast_signed()),
            content_range: range.map(|_| format!("bytes {start}-{}/{file_bytes}", end - 1)),
            ..Default::default()
        }))
    }

    async fn list_objects_v2(
        &self,
        request: S3Request<ListObjectsV2Input>,
    ) -> S3Result<S3Response<ListObjectsV2Output>> {
        let input = request.input;
        let prefix = input.prefix.unwrap_or_default();
        self.rights.check(request.credentials.as_ref(), Access::Read, &input.bucket, &prefix)?;
        if input.delimiter.is_some_and(|delimiter| !delimiter.is_empty()) {
            return Err(s3_error!(NotImplemented, "a storage node lists without a delimiter"));
        }
        let after = input.continuation_token.or(input.start_after).unwrap_or_default();
        let asked = input.max_keys.and_then(|keys| usize::try_from(keys).ok());
        let page_files = asked.unwrap_or(MAX_PAGE_FILES).clamp(1, MAX_PAGE_FILES);
        let listed = self.on_disk(move |folder| {
            let max_files = page_files + 1;
            Listing { root: folder.root(), prefix: &prefix, after: &after, max_files }.files()
        });
        let mut files = listed.await?;
        let next = (files.len() > page_files).then(|| files[page_files - 1].0.clone());
        files.truncate(page_files);
        let object = |(key, bytes): (String, u64)| Object {
            key: Some(key),
            size: Some(bytes.cast_signed()),
            ..Default::default()
        };
        Ok(S3Response::new(ListObjectsV2Output {
            is_truncated: Some(next.is_some()),
            next_continuation_token: next,
            contents: Some(files.into_iter().map(object).collect()),
            ..Default::default()
        }))
    }

    async fn delete_object(
        &self,
        request: S3Request<DeleteObjectInput>,
    ) -> S3Result<S3Response<DeleteObjectOutput>> {
        let DeleteObjectInput { bucket, key, .. } = request.input;
        self.rights.check(request.credentials.as_ref(), Access::Write, &bucket, &key)?;
        let name = parse_name(&key)?;
        self.on_disk(move |folder| folder.delete(&name)).await?;
        Ok(S3Response::new(DeleteObjectOutput::default()))
    }
}

/// Refuses every other operation before s3s reads its body.
pub struct Doorkeeper;

#[async_trait::async_trait]
impl S3Access for Doorkeeper {
    async fn check(&self, context: &mut S3AccessContext<'_>) -> S3Result {
        context.credentials().ok_or_else(|| s3_error!(AccessDenied, "Signature is required"))?;
        match context.s3_op().name() {
            "PutObject" | "GetObject" | "ListObjectsV2" | "DeleteObject" => Ok(()),
            other => Err(s3_error!(NotImplemented, "a storage node has no {other}")),
        }
    }
}

fn parse_name(key: &str) -> S3Result<Name> {
    Name::parse(key).ok_or_else(|| {
        s3_error!(InvalidArgument, "a name's parts hold letters, digits and -._, with no dot first")
    })
}

/// The next chunks, and whether the body ends with them.
async fn next_batch(body: &mut StreamingBlob) -> S3Result<(Vec<Bytes>, bool)> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES {
        let next = tokio::time::timeout(BODY_TIMEOUT, body.next()).await;
        let Some(chunk) = next.map_err(|_| s3_error!(RequestTimeout))? else {
            return Ok((batch, true));
        };
        let chunk = chunk.map_err(|_| s3_error!(IncompleteBody))?;
        bytes += chunk.len();
        batch.push(chunk);
    }
    Ok((batch, false))
}

fn batches(file: Take<File>) -> impl Stream<Item = io::Result<Bytes>> {
    stream::try_unfold(file, |mut file| async move {
        let bytes = file.limit().min(BATCH_BYTES as u64);
        if bytes == 0 {
            return Ok(None);
        }
        let read = move || {
            let mut batch = vec![0; bytes as usize];
            file.read_exact(&mut batch)?;
            Ok(Some((batch.into(), file)))
        };
        spawn_blocking(read).await?
    })
}
