//! The gateway's S3 front end. It turns S3 requests into calls of a [`Vault`], and keeps nothing.

mod attributes;
mod auth;
mod body;
mod call;
mod checksum;
mod conditions;
mod digests;
mod error;
mod headers;
mod host;
mod intake;
mod limits;
mod operations;
mod page;
mod service;
mod sigv2;
mod traffic;
mod trail;
mod users;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use archistar_access_log::AccessLog;
use archistar_assurance::Randomness;
use archistar_server::Handler;
use archistar_vault::Vault;
use futures::future::BoxFuture;
use http::StatusCode;
use http::header::CONTENT_RANGE;
use s3s::config::{S3Config, StaticConfigProvider};
use s3s::service::{S3Service, S3ServiceBuilder};
use s3s::{HttpRequest, HttpResponse, S3Result, s3_error};
use tokio::sync::Semaphore;

use crate::auth::Authenticator;
use crate::call::{RequestId, Shared};
use crate::host::Domains;
pub use crate::operations::lock::objection_to_erasure;
use crate::service::Service;
pub use crate::traffic::Traffic;
use crate::trail::Witness;
pub use crate::users::{Right, User, Users};

/// Answers S3 requests from a vault.
pub struct Gateway {
    service: S3Service,
    verifier: sigv2::Verifier,
    next_request: AtomicU64,
    log: AccessLog,
    traffic: Traffic,
}

impl Gateway {
    /// `region` is what a bucket reports unless its creator named another. A host name below one
    /// of `domains` names a bucket; under any other host, the path does. `randomness` is the
    /// vault's source, which is shown beside a bucket's level. Every signed request goes into `log`.
    pub fn new(
        vault: Vault,
        users: Users,
        region: String,
        domains: Vec<String>,
        randomness: Randomness,
        log: AccessLog,
    ) -> Self {
        let large_uploads = Semaphore::new(limits::MAX_LARGE_UPLOADS);
        let shared = Arc::new(Shared { vault, users, region, randomness, large_uploads });
        let mut config = S3Config::default();
        config.xml_max_body_size = limits::MAX_XML_BYTES;
        let mut service = S3ServiceBuilder::new(Service(shared.clone()));
        service.set_config(Arc::new(StaticConfigProvider::new(Arc::new(config))));
        service.set_auth(Authenticator(shared.clone()));
        service.set_access(Authenticator(shared.clone()));
        service.set_host(Domains(domains));
        // Counting from the time of the start keeps ids apart across restarts.
        let next_request = AtomicU64::new(attributes::unix_ms(SystemTime::now()) << 20);
        let (service, verifier) = (service.build(), sigv2::Verifier::new(shared));
        Self { service, verifier, next_request, log, traffic: Traffic::new() }
    }

    /// The counts of its requests.
    pub fn traffic(&self) -> Traffic {
        self.traffic.clone()
    }

    async fn answer_on_record(&self, mut request: HttpRequest) -> S3Result<HttpResponse> {
        self.log.room().await;
        let id = RequestId(self.next_request.fetch_add(1, Ordering::Relaxed));
        let witness = Witness::attach(&mut request, id, &self.log, &self.traffic);
        let answer = self.answer(request, id).await;
        witness.see(&answer);
        answer
    }

    async fn answer(&self, mut request: HttpRequest, id: RequestId) -> S3Result<HttpResponse> {
        auth::check_lifetime(&request)?;
        auth::restore_headers(&mut request)?;
        self.verifier.restore_slash(&mut request).await;
        operations::read::ignore_unusable_range(&mut request);
        body::measure(&mut request).await?;
        body::Watch::attach(&mut request);
        request.extensions_mut().insert(id);
        let beginning = body::Beginning::attach(&mut request);
        let mut response = tokio::select! {
            response = self.service.call(request) => response.map_err(|_| s3_error!(InternalError))?,
            error = beginning.overdue() => return Err(error),
        };
        response.headers_mut().insert(s3s::header::X_AMZ_REQUEST_ID, headers::value(id)?);
        // s3s cannot answer a HEAD with 206.
        if response.status() == StatusCode::OK && response.headers().contains_key(CONTENT_RANGE) {
            *response.status_mut() = StatusCode::PARTIAL_CONTENT;
        }
        operations::read::unquote_etag(&mut response);
        body::escape_returns(&mut response);
        Ok(response)
    }
}

impl Handler for Gateway {
    fn handle(&self, request: HttpRequest) -> BoxFuture<'_, S3Result<HttpResponse>> {
        Box::pin(self.answer_on_record(request))
    }
}
