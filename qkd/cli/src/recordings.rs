//! The commands that look at recordings, and the arguments that name them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use archistar_presift::{Error, Extent, Side, Survey, SwappedChannels, survey};
use archistar_tags::Tag;
use archistar_tags::file::{ChannelMap, Click, Event, Format, Reader};
use serde_json::{Value, json};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Counts the events in a recording
    Inspect {
        /// The recording
        file: PathBuf,
        #[command(flatten)]
        format: FormatArgument,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Finds the offset and the drift between the clocks of two recordings
    Sync {
        #[command(flatten)]
        recordings: Recordings,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
pub struct FormatArgument {
    /// csv, a1, a1-legacy, a2, ptu or qutag; not needed for csv and ptu
    #[arg(long)]
    format: Option<Format>,
}

/// The two recordings of one run of a link.
#[derive(clap::Args)]
pub struct Recordings {
    /// Alice's time tags
    pub alice: PathBuf,
    /// Bob's time tags
    pub bob: PathBuf,
    #[command(flatten)]
    format: FormatArgument,
    /// The channels of the detectors, if not 1,2,3,4; other channels are then ignored
    #[arg(long, value_name = "H,V,D,A")]
    channels: Option<ChannelMap>,
    /// Bob's channels, if they differ from Alice's
    #[arg(long, value_name = "H,V,D,A")]
    bob_channels: Option<ChannelMap>,
}

impl Recordings {
    /// Reads one side's tags from the start, chunk by chunk.
    pub fn open(
        &self,
        side: Side,
    ) -> anyhow::Result<impl Iterator<Item = anyhow::Result<Vec<Tag>>> + use<>> {
        let (path, map) = self.source(side);
        Ok(Reader::open(path, self.format.format)?.tags(map).map(|tags| Ok(tags?)))
    }

    /// Which bases are anticorrelated. If channels are swapped, it names them as the taggers do.
    pub fn flips(&self, survey: &Survey) -> Result<[bool; 2], SwappedChannels> {
        let (alice, bob) = (self.map(Side::Alice), self.map(Side::Bob));
        survey.correlations.flips().map_err(|swapped| swapped.before_maps(alice, bob))
    }

    /// Measures the clocks, the detectors' delays and the correlations.
    pub fn survey(&self, extent: Extent) -> anyhow::Result<Survey> {
        survey(self.open(Side::Alice)?, self.open(Side::Bob)?, extent)
    }

    fn source(&self, side: Side) -> (&Path, Option<ChannelMap>) {
        match side {
            Side::Alice => (&self.alice, self.channels),
            Side::Bob => (&self.bob, self.bob_channels.or(self.channels)),
        }
    }

    fn map(&self, side: Side) -> ChannelMap {
        self.source(side).1.unwrap_or(ChannelMap::STRAIGHT)
    }
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Inspect { file, format, json } => {
                let mut contents = Contents::default();
                for events in Reader::open(&file, format.format)? {
                    events?.into_iter().for_each(|event| contents.count(event));
                }
                print(json, &contents.to_json(), &contents.to_text())
            }
            Self::Sync { recordings, json } => sync(&recordings, json),
        }
    }
}

/// Writes a result to standard output, in the form that the user asked for.
pub fn print(as_json: bool, json: &Value, text: &str) -> anyhow::Result<()> {
    Ok(if as_json { writeln!(io::stdout(), "{json}") } else { write!(io::stdout(), "{text}") }?)
}

/// What `inspect` reports.
#[derive(Default)]
struct Contents {
    events: u64,
    /// Single clicks, by channel.
    channels: Vec<u64>,
    double_clicks: u64,
    backward_steps: u64,
    first_ps: Option<i64>,
    last_ps: Option<i64>,
}

impl Contents {
    fn count(&mut self, Event { time_ps, click }: Event) {
        self.events += 1;
        self.first_ps.get_or_insert(time_ps);
        self.backward_steps += u64::from(self.last_ps.replace(time_ps) > Some(time_ps));
        match click {
            Click::Single(channel) => {
                let channel = usize::from(channel);
                self.channels.resize(self.channels.len().max(channel + 1), 0);
                self.channels[channel] += 1;
            }
            Click::Double(_) => self.double_clicks += 1,
        }
    }

    fn used_channels(&self) -> BTreeMap<usize, u64> {
        self.channels.iter().copied().enumerate().filter(|&(_, count)| count > 0).collect()
    }

    fn to_json(&self) -> Value {
        json!({
            "events": self.events,
            "channels": self.used_channels(),
            "double_clicks": self.double_clicks,
            "backward_steps": self.backward_steps,
            "first_ps": self.first_ps,
            "last_ps": self.last_ps,
        })
    }

    fn to_text(&self) -> String {
        let span_ps =
            self.first_ps.zip(self.last_ps).map_or(0, |(first, last)| last.abs_diff(first));
        let mut text =
            format!("events          {} in {:.3} s\n", self.events, span_ps as f64 / 1e12);
        for (channel, count) in self.used_channels() {
            text += &format!("channel {channel:<7} {count}\n");
        }
        text += &format!("double clicks   {}\n", self.double_clicks);
        text + &format!("backward steps  {}\n", self.backward_steps)
    }
}

fn sync(recordings: &Recordings, as_json: bool) -> anyhow::Result<()> {
    let survey = match recordings.survey(Extent::Whole) {
        Err(error) if error.downcast_ref() == Some(&Error::NoLock) => {
            let json =
                json!({"locked": false, "offset_ps": null, "drift_ppm": null, "coincidences": 0});
            return print(as_json, &json, "").and(Err(error));
        }
        survey => survey?,
    };
    // The clocks do not depend on the wiring, so the result stands.
    if let Err(swapped) = recordings.flips(&survey) {
        eprintln!("warning: {swapped}");
    }
    let Survey { offset_ps, drift_ppm, wander_ps, coincidences, window_ps, snr, .. } = survey;
    let Survey { blocks, locked_blocks, alice_delays, bob_delays, .. } = survey;
    let json = json!({
        "locked": true,
        "offset_ps": offset_ps,
        "drift_ppm": drift_ppm,
        "wander_ps": wander_ps,
        "coincidences": coincidences,
        "window_ps": window_ps,
        "snr": snr,
        "blocks": blocks,
        "locked_blocks": locked_blocks,
        "alice_delays_ps": alice_delays,
        "bob_delays_ps": bob_delays,
        "correlations": survey.correlations.0,
    });
    let text = format!(
        "locked          {locked_blocks} of {blocks} blocks\n\
         offset          {offset_ps} ps\n\
         drift           {drift_ppm:.6} ppm, with {wander_ps:.0} ps of wander\n\
         coincidences    {coincidences} in a window of {window_ps:.0} ps, SNR {snr:.0}\n\
         Alice's delays  {:?} ps\n\
         Bob's delays    {:?} ps\n",
        alice_delays.0, bob_delays.0
    );
    print(as_json, &json, &text)
}
