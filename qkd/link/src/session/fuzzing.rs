//! What lies under TLS and behind a socket, for `testbed/fuzz`.

use std::io::{self, ErrorKind::UnexpectedEof};

use archistar_keystore::Seed;

use super::*;
use crate::report::Report;

/// Of a datagram that is a report: whether the unit was opened, and its alarm.
pub fn read_report(datagram: &[u8]) -> Option<(bool, Option<String>)> {
    Report::parse(datagram)?.ok().map(|report| (report.is_tampered(), report.alarm()))
}

/// The reading half of a session.
pub struct Listener {
    session: Session,
    outgoing: mpsc::Receiver<Message>,
}

impl Listener {
    /// Call [`restart`](Self::restart) before anything else.
    pub fn new(link: Arc<Link>) -> anyhow::Result<Self> {
        let (private_key, public_key) = hybrid::generate();
        let (outbox, outgoing) = Queue::new(&link.config.settings);
        let account = Account::open(link.config.end, &link.store(), 0)?.into();
        let session = Session {
            closed: CancellationToken::new(),
            secret: Secret::default(),
            levels: watch::Sender::new(Levels::new(&link.config.settings)),
            rekeying: Rekeying::new(private_key, public_key),
            leases: Mutex::default(),
            spare_pad: tokio::sync::Mutex::default(),
            negotiation: Negotiation { offered: 1..=1, chosen: 1 },
            suite: Suite::fastest(),
            account,
            outbox,
            link,
        };
        Ok(Self { session, outgoing })
    }

    /// Starts over from a newer seed, and spares the making of new key pairs.
    pub fn restart(&mut self, seed: &Seed) -> anyhow::Result<()> {
        let Session { link, account, levels, .. } = &self.session;
        ensure!(link.store().plant(seed, 0)?, "the seed is not newer");
        *lock(account) = Account::open(link.config.end, &link.store(), 8)?;
        levels.send_replace(Levels::new(&link.config.settings));
        while self.outgoing.try_recv().is_ok() {}
        Ok(())
    }

    /// Takes the peer's frames, and fails if they would end the session.
    pub async fn hear(&self, frames: &[u8]) -> anyhow::Result<()> {
        let (to_source, _inbox) = Queue::new(&self.session.link.config.settings);
        let is_end = |error: &io::Error| error.kind() == UnexpectedEof;
        match self.session.read(frames, to_source).await {
            Err(error) if error.downcast_ref().is_some_and(is_end) => Ok(()),
            ended => ended,
        }
    }

    /// Works on the account, as this end's users and its distiller do.
    pub fn with_account<T>(
        &self,
        work: impl FnOnce(&mut Account, &mut KeyStore) -> Result<T, archistar_keystore::Error>,
    ) -> anyhow::Result<T> {
        self.session.with_account(work)
    }

    /// How new lots would be divided, given what the peer says it wants.
    pub fn divide(&self, new_lots: u64) -> PerEnd<u64> {
        self.session.levels.borrow().divide(new_lots)
    }
}
