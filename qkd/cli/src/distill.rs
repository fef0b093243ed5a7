//! The command that turns two recordings into key.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use archistar_assurance::{Level, Randomness};
use archistar_offload_client::Offload;
use archistar_presift::{Extent, Side};
use archistar_protocol::{
    BothEnds, Bound, Budget, Config, Decoy, Endpoint, Intensities, Key, Ledger, Role, Step, Tally,
};
use archistar_service::Draft;
use archistar_tags::check_distinct;
use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde_json::json;

use crate::offload::OffloadArguments;
use crate::recordings::{Recordings, print};

const PULSES_PER_READ: u64 = 1 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Turns two recordings into secret key
    Distill(Box<Distill>),
}

#[derive(clap::Args)]
pub struct Distill {
    #[command(flatten)]
    recordings: Recordings,
    /// The folder for alice.key and bob.key
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Sifted bits in a block; a shorter tail joins the last block
    #[arg(long, value_name = "BITS", default_value_t = Config::default().block_bits)]
    block_bits: u32,
    /// The security parameter of each block [default: 1e-10]
    #[arg(long, value_parser = parse_epsilon)]
    epsilon: Option<Budget>,
    /// The finite-key bound: tomamichel-leverrier, the default, or lim
    #[arg(long, value_parser = parse_bound, conflicts_with = "decoy")]
    bound: Option<Bound>,
    /// A hardware generator to use in place of the system's randomness
    #[arg(long, value_name = "DEVICE")]
    randomness: Option<PathBuf>,
    /// For tests: take the protocol's random choices from a file; the key is then not secret
    #[arg(long, hide = true, value_name = "FILE", conflicts_with = "randomness")]
    replay: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pulses: PulseArguments,
    #[command(flatten)]
    offload: OffloadArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Decoy-state BB84")]
struct PulseArguments {
    /// The mean photon numbers. ALICE then has a byte for each pulse: bit + 2·basis + 4·intensity
    #[arg(long, value_name = "SIGNAL,DECOY,VACUUM", value_parser = parse_three)]
    #[arg(requires_all = ["probabilities", "period_ps"])]
    decoy: Option<[f64; 3]>,
    /// The probability of each intensity
    #[arg(long, value_name = "SIGNAL,DECOY,VACUUM", value_parser = parse_three, requires = "decoy")]
    probabilities: Option<[f64; 3]>,
    /// The time from one pulse to the next
    #[arg(long, value_name = "PS", requires = "decoy")]
    period_ps: Option<u32>,
    /// When the first pulse arrives, on Bob's clock [default: 0]
    #[arg(long, value_name = "PS", requires = "decoy", allow_negative_numbers = true)]
    first_pulse_ps: Option<i64>,
}

impl PulseArguments {
    fn decoy(&self) -> Option<Decoy> {
        let (mean_photons, probabilities) = (self.decoy?, self.probabilities?);
        Some(Decoy {
            intensities: Intensities { mean_photons, probabilities },
            period_ps: self.period_ps?,
            first_pulse_ps: self.first_pulse_ps.unwrap_or(0),
        })
    }
}

fn parse_epsilon(text: &str) -> anyhow::Result<Budget> {
    Ok(text.parse::<f64>()?.try_into()?)
}

fn parse_bound(text: &str) -> Result<Bound, ValueError> {
    Bound::deserialize(StrDeserializer::new(text))
}

fn parse_three(text: &str) -> anyhow::Result<[f64; 3]> {
    let numbers: Vec<f64> = text.split(',').map(|n| n.trim().parse()).collect::<Result<_, _>>()?;
    numbers.try_into().map_err(|_| anyhow!("give three numbers, with commas between them"))
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        let Self::Distill(command) = self;
        let offload = command.offload.open()?;
        let config = command.config()?;
        let out = &command.out;
        fs::create_dir_all(out).with_context(|| format!("{}: cannot write here", out.display()))?;
        let mut files = [Draft::new(&out.join("alice.key"))?, Draft::new(&out.join("bob.key"))?];
        let mut ledgers = Vec::new();
        command.distil(config, offload.as_ref(), |ledger, keys| {
            eprintln!("{ledger}");
            ledgers.push(ledger);
            files.iter_mut().zip(&keys).try_for_each(|(file, key)| file.append(key))
        })?;
        let Some(last) = ledgers.last() else {
            bail!("no key: none of Bob's events has a partner; are both files from one run?")
        };
        if ledgers.iter().all(|ledger| ledger.abort.is_some()) {
            command.report(&ledgers, offload.as_deref())?;
            bail!("no key: {} (QBER {:.2}%)", last.abort.expect("all are"), 100.0 * last.qber());
        }
        Draft::publish(files)?;
        command.report(&ledgers, offload.as_deref())
    }
}

