//! A store that speaks S3: a storage node, MinIO, Garage or a cloud's service.
//!
//! Requests are presigned URLs with unsigned payloads and no optional header. That is the
//! shortest form of SigV4, and each byte on a padded link costs key. Nothing is read from the
//! environment but OpenSSL's own settings.

use std::error::Error as StdError;
use std::iter;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use archistar_tls::{Connector, Endpoint, Tls};
use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, RANGE};
use http::{Request, Response, StatusCode, request};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use instant_xml::FromXml;
use rusty_s3::actions::ListObjectsV2;
use rusty_s3::{Bucket, Credentials, Method, S3Action, UrlStyle};
use url::Url;

use crate::{Backend, Body, CALL_NAME, Error, Listed, Page, Result};

const SIGNATURE_LIFETIME: Duration = Duration::from_secs(900);
/// Shorter than the time for which servers keep an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_IDLE_CONNECTIONS: usize = 64;
const MAX_LISTING_BYTES: usize = 4 << 20;
const MAX_REFUSAL_BYTES: usize = 4 << 10;

type RequestBody = UnsyncBoxBody<Bytes, Error>;

/// Where a store is, and how to be let in.
#[derive(Clone)]
pub struct S3Config {
    /// The service's `http` or `https` address. Buckets are addressed by path.
    pub endpoint: Url,
    /// The bucket that holds all files. It must exist.
    pub bucket: String,
    /// The region that requests are signed for.
    pub region: String,
    /// The gateway's name at the store.
    pub access_key: String,
    /// The gateway's secret at the store.
    pub secret_key: String,
    /// For an `https` endpoint.
    pub tls: Tls,
    /// Where to ask whether the link holds enough one-time pad, if it uses any.
    pub admission: Option<Url>,
}

/// A pool of connections to one endpoint.
pub struct S3Backend {
    client: Client<Connector, RequestBody>,
    bucket: Bucket,
    credentials: Credentials,
    admission: Option<Url>,
}

impl S3Backend {
    /// Checks the configuration. Nothing is sent until the first request.
    pub fn new(config: S3Config) -> Result<Self> {
        let is_https =
            config.admission.iter().chain([&config.endpoint]).any(|url| url.scheme() == "https");
        let tls = is_https.then(|| Endpoint::client(&config.tls));
        let tls = tls.transpose().map_err(|error| Error::Failed(format!("{error:#}")))?;
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS)
            .build(Connector::new(tls));
        let bucket = Bucket::new(config.endpoint, UrlStyle::Path, config.bucket, config.region)
            .map_err(|_| Error::Failed("an endpoint starts with http:// or https://".into()))?;
        let credentials = Credentials::new(config.access_key, config.secret_key);
        Ok(Self { client, bucket, credentials, admission: config.admission })
    }

    async fn send(&self, head: request::Builder, body: RequestBody) -> Result<Response<Incoming>> {
        self.client.request(head.body(body).map_err(failed)?).await.map_err(failed)
    }
}

#[async_trait]
impl Backend for S3Backend {
    async fn put(&self, name: &str, bytes: u64, mut body: Body) -> Result<()> {
        if bytes == 0 {
            expect_end(&mut body).await?;
        }
        let head = signed(&self.bucket.put_object(Some(&self.credentials), name));
        let response = self.send(head.header(CONTENT_LENGTH, bytes), exactly(bytes, body)).await?;
        accepted(response).await.map(drop)
    }

    async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Body> {
        let mut head = signed(&self.bucket.get_object(Some(&self.credentials), name));
        if let Some(Range { start, end }) = range {
            let last = end.saturating_sub(1).min(i64::MAX.cast_unsigned());
            head = head.header(RANGE, format!("bytes={start}-{last}"));
        }
        let response = self.send(head, RequestBody::default()).await?;
        match response.status() {
            StatusCode::RANGE_NOT_SATISFIABLE => Ok(stream::empty().boxed()),
            StatusCode::OK if range.is_some_and(|range| range.start > 0) => {
                Err(Error::Failed("the store ignored the range".into()))
            }
            _ => Ok(accepted(response).await?.into_data_stream().map_err(failed).boxed()),
        }
    }

    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Page> {
        let mut action = self.bucket.list_objects_v2(Some(&self.credentials));
        // No name needs escaping.
        action.query_mut().remove("encoding-type");
        action.with_prefix(prefix);
        if let Some(after) = after {
            action.with_start_after(after);
        }
        let body = accepted(self.send(signed(&action), RequestBody::default()).await?).await?;
        let listing = ListObjectsV2::parse_response(&text(body, MAX_LISTING_BYTES).await?);
        let listing = listing.map_err(failed)?;
        let files = listing.contents.into_iter().map(|file| {
            let bytes = file.size.ok_or_else(|| Error::Failed("a listing lacks a size".into()))?;
            Ok(Listed { name: file.key, bytes })
        });
        let truncated = listing.next_continuation_token.is_some();
        Ok(Page { files: files.collect::<Result<_>>()?, truncated })
    }

