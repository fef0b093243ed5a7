//! The kinds of work that the service does.

use std::cell::RefCell;
use std::slice;

use archistar_ldpc::{BeliefPropagation, Decoder, Job, LIFT};
use archistar_reconcile::remote::{Gaps, MAX_FRAMES, MAX_JOB_BYTES};
use archistar_rempa::Task;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A job for one core. `POST /v1/NAME` takes a list of them, and gives the list of their answers.
pub trait Work: Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &str;
    const MAX_JOBS: usize;
    const MAX_REQUEST_BYTES: usize;
    /// Whether a job holds no secret, and so may go to a worker.
    const MAY_TRAVEL: bool;

    type Answer: Serialize + DeserializeOwned + Send + 'static;

    /// What the job counts against its tenant's rate.
    fn bits(&self) -> u64;

    /// Does the job, or says what is wrong with it. It comes from a stranger, and is unchecked.
    fn run(&self) -> Result<Self::Answer, String>;

    /// The jobs in a request's body.
    fn parse_list(body: &[u8]) -> Result<Vec<Self>, String> {
        let malformed = || String::from("the body is not a list of jobs");
        let (count, _) = postcard::take_from_bytes::<u64>(body).map_err(|_| malformed())?;
        if count > Self::MAX_JOBS as u64 {
            return Err(format!("the body is not a list of at most {} jobs", Self::MAX_JOBS));
        }
        match postcard::take_from_bytes(body) {
            Ok((jobs, [])) => Ok(jobs),
            _ => Err(malformed()),
        }
    }
}

impl Work for Job {
    const NAME: &str = "decode";
    const MAX_JOBS: usize = MAX_FRAMES;
    const MAX_REQUEST_BYTES: usize = MAX_FRAMES * MAX_JOB_BYTES;
    const MAY_TRAVEL: bool = true;

    type Answer = Option<Gaps>;

    /// The code's length, since the work is the same however much the frame shortens it.
    fn bits(&self) -> u64 {
        u64::from(self.code.shape.columns) * LIFT as u64
    }

    fn run(&self) -> Result<Self::Answer, String> {
        thread_local! {
            static DECODER: RefCell<BeliefPropagation> = RefCell::default();
        }
        let answers = DECODER.with_borrow_mut(|decoder| decoder.decode(slice::from_ref(self)));
        let errors = answers.map_err(|error| error.to_string())?.pop().flatten();
        Ok(errors.as_ref().map(Gaps::of))
    }
}

impl Work for Task {
    const NAME: &str = "amplify";
    const MAX_JOBS: usize = 1;
    const MAX_REQUEST_BYTES: usize = Task::MAX_BYTES;
    const MAY_TRAVEL: bool = false;

    type Answer = archistar_rempa::Answer;

    /// Each plane costs a product as long as the seed, however short the plane is.
    fn bits(&self) -> u64 {
        self.seed.len() as u64 * self.planes.len() as u64
    }

    fn run(&self) -> Result<Self::Answer, String> {
        self.solve().map_err(|error| error.to_string())
    }
}
