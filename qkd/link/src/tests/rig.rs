//! Sets the two ends up.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use archistar_assurance::{Level, Randomness};
use archistar_keystore::{End, PerEnd, Seed};
use archistar_synthetic as synthetic;
use archistar_tags::stream::{Encoder, Header, Provenance};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{MutexGuard, mpsc};
use tokio::task::{JoinSet, block_in_place};

use crate::distiller::Distiller;
use crate::{Caller, Config, Link, Settings, Site, Source, Status, seed_path};

const ECHO_BYTES: usize = 10_000;

pub struct Rig {
    pub ends: PerEnd<Arc<Link>>,
    /// Where each end takes connections from the other.
    pub addresses: PerEnd<SocketAddr>,
    /// Where each takes time tags.
    pub tags: PerEnd<SocketAddr>,
    _tasks: JoinSet<()>,
    _folder: tempfile::TempDir,
}

#[derive(Clone, Copy)]
pub struct Photons {
    pub qber: f64,
    /// If set, the other end's tags claim to be measured.
    pub only_emulated: Option<End>,
    /// For how many seconds at the start each end sees nothing.
    pub dark_s: PerEnd<i64>,
    /// How long the source stands still after every four seconds of tags.
    pub pause: Duration,
}

impl Default for Photons {
    fn default() -> Self {
        Self { qber: 0.01, only_emulated: None, dark_s: PerEnd::default(), pause: Duration::ZERO }
    }
}

pub async fn eventually(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never came to pass");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub fn listen() -> (TcpListener, SocketAddr) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    (TcpListener::from_std(listener).unwrap(), address)
}

impl Rig {
    pub fn settings() -> Settings {
        let mut settings =
            Settings { fill_bits: 250_000, capacity_bits: 800_000, ..Settings::default() };
        settings.distillation.block_bits = 200_000;
        settings.key_wait_s = 120;
        settings
    }

    pub async fn start(settings: Settings) -> Self {
        Self::start_with(settings, |_, _, _| {}).await
    }

    pub async fn start_with(
        settings: Settings,
        adjust: impl Fn(End, &mut Site, &mut Config),
    ) -> Self {
        let rig = Self::open(settings, adjust).await;
        eventually(|| rig.statuses().iter().all(|status| status.up)).await;
        rig
    }

    /// Starts both ends, and does not wait for them to meet.
    pub async fn open(settings: Settings, adjust: impl Fn(End, &mut Site, &mut Config)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let seed = Seed::generate(1, &mut Randomness::Os.open().unwrap()).unwrap();
        let listeners = PerEnd::from_fn(|_| listen());
        let addresses = PerEnd::from_fn(|end| listeners[end].1);
        let (mut ends, mut tags, mut tasks) = (Vec::new(), addresses, JoinSet::new());
        for (end, (listener, _)) in End::BOTH.into_iter().zip(listeners.0) {
            let (name, peer) = (format!("{end:?}"), format!("{:?}", end.peer()));
            std::fs::write(seed_path(folder.path(), &peer), toml::to_string(&seed).unwrap())
                .unwrap();
            let mut site = Site {
                name,
                state: folder.path().into(),
                seeds: folder.path().into(),
                storage_key: [0; 32].into(),
                offload: None,
                randomness: Randomness::Os,
                production: false,
            };
            let (address, settings) = (addresses[end.peer()].to_string(), settings.clone());
            let source = Source::Tags("127.0.0.1:0".parse().unwrap());
            let mut config = Config { peer, address, end, source, settings };
            adjust(end, &mut site, &mut config);
            let link = Link::open(site, config).await.unwrap();
            if let Some(distiller) = &link.distiller {
                tags[end] = distiller.lock().await.feed.listener.local_addr().unwrap();
            }
            tasks.spawn(Arc::clone(&link).run());
            tasks.spawn(answer_and_echo(Arc::clone(&link), listener));
            ends.push(link);
        }
        let ends = PerEnd::from_fn(|end| Arc::clone(&ends[end as usize]));
        Self { ends, addresses, tags, _tasks: tasks, _folder: folder }
    }

    pub fn statuses(&self) -> [Status; 2] {
        End::BOTH.map(|end| self.ends[end].status())
    }

