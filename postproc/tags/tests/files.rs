//! Every file format: real recordings, files built from the formats' descriptions, and bad ones.

use std::io::{self, Cursor, Read};
use std::path::PathBuf;

use archistar_tags::Tag;
use archistar_tags::file::{ChannelMap, Click, Error, Event, Format, Reader};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

fn reader(bytes: impl AsRef<[u8]>, format: Format) -> Result<Reader, Error> {
    Reader::new("f".into(), Cursor::new(bytes.as_ref().to_vec()), Some(format))
}

fn read(bytes: impl AsRef<[u8]>, format: Format) -> Result<Vec<Event>, String> {
    let chunks = reader(bytes, format).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    chunks.map(|chunks| chunks.concat()).map_err(|error| error.to_string())
}

fn assert_refused(bytes: impl AsRef<[u8]>, format: Format, message: &str) {
    let error = read(bytes, format).expect_err(message);
    assert!(error.contains(message), "{error:?} lacks {message:?}");
}

fn singles(events: &[(i64, u16)]) -> Vec<Event> {
    events
        .iter()
        .map(|&(time_ps, channel)| Event { time_ps, click: Click::Single(channel) })
        .collect()
}

/// A real recording, if `ARCHISTAR_SAMPLES` names the folder with them.
fn sample(name: &str) -> Option<Vec<u8>> {
    let folder = PathBuf::from(std::env::var_os("ARCHISTAR_SAMPLES")?);
    Some(std::fs::read(folder.join("timetags").join(name)).unwrap())
}

fn channel_counts(events: &[Event]) -> [usize; 4] {
    [1, 2, 3, 4].map(|c| events.iter().filter(|event| event.click == Click::Single(c)).count())
}

#[test]
fn real_s_fifteen_recordings() {
    let Some(a1) = sample("timestamp7_c1234.Aa1.ts") else { return };
    let events = read(&a1, Format::A1).unwrap();
    assert_eq!((events.len(), channel_counts(&events)), (2_000, [614, 481, 476, 417]));

    let legacy = sample("timestamp7_c14_rollover.Aa1fX.ts").unwrap();
    let events = read(&legacy, Format::A1Legacy).unwrap();
    assert_eq!((events.len(), channel_counts(&events)), (862, [431, 0, 0, 431]));
    assert_eq!(events.windows(2).filter(|pair| pair[1].time_ps < pair[0].time_ps).count(), 4);
    assert!((events[1].time_ps - events[0].time_ps - 139_200).abs() < 300);
    assert_eq!(read(sample("timestamp7_c14_rollover.Aa2f.ts").unwrap(), Format::A2), Ok(events));

    assert_refused(&a1, Format::A1Legacy, "is the format right");
    assert_refused(&legacy, Format::A1, "is the format right");
    assert_refused(&legacy, Format::Qutag, "is the format right");
    assert_refused(&a1, Format::Csv, "not text");
}

#[test]
fn a_real_picoquant_recording() {
    let Some(ptu) = sample("200204_HH400_T2_320MHz_HBT.timeres") else { return };
    let events = read(&ptu, Format::Ptu).unwrap();
    assert_eq!(channel_counts(&events), [159_298, 224_721, 0, 0]);
    assert_eq!(events.last().unwrap().time_ps, 999_986_166_686);
}

#[test]
fn csv_as_people_save_it() {
    let expected = singles(&[(-5, 4), (9_007_199_254_740_993, 1), (9_007_199_254_740_992, 12)]);
    let clean = "time_ps,channel\n-5,4\n9007199254740993,1\n9007199254740992,12\n";
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let texts = [
        clean.into(),
        clean.trim_end().into(),
        clean.replace(',', ";"),
        clean.replace(',', "\t"),
        clean.replace(',', "   "),
        clean.replace(',', " , "),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', ",,\n\n,,,\n"),
        clean.replace('\n', "\n# note\ntime_ps,channel\n"),
        clean.replace("time_ps,channel", "# \"Time (ps)\",\"Channel\""),
        clean.replace("-5,4", "\"-5.0\",4.0").replace("9007199254740993", "9.0071992547409930e+15"),
        format!("\u{feff}{clean}"),
        format!("Run 7, time_ps of Bob\nsep=,\n\n{clean}\x1a"),
        "note,channel,time_ps\n\"a,b\",4,-5\n,1,9007199254740993\nc,12,9007199254740992".into(),
    ];
    for text in texts {
        assert_eq!(read(&text, Format::Csv).as_ref(), Ok(&expected), "{text:?}");
    }
    assert_eq!(read(utf16(&format!("\u{feff}{clean}")), Format::Csv), Ok(expected));
}

