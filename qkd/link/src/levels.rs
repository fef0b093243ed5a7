//! How much key a link holds, how much its users wait for, and who gets it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use archistar_encryptor::{PAD_RECORD_BYTES, TAG_BYTES};
use archistar_keystore::{End, LOT_BYTES, PerEnd, Purpose};
use serde::{Deserialize, Serialize};

use crate::Settings;

/// How long admitted pad stays set aside if nobody draws it.
const PROMISE: Duration = Duration::from_secs(5);

/// A transfer that is about to start on a link's padded pipes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// Bytes towards the peer.
    pub send_bytes: u64,
    /// Bytes from the peer.
    pub receive_bytes: u64,
    /// Maintenance gives way to users, and leaves them half of a filled store.
    pub maintenance: bool,
}

/// Why a transfer is not admitted.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Refusal {
    /// The link is down.
    #[error("{0}")]
    Down(String),
    /// Key is short for now.
    #[error("{0}")]
    Short(String),
    /// Waiting will not help.
    #[error("{0}")]
    Never(String),
}

/// A request, in lots.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Need {
    pub lots: PerEnd<u64>,
    maintenance: bool,
}

impl Request {
    /// What it costs, seen from `end`: payload, tags, and the opening of a pipe.
    pub(crate) fn need(&self, end: End) -> Need {
        let lots = PerEnd::from_fn(|sender| {
            let bytes = if sender == end { self.send_bytes } else { self.receive_bytes };
            let tags = bytes.div_ceil(PAD_RECORD_BYTES as u64) * TAG_BYTES as u64;
            bytes.saturating_add(tags).div_ceil(LOT_BYTES as u64) + 1
        });
        Need { lots, maintenance: self.maintenance }
    }
}

/// Amounts are lots, by the end that sends with them.
pub(crate) struct Levels {
    /// Whether the two stores have been compared.
    pub agreed: bool,
    pub stock: PerEnd<u64>,
    /// Counts the times that the stock has grown.
    pub deposits: u64,
    /// What this end waits for.
    pub waiting: Vec<Need>,
    pub peer_wanted: PerEnd<u64>,
    promises: PerEnd<VecDeque<(Instant, u64)>>,
    fill: u64,
    capacity: u64,
}

impl Levels {
    pub fn new(settings: &Settings) -> Self {
        let (stock, waiting, peer_wanted, promises) = Default::default();
        let (fill, capacity) = (settings.fill_lots(), settings.capacity_lots());
        Self { agreed: false, deposits: 0, stock, waiting, peer_wanted, promises, fill, capacity }
    }

    /// Says whether anything changed.
    pub fn set_stock(&mut self, stock: PerEnd<u64>, agreed: bool) -> bool {
        let stock = if agreed { stock } else { PerEnd::default() };
        let changed = (self.stock, self.agreed) != (stock, agreed);
        self.deposits += u64::from(End::BOTH.iter().any(|&end| stock[end] > self.stock[end]));
        (self.stock, self.agreed) = (stock, agreed);
        changed
    }

    /// What the peer should know: waiters need their lots on top of those promised to others.
    pub fn wanted(&self) -> PerEnd<u64> {
        PerEnd::from_fn(|end| {
            match self.waiting.iter().map(|&need| self.takes(need, end)).sum::<u64>() {
                0 => 0,
                waiting => self.promised(end) + waiting,
            }
        })
    }

    /// Whether more key should be made.
    pub fn is_hungry(&self) -> bool {
        End::BOTH.iter().any(|&end| self.stock[end] < self.target(end))
    }

    /// Gives each new lot to the direction that is further from its target, while it has room.
    pub fn divide(&self, new_lots: u64) -> PerEnd<u64> {
        let (target, mut given) = (PerEnd::from_fn(|end| self.target(end)), PerEnd::default());
        for _ in 0..new_lots {
            let held = |end: End| self.stock[end] + given[end];
            let with_room = End::BOTH.into_iter().filter(|&end| held(end) < self.capacity);
            match with_room.max_by_key(|&end| target[end] as i64 - held(end) as i64) {
                Some(end) => given[end] += 1,
                None => break,
            }
        }
        given
    }

    /// The most lots that one transfer can get.
    pub fn largest_transfer(&self) -> u64 {
        self.capacity - Purpose::Pad.reserve_lots()
    }

