//! REM-PA: privacy amplification by servers that each get a share, or else here.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use archistar_assurance::Level;
use archistar_bits::Bits;
use archistar_protocol::{Amplifier, AmplifierError};
use archistar_rempa::{Answer, Error, Scheme, Sharing, Task};

use crate::Offload;
use crate::server::{Fault, block_on_all, read_answers};
use crate::shares::Group;

pub(crate) struct RemoteAmplifier {
    pub offload: Arc<Offload>,
    pub scheme: Scheme,
    pub randomness: Box<dyn Read + Send>,
}

impl RemoteAmplifier {
    /// The hash, if enough servers give their part of it.
    fn on_shares(&mut self, bits: &Bits, seed: &Bits) -> Result<Option<Bits>, AmplifierError> {
        if seed.len() > Task::MAX_SEED_BITS {
            return Ok(None);
        }
        let holders = self.offload.holders(Group::Amplifiers);
        if holders.len() < self.scheme.threshold() {
            return Ok(None);
        }
        let (mut sharing, tasks) = Sharing::new(self.scheme, bits, seed, &mut self.randomness)?;
        let mut requests = Vec::new();
        for holder in &holders {
            let (server, task) = (Arc::clone(&holder.server), &tasks[holder.index]);
            let (body, limit) = (postcard::to_stdvec(&[task][..])?, task.max_answer_bytes());
            requests.push(async move { server.post("amplify", body, limit).await });
        }
        for (holder, reply) in holders.iter().zip(block_on_all(requests)) {
            match reply.and_then(|body| accept(&mut sharing, holder.index, &body)) {
                Ok(()) => holder.server.succeed(),
                Err(fault) => holder.server.bench(&fault),
            }
        }
        Ok(sharing.key())
    }
}

impl Amplifier for RemoteAmplifier {
    fn amplify(
        &mut self,
        bits: &Bits,
        seed: &Bits,
        out_bits: usize,
    ) -> Result<Bits, AmplifierError> {
        if let Some(key) = self.on_shares(bits, seed)? {
            self.offload.offloaded_blocks.fetch_add(1, Ordering::Relaxed);
            return Ok(key);
        }
        self.offload.local_blocks.fetch_add(1, Ordering::Relaxed);
        Ok(archistar_hashing::toeplitz(bits, seed, out_bits)?)
    }

    /// Also for a block that ends up here, since its shares may have left already.
    fn is_computational(&self) -> bool {
        self.offload.config.level(false) == Level::Computational
    }
}

/// Takes the reply of the server with this index.
pub(crate) fn accept(sharing: &mut Sharing, index: usize, body: &[u8]) -> Result<(), Fault> {
    let answer = read_answers::<1, Answer>(body)?.pop().ok_or(Error::Cheat);
    let accepted = answer.and_then(|answer| sharing.accept(index, answer));
    accepted.map_err(|lie| Fault::Lied(lie.to_string()))
}
