//! `archistar-qkd distill`, as a user runs it.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use archistar_synthetic::{Link, Recording};
use archistar_tags::Tag;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use tempfile::TempDir;

struct Lab(TempDir);

impl Lab {
    fn new(recording: &Recording) -> Self {
        let lab = Self(TempDir::new().unwrap());
        for (name, tags) in [("alice", &recording.alice), ("bob", &recording.bob)] {
            let mut csv = String::from("time_ps,channel\n");
            for tag in tags {
                for channel in (1..=4).filter(|channel| tag.detectors >> (channel - 1) & 1 == 1) {
                    writeln!(csv, "{},{channel}", tag.time_ps).unwrap();
                }
            }
            fs::write(lab.0.path().join(name), csv).unwrap();
        }
        lab
    }

    fn run(&self, options: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_archistar-qkd"));
        command.current_dir(&self.0).args(["distill", "alice", "bob", "--out", "keys", "--json"]);
        command.args(options.split_whitespace()).output().unwrap()
    }

    /// Checks the key files, and returns the report and the messages.
    fn distil(&self, options: &str) -> (Value, String) {
        let output = self.run(options);
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{messages}");
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let [alice, bob] = ["keys/alice.key", "keys/bob.key"].map(|name| {
            let path = self.0.path().join(name);
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
            fs::read(path).unwrap()
        });
        assert!(alice == bob && !alice.is_empty());
        assert_eq!(report["secret_bits"], 8 * alice.len());
        assert_eq!(self.0.path().join("keys").read_dir().unwrap().count(), 2);
        (report, messages)
    }

    /// Checks that the command fails and leaves no file, and that its error names `cause`.
    fn refuse(&self, options: &str, cause: &str) {
        let output = self.run(options);
        let messages = String::from_utf8(output.stderr).unwrap();
        let (_, error) = messages.split_once("error: ").expect(&messages);
        assert!(!output.status.success() && error.contains(cause), "{messages}");
        assert_eq!(self.0.path().join("keys").read_dir().map_or(0, Iterator::count), 0);
    }
}

fn link(pairs_hz: f64, qber: f64) -> Link {
    Link { pairs_hz, alice_hz: 1.5 * pairs_hz, bob_hz: 1.3 * pairs_hz, qber, ..Link::bright() }
}

fn entropy(p: f64) -> f64 {
    -p * p.log2() - (1.0 - p) * (1.0 - p).log2()
}

#[test]
fn a_recording_with_delays_and_double_clicks_gives_most_of_the_asymptotic_key() {
    let (alice_delays_ps, bob_delays_ps) = ([0, 900, -700, 2_000], [3_000, 0, 500, -900]);
    let mut recording =
        Link { alice_delays_ps, bob_delays_ps, ..link(400e3, 0.024) }.record(5.0, 1);
    recording.bob.iter_mut().step_by(500).for_each(|tag| tag.detectors |= 0b0011);
    let (report, messages) = Lab::new(&recording).distil("");
    let [sifted, qber, leaked, secret] = ["sifted_bits", "qber", "leaked_bits", "secret_bits"]
        .map(|field| report[field].as_f64().unwrap());
    assert!(sifted > 0.48 * recording.pairs.len() as f64 && (qber - 0.025).abs() < 0.001);
    assert!(secret > 0.65 * sifted * (1.0 - 2.0 * entropy(qber)), "{messages}");
    assert!(leaked > sifted * entropy(qber) && secret < sifted * (1.0 - entropy(qber)) - leaked);
    assert!(messages.contains("error correction"), "no ledger: {messages}");
}

#[test]
fn blocks_are_appended_and_settings_apply() {
    let lab = Lab::new(&link(50e3, 0.01).record(3.0, 2));
    let (default, _) = lab.distil("--block-bits 20000");
    assert_eq!(default["blocks"].as_array().unwrap().len(), 3);
    let (looser, _) = lab.distil("--block-bits 20000 --epsilon 1e-4 --bound lim");
    assert!(looser["secret_bits"].as_u64() > default["secret_bits"].as_u64());
}

#[test]
fn a_singlet_source_gives_key() {
    let lab = Lab::new(&Link { singlet: true, ..link(10e3, 0.01) }.record(2.0, 3));
    assert!(lab.distil("").1.contains("singlet"));
}

#[test]
fn swapped_channels_are_named_and_can_be_mapped() {
    let mut recording = link(20e3, 0.02).record(2.0, 4);
    let crossed = recording.bob.iter_mut().filter(|tag| tag.detectors & 0b0110 != 0);
    crossed.for_each(|tag| tag.detectors ^= 0b0110);
    let lab = Lab::new(&recording);
    lab.refuse("", "swapped");
    lab.distil("--bob-channels 1,3,2,4");
}

