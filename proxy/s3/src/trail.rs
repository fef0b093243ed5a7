//! What a request leaves behind: its entries in the access log, and its counts.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use archistar_access_log::{Access, AccessLog};
use archistar_server::Client;
use http::{Method, StatusCode};
use s3s::header::X_AMZ_VERSION_ID;
use s3s::path::S3Path;
use s3s::{HttpRequest, HttpResponse, S3Error, S3Result};

use crate::call::RequestId;
use crate::headers::{body_bytes, text};
use crate::traffic::{Exchange, Traffic};

/// The accesses of one request, its own first. They are filled in as it is understood.
#[derive(Clone)]
pub struct Trail(Arc<Mutex<Vec<Access>>>);

impl Trail {
    /// Says what is asked, and by whom, once the signature has held.
    pub fn identify(&self, operation: &str, path: &S3Path, user: &str) {
        let own = &mut self.accesses()[0];
        own.operation = operation.to_owned().into();
        own.user = Some(user.into());
        own.bucket = path.get_bucket_name().map(Into::into);
        own.key = path.get_object_key().map(Into::into);
    }

    /// Adds another object that the request concerns. Without a status, it takes the request's.
    pub fn add(&self, access: Access) {
        self.accesses().push(access);
    }

    /// Gives the added objects statuses of their own, in order.
    pub fn settle(&self, statuses: impl Iterator<Item = StatusCode>) {
        for (access, status) in self.accesses().iter_mut().skip(1).zip(statuses) {
            access.status = Some(status.into());
        }
    }

    fn accesses(&self) -> MutexGuard<'_, Vec<Access>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Records a request when it is dropped, so that a client that hangs up is recorded too.
pub struct Witness<'a> {
    log: &'a AccessLog,
    traffic: &'a Traffic,
    trail: Trail,
    is_head: bool,
    exchange: Exchange,
}

impl<'a> Witness<'a> {
    pub fn attach(
        request: &mut HttpRequest,
        id: RequestId,
        log: &'a AccessLog,
        traffic: &'a Traffic,
    ) -> Self {
        let client = request.extensions().get().map(|&Client(address)| address);
        let own = Access { client, request: Some(id.0), ..Access::event("Unknown") };
        let trail = Trail(Arc::new(Mutex::new(vec![own])));
        request.extensions_mut().insert(trail.clone());
        let (began, received_bytes) = (Instant::now(), body_bytes(request.headers()));
        let exchange = Exchange { began, status: None, received_bytes, sent_bytes: 0 };
        Self { log, traffic, trail, is_head: request.method() == Method::HEAD, exchange }
    }

    pub fn see(mut self, answer: &S3Result<HttpResponse>) {
        self.exchange.status = Some(answer.as_ref().map_or_else(status_of, HttpResponse::status));
        if let Ok(response) = answer {
            let headers = response.headers();
            self.trail.accesses()[0].version = text(headers, X_AMZ_VERSION_ID).map(Into::into);
            self.exchange.sent_bytes = if self.is_head { 0 } else { body_bytes(headers) };
        }
    }
}

impl Drop for Witness<'_> {
    fn drop(&mut self) {
        let accesses = self.trail.accesses();
        let own = &accesses[0];
        self.traffic.count(&own.operation, &self.exchange);
        // Otherwise anyone could push the old entries out of the log.
        if own.user.is_none() {
            return;
        }
        for access in accesses.iter() {
            let status = access.status.or(self.exchange.status.map(Into::into));
            let (user, client, request) = (own.user.clone(), own.client, own.request);
            self.log.record(Access { user, client, request, status, ..access.clone() });
        }
    }
}

pub fn status_of(error: &S3Error) -> StatusCode {
    error.status_code().unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}
