//! The index beside a plain map.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use archistar_index::{Cache, Clock, Coverage, Cursor, Entry, Malformed, RunId, Shape};
use archistar_index::{Stamp, Storage, WritableStorage, merge};
use bytes::Bytes;
use futures::executor::block_on;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

type Run = archistar_index::Run<usize>;

const SHAPE: Shape = Shape { segment_bytes: 60, volume_bytes: 200 };

struct Memory {
    cache: Cache,
    volumes: Mutex<Vec<Bytes>>,
    reads: AtomicU64,
}

impl Memory {
    fn new(cache_bytes: u64) -> Self {
        Self { cache: Cache::new(cache_bytes), volumes: Mutex::default(), reads: 0.into() }
    }
}

impl Storage for Memory {
    type Volume = usize;
    type Error = Malformed;

    fn cache(&self) -> &Cache {
        &self.cache
    }

    async fn read(&self, volume: &usize, range: Range<u64>) -> Result<Bytes, Malformed> {
        self.reads.fetch_add(1, Relaxed);
        Ok(self.volumes.lock().unwrap()[*volume].slice(range.start as usize..range.end as usize))
    }
}

impl WritableStorage for Memory {
    async fn write(&self, bytes: Bytes) -> Result<usize, Malformed> {
        let mut volumes = self.volumes.lock().unwrap();
        volumes.push(bytes);
        Ok(volumes.len() - 1)
    }
}

fn stored(run: &Run) -> Arc<Run> {
    Arc::new(Run::decode(&run.encode()).unwrap())
}

fn random_key(rng: &mut StdRng, longest: usize) -> Vec<u8> {
    (0..rng.random_range(0..=longest)).map(|_| [0, 1, 7, 255][rng.random_range(0..4)]).collect()
}

fn entry(key: impl Into<Bytes>, tick: u64, value: Option<&'static str>) -> Entry {
    Entry {
        key: key.into(),
        stamp: Stamp { tick, writer: 0, revision: 0 },
        value: value.map(Bytes::from),
    }
}

#[test]
fn any_order_of_merges_gives_the_map_of_the_latest_writes() {
    for seed in 0..200 {
        let (rng, storage) = (&mut StdRng::seed_from_u64(seed), Memory::new(seed % 2 * 100_000));
        let (mut runs, mut latest) = (Vec::new(), BTreeMap::<Bytes, Entry>::new());
        for delta in 0..30 {
            let mut entries = Vec::new();
            for number in 0..rng.random_range(0..12) {
                let stamp = Stamp {
                    tick: rng.random_range(0..20),
                    writer: 100 * delta + number,
                    revision: 0,
                };
                let value = rng.random_bool(0.7).then(|| random_key(rng, 9).into());
                let entry = Entry { key: random_key(rng, 4).into(), stamp, value };
                if latest.get(&entry.key).is_none_or(|other| other.stamp < stamp) {
                    latest.insert(entry.key.clone(), entry.clone());
                }
                entries.push(entry);
            }
            runs.push(stored(&Run::delta(entries)));
            let inputs: Vec<_> = runs.extract_if(.., |_| rng.random_bool(0.2)).collect();
            runs.push(stored(&block_on(merge(&inputs, |_, _| false, SHAPE, &storage)).unwrap()));
            runs.extend(inputs.into_iter().filter(|_| rng.random_bool(0.1)));
        }
        for _ in 0..20 {
            let prefix = random_key(rng, 2);
            let mut cursor = Cursor::new(runs.clone(), prefix.clone());
            let mut expected = latest.clone();
            expected.retain(|key, _| key.starts_with(&prefix));
            loop {
                if rng.random_bool(0.1) {
                    let target = random_key(rng, 4);
                    cursor.seek(&target);
                    expected = expected.split_off(&target[..]);
                }
                let found = block_on(cursor.next(&storage)).unwrap().map(|(entry, _)| entry);
                assert_eq!(found, expected.pop_first().map(|(_, entry)| entry), "seed {seed}");
                if found.is_none() {
                    break;
                }
            }
        }
    }
}

#[test]
fn a_lookup_loads_one_segment_once() {
    let storage = Memory::new(1 << 20);
    let entries = (0..1000).map(|i| entry(format!("{i:04}"), 1, Some("value"))).collect();
    let run = block_on(merge(&[Arc::new(Run::delta(entries))], |_, _| false, SHAPE, &storage));
    let run = stored(&run.unwrap());
    for _ in 0..2 {
        let mut cursor = Cursor::new([run.clone()], b"0500".into());
        assert_eq!(block_on(cursor.next(&storage)).unwrap().unwrap().0.key, "0500");
        assert!(block_on(cursor.next(&storage)).unwrap().is_none());
    }
    assert_eq!(storage.reads.load(Relaxed), 1);
}

#[test]
fn only_the_chosen_deletions_are_forgotten_with_what_they_overrule() {
    let storage = Memory::new(0);
    let deltas = [
        vec![entry("a", 1, Some("old")), entry("b", 1, Some("old"))],
        vec![entry("a", 9, None)],
        vec![entry("b", 3, None)],
    ];
    let runs = deltas.map(|entries| Arc::new(Run::delta(entries)));
    let merged =
        block_on(merge(&runs, |_, run| Arc::ptr_eq(run, &runs[1]), SHAPE, &storage)).unwrap();
    assert_eq!((merged.entries(), merged.deletions(), merged.latest_tick()), (1, 1, 9));
    let first = block_on(Cursor::new([stored(&merged)], Vec::new()).next(&storage)).unwrap();
    assert_eq!(first.unwrap().0, entry("b", 3, None));
}