#[test]
fn long_csv_reads_every_length_of_number_and_counts_its_lines() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut next = |_| (rng.random::<i64>() >> rng.random_range(0..64), rng.random_range(0..12));
    let rows: Vec<_> = (0..100_000).map(&mut next).chain([(i64::MIN, 1), (i64::MAX, 1)]).collect();
    for end in ["\n", "\r\n", "\r"] {
        let body: String =
            rows.iter().map(|(time, channel)| format!("{time},{channel}{end}")).collect();
        let text = format!("time_ps,channel{end}{body}");
        assert_eq!(read(&text, Format::Csv), Ok(singles(&rows)));
        assert_refused(text + "x,1", Format::Csv, "f:100004: \"x\" is not a time");
    }
}

#[test]
fn bad_csv_names_the_line_and_the_cause() {
    let padding = "1,1\n".repeat(20);
    for (row, message) in [
        ("\"1,5e9\",1", "f:3: \"1,5e9\" is not a time; is the decimal mark a comma?"),
        ("1,5,1", "more fields than the header"),
        ("1.23457E+12,1", "last digits are lost"),
        ("9223372036854775808,1", "does not fit"),
        ("18446744073709551617,1", "does not fit"),
        ("#N/A,1", "\"#N/A\" is not a time"),
        ("12:,1", "is not a time"),
        ("-,1", "is not a time"),
        (".-5,1", "is not a time"),
        ("5,H", "\"H\" is not a channel"),
        ("5,1.5", "is not a channel"),
        ("5", "lacks a time or a channel"),
    ] {
        assert_refused(format!("time_ps,channel\n1,1\n{row}\n{padding}"), Format::Csv, message);
    }
    assert_refused("time_ps;channel\n1.234;1\n", Format::Csv, "thousands separator");
    assert_refused("time_ps,channel\n1,1\n23", Format::Csv, "truncated");
    assert_refused("time_ns,channel\n1,1\n", Format::Csv, "header \"time_ps,channel\" is missing");
    assert_refused("", Format::Csv, "empty");
}

#[test]
fn endless_input_comes_in_bounded_chunks_or_is_refused() {
    let source = Cursor::new([0; 40]).chain(io::repeat(1));
    let chunks = Reader::new("f".into(), source, Some(Format::Qutag)).unwrap().take(50);
    assert!(chunks.map(Result::unwrap).all(|events| (1..100_000).contains(&events.len())));
    for byte in [b'1', b'\0'] {
        assert!(Reader::new("f".into(), io::repeat(byte), None).unwrap().next().unwrap().is_err());
    }
}

#[test]
fn s_fifteen_dummies_double_clicks_and_rollover() {
    let top = (1u64 << 54) - 256;
    let records = [top << 10 | 0b0100, 99 << 10 | 0b1_1000, 256 << 10 | 0b1001];
    let top_ps = (top / 256 * 1_000) as i64;
    let expected = vec![
        Event { time_ps: top_ps, click: Click::Single(3) },
        Event { time_ps: top_ps + 2_000, click: Click::Double(0b1001) },
    ];
    let a1 = records.map(u64::to_le_bytes).concat();
    let words = records.map(|record| [(record >> 32) as u32, record as u32].map(u32::to_le_bytes));
    let a2 = records.map(|record| format!("{record:016x}\r\n")).concat();
    assert_eq!(read(&a1, Format::A1).as_ref(), Ok(&expected));
    assert_eq!(read(words.concat().concat(), Format::A1Legacy).as_ref(), Ok(&expected));
    assert_eq!(read(&a2, Format::A2), Ok(expected));
    assert_refused(&a1[..21], Format::A1, "truncated");
    assert_refused(&a2[..25], Format::A2, "f:2: the file is truncated");
    let laps: String = (0..600u64).map(|lap| format!("{:016x}\n", lap << 62 | 1)).collect();
    assert_refused(laps, Format::A2, "f:526: the time passes 2^63 ps");
}

#[test]
fn qutag_keeps_large_times_and_backward_steps() {
    let events: [(i64, u16); _] = [((1 << 60) + 1, 0), ((1 << 60) - 700, 3), ((1 << 60) + 9, 300)];
    let records =
        events.map(|(time, channel)| [&time.to_le_bytes()[..], &channel.to_le_bytes()].concat());
    let file = [vec![0xab; 40], records.concat()].concat();
    assert_eq!(read(&file, Format::Qutag), Ok(singles(&events)));
    assert_refused(&file[..69], Format::Qutag, "truncated");
    assert_refused(&file[..39], Format::Qutag, "truncated");
}

