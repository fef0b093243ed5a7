//! Two link ends in one process, on loopback, with synthetic photons.

mod flood;
mod intruder;
mod restarts;
mod rig;
mod versions;

use std::time::Duration;

use archistar_assurance::Level;
use archistar_encryptor::Suite;
use archistar_keystore::{End, LOT_BYTES, Purpose};
use archistar_offload_client::Offload;

use self::rig::{Photons, Rig, eventually};
use crate::{LOT_BITS, Refusal, Request, Settings};

const SEED_BITS: u64 = 16 * LOT_BITS;

#[tokio::test(flavor = "multi_thread")]
async fn both_ends_hold_identical_keys_and_the_directions_share_none() {
    let rig = Rig::start(Rig::settings()).await;
    let _photons = rig.shine(Photons::default());
    rig.wait_until_full().await;

    let mut keys = std::collections::HashSet::new();
    for end in End::BOTH {
        let (sender, receiver) =
            (rig.ends[end].session().unwrap(), rig.ends[end.peer()].session().unwrap());
        let count = (rig.ends[end].status().send.stock_bits / LOT_BITS) as usize;
        let sent = sender.draw_for(Purpose::Authentication, count).await.unwrap();
        let ids: Vec<_> = sent.iter().map(|lot| lot.id).collect();
        for (sent, received) in sent.iter().zip(receiver.claim_for(Purpose::Pad, &ids).unwrap()) {
            assert_eq!(sent.key, received.key);
            assert!(keys.insert(sent.key.to_vec()));
        }
    }
    assert!(keys.len() >= 200);
    let ones: u32 = keys.iter().flatten().map(|byte| byte.count_ones()).sum();
    assert!((f64::from(ones) / (keys.len() * LOT_BYTES * 8) as f64 - 0.5).abs() < 0.005);
    assert_eq!(rig.ends[End::Bob].status().assurance, "its (OS randomness, emulated link)");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_noisy_fibre_raises_the_alarm_spends_no_pad_and_recovers() {
    let rig = Rig::start(Settings { key_wait_s: 1, ..Rig::settings() }).await;
    let photons = rig.shine(Photons { qber: 0.25, ..Photons::default() });
    eventually(|| rig.statuses().iter().all(|status| status.alarm.is_some())).await;
    for status in rig.statuses() {
        assert_eq!((status.distilled_bits, status.send.stock_bits), (0, SEED_BITS));
    }
    let refusal = rig.ends[End::Alice].admit(Request::default()).await.unwrap_err();
    assert!(matches!(&refusal, Refusal::Short(why) if why.contains("eavesdropper")), "{refusal}");

    drop(photons);
    let _photons = rig.shine(Photons::default());
    rig.wait_until_full().await;
    assert!(rig.statuses().iter().all(|status| status.alarm.is_none()));
}

#[tokio::test(flavor = "multi_thread")]
async fn demand_at_either_end_makes_more_key_up_to_the_capacity() {
    let rig = Rig::start(Rig::settings()).await;
    let _photons = rig.shine(Photons::default());
    rig.wait_until_full().await;
    let bob = &rig.ends[End::Bob];
    assert!(bob.status().send.stock_bits < 8 * 70_000);
    bob.admit(Request { send_bytes: 70_000, ..Request::default() }).await.unwrap();
    assert!(bob.status().send.stock_bits > 8 * 70_000);

    let too_much = Request { receive_bytes: u64::MAX, ..Request::default() };
    assert!(matches!(bob.admit(too_much).await, Err(Refusal::Never(_))));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_padded_pipe_spends_a_key_bit_for_each_bit_and_little_more() {
    let rig = Rig::start(Settings { capacity_bits: 2_000_000, ..Rig::settings() }).await;
    let _photons = rig.shine(Photons::default());
    rig.wait_until_full().await;
    rig.echo(Level::Its, 100_000).await.unwrap();
    for status in rig.statuses() {
        for bits in [status.send.pad_bits, status.receive.pad_bits] {
            assert!((800_000..816_000).contains(&bits), "{bits}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn ciphers_are_negotiated_and_rekeyed_by_bytes_and_by_time() {
    let settings = Settings { rekey_bytes: 1 << 20, rekey_s: 1, ..Rig::settings() };
    let rig = Rig::start_with(settings, |end, _, config| {
        config.settings.cipher = Some([Suite::Aes256Gcm, Suite::ChaCha20Poly1305][end as usize]);
    })
    .await;
    let _photons = rig.shine(Photons::default());
    rig.wait_until_full().await;
    let epochs = || rig.ends[End::Bob].status().receive.rekeying_bits / LOT_BITS;

    rig.echo(Level::Computational, 5 << 20).await.unwrap();
    let by_bytes = epochs();
    assert!(by_bytes >= 5, "{by_bytes}");
    tokio::time::sleep(Duration::from_millis(1100)).await;
    rig.echo(Level::Computational, 1).await.unwrap();
    assert!(epochs() > by_bytes);
    for status in rig.statuses() {
        assert_eq!((status.cipher, status.send.pad_bits), (Some(Suite::ChaCha20Poly1305), 0));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn without_qkd_key_a_link_with_a_fibre_carries_nothing() {
    let rig = Rig::start(Settings { key_wait_s: 1, ..Rig::settings() }).await;
    for level in [Level::Its, Level::Computational] {
        let error = rig.echo(level, 1).await.unwrap_err();
        assert!(format!("{error:#}").contains("not enough key"), "{error:#}");
    }
    let repair = Request { maintenance: true, ..Request::default() };
    let refusal = rig.ends[End::Alice].admit(repair).await.unwrap_err().to_string();
    // In each direction: the reserve of 48 lots, half of 123, and one, less the seed's 16.
    assert!(refusal.contains(&format!("{} bits are missing", 2 * 94 * LOT_BITS)), "{refusal}");
    assert!(refusal.contains("leave half of fill_bits"), "{refusal}");
    for status in rig.statuses() {
        assert!(status.up && !status.has_key && status.problem.is_some(), "{status:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_link_without_fibre_is_computational_only() {
    let rig =
        Rig::start_with(Rig::settings(), |_, _, config| config.source = crate::Source::None).await;
    rig.echo(Level::Computational, 300_000).await.unwrap();
    assert!(rig.statuses().iter().all(|status| status.has_key && status.problem.is_none()));
    assert!(rig.echo(Level::Its, 1).await.unwrap_err().to_string().contains("no fibre"));
    assert_eq!(rig.ends[End::Alice].status().assurance, "computational (no fibre)");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_link_takes_its_peers_computational_key_only_if_set_to_and_then_gives_no_pad() {
    // No server answers, so Alice amplifies by herself; the label follows her configuration.
    let offload = "amplify = ['a', 'b']\n\
        servers = { a.url = 'http://127.0.0.1:0', b.url = 'http://localhost:0' }";
    for bobs_level in [Level::Its, Level::Computational] {
        let rig = Rig::start_with(Rig::settings(), |end, site, config| {
            config.settings.level = [Level::Computational, bobs_level][end as usize];
            if end == End::Alice {
                site.offload = Some(Offload::new(toml::from_str(offload).unwrap()).unwrap());
            }
        })
        .await;
        let (_photons, bob) = (rig.shine(Photons::default()), &rig.ends[End::Bob]);
        if bobs_level == Level::Its {
            eventually(|| bob.status().problem.is_some_and(|it| it.contains("this link is its")))
                .await;
            assert_eq!((bob.status().send.stock_bits, bob.level()), (SEED_BITS, Level::Its));
            continue;
        }
        rig.echo(Level::Computational, 1).await.unwrap();
        assert!(bob.store().is_computational().unwrap());
        assert_eq!(bob.status().receive.rekeying_bits, LOT_BITS);
        assert_eq!(
            bob.status().assurance,
            "computational (key from offloaded shares, emulated link)"
        );
        assert!(rig.echo(Level::Its, 1).await.unwrap_err().to_string().contains("no pad"));
        assert!(matches!(bob.admit(Request::default()).await, Err(Refusal::Never(_))));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn production_mode_refuses_emulated_tags_at_either_end() {
    for emulated in End::BOTH {
        let rig =
            Rig::start_with(Rig::settings(), |end, site, _| site.production = end == End::Bob)
                .await;
        let _photons = rig.shine(Photons { only_emulated: Some(emulated), ..Photons::default() });
        let bob = &rig.ends[End::Bob];
        eventually(|| bob.status().problem.is_some_and(|problem| problem.contains("emulated")))
            .await;
        assert_eq!(bob.status().distilled_bits, 0);
    }
}
