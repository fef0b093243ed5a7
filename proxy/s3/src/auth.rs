//! Finds a request's user, and makes the checks on signatures that s3s leaves out.

use std::borrow::Cow;
use std::sync::Arc;

use http::header::{AUTHORIZATION, DATE};
use http::{HeaderMap, HeaderName, Uri};
use s3s::access::{S3Access, S3AccessContext};
use s3s::auth::{S3Auth, SecretKey};
use s3s::header::{X_AMZ_CONTENT_SHA256, X_AMZ_DATE};
use s3s::{HttpRequest, S3Error, S3Result, s3_error};
use time::format_description::well_known::Rfc2822;
use time::{Duration, OffsetDateTime, UtcOffset};

use crate::body::check_xml_size;
use crate::call::Shared;
use crate::error::OrS3;
use crate::headers::{query, text, value};
use crate::limits::MAX_PRESIGNED_SECONDS;
use crate::trail::Trail;
use crate::users::User;

const MAX_CLOCK_SKEW: Duration = Duration::minutes(15);

/// The signature's own parameters, and checksums, which SDKs presign for a body that they lack.
const NOT_HEADERS: [&str; 8] =
    ["algorithm", "checksum", "content-sha256", "credential", "date", "expires", "sdk-", "sign"];

pub struct Authenticator(pub Arc<Shared>);

impl Authenticator {
    async fn user(&self, access_key: &str) -> S3Result<User> {
        let user = self.0.users.find(access_key).await.or_s3()?;
        user.ok_or_else(|| s3_error!(InvalidAccessKeyId, "the access key is unknown or revoked"))
    }
}

#[async_trait::async_trait]
impl S3Auth for Authenticator {
    async fn get_secret_key(&self, access_key: &str) -> S3Result<SecretKey> {
        Ok(self.user(access_key).await?.secret_key.into())
    }
}

#[async_trait::async_trait]
impl S3Access for Authenticator {
    async fn check(&self, context: &mut S3AccessContext<'_>) -> S3Result {
        let credentials = context.credentials().ok_or_else(unsigned)?;
        let user = self.user(&credentials.access_key).await?;
        if let Some(trail) = context.extensions_mut().get::<Trail>().cloned() {
            trail.identify(context.s3_op().name(), context.s3_path(), &user.name);
        }
        check_coverage(context.uri(), context.headers())?;
        check_xml_size(context.s3_op().name(), context.headers())?;
        context.extensions_mut().insert(user);
        Ok(())
    }
}

fn unsigned() -> S3Error {
    s3_error!(AccessDenied, "the gateway answers signed requests only")
}

/// How a request is signed. s3s tries the forms in this order.
enum Form<'a> {
    UrlV2,
    HeaderV2,
    V4 { signed_headers: Cow<'a, str> },
}

impl<'a> Form<'a> {
    fn of(uri: &'a Uri, headers: &'a HeaderMap) -> Self {
        let authorization = text(headers, AUTHORIZATION).unwrap_or_default();
        if query(uri, "Signature").is_some() {
            Self::UrlV2
        } else if authorization.starts_with("AWS ") {
            Self::HeaderV2
        } else if query(uri, "X-Amz-Signature").is_some() {
            Self::V4 { signed_headers: query(uri, "X-Amz-SignedHeaders").unwrap_or_default() }
        } else {
            let (_, rest) = authorization.split_once("SignedHeaders=").unwrap_or_default();
            Self::V4 { signed_headers: rest.split(',').next().unwrap_or_default().into() }
        }
    }

    fn lists(&self, header: &str) -> bool {
        let Self::V4 { signed_headers } = self else { return false };
        signed_headers.split(';').any(|signed| signed == header)
    }
}

pub fn is_sigv2(request: &HttpRequest) -> bool {
    !matches!(Form::of(request.uri(), request.headers()), Form::V4 { .. })
}

/// Whether a SigV4 signature covers a header, which then has to stay as it is.
pub fn is_signed(request: &HttpRequest, name: &str) -> bool {
    Form::of(request.uri(), request.headers()).lists(name)
}

/// Refuses a signature that is blank, too old, or would last too long.
pub fn check_lifetime(request: &HttpRequest) -> S3Result {
    if text(request.headers(), AUTHORIZATION) == Some("") {
        return Err(unsigned());
    }
    let is_allowed = |seconds: &str| seconds.parse().is_ok_and(|s: u32| s <= MAX_PRESIGNED_SECONDS);
    if query(request.uri(), "X-Amz-Expires").is_some_and(|seconds| !is_allowed(&seconds)) {
        return Err(s3_error!(AccessDenied, "X-Amz-Expires is from 0 to {MAX_PRESIGNED_SECONDS}"));
    }
    if let Form::HeaderV2 = Form::of(request.uri(), request.headers()) {
        let date = text(request.headers(), X_AMZ_DATE).or(text(request.headers(), DATE));
        let date = date.and_then(parse_date);
        let date = date.ok_or_else(|| s3_error!(AccessDenied, "the request has no valid date"))?;
        if (OffsetDateTime::now_utc() - date).abs() > MAX_CLOCK_SKEW {
            return Err(s3_error!(RequestTimeTooSkewed, "the date is over 15 minutes off"));
        }
    }
    Ok(())
}

fn parse_date(date: &str) -> Option<OffsetDateTime> {
    let date = OffsetDateTime::parse(date, &Rfc2822).ok()?.checked_to_offset(UtcOffset::UTC);
    date.filter(|date| *date >= OffsetDateTime::UNIX_EPOCH)
}

/// Puts what SigV4 allows elsewhere where s3s looks for it: the headers in a presigned URL's query,
/// and a time of signing in `Date`.
pub fn restore_headers(request: &mut HttpRequest) -> S3Result {
    if is_sigv2(request) {
        return Ok(());
    }
    for (name, content) in headers_in_query(request.uri()) {
        request.headers_mut().insert(name, value(content)?);
    }
    if let Some(date) = text(request.headers(), DATE).and_then(parse_date) {
        let (hour, minute, second) = date.to_hms();
        let stamp = format!("{}T{hour:02}{minute:02}{second:02}Z", date.date()).replace('-', "");
        request.headers_mut().entry(X_AMZ_DATE).or_insert(value(stamp)?);
    }
    Ok(())
}

fn headers_in_query(uri: &Uri) -> Vec<(HeaderName, String)> {
    let pairs = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let pairs = pairs.filter_map(|(name, content)| {
        let name = HeaderName::try_from(&*name).ok()?;
        let rest = name.as_str().strip_prefix("x-amz-")?;
        let is_header = !NOT_HEADERS.iter().any(|prefix| rest.starts_with(prefix));
        is_header.then(|| (name, content.into_owned()))
    });
    pairs.collect()
}

/// Refuses `x-amz-` headers outside the signature. With `x-amz-copy-source`, the holder of a
/// presigned PUT could otherwise read whatever its signer can.
fn check_coverage(uri: &Uri, headers: &HeaderMap) -> S3Result {
    let form @ Form::V4 { .. } = Form::of(uri, headers) else { return Ok(()) };
    let in_query = headers_in_query(uri);
    let is_unsigned = |name: &&str| {
        name.starts_with("x-amz-")
            // A signature covers these two in any case.
            && *name != X_AMZ_CONTENT_SHA256
            && *name != X_AMZ_DATE
            && !form.lists(name)
            && !in_query.iter().any(|(signed, _)| signed == name)
    };
    match headers.keys().map(|name| name.as_str()).find(is_unsigned) {
        Some(name) => Err(s3_error!(AccessDenied, "the header {name} is not signed")),
        None => Ok(()),
    }
}
