//! Buckets of versioned objects, secret-shared across stores that may fail or lie.
//!
//! Any number of gateways may each open a [`Vault`] on the same stores. They never talk to each
//! other and keep nothing on their own disks. `docs/index.md` says what holds between them.
//!
//! From the bottom up: `stores` moves shared files, `partition` keeps one replicated index in such
//! files, `schema` lays out a bucket in an index, and the public types give it meaning.

mod bucket;
mod catalog;
mod census;
mod config;
pub mod custody;
mod error;
mod ids;
mod lock;
mod partition;
mod recovery;
mod scan;
mod schema;
mod stores;
mod survey;
mod vault;

pub use archistar_shares::{Mode, Scheme};
pub use bucket::{Bucket, Staged};
pub use config::{Config, DeclaredBucket, Policy, Store, Tuning};
pub use error::{Error, Result};
pub use ids::{UploadId, VersionId};
pub use lock::KeyLock;
pub use recovery::Remains;
pub use scan::{Object, Scan};
pub use schema::{Attributes, Part, Upload};
pub use vault::Vault;

/// Verified bytes of an object.
pub type Body = futures::stream::BoxStream<'static, Result<bytes::Bytes>>;
