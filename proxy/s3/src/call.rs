//! One request: who makes it, and what they may reach.

use std::fmt;
use std::sync::Arc;

use archistar_assurance::Randomness;
use archistar_vault::{Bucket, Error, Vault};
use http::{HeaderMap, Uri};
use s3s::dto::Owner;
use s3s::{S3Request, S3Result, TrailingHeaders, s3_error};
use tokio::sync::Semaphore;

use crate::body::{Beginning, Watch};
use crate::error::OrS3;
use crate::headers;
use crate::trail::Trail;
use crate::users::{Right, User, Users};

/// What all requests share.
pub struct Shared {
    pub vault: Vault,
    pub users: Users,
    pub region: String,
    pub randomness: Randomness,
    pub large_uploads: Semaphore,
}

#[derive(Clone, Copy)]
pub struct RequestId(pub u64);

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016X}", self.0)
    }
}

pub struct Call {
    pub shared: Arc<Shared>,
    pub user: User,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub trailers: Option<TrailingHeaders>,
    pub watch: Option<Watch>,
    pub trail: Trail,
}

impl Call {
    /// Splits a request into the call and the operation's input.
    pub fn new<I>(shared: Arc<Shared>, request: S3Request<I>) -> S3Result<(Self, I)> {
        let S3Request { input, uri, headers, mut extensions, trailing_headers, .. } = request;
        extensions.get().into_iter().for_each(Beginning::announce);
        headers::refuse_unimplemented(&headers)?;
        let user = extensions.remove().ok_or_else(|| s3_error!(AccessDenied))?;
        let trail = extensions.remove().ok_or_else(|| s3_error!(InternalError))?;
        let watch = extensions.remove::<Watch>();
        watch.iter().try_for_each(|watch| watch.verify_xml(&headers))?;
        Ok((Self { shared, user, uri, headers, trailers: trailing_headers, watch, trail }, input))
    }

    /// The only way to a bucket.
    pub async fn bucket(&self, name: &str, right: Right) -> S3Result<Bucket> {
        let bucket = self.shared.vault.bucket(name).await.or_s3()?;
        self.require(&bucket, right)?;
        Ok(bucket)
    }

    /// A bucket as it is after a long upload, during which it or the right to it may have gone.
    pub async fn refresh(&self, bucket: &Bucket) -> S3Result<Bucket> {
        let now = self.shared.vault.bucket(&bucket.name).await.or_s3()?;
        if now.created != bucket.created {
            return Err(Error::NoSuchBucket).or_s3();
        }
        let user = self.shared.users.find(&self.user.access_key).await.or_s3()?;
        if user.and_then(|user| user.right_to(&now)) < Some(Right::Write) {
            return Err(s3_error!(AccessDenied, "the right to write ended during the upload"));
        }
        Ok(now)
    }

    pub fn require(&self, bucket: &Bucket, right: Right) -> S3Result {
        if self.user.right_to(bucket) >= Some(right) {
            return Ok(());
        }
        Err(s3_error!(
            AccessDenied,
            "{} lacks the right to {right} {}",
            self.user.name,
            bucket.name
        ))
    }

    /// The owner of a bucket and of all in it. One that nobody owns shows as the caller's.
    pub fn owner(&self, bucket: &Bucket) -> Owner {
        owner_named(if bucket.owner.is_empty() { &self.user.name } else { &bucket.owner })
    }
}

pub fn owner_named(name: &str) -> Owner {
    Owner { id: Some(name.into()), display_name: Some(name.into()) }
}
