//! Handing out a session's key: admission, leases and claims.

use std::io;

use anyhow::{Context, bail};
use archistar_encryptor::Pads;
use archistar_keystore::{LOT_BYTES, Lot, LotId, Purpose};
use async_trait::async_trait;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use crate::levels::{Levels, Need, Refusal, Request};
use crate::session::Session;
use crate::{LOT_BITS, lock};

/// Pad is leased at least this many lots at a time, to spare the disks.
const LEASE_AHEAD_LOTS: usize = 16;

/// Counts as demand for new key while it lives.
struct Waiter<'a> {
    levels: &'a watch::Sender<Levels>,
    need: Need,
}

impl<'a> Waiter<'a> {
    fn new(levels: &'a watch::Sender<Levels>, need: Need) -> Self {
        levels.send_modify(|now| now.waiting.push(need));
        Self { levels, need }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.levels.send_modify(|now| {
            let place = now.waiting.iter().position(|need| *need == self.need);
            now.waiting.swap_remove(place.expect("a waiter is listed"));
        });
    }
}

impl Session {
    pub async fn admit(&self, request: Request) -> Result<(), Refusal> {
        let (need, link) = (request.need(self.end()), self.link.name());
        let largest = self.levels.borrow().largest_transfer();
        if need.lots.0.iter().any(|&lots| lots > largest) {
            return Err(Refusal::Never(format!(
                "not enough key: {} bytes of one-time pad are needed, and {link} holds at most {}; \
                 use a computational bucket, or raise the link's capacity_bits",
                request.send_bytes.max(request.receive_bytes),
                largest * LOT_BYTES as u64
            )));
        }
        let admitted = async {
            let (mut changes, mut waiter) = (self.levels.subscribe(), None);
            while !self.levels.send_if_modified(|now| now.promise(need)) {
                waiter.get_or_insert_with(|| Waiter::new(&self.levels, need));
                changes.changed().await.expect("the session holds the sender");
            }
        };
        let waited = timeout(self.link.key_wait(), admitted);
        match self.closed.run_until_cancelled(waited).await {
            Some(Ok(())) => Ok(()),
            Some(Err(_)) if request.maintenance => Err(Refusal::Short(format!(
                "{} ({} bits are missing; audits, repairs and renewals give way to users, and \
                 leave half of fill_bits to them)",
                self.shortage(),
                self.levels.borrow().missing(need) * LOT_BITS
            ))),
            Some(Err(_)) => Err(Refusal::Short(self.shortage())),
            None => Err(Refusal::Down(format!("{link} is down"))),
        }
    }

    /// Between `least` and `most` lots to send with, once both ends have durably spent them.
    async fn lease(&self, purpose: Purpose, least: usize, most: usize) -> anyhow::Result<Vec<Lot>> {
        let (end, mut lots) = (self.end(), Vec::new());
        let leased = async {
            while lots.len() < least {
                let (answer, answered) = oneshot::channel();
                let ticket = self.with_account(|account, store| {
                    let ticket = account.lease(store, purpose, (most - lots.len()) as u64)?;
                    Ok(ticket.inspect(|&ticket| drop(lock(&self.leases).insert(ticket, answer))))
                })?;
                if ticket.is_some() {
                    lots.extend(answered.await?);
                } else if purpose == Purpose::Authentication {
                    bail!("the authentication key has run out; reseed the link");
                } else {
                    let has_spare = |now: &Levels| now.stock[end] > purpose.reserve_lots();
                    self.levels.subscribe().wait_for(has_spare).await?;
                }
            }
            Ok(())
        };
        let waited = timeout(self.link.key_wait(), leased);
        let waited = self.closed.run_until_cancelled(waited).await;
        waited.context("the link went down")?.with_context(|| self.shortage())??;
        Ok(lots)
    }

    /// `count` lots to send with.
    pub async fn draw_for(&self, purpose: Purpose, count: usize) -> anyhow::Result<Vec<Lot>> {
        let lots = self.lease(purpose, count, count).await?;
        self.link.report().send.spend(purpose, count);
        Ok(lots)
    }

    /// Lots that the peer has drawn.
    pub fn claim_for(&self, purpose: Purpose, ids: &[LotId]) -> anyhow::Result<Vec<Lot>> {
        let claim = |account: &mut archistar_keystore::Account, _: &mut _| {
            ids.iter().map(|&id| account.claim(id)).collect()
        };
        let lots = self.with_account(claim)?;
        self.link.report().receive.spend(purpose, ids.len());
        Ok(lots)
    }

    fn shortage(&self) -> String {
        let (link, wait_s) = (self.link.name(), self.link.config.settings.key_wait_s);
        let status = self.link.status();
        let cause = status.alarm.as_ref().or(status.problem.as_ref());
        let cause = cause.map_or("it is being made; try again later", String::as_str);
        format!("not enough key on {link} after {wait_s} s: {cause}")
    }
}

#[async_trait]
impl Pads for Session {
    async fn draw(&self, count: usize) -> io::Result<Vec<Lot>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let turn = timeout(self.link.key_wait(), self.spare_pad.lock()).await;
        let mut spare = turn.map_err(|_| io::Error::other(self.shortage()))?;
        let short = count.saturating_sub(spare.len());
        if short > 0 {
            let leased = self.lease(Purpose::Pad, short, short.max(LEASE_AHEAD_LOTS)).await;
            spare.extend(leased.map_err(io::Error::other)?);
        }
        self.link.report().send.spend(Purpose::Pad, count);
        self.levels.send_modify(|now| now.redeem(self.end(), count as u64));
        Ok(spare.drain(..count).collect())
    }

    fn claim(&self, ids: &[LotId]) -> io::Result<Vec<Lot>> {
        let lots = self.claim_for(Purpose::Pad, ids).map_err(io::Error::other)?;
        self.levels.send_modify(|now| now.redeem(self.end().peer(), ids.len() as u64));
        Ok(lots)
    }
}
