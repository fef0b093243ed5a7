//! What the offload service reads of a stranger, and what a client reads of an untrusted server.

#[path = "../../../qkd/offload/src/work.rs"]
#[allow(dead_code, reason = "the service is a program, and uses the rest itself")]
mod work;

use std::sync::LazyLock;

use archistar_bits::Bits;
use archistar_hashing::toeplitz;
use archistar_ldpc::{BitFlip, Code, Decoder, Family, Job, LIFT, Shape};
use archistar_offload_client::fuzzing::{amplified, decoded, decoded_on_shares};
use archistar_reconcile::remote::{Gaps, MAX_ANSWER_BYTES};
use archistar_rempa::{Scheme, Sharing, Task};

use self::work::Work;
use crate::support::{encode, join, pieces, seeded};

const DECODE: u8 = 0;
const AMPLIFY: u8 = 1;
const DECODE_SHARES: u8 = 2;
const KEY_BITS: usize = 60;

/// Two jobs, each with its errors.
static JOBS: LazyLock<[(Job, Bits); 2]> = LazyLock::new(|| {
    [Family::BeliefPropagation, Family::BitFlip].map(|family| {
        let code = Code::of_shape(Shape { family, columns: 16, rows: 8 }).unwrap();
        let (bits, qber) = (16 * LIFT - 5, 0.01);
        let errors = seeded(1).bits(bits, qber.into());
        let syndrome = code.syndrome(&errors, 0..8);
        (Job { code: code.id(), syndrome, bits: bits as u32, qber }, errors)
    })
});

/// A block on three servers, their tasks, and its key.
fn sharing() -> (Sharing, Vec<Task>, Bits) {
    let mut random = seeded(2);
    let (bits, seed) = (random.bits(101, 0.5), random.bits(100 + KEY_BITS, 0.5));
    let (sharing, tasks) =
        Sharing::new(Scheme::new(2, 3).unwrap(), &bits, &seed, &mut random).unwrap();
    (sharing, tasks, toeplitz(&bits, &seed, KEY_BITS).unwrap())
}

/// The kind of work, and a request's body.
pub fn offload_request(input: &[u8]) -> Option<()> {
    match input.split_first()? {
        (&DECODE, body) => Job::parse_list(body).ok()?.into_iter().try_for_each(decode),
        (_, body) => Task::parse_list(body).ok()?.iter().try_for_each(amplify),
    }
}

fn decode(mut job: Job) -> Option<()> {
    // Anyone can work out the hash that goes with a shape.
    job.code = Code::of_shape(job.code.shape).map_or(job.code, |code| code.id());
    let answer = job.run().ok()?;
    assert!(encode(&answer).len() <= MAX_ANSWER_BYTES);
    assert!(answer.is_none_or(|gaps| gaps.check(&job).is_ok()));
    BitFlip.decode(&[job]).ok().map(drop)
}

fn amplify(task: &Task) -> Option<()> {
    let answer = task.run().ok()?;
    assert!(encode(&[&answer][..]).len() <= task.max_answer_bytes());
    // At x = 1, a polynomial is the parity of its bits.
    for (plane, product) in task.planes.iter().zip(answer.0) {
        assert_eq!(product.count_ones() % 2, task.seed.count_ones() * plane.count_ones() % 2);
    }
    Some(())
}

pub fn requests() -> Vec<Vec<u8>> {
    let mut requests: Vec<_> = JOBS.iter().map(|(job, _)| encode(&(DECODE, vec![job]))).collect();
    requests.push(encode(&(AMPLIFY, &sharing().1[..1])));
    requests
}

/// The kind of work, and each server's reply. One that is believed must be right.
pub fn offload_reply(input: &[u8]) -> Option<()> {
    let (&kind, bodies) = input.split_first()?;
    let (bodies, jobs) = (pieces(bodies), JOBS.each_ref().map(|(job, _)| job));
    let answers = match kind {
        DECODE => decoded(&jobs, bodies[0])?,
        DECODE_SHARES => vec![decoded_on_shares(jobs[0], bodies.try_into().ok()?)?],
        _ => {
            let (mut sharing, _, key) = sharing();
            for (index, body) in (0..3).zip(bodies) {
                amplified(&mut sharing, index, body);
            }
            return sharing.key().map(|combined| assert_eq!(combined, key));
        }
    };
    for (answer, job) in answers.iter().zip(jobs) {
        assert!(answer.as_ref().is_none_or(|errors| job.is_solved_by(errors)));
    }
    Some(())
}

pub fn replies() -> Vec<Vec<u8>> {
    let errors = &JOBS[0].1;
    let products = sharing().1.into_iter().map(|task| encode(&vec![task.solve().unwrap()]));
    let share = format!(r#"{{"share":"{}"}}"#, hex::encode(errors.to_bytes()));
    vec![
        encode(&(DECODE, vec![Some(Gaps::of(errors)), None])),
        [vec![AMPLIFY], join(products)].concat(),
        [vec![DECODE_SHARES], join([&*share; 3])].concat(),
        [vec![DECODE_SHARES], join([r#"{"share":null}"#; 3])].concat(),
    ]
}
