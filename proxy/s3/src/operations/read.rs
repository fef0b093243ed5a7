//! GET, HEAD and GetObjectAttributes.

use std::ops::Range;

use archistar_vault::{Bucket, KeyLock, Object};
use futures::TryStreamExt;
use http::header::{
    ACCEPT_RANGES, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_RANGE, ETAG, EXPIRES, LAST_MODIFIED,
    RANGE,
};
use http::{HeaderMap, HeaderValue};
use s3s::dto::{
    self, GetObjectAttributesInput, GetObjectAttributesOutput, GetObjectAttributesParts,
    GetObjectInput, GetObjectOutput, HeadObjectInput, HeadObjectOutput, ObjectAttributes,
    ObjectPart, StorageClass, StreamingBlob, TimestampFormat,
};
use s3s::header::{
    X_AMZ_CHECKSUM_MODE, X_AMZ_CHECKSUM_TYPE, X_AMZ_DELETE_MARKER, X_AMZ_MP_PARTS_COUNT,
    X_AMZ_TAGGING_COUNT, X_AMZ_VERSION_ID,
};
use s3s::{HttpRequest, HttpResponse, S3Error, S3Response, S3Result, s3_error};
use sync_wrapper::SyncStream;

use super::multipart::PartPage;
use super::tagging::Tags;
use super::{lock, versioning};
use crate::attributes::{Attribute, Etag};
use crate::auth::is_signed;
use crate::call::Call;
use crate::checksum::{Checksum, with_checksum};
use crate::conditions::Conditions;
use crate::error::{OrS3, no_such_key};
use crate::headers::{self, Description, date, query, text, value};
use crate::users::Right;

pub async fn get_object(
    call: Call,
    input: GetObjectInput,
) -> S3Result<S3Response<GetObjectOutput>> {
    let bucket = call.bucket(&input.bucket, Right::Read).await?;
    let object = find(&bucket, &input.key, input.version_id.as_deref()).await?;
    let (range, headers) =
        describe(&call, &bucket, &object, input.range, input.part_number).await?;
    let body = bucket.read(&object, range).await.or_s3()?;
    let body = body.inspect_err(|error| tracing::warn!("a download broke off: {error}"));
    let body = Some(StreamingBlob::wrap(SyncStream::new(body)));
    Ok(S3Response::with_headers(GetObjectOutput { body, ..Default::default() }, headers))
}

pub async fn head_object(
    call: Call,
    input: HeadObjectInput,
) -> S3Result<S3Response<HeadObjectOutput>> {
    let bucket = call.bucket(&input.bucket, Right::Read).await?;
    let object = find(&bucket, &input.key, input.version_id.as_deref()).await?;
    let (_, headers) = describe(&call, &bucket, &object, input.range, input.part_number).await?;
    Ok(S3Response::with_headers(HeadObjectOutput::default(), headers))
}

/// The given or the latest version of a key, which must hold data.
pub async fn find(bucket: &Bucket, key: &str, version: Option<&str>) -> S3Result<Object> {
    let version = versioning::parse_id(version)?;
    require_data(bucket.object(key, version).await.or_s3()?, version.is_some())
}

/// As [`find`], in order to change it.
pub async fn find_locked(
    bucket: &Bucket,
    key: &str,
    version: Option<&str>,
) -> S3Result<(KeyLock, Object)> {
    let version = versioning::parse_id(version)?;
    let lock = bucket.lock(key).await.or_s3()?;
    let object = require_data(lock.object(version).await.or_s3()?, version.is_some())?;
    Ok((lock, object))
}

fn require_data(found: Option<Object>, by_version: bool) -> S3Result<Object> {
    let marker = match found {
        Some(object) if !object.delete_marker => return Ok(object),
        marker => marker,
    };
    let mut headers = HeaderMap::new();
    headers.insert(X_AMZ_DELETE_MARKER, value(marker.is_some())?);
    if let Some(marker) = &marker {
        headers.insert(X_AMZ_VERSION_ID, value(marker.version)?);
    }
    let error = match marker {
        Some(_) if by_version => s3_error!(MethodNotAllowed, "that version is a delete marker"),
        None if by_version => s3_error!(NoSuchVersion, "The specified version does not exist."),
        _ => no_such_key(),
    };
    Err(with_headers(error, headers))
}

