//! A small gateway's client of untrusted offload servers.
//!
//! An [`Offload`] holds a site's servers, and what it has learnt of them. Its decoders and
//! amplifiers give the answers that local ones would, whatever the servers do.

mod amplifier;
pub mod api;
mod config;
mod decoder;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod multiparty;
mod server;
mod shares;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Context;
use archistar_assurance::Randomness;
use archistar_protocol::{Amplifier, Role};
use archistar_reconcile::{BeliefPropagation, Decoder};
use archistar_tls::Endpoint;

use crate::amplifier::RemoteAmplifier;
pub use crate::config::{Config, ServerConfig};
use crate::decoder::RemoteDecoder;
use crate::multiparty::MultipartyDecoder;
use crate::server::Server;
pub use crate::status::{ServerStatus, Status};

/// A site's offload servers. All of its links share one.
pub struct Offload {
    config: Config,
    servers: BTreeMap<String, Arc<Server>>,
    offloaded_frames: AtomicU64,
    local_frames: AtomicU64,
    offloaded_blocks: AtomicU64,
    local_blocks: AtomicU64,
}

impl Offload {
    /// Loads the certificates. It connects only when there is work.
    pub fn new(config: Config) -> anyhow::Result<Arc<Self>> {
        config.check()?;
        let mut servers = BTreeMap::new();
        for (name, server) in &config.servers {
            let server = Server::new(name, server, config.timeout(), config.parties.contains(name));
            let server = server.with_context(|| format!("the offload server {name}"))?;
            servers.insert(name.clone(), Arc::new(server));
        }
        let (offloaded_frames, local_frames, offloaded_blocks, local_blocks) = Default::default();
        Ok(Arc::new(Self {
            config,
            servers,
            offloaded_frames,
            local_frames,
            offloaded_blocks,
            local_blocks,
        }))
    }

    /// Gives the servers all that they may do of one end's work. Shares draw on `randomness`.
    pub fn equip(
        self: &Arc<Self>,
        (end, role): (&mut archistar_protocol::Endpoint, Role),
        run: &archistar_protocol::Config,
        randomness: &Randomness,
    ) -> anyhow::Result<()> {
        if run.decoder == role {
            match self.multiparty_decoder(randomness)? {
                Some(decoder) => end.set_decoder(decoder),
                None if self.config.decode.is_empty() => {}
                None => end.set_decoder(self.decoder(run)?),
            }
        }
        if let Some(amplifier) = self.amplifier(randomness)? {
            end.set_amplifier(amplifier);
        }
        Ok(())
    }

    /// A decoder for a run with these settings, unless it reconciles in reverse. Its calls block,
    /// and may come from any thread.
    pub fn decoder(
        self: &Arc<Self>,
        run: &archistar_protocol::Config,
    ) -> anyhow::Result<Box<dyn Decoder + Send>> {
        self.decoder_beside(run, BeliefPropagation::default())
    }

    /// Like [`decoder`](Self::decoder), with `local` for what is decoded here.
    pub fn decoder_beside(
        self: &Arc<Self>,
        run: &archistar_protocol::Config,
        local: BeliefPropagation,
    ) -> anyhow::Result<Box<dyn Decoder + Send>> {
        self.config.check_direction(run)?;
        Ok(Box::new(RemoteDecoder::new(Arc::clone(self), local)))
    }

    /// A decoder for either direction of reconciliation, if there are parties.
    pub fn multiparty_decoder(
        self: &Arc<Self>,
        randomness: &Randomness,
    ) -> anyhow::Result<Option<Box<dyn Decoder + Send>>> {
        if self.config.parties.is_empty() {
            return Ok(None);
        }
        Ok(Some(Box::new(MultipartyDecoder::new(Arc::clone(self), randomness.open()?))))
    }

    /// An amplifier, if there are servers for that.
    pub fn amplifier(
        self: &Arc<Self>,
        randomness: &Randomness,
    ) -> anyhow::Result<Option<Box<dyn Amplifier + Send>>> {
        let Some(scheme) = self.config.scheme()? else { return Ok(None) };
        let (offload, randomness) = (Arc::clone(self), randomness.open()?);
        Ok(Some(Box::new(RemoteAmplifier { offload, scheme, randomness })))
    }

    /// The TLS of each `https` server, whose certificates will expire.
    pub fn tls(&self) -> impl Iterator<Item = &Endpoint> {
        self.servers.values().filter_map(|server| server.tls())
    }

    /// The counts so far, and who is benched now.
    pub fn status(&self) -> Status {
        Status {
            offloaded_frames: self.offloaded_frames.load(Ordering::Relaxed),
            local_frames: self.local_frames.load(Ordering::Relaxed),
            offloaded_blocks: self.offloaded_blocks.load(Ordering::Relaxed),
            local_blocks: self.local_blocks.load(Ordering::Relaxed),
            servers: self.servers.values().map(|server| server.status()).collect(),
        }
    }
}
