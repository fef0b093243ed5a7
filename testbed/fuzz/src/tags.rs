//! Time taggers' files, and the tag stream.

use std::io::Cursor;

use archistar_presift::{DEFAULT_RESOLUTION_PS, Delays, Publisher};
use archistar_tags::Tag;
use archistar_tags::file::{Event, Format, Reader};
use archistar_tags::stream::{Decoder, Encoder, Header, Item, Provenance};

use crate::support::pick;

const FORMATS: [Format; 6] =
    [Format::Csv, Format::A1, Format::A1Legacy, Format::A2, Format::Ptu, Format::Qutag];
/// Where a reader's first chunk ends.
const CHUNK_BYTES: usize = 1 << 18;
const HEADER: Header = Header { provenance: Provenance::Measured, epoch: 7 };

fn reader(file: &[u8], format: Format) -> Option<Reader> {
    Reader::new("f".into(), Cursor::new(file.to_vec()), Some(format)).ok()
}

fn events(file: &[u8], format: Format) -> Option<Vec<Event>> {
    Some(reader(file, format)?.collect::<Result<Vec<_>, _>>().ok()?.concat())
}

/// A format, how much of a CSV file comes before a chunk's end, and the file.
pub fn tag_file(input: &[u8]) -> Option<()> {
    let [format, cut, file @ ..] = input else { return None };
    let format = pick(&FORMATS, *format);
    let found = events(file, format)?;
    if format == Format::Csv && file.is_ascii() {
        // A space before its end keeps a line from the shortcut, and changes nothing else.
        let spaced = str::from_utf8(file).unwrap().replace('\n', " \n").replace("\x1a ", "\x1a");
        assert_eq!(events(spaced.as_bytes(), format).as_ref(), Some(&found));
        if (1..=file.len().min(32)).contains(&usize::from(*cut)) {
            let blank = [&[b' '; 1023][..], b"\n"].concat().repeat(CHUNK_BYTES / 1024);
            let shifted = [&blank[usize::from(*cut) * 3..], file].concat();
            assert_eq!(events(&shifted, format).as_ref(), Some(&found));
        }
    }
    let tags = reader(file, format)?.tags(None).collect::<Result<Vec<_>, _>>().ok()?;
    publish(&tags.concat())
}

/// The first thing that happens to tags.
fn publish(tags: &[Tag]) -> Option<()> {
    let mut publisher = Publisher::new(Delays([-900, 0, 50, 700]), DEFAULT_RESOLUTION_PS);
    let published = [publisher.push(tags).ok()?, publisher.finish()].concat();
    assert!(published.len() <= tags.len() && published.is_sorted_by_key(|tag| tag.time_ps));
    Some(())
}

pub fn tag_files() -> Vec<Vec<u8>> {
    let csv = "time_ps,channel\n-5,4\n1000000,1\n1.0000015e6,2\r\n9007199254740993,3\n# the end\n";
    let sheet = "Run 7\nnote;\"Channel\";Time (ps)\n\"a;b\";4.0;15.5\n;1;20\x1a";
    let utf16 = format!("\u{feff}{csv}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let records = [5_u64 << 10 | 4, 99 << 10 | 0x18, 2560 << 10 | 9];
    let qutag = [7_i64, 9_000].map(|time| [&time.to_le_bytes()[..], &[1, 0]].concat());
    let files = [
        (Format::Csv, csv.into()),
        (Format::Csv, sheet.into()),
        (Format::Csv, utf16),
        (Format::A1, records.map(u64::to_le_bytes).concat()),
        (Format::A1Legacy, records.map(|record| record.rotate_left(32).to_le_bytes()).concat()),
        (Format::A2, records.map(|record| format!("{record:016x}\n")).concat().into()),
        (Format::Ptu, ptu(0x0001_0207, &[2 << 25 | 10, 0xfe00_0003, 0x8200_0005, 1])),
        (Format::Ptu, ptu(0x0001_0203, &[0x1000_0002, 0xf000_0000, 0x2000_0001])),
        (Format::Qutag, [vec![0; 40], qutag.concat()].concat()),
    ];
    files.map(|(format, file)| [vec![format as u8, 9], file].concat()).into()
}

fn ptu(record_type: u64, records: &[u32]) -> Vec<u8> {
    let mut file = b"PQTTTR\0\x001.0.00\0\0".to_vec();
    for (name, kind, value) in [
        ("File_Comment", 0x4001_ffff_u32, 0),
        ("TTResultFormat_TTTRRecType", 0x1000_0008, record_type),
        ("MeasDesc_GlobalResolution", 0x2000_0008, 5e-12_f64.to_bits()),
        ("TTResult_NumberOfRecords", 0x1000_0008, records.len() as u64),
        ("Header_End", 0xffff_0008, 0),
    ] {
        file.extend(format!("{name:\0<36}").bytes().chain(kind.to_le_bytes()));
        file.extend(value.to_le_bytes());
    }
    file.extend(records.iter().flat_map(|record| record.to_le_bytes()));
    file
}

/// The stream's items, with each tag by itself.
fn decode(stream: &[u8], read_bytes: usize) -> Option<Vec<Item>> {
    let (mut decoder, mut items) = (Decoder::default(), Vec::new());
    for read in stream.chunks(read_bytes) {
        for item in decoder.feed(read).ok()? {
            match item {
                Item::Tags(tags) => items.extend(tags.iter().map(|&tag| Item::Tags(vec![tag]))),
                other => items.push(other),
            }
        }
    }
    decoder.finish().ok().map(|()| items)
}

fn tags_of(items: Vec<Item>) -> Vec<Tag> {
    let tags = |item| if let Item::Tags(tags) = item { tags } else { Vec::new() };
    items.into_iter().flat_map(tags).collect()
}

/// The length of a read, and the stream.
pub fn tag_stream(input: &[u8]) -> Option<()> {
    let (&read_bytes, stream) = input.split_first()?;
    let items = decode(stream, usize::MAX);
    assert_eq!(decode(stream, usize::from(read_bytes) + 1), items);
    let (tags, mut encoder) = (tags_of(items?), Encoder::new(HEADER));
    encoder.tags(&tags);
    assert_eq!(decode(&encoder.take(), usize::MAX).map(tags_of).as_ref(), Some(&tags));
    publish(&tags)
}

pub fn tag_streams() -> Vec<Vec<u8>> {
    let mut encoder = Encoder::new(HEADER);
    encoder.tags(&[0, 1_500, 900, 70_000, 1 << 40].map(|time_ps| Tag { time_ps, detectors: 1 }));
    encoder.loss(5);
    vec![[vec![4], encoder.take(), Encoder::new(HEADER).take()].concat()]
}
