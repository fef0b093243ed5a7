//! One end of a link between two sites.
//!
//! The ends keep one connection up, their session. On it they make key, and agree on every lot
//! that either spends. Data travels beside it, in pipes that end with the session.

mod config;
mod device;
mod distiller;
mod feed;
mod handshake;
mod hop;
mod levels;
mod rekeying;
mod report;
mod session;
mod status;
mod supply;
#[cfg(test)]
mod tests;
mod unit;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, ensure};
use archistar_assurance::Level;
use archistar_keystore::{End, KeyStore, Purpose, Seed};
use archistar_service::now_unix_s;
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};
use tracing::{error, info, warn};

pub use crate::config::{Config, Settings, Site, Source};
pub use crate::device::{Device, DeviceKey};
pub use crate::handshake::{Caller, OPEN_TIMEOUT};
use crate::handshake::{Kind, Offer};
pub use crate::hop::Hop;
pub use crate::levels::{Refusal, Request};
#[cfg(any(test, feature = "fuzzing"))]
pub use crate::session::fuzzing;
pub use crate::status::{Block, Direction, Status};
use crate::{config::LOT_BITS, distiller::Distiller, session::Session};
use crate::{report::TICK_PS, unit::Unit};

const REDIAL_PAUSE: Duration = Duration::from_millis(250);
/// Shorter than a gateway's deadlines, so that it learns the cause.
const KEYLESS_PATIENCE: Duration = Duration::from_secs(3);
const NO_KEY: &str = "no key in store";
const SEED_POLL: Duration = Duration::from_secs(1);

/// One end of a link. It needs Tokio's multi-threaded runtime.
pub struct Link {
    site: Site,
    config: Config,
    store: Mutex<KeyStore>,
    session: Mutex<Option<Arc<Session>>>,
    distiller: Option<tokio::sync::Mutex<Distiller>>,
    unit: Option<Unit>,
    status: Mutex<Status>,
}

impl Link {
    /// Opens the key store, takes in a waiting seed, and binds the port for time tags.
    pub async fn open(site: Site, mut config: Config) -> anyhow::Result<Arc<Self>> {
        config.settings.check()?;
        let path = site.state.join(format!("{}.keys", config.peer));
        let opened = KeyStore::open(&path, site.storage_key.clone());
        let store = opened.with_context(|| path.display().to_string())?;
        let (emulated, computational_key) =
            (store.holds_emulated_key()?, store.is_computational()?);
        let distiller = match config.source {
            Source::Tags(address) | Source::Unit(address) => {
                Some(Distiller::bind(address).await?.into())
            }
            Source::Device(_) | Source::None => None,
        };
        let mut unit = None;
        if let Source::Unit(address) = config.source {
            let resolution_ps = &mut config.settings.distillation.resolution_ps;
            *resolution_ps = resolution_ps.next_multiple_of(TICK_PS);
            unit = Some(Unit::bind(address).await?);
        }
        let status =
            Status { peer: config.peer.clone(), emulated, computational_key, ..Status::default() }
                .into();
        let (store, session) = (store.into(), None.into());
        let link = Self { site, config, store, session, distiller, unit, status };
        link.plant_seed()?;
        ensure!(
            !(link.site.production && link.store().holds_emulated_key()?),
            "{} holds emulated key, which production mode refuses; reseed the link",
            path.display()
        );
        Ok(Arc::new(link))
    }

    /// The site at the other end.
    pub fn peer(&self) -> &str {
        &self.config.peer
    }

    /// The strongest level that the link offers.
    pub fn level(&self) -> Level {
        self.weakness().map_or(Level::Its, |_| Level::Computational)
    }

    /// How long the link's users wait for key.
    pub fn key_wait(&self) -> Duration {
        Duration::from_secs(self.config.settings.key_wait_s)
    }

    /// The pad that could be sent with now.
    pub fn free_pad_bits(&self) -> u64 {
        self.session_for(Level::Its)
            .map_or(0, |session| session.levels.borrow().free(self.config.end) * LOT_BITS)
    }

