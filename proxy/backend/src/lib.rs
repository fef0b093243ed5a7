//! What a gateway asks of a store. A store is passive, and may be slow, stale, down or lying.

#[cfg(feature = "s3")]
pub mod s3;

use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use tokio::time::timeout;

/// The name to which [`Backend::call`] posts. No file has it.
pub const CALL_NAME: &str = ".custody";

/// What HTTP and the link's framing may add to a request, and to its reply.
pub const OVERHEAD_BYTES: u64 = 700;

/// The longest that [`admit`] waits, however patient the link is.
pub const ADMISSION_TIMEOUT: Duration = Duration::from_secs(120);

/// Bytes on their way to or from a store.
pub type Body = BoxStream<'static, Result<Bytes>>;

/// The outcome of a request to a store.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a store did not do as asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The store answered that it has no such file.
    #[error("the store has no such file")]
    NotFound,
    /// The link lacks the one-time-pad key that the transfer needs.
    #[error("not enough key: {0}")]
    NotEnoughKey(String),
    /// The link can never hold the one-time-pad key that the transfer needs.
    #[error("too large for the link's key: {0}")]
    TooLarge(String),
    /// Anything else: no connection, a refusal, a full disk, a broken reply.
    #[error("{0}")]
    Failed(String),
}

/// A file in a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// The whole name, prefix included.
    pub name: String,
    /// The file's length.
    pub bytes: u64,
}

/// One page of a listing, in byte order of the names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    /// The files on this page.
    pub files: Vec<Listed>,
    /// Whether more follow the last of them.
    pub truncated: bool,
}

/// One way to reach one store.
///
/// Names consist of `0-9`, `a-z`, `.`, `-` and `/`, and none is a folder of another. The caller
/// sets deadlines and retries; dropping a future or a body cancels its request.
#[async_trait]
pub trait Backend: Send + Sync {
    /// Creates or replaces a file, atomically, and returns once it is durable. Nothing is stored
    /// if `body` fails or does not hold exactly `bytes` bytes.
    async fn put(&self, name: &str, bytes: u64, body: Body) -> Result<()>;

    /// Streams a file, or a range of it. A range is never empty, and is cut at the file's end.
    async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Body>;

    /// Lists the files whose names start with `prefix`, at any depth, and sort after `after`.
    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Page>;

    /// Removes a file, durably. A missing one is no error.
    async fn delete(&self, name: &str) -> Result<()>;

    /// Waits until the link holds key for this much traffic, or fails with
    /// [`Error::NotEnoughKey`]. It spends nothing, and returns at once where no pad is used.
    async fn admit(&self, demand: Demand) -> Result<()>;

    /// Sends a storage node a request for an audit or a rebuild. Any other store refuses it.
    async fn call(&self, _request: Bytes) -> Result<Body> {
        Err(Error::Failed("it is not a storage node".into()))
    }
}

/// Traffic that is about to start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    /// Bytes to the store.
    pub send_bytes: u64,
    /// Bytes from the store.
    pub receive_bytes: u64,
    /// Whether no user waits for it, so that it should give way to those who do.
    pub maintenance: bool,
}

/// Waits until the link holds key for one request with this much payload.
pub async fn admit(backend: &dyn Backend, mut payload: Demand) -> Result<()> {
    for bytes in [&mut payload.send_bytes, &mut payload.receive_bytes] {
        *bytes = bytes.saturating_add(OVERHEAD_BYTES);
    }
    let late = |_| Error::NotEnoughKey(format!("the node granted none in {ADMISSION_TIMEOUT:?}"));
    timeout(ADMISSION_TIMEOUT, backend.admit(payload)).await.map_err(late)?
}
