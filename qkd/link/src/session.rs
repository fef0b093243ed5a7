//! The one connection on which two ends make key and account for it.

#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod queue;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use archistar_assurance::Level;
use archistar_encryptor::{Pipe, Secret, Suite, frame, hybrid};
use archistar_keystore::{Account, Credentials, End, KeyStore, Lot, PerEnd, Ticket};
use archistar_service::now_unix_s;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, WriteHalf};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{block_in_place, spawn_blocking};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use self::queue::Queue;
use crate::handshake::{Caller, Kind, Negotiation, OPEN_TIMEOUT, Offer, Opened, Tls};
use crate::levels::Levels;
use crate::rekeying::{Rekey, Rekeying};
use crate::{Hop, LOT_BITS, Link, Source, device, distiller, lock};

const MAX_MESSAGE_BYTES: usize = archistar_protocol::MAX_MESSAGE_BYTES + 1024;
const HEARTBEAT: Duration = Duration::from_secs(1);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize)]
struct Greeting {
    unit: [u8; 16],
    suite: Suite,
    public_key: hybrid::PublicKey,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    Heartbeat,
    Account(archistar_keystore::Message),
    /// The lots that users at the sender's end wait for.
    Wanted(PerEnd<u64>),
    Rekey(Rekey),
    Source(SourceMessage),
}

/// For whatever makes the link's key.
#[derive(Serialize, Deserialize)]
pub(crate) enum SourceMessage {
    Distiller(distiller::Message),
    Device(device::Delivery),
}

impl SourceMessage {
    /// The memory that it holds, unless that is always small.
    fn bytes(&self) -> usize {
        match self {
            Self::Distiller(distiller::Message::Protocol(frame)) => frame.len(),
            Self::Distiller(_) => 0,
            Self::Device(delivery) => delivery.bytes(),
        }
    }
}

pub(crate) struct Session {
    pub link: Arc<Link>,
    pub closed: CancellationToken,
    /// Keys the pipes' handshakes, which ties them to this session.
    pub secret: Secret,
    pub levels: watch::Sender<Levels>,
    pub rekeying: Rekeying,
    pub leases: Mutex<HashMap<Ticket, oneshot::Sender<Vec<Lot>>>>,
    /// Pad that was leased ahead, so that small records do not each wait for two disks.
    pub spare_pad: tokio::sync::Mutex<VecDeque<Lot>>,
    negotiation: Negotiation,
    suite: Suite,
    account: Mutex<Account>,
    outbox: Queue<Message>,
}

impl Session {
    /// Opens a session as Alice, and runs it to its end.
    pub async fn dial(link: &Arc<Link>) -> anyhow::Result<()> {
        let open = async {
            let credentials = link.store().credentials()?;
            let (address, key) = (&link.config.address, &credentials.outer_key);
            let kind = Kind::Session { seed_number: credentials.seed_number };
            let opened = Offer::new(&link.site.name, kind)?.dial(address, key).await?;
            Self::start(link, opened, &credentials).await
        };
        timeout(OPEN_TIMEOUT, open).await.context("the peer does not answer")??.await
    }

    /// Opens a session as Bob, and leaves it running.
    pub async fn answer(link: &Arc<Link>, caller: Caller, seed_number: u32) -> anyhow::Result<()> {
        let (site, credentials) = (&link.site.name, link.store().credentials());
        let credentials = match credentials {
            Ok(_) if link.config.end != End::Bob => Err(format!("{site} is Alice too")),
            Ok(own) if own.seed_number == seed_number => Ok(own),
            Ok(own) => Err(format!(
                "{site} has seed {} and its peer seed {seed_number}; give both the newer one",
                own.seed_number
            )),
            Err(error) => Err(error.to_string()),
        };
        let credentials = match credentials {
            Ok(credentials) => credentials,
            Err(reason) => return caller.refuse(reason).await,
        };
        let opened = caller.welcome(&credentials.outer_key).await?;
        let (running, link) = (Self::start(link, opened, &credentials).await?, Arc::clone(link));
        tokio::spawn(async move { running.await.inspect_err(|error| link.complain(error)) });
        Ok(())
    }

