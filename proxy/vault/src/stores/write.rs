//! Streams a file's shares to its stores.

use std::io;
use std::mem::replace;
use std::sync::Arc;
use std::time::Duration;

use archistar_assurance::Level;
use archistar_backend as backend;
use archistar_shares::{Encoder, Seal};
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::peer::within;
use super::quorum::{gather, gather_all};
use super::{Folder, Peer, SharedFile};
use crate::{Error, Result};

/// How far the fastest store may run ahead of the slowest.
const QUEUED_RECORDS: usize = 4;
/// The pad that should be left for the index entry, once its data is written.
const ENTRY_RESERVE_BYTES: u64 = backend::OVERHEAD_BYTES + 1000;
/// The slowest rate at which a store is expected to make a finished file durable.
const SYNC_BYTES_PER_MS: u64 = 20_000;

/// One share on its way to its store. Dropping it cancels the request.
pub struct Transfer {
    peer: Arc<Peer>,
    stall_limit: Duration,
    records: mpsc::Sender<Bytes>,
    request: AbortOnDropHandle<backend::Result<()>>,
}

impl Transfer {
    pub fn start(peer: &Arc<Peer>, level: Level, name: &str, bytes: u64) -> Self {
        let (records, mut queue) = mpsc::channel(QUEUED_RECORDS);
        let body = stream::poll_fn(move |context| queue.poll_recv(context)).map(Ok).boxed();
        let (target, name) = (peer.clone(), name.to_owned());
        let put = async move { target.backend(level)?.put(&name, bytes, body).await };
        let request = AbortOnDropHandle::new(tokio::spawn(put));
        Self { peer: peer.clone(), stall_limit: peer.tuning.stall_limit(level), records, request }
    }

    pub async fn send(self, record: Bytes) -> backend::Result<Self> {
        if within(self.stall_limit, async { Ok(self.records.send(record).await) }).await?.is_ok() {
            return Ok(self);
        }
        self.finish(0).await?;
        Err(backend::Error::Failed("it acknowledged a share that it had not received".into()))
    }

    /// Waits until the share, of this size, is durable.
    pub async fn finish(self, bytes: u64) -> backend::Result<Arc<Peer>> {
        drop(self.records);
        let reply = async {
            self.request.await.map_err(|error| backend::Error::Failed(error.to_string()))?
        };
        within(self.stall_limit + sync_time(bytes), reply).await?;
        Ok(self.peer)
    }
}

fn sync_time(bytes: u64) -> Duration {
    Duration::from_millis(bytes / SYNC_BYTES_PER_MS)
}

/// Each with the position of its share.
pub type Transfers = Vec<(usize, Transfer)>;

/// Makes the shares of one file.
pub trait Dealer: Send {
    /// Sends all records with [`Folder::send`].
    fn deal(
        self,
        folder: &Folder,
        transfers: &mut Transfers,
    ) -> impl Future<Output = Result<Seal>> + Send;
}

/// Data that is to be split, and its length.
pub struct Data<'a>(pub u64, pub BoxStream<'a, Result<Bytes>>);

impl<'a> Data<'a> {
    pub fn of(bytes: u64, body: impl Stream<Item = io::Result<Bytes>> + Send + 'a) -> Self {
        Self(bytes, exactly(bytes, body).boxed())
    }
}

impl Dealer for Data<'_> {
    /// The last records go out only once the body has ended well.
    async fn deal(self, folder: &Folder, transfers: &mut Transfers) -> Result<Seal> {
        let (Self(bytes, mut body), scheme) = (self, folder.policy().scheme);
        let mut random = folder.cluster.random()?;
        let mut encoder = Encoder::new(scheme, &mut random)?;
        let capacity = scheme.record_range(bytes, 0).end as usize;
        let mut records: Vec<_> = (0..scheme.n()).map(|_| Vec::with_capacity(capacity)).collect();
        while let Some(chunk) = body.try_next().await? {
            for data in chunk.chunks(scheme.stripe_bytes() as usize) {
                encoder.write(data, &mut random, &mut records)?;
                if !records[0].is_empty() {
                    folder.send(&mut records, capacity, transfers).await?;
                }
            }
        }
        let seal = encoder.finish(&mut random, &mut records)?;
        folder.send(&mut records, 0, transfers).await?;
        Ok(seal)
    }
}

impl Folder {
    /// Writes a file that an index entry will refer to. What a failure leaves behind is deleted.
    pub(super) async fn write_data(
        &self,
        name: String,
        peers: &[Arc<Peer>],
        bytes: u64,
        dealer: impl Dealer,
    ) -> Result<SharedFile> {
        let share_bytes =
            self.policy().scheme.share_bytes(bytes).saturating_add(ENTRY_RESERVE_BYTES);
        let _turn = match self.policy().level {
            Level::Its if !self.is_maintenance => {
                let limit = 2 * self.cluster.tuning.stall_limit(Level::Its);
                let busy =
                    |_| Error::NotEnoughKey("earlier uploads are using it; try again".into());
                Some(timeout(limit, self.cluster.padded_upload.lock()).await.map_err(busy)?)
            }
            _ => None,
        };
        let admitted = self.admit(peers, share_bytes).await?;
        let written = self.write_admitted(name.clone(), peers, &admitted, bytes, dealer).await;
        let written = written.map(|(file, _)| file);
        written.inspect_err(|_| admitted.iter().for_each(|peer| peer.delete_later(name.clone())))
    }

