//! What every request passes before its handler sees it.

use archistar_http::Caller;
use http::header::{CONNECTION, CONTENT_TYPE, EXPECT};
use http::{HeaderValue, Method, Request, StatusCode};
use hyper::body::{Body as _, Incoming};
use s3s::{Body, HttpResponse, S3Error, S3Result, s3_error};

use crate::{Client, Handler, LIMITS};

pub struct Front(pub Box<dyn Handler>);

impl archistar_http::Handler for Front {
    type Body = Body;

    async fn handle(&self, request: Request<Incoming>, caller: &Caller) -> HttpResponse {
        let expects_continue = request.headers().contains_key(EXPECT);
        let is_empty = request.body().is_end_stream();
        let answered = self.route(request, caller).await.or_else(S3Error::to_http_response);
        let mut response = answered.unwrap_or_else(|_| {
            let mut bare = HttpResponse::default();
            *bare.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
            bare
        });
        // No `100 Continue` precedes these answers, after which botocore misreads the next answer
        // on the same connection.
        if expects_continue && (is_empty || !response.status().is_success()) {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

impl Front {
    async fn route(
        &self,
        mut request: Request<Incoming>,
        caller: &Caller,
    ) -> S3Result<HttpResponse> {
        if caller.is_surplus {
            return Err(s3_error!(
                SlowDown,
                "the server is at its {} connections",
                LIMITS.connections
            ));
        }
        if request.method() == Method::GET && request.uri().path() == "/_health" {
            return Ok(HttpResponse::new(Body::from("ok\n".to_owned())));
        }
        if is_form(&request) {
            // s3s would hold the whole file in memory before it asks who sent it.
            return Err(s3_error!(
                NotImplemented,
                "uploads by HTML form are not implemented; use PUT"
            ));
        }
        request.extensions_mut().insert(Client(caller.address));
        self.0.handle(request.map(Body::from)).await
    }
}

fn is_form(request: &Request<Incoming>) -> bool {
    let is_form_data = |content_type: &HeaderValue| {
        content_type.as_bytes().to_ascii_lowercase().starts_with(b"multipart/form-data")
    };
    request.method() == Method::POST
        && request.headers().get_all(CONTENT_TYPE).iter().any(is_form_data)
}
