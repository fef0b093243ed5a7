//! Streaming, ranged reads and healing.

use std::iter::zip;
use std::mem;
use std::ops::Range;

use archistar_shares::{Decoder, Encoder, Error, Piece, split};

use crate::{Sample, every_mode, seeded, take};

#[test]
fn shares_do_not_depend_on_how_the_data_arrives() {
    for scheme in every_mode(3, 4) {
        let data = take(&mut seeded(1), 3000);
        let (_, expected) = split(scheme, &data, &mut seeded(2)).unwrap();
        for step in [1, 100, 256, 769, 2000] {
            let random = &mut seeded(2);
            let mut encoder = Encoder::new(scheme, random).unwrap();
            let (mut sent, mut buffers) = (vec![Vec::new(); 4], vec![Vec::new(); 4]);
            for piece in data.chunks(step) {
                encoder.write(piece, random, &mut buffers).unwrap();
                sent.iter_mut().zip(&mut buffers).for_each(|(to, from)| to.extend(mem::take(from)));
            }
            encoder.finish(random, &mut sent).unwrap();
            assert!(sent == expected, "{scheme:?} in steps of {step}");
        }
    }
}

#[test]
fn a_range_needs_only_its_stripes() {
    for scheme in every_mode(2, 3) {
        let sample = Sample::new(scheme, 3);
        let (size, stripe) = (sample.data.len() as u64, scheme.stripe_bytes());
        let mut decoder = Decoder::new(&sample.seal).unwrap();
        for (range, stripes) in [
            (2 * stripe..size, 2..3),
            (0..stripe, 0..1),
            (stripe - 1..stripe + 1, 0..2),
            (stripe + 5..stripe + 5, 1..1),
            (0..size, 0..3),
        ] {
            assert_eq!(scheme.stripes(range), stripes);
            let mut data = Vec::new();
            for i in stripes.clone() {
                let records = [sample.record(3, i), sample.record(1, i)];
                let decoded = decoder.decode(i, &records, &mut data).unwrap();
                assert_eq!((decoded.is_last, decoded.bad), (i == 2, vec![]));
            }
            let covered =
                (stripes.start * stripe) as usize..size.min(stripes.end * stripe) as usize;
            assert_eq!(data, sample.data[covered]);
        }
        assert_eq!(scheme.stripe_count(size), 3);
        let all = scheme.head_bytes()..sample.shares[0].len() as u64;
        assert_eq!(scheme.share_range(size, 0..9), all);
    }
}

#[test]
fn records_of_another_place_never_decode() {
    for scheme in every_mode(2, 4) {
        let (sample, other) = (Sample::new(scheme, 4), Sample::new(scheme, 5));
        let mut decoder = Decoder::new(&sample.seal).unwrap();
        let (first, second) = (sample.record(1, 0).1, sample.record(2, 0).1);
        for wrong in [
            [other.record(1, 0), other.record(2, 0)],
            [sample.record(1, 1), sample.record(2, 1)],
            [(2, first), (1, second)],
            [(0, first), (5, second)],
            [(1, &[]), (2, &second[1..])],
        ] {
            let mut data = Vec::new();
            let refused = decoder.decode(0, &wrong, &mut data);
            assert!(matches!(refused, Err(Error::TooFew { .. })) && data.is_empty());

            // As many liars as honest stores, and in agreement.
            let all = [wrong, [sample.record(3, 0), sample.record(4, 0)]].concat();
            assert_eq!(decoder.decode(0, &all, &mut data).unwrap().bad, [0, 1]);
            assert_eq!(data, sample.data[..scheme.stripe_bytes() as usize]);
        }
    }
}

/// Makes share `number` again as a gateway does, from shares that are numbered from `first`.
fn rebuild(sample: &Sample, first: u8, shares: &[Vec<u8>], number: u8) -> Result<Vec<u8>, Error> {
    let pieces = |range: Range<usize>| -> Vec<Piece> {
        zip(first.., shares).map(|(number, share)| (number, &share[range.clone()])).collect()
    };
    let (scheme, mut share) = (sample.seal.scheme(), Vec::new());
    let mut decoder = Decoder::new(&sample.seal)?;
    decoder.rebuild_head(&pieces(0..scheme.head_bytes() as usize), number, &mut share)?;
    for stripe in 0..scheme.stripe_count(sample.data.len() as u64) {
        decoder.rebuild(stripe, &pieces(sample.record_range(stripe)), number, &mut share)?;
    }
    Ok(share)
}

#[test]
fn any_k_shares_rebuild_any_share_exactly() {
    for scheme in every_mode(3, 6) {
        let sample @ Sample { shares, .. } = &Sample::new(scheme, 6);
        for (number, lost) in (1..).zip(shares) {
            for (first, survivors) in (1..).zip(shares.windows(scheme.k())) {
                assert!(rebuild(sample, first, survivors, number).unwrap() == *lost, "{scheme:?}");
            }
        }
        for number in [0, 7] {
            assert!(matches!(rebuild(sample, 1, shares, number), Err(Error::NoSuchShare(_))));
        }
    }
}

#[test]
fn damage_does_not_spread_to_a_rebuilt_share() {
    for scheme in every_mode(2, 4) {
        let sample @ Sample { shares, .. } = &Sample::new(scheme, 7);
        for offset in (0..shares[0].len()).step_by(7) {
            let mut survivors = shares[..3].to_vec();
            survivors[0][offset] ^= 0x40;
            assert!(
                rebuild(sample, 1, &survivors, 4).unwrap() == shares[3],
                "{scheme:?} at {offset}"
            );
        }
    }
}