    /// The pad that is neither reserved nor promised.
    pub fn free(&self, end: End) -> u64 {
        self.stock[end].saturating_sub(Purpose::Pad.reserve_lots() + self.promised(end))
    }

    /// The lots that must be made, for both directions together, before `need` fits.
    pub fn missing(&self, need: Need) -> u64 {
        let wanted = |end| Purpose::Pad.reserve_lots() + self.promised(end) + self.takes(need, end);
        End::BOTH.iter().map(|&end| wanted(end).saturating_sub(self.stock[end])).sum()
    }

    /// Sets the lots aside if they are free, and says whether it did.
    pub fn promise(&mut self, need: Need) -> bool {
        let yields = need.maintenance && self.waiting.iter().any(|other| !other.maintenance);
        let fits = !yields && End::BOTH.iter().all(|&end| self.free(end) >= self.takes(need, end));
        if fits {
            let lapses = Instant::now() + PROMISE;
            End::BOTH
                .into_iter()
                .for_each(|end| self.promises[end].push_back((lapses, need.lots[end])));
        }
        fits
    }

    /// Counts pad that was used against the oldest promises.
    pub fn redeem(&mut self, end: End, mut lots: u64) {
        while let Some((_, promised)) = self.promises[end].front_mut() {
            if *promised > lots {
                return *promised -= lots;
            }
            lots -= *promised;
            self.promises[end].pop_front();
        }
    }

    /// Says whether there were any.
    pub fn drop_lapsed_promises(&mut self) -> bool {
        let (now, before) = (Instant::now(), PerEnd::from_fn(|end| self.promises[end].len()));
        self.promises.0.iter_mut().for_each(|queue| queue.retain(|&(lapses, _)| lapses > now));
        before != PerEnd::from_fn(|end| self.promises[end].len())
    }

    /// The free lots that it takes to admit `need`.
    fn takes(&self, need: Need, end: End) -> u64 {
        let left_for_users = if need.maintenance { self.fill / 2 } else { 0 };
        (need.lots[end] + left_for_users).min(self.largest_transfer())
    }

    fn promised(&self, end: End) -> u64 {
        self.promises[end].iter().map(|&(_, lots)| lots).sum()
    }

    fn target(&self, end: End) -> u64 {
        let wanted = self.wanted()[end].saturating_add(self.peer_wanted[end]);
        wanted.saturating_add(Purpose::Pad.reserve_lots()).clamp(self.fill, self.capacity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LOT_BITS;

    /// Fills to 200 lots and holds 300, of which pad may use all but 48.
    fn levels(stock: [u64; 2]) -> Levels {
        let (fill_bits, capacity_bits) = (200 * LOT_BITS, 300 * LOT_BITS);
        let mut levels = Levels::new(&Settings { fill_bits, capacity_bits, ..Settings::default() });
        levels.set_stock(PerEnd(stock), true);
        levels
    }

    fn need(lots: u64, maintenance: bool) -> Need {
        Need { lots: PerEnd([lots, 1]), maintenance }
    }

    #[test]
    fn new_key_goes_where_it_is_needed_and_never_past_the_capacity() {
        assert_eq!(levels([100, 160]).divide(80), PerEnd([70, 10]));
        assert_eq!(levels([100, 160]).divide(900), PerEnd([200, 140]));

        let mut full = levels([200, 200]);
        assert!(!full.is_hungry());
        full.peer_wanted[End::Bob] = 222;
        assert!(full.is_hungry());
        assert_eq!(full.divide(70), PerEnd([0, 70]));
    }

    #[test]
    fn the_same_pad_is_not_promised_twice() {
        let mut levels = levels([200, 200]);
        assert!(levels.promise(need(100, false)));
        assert!(!levels.promise(need(53, false)));
        levels.set_stock(PerEnd([140, 200]), true);
        levels.redeem(End::Alice, 60);
        assert!(levels.promise(need(52, false)));
        assert_eq!(levels.free(End::Alice), 0);
    }

    #[test]
    fn maintenance_gives_way_to_users() {
        let mut levels = levels([200, 200]);
        assert!(!levels.promise(need(53, true)));
        assert_eq!([52, 53].map(|lots| levels.missing(need(lots, true))), [0, 1]);
        levels.waiting = vec![need(160, false)];
        assert!(!levels.promise(need(1, true)));
        levels.waiting = vec![need(53, true)];
        assert!(levels.is_hungry());
        assert!(levels.promise(need(52, true)));
    }
}
