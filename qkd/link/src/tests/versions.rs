//! The bytes of version 1, and a peer that runs a later release.

use std::ops::RangeInclusive;

use archistar_assurance::Level;
use archistar_keystore::End;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::rig::{Rig, listen};
use crate::handshake::{Kind, Offer};
use crate::session::Message;

const SESSION: Kind = Kind::Session { seed_number: 1 };

/// What a later release might open with.
fn later_offer(versions: RangeInclusive<u8>) -> Offer {
    let hello = [&Offer::new("Alice", SESSION).unwrap().hello[..], b"and more"].concat();
    Offer { versions, hello }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_later_release_is_met_at_version_1_unless_its_offer_was_cut_down() {
    let rig = Rig::start(Rig::settings()).await;
    let key = rig.ends[End::Bob].store().credentials().unwrap().outer_key;
    let bob = rig.addresses[End::Bob].to_string();
    let opened = later_offer(1..=9).dial(&bob, &key).await.unwrap();
    assert_eq!(postcard::to_stdvec(&opened.negotiation).unwrap(), [1, 9, 1]);
    opened.secure().await.unwrap();

    let unreadable = Offer { versions: 2..=9, hello: vec![0xff] };
    let refusal = unreadable.dial(&bob, &key).await.err().unwrap().to_string();
    assert!(refusal.contains("the link protocol has the newer version 2"), "{refusal}");

    let (listener, address) = listen();
    tokio::spawn(async move {
        let (mut alice, mut bob) = (listener.accept().await?.0, TcpStream::connect(bob).await?);
        let mut length_and_versions = [0; 6];
        alice.read_exact(&mut length_and_versions).await?;
        length_and_versions[5] = 1;
        bob.write_all(&length_and_versions).await?;
        tokio::io::copy_bidirectional(&mut alice, &mut bob).await
    });
    let opened = later_offer(1..=9).dial(&address.to_string(), &key).await.unwrap();
    assert!(opened.secure().await.is_err());
}

#[tokio::test]
async fn a_connection_opens_with_the_bytes_and_the_secret_of_version_1() {
    for (kind, bytes) in [(SESSION, [0, 1]), (Kind::Pipe(Level::Its), [1, 1])] {
        let Offer { versions, hello } = Offer::new("a", kind).unwrap();
        assert_eq!((versions, hello.len()), (1..=1, 20));
        assert_eq!(hello[..4], [1, b'a', bytes[0], bytes[1]]);
    }
    let (listener, address) = listen();
    let peer = tokio::spawn(async move {
        let (mut stream, mut offer) = (listener.accept().await.unwrap().0, [0; 8]);
        stream.read_exact(&mut offer).await.unwrap();
        stream.write_all(&[&[0, 0, 0, 18, 0, 1][..], &[6; 16]].concat()).await.unwrap();
        offer
    });
    let offer = Offer { versions: 1..=2, hello: vec![5] };
    let opened = offer.dial(&address.to_string(), &[7; 32]).await.unwrap();
    assert_eq!(peer.await.unwrap(), [0, 0, 0, 4, 1, 2, 1, 5]);
    assert_eq!(opened.secret[..8], [79, 235, 110, 50, 12, 177, 130, 240]);
}

#[test]
fn a_session_has_the_messages_of_version_1() {
    let tag = [9_u8; 16];
    let tagged = |start: &[u8]| [start, &tag].concat();
    let distiller = |message: Value| json!({ "Source": { "Distiller": message } });
    let terms = json!({ "batch": 5, "lots": [1, 2], "emulated": true });
    let capsule = json!({ "ml_kem": [7], "frodo": [8, 8] });
    for (bytes, message) in [
        (vec![0], json!("Heartbeat")),
        (vec![1, 0, 1, 2, 4], json!({ "Account": { "Holdings": [{ "start": 1, "end": 2 }] } })),
        (vec![1, 1, 5], json!({ "Account": { "Offer": 5 } })),
        (vec![1, 2, 7, 1, 6], json!({ "Account": { "Lease": [7, [3]] } })),
        (vec![1, 3, 7, 1, 6], json!({ "Account": { "Leased": [7, [3]] } })),
        (vec![1, 4, 1, 6], json!({ "Account": { "Expired": [3] } })),
        (vec![2, 1, 2], json!({ "Wanted": [1, 2] })),
        (
            vec![3, 4, 1, 6, 1, 7, 2, 8, 8],
            json!({ "Rekey": { "number": 4, "lots": [3], "capsule": capsule } }),
        ),
        (
            [tagged(&[4, 0, 0]), vec![1]].concat(),
            distiller(json!({ "Start": { "nonce": tag, "is_under_way": true } })),
        ),
        (vec![4, 0, 3], distiller(json!("Idle"))),
        (vec![4, 0, 1, 1, 7], distiller(json!({ "Protocol": [7] }))),
        (
            tagged(&[4, 0, 2, 5, 1, 2, 1, 1, 6]),
            distiller(json!({ "Seal": { "terms": terms, "lots": [3], "tag": tag } })),
        ),
        (
            tagged(&[4, 1, 1, 1, b'a', 5, 1, 2]),
            json!({ "Source": { "Device": { "ids": ["a"], "terms": [5, [1, 2]], "tag": tag } } }),
        ),
    ] {
        let (read, rest): (Message, _) = postcard::take_from_bytes(&bytes).unwrap();
        assert_eq!((json!(read), rest.len()), (message, 0));
    }
}

#[test]
fn a_delivery_names_a_limited_number_of_keys() {
    let is_read = |count: usize| {
        let ids = postcard::to_stdvec(&vec![""; count]).unwrap();
        postcard::from_bytes::<Message>(&[&[4, 1], &ids[..], &[0; 19]].concat()).is_ok()
    };
    assert!(is_read(32_768) && !is_read(32_769));
}