    pub async fn wait_until_full(&self) {
        let fill_bits = self.ends[End::Alice].config.settings.fill_bits;
        let is_full =
            |status: &Status| status.send.stock_bits.min(status.receive.stock_bits) >= fill_bits;
        eventually(|| self.statuses().iter().all(is_full)).await;
    }

    /// Ends the session, and holds both distillers. They go on when the result is dropped.
    pub async fn interrupt(&self) -> PerEnd<MutexGuard<'_, Distiller>> {
        let [alice, bob] =
            self.ends.0.each_ref().map(|link| link.distiller.as_ref().unwrap().lock());
        let close = async {
            loop {
                self.close_sessions();
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::select! {
            held = async { tokio::join!(alice, bob) } => PerEnd(held.into()),
            never = close => never,
        }
    }

    fn close_sessions(&self) {
        self.ends.0.iter().filter_map(|link| link.session().ok()).for_each(|s| s.closed.cancel());
    }

    /// Feeds both ends until the result is dropped.
    pub fn shine(&self, photons: Photons) -> JoinSet<std::io::Result<()>> {
        let mut tasks = JoinSet::new();
        let mut outlets = End::BOTH.map(|end| {
            let (address, (outlet, mut chunks)) = (self.tags[end], mpsc::channel::<Vec<u8>>(8));
            tasks.spawn(async move {
                let socket = TcpSocket::new_v4()?;
                // It bounds how far one end can read ahead of the other.
                socket.set_send_buffer_size(256 << 10)?;
                let mut stream = socket.connect(address).await?;
                while let Some(chunk) = chunks.recv().await {
                    stream.write_all(&chunk).await?;
                }
                Ok(())
            });
            let is_emulated = photons.only_emulated.is_none_or(|only| only == end);
            let provenance = if is_emulated { Provenance::Emulated } else { Provenance::Measured };
            (Encoder::new(Header { provenance, epoch: 0 }), outlet)
        });
        tasks.spawn(async move {
            let (pairs_hz, singles_hz) = (200_000.0, 240_000.0);
            for second in 0.. {
                let link = synthetic::Link {
                    pairs_hz,
                    alice_hz: singles_hz,
                    bob_hz: singles_hz,
                    qber: photons.qber,
                    start_ps: second * 1_000_000_000_000,
                    drift_ppm: 0.0,
                    wander_ppm: 0.0,
                    ..synthetic::Link::bright()
                };
                // A little short of the second, so that jitter cannot overlap the next.
                let recording = block_in_place(|| link.record(0.9999, second as u64));
                for (end, tags) in End::BOTH.into_iter().zip([recording.alice, recording.bob]) {
                    let (encoder, outlet) = &mut outlets[end as usize];
                    encoder.tags(if second < photons.dark_s[end] { &[] } else { &tags });
                    outlet.send(encoder.take()).await.map_err(std::io::Error::other)?;
                }
                if second % 4 == 3 {
                    tokio::time::sleep(photons.pause).await;
                }
            }
            Ok(())
        });
        tasks
    }

    /// Sends `bytes` from Alice to Bob and back.
    pub async fn echo(&self, level: Level, bytes: usize) -> anyhow::Result<()> {
        let mut hop = self.ends[End::Alice].connect(level).await?;
        let data: Vec<u8> = (0..bytes).map(|index| (index % 251) as u8).collect();
        for part in data.chunks(ECHO_BYTES) {
            assert_eq!(hop.ask::<Vec<u8>>(part).await?, part);
        }
        Ok(())
    }
}

async fn answer_and_echo(link: Arc<Link>, listener: TcpListener) {
    let mut tasks = JoinSet::<anyhow::Result<()>>::new();
    while let Ok((stream, _)) = listener.accept().await {
        let link = Arc::clone(&link);
        tasks.spawn(async move {
            let Some(mut hop) = link.accept(Caller::greet(stream).await?).await? else {
                return Ok(());
            };
            loop {
                let part: Vec<u8> = hop.pipe.receive().await?;
                hop.pipe.send(&part).await?;
            }
        });
    }
}

impl Drop for Rig {
    /// The distillers' threads would keep the runtime from stopping.
    fn drop(&mut self) {
        self._tasks.abort_all();
        self.close_sessions();
    }
}
