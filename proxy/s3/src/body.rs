//! Bodies, before and after s3s has handled them.

use std::future::pending;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use archistar_server::BODY_TIMEOUT;
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use http::HeaderMap;
use http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use http_body_util::StreamBody;
use hyper::body::Frame;
use s3s::dto::StreamingBlob;
use s3s::header::{CONTENT_MD5, X_AMZ_CONTENT_SHA256};
use s3s::{Body, HttpRequest, HttpResponse, S3Error, S3Result, StdError, s3_error};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::checksum::Hasher;
use crate::error::bad_request;
use crate::headers::{body_bytes, text};
use crate::limits::{MAX_CHUNK_BYTES, MAX_UNMEASURED_BYTES, MAX_XML_BYTES};

/// Room for the line before a chunk.
const FRAMING_BYTES: usize = 1024;

/// Collects a short body that comes without a length, which s3s and the vault need first.
pub async fn measure(request: &mut HttpRequest) -> S3Result {
    if !request.headers().contains_key(TRANSFER_ENCODING) || is_aws_chunked(request) {
        return Ok(());
    }
    let whole = timeout(BODY_TIMEOUT, request.body_mut().store_all_limited(MAX_UNMEASURED_BYTES));
    let whole = whole.await.map_err(|_| stood_still())?.map_err(|_| {
        s3_error!(
            MissingContentLength,
            "a body of over {MAX_UNMEASURED_BYTES} bytes needs a length"
        )
    })?;
    request.headers_mut().insert(CONTENT_LENGTH, whole.len().into());
    *request.body_mut() = whole.into();
    Ok(())
}

fn is_aws_chunked(request: &HttpRequest) -> bool {
    text(request.headers(), X_AMZ_CONTENT_SHA256).is_some_and(|hash| hash.starts_with("STREAMING-"))
}

fn stood_still() -> S3Error {
    s3_error!(RequestTimeout, "the body stood still")
}

/// s3s would read an XML body up to the limit, and then call it an internal error.
pub fn check_xml_size(operation: &str, headers: &HeaderMap) -> S3Result {
    if matches!(operation, "PutObject" | "UploadPart")
        || body_bytes(headers) <= MAX_XML_BYTES as u64
    {
        return Ok(());
    }
    Err(s3_error!(MaxMessageLengthExceeded, "an XML body has at most {} MiB", MAX_XML_BYTES >> 20))
}

/// Says that an operation has begun. Before that, s3s waits for an XML body without a deadline.
#[derive(Clone)]
pub struct Beginning(Arc<Notify>);

impl Beginning {
    pub fn attach(request: &mut HttpRequest) -> Self {
        let beginning = Self(Arc::default());
        request.extensions_mut().insert(beginning.clone());
        beginning
    }

    pub fn announce(&self) {
        self.0.notify_one();
    }

    /// Returns only if it does not come in time.
    pub async fn overdue(&self) -> S3Error {
        match timeout(BODY_TIMEOUT, self.0.notified()).await {
            Ok(()) => pending().await,
            Err(_) => stood_still(),
        }
    }
}

/// Watches the raw body for what s3s leaves unchecked.
#[derive(Clone)]
pub enum Watch {
    /// The bytes that s3s has taken since it last passed any on. It collects each chunk of an
    /// `aws-chunked` body whole.
    ReadAhead(Arc<AtomicUsize>),
    /// What s3s reads before the operation starts: all of an XML body, and none of an object.
    Xml(Arc<Mutex<Option<Vec<Bytes>>>>),
}

impl Watch {
    pub fn attach(request: &mut HttpRequest) {
        let watch = if is_aws_chunked(request) {
            Self::ReadAhead(Arc::default())
        } else if request.headers().contains_key(CONTENT_MD5) {
            Self::Xml(Arc::new(Mutex::new(Some(Vec::new()))))
        } else {
            return;
        };
        request.extensions_mut().insert(watch.clone());
        let raw = std::mem::take(request.body_mut()).map_err(io::Error::other);
        let frames = raw.map(move |data| watch.pass(data?).map(Frame::data));
        *request.body_mut() = Body::http_body(StreamBody::new(frames));
    }

