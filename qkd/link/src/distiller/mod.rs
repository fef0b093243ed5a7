//! Makes a link's key from time tags, in one run of the distillation protocol after another.

mod run;
mod search;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, bail};
use archistar_bounded::at_most;
use archistar_encryptor::TAG_BYTES;
use archistar_keystore::{LOT_BYTES, LotId, PerEnd};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::Receiver;
use tokio::time::sleep;

use self::run::Run;
use crate::feed::Feed;
use crate::handshake::nonce;
use crate::session::{self, Session, SourceMessage};

const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);
/// The pause doubles this often, to about an hour, while pads are spent and no key comes of it.
const MAX_DOUBLINGS: u32 = 12;
const MAX_IDLE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    /// Ends the current run. The next begins when each end has sent one.
    Start(Start),
    Protocol(Bytes),
    Seal(Seal),
    /// The sender wants key, and has had neither tags nor messages for a while. If the receiver is
    /// idle too, each waits for the other. Silence would not show that: the peer may be computing.
    Idle,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Start {
    nonce: [u8; 16],
    /// Whether the sender has read from its source, and so may be ahead of the receiver.
    is_under_way: bool,
}

/// One end's Wegman-Carter tag on a block's transcript and on its terms. Bob's goes first.
#[derive(Serialize, Deserialize)]
pub(crate) struct Seal {
    pub terms: Terms,
    #[serde(deserialize_with = "at_most::<{ TAG_BYTES.div_ceil(LOT_BYTES) }, _, _>")]
    lots: Vec<LotId>,
    tag: [u8; TAG_BYTES],
}

/// How a block's key is stored. Were this not under the tag, an attacker could give both
/// directions the same pad. Alice's terms hold.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Terms {
    batch: u64,
    pub lots: PerEnd<u64>,
    emulated: bool,
}

/// What outlives a session.
pub(crate) struct Distiller {
    pub feed: Feed,
    emulated: bool,
    /// Pads spent since the last good block.
    fruitless_pads: u32,
    /// Runs given up since the last good block.
    failed_runs: u32,
    /// After this long without tags or messages, an end is idle.
    pub max_idle: Duration,
}

impl Distiller {
    pub async fn bind(address: SocketAddr) -> anyhow::Result<Self> {
        let feed = Feed::bind(address).await?;
        Ok(Self { feed, emulated: false, fruitless_pads: 0, failed_runs: 0, max_idle: MAX_IDLE })
    }

    /// Makes key for as long as the session lasts.
    pub async fn run(
        &mut self,
        session: &Session,
        mut inbox: Receiver<SourceMessage>,
    ) -> anyhow::Result<()> {
        let mut peer_start = None;
        loop {
            if let Some(doublings) = self.fruitless_pads.checked_sub(1) {
                sleep(PAUSE_AFTER_ERROR * (1 << doublings.min(MAX_DOUBLINGS))).await;
            }
            let own = Start { nonce: nonce()?, is_under_way: self.feed.is_under_way() };
            send(session, Message::Start(own));
            let peer = match peer_start {
                Some(start) => start,
                None => receive_start(&mut inbox).await?,
            };
            let nonces = PerEnd::from_fn(|end| if end == session.end() { own } else { peer }.nonce);
            // Both ends skip, or neither. Streams that both are unread start together as they are.
            let skips = own.is_under_way || peer.is_under_way;
            peer_start = match Run::new(session, self, nonces)?.run(&mut inbox, skips).await {
                Ok(peer_start) => peer_start,
                Err(error) => {
                    session.link.complain(&error);
                    sleep(PAUSE_AFTER_ERROR).await;
                    None
                }
            };
            session.link.report().locked = false;
        }
    }
}

fn send(session: &Session, message: Message) {
    session.send(session::Message::Source(SourceMessage::Distiller(message)));
}

/// Passes over what is left of the last run.
async fn receive_start(inbox: &mut Receiver<SourceMessage>) -> anyhow::Result<Start> {
    loop {
        if let Message::Start(start) = receive(inbox).await? {
            return Ok(start);
        }
    }
}

async fn receive(inbox: &mut Receiver<SourceMessage>) -> anyhow::Result<Message> {
    match inbox.recv().await.context("the session ended")? {
        SourceMessage::Distiller(message) => Ok(message),
        SourceMessage::Device(_) => {
            bail!("the peer takes key from a device, and this end does not")
        }
    }
}
