//! The checks on servers' replies without the way there, for `testbed/fuzz`. `None` is a lie.

use archistar_bits::Bits;
use archistar_reconcile::Job;
use archistar_rempa::Sharing;

use crate::{amplifier, decoder, multiparty};

/// What a server says of some jobs.
pub fn decoded(jobs: &[&Job], body: &[u8]) -> Option<Vec<Option<Bits>>> {
    decoder::check(jobs, body).ok()
}

/// What the parties say of one job.
pub fn decoded_on_shares(job: &Job, bodies: [&[u8]; 3]) -> Option<Option<Bits>> {
    let read =
        |body| multiparty::read_share(serde_json::from_slice(body).ok()?, job.bits as usize).ok();
    let [first, second, third] = bodies.map(read);
    multiparty::combine(job, &[&first?, &second?, &third?]).ok()
}

/// Takes what the server with this index has made of its share.
pub fn amplified(sharing: &mut Sharing, index: usize, body: &[u8]) -> Option<()> {
    amplifier::accept(sharing, index, body).ok()
}
