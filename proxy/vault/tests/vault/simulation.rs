//! Gateways with skewed clocks write, read and crash while the stores misbehave.
//!
//! A seed fixes the operations and the faults. File names and keys are still drawn afresh.
//! `ARCHISTAR_SEEDS=100..2000` runs other seeds.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use archistar_vault::{Bucket, Error, Result, Vault};
use bytes::Bytes;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::memory::{Fault, Files};
use crate::rig::*;

const CLOCKS: [fn() -> SystemTime; 3] =
    [SystemTime::now, || SystemTime::now() + 9000 * HOUR, || SystemTime::UNIX_EPOCH];
const KEYS: u64 = 6;
/// How long another gateway may take to see a write.
const VISIBILITY: Duration = Duration::from_secs(1);

/// A key of one of the two buckets.
type Slot = (&'static str, u64);

struct Write {
    /// `None` for a deletion.
    value: Option<Bytes>,
    gateway: usize,
    began: Instant,
    /// `None` while it is under way, and for good if it failed or its gateway crashed.
    acknowledged: Option<Instant>,
}

#[derive(Default)]
struct History {
    writes: HashMap<Slot, Vec<Write>>,
    successes: u64,
    failures: u64,
}

impl Write {
    /// Whether a request that `gateway` begins at `moment` must take this write into account.
    fn precedes(&self, gateway: usize, moment: Instant) -> bool {
        let delay = if gateway == self.gateway { Duration::ZERO } else { VISIBILITY };
        self.acknowledged.is_some_and(|acknowledged| acknowledged + delay < moment)
    }
}

impl History {
    /// A read may return any write but one that a later, acknowledged one has overruled.
    fn check(&self, slot: Slot, gateway: usize, began: Instant, value: &Option<Bytes>) {
        let writes = self.writes.get(&slot).map_or(&[][..], Vec::as_slice);
        let seen = || writes.iter().filter(|write| write.precedes(gateway, began));
        let stands =
            |write: &Write| !seen().any(|later| write.precedes(later.gateway, later.began));
        let explained = writes.iter().any(|write| write.value == *value && stands(write));
        assert!(
            explained || (value.is_none() && seen().next().is_none()),
            "{slot:?} is stale or wrong"
        );
    }

    fn count<T>(&mut self, outcome: &Result<T>) {
        match outcome {
            Ok(_) => self.successes += 1,
            Err(Error::Unavailable(_)) => self.failures += 1,
            Err(error) => panic!("{error}"),
        }
    }
}

async fn write(bucket: &Bucket, key: &str, value: &Option<Bytes>) -> Result<()> {
    match value {
        None => delete(bucket, key).await,
        Some(data) if data.len() % 5 == 0 => {
            let id = begin_upload(bucket, key).await?;
            put_part(bucket, key, id, 1, &data.slice(..7)).await?;
            put_part(bucket, key, id, 2, &data.slice(7..)).await?;
            complete(bucket, key, id).await.map(drop)
        }
        Some(data) => put(bucket, key, data).await.map(drop),
    }
}

async fn client(vault: Vault, gateway: usize, history: Arc<Mutex<History>>, mut rng: StdRng) {
    loop {
        sleep(Duration::from_millis(rng.random_range(1..1500))).await;
        let slot = (["its", "bulk"][rng.random_range(0..2)], rng.random_range(0..KEYS));
        let (key, began) = (slot.1.to_string(), Instant::now());
        if rng.random_bool(0.5) {
            let outcome = async { get(&vault.bucket(slot.0).await?, &key).await }.await;
            let mut history = history.lock().unwrap();
            history.count(&outcome);
            outcome.iter().for_each(|value| history.check(slot, gateway, began, value));
            continue;
        }
        let size = [20, 3000, 15_000, 17_000][rng.random_range(0..4)] + rng.random_range(0..5);
        let value = rng.random_bool(0.8).then(|| data(rng.random(), size));
        let position = {
            let mut history = history.lock().unwrap();
            let writes = history.writes.entry(slot).or_default();
            writes.push(Write { value: value.clone(), gateway, began, acknowledged: None });
            writes.len() - 1
        };
        let outcome = async { write(&vault.bucket(slot.0).await?, &key, &value).await }.await;
        let mut history = history.lock().unwrap();
        history.count(&outcome);
        let acknowledged = outcome.is_ok().then(Instant::now);
        history.writes.get_mut(&slot).unwrap()[position].acknowledged = acknowledged;
    }
}

struct Simulation {
    rig: Rig,
    rng: StdRng,
    history: Arc<Mutex<History>>,
    /// Each gateway lives as long as its clients.
    gateways: [JoinSet<()>; 3],
    incarnations: usize,
}

impl Simulation {
    fn new(rig: Rig, seed: u64) -> Self {
        let rng = StdRng::seed_from_u64(seed);
        Self { rig, rng, history: Arc::default(), gateways: Default::default(), incarnations: 0 }
    }

    fn restart(&mut self, place: usize) {
        let vault = self.rig.gateway_with_clock(CLOCKS[place]);
        self.incarnations += 1;
        self.gateways[place] = JoinSet::new();
        for _ in 0..2 {
            let rng = StdRng::seed_from_u64(self.rng.random());
            let history = self.history.clone();
            self.gateways[place].spawn(client(vault.clone(), self.incarnations, history, rng));
        }
    }

    /// A fault that loses nothing. Any number of stores may have one.
    fn outage(&mut self) -> Fault {
        match self.rng.random_range(0..6) {
            0 => Fault::Down,
            1 => Fault::Hanging,
            2 => Fault::Full,
            3 => Fault::LosingReplies,
            _ => Fault::Slow(Duration::from_millis(self.rng.random_range(1..3000))),
        }
    }

    /// A fault that only redundancy makes up for.
    fn lie(&mut self, store: usize, earlier: &Files) {
        let (rng, store) = (&mut self.rng, &self.rig.stores[store]);
        match rng.random_range(0..4) {
            0 => store.set_fault(Fault::Listing(Arc::new(earlier.clone()))),
            1 => *store.files() = earlier.clone(),
            2 => store.files().retain(|_, _| rng.random_bool(0.5)),
            _ => {
                store.files().values_mut().for_each(|f| flip(f, rng.random_range(0..=2 * f.len())))
            }
        }
    }

    /// With `liar`, that store suffers every kind of fault and the others are only a little slow.
    /// Without, all stores have outages, often several at once.
    async fn run(&mut self, liar: Option<usize>) {
        (0..3).for_each(|place| self.restart(place));
        let mut earlier = Files::new();
        for _ in 0..30 {
            for store in 0..self.rig.stores.len() {
                let may_fail = liar.is_none_or(|liar| liar == store) && self.rng.random_bool(0.3);
                let latency = Fault::Slow(Duration::from_millis(self.rng.random_range(1..60)));
                let fault = if may_fail { self.outage() } else { latency };
                self.rig.set_fault(store, fault);
            }
            match liar {
                Some(liar) if self.rng.random_bool(0.4) => self.lie(liar, &earlier),
                Some(liar) if self.rng.random_bool(0.3) => earlier = self.rig.files(liar),
                _ => {}
            }
            sleep(Duration::from_millis(self.rng.random_range(0..6000))).await;
            if self.rng.random_bool(0.3) {
                let place = self.rng.random_range(0..3);
                self.restart(place);
            }
        }
    }

    /// Once the faults end, new gateways read all that was acknowledged, before and after garbage
    /// collection, and agree.
    async fn check_outcome(mut self) -> (u64, u64) {
        self.gateways.iter_mut().for_each(JoinSet::abort_all);
        pass(2).await;
        self.rig.stores.iter().for_each(|store| store.set_fault(Fault::None));
        let (first, mut values) = (self.rig.gateway(), HashMap::new());
        for vault in [&first, &self.rig.gateway()] {
            for slot in (0..KEYS).flat_map(|key| [("its", key), ("bulk", key)]) {
                let bucket = vault.bucket(slot.0).await.unwrap();
                let value = get(&bucket, &slot.1.to_string()).await.unwrap();
                self.history.lock().unwrap().check(slot, 0, Instant::now(), &value);
                assert!(*values.entry(slot).or_insert(value.clone()) == value);
            }
            pass(13 * 3600).await;
        }
        let history = self.history.lock().unwrap();
        (history.successes, history.failures)
    }
}

async fn simulate(seed: u64, liar: Option<usize>) -> (u64, u64) {
    println!("seed {seed}");
    let rig = if seed % 4 == 3 { Rig::with(3, 5, 6) } else { Rig::new() };
    let mut simulation = Simulation::new(rig, seed);
    simulation.run(liar).await;
    simulation.check_outcome().await
}

fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("ARCHISTAR_SEEDS").unwrap_or("0..8".into());
    let (first, end) = seeds.split_once("..").expect("a range such as 0..100");
    first.parse().unwrap()..end.parse().unwrap()
}

#[tokio::test(start_paused = true)]
async fn outages_anywhere_lose_nothing() {
    for seed in seeds() {
        let (successes, failures) = simulate(seed, None).await;
        assert!(successes > 50, "{successes} requests succeeded and {failures} failed");
    }
}

#[tokio::test(start_paused = true)]
async fn one_store_that_fails_and_lies_loses_nothing() {
    for seed in seeds() {
        let (successes, failures) = simulate(seed, Some(seed as usize % 3)).await;
        assert!(successes > 10 * failures, "{successes} requests succeeded and {failures} failed");
    }
}

#[tokio::test(start_paused = true)]
#[should_panic(expected = "stale or wrong")]
async fn the_check_notices_a_rollback_of_every_store() {
    let mut simulation = Simulation::new(Rig::new(), 0);
    simulation.restart(0);
    pass(30).await;
    let earlier = [0, 1, 2].map(|store| simulation.rig.files(store));
    pass(20).await;
    simulation.gateways[0].shutdown().await;
    earlier.into_iter().zip(&simulation.rig.stores).for_each(|(old, store)| *store.files() = old);
    simulation.check_outcome().await;
}