    fn pass(&self, data: Bytes) -> io::Result<Bytes> {
        match self {
            Self::ReadAhead(bytes) => {
                if bytes.fetch_add(data.len(), Relaxed) > MAX_CHUNK_BYTES + FRAMING_BYTES {
                    let mib = MAX_CHUNK_BYTES >> 20;
                    return Err(io::Error::other(format!("a chunk holds at most {mib} MiB")));
                }
            }
            Self::Xml(read) => {
                let mut read = read.lock().unwrap_or_else(PoisonError::into_inner);
                read.iter_mut().for_each(|read| read.push(data.clone()));
            }
        }
        Ok(data)
    }

    /// Checks an XML body against its Content-MD5, as the operation starts.
    pub fn verify_xml(&self, headers: &HeaderMap) -> S3Result {
        let Self::Xml(read) = self else { return Ok(()) };
        let read = read.lock().unwrap_or_else(PoisonError::into_inner).take();
        let Some(xml) = read.filter(|read| !read.is_empty()) else { return Ok(()) };
        let mut md5 = Hasher::md5()?;
        xml.iter().try_for_each(|chunk| md5.update(chunk))?;
        verify_md5(claimed_md5(headers)?, md5.finish_md5()?)
    }
}

pub fn claimed_md5(headers: &HeaderMap) -> S3Result<Option<[u8; 16]>> {
    let Some(value) = headers.get(CONTENT_MD5) else { return Ok(None) };
    let digest = value.to_str().ok().and_then(|text| openssl::base64::decode_block(text).ok());
    let digest = digest.and_then(|digest| digest.try_into().ok());
    digest.map(Some).ok_or_else(|| s3_error!(InvalidDigest, "Content-MD5 is 16 bytes in base64"))
}

pub fn verify_md5(claimed: Option<[u8; 16]>, found: [u8; 16]) -> S3Result {
    if claimed.is_some_and(|claimed| claimed != found) {
        return Err(s3_error!(BadDigest, "Content-MD5 does not match the data"));
    }
    Ok(())
}

/// An object's data, with S3's errors.
pub fn decoded(
    body: Option<StreamingBlob>,
    watch: Option<Watch>,
) -> BoxStream<'static, S3Result<Bytes>> {
    let body = body.unwrap_or_else(|| Body::empty().into());
    let chunks = stream::try_unfold((body, watch), |(mut body, watch)| async move {
        let next = timeout(BODY_TIMEOUT, body.try_next()).await.map_err(|_| stood_still())?;
        if let Some(Watch::ReadAhead(bytes)) = &watch {
            bytes.store(0, Relaxed);
        }
        Ok(next.map_err(to_s3)?.map(|chunk| (chunk, (body, watch))))
    });
    chunks.boxed()
}

/// s3s writes a key's carriage return as it is, which an XML parser reads as a line feed. Only XML
/// is held whole: an object's data streams.
pub fn escape_returns(response: &mut HttpResponse) {
    if let Some(xml) = response.body().bytes().filter(|xml| xml.contains(&b'\r')) {
        *response.body_mut() = String::from_utf8_lossy(&xml).replace('\r', "&#13;").into();
    }
}

/// s3s keeps these errors' types to itself.
fn to_s3(error: StdError) -> S3Error {
    let cause = error.to_string();
    if cause.ends_with("Sha256Mismatch") {
        bad_request("XAmzContentSHA256Mismatch", "x-amz-content-sha256 does not match the data")
    } else if cause.ends_with("SignatureMismatch") {
        s3_error!(SignatureDoesNotMatch, "a chunk's signature does not match")
    } else {
        s3_error!(IncompleteBody, "{cause}")
    }
}

#[tokio::test(start_paused = true)]
async fn only_an_operation_that_has_not_begun_is_overdue() {
    let [begun, waiting] = [(); 2].map(|()| Beginning::attach(&mut HttpRequest::default()));
    begun.announce();
    assert!(timeout(2 * BODY_TIMEOUT, begun.overdue()).await.is_err());
    assert!(timeout(2 * BODY_TIMEOUT, waiting.overdue()).await.is_ok());
}