impl Distill {
    fn config(&self) -> anyhow::Result<Config> {
        let mut config = Config {
            block_bits: self.block_bits,
            join_tail: true,
            epsilon: self.epsilon.unwrap_or_default(),
            bound: self.bound.unwrap_or_default(),
            max_waiting_events: Config::MAX_WAITING_EVENTS,
            decoy: self.pulses.decoy(),
            ..Config::default()
        };
        config.check()?;
        if config.decoy.is_none() {
            for path in [&self.recordings.alice, &self.recordings.bob] {
                let is_stream = path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
                ensure!(!is_stream, "{}: it is read twice, so save it to a file", path.display());
            }
            check_distinct(self.recordings.open(Side::Alice)?, self.recordings.open(Side::Bob)?)?;
            // Calibrating first spares the events that a live link would disclose for it.
            let survey = self.recordings.survey(Extent::UntilCalibrated)?;
            explain(self.recordings.flips(&survey)?);
            config.delays_ps = Some(survey.bob_delays);
        }
        Ok(config)
    }

    /// Runs both ends over the recordings, and hands each block to `sink`.
    fn distil(
        &self,
        config: Config,
        offload: Option<&Arc<Offload>>,
        mut sink: impl FnMut(Ledger, [Key; 2]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let alice = match config.decoy {
            Some(_) => pulse_source(&self.recordings.alice)?,
            None => self.tag_source(Side::Alice)?,
        };
        let mut sources = [alice, self.tag_source(Side::Bob)?];
        let randomness = self.randomness.clone().map_or(Randomness::Os, Randomness::Device);
        let mut link = match &self.replay {
            None => BothEnds::new(config.clone(), || randomness.open())?,
            Some(path) => {
                eprintln!("warning: this run's random choices are replayed; do not use its key");
                BothEnds::new(config.clone(), || Ok(Box::new(File::open(path)?)))
                    .context(path.display().to_string())?
            }
        };
        if let Some(offload) = offload {
            for role in [Role::Alice, Role::Bob] {
                offload.equip((link.end(role), role), &config, &randomness)?;
            }
        }
        loop {
            match link.poll()? {
                Step::Need(role) => {
                    if !sources[role as usize](link.end(role))? {
                        link.end(role).end_of_tags()?;
                    }
                }
                Step::Block { ledger, keys } => sink(*ledger, keys)?,
                Step::Done => break,
            }
        }
        // The longer recording is read to its end too, where a truncated file shows.
        for (source, role) in sources.iter_mut().zip([Role::Alice, Role::Bob]) {
            while source(link.end(role))? {}
        }
        Ok(())
    }

    fn tag_source(&self, side: Side) -> anyhow::Result<Source> {
        let mut chunks = self.recordings.open(side)?.fuse();
        Ok(Box::new(move |end| {
            let Some(tags) = chunks.next() else { return Ok(false) };
            end.push_tags(&tags?)?;
            Ok(true)
        }))
    }

    fn report(&self, ledgers: &[Ledger], offload: Option<&Offload>) -> anyhow::Result<()> {
        let sum = |bits: fn(&Ledger) -> u64| ledgers.iter().map(bits).sum::<u64>();
        let (sifted, leaked) = (sum(|ledger| ledger.sifted_bits), sum(Ledger::leaked_bits));
        let secret = sum(|ledger| ledger.secret_bits);
        let qber = ledgers.iter().map(Ledger::errors).sum::<Tally>().qber();
        let offload = offload.map(Offload::status);
        let is_computational = ledgers.iter().any(|ledger| ledger.computational);
        let level = if is_computational { Level::Computational } else { Level::Its };
        let json = json!({
            "sifted_bits": sifted,
            "qber": qber,
            "leaked_bits": leaked,
            "secret_bits": secret,
            "level": level,
            "blocks": ledgers,
            "offload": offload,
        });
        let text = format!(
            "sifted bits  {sifted}\n\
             QBER         {:.2}%\n\
             leaked bits  {leaked}\n\
             secret bits  {secret}\n\
             level        {level}\n{}",
            100.0 * qber,
            offload.map(|status| status.to_string()).unwrap_or_default()
        );
        print(self.json, &json, &text)
    }
}

/// Says which bases are anticorrelated. The protocol inverts them by itself.
fn explain(flips: [bool; 2]) {
    let name = match flips {
        [false, false] => return,
        [true, true] => {
            return eprintln!("both bases are anticorrelated, as from a singlet source");
        }
        [true, false] => "H and V",
        [false, true] => "D and A",
    };
    eprintln!(
        "warning: only {name} are anticorrelated, so Bob's bits there are inverted; \
         either the source is made so, or these channels are swapped at one end"
    );
}

/// Gives an end its next input, and says whether there was any.
type Source = Box<dyn FnMut(&mut Endpoint) -> anyhow::Result<bool>>;

fn pulse_source(path: &Path) -> anyhow::Result<Source> {
    let name = path.display().to_string();
    let file = File::open(path).context(name.clone())?;
    Ok(Box::new(move |end| {
        let mut records = Vec::new();
        (&file).take(PULSES_PER_READ).read_to_end(&mut records).context(name.clone())?;
        end.push_pulses(&records).context(name.clone())?;
        Ok(!records.is_empty())
    }))
}
