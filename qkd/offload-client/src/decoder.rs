//! Decoding by the first server that is not benched, or else here.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use archistar_bits::Bits;
use archistar_reconcile::remote::{Gaps, MAX_ANSWER_BYTES, MAX_FRAMES};
use archistar_reconcile::{BeliefPropagation, Decoder, DecoderError, Job, Tuning};

use crate::Offload;
use crate::server::{Fault, Server, block_on_all, read_answers};

/// One in this many refusals is checked even though the server has the credit for it.
const SPOT_CHECK_ODDS: u32 = 8;

/// A job's error pattern, or nothing if that needs more syndrome.
type Answer = Option<Bits>;

pub(crate) struct RemoteDecoder {
    offload: Arc<Offload>,
    local: BeliefPropagation,
    /// Who solved which job of the last batch.
    solvers: Vec<(Job, Arc<Server>)>,
}

impl RemoteDecoder {
    pub fn new(offload: Arc<Offload>, local: BeliefPropagation) -> Self {
        Self { offload, local, solvers: Vec::new() }
    }

    /// Asks `server` for all `jobs` in one round trip, and returns the answers that hold.
    fn consult(
        &mut self,
        server: &Arc<Server>,
        jobs: &[&Job],
    ) -> Result<Vec<Option<Answer>>, DecoderError> {
        let mut requests = Vec::new();
        for batch in jobs.chunks(MAX_FRAMES) {
            let (server, body) = (Arc::clone(server), postcard::to_stdvec(batch)?);
            let limit = batch.len() * MAX_ANSWER_BYTES;
            requests.push(async move { server.post("decode", body, limit).await });
        }
        let mut answers = Vec::new();
        for (batch, reply) in jobs.chunks(MAX_FRAMES).zip(block_on_all(requests)) {
            let end = answers.len() + batch.len();
            match reply.and_then(|body| check(batch, &body)) {
                Ok(claims) => {
                    for (job, claim) in batch.iter().zip(claims) {
                        answers.push(self.weigh(server, job, claim)?);
                    }
                }
                Err(fault) => server.bench(&fault),
            }
            answers.resize(end, None);
        }
        Ok(answers)
    }

    /// The answer to `job`, given a server's checked pattern or its refusal.
    fn weigh(
        &mut self,
        server: &Arc<Server>,
        job: &Job,
        claim: Answer,
    ) -> Result<Option<Answer>, DecoderError> {
        if claim.is_some() {
            server.standing().credit.earn();
            self.solvers.push((job.clone(), Arc::clone(server)));
        } else if server.is_benched() {
            return Ok(None);
        } else if !self.believes_refusal(server)? {
            let truth = self.decode_here(job)?;
            if truth.is_some() {
                server.bench(&Fault::Lied("it refused a frame that can be decoded".into()));
            }
            return Ok(Some(truth));
        }
        server.succeed();
        self.offload.offloaded_frames.fetch_add(1, Ordering::Relaxed);
        Ok(Some(claim))
    }

    fn believes_refusal(&self, server: &Server) -> Result<bool, DecoderError> {
        Ok(!self.offload.config.check_every_refusal
            && !getrandom::u32()?.is_multiple_of(SPOT_CHECK_ODDS)
            && server.standing().credit.spend())
    }

    fn decode_here(&mut self, job: &Job) -> Result<Answer, DecoderError> {
        self.offload.local_frames.fetch_add(1, Ordering::Relaxed);
        Ok(self.local.decode(std::slice::from_ref(job))?.pop().flatten())
    }
}

impl Decoder for RemoteDecoder {
    fn decode(&mut self, jobs: &[Job]) -> Result<Vec<Answer>, DecoderError> {
        self.solvers.clear();
        let (offload, mut answers) = (Arc::clone(&self.offload), vec![None; jobs.len()]);
        let servers = offload.config.decode.iter().map(|name| &offload.servers[name]);
        for server in servers.filter(|server| !server.is_benched()) {
            let open = jobs.iter().zip(&mut answers).filter(|(_, answer)| answer.is_none());
            let (jobs, places): (Vec<_>, Vec<_>) = open.unzip();
            for (place, answer) in places.into_iter().zip(self.consult(server, &jobs)?) {
                *place = answer;
            }
        }
        let answers = jobs.iter().zip(answers);
        answers.map(|(job, answer)| answer.map_or_else(|| self.decode_here(job), Ok)).collect()
    }

    /// An honest decoder settles on a wrong codeword now and then, but on the one that ours does.
    fn reconsider(&mut self, job: &Job, wrong: &Bits) -> Result<Answer, DecoderError> {
        let solver = self.solvers.iter().find(|(solved, _)| solved == job);
        let Some(server) = solver.map(|(_, server)| Arc::clone(server)) else { return Ok(None) };
        let truth = self.decode_here(job)?;
        if truth.as_ref() != Some(wrong) {
            server.bench(&Fault::Lied("it returned errors that miss the checksum".into()));
        }
        Ok(truth)
    }

    fn tuning(&self) -> Tuning {
        self.local.tuning()
    }
}

/// One false pattern discredits the whole answer.
pub(crate) fn check(jobs: &[&Job], body: &[u8]) -> Result<Vec<Answer>, Fault> {
    let claims = read_answers::<MAX_FRAMES, Option<Gaps>>(body)?;
    if claims.len() != jobs.len() {
        return Err(Fault::Lied("it answered for the wrong number of frames".into()));
    }
    let checked = claims
        .iter()
        .zip(jobs)
        .map(|(claim, job)| claim.as_ref().map(|gaps| gaps.check(job)).transpose());
    checked.collect::<Result<_, _>>().map_err(|lie| Fault::Lied(lie.to_string()))
}