    /// Greets the peer and replaces any older session. The returned future does the work.
    async fn start(
        link: &Arc<Link>,
        opened: Opened,
        credentials: &Credentials,
    ) -> anyhow::Result<impl Future<Output = anyhow::Result<()>> + use<>> {
        let negotiation = opened.negotiation.clone();
        let mut tls = opened.secure().await?;
        let (private_key, public_key) = block_in_place(hybrid::generate);
        let suite = link.config.settings.cipher.unwrap_or_else(Suite::fastest);
        frame::write(&mut tls, &Greeting { unit: credentials.unit, suite, public_key }).await?;
        let peer: Greeting = frame::read(&mut tls, MAX_MESSAGE_BYTES).await?;
        let enrolled = block_in_place(|| {
            let mut store = link.store();
            // A peer that has shown only the old seed must not take the new one's single place.
            ensure!(store.seed_number()? == Some(credentials.seed_number), "a new seed came");
            Ok(store.enrol_peer(peer.unit)?)
        });
        frame::write(&mut tls, &enrolled.as_ref().map_err(ToString::to_string)).await?;
        enrolled?;
        let verdict: Result<(), String> = frame::read(&mut tls, MAX_MESSAGE_BYTES).await?;
        verdict.map_err(|reason| anyhow!("the peer refuses: {reason}"))?;

        let mut secret = Secret::default();
        tls.ssl().export_keying_material(&mut *secret, "EXPORTER-archistar-pipes", None)?;
        let (outbox, outgoing) = Queue::new(&link.config.settings);
        // All that was in store, and as much again that was made while it travelled.
        let max_unclaimed = 2 * link.config.settings.capacity_lots() as usize;
        let store = link.store();
        ensure!(store.credentials()?.seed_number == credentials.seed_number, "a new seed came");
        let session = Arc::new(Self {
            link: Arc::clone(link),
            closed: CancellationToken::new(),
            secret,
            levels: watch::Sender::new(Levels::new(&link.config.settings)),
            rekeying: Rekeying::new(private_key, peer.public_key),
            leases: Mutex::default(),
            spare_pad: tokio::sync::Mutex::default(),
            negotiation,
            suite: suite.min(peer.suite),
            account: Account::open(link.config.end, &store, max_unclaimed)?.into(),
            outbox,
        });
        if let Some(older) = lock(&link.session).replace(Arc::clone(&session)) {
            older.closed.cancel();
        }
        Ok(session.run(tls, outgoing))
    }

    async fn run(
        self: Arc<Self>,
        tls: Tls,
        outgoing: mpsc::Receiver<Message>,
    ) -> anyhow::Result<()> {
        let _close_on_exit = self.closed.clone().drop_guard();
        // The account's opening message must be the first.
        self.with_account(|_, _| Ok(()))?;
        info!(peer = self.link.peer(), "link up");
        {
            let mut status = self.link.report();
            (status.problem, status.cipher) = (None, Some(self.suite));
        }
        let (reader, writer) = tokio::io::split(tls);
        let (to_source, source_inbox) = Queue::new(&self.link.config.settings);
        let ended = tokio::select! {
            ended = self.read(reader, to_source) => ended,
            ended = self.write(writer, outgoing) => ended,
            ended = self.keep_house() => ended,
            ended = self.make_key(source_inbox) => ended,
            () = self.closed.cancelled() => Ok(()),
        };
        // Its leased key must not linger in memory while the link is down.
        lock(&self.link.session).take_if(|current| Arc::ptr_eq(current, &self));
        self.link.report().locked = false;
        ended.context("link down")
    }

    async fn read(
        &self,
        mut reader: impl AsyncRead + Unpin,
        to_source: Queue<SourceMessage>,
    ) -> anyhow::Result<()> {
        loop {
            let message = timeout(SILENCE_TIMEOUT, frame::read(&mut reader, MAX_MESSAGE_BYTES));
            match message.await.context("the peer fell silent")?? {
                Message::Heartbeat => {}
                Message::Account(message) => self.settle(message)?,
                Message::Wanted(lots) => self.levels.send_modify(|now| now.peer_wanted = lots),
                Message::Rekey(rekey) => self.follow_rekey(&rekey)?,
                Message::Source(message) => {
                    ensure!(to_source.offer(message.bytes(), message), "the peer sends too much");
                }
            }
        }
    }

    async fn write(
        &self,
        mut writer: WriteHalf<Tls>,
        mut outgoing: mpsc::Receiver<Message>,
    ) -> anyhow::Result<()> {
        let (mut levels, mut told) = (self.levels.subscribe(), PerEnd::default());
        loop {
            let message = tokio::select! {
                Some(message) = outgoing.recv() => message,
                Ok(wanted) = async {
                    levels.wait_for(|now| now.wanted() != told).await.map(|now| now.wanted())
                } => {
                    told = wanted;
                    Message::Wanted(wanted)
                }
                () = sleep(HEARTBEAT) => Message::Heartbeat,
            };
            frame::write(&mut writer, &message).await?;
        }
    }