    async fn delete(&self, name: &str) -> Result<()> {
        let head = signed(&self.bucket.delete_object(Some(&self.credentials), name));
        match accepted(self.send(head, RequestBody::default()).await?).await {
            Ok(_) | Err(Error::NotFound) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn admit(&self, demand: crate::Demand) -> Result<()> {
        let crate::Demand { send_bytes, receive_bytes, maintenance } = demand;
        let Some(url) = &self.admission else { return Ok(()) };
        let head = Request::post(url.as_str()).header(CONTENT_TYPE, "application/json");
        let demand = format!(
            r#"{{"send_bytes":{send_bytes},"receive_bytes":{receive_bytes},"maintenance":{maintenance}}}"#
        );
        let response = self.send(head, Full::from(demand).map_err(failed).boxed_unsync()).await?;
        let status = response.status();
        let reason = text(response.into_body(), MAX_REFUSAL_BYTES).await?.trim().to_owned();
        match status {
            StatusCode::NO_CONTENT => Ok(()),
            StatusCode::SERVICE_UNAVAILABLE => Err(Error::NotEnoughKey(reason)),
            StatusCode::PAYLOAD_TOO_LARGE => Err(Error::TooLarge(reason)),
            _ => Err(Error::Failed(format!("admission answered {status}: {reason:?}"))),
        }
    }

    /// S3 has no plain POST to an object, so this changes nothing at a passive store.
    async fn call(&self, request: Bytes) -> Result<Body> {
        let url = rusty_s3::signing::sign(
            &SystemTime::now().try_into().map_err(failed)?,
            Method::Post,
            self.bucket.object_url(CALL_NAME),
            self.credentials.key(),
            self.credentials.secret(),
            None,
            self.bucket.region(),
            SIGNATURE_LIFETIME.as_secs(),
            iter::empty(),
            iter::empty(),
        );
        let body = Full::from(request).map_err(failed).boxed_unsync();
        let reply = accepted(self.send(Request::post(String::from(url)), body).await?).await?;
        Ok(reply.into_data_stream().map_err(failed).boxed())
    }
}

fn signed<'a, A: S3Action<'a>>(action: &A) -> request::Builder {
    Request::builder().method(A::METHOD.to_str()).uri(String::from(action.sign(SIGNATURE_LIFETIME)))
}

/// Holds back the last chunk until `body` has ended well, so that a store never sees a bad one whole.
fn exactly(bytes: u64, body: Body) -> RequestBody {
    let frames = stream::try_unfold((bytes, body), |(due, mut body)| async move {
        if due == 0 {
            return Ok(None);
        }
        let chunk = body.try_next().await?.ok_or_else(wrong_length)?;
        let due = due.checked_sub(chunk.len() as u64).ok_or_else(wrong_length)?;
        if due == 0 {
            expect_end(&mut body).await?;
        }
        Ok(Some((Frame::data(chunk), (due, body))))
    });
    StreamBody::new(frames).boxed_unsync()
}

async fn expect_end(body: &mut Body) -> Result<()> {
    let is_over = body.try_all(|chunk| async move { chunk.is_empty() }).await?;
    if is_over { Ok(()) } else { Err(wrong_length()) }
}

fn wrong_length() -> Error {
    Error::Failed("the body does not have the announced length".into())
}

#[derive(FromXml)]
#[xml(rename = "Error", rename_all = "PascalCase")]
struct Refusal {
    code: String,
    message: Option<String>,
}

/// The body of a success. Only `NoSuchKey` counts as a missing file: a missing bucket or a proxy's
/// 404 says nothing about the file.
async fn accepted(response: Response<Incoming>) -> Result<Incoming> {
    let status = response.status();
    if status.is_success() {
        return Ok(response.into_body());
    }
    let is_plain = response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "text/plain");
    let refusal = text(response.into_body(), MAX_REFUSAL_BYTES).await.unwrap_or_default();
    Err(match instant_xml::from_str(&refusal) {
        Ok(Refusal { code, .. }) if code == "NoSuchKey" => Error::NotFound,
        Ok(Refusal { code, message }) => {
            let said = format!("{code}: {}", message.unwrap_or_default());
            Error::Failed(format!("the store answered {status}, {said:?}"))
        }
        // So a node says why its tunnel leads nowhere.
        Err(_) if status == StatusCode::BAD_GATEWAY && is_plain => {
            Error::Failed(format!("not reached: {refusal:?}"))
        }
        Err(_) => Error::Failed(format!("the store answered {status}")),
    })
}

async fn text(body: Incoming, max_bytes: usize) -> Result<String> {
    let whole = Limited::new(body, max_bytes).collect().await.map_err(|error| failed(&*error))?;
    String::from_utf8(whole.to_bytes().into()).map_err(failed)
}

/// Keeps the innermost cause, which is the one that says what happened.
fn failed(error: impl StdError) -> Error {
    let causes = iter::successors(error.source(), |&cause| cause.source());
    Error::Failed(causes.last().map_or_else(|| error.to_string(), ToString::to_string))
}
