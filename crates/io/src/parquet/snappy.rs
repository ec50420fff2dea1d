//! Unpacks Snappy. It is most of the time that a read takes, and this loop, unlike the `snap` crate's, does not
//! branch on whether an element is a literal or a copy.

use std::hint::select_unpredictable;

use pilaster_data::{Buf, Buffer, Result, error};

/// What a tag byte says.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Tag {
    /// Over any stride for any element that needs the careful path.
    len: u16,
    /// The distance's bits in the tag. For a literal, enough to pass the check for overlap.
    distance: u16,
    /// The distance's bits in the next two bytes.
    mask: u16,
}

static TAGS: [Tag; 256] = {
    let mut tags = [Tag { len: u16::MAX, distance: 0, mask: 0 }; 256];
    let mut tag = 0;
    while tag < 256 {
        match tag & 3 {
            0 => tags[tag as usize] = Tag { len: (tag >> 2) + 1, distance: 64, mask: 0 },
            1 => tags[tag as usize] = Tag { len: (tag >> 2 & 7) + 4, distance: tag >> 5 << 8, mask: 0xff },
            2 => tags[tag as usize] = Tag { len: (tag >> 2) + 1, distance: 0, mask: 0xffff },
            _ => {}
        }
        tag += 1;
    }
    tags
};

/// Moves `STRIDE` bytes, at most 32, for every element that is no longer.
pub(super) fn unpack<const STRIDE: usize>(packed: &[u8]) -> Result<Buffer> {
    let damaged = || error!(BadInput, "a compressed page is damaged");
    // No element grows more than a copy of 64 bytes, which takes three.
    let len = snap::raw::decompress_len(packed).ok().filter(|len| len / 22 <= packed.len()).ok_or_else(damaged)?;
    let mut read = packed.iter().position(|&byte| byte < 0x80).ok_or_else(damaged)? + 1;
    let (mut bytes, mut written) = (Buf::<u8>::for_overwrite(len)?, 0);
    while read < packed.len() {
        (read, written) = short_elements::<STRIDE>(packed, read, &mut bytes, written);
        (read, written) = any_element(packed, read, &mut bytes, written).ok_or_else(damaged)?;
    }
    if written == len { Ok(bytes.into()) } else { Err(damaged()) }
}

/// Goes on until an element is long, overlaps itself, is invalid, or is near the end of either slice.
#[inline(always)]
fn short_elements<const STRIDE: usize>(
    source: &[u8],
    mut read: usize,
    target: &mut [u8],
    mut written: usize,
) -> (usize, usize) {
    let (read_limit, write_limit) = (source.len().saturating_sub(STRIDE + 2), target.len().saturating_sub(STRIDE));
    let (source, target) = (source.as_ptr(), target.as_mut_ptr());
    while read < read_limit && written < write_limit {
        // SAFETY: more than `STRIDE + 2` bytes follow `read`.
        let (tag, after) =
            unsafe { (usize::from(*source.add(read)), source.add(read + 1).cast::<u16>().read_unaligned()) };
        let Tag { len, distance, mask } = TAGS[tag];
        let (len, distance) = (usize::from(len), usize::from(distance | u16::from_le(after) & mask));
        if len > STRIDE || distance < len || distance > written {
            break;
        }
        let is_literal = tag & 3 == 0;
        // SAFETY: `STRIDE` bytes follow the tag, and follow `written` in the target. The distance stays inside the target.
        unsafe {
            let from =
                select_unpredictable(is_literal, source.add(read + 1), target.add(written - distance).cast_const());
            std::ptr::copy(from, target.add(written), STRIDE);
        }
        read += select_unpredictable(is_literal, (tag >> 2) + 2, (tag & 3) + 1);
        written += len;
    }
    (read, written)
}

#[inline(always)]
fn any_element(source: &[u8], read: usize, target: &mut [u8], written: usize) -> Option<(usize, usize)> {
    let tag = usize::from(*source.get(read)?);
    let number = |bytes: usize| {
        let number =
            source.get(read + 1..read + 1 + bytes)?.iter().rev().fold(0, |n, &byte| n << 8 | usize::from(byte));
        Some((number, read + 1 + bytes))
    };
    let (len, (distance, next)) = match tag & 3 {
        0 => {
            let (last, start) = if tag >> 2 < 60 { (tag >> 2, read + 1) } else { number((tag >> 2) - 59)? };
            target.get_mut(written..)?.get_mut(..=last)?.copy_from_slice(source.get(start..)?.get(..=last)?);
            return Some((start + last + 1, written + last + 1));
        }
        1 => ((tag >> 2 & 7) + 4, number(1).map(|(low, next)| (tag >> 5 << 8 | low, next))?),
        2 => ((tag >> 2) + 1, number(2)?),
        _ => ((tag >> 2) + 1, number(4)?),
    };
    let start = written.checked_sub(distance).filter(|_| distance > 0 && written + len <= target.len())?;
    // A copy that overlaps itself repeats a pattern, of which there is twice as much after each round.
    let mut end = written;
    while end < written + len {
        let size = (end - start).min(written + len - end);
        target.copy_within(start..start + size, end);
        end += size;
    }
    Some((next, end))
}

/// Valid Snappy that holds `bytes` as they are.
pub(super) fn store(bytes: &[u8]) -> Vec<u8> {
    let mut stored = Vec::with_capacity(bytes.len() + 10);
    super::hybrid::write_varint(&mut stored, bytes.len());
    if let Some(last) = bytes.len().checked_sub(1) {
        stored.push(63 << 2);
        stored.extend_from_slice(&(last as u32).to_le_bytes());
        stored.extend_from_slice(bytes);
    }
    stored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_snap_crate_on_whole_and_damaged_input() {
        let mut state = 1_u64;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % limit
        };
        for _ in 0..2000 {
            let (mut bytes, alphabet) = (Vec::new(), 1 + below(256));
            for _ in 0..below(60) {
                let (distance, repeats) = (1 + below(40), below(2) == 0);
                for _ in 0..below(80) {
                    let earlier = bytes.len().checked_sub(distance).filter(|_| repeats);
                    bytes.push(earlier.map_or_else(|| below(alphabet) as u8, |at| bytes[at]));
                }
            }
            assert_eq!(*unpack::<8>(&store(&bytes)).unwrap(), bytes);
            let mut packed = snap::raw::Encoder::new().compress_vec(&bytes).unwrap();
            assert_eq!(*unpack::<8>(&packed).unwrap(), bytes);
            let at = below(packed.len());
            packed[at] = below(256) as u8;
            if let Ok(unpacked) = unpack::<32>(&packed) {
                assert_eq!(*unpacked, snap::raw::Decoder::new().decompress_vec(&packed).unwrap());
            }
        }
    }
}
