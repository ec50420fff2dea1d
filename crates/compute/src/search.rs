//! Rules out text that cannot contain a given piece, without a branch for each row.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x32};
use pilaster_data::Text;

use crate::simd::level;

const LANES: usize = 32;
/// Longer values are left to a real search, whose set-up they repay.
const MAX_STEPS: usize = 5;

/// Unsets the rows of `mask` in which three of the piece's bytes never stand at their distances. It is not empty.
pub fn rule_out_missing(text: Text, piece: &[u8], mask: &mut [u8]) {
    let longest = text.views.iter().map(|view| view.len()).max().unwrap_or(0);
    let steps = (longest + 1).saturating_sub(piece.len()).div_ceil(LANES).min(MAX_STEPS);
    dispatch!(level(), simd => rule_out(simd, text, piece, steps, mask));
}

#[inline(always)]
fn rule_out<S: Simd>(simd: S, text: Text, piece: &[u8], steps: usize, mask: &mut [u8]) {
    let places = [0, piece.len() / 2, piece.len() - 1];
    let wanted =
        [u8x32::splat(simd, piece[0]), u8x32::splat(simd, piece[places[1]]), u8x32::splat(simd, piece[places[2]])];
    let reach = steps * LANES + places[2];
    for (view, may_contain) in text.views.iter().zip(mask) {
        if view.is_inline() || view.len() > reach {
            continue;
        }
        // The window runs on into later values, whose matches are masked off.
        let Some(window) =
            text.buffers[view.buffer() as usize].get(view.offset() as usize..).and_then(|rest| rest.get(..reach))
        else {
            continue;
        };
        let (starts, mut found) = (view.len().saturating_sub(places[2]), 0);
        for step in 0..steps {
            let at = step * LANES;
            let mut hits = (1_u64 << starts.saturating_sub(at).min(LANES)) - 1;
            for byte in 0..places.len() {
                hits &=
                    u8x32::from_slice(simd, &window[at + places[byte]..][..LANES]).simd_eq(wanted[byte]).to_bitmask();
            }
            found |= hits;
        }
        *may_contain &= u8::from(found != 0);
    }
}
