//! The commands `inspect` and `sync`, run as a user runs them.

use std::fs;
use std::process::{Command, Output};

use archistar_synthetic::Link;
use archistar_tags::Tag;
use serde_json::{Value, json};

/// Runs a command line in a folder that holds the two files `a` and `b`.
fn run(line: &str, a: impl AsRef<[u8]>, b: impl AsRef<[u8]>) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a"), a).unwrap();
    fs::write(folder.path().join("b"), b).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_archistar-qkd"));
    command.args(line.split(' ')).current_dir(&folder).output().unwrap()
}

fn result(output: &Output) -> Value {
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn says(output: &Output, message: &str) -> bool {
    String::from_utf8_lossy(&output.stderr).contains(message)
}

fn csv(tags: &[Tag]) -> String {
    let rows = tags.iter().map(|tag| format!("{},{}\n", tag.time_ps, tag.detectors.ilog2() + 1));
    format!("time_ps,channel\n{}", rows.collect::<String>())
}

fn qutag(tags: &[Tag], channels: [u8; 4]) -> Vec<u8> {
    let record = |tag: &Tag| {
        let channel = channels[tag.detectors.ilog2() as usize];
        tag.time_ps.to_le_bytes().into_iter().chain([channel, 0])
    };
    [0; 40].into_iter().chain(tags.iter().flat_map(record)).collect()
}

#[test]
fn inspect_counts_events_by_channel() {
    let text = "Run 7\r\ntime_ps;channel\r\n9007199254740995;1\r\n9007199254740993;7\r\n9007199254740997;1";
    let expected = json!({
        "events": 3, "channels": {"1": 2, "7": 1}, "double_clicks": 0, "backward_steps": 1,
        "first_ps": 9_007_199_254_740_995i64, "last_ps": 9_007_199_254_740_997i64,
    });
    assert_eq!(result(&run("inspect a --json", text, "")), expected);
    assert!(run("inspect a", text, "").stdout.starts_with(b"events          3 in"));

    let a1 =
        result(&run("inspect a --format a1 --json", [2u64, 5].map(u64::to_le_bytes).concat(), ""));
    assert_eq!([&a1["events"], &a1["double_clicks"], &a1["channels"]["2"]], [2, 1, 1]);
}

#[test]
fn a_bad_file_gives_a_message_and_no_output() {
    for (line, message) in [
        ("inspect a --json", "a:3: \"x\" is not a time"),
        ("inspect missing --json", "missing: No such file"),
        ("inspect a --format t3", "use csv, a1, a1-legacy, a2, ptu or qutag"),
        ("sync a b --json", "a:3: \"x\" is not a time"),
        ("sync b b --json", "Alice's time steps back from 2000000000000 ps to 1 ps"),
        ("sync b b --channels 1,2,3", "no channel map"),
    ] {
        let output =
            run(line, "time_ps,channel\n1,1\nx,2\n", "time_ps,channel\n2000000000000,1\n1,1\n");
        assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
        assert!(says(&output, message), "{output:?}");
    }
}

#[test]
fn sync_reports_the_clock_at_alices_first_event() {
    let link = Link {
        start_ps: 1 << 60,
        offset_ps: -999_000_000_000,
        drift_ppm: 98.7,
        bob_delays_ps: [700, -700, 200, -200],
        ..Link::faint()
    };
    let recording = link.record(3.0, 1);
    let first_ps = recording.alice[0].time_ps;
    let sync =
        result(&run("sync a b --json", csv(&recording.alice), csv(&recording.bob[97_500..])));
    let error_ps = sync["offset_ps"].as_i64().unwrap() - (link.bob_clock_ps(first_ps) - first_ps);
    assert!(sync["locked"] == true && error_ps.abs() < 200, "{sync}");
    assert!((sync["drift_ppm"].as_f64().unwrap() - 98.7).abs() < 1e-4, "{sync}");
    assert!((4_600..5_100).contains(&sync["coincidences"].as_u64().unwrap()), "{sync}");
    assert!((650..750).contains(&sync["bob_delays_ps"][0].as_i64().unwrap()), "{sync}");
}

#[test]
fn sync_maps_channels_and_names_swapped_ones() {
    let recording = Link::faint().record(1.0, 2);
    let sync = |options: &str, alice, bob| {
        let (alice, bob) = (qutag(&recording.alice, alice), qutag(&recording.bob, bob));
        run(&format!("sync a b --json --format qutag{options}"), alice, bob)
    };
    let swapped = sync("", [1, 2, 3, 4], [1, 3, 2, 4]);
    assert!(says(&swapped, "channels are swapped") && says(&swapped, "[1, 3, 2, 4] at Bob"));
    let misnamed = sync(" --channels 0,1,2,3 --bob-channels 5,6,7,8", [0, 1, 2, 3], [5, 7, 6, 8]);
    assert!(says(&misnamed, "[0, 1, 2, 3] at Alice and [5, 7, 6, 8] at Bob"), "{misnamed:?}");
    let mapped = sync(" --channels 0,1,2,3 --bob-channels 5,7,6,8", [0, 1, 2, 3], [5, 7, 6, 8]);
    assert!(mapped.stderr.is_empty(), "{mapped:?}");
    assert_eq!(result(&mapped)["coincidences"], result(&swapped)["coincidences"]);
    assert!(says(&sync("", [0, 1, 2, 3], [1, 2, 3, 4]), "a: channel 0 is not one of 1 to 4"));
}

#[test]
fn sync_fails_on_unrelated_recordings() {
    let [one, other] = [3, 4].map(|seed| Link::faint().record(1.0, seed));
    let output = run("sync a b --json", csv(&one.alice), csv(&other.bob));
    assert!(!output.status.success() && says(&output, "no lock"), "{output:?}");
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["locked"], false);
}