/// The bytes that a GET returns, and its headers.
async fn describe(
    call: &Call,
    bucket: &Bucket,
    object: &Object,
    range: Option<dto::Range>,
    part_number: Option<i32>,
) -> S3Result<(Range<u64>, HeaderMap)> {
    let mut headers = object_headers(call, bucket, object)?;
    if !Conditions::on_target(&call.headers).is_news(object)? {
        let kept = [ETAG, LAST_MODIFIED, CACHE_CONTROL, EXPIRES];
        let kept = kept.into_iter().filter_map(|name| Some((name.clone(), headers.remove(name)?)));
        let mut error = s3_error!(NotModified);
        error.set_headers(kept.collect());
        return Err(error);
    }
    let (partial, checksum) = match (range, part_number) {
        (None, None) => (None, Checksum::of(&object.attributes)?),
        (Some(range), None) => (Some(satisfy(range, object.size)?), None),
        (None, Some(number)) => part(bucket, object, number, &mut headers).await?,
        _ => return Err(s3_error!(InvalidRequest, "ask for a range or a part, not both")),
    };
    if let Some(checksum) = checksum
        && text(&call.headers, X_AMZ_CHECKSUM_MODE) == Some("ENABLED")
    {
        headers.insert(checksum.algorithm.header(), value(&checksum)?);
        let kind = Checksum::of(&object.attributes)?.unwrap_or(checksum).kind();
        headers.insert(X_AMZ_CHECKSUM_TYPE, value(kind)?);
    }
    if let Some(Range { start, end }) = partial.clone().filter(|range| !range.is_empty()) {
        headers.insert(CONTENT_RANGE, value(format!("bytes {start}-{}/{}", end - 1, object.size))?);
    }
    let range = partial.unwrap_or(0..object.size);
    headers.insert(CONTENT_LENGTH, (range.end - range.start).into());
    Ok((range, headers))
}

fn object_headers(call: &Call, bucket: &Bucket, object: &Object) -> S3Result<HeaderMap> {
    let mut headers = Description::of(&object.attributes)?.unwrap_or_default().into_headers()?;
    if call.uri.query().is_some() {
        for name in &headers::STANDARD {
            if let Some(replacement) = query(&call.uri, &format!("response-{name}")) {
                headers.insert(name, value(replacement)?);
            }
        }
    }
    headers.insert(ETAG, value(format_args!("\"{}\"", Etag::required(&object.attributes)?))?);
    headers.insert(LAST_MODIFIED, date(object.modified, TimestampFormat::HttpDate)?);
    headers.insert(ACCEPT_RANGES, HeaderValue::from_static("bytes"));
    if let Some(version) = versioning::id_for_reader(bucket, object)? {
        headers.insert(X_AMZ_VERSION_ID, value(version)?);
    }
    if let Some(count) = Tags::count(&object.attributes)? {
        headers.insert(X_AMZ_TAGGING_COUNT, count.into());
    }
    lock::add_headers(object, &mut headers)?;
    Ok(headers)
}

/// S3 ignores a `Range` that is malformed or names several, where s3s refuses it. It offers no
/// way to drop a header after the signature has been checked, so a signed one is still refused.
pub fn ignore_unusable_range(request: &mut HttpRequest) {
    let is_usable = |range| dto::Range::parse(range).is_ok();
    if request.headers().contains_key(RANGE)
        && !text(request.headers(), RANGE).is_some_and(is_usable)
        && !is_signed(request, RANGE.as_str())
    {
        request.headers_mut().remove(RANGE);
    }
}

fn satisfy(range: dto::Range, size: u64) -> S3Result<Range<u64>> {
    if let Some(range) = range.check(size).ok().filter(|range| !range.is_empty()) {
        return Ok(range);
    }
    let headers = HeaderMap::from_iter([(CONTENT_RANGE, value(format!("bytes */{size}"))?)]);
    Err(with_headers(s3_error!(InvalidRange, "the object has {size} bytes"), headers))
}

