//! Asking a storage node.

use std::sync::Arc;
use std::time::Duration;

use archistar_assurance::Level;
use archistar_backend::{self as backend, Backend, Demand, admit};
use futures::TryStreamExt;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::wire::{self, Request};

/// Far more than the pause between a working node's signs of life.
const STALL_LIMIT: Duration = Duration::from_secs(30);

/// A storage node, and a way to reach it at each level.
#[derive(Clone)]
pub struct Node {
    /// Its store's id.
    pub id: u16,
    /// What messages call it.
    pub name: String,
    /// For computational buckets, and for what is public.
    pub computational: Arc<dyn Backend>,
    /// For `its` buckets.
    pub its: Option<Arc<dyn Backend>>,
}

/// Why a node gave no usable reply.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{node}: {cause}")]
pub struct Error {
    /// The node's name.
    pub node: String,
    /// What happened.
    pub cause: backend::Error,
}

impl Node {
    /// Whether there is a way to it at this level.
    pub fn is_reachable(&self, level: Level) -> bool {
        level == Level::Computational || self.its.is_some()
    }

    /// Sends a request whose reply has about `reply_bytes`. Users' transfers get the pad first.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        level: Level,
        request: &Request,
        reply_bytes: usize,
    ) -> Result<T, Error> {
        let reply = self.exchange(level, request, reply_bytes as u64).await;
        let reply = reply.map_err(|cause| Error { node: self.name.clone(), cause })?;
        let reply = wire::decode::<Result<T, String>>(&reply).map_err(|why| self.failed(why))?;
        reply.map_err(|why| self.failed(format!("it answered {why:?}")))
    }

    /// An error that names this node.
    pub fn failed(&self, why: impl Into<String>) -> Error {
        Error { node: self.name.clone(), cause: backend::Error::Failed(why.into()) }
    }

    async fn exchange(
        &self,
        level: Level,
        request: &Request,
        reply_bytes: u64,
    ) -> backend::Result<Vec<u8>> {
        let failed = |why: &str| backend::Error::Failed(why.into());
        let late = |_| failed("no answer in time");
        let backend = match level {
            Level::Computational => &self.computational,
            Level::Its => self.its.as_ref().ok_or_else(|| failed("no its endpoint"))?,
        };
        let request = wire::encode(request);
        if level == Level::Its {
            let (send_bytes, receive_bytes) = (request.len() as u64, reply_bytes);
            admit(&**backend, Demand { send_bytes, receive_bytes, maintenance: true }).await?;
        }
        let mut body = timeout(STALL_LIMIT, backend.call(request)).await.map_err(late)??;
        let mut reply = Vec::new();
        while let Some(chunk) = timeout(STALL_LIMIT, body.try_next()).await.map_err(late)?? {
            let is_idle = |byte: &&u8| reply.is_empty() && **byte == 0;
            let idle = chunk.iter().take_while(is_idle).count();
            reply.extend_from_slice(&chunk[idle..]);
            if reply.len() > wire::MAX_BYTES {
                return Err(failed("its reply is too long"));
            }
        }
        Ok(reply)
    }
}