#[test]
fn coverage_is_a_set() {
    let rng = &mut StdRng::seed_from_u64(0);
    for _ in 0..200 {
        let (mut coverage, mut plain) = (Coverage::default(), BTreeSet::new());
        for _ in 0..10 {
            let (writer, start) = (rng.random_range(0..2), rng.random_range(0..30));
            let sequences = start..start + rng.random_range(0..6);
            coverage.insert(writer, sequences.clone());
            plain.extend(sequences.map(|sequence| RunId { writer, sequence }));
        }
        let all = (0..2).flat_map(|writer| (0..40).map(move |sequence| RunId { writer, sequence }));
        let is_gap = |id: &RunId| {
            !plain.contains(id) && plain.range(id..).any(|later| later.writer == id.writer)
        };
        assert!(all.clone().all(|id| coverage.contains(id) == plain.contains(&id)));
        assert!(coverage.gaps().eq(all.filter(is_gap)));
        assert_eq!(coverage.count(), plain.len() as u64);
    }
}

#[test]
fn the_clock_follows_the_time_but_never_goes_back() {
    let clock = Clock::new(5);
    assert_eq!([100, 100, 3, 200].map(|now| clock.next(now).tick), [100, 101, 102, 200]);
    clock.observe(900);
    assert_eq!(clock.next(201), Stamp { tick: 901, writer: 5, revision: 0 });
}

#[test]
fn the_format_is_fixed_and_anything_else_is_refused() {
    let mut run = Run::delta(vec![entry("b", 300, None), entry("a", 1, Some("v"))]);
    run.replace(9, 2..4);
    let head = run.encode();
    let directory = [1, 1, 9, 1, 2, 4, 0, 0xac, 2, 2, 1, 0, 0];
    let entries = [1, b'a', 1, 0, 0, 0, 1, b'v', 1, b'b', 0xac, 2, 0, 0, 1, 0];
    assert_eq!(head, [&directory[..], &entries].concat());
    assert!(matches!(Run::decode(&vec![2, 0].into()), Err(Malformed::Version(_))));
    let unsorted = [&directory[..], &entries[8..], &entries[..8]].concat();
    for bad in [Bytes::new(), head.slice(..5), head.slice(..15), unsorted.into()] {
        assert_eq!(Run::decode(&bad).err(), Some(Malformed::Structure));
    }
}

/// A head's directory, field by field.
#[derive(Clone, serde::Serialize)]
struct Head {
    replaces: BTreeMap<u64, Vec<(u64, u64)>>,
    generation: u32,
    latest_tick: u64,
    entries: u64,
    deletions: u64,
    volumes: Vec<usize>,
    segments: Vec<(&'static str, &'static str, usize, Range<u64>)>,
}

#[test]
fn a_head_that_no_writer_can_have_made_is_refused() {
    let stored = |key: u8, tick: u8| [1, key, tick, 0, 0, 1, 0];
    let storage = Memory::new(0);
    block_on(storage.write([stored(b'a', 5), stored(b'b', 1)].concat().into())).unwrap();
    let keys = |head: &Head| {
        let head = [&[1], &postcard::to_stdvec(head).unwrap()[..], &stored(b'c', 2)].concat();
        let run = Arc::new(Run::decode(&head.into())?);
        assert_eq!(run.replaces().count(), u64::MAX);
        block_on(merge(&[run], |_, _| false, SHAPE, &storage)).map(|merged| merged.entries())
    };
    let sound = Head {
        replaces: [(1, vec![(0, 1), (2, u64::MAX)]), (2, vec![(0, 9)])].into(),
        generation: 0,
        latest_tick: 5,
        entries: 3,
        deletions: 3,
        volumes: vec![0],
        segments: vec![("a", "a", 0, 0..7), ("b", "b", 0, 7..14)],
    };
    assert_eq!(keys(&sound), Ok(3));
    let forgeries: [fn(&mut Head); _] = [
        |head| head.replaces = [(1, vec![(3, 2)])].into(),
        |head| head.replaces = [(1, vec![(5, 6), (1, 2)])].into(),
        |head| head.generation = u32::MAX,
        |head| head.latest_tick = u64::MAX,
        |head| head.latest_tick = 4,
        |head| (head.latest_tick, head.segments) = (1, Vec::new()),
        |head| head.entries = u64::MAX,
        |head| head.deletions = 4,
        |head| head.volumes.clear(),
        |head| head.segments.reverse(),
        |head| head.segments[1].1 = "c",
        |head| head.segments[1].3 = 7..7,
        |head| head.segments[1].3 = 0..7,
    ];
    for (number, forge) in forgeries.into_iter().enumerate() {
        let mut head = sound.clone();
        forge(&mut head);
        assert_eq!(keys(&head), Err(Malformed::Structure), "forgery {number}");
    }
}
