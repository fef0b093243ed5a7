//! The messages of version 1, byte for byte.

use serde_json::{Value, json};

use crate::message::Message;
use crate::{Config, Endpoint, Event, Role};

#[test]
fn the_greeting_is_that_of_version_1() {
    let (config, random) = (Config::default(), Box::new(std::io::empty()));
    let mut end = Endpoint::new(Role::Bob, config, [0; 16].into(), [7; 32], random).unwrap();
    let Some(Event::Send(frame)) = end.poll() else { panic!("an end speaks first") };
    let terms =
        b"\x07\x071000000\x05false\x051e-10\x14tomamichel-leverrier\x05alice\x03bob\x04none";
    assert_eq!(frame, [&[1, 0, 0, 1][..], &[7; 32], terms].concat());
}

#[test]
fn the_messages_are_those_of_version_1() {
    let (a, b, c, tag) = (json!([3, [5]]), json!([2, [1]]), json!([1, [0]]), [9_u8; 16]);
    let block = |name: &str, fields: Value| json!({ "Block": { name: fields } });
    let status = json!({
        "locked": true, "offset_ps": -2, "drift_ppm": 2.0, "link_time_ps": 4, "events": 5, "pairs": 6
    });
    let matches = json!({
        "skips": [7], "settled": 8, "credit": 9, "delays_ps": [1, 2, 3, -1], "status": status,
        "end": false
    });
    let code = json!({ "shape": { "family": "BitFlip", "columns": 300, "rows": 4 }, "hash": tag });
    let wants = json!(["Nothing", { "Rows": { "from": 1, "to": 2 } }, "Frame"]);
    for (bytes, message) in [
        (vec![1, 0, 1, 7], json!({ "Times": { "Bare": [7] } })),
        (vec![1, 1, 1, 7], json!({ "Times": { "Disclosed": [7] } })),
        (vec![1, 2], json!({ "Times": "End" })),
        (
            vec![2, 1, 7, 8, 9, 1, 2, 4, 6, 1, 1, 3, 0, 0, 0, 0, 0, 0, 0, 0x40, 4, 5, 6, 0],
            json!({ "Matches": matches }),
        ),
        (vec![3, 0, 3, 1, 5, 1, 2], block("Open", json!({ "bases": a, "intensities": [2] }))),
        (
            vec![3, 1, 3, 1, 5, 2, 1, 1, 1, 1, 0, 1],
            block("Sample", json!({ "bases": a, "chosen": b, "values": c, "lopsided": true })),
        ),
        (vec![3, 2, 3, 1, 5], block("Compare", json!({ "values": a }))),
        (
            [&[3, 3, 7, 1, 1, 0xac, 2, 4][..], &tag, &[3, 0, 1, 1, 2, 2]].concat(),
            block("Request", json!({ "block_bits": 7, "code": code, "wants": wants })),
        ),
        (
            vec![3, 4, 1, 3, 1, 5, 1, 7],
            block("Response", json!({ "parts": [a], "checksums": [7] })),
        ),
        (
            vec![3, 5, 7, 1],
            block("Corrected", json!({ "corrected_bits": 7, "computational": true })),
        ),
        (vec![3, 6, 3, 1, 5, 0], block("Amplify", json!({ "seed": a, "computational": false }))),
        (
            [&[3, 7][..], &[8; 16], &tag].concat(),
            block("Confirm", json!({ "hash_key": vec![8; 16], "tag": tag })),
        ),
        (vec![3, 8], json!({ "Block": "Refute" })),
        (vec![3, 9], json!({ "Block": "Accept" })),
    ] {
        let (read, rest): (Message, _) = postcard::take_from_bytes(&bytes).unwrap();
        assert_eq!((json!(read), rest.len()), (message, 0));
    }
}

#[test]
fn lists_that_swell_in_memory_have_a_limit() {
    let hello = [&[0, 1][..], &[7; 32]].concat();
    // The greeting's terms, a request's wants, and a response's parts.
    for (start, item_bytes, end, limit) in
        [(&hello[..], 1, &[][..], 64), (&[3, 3, 7, 0], 1, &[], 4096), (&[3, 4], 2, &[0], 4096)]
    {
        let is_read = |count: usize| {
            let length = postcard::to_stdvec(&count).unwrap();
            let bytes = [start, &length, &vec![0; count * item_bytes], end].concat();
            postcard::from_bytes::<Message>(&bytes).is_ok()
        };
        assert!(is_read(limit) && !is_read(limit + 1), "{start:?}");
    }
}