    /// The link's state now.
    pub fn status(&self) -> Status {
        let stock = self.store().stock();
        let mut status = self.report().clone();
        status.alarm = self.destruction().or_else(|| self.unit_alarm()).or(status.alarm);
        status.up = self.session().is_ok();
        status.has_key = !self.has_fibre()
            || stock.0.iter().all(|&lots| lots > Purpose::Rekeying.reserve_lots());
        if status.up && !status.has_key {
            status.problem.get_or_insert_with(|| NO_KEY.into());
        }
        status.send.stock_bits = stock[self.config.end] * LOT_BITS;
        status.receive.stock_bits = stock[self.config.end.peer()] * LOT_BITS;
        let basis = self.weakness().map_or_else(|| self.site.randomness.to_string(), String::from);
        let emulated = if status.emulated { ", emulated link" } else { "" };
        status.assurance = format!("{} ({basis}{emulated})", self.level());
        status
    }

    /// Keeps the link up, and never returns.
    pub async fn run(self: Arc<Self>) {
        match self.config.end {
            End::Alice => tokio::join!(self.watch_seeds(), self.keep_dialling()).0,
            End::Bob => self.watch_seeds().await,
        }
    }

    /// Follows the reports of the link's detector unit, if it has one, and never returns.
    /// `destroy_keys` is called when the unit has been opened.
    pub async fn watch_unit(&self, destroy_keys: impl Fn() -> anyhow::Result<()>) {
        match &self.unit {
            Some(unit) => unit.watch(self.peer(), destroy_keys).await,
            None => std::future::pending().await,
        }
    }

    /// Destroys the link's key and credentials, and ends its session. It then needs a new seed.
    pub fn destroy_keys(&self) -> anyhow::Result<()> {
        if self.destruction().is_some() {
            return Ok(());
        }
        let mut store = self.store();
        // Under the store's lock, so that the session deposits nothing afterwards.
        lock(&self.session).take().iter().for_each(|session| session.closed.cancel());
        let lots: u64 = store.stock().0.iter().sum();
        store.destroy().with_context(|| self.name())?;
        self.report().discarded_bits += lots * LOT_BITS;
        error!(peer = self.peer(), bits = lots * LOT_BITS, "destroyed the keys");
        Ok(())
    }

    /// Takes a connection from the peer. It returns a pipe, or nothing if a session has begun.
    pub async fn accept(self: &Arc<Self>, caller: Caller) -> anyhow::Result<Option<Hop>> {
        match caller.kind() {
            Kind::Session { seed_number } => {
                let answered = Session::answer(self, caller, seed_number).await;
                // Anyone can call, and must not make a working link look broken.
                if let (Err(error), Err(_down)) = (&answered, self.session()) {
                    self.complain(error);
                }
                answered.map(|()| None)
            }
            Kind::Pipe(level) => match self.session_for(level) {
                Ok(session) => {
                    let opened = caller.welcome(&session.secret).await?;
                    session.hop(opened, level).await.map(Some)
                }
                Err(refusal) => caller.refuse(refusal.to_string()).await,
            },
        }
    }

    /// Opens a pipe to the peer, at exactly `level`. This end must send first.
    pub async fn connect(&self, level: Level) -> anyhow::Result<Hop> {
        let session = self.session_for(level)?;
        let open = async {
            let offer = Offer::new(&self.site.name, Kind::Pipe(level))?;
            let opened = offer.dial(&self.config.address, &session.secret).await?;
            session.hop(opened, level).await
        };
        timeout(OPEN_TIMEOUT, open).await.context("the peer does not answer")?
    }

    /// Waits until the link holds the pad for `request`, and sets it aside for a few seconds.
    pub async fn admit(&self, request: Request) -> Result<(), Refusal> {
        self.session_for(Level::Its)?.admit(request).await
    }

