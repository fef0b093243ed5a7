//! Drives one run of the distillation protocol, and authenticates its blocks.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use anyhow::{bail, ensure};
use archistar_assurance::Level;
use archistar_encryptor::{PadStream, TAG_BYTES, derive};
use archistar_keystore::{Batch, End, LOT_BYTES, Lot, PerEnd, Purpose};
use archistar_protocol::{Endpoint, Event, Ledger, Role, Unverified};
use archistar_service::now_unix_s;
use archistar_tags::stream::{Item, Provenance};
use tokio::sync::mpsc::Receiver;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::{info, warn};
use zeroize::Zeroizing;

use super::search::Search;
use super::{Distiller, Message, Seal, Start, Terms, receive, send};
use crate::Status;
use crate::session::{Session, SourceMessage};

/// A source's backlog is over once it has been read for this long, and a read must wait.
const CATCH_UP: Duration = Duration::from_millis(250);
const MAX_CATCH_UP: Duration = Duration::from_secs(5);
/// Streams that are locked are abreast, so it is their source that pauses. They wait this many
/// times as long for it.
const LOCKED_PATIENCE: u32 = 12;
/// So many runs that stall or find no lock, with no good block between them, raise the alarm.
const MAX_FAILED_RUNS: u32 = 3;

const STALLED: &str = "the time tags have stopped; check the sources at both ends";
const LOST: &str = "30 s of the two ends' time tags show no common photon pairs; check the fibre, \
    the sources, and that their tags start together";

/// One run of the protocol, on one unbroken pair of tag streams.
pub struct Run<'a> {
    session: &'a Session,
    distiller: &'a mut Distiller,
    endpoint: Endpoint,
    pads: PerEnd<PadStream>,
    unsealed: VecDeque<Unverified>,
    early_seals: VecDeque<Seal>,
    link_time_ps: u64,
    search: Search,
    has_tags: bool,
    finished: bool,
}

impl<'a> Run<'a> {
    pub fn new(
        session: &'a Session,
        distiller: &'a mut Distiller,
        nonces: PerEnd<[u8; 16]>,
    ) -> anyhow::Result<Self> {
        let link = &session.link;
        let role = if session.end() == End::Alice { Role::Alice } else { Role::Bob };
        let config = &link.config.settings.distillation;
        let mut endpoint = Endpoint::new(
            role,
            config.clone(),
            link.store().credentials()?.hash_key.into(),
            *derive(nonces.0.as_flattened(), &[b"run"])?,
            link.site.randomness.open()?,
        )?;
        if let Some(offload) = &link.site.offload {
            offload.equip((&mut endpoint, role), config, &link.site.randomness)?;
        }
        Ok(Self {
            session,
            distiller,
            endpoint,
            pads: PerEnd::default(),
            unsealed: VecDeque::new(),
            early_seals: VecDeque::new(),
            link_time_ps: 0,
            search: Search::new(role == config.searcher),
            has_tags: false,
            finished: false,
        })
    }

