//! Parquet's mix of repeated and bit-packed runs, which holds dictionary codes and null masks.

use pilaster_compute::simd::vectorized;
use pilaster_data::{Buf, Buffer, Result, bail, error};

/// Unpacking a group loads whole words, up to this far from the group's start.
const REACH: usize = 40;

pub(super) struct Runs {
    bytes: Buffer,
    at: usize,
    width: usize,
    /// Values left in the current run, without those in `spare`.
    left: usize,
    /// The value, if the run repeats one.
    repeated: Option<u32>,
    /// A group that was unpacked whole, and how many of its last values are still to be given.
    spare: ([u32; 8], usize),
}

impl Runs {
    pub fn new(bytes: Buffer, width: u8) -> Result<Runs> {
        if width > 32 {
            bail!(BadInput, "a page has codes of {width} bits");
        }
        Ok(Runs { bytes, at: 0, width: width.into(), left: 0, repeated: None, spare: Default::default() })
    }

    fn start_run(&mut self) -> Result<()> {
        let mut next = || {
            self.at += 1;
            self.bytes.get(self.at - 1).copied().ok_or_else(|| error!(BadInput, "a page has too few values"))
        };
        let mut header = 0_u64;
        for shift in (0..35).step_by(7) {
            let byte = next()?;
            header |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        let count = (header >> 1) as usize;
        (self.left, self.repeated) = if header & 1 == 0 {
            let mut bytes = 0..self.width.div_ceil(8);
            (count, Some(bytes.try_fold(0, |value, at| next().map(|byte| value | u32::from(byte) << (8 * at)))?))
        } else {
            // Some writers leave out the padding of the last group.
            let held = ((self.bytes.len() - self.at) * 8).checked_div(self.width);
            held.map_or((count * 8, Some(0)), |held| (held.min(count * 8), None))
        };
        Ok(())
    }

    /// Passes the next `count` values if they are all in one run of `value`.
    pub fn skip_run_of(&mut self, value: u32, count: usize) -> Result<bool> {
        if self.left == 0 && self.spare.1 == 0 {
            self.start_run()?;
        }
        let is_run = self.repeated == Some(value) && self.left >= count;
        self.left -= if is_run { count } else { 0 };
        Ok(is_run)
    }

    pub fn take(&mut self, count: usize) -> Result<Buf<u32>> {
        let mut values = Buf::for_overwrite(count)?;
        let mut done = 0;
        while done < count {
            done += self.fill_some(&mut values[done..])?;
        }
        Ok(values)
    }

    #[inline(always)]
    fn fill_some(&mut self, target: &mut [u32]) -> Result<usize> {
        if let (group, left @ 1..) = &mut self.spare {
            let len = target.len().min(*left);
            target[..len].copy_from_slice(&group[8 - *left..][..len]);
            *left -= len;
            return Ok(len);
        }
        if self.left == 0 {
            self.start_run()?;
        }
        let len = target.len().min(self.left);
        if let Some(value) = self.repeated {
            target[..len].fill(value);
            self.left -= len;
            return Ok(len);
        }
        let rest = &self.bytes[self.at.min(self.bytes.len())..];
        let groups = (len / 8).min(rest.len().saturating_sub(REACH) / self.width);
        if groups > 0 {
            unpack(self.width, rest, target[..groups * 8].as_chunks_mut().0);
            self.at += groups * self.width;
            self.left -= groups * 8;
        } else if len > 0 {
            let (mut padded, mut group) = ([0; REACH], [[0; 8]]);
            padded[..rest.len().min(REACH)].copy_from_slice(&rest[..rest.len().min(REACH)]);
            unpack(self.width, &padded, &mut group);
            let count = self.left.min(8);
            group[0].rotate_left(count);
            self.spare = (group[0], count);
            self.at += self.width;
            self.left -= count;
        }
        Ok(groups * 8)
    }
}

fn unpack(width: usize, bytes: &[u8], groups: &mut [[u32; 8]]) {
    fn fixed<const WIDTH: usize>(bytes: &[u8], groups: &mut [[u32; 8]]) {
        vectorized(
            #[inline(always)]
            || {
                for (index, group) in groups.iter_mut().enumerate() {
                    let window: &[u8; REACH] = bytes[index * WIDTH..].first_chunk().expect("the caller leaves room");
                    for (place, value) in group.iter_mut().enumerate() {
                        // Values that lie in one word share its load, and become one vector shift.
                        let first = place & !((1 << (56 / WIDTH).ilog2()) - 1);
                        let byte = first * WIDTH / 8;
                        let word = u64::from_le_bytes(*window[byte..].first_chunk().expect("within reach"));
                        *value = (word >> (place * WIDTH - byte * 8) & ((1 << WIDTH) - 1)) as u32;
                    }
                }
            },
        )
    }
    macro_rules! by_width {
        ($($width:literal)*) => { [$(fixed::<$width> as fn(&[u8], &mut [[u32; 8]])),*] };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32)[width - 1](
        bytes, groups,
    );
}

pub(super) fn write_varint(out: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// One run of `count` times `value`.
pub(super) fn write_repeated(out: &mut Vec<u8>, value: u32, count: usize, width: u32) {
    write_varint(out, count << 1);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
}

/// The header of a run of `count` bit-packed values.
pub(super) fn start_packed(out: &mut Vec<u8>, count: usize) {
    write_varint(out, count.div_ceil(8) << 1 | 1);
}

pub(super) fn write_codes(out: &mut Vec<u8>, codes: &[u32], width: u32) {
    // Runs as short as other writers make, since some readers unpack a whole run at once.
    const RUN: usize = 504;
    for run in codes.chunks(RUN) {
        if run.iter().all(|&code| code == run[0]) {
            write_repeated(out, run[0], run.len(), width);
            continue;
        }
        start_packed(out, run.len());
        let (start, len) = (out.len(), run.len().div_ceil(8) * width as usize);
        out.resize(start + len + 8, 0);
        let (mut word, mut bits, mut at) = (0_u64, 0, start);
        for &code in run {
            word |= u64::from(code) << bits;
            bits += width;
            out[at..at + 8].copy_from_slice(&word.to_le_bytes());
            at += bits as usize / 8;
            word >>= bits & !7;
            bits &= 7;
        }
        out.truncate(start + len);
    }
}
