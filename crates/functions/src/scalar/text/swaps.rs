//! What `translate` does to each character.

use pilaster_data::{Buf, Result};

use super::code_points;
use crate::text_kernel::append;

pub struct Swaps<'a> {
    pub given: (&'a [u8], &'a [u8]),
    /// The byte that each byte becomes, unless that is `DROPPED` or `SEARCHED`, which UTF-8 never holds.
    bytes: [u8; 256],
    pairs: Vec<(u32, &'a [u8])>,
}

impl<'a> Swaps<'a> {
    const DROPPED: u8 = 0xfe;
    const SEARCHED: u8 = 0xff;

    pub fn new(from: &'a [u8], to: &'a [u8]) -> Swaps<'a> {
        let (mut bytes, mut pairs) = (std::array::from_fn(|byte| byte as u8), Vec::new());
        let (mut seen, mut replacements) = (0_u128, code_points(to));
        for (code, character) in code_points(from) {
            let replacement = replacements.next().map_or(&b""[..], |(_, bytes)| bytes);
            if seen.unbounded_shr(code) & 1 == 1 {
                continue;
            }
            seen |= 1_u128.unbounded_shl(code);
            bytes[usize::from(character[0])] = match (character, replacement) {
                ([_], []) => Self::DROPPED,
                ([_], &[byte]) => byte,
                _ => {
                    pairs.push((code, replacement));
                    Self::SEARCHED
                }
            };
        }
        Swaps { given: (from, to), bytes, pairs }
    }

    pub fn write(&self, mut text: &[u8], out: &mut Buf<u8>) -> Result<()> {
        loop {
            let (start, mut read, mut written) = (out.len(), 0, 0);
            out.resize_for_overwrite(start + text.len())?;
            let target = &mut out[start..];
            for byte in
                text.iter().map(|&byte| self.bytes[usize::from(byte)]).take_while(|&byte| byte != Self::SEARCHED)
            {
                target[written] = byte;
                (read, written) = (read + 1, written + usize::from(byte != Self::DROPPED));
            }
            out.truncate(start + written);
            let Some((code, character)) = code_points(&text[read..]).next() else { return Ok(()) };
            append(out, self.pairs.iter().find(|pair| pair.0 == code).map_or(character, |pair| pair.1))?;
            text = &text[read + character.len()..];
        }
    }
}