    /// Lets promises lapse, and old key expire.
    async fn keep_house(&self) -> anyhow::Result<()> {
        let max_age_s = self.link.config.settings.max_key_age_s;
        loop {
            sleep(HEARTBEAT).await;
            self.levels.send_if_modified(Levels::drop_lapsed_promises);
            let made_before_s = now_unix_s().saturating_sub_unsigned(max_age_s);
            let expired =
                self.with_account(|account, store| account.expire(store, made_before_s))?;
            self.link.report().discarded_bits += expired * LOT_BITS;
        }
    }

    async fn make_key(
        self: &Arc<Self>,
        mut inbox: mpsc::Receiver<SourceMessage>,
    ) -> anyhow::Result<()> {
        self.levels.subscribe().wait_for(|now| now.agreed).await?;
        if let Source::Device(device) = &self.link.config.source {
            return device::run(self, &**device, inbox).await;
        }
        let (session, runtime) = (Arc::clone(self), Handle::current());
        // Distilling computes for long stretches, so it gets a thread of its own.
        let work = move || {
            let distil = async {
                match &session.link.distiller {
                    Some(distiller) => distiller.lock().await.run(&session, inbox).await,
                    None => match inbox.recv().await {
                        Some(_) => bail!("the peer expects a fibre, and this end has none"),
                        None => Ok(()),
                    },
                }
            };
            runtime.block_on(session.closed.run_until_cancelled(distil)).unwrap_or(Ok(()))
        };
        spawn_blocking(work).await?
    }

    fn settle(&self, message: archistar_keystore::Message) -> anyhow::Result<()> {
        let (leased, stray_lots) = self.with_account(|account, store| {
            let was_agreed = account.stray_lots().is_some();
            let leased = account.receive(store, message, now_unix_s())?;
            Ok((leased, account.stray_lots().filter(|&lots| !was_agreed && lots > 0)))
        })?;
        if let Some(bits) = stray_lots.map(|lots| lots * LOT_BITS) {
            let peer = self.link.peer();
            warn!(peer, bits, "dropped key that the peer lacks: a crash, or a restored backup");
            self.link.report().discarded_bits += bits;
        }
        if let Some((ticket, lots)) = leased
            && let Some(waiter) = lock(&self.leases).remove(&ticket)
        {
            // If the waiter has gone, the lots are wasted, never put back.
            let _ = waiter.send(lots);
        }
        Ok(())
    }

    /// Works on the account, and sends its messages in the order in which it made them.
    pub fn with_account<T>(
        &self,
        work: impl FnOnce(&mut Account, &mut KeyStore) -> Result<T, archistar_keystore::Error>,
    ) -> anyhow::Result<T> {
        block_in_place(|| {
            let (mut store, mut account) = (self.link.store(), lock(&self.account));
            ensure!(!self.closed.is_cancelled(), "{} is down", self.link.name());
            let result = work(&mut account, &mut store);
            while let Some(message) = account.next_message() {
                self.send(Message::Account(message));
            }
            let agreed = account.stray_lots().is_some();
            self.levels.send_if_modified(|now| now.set_stock(store.stock(), agreed));
            Ok(result?)
        })
    }

    pub fn send(&self, message: Message) {
        let bytes = if let Message::Source(message) = &message { message.bytes() } else { 0 };
        if !self.outbox.offer(bytes, message) {
            self.closed.cancel();
        }
    }

    /// What the Wegman-Carter tag on new key covers besides. With the negotiation among it, not even
    /// an attacker who has broken the outer layer can make the ends fall back to an older version.
    pub fn vouched_terms(&self, terms: &impl Serialize) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(&(&self.negotiation, terms))
    }

    pub fn end(&self) -> End {
        self.link.config.end
    }

    pub async fn hop(self: &Arc<Self>, opened: Opened, level: Level) -> anyhow::Result<Hop> {
        let pipe = match level {
            Level::Its => Pipe::padded(opened.secure().await?, self.clone()),
            Level::Computational => {
                let (reader, writer) = opened.stream.into_split();
                Pipe::ciphered(reader, writer, self.clone(), self.suite, &opened.secret)?
            }
        };
        Ok(Hop { pipe, level, closed: self.closed.clone() })
    }
}
