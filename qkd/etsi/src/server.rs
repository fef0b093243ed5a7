//! A site's HTTPS endpoint.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use archistar_http::{Caller, Handler, Limits};
use archistar_link::Site;
use archistar_relay::{Delivery, Network};
use archistar_tls::{Endpoint, Peer};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE};
use hyper::{Request, Response, StatusCode};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::net::TcpListener;
use tokio::time::{interval, timeout};
use tracing::warn;

use crate::Config;
use crate::courier::{Courier, Inbox, Pair, Purpose};
use crate::fault::Fault;
use crate::formats::{KeyIds, Secret};
use crate::keys::Keys;
use crate::mailbox::Mailbox;
use crate::streams::Streams;

const MAX_BODY_BYTES: usize = 64 << 10;
/// Longer than a link's usual wait for key, so that the answer can give the link's reason.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(45);
const EXPIRY_INTERVAL: Duration = Duration::from_secs(60);

/// A site's key management entity. It needs Tokio's multi-threaded runtime.
pub struct Kme {
    service: Arc<Service>,
    inbox: Inbox,
}

struct Service {
    tls: Endpoint,
    courier: Arc<Courier>,
    keys: Keys,
    streams: Streams,
}

impl Kme {
    /// Loads the certificates, and opens the file of waiting keys in the site's state folder.
    pub fn open(config: &Config, site: &Site, network: Arc<Network>) -> anyhow::Result<Self> {
        config.check()?;
        let tls = Endpoint::server(&config.tls)?;
        let path = site.state.join("applications.mailbox");
        let mailbox = Mailbox::open(&path, site.storage_key.clone(), config.settings);
        let mailbox = mailbox.with_context(|| path.display().to_string())?.into();
        let (courier, inbox) = Courier::new(config, network, site.randomness.clone());
        let courier = Arc::new(courier);
        let keys = Keys { courier: Arc::clone(&courier), mailbox };
        let streams = Streams::new(Arc::clone(&courier));
        Ok(Self { service: Arc::new(Service { tls, courier, keys, streams }), inbox })
    }

    /// Its TLS, whose certificates will expire.
    pub fn tls(&self) -> &Endpoint {
        &self.service.tls
    }

    /// A function that closes all streams, and destroys the keys that wait for applications.
    pub fn shredder(&self) -> impl Fn() -> anyhow::Result<()> + Send + Sync + use<> {
        let service = Arc::clone(&self.service);
        move || {
            service.streams.destroy();
            service.keys.destroy()
        }
    }

    /// Serves applications, and takes in what other sites send them. It never returns.
    pub async fn serve(self, listener: TcpListener) {
        let Self { service, mut inbox } = self;
        let receive = async {
            while let Some(delivery) = inbox.next().await {
                let received = service.receive(&delivery);
                delivery.receipt.send(received.map_err(|error| error.to_string())).ok();
            }
        };
        let (tls, handler) = (Some(service.tls.clone()), Arc::clone(&service));
        let answer =
            archistar_http::serve(listener, tls, Limits::DEFAULT, handler, pending::<()>());
        tokio::join!(receive, answer, service.expire());
    }
}

impl Handler for Service {
    type Body = Full<Bytes>;

    async fn handle(&self, request: Request<Incoming>, caller: &Caller) -> Response<Self::Body> {
        let answered = timeout(REQUEST_TIMEOUT, self.answer(caller.peer.as_ref(), request)).await;
        let too_slow = |_| Fault::unavailable("no key came in time; see the node's status");
        let (status, body) = match answered.map_err(too_slow).flatten() {
            Ok(body) => (StatusCode::OK, body),
            Err(fault) => (fault.status, json(fault)),
        };
        let response = Response::builder().status(status).header(CACHE_CONTROL, "no-store");
        let response = response.header(CONTENT_TYPE, "application/json");
        response.body(Bytes::from_owner(body).into()).expect("the headers are constants")
    }
}

impl Service {
    fn receive(&self, delivery: &Delivery) -> anyhow::Result<()> {
        let (pair, purpose, parcel) = self.courier.unpack(delivery)?;
        match purpose {
            Purpose::Keys { key_bytes } => self.keys.receive(&pair, key_bytes, &parcel),
            Purpose::Stream(signal) => self.streams.receive(pair, signal, &parcel),
        }
    }

    async fn expire(&self) {
        let mut ticks = interval(EXPIRY_INTERVAL);
        loop {
            ticks.tick().await;
            self.streams.expire();
            if let Err(error) = self.keys.expire() {
                warn!("cannot remove expired keys: {error:#}");
            }
        }
    }

