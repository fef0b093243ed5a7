//! What a link end tells its operator. Nothing here is secret.

use std::collections::VecDeque;

use archistar_keystore::Purpose;
use archistar_protocol::Ledger;
use serde::{Deserialize, Serialize};

use crate::config::LOT_BITS;

const RECENT_BLOCKS: usize = 64;

/// A link end's state, and its counts since the node started.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    /// The site at the other end.
    pub peer: String,
    /// The level and what it rests on, as in `its (OS randomness, emulated link)`.
    pub assurance: String,
    /// Whether the two ends are connected.
    pub up: bool,
    /// Whether it has the key to start or renew a cipher. A seed is enough only without a fibre.
    pub has_key: bool,
    /// Why the ends are not connected, or why they make or have no key.
    pub problem: Option<String>,
    /// Set while the fibre or the classical channel looks tampered with, or the tags keep failing.
    pub alarm: Option<String>,
    /// Whether any key came from emulated photons.
    pub emulated: bool,
    /// Whether the key store has taken computational key since its seed.
    pub computational_key: bool,
    /// The cipher that the ends agreed on.
    pub cipher: Option<archistar_encryptor::Suite>,
    /// Whether the two time taggers' clocks are matched.
    pub locked: bool,
    /// The last error rate measured.
    pub qber: Option<f64>,
    /// How many seconds of time tags were processed.
    pub link_seconds: f64,
    /// Secret bits per second of time tags, up to the last block.
    pub key_rate_bps: f64,
    /// Blocks that gave key.
    pub blocks: u64,
    /// Blocks that gave none.
    pub aborts: u64,
    /// Key that was made.
    pub distilled_bits: u64,
    /// Key destroyed because it was too old, or because only this end had it.
    pub discarded_bits: u64,
    /// Towards the peer.
    pub send: Direction,
    /// From the peer.
    pub receive: Direction,
    /// The last blocks, oldest first.
    pub recent: VecDeque<Block>,
}

/// The key of one direction.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Direction {
    /// In the store now.
    pub stock_bits: u64,
    /// Spent on authenticating the distillation.
    pub authentication_bits: u64,
    /// Spent on ciphers' keys.
    pub rekeying_bits: u64,
    /// Spent as one-time pad, tags included.
    pub pad_bits: u64,
}

/// One block's outcome.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "as in the block's ledger")]
pub struct Block {
    pub link_seconds: f64,
    pub qber: f64,
    pub sifted_bits: u64,
    pub leaked_bits: u64,
    pub secret_bits: u64,
}

impl Status {
    pub(crate) fn record(&mut self, ledger: &Ledger) {
        if self.recent.len() == RECENT_BLOCKS {
            self.recent.pop_front();
        }
        self.qber = Some(ledger.qber());
        self.recent.push_back(Block {
            link_seconds: self.link_seconds,
            qber: ledger.qber(),
            sifted_bits: ledger.sifted_bits,
            leaked_bits: ledger.leaked_bits(),
            secret_bits: ledger.secret_bits,
        });
    }

    pub(crate) fn count_new_key(&mut self, bytes: usize, emulated: bool) {
        self.blocks += 1;
        self.distilled_bits += 8 * bytes as u64;
        if self.link_seconds > 0.0 {
            self.key_rate_bps = self.distilled_bits as f64 / self.link_seconds;
        }
        self.emulated |= emulated;
        (self.problem, self.alarm) = (None, None);
    }
}

impl Direction {
    pub(crate) fn spend(&mut self, purpose: Purpose, lots: usize) {
        *match purpose {
            Purpose::Authentication => &mut self.authentication_bits,
            Purpose::Rekeying => &mut self.rekeying_bits,
            Purpose::Pad => &mut self.pad_bits,
        } += lots as u64 * LOT_BITS;
    }
}
