//! Finding the clocks and the pairs.

use archistar_presift::{
    Block, Config, DEFAULT_RESOLUTION_PS, Error, Extent, Histogram, Presifter, Publisher, Side,
    Step, Survey,
};
use archistar_tags::{SameClicks, check_distinct};
use pyo3::prelude::*;

use crate::recording::{Chunks, Source};
use crate::{array_bytes, value_error};

/// Lets pre-sifting's errors and Python's share a `Result`.
struct Raised(PyErr);

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        Self(value_error(error))
    }
}

impl From<SameClicks> for Raised {
    fn from(error: SameClicks) -> Self {
        Self(value_error(error))
    }
}

/// Every stage that pairs two ends starts here.
pub fn survey(alice: &Source, bob: &Source, extent: Extent) -> PyResult<Survey> {
    let read = |side: &Source| side.chunks().map(|chunks| chunks.map(|c| c.map_err(Raised)));
    check_distinct(read(alice)?, read(bob)?).map_err(|raised| raised.0)?;
    archistar_presift::survey(read(alice)?, read(bob)?, extent).map_err(|raised| raised.0)
}

#[derive(IntoPyObject)]
pub struct Clocks {
    offset_ps: i64,
    drift_ppm: f64,
    wander_ps: f64,
    coincidences: u64,
    window_ps: f64,
    snr: f64,
    alice_delays_ps: [i32; 4],
    bob_delays_ps: [i32; 4],
    correlations: [[u64; 4]; 4],
}

#[pyfunction]
pub fn sync(py: Python, alice: Source, bob: Source) -> PyResult<Clocks> {
    let survey = py.detach(|| survey(&alice, &bob, Extent::Whole))?;
    Ok(Clocks {
        offset_ps: survey.offset_ps,
        drift_ppm: survey.drift_ppm,
        wander_ps: survey.wander_ps,
        coincidences: survey.coincidences,
        window_ps: survey.window_ps,
        snr: survey.snr,
        alice_delays_ps: survey.alice_delays.0,
        bob_delays_ps: survey.bob_delays.0,
        correlations: survey.correlations.0,
    })
}

/// A block's lock, the memory of its histogram, and each end's channel in each of its pairs.
#[derive(IntoPyObject)]
struct Coincidences {
    locked: bool,
    time_ps: i64,
    offset_ps: i64,
    drift_ppm: f64,
    window_ps: u32,
    snr: f64,
    histogram: Vec<u8>,
    alice: Vec<u8>,
    bob: Vec<u8>,
}

/// Pairs two recordings block by block, from the times that Bob would publish.
#[pyclass]
pub struct Pairing {
    alice: Chunks,
    bob: Chunks,
    presifter: Presifter,
    publisher: Publisher,
    /// The detectors of Bob's events that may still be paired, and the number of the first.
    bob_detectors: Vec<u8>,
    bob_first: u64,
}

#[pymethods]
impl Pairing {
    #[classattr]
    const BIN_PS: u32 = Histogram::BIN_PS;

    #[new]
    fn new(py: Python, alice: Source, bob: Source) -> PyResult<Self> {
        let survey = py.detach(|| survey(&alice, &bob, Extent::UntilCalibrated))?;
        let max_events = archistar_protocol::Config::MAX_WAITING_EVENTS as usize;
        Ok(Self {
            alice: alice.chunks()?,
            bob: bob.chunks()?,
            presifter: Presifter::new(Config { max_events, ..Config::default() }),
            publisher: Publisher::new(survey.bob_delays, DEFAULT_RESOLUTION_PS),
            bob_detectors: Vec::new(),
            bob_first: 0,
        })
    }

    fn read(&mut self, py: Python) -> PyResult<Option<Coincidences>> {
        py.detach(|| self.next_block()).map_err(|raised| raised.0)
    }
}

impl Pairing {
    fn next_block(&mut self) -> Result<Option<Coincidences>, Raised> {
        loop {
            match self.presifter.poll()? {
                Step::Need(Side::Alice) => match self.alice.next().transpose().map_err(Raised)? {
                    Some(tags) => self.presifter.push_alice(&tags)?,
                    None => self.presifter.end(Side::Alice),
                },
                Step::Need(Side::Bob) => self.publish()?,
                Step::Block(block) => return Ok(Some(self.describe(block))),
                Step::Done => return Ok(None),
            }
        }
    }

    fn publish(&mut self) -> Result<(), Raised> {
        let settled = self.presifter.bob_settled();
        self.bob_detectors.drain(..(settled - self.bob_first) as usize);
        self.bob_first = settled;

        let chunk = self.bob.next().transpose().map_err(Raised)?;
        let tags = match &chunk {
            Some(tags) => self.publisher.push(tags)?,
            None => self.publisher.finish(),
        };
        self.bob_detectors.extend(tags.iter().map(|tag| tag.detectors));
        self.presifter.push_bob(&tags.iter().map(|tag| tag.time_ps).collect::<Vec<_>>())?;
        if chunk.is_none() {
            self.presifter.end(Side::Bob);
        }
        Ok(())
    }

    fn describe(&self, Block { pairs, status, histogram, .. }: Block) -> Coincidences {
        let bob_detectors = |index: u64| self.bob_detectors[(index - self.bob_first) as usize];
        Coincidences {
            locked: status.locked,
            time_ps: status.time_ps,
            offset_ps: status.offset_ps,
            drift_ppm: status.drift_ppm,
            window_ps: status.window_ps,
            snr: status.snr,
            histogram: array_bytes(histogram.counts.into_iter().map(u32::to_ne_bytes)),
            alice: pairs.iter().map(|pair| channel(pair.alice_detectors)).collect(),
            bob: pairs.iter().map(|pair| channel(bob_detectors(pair.bob_index))).collect(),
        }
    }
}

/// The channel of a single click, or 0.
fn channel(detectors: u8) -> u8 {
    if detectors.is_power_of_two() { detectors.ilog2() as u8 + 1 } else { 0 }
}
