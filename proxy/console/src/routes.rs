//! The console's addresses. None of them changes the gateway.

use std::sync::Arc;
use std::time::Duration;

use archistar_access_log::{Access, AccessLog};
use archistar_server::Client;
use askama::Template;
use axum::body::HttpBody;
use axum::extract::{DefaultBodyLimit, Form, Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::middleware::{Next, from_fn, map_response};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use futures::future::OptionFuture;
use serde::Deserialize;

use crate::login::{Logins, Refusal};
use crate::metrics;
use crate::node::Node;
use crate::page::{Login, Overview};
use crate::storage::Recent;

const MAX_FORM_BYTES: usize = 4096;
/// Nobody, logged in or not, holds a connection for longer with one request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// The pages have no script, and load nothing from elsewhere.
const GUARDS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
         frame-ancestors 'none'; base-uri 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct Shared {
    pub logins: Logins,
    pub node: Option<Node>,
    pub storage: Recent,
    pub log: AccessLog,
}

#[derive(Deserialize)]
struct Credentials {
    name: String,
    password: String,
}

pub fn router(shared: Arc<Shared>) -> Router {
    let asset = |kind: &'static str, content: &'static str| {
        get(move || async move { ([(header::CONTENT_TYPE, kind)], content) })
    };
    Router::new()
        .route("/", get(overview))
        .route("/login", get(async || render(&Login { refusal: None })).post(log_in))
        .route("/logout", post(log_out))
        .route("/metrics", get(scrape))
        .route("/metrics/node", get(scrape_node))
        .route("/console.css", asset("text/css", include_str!("../assets/console.css")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
        .fallback(async || (StatusCode::NOT_FOUND, "no such page\n"))
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(from_fn(within_limits))
        .layer(map_response(async |response: Response| (GUARDS, response)))
        .with_state(shared)
}

async fn within_limits(request: Request, next: Next) -> Result<Response, StatusCode> {
    if request.body().size_hint().lower() > MAX_FORM_BYTES as u64 {
        return Err(StatusCode::PAYLOAD_TOO_LARGE);
    }
    tokio::time::timeout(REQUEST_TIMEOUT, next.run(request))
        .await
        .or(Err(StatusCode::REQUEST_TIMEOUT))
}

async fn overview(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    let Some(operator) = shared.logins.operator(&headers) else {
        return Redirect::to("/login").into_response();
    };
    let node = OptionFuture::from(shared.node.as_ref().map(Node::status));
    let (node, storage) = tokio::join!(node, shared.storage.get());
    render(&Overview::new(&operator, node, &storage, shared.log.health()))
}

async fn log_in(
    State(shared): State<Arc<Shared>>,
    Extension(Client(client)): Extension<Client>,
    Form(Credentials { name, password }): Form<Credentials>,
) -> Response {
    let (status, refusal) = match shared.logins.log_in(name.trim(), &password, client) {
        Ok(cookie) => {
            let (user, client) = (Some(name.trim().into()), Some(client));
            shared.log.room().await;
            shared.log.record(Access { user, client, ..Access::event("ConsoleLogin") });
            return ([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response();
        }
        Err(Refusal::Wrong) => (StatusCode::FORBIDDEN, "The name or the password is wrong."),
        Err(Refusal::TooManyAttempts) => {
            (StatusCode::TOO_MANY_REQUESTS, "Too many attempts. Try again in a minute.")
        }
    };
    (status, render(&Login { refusal: Some(refusal) })).into_response()
}

async fn log_out(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> impl IntoResponse {
    ([(header::SET_COOKIE, shared.logins.log_out(&headers))], Redirect::to("/login"))
}

async fn scrape(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    if !shared.logins.may_scrape(&headers) {
        return no_token();
    }
    let storage = shared.storage.get().await;
    metrics_page(metrics::encode(&shared, &storage))
}

/// The node's own port also sets key aside for whoever asks, so it stays on loopback.
async fn scrape_node(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    if !shared.logins.may_scrape(&headers) {
        return no_token();
    }
    match OptionFuture::from(shared.node.as_ref().map(|node| node.get("/metrics"))).await {
        Some(Ok(page)) => metrics_page(page),
        Some(Err(error)) => (StatusCode::BAD_GATEWAY, format!("{error:#}\n")).into_response(),
        None => (StatusCode::NOT_FOUND, "the console has no `node`\n").into_response(),
    }
}

fn metrics_page(page: impl IntoResponse) -> Response {
    ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], page).into_response()
}

fn no_token() -> Response {
    let why = "give the console's metrics_token as a bearer token\n";
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], why).into_response()
}

fn render(page: &impl Template) -> Response {
    Html(page.render().expect("the templates call nothing that fails")).into_response()
}