    /// Returns when the run is over, with the peer's `Start` if the peer ended it.
    pub async fn run(
        mut self,
        inbox: &mut Receiver<SourceMessage>,
        skips: bool,
    ) -> anyhow::Result<Option<Start>> {
        let mut levels = self.session.levels.subscribe();
        let mut unit_alarm = self.session.link.unit.as_ref().map(|unit| unit.alarm.subscribe());
        // A detector unit cannot wait, so even what is unread has gaps.
        if skips || unit_alarm.is_some() {
            timeout(MAX_CATCH_UP, self.skip_backlog()).await.unwrap_or(Ok(()))?;
        }
        let trusts_tags = self.session.link.unit_alarm().is_none();
        let mut is_idle = false;
        loop {
            self.handle_events().await?;
            if self.finished && self.unsealed.is_empty() {
                return Ok(None);
            }
            if self.search.is_lost() {
                // A lock is also lost when a detector unit drops its tags during a rest.
                if !self.search.has_locked() {
                    self.give_up(LOST);
                }
                return Ok(None);
            }
            // Alice alone rests; the protocol's flow control then stops Bob.
            // Only a good block clears an alarm.
            let is_content = !levels.borrow_and_update().is_hungry();
            let rests = self.session.end() == End::Alice
                && is_content
                && self.session.link.report().alarm.is_none();
            let (works, was_idle) = (trusts_tags && !rests, mem::take(&mut is_idle));
            let patience = if self.session.link.report().locked { LOCKED_PATIENCE } else { 1 };
            tokio::select! {
                biased;
                // The unfinished block goes with the run, since it may hold an attacker's clicks.
                () = change_of(&mut unit_alarm) => return Ok(None),
                message = receive(inbox) => match message? {
                    Message::Start(start) => return Ok(Some(start)),
                    Message::Protocol(bytes) => self.endpoint.receive(&bytes)?,
                    Message::Seal(seal) => {
                        ensure!(self.early_seals.len() < 16, "the peer seals unknown blocks");
                        self.early_seals.push_back(seal);
                    }
                    Message::Idle if was_idle && works => {
                        // The answer lets the peer tell its operator too.
                        send(self.session, Message::Idle);
                        self.give_up(STALLED);
                        return Ok(None);
                    }
                    Message::Idle => {}
                },
                item = self.distiller.feed.next(works && self.endpoint.wants_tags()) => {
                    if !self.handle_item(item?)? {
                        return Ok(None);
                    }
                }
                changed = levels.changed(), if rests => changed?,
                () = sleep(patience * self.distiller.max_idle), if works && !was_idle => {
                    send(self.session, Message::Idle);
                    is_idle = true;
                }
            }
        }
    }

    /// Drops the tags that have piled up. The peer does so at the same moment, so the two streams
    /// start together, which lets the search find any offset between the clocks.
    async fn skip_backlog(&mut self) -> anyhow::Result<()> {
        let deadline = Instant::now() + CATCH_UP;
        // A read that is ready wins over a timeout that has passed.
        while let Ok(item) = timeout_at(deadline, self.distiller.feed.next(true)).await {
            if let header @ Some(Item::Header(_)) = item? {
                self.handle_item(header)?;
            }
        }
        Ok(())
    }

    /// Says whether the run goes on: a new clock needs a new run.
    fn handle_item(&mut self, item: Option<Item>) -> anyhow::Result<bool> {
        match item {
            Some(Item::Header(header)) => {
                self.distiller.emulated = header.provenance == Provenance::Emulated;
                if self.distiller.emulated && self.session.link.site.production {
                    self.distiller.feed.hang_up();
                    bail!("the time tags are emulated, which production mode refuses");
                }
                return Ok(!self.has_tags && self.session.link.unit.is_none());
            }
            Some(Item::Tags(tags)) => {
                self.has_tags = true;
                self.search.note_tags(&tags);
                self.endpoint.push_tags(&tags)?;
            }
            None if self.has_tags => self.endpoint.end_of_tags()?,
            Some(Item::Loss { .. }) | None => {}
        }
        Ok(true)
    }

    async fn handle_events(&mut self) -> anyhow::Result<()> {
        while let Some(event) = self.endpoint.poll() {
            match event {
                Event::Send(bytes) => send(self.session, Message::Protocol(bytes.into())),
                Event::Status(status) => self.note_progress(&status),
                Event::Probed { qber, .. } => self.session.link.report().qber = Some(qber),
                Event::Aborted(ledger) => self.note_abort(&ledger),
                Event::Block(block) => {
                    ensure!(
                        !block.ledger().computational
                            || self.session.link.config.settings.level == Level::Computational,
                        "offloaded shares make the key computational, and this link is its; set \
                         level = \"computational\", or declare their channels physically secure"
                    );
                    if self.session.end() == End::Bob {
                        let terms = Terms { emulated: self.distiller.emulated, ..Terms::default() };
                        let seal = self.seal(&block, terms).await?;
                        send(self.session, Message::Seal(seal));
                    }
                    self.unsealed.push_back(block);
                }
                Event::Finished => self.finished = true,
            }
        }
        while !self.unsealed.is_empty()
            && let Some(seal) = self.early_seals.pop_front()
            && let Some(block) = self.unsealed.pop_front()
        {
            self.release(block, &seal).await?;
        }
        Ok(())
    }

