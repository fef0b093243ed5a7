//! Sets of damaged and forged shares.

use std::ops::Range;

use archistar_shares::{Cipher, Inspector, Mode, Outline, Piece, Renewal, Scheme, Seal};
use archistar_shares::{Decoder, combine, split};

use crate::support::{join, pick, pieces, seeded};

const MODES: [Mode; 5] =
    [Mode::Replication, Mode::Shamir, Mode::RobustShamir, Mode::Krawczyk, Mode::RobustKrawczyk];
const FIELD_BYTES: usize = 32;
const CHECKSUM_BYTES: usize = 4;
const KEY_BYTES: usize = 32;

struct Original {
    data: Vec<u8>,
    seal: Seal,
    shares: Vec<Vec<u8>>,
}

/// Each choice has a sharing of its own, so that two never pass for each other.
fn original(choice @ [mode, k, n, length]: [u8; 4]) -> Option<Original> {
    let scheme = Scheme::new(pick(&MODES, mode), usize::from(k % 8), usize::from(n % 8)).ok()?;
    let cipher = pick(&[Cipher::Aes256, Cipher::ChaCha20], length);
    let scheme = scheme.with_cipher(cipher).with_chunk_log2(8).unwrap();
    let mut random = seeded(u32::from_le_bytes(choice).into());
    let data = random.take_bytes(4 * usize::from(length));
    let (seal, shares) = split(scheme, &data, &mut random).unwrap();
    Some(Original { data, seal, shares })
}

fn is_robust(scheme: Scheme) -> bool {
    matches!(scheme.mode(), Mode::RobustShamir | Mode::RobustKrawczyk)
}

/// Puts every checksum right, as a forger would.
fn reseal(share: &mut [u8]) -> Option<()> {
    let (fields, rest) = share.split_first_chunk_mut::<FIELD_BYTES>()?;
    *rest.first_chunk_mut()? = crc32fast::hash(fields).to_be_bytes();
    let (fields, scheme) = (*fields, Outline::read(&*share).ok()?.scheme());
    let close = |position: u64, record: &mut [u8], frame_bytes: usize| {
        let start = if is_robust(scheme) { record.len().checked_sub(frame_bytes)? } else { 0 };
        let (covered, checksum) = record[start..].split_last_chunk_mut()?;
        let context = [&fields[..], &u128::from(position).to_be_bytes(), covered].concat();
        *checksum = crc32fast::hash(&context).to_be_bytes();
        Some(())
    };
    let (head, stripes) = share.split_at_mut_checked(scheme.head_bytes() as usize)?;
    let key_record = &mut head[FIELD_BYTES + CHECKSUM_BYTES..];
    let key_frame_bytes = key_record.len().saturating_sub(KEY_BYTES);
    close(u64::MAX, key_record, key_frame_bytes);
    let Range { start, end } = scheme.record_range(u64::MAX, 0);
    let frame_bytes = (end - start - scheme.payload_bytes(u64::MAX, 0)) as usize;
    let mut records = (0..).zip(stripes.chunks_mut((end - start) as usize));
    records.try_for_each(|(stripe, record)| close(stripe, record, frame_bytes))
}

/// What was split, whether checksums are put right, and the shares as they are now.
pub fn share(input: &[u8]) -> Option<()> {
    let (&choice, [reseals, shares @ ..]) = input.split_first_chunk()? else { return None };
    let (original, reseals) = (original(choice)?, reseals & 1 == 1);
    let mut shares: Vec<_> = pieces(shares).into_iter().map(<[u8]>::to_vec).collect();
    for share in shares.iter_mut().filter(|_| reseals) {
        reseal(share);
    }
    let scheme = original.seal.scheme();
    let forged = shares.iter().filter(|share| !original.shares.contains(share)).count();
    let intact = original.shares.iter().filter(|share| shares.contains(share)).count();
    let is_withstood = forged == 0 || forged < scheme.k() && (is_robust(scheme) || !reseals);

    let rebuilt = keep_up(&original, &shares);
    _ = combine(&shares, None);
    let combined = combine(&shares, Some(scheme.k()));
    assert!(combined.is_ok() || !is_withstood || intact < scheme.k(), "k good shares are refused");
    let combined = combined.ok()?;
    // However many shares are damaged, nothing but a forged checksum gives other bytes.
    if is_withstood || combined.seal == original.seal && !reseals {
        assert!(combined.data == original.data, "other bytes are restored");
        assert!(rebuilt.is_none_or(|share| share == original.shares[0]));
    }
    Some(())
}

/// Takes each block through what audits, repairs and renewals do with it. Returns share 1,
/// if all of it was rebuilt.
fn keep_up(Original { data, seal, .. }: &Original, shares: &[Vec<u8>]) -> Option<Vec<u8>> {
    let (scheme, data_bytes) = (seal.scheme(), data.len() as u64);
    let (mut decoder, mut rebuilt, mut is_whole) = (Decoder::new(seal).unwrap(), Vec::new(), true);
    let (mut inspector, mut renewal) = (Inspector::new(seal).unwrap(), Renewal::new(seal).unwrap());
    for block in 0..scheme.block_count(data_bytes) {
        let Range { start, end } = scheme.block_range(data_bytes, block..block + 1);
        let (mut pieces, mut frames) = (Vec::<Piece>::new(), Vec::new());
        for share in shares {
            let Ok(outline) = Outline::read(&share[..]) else { continue };
            let bytes =
                share.get(start as usize..share.len().min(end as usize)).unwrap_or_default();
            pieces.push((outline.number(), bytes));
            let payload = outline.payload(block, bytes);
            frames.extend(payload.map(|payload| (outline.number(), &bytes[payload.end..])));
        }
        _ = inspector.verify(block, &pieces);
        _ = renewal.renew(block, &pieces, &mut seeded(0), &mut vec![Vec::new(); scheme.n()]);
        if let Some(stripe) = block.checked_sub(1) {
            let payload = vec![0; scheme.payload_bytes(data_bytes, stripe) as usize];
            _ = inspector.retag((data_bytes, stripe), &frames, (1, &payload));
            is_whole &= decoder.rebuild(stripe, &pieces, 1, &mut rebuilt).is_ok();
        } else {
            is_whole &= decoder.rebuild_head(&pieces, 1, &mut rebuilt).is_ok();
        }
    }
    is_whole.then_some(rebuilt)
}

pub fn share_sets() -> Vec<Vec<u8>> {
    let choices =
        [[0, 1, 2, 3], [1, 2, 3, 65], [2, 2, 4, 2], [2, 3, 5, 64], [3, 2, 3, 130], [4, 2, 3, 9]];
    let set = |choice: [u8; 4], reseals: u8| {
        let shares = original(choice).unwrap().shares;
        let mut blanked = shares[0].clone();
        *blanked.last_mut().unwrap() ^= 1;
        blanked[FIELD_BYTES] ^= 1;
        assert!(reseal(&mut blanked).is_some() && blanked == shares[0], "resealing is out of date");
        [&choice[..], &[reseals], &join(shares)].concat()
    };
    choices.into_iter().flat_map(|choice| [set(choice, 0), set(choice, 1)]).collect()
}