    /// Returns if, after a few seconds, the link has no key to carry anything.
    pub async fn found_keyless(&self) -> Refusal {
        loop {
            sleep(KEYLESS_PATIENCE).await;
            if let Status { has_key: false, alarm, problem, .. } = self.status() {
                let cause = alarm.or(problem.filter(|problem| problem != NO_KEY));
                let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
                return Refusal::Short(format!("no key on {}{cause}", self.name()));
            }
        }
    }

    fn session(&self) -> Result<Arc<Session>, Refusal> {
        let session = lock(&self.session).clone().filter(|session| !session.closed.is_cancelled());
        session.ok_or_else(|| Refusal::Down(format!("{} is down", self.name())))
    }

    fn session_for(&self, level: Level) -> Result<Arc<Session>, Refusal> {
        if let Some(weakness) = self.weakness().filter(|_| level == Level::Its) {
            return Err(Refusal::Never(format!("{} has {weakness}, so no pad", self.name())));
        }
        self.session()
    }

    fn destruction(&self) -> Option<String> {
        let error = self.store().credentials().err()?;
        matches!(error, archistar_keystore::Error::Destroyed { .. }).then(|| error.to_string())
    }

    fn unit_alarm(&self) -> Option<String> {
        self.unit.as_ref()?.alarm.borrow().clone()
    }

    fn has_fibre(&self) -> bool {
        !matches!(self.config.source, Source::None)
    }

    /// Why the link is only computational, if it is.
    fn weakness(&self) -> Option<&'static str> {
        if !self.has_fibre() {
            Some("no fibre")
        } else if self.config.settings.level == Level::Computational {
            Some("key from offloaded shares")
        } else {
            self.report().computational_key.then_some("key from offloaded shares until a new seed")
        }
    }

    async fn keep_dialling(self: &Arc<Self>) {
        loop {
            if let Err(error) = Session::dial(self).await {
                self.complain(&error);
            }
            sleep(REDIAL_PAUSE).await;
        }
    }

    async fn watch_seeds(&self) {
        loop {
            sleep(SEED_POLL).await;
            if let Err(error) = self.plant_seed() {
                self.complain(&error);
            }
        }
    }

    /// Moves a waiting seed into the key store.
    fn plant_seed(&self) -> anyhow::Result<()> {
        let path = seed_path(&self.site.seeds, self.peer());
        if !path.exists() {
            return Ok(());
        }
        let seed: Seed = archistar_service::read_config(&path)?;
        let mut store = self.store();
        if block_in_place(|| store.plant(&seed, now_unix_s()))? {
            info!(peer = self.peer(), number = seed.number, "starting from a new seed");
            // Under the store's lock, so that the old session never sees the new key.
            lock(&self.session).iter().for_each(|session| session.closed.cancel());
            self.report().emulated = false;
            self.report().computational_key = false;
        } else {
            let (number, current) = (seed.number, store.seed_number()?.unwrap_or(0));
            self.complain(&anyhow::anyhow!(
                "ignored seed {number}, since the link has had seed {current}; \
                 provision into the folder that has this network's network.toml"
            ));
        }
        std::fs::remove_file(&path).with_context(|| path.display().to_string())
    }

    /// Shows a problem in the status, and logs it unless it is the one already shown.
    fn complain(&self, error: &anyhow::Error) {
        let problem = format!("{error:#}");
        if self.report().problem.replace(problem.clone()).as_ref() != Some(&problem) {
            warn!(peer = self.peer(), "{problem}");
        }
    }

    fn name(&self) -> String {
        format!("the link from {} to {}", self.site.name, self.peer())
    }

    fn store(&self) -> MutexGuard<'_, KeyStore> {
        lock(&self.store)
    }

    fn report(&self) -> MutexGuard<'_, Status> {
        lock(&self.status)
    }
}

/// Where, in a site's seeds folder, the seed of its link to `peer` arrives.
pub fn seed_path(seeds: &std::path::Path, peer: &str) -> PathBuf {
    seeds.join(format!("{peer}.seed"))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a thread panicked while it changed the link")
}
