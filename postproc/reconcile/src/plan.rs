//! How much syndrome to ask for. Only the corrector plans, so the ends need not round alike.

use archistar_finite_key::entropy;
use archistar_ldpc::{Shape, Tuning};

/// The rows with which most frames of `columns` decode at this error rate.
pub(crate) fn rows_needed(tuning: Tuning, columns: usize, qber: f64) -> usize {
    let rows = tuning.efficiency * columns as f64 * entropy(qber);
    // Few checks give a noisy estimate. Too high a one costs key, and too low a one only a round.
    (rows - (rows / 50.0).min(14.0)).ceil() as usize
}

/// The code for this error rate, unless its syndrome would be about as long as the frame.
pub(crate) fn shape(tuning: Tuning, columns: usize, qber: f64) -> Option<Shape> {
    // No two blocks are quite equally long. Shortening a code by under 2% costs far less than
    // generating one for each, at both ends and at an offload server.
    let code_columns = columns.next_multiple_of(1 << columns.ilog2().saturating_sub(6));
    let rows = rows_needed(tuning, columns, qber).max(Shape::MIN_ROWS.into());
    // Six significant bits are enough, and let similar blocks share a code.
    let grain = 1 << rows.ilog2().saturating_sub(5);
    let rows = rows.saturating_add(grain / 2) / grain * grain;
    (rows < columns).then_some(Shape {
        family: tuning.family,
        columns: code_columns as u16,
        rows: rows as u16,
    })
}

/// The next, longer probe after one of `rows` rows, unless that was long enough. A probe is wasted
/// if the code is then changed, so it stays a small part of the block's syndrome.
pub(crate) fn probe_rows(shape: Shape, frames: usize, rows: usize) -> Option<usize> {
    let total = usize::from(shape.rows) * frames;
    let most = (total / 24).clamp(4, 48).min(shape.base_rows() - 1);
    (rows < most).then(|| (3 * rows).max(16).min(most))
}

/// The rows to add after a frame has failed `failures` times with up to `rows` rows: 2% at
/// first, then ever more.
pub(crate) fn increment(rows: usize, failures: u32) -> usize {
    (rows << failures.saturating_sub(2).min(4)).div_ceil(50)
}
