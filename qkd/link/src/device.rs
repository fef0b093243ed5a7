//! Key from another vendor's QKD equipment: Alice fetches it, and tells Bob its names.

use std::time::Duration;

use anyhow::{bail, ensure};
use archistar_bounded::at_most;
use archistar_encryptor::{TAG_BYTES, VouchedKey};
use archistar_keystore::{Batch, End, LOT_BYTES, PerEnd};
use archistar_service::now_unix_s;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::Receiver;
use tokio::time::{sleep, timeout};
use zeroize::Zeroizing;

use crate::session::{Message, Session, SourceMessage};

const BATCH_LOTS: usize = 64;
/// Twice what a batch takes of keys of one byte.
const MAX_KEYS: usize = 2 * BATCH_LOTS * LOT_BYTES;
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const STORE_TIMEOUT: Duration = Duration::from_secs(30);

/// A QKD device's key delivery, as ETSI GS QKD 014 shapes it.
#[async_trait]
pub trait Device: Send + Sync {
    /// New keys of at least `bytes` in all.
    async fn new_keys(&self, bytes: usize) -> anyhow::Result<Vec<DeviceKey>>;
    /// The keys with these ids, in this order, which the other end got as new keys.
    async fn named_keys(&self, ids: &[String]) -> anyhow::Result<Vec<DeviceKey>>;
}

/// A key as a device delivers it.
pub struct DeviceKey {
    /// Its name at both ends.
    pub id: String,
    /// Its bytes.
    pub key: Zeroizing<Vec<u8>>,
}

/// The batch's id, and its lots for each direction.
type Terms = (u64, PerEnd<u64>);

#[derive(Serialize, Deserialize)]
pub(crate) struct Delivery {
    #[serde(deserialize_with = "at_most::<MAX_KEYS, _, _>")]
    ids: Vec<String>,
    terms: Terms,
    /// Shows Bob, against any attacker, that he has Alice's key and her division of it.
    tag: [u8; TAG_BYTES],
}

impl Delivery {
    /// The memory that its ids hold.
    pub fn bytes(&self) -> usize {
        self.ids.iter().map(|id| size_of::<String>() + id.len()).sum()
    }
}

pub(crate) async fn run(
    session: &Session,
    device: &dyn Device,
    mut inbox: Receiver<SourceMessage>,
) -> anyhow::Result<()> {
    loop {
        let outcome = match session.end() {
            End::Alice => fetch(session, device).await,
            End::Bob => match inbox.recv().await {
                Some(SourceMessage::Device(delivery)) => follow(session, device, delivery).await,
                _ => bail!("this end takes key from a device, and the peer does not"),
            },
        };
        if let Err(error) = outcome {
            session.link.complain(&error.context("the QKD device"));
            sleep(RETRY_PAUSE).await;
        }
    }
}

async fn fetch(session: &Session, device: &dyn Device) -> anyhow::Result<()> {
    let mut levels = session.levels.subscribe();
    levels.wait_for(|now| now.is_hungry()).await?;
    let keys = device.new_keys(VouchedKey::COST_BYTES + BATCH_LOTS * LOT_BYTES).await?;
    let bytes: usize = keys.iter().map(|key| key.key.len()).sum();
    let new_lots = bytes.saturating_sub(VouchedKey::COST_BYTES) / LOT_BYTES;
    let terms = (getrandom::u64()?, levels.borrow().divide(new_lots as u64));
    let key = join(session, &keys, terms)?;
    let ids = keys.into_iter().map(|key| key.id).collect();
    let delivery = Delivery { ids, terms, tag: key.tag() };
    session.send(Message::Source(SourceMessage::Device(delivery)));

    let before = levels.borrow().deposits;
    offer(session, key, terms)?;
    let stored = timeout(STORE_TIMEOUT, levels.wait_for(|now| now.deposits > before)).await;
    ensure!(stored.is_ok(), "the peer did not get the same key from its device");
    Ok(())
}

async fn follow(session: &Session, device: &dyn Device, delivery: Delivery) -> anyhow::Result<()> {
    let key = join(session, &device.named_keys(&delivery.ids).await?, delivery.terms)?;
    ensure!(key.matches(&delivery.tag), "the two ends got different keys");
    offer(session, key, delivery.terms)
}

fn join(session: &Session, keys: &[DeviceKey], terms: Terms) -> anyhow::Result<VouchedKey> {
    let all = Zeroizing::new(keys.iter().map(|key| &key.key[..]).collect::<Vec<_>>().concat());
    Ok(VouchedKey::new(&all, &session.vouched_terms(&terms)?)?)
}

fn offer(session: &Session, vouched: VouchedKey, (id, lots): Terms) -> anyhow::Result<()> {
    session.link.report().count_new_key(vouched.key.len(), false);
    let batch = Batch { id, key: vouched.key, lots, emulated: false, computational: false };
    session.with_account(|account, store| account.offer(store, batch, now_unix_s()))
}