fn ptu(record_type: u64, tick_s: f64, records: &[u32]) -> Vec<u8> {
    let entry = |name: &str, kind: u32, value: u64| {
        let name = format!("{name:\0<32}");
        [name.as_bytes(), &[0xff; 4], &kind.to_le_bytes(), &value.to_le_bytes()].concat()
    };
    [
        b"PQTTTR\0\x001.0.00\0\0".to_vec(),
        entry("File_Comment", 0x4001_ffff, 300_000),
        vec![b'x'; 300_000],
        entry("TTResultFormat_TTTRRecType", 0x1000_0008, record_type),
        entry("MeasDesc_GlobalResolution", 0x2000_0008, tick_s.to_bits()),
        entry("TTResult_NumberOfRecords", 0x1000_0008, records.len() as u64),
        entry("Header_End", 0xffff_0008, 0),
        records.iter().flat_map(|record| record.to_le_bytes()).collect(),
    ]
    .concat()
}

#[test]
fn picoquant_overflows_markers_and_resolutions() {
    let records = [2 << 25 | 10, 0xfe00_0003, 0x8200_0005, 0x8000_0007, 0xfe00_0000, 1];
    let generic = singles(&[(50, 3), (5 * ((3 << 25) + 7), 0), (5 * ((4 << 25) + 1), 1)]);
    assert_eq!(read(ptu(0x0001_0207, 5e-12, &records), Format::Ptu), Ok(generic));
    let first = singles(&[(10, 3), (33_552_007, 0), (67_104_001, 1)]);
    assert_eq!(read(ptu(0x0001_0204, 1e-12, &records), Format::Ptu), Ok(first));
    let records = [5, 0xf000_0000, 0xf000_0012, 0x1000_0002];
    let picoharp = singles(&[(20, 0), (4 * 210_698_242, 1)]);
    assert_eq!(read(ptu(0x0001_0203, 4e-12, &records), Format::Ptu), Ok(picoharp));
}

#[test]
fn bad_picoquant_files_name_the_cause() {
    let file = ptu(0x0101_0204, 1e-12, &[1, 2, 3]);
    assert_refused(&file[..file.len() - 4], Format::Ptu, "truncated: it has 2 of the 3 records");
    assert_refused(&file[..100], Format::Ptu, "truncated inside its header");
    assert_refused(&file, Format::A1, "use the format ptu");
    assert_refused(ptu(0x0101_0304, 1e-12, &[1]), Format::Ptu, "T3 mode");
    assert_refused(ptu(0x0001_0299, 1e-12, &[1]), Format::Ptu, "0x00010299 is unknown");
    assert_refused(ptu(0x0101_0204, f64::NAN, &[1]), Format::Ptu, "resolution");
}

#[test]
fn damaged_files_never_panic() {
    let mut rng = StdRng::seed_from_u64(2);
    let text = format!("time_ps,channel\n{}", "-1.2345678901e10,1\n1234567890123,2\n".repeat(9));
    for _ in 0..300 {
        let records: Vec<u32> = (0..99).map(|_| rng.random()).collect();
        let mut file = ptu(0x0001_0207, 9e-7, &records);
        let place = file.len() - rng.random_range(1..600);
        file[place] = rng.random();
        for format in [Format::A1, Format::A1Legacy, Format::A2, Format::Qutag] {
            assert!(read(&file[file.len() - 396..], format).is_err());
        }
        assert!(read(&file, Format::Ptu).map_or(true, |events| events.len() <= 99));
        let mut text = text.clone().into_bytes();
        let place = rng.random_range(0..text.len());
        text[place] = b"0.e-,\"\xff\n9"[rng.random_range(0..9)];
        assert!(read(&text, Format::Csv).map_or(true, |events| events.len() >= 17));
    }
}

#[test]
fn a_channel_map_names_the_detectors() {
    let tags = |bytes: &[u8], format, map: Option<&str>| {
        let chunks = reader(bytes, format).unwrap().tags(map.map(|map| map.parse().unwrap()));
        let tags: Vec<Tag> = chunks.collect::<Result<Vec<_>, _>>()?.concat();
        Ok::<Vec<_>, Error>(tags.iter().map(|tag| tag.detectors).collect())
    };
    let csv = b"time_ps,channel\n1,1\n2,4\n3,0\n4,3\n";
    assert_eq!(tags(csv, Format::Csv, Some("3, 0,7,1")), Ok(vec![8, 2, 1]));
    assert!(tags(csv, Format::Csv, None).unwrap_err().to_string().contains("channel 0 is not"));
    assert_eq!(tags(&0b0011u64.to_le_bytes(), Format::A1, None), Ok(vec![0b0011]));
    assert_eq!(tags(&0b0011u64.to_le_bytes(), Format::A1, Some("4,2,3,1")), Ok(vec![0b1010]));
    assert!("1,2,3".parse::<ChannelMap>().unwrap_err().contains("as in 1,2,3,4"));
    assert!("1,2,3,2".parse::<ChannelMap>().unwrap_err().contains("channel 2 stands twice"));
}
