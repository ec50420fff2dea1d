//! Buffers that arrive a piece at a time, ahead of the request that takes them.

use parking_lot::Mutex;
use pilaster_data::{Buf, Buffer, Result};

/// Bytes that are aligned for any slot.
#[derive(Default)]
struct Head {
    words: Buf<u128>,
    len: usize,
}

impl Head {
    fn reserve(&mut self, total: usize) -> Result<()> {
        self.words.reserve(total.div_ceil(size_of::<u128>()).saturating_sub(self.words.len()))
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let end = self.len + bytes.len();
        self.words.resize_for_overwrite(end.div_ceil(size_of::<u128>()))?;
        bytemuck::cast_slice_mut(&mut self.words)[self.len..end].copy_from_slice(bytes);
        self.len = end;
        Ok(())
    }
}

#[derive(Default)]
struct State {
    heads: Vec<Head>,
    /// Kept until the request succeeds, since it may be sent again.
    whole: Option<Vec<Buffer>>,
}

#[derive(Default)]
pub struct Staging(Mutex<State>);

impl Staging {
    pub(crate) fn append(&self, buffer: usize, bytes: &[u8], expected: usize) -> Result<()> {
        let heads = &mut self.0.lock().heads;
        heads.resize_with(heads.len().max(buffer + 1), Head::default);
        heads[buffer].reserve(expected)?;
        heads[buffer].append(bytes)
    }

    /// Each buffer, ending in its piece from the request.
    pub(crate) fn complete(&self, mut tails: Vec<Buffer>) -> Result<Vec<Buffer>> {
        let state = &mut *self.0.lock();
        if let Some(whole) = &state.whole {
            return Ok(whole.clone());
        }
        // Nothing is consumed until nothing can fail.
        for (head, tail) in state.heads.iter_mut().zip(&tails).filter(|(head, _)| head.len > 0) {
            head.reserve(head.len + tail.len())?;
        }
        for (mut head, tail) in state.heads.drain(..).zip(&mut tails).filter(|(head, _)| head.len > 0) {
            head.append(tail)?;
            head.words.trim();
            *tail = Buffer::from_words(head.words, head.len);
        }
        Ok(state.whole.insert(tails).clone())
    }

    pub(crate) fn clear(&self) {
        *self.0.lock() = State::default();
    }
}