    async fn seal(&mut self, block: &Unverified, terms: Terms) -> anyhow::Result<Seal> {
        let end = self.session.end();
        self.distiller.fruitless_pads += 1;
        let short = self.pads[end].lots_short_of(TAG_BYTES);
        let lots = self.session.draw_for(Purpose::Authentication, short).await?;
        let tag = block.tag(&*self.next_pad(end, &lots)?, &self.session.vouched_terms(&terms)?);
        Ok(Seal { terms, lots: lots.iter().map(|lot| lot.id).collect(), tag })
    }

    /// Checks the peer's seal, answers it if this is Alice, and stores the key.
    async fn release(&mut self, block: Unverified, peer: &Seal) -> anyhow::Result<()> {
        let (session, ledger) = (self.session, block.ledger().clone());
        let emulated = self.distiller.emulated || peer.terms.emulated;
        ensure!(
            !(emulated && session.link.site.production),
            "the peer's time tags are emulated, which production mode refuses"
        );
        let answer = if session.end() == End::Alice {
            let lots = session.levels.borrow().divide((block.key_bytes() / LOT_BYTES) as u64);
            Some(self.seal(&block, Terms { batch: getrandom::u64()?, lots, emulated }).await?)
        } else {
            None
        };
        let lots = session.claim_for(Purpose::Authentication, &peer.lots)?;
        let pad = self.next_pad(session.end().peer(), &lots)?;
        let released = block.release(&peer.tag, &pad, &session.vouched_terms(&peer.terms)?);
        let key = released.inspect_err(|error| self.raise_alarm(error.to_string()))?;

        let Terms { batch: id, lots, .. } = answer.as_ref().unwrap_or(peer).terms;
        answer.into_iter().for_each(|seal| send(session, Message::Seal(seal)));
        (self.distiller.fruitless_pads, self.distiller.failed_runs) = (0, 0);
        info!(peer = session.link.peer(), qber = ledger.qber(), bits = ledger.secret_bits, "key");
        session.link.report().record(&ledger);
        session.link.report().count_new_key(key.len(), emulated);
        session.link.report().computational_key |= ledger.computational;
        let batch = Batch { id, key, lots, emulated, computational: ledger.computational };
        session.with_account(|account, store| account.offer(store, batch, now_unix_s()))
    }

    fn next_pad(&mut self, end: End, lots: &[Lot]) -> anyhow::Result<Zeroizing<[u8; TAG_BYTES]>> {
        Ok(Zeroizing::new(self.pads[end].take(lots, TAG_BYTES)?[..].try_into()?))
    }

    fn note_progress(&mut self, progress: &archistar_protocol::Status) {
        let step_ps = progress.link_time_ps.saturating_sub(self.link_time_ps);
        self.link_time_ps = progress.link_time_ps;
        self.search.note_status(progress.locked, progress.link_time_ps);
        let mut status = self.session.link.report();
        status.link_seconds += step_ps as f64 * 1e-12;
        status.locked = progress.locked;
    }

    fn note_abort(&self, ledger: &Ledger) {
        let link = &self.session.link;
        link.report().record(ledger);
        link.report().aborts += 1;
        match &ledger.abort {
            Some(abort) if abort.is_alarm() => self.raise_alarm(abort.to_string()),
            Some(abort) => link.complain(&anyhow::anyhow!("no key: {abort}")),
            None => {}
        }
    }

    /// Tells the operator why a run is given up, unless a more precise cause is already shown.
    fn give_up(&mut self, reason: &str) {
        let Status { problem, alarm, .. } = self.session.link.report().clone();
        if problem.is_none() {
            self.session.link.complain(&anyhow::anyhow!("{reason}"));
        }
        self.distiller.failed_runs = self.distiller.failed_runs.saturating_add(1);
        if self.distiller.failed_runs >= MAX_FAILED_RUNS && alarm.is_none() {
            self.raise_alarm(reason.into());
        }
    }

    fn raise_alarm(&self, reason: String) {
        warn!(peer = self.session.link.peer(), "alarm: {reason}");
        self.session.link.report().alarm = Some(reason);
    }
}

async fn change_of<T>(value: &mut Option<watch::Receiver<T>>) {
    match value {
        Some(value) => drop(value.changed().await),
        None => std::future::pending().await,
    }
}