    /// The stores that are worth sending a share to. No pad is spent on one that does not answer.
    pub async fn admit(&self, peers: &[Arc<Peer>], share_bytes: u64) -> Result<Vec<Arc<Peer>>> {
        let (level, tuning) = (self.policy().level, &self.cluster.tuning);
        let quorum = self.policy().write_quorum.into();
        let answers = async |peer: Arc<Peer>| match level {
            Level::Its => peer.probe().await.map(|()| peer),
            Level::Computational => Ok(peer),
        };
        let probes = peers.iter().map(|peer| (peer.clone(), answers(peer.clone())));
        let present = gather(probes, quorum, tuning.patience).await?;
        let maintenance = self.is_maintenance;
        let demand = backend::Demand { send_bytes: share_bytes, receive_bytes: 0, maintenance };
        let has_key = async |peer: Arc<Peer>| peer.admit(level, demand).await.map(|()| peer);
        let admissions = present.into_iter().map(|peer| (peer.clone(), has_key(peer)));
        gather_all(admissions, quorum, self.patience()).await
    }

    /// Writes a share to each admitted store, and queues for healing those that did not arrive.
    /// Also returns whether all did.
    pub async fn write_admitted(
        &self,
        name: String,
        peers: &[Arc<Peer>],
        admitted: &[Arc<Peer>],
        bytes: u64,
        dealer: impl Dealer,
    ) -> Result<(SharedFile, bool)> {
        let (level, share_bytes) = (self.policy().level, self.policy().scheme.share_bytes(bytes));
        let among = |some: &[Arc<Peer>], peer| some.iter().any(|other| Arc::ptr_eq(other, peer));
        let mut transfers: Vec<_> = (peers.iter().enumerate())
            .filter(|(_, peer)| among(admitted, peer))
            .map(|(index, peer)| (index, Transfer::start(peer, level, &name, share_bytes)))
            .collect();
        let seal = dealer.deal(self, &mut transfers).await?;

        let replies = transfers.into_iter().map(|(_, t)| (t.peer.clone(), t.finish(share_bytes)));
        let patience = self.patience() + sync_time(share_bytes);
        let holders = gather_all(replies, self.policy().write_quorum.into(), patience).await?;
        let placement = peers.iter().cloned().map(Some).collect();
        let file = SharedFile { name, level, seal, bytes, peers: placement };
        for peer in peers.iter().filter(|peer| !among(&holders, peer)) {
            peer.restore_later(file.clone());
        }
        Ok((file, holders.len() == peers.len()))
    }

    /// Hands each transfer its record, and drops those that fail or hold the others up.
    pub(super) async fn send(
        &self,
        records: &mut [Vec<u8>],
        next_capacity: usize,
        transfers: &mut Transfers,
    ) -> Result<()> {
        let renew = |record: &mut Vec<u8>| replace(record, Vec::with_capacity(next_capacity));
        let mut sends = Vec::new();
        for (index, transfer) in transfers.drain(..) {
            let (peer, record) = (transfer.peer.clone(), Bytes::from(renew(&mut records[index])));
            if self.is_maintenance {
                peer.pace(record.len() as u64).await;
            }
            sends.push((peer, async move { Ok((index, transfer.send(record).await?)) }));
        }
        records.iter_mut().for_each(Vec::clear);
        *transfers = gather_all(sends, self.policy().write_quorum.into(), self.patience()).await?;
        Ok(())
    }

    /// A padded link may be waiting for key, and giving up on it costs more key later.
    fn patience(&self) -> Duration {
        match self.policy().level {
            Level::Computational => self.cluster.tuning.patience,
            Level::Its => self.cluster.tuning.timeout,
        }
    }
}

/// Fails unless `body` holds exactly `bytes` bytes.
pub fn exactly(
    bytes: u64,
    body: impl Stream<Item = io::Result<Bytes>>,
) -> impl Stream<Item = Result<Bytes>> {
    let mut due = bytes;
    let wrong_length = move || Error::Body(format!("the body is not {bytes} bytes long"));
    body.map(Some).chain(stream::iter([None])).map(move |chunk| match chunk {
        Some(chunk) => {
            let chunk = chunk.map_err(|error| Error::Body(error.to_string()))?;
            due = due.checked_sub(chunk.len() as u64).ok_or_else(wrong_length)?;
            Ok(chunk)
        }
        None if due == 0 => Ok(Bytes::new()),
        None => Err(wrong_length()),
    })
}
