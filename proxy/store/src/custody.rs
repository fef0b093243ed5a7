//! The node's part in audits and rebuilds: one POST that carries the requests of `wire`.

mod audit;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod rebuild;
mod recent;
mod share;

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use archistar_assurance::{Level, Randomness};
use archistar_audit::Node;
use archistar_audit::wire::{self, Request};
use archistar_backend::CALL_NAME;
use archistar_server::BODY_TIMEOUT;
use bytes::Bytes;
use futures::stream;
use http::{Extensions, HeaderMap, Method, Uri};
use s3s::auth::Credentials;
use s3s::dto::StreamingBlob;
use s3s::route::S3Route;
use s3s::{Body, S3Request, S3Response, S3Result, s3_error};
use serde::Serialize;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use self::audit::Audits;
use self::rebuild::Rebuilds;
use crate::folder::Folder;
use crate::rights::{Access, Rights};

/// How often a node that is still at work says so.
const SIGN_OF_LIFE: Duration = Duration::from_secs(10);

pub struct Custody {
    folder: Arc<Folder>,
    rights: Arc<Rights>,
    peers: Vec<Node>,
    randomness: Randomness,
    audits: Audits,
    rebuilds: Rebuilds,
}

impl Custody {
    pub fn route(
        folder: Arc<Folder>,
        rights: Arc<Rights>,
        peers: Vec<Node>,
        randomness: Randomness,
    ) -> impl S3Route {
        let (audits, rebuilds) = (Audits::new(), Rebuilds::new());
        Route(Arc::new(Self { folder, rights, peers, randomness, audits, rebuilds }))
    }

    async fn answer(&self, caller: &Credentials, request: &[u8]) -> Bytes {
        match wire::decode(request) {
            Err(why) => reply::<()>(Err(anyhow!(why))),
            Ok(Request::Recall(digest)) => reply(Ok(self.recall(digest))),
            Ok(Request::Seal { manifest, store }) => reply(self.seal(caller, manifest, store)),
            Ok(Request::Deal { terms, stores }) => reply(self.deal(caller, &terms, &stores)),
            Ok(Request::Challenge { terms, brought }) => {
                reply(self.challenge(caller, terms, brought).await)
            }
            Ok(Request::Peers(level)) => reply(Ok(self.peers_at(level))),
            Ok(Request::Split { order, store }) => reply(self.split(caller, order, store).await),
            Ok(Request::Part(id)) => reply(self.part(caller, id)),
            Ok(Request::Sum(id)) => reply(self.sum(caller, id).await),
            Ok(Request::Gather(order)) => reply(self.gather(caller, order).await),
            Ok(Request::Witness { order, challenge }) => {
                reply(self.witness(caller, order, challenge).await)
            }
            Ok(Request::Close { id, head, frames }) => {
                reply(self.close(caller, id, head, frames).await)
            }
        }
    }

    fn require(&self, caller: &Credentials, access: Access, name: &str) -> Result<()> {
        ensure!(self.rights.grants(caller, access, name), "the caller was not granted that prefix");
        Ok(())
    }

    fn peer(&self, store: u16) -> Result<&Node> {
        let peer = self.peers.iter().find(|peer| peer.id == store);
        peer.with_context(|| format!("this node has no peer with the id {store}"))
    }

    fn peers_at(&self, level: Level) -> Vec<u16> {
        self.peers.iter().filter(|peer| peer.is_reachable(level)).map(|peer| peer.id).collect()
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Folder) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.folder.clone();
        spawn_blocking(move || work(&folder)).await?
    }
}

fn reply<T: Serialize>(outcome: Result<T>) -> Bytes {
    wire::encode(&outcome.map_err(|error| format!("{error:#}")))
}

fn random_bytes(source: &Randomness, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    source.open()?.read_exact(&mut bytes)?;
    Ok(bytes)
}

struct Route(Arc<Custody>);

#[async_trait::async_trait]
impl S3Route for Route {
    fn is_match(&self, method: &Method, uri: &Uri, _: &HeaderMap, _: &mut Extensions) -> bool {
        method == Method::POST && uri.path().rsplit('/').next() == Some(CALL_NAME)
    }

    async fn call(&self, mut request: S3Request<Body>) -> S3Result<S3Response<Body>> {
        let caller = request.credentials.take().ok_or_else(|| s3_error!(AccessDenied))?;
        let message = timeout(BODY_TIMEOUT, request.input.store_all_limited(wire::MAX_BYTES)).await;
        let message = message.map_err(|_| s3_error!(RequestTimeout))?;
        let message = message.map_err(|_| s3_error!(IncompleteBody))?;
        let custody = self.0.clone();
        let work = tokio::spawn(async move { custody.answer(&caller, &message).await });
        let body = stream::try_unfold(Some(AbortOnDropHandle::new(work)), |work| async move {
            let Some(mut work) = work else { return io::Result::Ok(None) };
            Ok(Some(match timeout(SIGN_OF_LIFE, &mut work).await {
                Ok(reply) => (reply?, None),
                Err(_) => (Bytes::from_static(&[0]), Some(work)),
            }))
        });
        Ok(S3Response::new(StreamingBlob::wrap(body).into()))
    }
}
