//! Ends whose tag streams have drifted apart come together again, or raise the alarm.

use std::time::Duration;

use archistar_keystore::{End, PerEnd};
use archistar_tags::Tag;
use archistar_tags::stream::{Encoder, Header, Provenance};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::rig::{Photons, Rig, eventually};

const NEVER: Duration = Duration::from_secs(3600);
const HEADER: Header = Header { provenance: Provenance::Emulated, epoch: 0 };

fn tag_at(second: i64) -> Tag {
    Tag { time_ps: second * 1_000_000_000_000, detectors: 1 }
}

async fn set_max_idle(rig: &Rig, max_idle: Duration) {
    rig.interrupt().await.0.iter_mut().for_each(|distiller| distiller.max_idle = max_idle);
}

/// Sends `end` one tag for each second, from `start_s` on, as fast as it reads them.
async fn trickle(rig: &Rig, end: End, start_s: i64, seconds: i64) -> JoinSet<std::io::Result<()>> {
    let (mut tasks, mut stream) =
        (JoinSet::new(), TcpStream::connect(rig.tags[end]).await.unwrap());
    let mut encoder = Encoder::new(HEADER);
    tasks.spawn(async move {
        for second in start_s..start_s + seconds {
            encoder.tags(&[tag_at(second)]);
            stream.write_all(&encoder.take()).await?;
            sleep(Duration::from_millis(1)).await;
        }
        Ok(())
    });
    tasks
}

fn both_have_stalled(rig: &Rig) -> bool {
    let problems = rig.statuses().map(|status| status.problem.unwrap_or_default());
    problems.iter().all(|problem| problem.contains("have stopped"))
}

fn has_alarm(rig: &Rig, end: End, words: &str) -> bool {
    rig.ends[end].status().alarm.is_some_and(|alarm| alarm.contains(words))
}

#[tokio::test(flavor = "multi_thread")]
async fn both_ends_skip_their_backlog_if_only_one_has_read() {
    for ahead in End::BOTH {
        let rig = Rig::start(Rig::settings()).await;
        let (mut held, mut sources) = (rig.interrupt().await, Vec::new());
        for end in End::BOTH {
            // A run that took this backlog would complain that its time steps back.
            let mut encoder = Encoder::new(HEADER);
            encoder.tags(&[tag_at(1), tag_at(0)]);
            let mut source = TcpStream::connect(rig.tags[end]).await.unwrap();
            source.write_all(&encoder.take()).await.unwrap();
            sources.push(source);
            held[end].feed.next(false).await.unwrap();
            held[end].max_idle = Duration::from_millis(20);
        }
        held[ahead].feed.next(true).await.unwrap();
        drop(held);
        eventually(|| End::BOTH.into_iter().all(|end| has_alarm(&rig, end, "have stopped"))).await;
        assert!(both_have_stalled(&rig), "{:?}", rig.statuses());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn ends_that_wait_for_each_other_start_anew() {
    let rig = Rig::start(Rig::settings()).await;
    set_max_idle(&rig, Duration::from_secs(2)).await;
    // Alice waits for Bob's first tag, and the source for her to read on.
    let _photons = rig.shine(Photons { dark_s: PerEnd([0, 16]), ..Photons::default() });
    eventually(|| both_have_stalled(&rig)).await;
    rig.wait_until_full().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_block_outlasts_the_pauses_of_a_source_that_delivers_in_bursts() {
    // One burst has about 400,000 sifted bits.
    let mut settings = Rig::settings();
    settings.distillation.block_bits = 500_000;
    let rig = Rig::start(settings).await;
    set_max_idle(&rig, Duration::from_secs(1)).await;
    let _photons = rig.shine(Photons { pause: Duration::from_secs(3), ..Photons::default() });
    eventually(|| rig.statuses().iter().all(|status| status.blocks > 0)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn without_tags_both_ends_raise_the_alarm_until_there_is_key() {
    let rig = Rig::start(Rig::settings()).await;
    set_max_idle(&rig, Duration::from_millis(20)).await;
    eventually(|| End::BOTH.into_iter().all(|end| has_alarm(&rig, end, "have stopped"))).await;
    set_max_idle(&rig, NEVER).await;
    let _photons = rig.shine(Photons::default());
    rig.wait_until_full().await;
    assert!(rig.statuses().iter().all(|status| status.alarm.is_none()));
}

#[tokio::test(flavor = "multi_thread")]
async fn streams_that_never_lock_raise_the_alarm() {
    // With a clock that is far ahead or behind, the searcher reads only one of the streams.
    for bobs_start_s in [0, 6_000] {
        let rig = Rig::start(Rig::settings()).await;
        let _alice = trickle(&rig, End::Alice, 3_000, 2_500).await;
        let _bob = trickle(&rig, End::Bob, bobs_start_s, 2_500).await;
        eventually(|| has_alarm(&rig, End::Alice, "no common photon pairs")).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_source_that_ends_at_one_end_alone_raises_the_alarm() {
    let rig = Rig::start(Rig::settings()).await;
    set_max_idle(&rig, Duration::from_millis(100)).await;
    let _alice = trickle(&rig, End::Alice, 0, 1_000_000).await;
    let _bob = trickle(&rig, End::Bob, 0, 5).await;
    eventually(|| End::BOTH.into_iter().all(|end| has_alarm(&rig, end, "have stopped"))).await;
}
