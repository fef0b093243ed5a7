//! Creating, finding and deleting buckets.

use archistar_vault::{Attributes, Error};
use http::{HeaderMap, HeaderName};
use s3s::dto::*;
use s3s::region::Region;
use s3s::{S3Response, S3Result, s3_error};
use serde::{Deserialize, Serialize};

use super::lock::LockRule;
use crate::attributes::Attribute;
use crate::call::{Call, owner_named};
use crate::error::OrS3;
use crate::headers::value;
use crate::limits::{MAX_LOCATION_BYTES, MAX_PAGE_BUCKETS};
use crate::page::page_size;
use crate::users::Right;

/// The region that S3 reports as no location, and where creating a bucket twice succeeds.
const FIRST_REGION: &str = "us-east-1";

const LEVEL: HeaderName = HeaderName::from_static("x-archistar-level");

/// The region that a bucket's creator named. It is a label, which places no data.
#[derive(Serialize, Deserialize)]
struct Location(String);

impl Attribute for Location {
    const NAME: &str = "g";
}

impl Location {
    fn new(name: &str) -> S3Result<Self> {
        if name.len() > MAX_LOCATION_BYTES || name.parse::<Region>().is_err() {
            return Err(s3_error!(
                InvalidLocationConstraint,
                "a location has up to {MAX_LOCATION_BYTES} lower-case letters, digits and hyphens"
            ));
        }
        Ok(Self(name.into()))
    }
}

fn region_of(call: &Call, attributes: &Attributes) -> S3Result<String> {
    Ok(Location::of(attributes)?.map_or_else(|| call.shared.region.clone(), |named| named.0))
}

pub async fn create_bucket(call: Call, input: CreateBucketInput) -> S3Result<CreateBucketOutput> {
    let (vault, region) = (&call.shared.vault, &call.shared.region);
    let location = input.create_bucket_configuration.and_then(|c| c.location_constraint);
    let mut attributes = Attributes::new();
    if let Some(location) = location.filter(|location| !location.as_str().is_empty()) {
        Location::new(location.as_str())?.add_to(&mut attributes)?;
    }
    let wants_lock = input.object_lock_enabled_for_bucket == Some(true);
    if wants_lock {
        LockRule::default().add_to(&mut attributes)?;
    }
    match vault.create_bucket(&input.bucket, &call.user.name, attributes).await {
        Err(Error::BucketExists) => {
            // Tools such as rclone create the bucket before each upload, so its writers pass too.
            let bucket = vault.bucket(&input.bucket).await.or_s3()?;
            if call.require(&bucket, Right::Write).is_err() {
                return Err(s3_error!(BucketAlreadyExists, "another user has that bucket"));
            } else if region != FIRST_REGION || wants_lock {
                return Err(s3_error!(BucketAlreadyOwnedByYou, "you have that bucket already"));
            }
        }
        created => drop(created.or_s3()?),
    }
    Ok(CreateBucketOutput { location: Some(format!("/{}", input.bucket)) })
}

pub async fn delete_bucket(call: Call, input: DeleteBucketInput) -> S3Result<DeleteBucketOutput> {
    call.bucket(&input.bucket, Right::Manage).await?;
    call.shared.vault.delete_bucket(&input.bucket).await.or_s3()?;
    Ok(DeleteBucketOutput::default())
}

pub async fn head_bucket(
    call: Call,
    input: HeadBucketInput,
) -> S3Result<S3Response<HeadBucketOutput>> {
    let bucket = call.bucket(&input.bucket, Right::Read).await?;
    let bucket_region = Some(region_of(&call, &bucket.attributes)?);
    let level = value(format_args!("{} ({})", bucket.policy.level, call.shared.randomness))?;
    let headers = HeaderMap::from_iter([(LEVEL, level)]);
    Ok(S3Response::with_headers(HeadBucketOutput { bucket_region, ..Default::default() }, headers))
}

pub async fn get_bucket_location(
    call: Call,
    input: GetBucketLocationInput,
) -> S3Result<GetBucketLocationOutput> {
    let bucket = call.bucket(&input.bucket, Right::Read).await?;
    let region =
        Some(region_of(&call, &bucket.attributes)?).filter(|region| region != FIRST_REGION);
    Ok(GetBucketLocationOutput { location_constraint: region.map(Into::into) })
}

/// Lists the buckets that the user has any right to.
pub async fn list_buckets(call: Call, input: ListBucketsInput) -> S3Result<ListBucketsOutput> {
    let size = page_size(input.max_buckets, MAX_PAGE_BUCKETS)?.max(1);
    let mut buckets = call.shared.vault.buckets().await.or_s3()?;
    buckets.retain(|bucket| {
        call.user.right_to(bucket).is_some()
            && input.prefix.as_ref().is_none_or(|prefix| bucket.name.starts_with(prefix))
            && input.bucket_region.as_ref().is_none_or(|wanted| {
                region_of(&call, &bucket.attributes).is_ok_and(|region| region == *wanted)
            })
            && input.continuation_token.as_ref().is_none_or(|last| bucket.name > *last)
    });
    let continuation_token = (buckets.len() > size).then(|| buckets[size - 1].name.clone());
    let listed = buckets.into_iter().take(size).map(|bucket| {
        Ok(Bucket {
            name: Some(bucket.name),
            creation_date: Some(bucket.created.into()),
            bucket_region: Some(region_of(&call, &bucket.attributes)?),
        })
    });
    Ok(ListBucketsOutput {
        buckets: Some(listed.collect::<S3Result<_>>()?),
        continuation_token,
        owner: Some(owner_named(&call.user.name)),
        prefix: input.prefix,
    })
}
