//! A store in memory, which fails in the ways that real ones do.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};
use std::sync::Arc;
use std::time::Duration;

use archistar_backend::{Backend, Body, Demand, Error, Listed, Page, Result};
use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::watch;

const PAGE_FILES: usize = 1000;
const CHUNK_BYTES: usize = 50_000;

/// A store's files, by name.
pub type Files = BTreeMap<String, Bytes>;

/// One way to reach a store in memory.
#[derive(Default)]
pub struct MemoryStore {
    disk: Arc<Disk>,
    traffic: std::sync::Mutex<Traffic>,
    latency: Duration,
}

#[derive(Default)]
struct Disk {
    files: std::sync::Mutex<Files>,
    fault: watch::Sender<Fault>,
}

/// What is wrong with a store.
#[derive(Clone, Debug, Default)]
pub enum Fault {
    /// Nothing.
    #[default]
    None,
    /// It refuses every request.
    Down,
    /// It answers nothing until the fault is lifted.
    Hanging,
    /// It takes this long over each request.
    Slow(Duration),
    /// It breaks off each download after 100 kB.
    Resetting,
    /// It refuses to store.
    Full,
    /// It stores and deletes, but its replies to that are lost.
    LosingReplies,
    /// It lists these files, whatever it holds.
    Listing(Arc<Files>),
}

/// What has passed one way to a store, not counting headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Requests of any kind but admission.
    pub requests: u64,
    /// The bytes of the files that were put.
    pub sent_bytes: u64,
    /// The bytes of the files and ranges that were asked for.
    pub received_bytes: u64,
    /// Admission is refused to a transfer of more bytes than this.
    pub key_bytes: Option<u64>,
    /// How long that refusal takes.
    pub key_wait: Duration,
    /// Admission is refused once, each time that so many bytes have been received.
    pub stock_bytes: Option<u64>,
    /// `received_bytes` at the last such refusal.
    pub restocked_at_bytes: u64,
}

impl MemoryStore {
    /// Another way to the same store, which counts its own traffic.
    pub fn other_port(&self) -> Self {
        self.distant_port(Duration::ZERO)
    }

    /// Like [`Self::other_port`], where each request takes this long to arrive.
    pub fn distant_port(&self, latency: Duration) -> Self {
        Self { disk: self.disk.clone(), traffic: Default::default(), latency }
    }

    /// The files, to inspect or to tamper with.
    pub fn files(&self) -> std::sync::MutexGuard<'_, Files> {
        self.disk.files.lock().unwrap()
    }

    /// This way's counters and key.
    pub fn traffic(&self) -> std::sync::MutexGuard<'_, Traffic> {
        self.traffic.lock().unwrap()
    }

    /// Replaces the fault, on every way to the store.
    pub fn set_fault(&self, fault: Fault) {
        self.disk.fault.send_replace(fault);
    }

    async fn request(&self) -> Result<Fault> {
        self.traffic().requests += 1;
        self.reach().await
    }

    async fn reach(&self) -> Result<Fault> {
        let mut faults = self.disk.fault.subscribe();
        let fault = faults.wait_for(|fault| !matches!(fault, Fault::Hanging)).await;
        match fault.map_or(Fault::Down, |fault| fault.clone()) {
            Fault::Down => Err(Error::Failed("connection refused".into())),
            fault => Ok(fault),
        }
    }

    async fn answer(&self) -> Result<Fault> {
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        let fault = self.request().await?;
        if let Fault::Slow(delay) = fault {
            tokio::time::sleep(delay).await;
        }
        Ok(fault)
    }
}

fn reply(fault: &Fault) -> Result<()> {
    match fault {
        Fault::LosingReplies => Err(Error::Failed("connection reset".into())),
        _ => Ok(()),
    }
}

#[async_trait]
impl Backend for MemoryStore {
    async fn put(&self, name: &str, bytes: u64, body: Body) -> Result<()> {
        self.answer().await?;
        let file = body.try_collect::<Vec<_>>().await?.concat();
        self.traffic().sent_bytes += file.len() as u64;
        let fault = self.reach().await?;
        if file.len() as u64 != bytes || matches!(fault, Fault::Full) {
            return Err(Error::Failed("the file is cut short, or the disk is full".into()));
        }
        self.files().insert(name.to_owned(), file.into());
        reply(&fault)
    }

    async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Body> {
        let resets = matches!(self.answer().await?, Fault::Resetting);
        let file = self.files().get(name).cloned().ok_or(Error::NotFound)?;
        let Range { start, end } = range.unwrap_or(0..u64::MAX);
        let [start, end] = [start, end].map(|offset| offset.min(file.len() as u64) as usize);
        self.traffic().received_bytes += (end - start) as u64;
        let chunk = move |offset| match offset - start {
            100_000.. if resets => Err(Error::Failed("connection reset".into())),
            _ => Ok(file.slice(offset..end.min(offset + CHUNK_BYTES))),
        };
        Ok(stream::iter((start..end).step_by(CHUNK_BYTES).map(chunk)).boxed())
    }

    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Page> {
        let (fault, current) = (self.answer().await?, self.files());
        let files = if let Fault::Listing(stale) = &fault { stale } else { &*current };
        let from = after.map_or(Bound::Included(prefix), Bound::Excluded);
        let mut files = (files.range::<str, _>((from, Bound::Unbounded)))
            .take_while(|(name, _)| name.starts_with(prefix))
            .map(|(name, file)| Listed { name: name.clone(), bytes: file.len() as u64 });
        let page = files.by_ref().take(PAGE_FILES).collect();
        Ok(Page { files: page, truncated: files.next().is_some() })
    }

    async fn delete(&self, name: &str) -> Result<()> {
        let fault = self.answer().await?;
        self.files().remove(name);
        reply(&fault)
    }

    async fn admit(&self, demand: Demand) -> Result<()> {
        let Traffic { key_bytes, key_wait, stock_bytes, received_bytes, .. } = *self.traffic();
        let spent_bytes = received_bytes - self.traffic().restocked_at_bytes;
        if stock_bytes.is_some_and(|stock_bytes| spent_bytes > stock_bytes) {
            self.traffic().restocked_at_bytes = received_bytes;
            return Err(Error::NotEnoughKey("the link has run dry".into()));
        }
        match key_bytes {
            Some(key_bytes) if demand.send_bytes.max(demand.receive_bytes) > key_bytes => {
                tokio::time::sleep(key_wait).await;
                Err(Error::NotEnoughKey(format!("the link holds {key_bytes} bytes")))
            }
            _ => Ok(()),
        }
    }
}
