//! Bit flipping by three parties that each get a share of the syndrome, or else here.

use std::io::Read;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use archistar_assurance::Level;
use archistar_bits::Bits;
use archistar_reconcile::{BitFlip, Decoder, DecoderError, Job, Tuning};
use serde::Deserialize;
use serde_json::json;

use crate::Offload;
use crate::server::{Fault, block_on_all};
use crate::shares::{Group, Holder, PARTIES};

/// Frames that the parties work on side by side. Each has the whole timeout.
const FRAMES_AT_ONCE: usize = 2;
const ID_BITS: usize = 128;
const FRAMING_BYTES: usize = 1024;

/// A job's error pattern, or nothing if that needs more syndrome.
type Answer = Option<Bits>;

#[derive(Deserialize)]
pub(crate) struct Reply {
    share: Option<String>,
}

pub(crate) struct MultipartyDecoder {
    offload: Arc<Offload>,
    randomness: Box<dyn Read + Send>,
    level: Level,
}

impl MultipartyDecoder {
    pub fn new(offload: Arc<Offload>, randomness: Box<dyn Read + Send>) -> Self {
        Self { level: offload.config.level_of(&offload.config.parties), offload, randomness }
    }

    /// For each job, the parties' answer if they give one that holds.
    fn consult(&mut self, jobs: &[Job]) -> Result<Vec<Option<Answer>>, DecoderError> {
        let parties = self.offload.holders(Group::Parties);
        if parties.len() < PARTIES {
            return Ok(vec![None; jobs.len()]);
        }
        if !parties.iter().all(Holder::declares_its) {
            self.level = Level::Computational;
        }
        let mut requests = Vec::new();
        for job in jobs {
            let bits = job.bits as usize;
            for (party, body) in parties.iter().zip(self.share(job)?) {
                let server = Arc::clone(&party.server);
                requests.push(async move {
                    let reply = server.json("decode-shares", Some(body), bits / 4 + FRAMING_BYTES);
                    let share = reply.await.and_then(|reply| read_share(reply, bits));
                    share.inspect_err(|fault| server.bench(fault)).ok()
                });
            }
        }
        let replies = block_on_all(requests);
        let answer = |(job, replies): (&Job, &[Option<Answer>])| {
            let shares: Vec<_> = replies.iter().map(Option::as_ref).collect::<Option<_>>()?;
            let answer = combine(job, &shares);
            for Holder { server, .. } in &parties {
                answer.as_ref().map_or_else(|lie| server.bench(lie), |_| server.succeed());
            }
            answer.ok()
        };
        Ok(jobs.iter().zip(replies.chunks(PARTIES)).map(answer).collect())
    }

    /// The request for each party.
    fn share(&mut self, job: &Job) -> std::io::Result<[Vec<u8>; PARTIES]> {
        let mut draw = |bits| Bits::random(bits, &mut self.randomness);
        let id = hex::encode(draw(ID_BITS)?.to_bytes());
        let (first, second) = (draw(job.syndrome.len())?, draw(job.syndrome.len())?);
        let mut third = job.syndrome.clone();
        third ^= &first;
        third ^= &second;
        Ok([first, second, third].map(|share| {
            let share = hex::encode(share.to_bytes());
            json!({ "id": id, "code": job.code, "bits": job.bits, "share": share })
                .to_string()
                .into()
        }))
    }
}

impl Decoder for MultipartyDecoder {
    fn decode(&mut self, jobs: &[Job]) -> Result<Vec<Answer>, DecoderError> {
        let mut answers = Vec::new();
        for batch in jobs.chunks(FRAMES_AT_ONCE) {
            for (job, answer) in batch.iter().zip(self.consult(batch)?) {
                if let Some(answer) = answer {
                    self.offload.offloaded_frames.fetch_add(1, Ordering::Relaxed);
                    answers.push(answer);
                } else {
                    self.offload.local_frames.fetch_add(1, Ordering::Relaxed);
                    answers.extend(BitFlip.decode(slice::from_ref(job))?);
                }
            }
        }
        Ok(answers)
    }

    fn tuning(&self) -> Tuning {
        Tuning::BIT_FLIP
    }

    fn is_computational(&self) -> bool {
        self.level == Level::Computational
    }
}

pub(crate) fn read_share(reply: Reply, bits: usize) -> Result<Answer, Fault> {
    let read = |text| match hex::decode(text) {
        Ok(bytes) if bytes.len() == bits.div_ceil(8) => Ok(Bits::from_bytes(&bytes, bits)),
        _ => Err(Fault::Lied("its share is malformed".into())),
    };
    reply.share.map(read).transpose()
}

/// Shares that do not add up have no author, so the fault is that of all three.
pub(crate) fn combine(job: &Job, shares: &[&Answer]) -> Result<Answer, Fault> {
    let mut errors = Bits::zeros(job.bits as usize);
    shares.iter().copied().flatten().for_each(|share| errors ^= share);
    match shares.iter().copied().flatten().count() {
        0 => Ok(None),
        PARTIES if job.is_solved_by(&errors) => Ok(Some(errors)),
        _ => Err(Fault::Lied("it or another party gave a wrong share".into())),
    }
}