#[test]
fn one_file_serves_both_ends_only_on_different_channels() {
    let recording = link(20e3, 0.02).record(2.0, 4);
    let lab = Lab::new(&recording);
    let event = |tag: &Tag, first: u32| (tag.time_ps, first + tag.detectors.trailing_zeros());
    let mut events: Vec<_> = recording.alice.iter().map(|tag| event(tag, 1)).collect();
    events.extend(recording.bob.iter().map(|tag| event(tag, 5)));
    events.sort();
    let lines = events.iter().map(|(time_ps, channel)| format!("{time_ps},{channel}\n"));
    let [alice, bob] = ["alice", "bob"].map(|name| lab.0.path().join(name));
    fs::write(&alice, format!("time_ps,channel\n{}", lines.collect::<String>())).unwrap();
    fs::copy(alice, bob).unwrap();

    lab.refuse("--channels 5,6,7,8", "the same clicks");
    lab.refuse("--channels 1,2,3,4 --bob-channels 4,6,7,8", "A and Bob's detector H have");
    lab.distil("--channels 1,2,3,4 --bob-channels 5,6,7,8");
}

#[test]
fn no_key_is_explained() {
    Lab::new(&link(50e3, 0.25).record(2.0, 5)).refuse("", "eavesdropper may be on the link");
    Lab::new(&link(10e3, 0.07).record(2.0, 6)).refuse("", "more sifted bits");
    let mut unrelated = link(20e3, 0.02).record(2.0, 7);
    unrelated.bob = link(20e3, 0.02).record(2.0, 8).bob;
    Lab::new(&unrelated).refuse("", "no lock");
}

#[test]
fn a_fault_after_the_last_pair_leaves_no_key_behind() {
    let mut recording = link(50e3, 0.01).record(40.0, 9);
    recording.alice.truncate(200_000);
    let lab = Lab::new(&recording);
    let bob = lab.0.path().join("bob");
    fs::write(&bob, fs::read_to_string(&bob).unwrap() + "noon,1\n").unwrap();
    lab.refuse("--block-bits 20000", "noon");
}

#[test]
fn a_plain_file_is_no_source_of_randomness() {
    let lab = Lab::new(&link(50e3, 0.01).record(4.0, 9));
    let file = lab.0.path().join("bob");
    lab.refuse(&format!("--randomness {}", file.display()), "gives the same bytes");
}

#[test]
fn bad_settings_are_named() {
    let lab = Lab::new(&Recording::default());
    lab.refuse("--epsilon 2", "from 1e-18 to 1e-3");
    lab.refuse("--block-bits 5", "block size");
    lab.refuse("--bound loose", "tomamichel-leverrier");
    lab.refuse("--decoy 0.5,0.1,0", "--probabilities");
    lab.refuse("--decoy 0.5,0.1 --probabilities 0.5,0.3,0.2 --period-ps 1", "three numbers");
    lab.refuse("--decoy 0.1,0.5,0 --probabilities 0.5,0.3,0.2 --period-ps 1", "signal > decoy");
}

#[test]
fn pulse_records_and_clicks_give_key() {
    let mut rng = StdRng::seed_from_u64(10);
    let (mut records, mut bob) = (Vec::new(), Vec::new());
    let gains = [0.6_f64, 0.2, 0.0].map(|photons| 1.0 - (-0.3 * photons).exp());
    for pulse in 0..12_000_000 {
        let (state, intensity) = (rng.random_range(0..4_u8), rng.random_range(0..3_u8));
        records.push(state + 4 * intensity);
        if rng.random_bool(gains[usize::from(intensity)]) {
            let guess = rng.random_range(0..4);
            let seen = if guess / 2 == state / 2 { state } else { guess };
            let detectors = 1 << (seen ^ u8::from(rng.random_bool(0.01)));
            bob.push(Tag { time_ps: 77_000 + 5_000 * pulse, detectors });
        }
    }
    let lab = Lab::new(&Recording { bob, ..Recording::default() });
    let options = "--decoy 0.6,0.2,0 --probabilities 0.3333333,0.3333333,0.3333334 \
                   --period-ps 5000 --first-pulse-ps";
    lab.refuse(&format!("{options} 77000"), "alice: pulse 0");
    fs::write(lab.0.path().join("alice"), records).unwrap();
    lab.refuse(&format!("{options} 72000"), "QBER is too high");
    lab.distil(&format!("{options} 77000"));
}
