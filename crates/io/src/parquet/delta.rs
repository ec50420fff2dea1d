//! Integers stored as bit-packed differences.
//!
//! DuckDB takes the differences of 32-bit values in 64 bits, which the `parquet` crate refuses.

use pilaster_data::{Buf, Buffer, Result, error};

/// A page's values as plain ones of `width` bytes. It has at most `rows`.
pub(super) fn to_plain(mut bytes: &[u8], rows: usize, width: usize) -> Result<Buffer> {
    let damaged = || error!(BadInput, "a page of differences is damaged");
    let [block, parts, count] = [(); 3].map(|()| varint(&mut bytes).unwrap_or(u64::MAX) as usize);
    let part_len = block.checked_div(parts).filter(|&len| len > 0 && len % 8 == 0 && count <= rows);
    let (part_len, mut values) = (part_len.ok_or_else(damaged)?, Buf::for_overwrite(count)?);
    fill(bytes, parts, part_len, &mut values).ok_or_else(damaged)?;
    Ok(if width == 8 { values.into() } else { Buf::collect(values.iter().map(|&value| value as u32))?.into() })
}

fn fill(mut bytes: &[u8], parts: usize, part_len: usize, values: &mut [u64]) -> Option<()> {
    let Some((first, rest)) = values.split_first_mut() else { return Some(()) };
    *first = zigzag(&mut bytes)?;
    let mut value = *first;
    for block in rest.chunks_mut(parts * part_len) {
        let least = zigzag(&mut bytes)?;
        let widths = bytes.split_off(..parts)?;
        for (part, &width) in block.chunks_mut(part_len).zip(widths) {
            let (width, mask) = (usize::from(width), u64::MAX.unbounded_shr(64_u32.checked_sub(width.into())?));
            bytes.get(..(part.len() * width).div_ceil(8))?;
            for (index, slot) in part.iter_mut().enumerate() {
                let from = &bytes[index * width / 8..];
                let padded = || std::array::from_fn(|at| from.get(at).copied().unwrap_or(0));
                let word = u128::from_le_bytes(from.first_chunk().copied().unwrap_or_else(padded));
                value = value.wrapping_add(least).wrapping_add((word >> (index * width % 8)) as u64 & mask);
                *slot = value;
            }
            bytes = bytes.get((part_len / 8).saturating_mul(width)..).unwrap_or_default();
        }
    }
    Some(())
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let len = bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1;
    Some(bytes.split_off(..len)?.iter().rev().fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
}

fn zigzag(bytes: &mut &[u8]) -> Option<u64> {
    varint(bytes).map(|value| (value >> 1) ^ (value & 1).wrapping_neg())
}
