//! The messages of version 1, byte for byte.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::wire::{Answer, Masks, Request, Testimony, decode, encode};

fn assert_reads<T: Serialize + DeserializeOwned>(parts: &[&[u8]], expected: Value) {
    let bytes = [&[1], &parts.concat()[..]].concat();
    let message: T = decode(&bytes).unwrap();
    assert_eq!((json!(message), encode(&message)), (expected, bytes.into()));
}

#[test]
fn the_requests_are_those_of_version_1() {
    let (digest, id, element) = ("07".repeat(32), [8_u8; 16], [9_u8; 16]);
    let named = [&[64], digest.as_bytes()].concat();
    let blocks = json!({ "start": 1, "end": 2 });
    let (holder, other) = (json!({ "store": 3, "number": 4 }), json!({ "store": 5, "number": 6 }));
    let entries = json!([{ "name": "n", "data_bytes": 7, "blocks": blocks }]);
    let manifest =
        json!({ "prefix": "p", "level": "its", "k": 2, "holders": [holder], "entries": entries });
    let terms_bytes = [&named[..], &element, &[1, 2, 3, 1, 4]].concat();
    let terms = json!({
        "manifest": digest, "challenge": element, "blocks": blocks, "slices": 3, "skipped": [4]
    });
    let order_bytes = [&id[..], &[1, b'n', 1, 2, 2, 3, 0, 16, 7, 1, 2, 1, 3, 4, 5, 6]].concat();
    let scheme =
        json!({ "mode": "robust-shamir", "k": 2, "n": 3, "cipher": "aes256", "chunk_log2": 16 });
    let order = json!({
        "id": id, "name": "n", "level": "its", "scheme": scheme, "data_bytes": 7,
        "stripes": blocks, "helpers": [holder], "target": other
    });

    let reads = assert_reads::<Request>;
    reads(&[&[0], &named], json!({ "Recall": digest }));
    let sealed = [1, 1, b'p', 1, 2, 1, 3, 4, 1, 1, b'n', 7, 1, 2, 3];
    reads(&[&sealed], json!({ "Seal": { "manifest": manifest, "store": 3 } }));
    reads(&[&[2], &terms_bytes, &[1, 5]], json!({ "Deal": { "terms": terms, "stores": [5] } }));
    let challenge = json!({ "Challenge": { "terms": terms, "brought": [[5, [element]]] } });
    reads(&[&[3], &terms_bytes, &[1, 5, 1], &element], challenge);
    reads(&[&[4, 0]], json!({ "Peers": "computational" }));
    reads(&[&[5], &order_bytes, &[3]], json!({ "Split": { "order": order, "store": 3 } }));
    reads(&[&[6], &id], json!({ "Part": id }));
    reads(&[&[7], &id], json!({ "Sum": id }));
    reads(&[&[8], &order_bytes], json!({ "Gather": order }));
    let witness = json!({ "Witness": { "order": order, "challenge": element } });
    reads(&[&[9], &order_bytes, &element], witness);
    let close = json!({ "Close": { "id": id, "head": [5], "frames": [[6]] } });
    reads(&[&[10], &id, &[1, 5, 1, 1, 6]], close);
}

#[test]
fn the_replies_are_those_of_version_1() {
    let (reads, hash) = (assert_reads::<Result<Answer, String>>, [9_u8; 16]);
    reads(&[&[0, 0, 1], &hash], json!({ "Ok": { "Sums": [hash] } }));
    let complaints = json!({ "Ok": { "Complaints": [[5, "missing"], [6, "damaged"]] } });
    reads(&[&[0, 1, 2, 5, 0, 6, 1]], complaints);
    reads(&[&[1, 1, b'x']], json!({ "Err": "x" }));
    let testimony = json!({ "head": [5], "hash": hash, "frames": [[6]] });
    assert_reads::<Testimony>(&[&[1, 5], &hash, &[1, 1, 6]], testimony);
}

fn assert_limit<T: DeserializeOwned>(start: &[u8], item_bytes: usize, limit: usize) {
    let is_read = |count: usize| {
        // One more zero is the `store` that follows a manifest.
        let (length, items) = (encode(&count).slice(1..), vec![0; count * item_bytes + 1]);
        decode::<T>(&[&[1], start, &length, &items].concat()).is_ok()
    };
    assert!(is_read(limit) && !is_read(limit + 1), "{start:?}");
}

#[test]
fn lists_that_swell_in_memory_have_a_limit() {
    assert_limit::<Request>(&[1, 0, 0, 0, 0], 4, 16_384);
    assert_limit::<Request>(&[&[3, 64][..], &[b'0'; 64], &[0; 20]].concat(), 2, 255);
    assert_limit::<Request>(&[&[10][..], &[0; 17]].concat(), 1, 4096);
    assert_limit::<Testimony>(&[0; 17], 1, 4096);
    assert_limit::<Masks>(&[], 1, 255);
}
