//! The node's local HTTP port: status, metrics, health, and admission for the gateway.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use archistar_http::{Caller, Handler, Limits};
use archistar_ipsec::Tunnel;
use archistar_link::Refusal;
use archistar_offload_client::Offload;
use archistar_relay::Network;
use archistar_tls::Endpoint;
use axum::body::Body;
use axum::extract::{FromRequest, Path, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http_body_util::{BodyExt, Empty};
use hyper::body::{Bytes, Incoming};
use hyper::service::Service;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::time::timeout;

use crate::status::{RouteUse, Status, condition};
use crate::{Config, metrics};

const LIMITS: Limits = Limits { surplus: 64, ..Limits::DEFAULT };
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const STATUS_TIMEOUT: Duration = Duration::from_secs(10);

/// The parts of a running node.
#[derive(Clone)]
pub(crate) struct Node {
    pub network: Arc<Network>,
    pub endpoints: Vec<Endpoint>,
    pub ipsec: Vec<Arc<Tunnel>>,
    pub offload: Option<Arc<Offload>>,
    pub generation: u64,
}

impl Node {
    fn status(&self) -> Status {
        let Self { network, endpoints, ipsec, offload, generation } = self;
        let routes =
            network.routes().map(|(route, circuits)| RouteUse { route: route.clone(), circuits });
        Status {
            site: network.site().into(),
            generation: *generation,
            links: network.links().iter().map(|link| link.status()).collect(),
            routes: routes.collect(),
            ipsec: ipsec.iter().map(|tunnel| tunnel.status()).collect(),
            offload: offload.as_deref().map(Offload::status),
            certificates: endpoints.iter().flat_map(Endpoint::expiries).collect(),
        }
    }

    pub async fn serve(self, listener: TcpListener) {
        let router = Router::new()
            .route("/status", get(async |State(node): State<Node>| Json(node.status())))
            .route("/metrics", get(scrape))
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(readiness))
            .route("/admission/{store}", post(admit))
            .with_state(self);
        let routes = Arc::new(Routes(TowerToHyperService::new(router)));
        archistar_http::serve(listener, None, LIMITS, routes, pending::<()>()).await;
    }
}

struct Routes(TowerToHyperService<Router>);

impl Handler for Routes {
    type Body = Body;

    async fn handle(&self, request: hyper::Request<Incoming>, caller: &Caller) -> Response {
        // Only admissions wait, so a full port still shows its status.
        if caller.is_surplus && request.method() == Method::POST {
            let reason =
                format!("the node's admin port is at its {} connections", LIMITS.connections);
            return (StatusCode::SERVICE_UNAVAILABLE, reason).into_response();
        }
        let Ok(response) = self.0.call(request).await;
        response
    }
}

async fn scrape(State(node): State<Node>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::encode(node.status()))
}

async fn readiness(State(node): State<Node>) -> (StatusCode, String) {
    let Status { links, ipsec, .. } = node.status();
    let troubled = links.iter().filter(|link| !link.up || !link.has_key || link.alarm.is_some());
    let troubled = troubled.map(|link| format!("{}: {}\n", link.peer, condition(link)));
    let closed = ipsec.iter().filter(|tunnel| tunnel.key_age_s.is_none());
    match troubled.chain(closed.map(|tunnel| format!("{tunnel}\n"))).collect::<String>() {
        trouble if trouble.is_empty() => (StatusCode::OK, "ok\n".into()),
        trouble => (StatusCode::SERVICE_UNAVAILABLE, trouble),
    }
}

async fn admit(
    State(node): State<Node>,
    Path(store): Path<String>,
    request: hyper::Request<Body>,
) -> Response {
    let request = match timeout(BODY_TIMEOUT, Json::from_request(request, &())).await {
        Ok(Ok(Json(request))) => request,
        Ok(Err(malformed)) => return malformed.into_response(),
        Err(_) => return (StatusCode::REQUEST_TIMEOUT, "the body did not come").into_response(),
    };
    let answer = match node.network.admit(&store, request).await {
        Ok(()) => (StatusCode::NO_CONTENT, String::new()),
        Err(Refusal::Down(reason)) => (StatusCode::BAD_GATEWAY, reason),
        Err(Refusal::Short(reason)) => (StatusCode::SERVICE_UNAVAILABLE, reason),
        Err(Refusal::Never(reason)) => (StatusCode::PAYLOAD_TOO_LARGE, reason),
    };
    answer.into_response()
}

/// Asks the running node that has `config` for its state.
pub async fn fetch_status(config: &Config) -> anyhow::Result<Status> {
    let fetch = async {
        let client = Client::builder(TokioExecutor::new()).build_http::<Empty<Bytes>>();
        let response = client.get(format!("http://{}/status", config.admin).parse()?).await?;
        anyhow::Ok(serde_json::from_slice(&response.collect().await?.to_bytes())?)
    };
    let fetched = timeout(STATUS_TIMEOUT, fetch).await.map_err(Into::into).flatten();
    fetched.with_context(|| format!("no node answers at {}; is it running?", config.admin))
}