/// The range and the checksum of a part. Parts count from 1 here, whatever their numbers were
/// during the upload, and an object that came whole is its own first part.
async fn part(
    bucket: &Bucket,
    object: &Object,
    number: i32,
    headers: &mut HeaderMap,
) -> S3Result<(Option<Range<u64>>, Option<Checksum>)> {
    let parts = bucket.parts_of(object).await.or_s3()?;
    if parts.is_empty() && number == 1 {
        return Ok((Some(0..object.size), Checksum::of(&object.attributes)?));
    }
    let place = usize::try_from(number).ok().filter(|number| (1..=parts.len()).contains(number));
    let place = place.ok_or_else(|| s3_error!(InvalidPart, "the object has no part {number}"))? - 1;
    let start: u64 = parts[..place].iter().map(|part| part.size).sum();
    headers.insert(X_AMZ_MP_PARTS_COUNT, parts.len().into());
    Ok((Some(start..start + parts[place].size), Checksum::of(&parts[place].attributes)?))
}

/// An error's headers take the place of those that s3s gives it.
fn with_headers(mut error: S3Error, mut headers: HeaderMap) -> S3Error {
    headers.insert(http::header::CONTENT_TYPE, HeaderValue::from_static("application/xml"));
    error.set_headers(headers);
    error
}

pub async fn get_object_attributes(
    call: Call,
    input: GetObjectAttributesInput,
) -> S3Result<S3Response<GetObjectAttributesOutput>> {
    let bucket = call.bucket(&input.bucket, Right::Read).await?;
    let object = find(&bucket, &input.key, input.version_id.as_deref()).await?;
    let asked = || input.object_attributes.iter().flat_map(|names| names.as_str().split(','));
    let wants = |name: &str| asked().any(|asked| asked.trim() == name);
    let (etag, checksum) = (Etag::required(&object.attributes)?, Checksum::of(&object.attributes)?);
    let mut output = GetObjectAttributesOutput {
        last_modified: Some(object.modified.into()),
        version_id: versioning::id_for_reader(&bucket, &object)?,
        e_tag: etag.to_s3().filter(|_| wants(ObjectAttributes::ETAG)),
        object_size: wants(ObjectAttributes::OBJECT_SIZE).then_some(object.size.cast_signed()),
        storage_class: wants(ObjectAttributes::STORAGE_CLASS).then(standard_class),
        ..Default::default()
    };
    if checksum.is_some() && wants(ObjectAttributes::CHECKSUM) {
        output.checksum = Some(Checksum::to_s3(checksum.as_ref()));
    }
    if etag.parts > 0 && wants(ObjectAttributes::OBJECT_PARTS) {
        let parts = bucket.parts_of(&object).await.or_s3()?;
        let page = PartPage::new(parts, input.part_number_marker, input.max_parts)?;
        output.object_parts = Some(object_parts(page, etag.parts, checksum.is_some())?);
    }
    let mut response = S3Response::new(output);
    response.extensions.insert(UnquotedEtag);
    Ok(response)
}

fn object_parts(page: PartPage, count: u16, summed: bool) -> S3Result<GetObjectAttributesParts> {
    let parts = page.parts.iter().map(|part| {
        let checksum = Checksum::of(&part.attributes)?.filter(|_| summed);
        let (part_number, size) = (Some(part.number.into()), Some(part.size.cast_signed()));
        Ok(with_checksum!(checksum.as_ref(), ObjectPart { part_number, size }))
    });
    Ok(GetObjectAttributesParts {
        parts: Some(parts.collect::<S3Result<_>>()?),
        total_parts_count: Some(count.into()),
        is_truncated: Some(page.is_truncated),
        max_parts: Some(page.max_parts),
        part_number_marker: Some(page.marker),
        next_part_number_marker: page.next_marker(),
    })
}

pub fn standard_class() -> StorageClass {
    StorageClass::from_static(StorageClass::STANDARD)
}

#[derive(Clone)]
struct UnquotedEtag;

/// GetObjectAttributes alone gives its ETag without quotes, which s3s cannot write.
pub fn unquote_etag(response: &mut HttpResponse) {
    if response.extensions().get::<UnquotedEtag>().is_some()
        && let Some(xml) = response.body().bytes()
    {
        let xml = String::from_utf8_lossy(&xml).replace("<ETag>\"", "<ETag>");
        *response.body_mut() = xml.replace("\"</ETag>", "</ETag>").into();
    }
}