    async fn answer(
        &self,
        peer: Option<&Peer>,
        request: Request<Incoming>,
    ) -> Result<Secret, Fault> {
        let (head, body) = request.into_parts();
        let body = read_body(body).await.map_err(|error| {
            Fault::bad_request(format!(
                "cannot read a body of up to {MAX_BODY_BYTES} bytes: {error}"
            ))
        })?;
        let caller = self.authenticate(peer)?;
        let (method, query) = (head.method.as_str(), head.uri.query().unwrap_or(""));
        let path: Vec<_> = head.uri.path().split('/').collect();
        match path[..] {
            ["", "api", "v1", "keys", other, name] => {
                let other = percent_decode_str(other).decode_utf8_lossy().into_owned();
                self.answer_014((method, name), caller, other, query, &body).await
            }
            ["", "api", "v1", "streams", name] => {
                self.answer_004((method, name), caller, &body).await
            }
            _ => Err(Fault::new(StatusCode::NOT_FOUND, "keys are at /api/v1/keys/{SAE_ID}/…")),
        }
    }

    async fn answer_014(
        &self,
        call: (&str, &str),
        caller: String,
        other: String,
        query: &str,
        body: &[u8],
    ) -> Result<Secret, Fault> {
        let (keys, inbound) = (&self.keys, Pair { from: other.clone(), to: caller.clone() });
        let outbound = Pair { from: caller, to: other };
        match call {
            ("GET" | "POST", "status") => keys.status(outbound).map(json),
            ("GET", "enc_keys") => keys.enc_keys(outbound, from_query(query)?).await.map(json),
            ("POST", "enc_keys") => keys.enc_keys(outbound, from_body(body)?).await.map(json),
            ("GET", "dec_keys") => {
                keys.dec_keys(inbound, KeyIds { ids: vec![from_query(query)?] }).map(json)
            }
            ("POST", "dec_keys") => keys.dec_keys(inbound, from_body(body)?).map(json),
            (_, "status" | "enc_keys" | "dec_keys") => {
                Err(Fault::new(StatusCode::METHOD_NOT_ALLOWED, "use GET or POST"))
            }
            _ => Err(Fault::new(StatusCode::NOT_FOUND, "use status, enc_keys or dec_keys")),
        }
    }

    async fn answer_004(
        &self,
        call: (&str, &str),
        caller: String,
        body: &[u8],
    ) -> Result<Secret, Fault> {
        let answer = match call {
            ("POST", "open_connect") => self.streams.open_connect(caller, from_body(body)?).await,
            ("POST", "get_key") => self.streams.get_key(caller, from_body(body)?).await,
            ("POST", "close") => self.streams.close(caller, from_body(body)?),
            _ => Err(Fault::new(StatusCode::NOT_FOUND, "POST to open_connect, get_key or close")),
        };
        answer.map(json)
    }

    fn authenticate(&self, peer: Option<&Peer>) -> Result<String, Fault> {
        let peer = peer.ok_or_else(|| Fault::unauthorized("the client showed no certificate"))?;
        let (name, site) =
            (self.tls.identify(peer).map_err(Fault::unauthorized)?, self.courier.site());
        if !self.courier.is_at(&name, site) {
            return Err(Fault::unauthorized(format!("{name:?} is no application of {site}")));
        }
        Ok(name)
    }
}

async fn read_body(body: Incoming) -> anyhow::Result<Bytes> {
    ensure!(body.size_hint().lower() <= MAX_BODY_BYTES as u64, "length limit exceeded");
    let collected = Limited::new(body, MAX_BODY_BYTES).collect().await;
    Ok(collected.map_err(anyhow::Error::from_boxed)?.to_bytes())
}

fn from_query<T: DeserializeOwned>(query: &str) -> Result<T, Fault> {
    serde_urlencoded::from_str(query)
        .map_err(|error| Fault::bad_request(format!("the query is malformed: {error}")))
}

/// The standard lets a request whose items are all optional be empty.
fn from_body<T: DeserializeOwned>(body: &[u8]) -> Result<T, Fault> {
    let object =
        serde_json::from_slice::<serde_json::Map<_, _>>(if body.is_empty() { b"{}" } else { body });
    object
        .and_then(T::deserialize)
        .map_err(|error| Fault::bad_request(format!("the body is malformed: {error}")))
}

fn json(content: impl Serialize) -> Secret {
    serde_json::to_vec(&content).expect("plain data").into()
}
