//! The whole protocol, with both ends in one thread.

use std::fs::File;

use archistar_presift::Extent;
use archistar_protocol::{BothEnds, Config, Endpoint, Error, Ledger, Role, Step};
use archistar_reconcile::Decoder;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator};
use serde::Serialize;

use crate::presift::survey;
use crate::reconcile::{DecoderChoice, reconcile_error};
use crate::recording::Source;
use crate::{Serde, value_error};

/// Each block's two keys and its ledger.
type Blocks = Vec<(Vec<u8>, Vec<u8>, Serde<Account>)>;

/// A ledger together with what its methods give.
#[derive(Serialize)]
pub struct Account {
    qber: f64,
    leaked_bits: u64,
    conceded_bits: u64,
    discarded_bits: u64,
    text: String,
    #[serde(flatten)]
    ledger: Ledger,
}

impl From<Ledger> for Account {
    fn from(ledger: Ledger) -> Self {
        Self {
            qber: ledger.qber(),
            leaked_bits: ledger.leaked_bits(),
            conceded_bits: ledger.conceded_bits(),
            discarded_bits: ledger.discarded_bits(),
            text: ledger.to_string(),
            ledger,
        }
    }
}

/// Gives an end its next input, and tells whether there was any.
type Input = Box<dyn FnMut(&mut Endpoint) -> PyResult<bool> + Send>;

#[pyfunction]
pub fn distill(
    py: Python,
    alice: Source,
    bob: Source,
    config: Serde<Config>,
    decoder: DecoderChoice,
) -> PyResult<Blocks> {
    config.0.check().map_err(protocol_error)?;
    let decoder = decoder.open()?;
    py.detach(|| {
        let survey = survey(&alice, &bob, Extent::UntilCalibrated)?;
        let flips = survey.correlations.flips();
        flips.map_err(|swapped| value_error(swapped.before_maps(alice.map(), bob.map())))?;
        let config = Config { delays_ps: Some(survey.bob_delays), ..config.0 };
        run(config, decoder, [tags(&alice)?, tags(&bob)?])
    })
}

#[pyfunction]
pub fn distill_decoy(
    py: Python,
    pulses: Py<PyIterator>,
    clicks: Source,
    config: Serde<Config>,
    decoder: DecoderChoice,
) -> PyResult<Blocks> {
    let decoder = decoder.open()?;
    let pulses: Input = Box::new(move |end| {
        Python::attach(|py| {
            let Some(chunk) = pulses.bind(py).clone().next() else { return Ok(false) };
            let chunk = chunk?.cast_into::<PyBytes>()?;
            let records = chunk.as_bytes();
            py.detach(|| end.push_pulses(records)).map_err(protocol_error).and(Ok(true))
        })
    });
    py.detach(|| run(config.0, decoder, [pulses, tags(&clicks)?]))
}

fn tags(source: &Source) -> PyResult<Input> {
    let mut chunks = source.chunks()?.fuse();
    Ok(Box::new(move |end| {
        let Some(tags) = chunks.next() else { return Ok(false) };
        end.push_tags(&tags?).map_err(protocol_error).and(Ok(true))
    }))
}

fn run(
    config: Config,
    decoder: Box<dyn Decoder + Send>,
    mut inputs: [Input; 2],
) -> PyResult<Blocks> {
    let corrector = config.decoder;
    let config =
        Config { join_tail: true, max_waiting_events: Config::MAX_WAITING_EVENTS, ..config };
    let mut ends = BothEnds::new(config, || Ok(Box::new(File::open("/dev/urandom")?)))
        .map_err(protocol_error)?;
    ends.end(corrector).set_decoder(decoder);
    let mut blocks = Vec::new();
    loop {
        match ends.poll().map_err(protocol_error)? {
            Step::Need(role) => {
                if !inputs[role as usize](ends.end(role))? {
                    ends.end(role).end_of_tags().map_err(protocol_error)?;
                }
            }
            Step::Block { ledger, keys: [alice, bob] } => {
                blocks.push((alice.to_vec(), bob.to_vec(), Serde((*ledger).into())));
            }
            Step::Done => break,
        }
    }
    // A truncated file shows only at its end, which may lie past the other end's last event.
    for (input, role) in inputs.iter_mut().zip([Role::Alice, Role::Bob]) {
        while input(ends.end(role))? {}
    }
    Ok(blocks)
}

fn protocol_error(error: Error) -> PyErr {
    match error {
        Error::Reconcile(error) => reconcile_error(error),
        error => value_error(error),
    }
}
