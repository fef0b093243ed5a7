//! Raw headers: those that are kept with an object, and those that are refused.

use std::borrow::Cow;
use std::time::SystemTime;

use bytes::Bytes;
use http::header::{
    AsHeaderName, CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_LANGUAGE,
    CONTENT_LENGTH, CONTENT_TYPE, EXPIRES,
};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use s3s::dto::{Timestamp, TimestampFormat};
use s3s::header::{X_AMZ_ACL, X_AMZ_DECODED_CONTENT_LENGTH, X_AMZ_STORAGE_CLASS};
use s3s::{S3Error, S3Result, s3_error};
use serde::{Deserialize, Serialize};

use crate::attributes::Attribute;
use crate::limits::{MAX_HEADER_BYTES, MAX_METADATA_BYTES};

const METADATA: &str = "x-amz-meta-";

/// Kept with an object under their place in this list, so it may only grow.
pub static STANDARD: [HeaderName; 6] =
    [CONTENT_TYPE, CONTENT_ENCODING, CONTENT_DISPOSITION, CONTENT_LANGUAGE, CACHE_CONTROL, EXPIRES];

/// Prefixes of headers that ask for something that the gateway does not do.
const UNIMPLEMENTED: [&str; 10] = [
    "x-amz-checksum-md5",
    "x-amz-checksum-sha512",
    "x-amz-checksum-xxhash",
    "x-amz-copy-source-server-side-encryption",
    "x-amz-grant-",
    "x-amz-mfa",
    "x-amz-rename-source",
    "x-amz-server-side-encryption",
    "x-amz-website-redirect-location",
    "x-amz-write-offset-bytes",
];

pub fn refuse_unimplemented(headers: &HeaderMap) -> S3Result {
    let is_unimplemented =
        |name: &&HeaderName| UNIMPLEMENTED.iter().any(|prefix| name.as_str().starts_with(prefix));
    if let Some(name) = headers.keys().find(is_unimplemented) {
        return Err(s3_error!(NotImplemented, "the header {name} is not implemented"));
    }
    if !matches!(text(headers, X_AMZ_STORAGE_CLASS), None | Some("" | "STANDARD")) {
        return Err(s3_error!(InvalidStorageClass, "the only storage class is STANDARD"));
    }
    match text(headers, X_AMZ_ACL) {
        // A bucket's owner owns all in it, so these mean the same.
        None | Some("" | "private" | "bucket-owner-read" | "bucket-owner-full-control") => Ok(()),
        Some("public-read" | "public-read-write" | "authenticated-read")
        | Some("aws-exec-read" | "log-delivery-write") => Err(only_private_acls()),
        Some(acl) => Err(s3_error!(InvalidArgument, "{acl:?} is not a canned ACL")),
    }
}

pub fn only_private_acls() -> S3Error {
    s3_error!(NotImplemented, "only private ACLs are implemented; grant a user rights instead")
}

/// The headers that describe an object, byte for byte as they came.
#[derive(Default, Serialize, Deserialize)]
pub struct Description(Vec<(Name, Bytes)>);

#[derive(Serialize, Deserialize)]
enum Name {
    Standard(usize),
    Metadata(String),
}

impl Attribute for Description {
    const NAME: &str = "h";
}

impl Description {
    pub fn from_request(headers: &HeaderMap) -> S3Result<Self> {
        let (mut kept, mut metadata_bytes, mut all_bytes) = (Vec::new(), 0, 0);
        for (name, value) in headers {
            let value = match value.to_str() {
                Ok(codings) if name == CONTENT_ENCODING => without_aws_chunked(codings).into(),
                _ => Bytes::copy_from_slice(value.as_bytes()),
            };
            let bytes = name.as_str().len() + value.len();
            if let Some(key) = name.as_str().strip_prefix(METADATA) {
                metadata_bytes += key.len() + value.len();
                kept.push((Name::Metadata(key.into()), value));
            } else if let Some(place) = STANDARD.iter().position(|standard| standard == name)
                && !value.is_empty()
            {
                kept.push((Name::Standard(place), value));
            } else {
                continue;
            }
            all_bytes += bytes;
        }
        if metadata_bytes > MAX_METADATA_BYTES || all_bytes > MAX_HEADER_BYTES {
            return Err(s3_error!(
                MetadataTooLarge,
                "metadata holds at most {MAX_METADATA_BYTES} bytes, and with the other kept \
                 headers {MAX_HEADER_BYTES}"
            ));
        }
        Ok(Self(kept))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_headers(self) -> S3Result<HeaderMap> {
        let mut headers = HeaderMap::with_capacity(self.0.len() + 12);
        for (name, value) in self.0 {
            let name = match name {
                Name::Standard(place) => STANDARD.get(place).cloned(),
                Name::Metadata(key) => format!("{METADATA}{key}").try_into().ok(),
            };
            let value = HeaderValue::from_maybe_shared(value).map_err(S3Error::internal_error)?;
            headers.extend(name.map(|name| (name, value)));
        }
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("binary/octet-stream"));
        Ok(headers)
    }
}

/// `aws-chunked` describes the request, and not the object.
fn without_aws_chunked(codings: &str) -> String {
    let kept: Vec<_> = codings.split(',').filter(|coding| coding.trim() != "aws-chunked").collect();
    kept.join(",").trim().into()
}

pub fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// The announced length of a body, without any framing.
pub fn body_bytes(headers: &HeaderMap) -> u64 {
    let length = text(headers, X_AMZ_DECODED_CONTENT_LENGTH).or(text(headers, CONTENT_LENGTH));
    length.and_then(|length| length.parse().ok()).unwrap_or(0)
}

pub fn value(content: impl ToString) -> S3Result<HeaderValue> {
    content.to_string().try_into().map_err(|_| s3_error!(InvalidArgument, "bad header value"))
}

pub fn query<'a>(uri: &'a Uri, name: &str) -> Option<Cow<'a, str>> {
    let mut pairs = url::form_urlencoded::parse(uri.query()?.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value)
}

pub fn date(time: SystemTime, format: TimestampFormat) -> S3Result<HeaderValue> {
    let mut text = Vec::new();
    Timestamp::from(time).format(format, &mut text).map_err(S3Error::internal_error)?;
    text.try_into().map_err(S3Error::internal_error)
}
