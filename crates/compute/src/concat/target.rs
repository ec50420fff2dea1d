//! One column's growing memory, which several threads fill side by side.

use pilaster_data::{Buf, Buffer, Result, View};

use super::Piece;
use super::heap::HeapMerger;
use crate::select::{gather_into, widen_codes};
use crate::simd::copy_bytes;

/// Bytes that may be written through a shared reference.
#[derive(Default)]
struct Cells {
    memory: Buf<u128>,
    /// The address of `memory`, taken while it was borrowed mutably.
    address: usize,
}

impl Cells {
    fn new(bytes: usize) -> Result<Cells> {
        let mut memory = Buf::<u128>::for_overwrite(bytes.div_ceil(16))?;
        Ok(Cells { address: memory.as_mut_ptr().expose_provenance(), memory })
    }

    fn bytes(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.memory)
    }

    /// # Safety
    /// No other reference to these bytes may exist while the result does.
    #[allow(clippy::mut_from_ref)]
    unsafe fn range(&self, start: usize, len: usize) -> &mut [u8] {
        assert!(start + len <= self.memory.len() * 16);
        // SAFETY: the range is inside `memory`, and the caller has it to itself.
        unsafe { std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(self.address + start), len) }
    }

    fn finish(mut self, bytes: usize) -> Buffer {
        self.memory.truncate(bytes.div_ceil(16));
        self.memory.trim();
        Buffer::from_words(self.memory, bytes)
    }
}

#[derive(Default)]
pub struct Target {
    slots: Cells,
    width: usize,
    coded: bool,
    validity: Option<Cells>,
    capacity: usize,
    /// No row from this one on has been written.
    high_water: std::sync::atomic::AtomicUsize,
}

impl Target {
    /// Whether rows up to `end` exist, and are wide enough for the piece. Views are wider than any code.
    pub fn takes(&self, piece: &Piece, end: usize) -> bool {
        end <= self.capacity && piece.width <= self.width && (piece.validity.is_none() || self.validity.is_some())
    }

    pub fn make_room(&mut self, piece: &Piece, end: usize, expected_rows: usize, heap: &HeapMerger) -> Result<()> {
        let written = *self.high_water.get_mut();
        let grows = end > self.capacity;
        if grows || piece.width > self.width {
            let least = if grows { end.max(self.capacity + self.capacity / 2) } else { self.capacity };
            let width = piece.width.max(self.width);
            // The guess may be far too high, so failing to get it is not an error.
            let wished = if grows { least.max(expected_rows.min(pilaster_data::MAX_ROWS)) } else { least };
            let (mut slots, capacity) = match Cells::new(wished * width) {
                Ok(slots) => (slots, wished),
                Err(_) => (Cells::new(least * width)?, least),
            };
            let coded = piece.coded && (self.coded || self.width == 0);
            let old = &self.slots.bytes()[..written * self.width];
            copy_slots(old, self.width, &mut slots.bytes()[..written * width], width, heap)?;
            (self.slots, self.width, self.coded, self.capacity) = (slots, width, coded, capacity);
        }
        let outgrown = self.validity.as_mut().map(|validity| validity.bytes().len() < self.capacity);
        if outgrown.unwrap_or(piece.validity.is_some()) {
            let mut validity = Cells::new(self.capacity)?;
            match &mut self.validity {
                Some(old) => validity.bytes()[..written].copy_from_slice(&old.bytes()[..written]),
                None => validity.bytes()[..written].fill(1),
            }
            self.validity = Some(validity);
        }
        Ok(())
    }

    /// # Safety
    /// No other thread may be writing to the piece's rows.
    pub unsafe fn write(&self, start: usize, piece: &Piece, heap: &HeapMerger) -> Result<()> {
        let len = piece.len();
        self.high_water.fetch_max(start + len, std::sync::atomic::Ordering::Relaxed);
        if let Some(validity) = &self.validity {
            // SAFETY: the caller has these rows to itself.
            let target = unsafe { validity.range(start, len) };
            match &piece.validity {
                Some(source) => target.copy_from_slice(source),
                None => target.fill(1),
            }
        }
        // SAFETY: as above.
        let target = unsafe { self.slots.range(start * self.width, len * self.width) };
        match &piece.kept {
            _ if piece.width != self.width => copy_slots(&piece.kept_slots()?, piece.width, target, self.width, heap)?,
            Some(kept) => kept.filter_into(&piece.slots, self.width, target, self.capacity * self.width)?,
            None => copy_bytes(&piece.slots, target, self.capacity * self.width),
        }
        Ok(())
    }

    pub fn finish(self, rows: usize) -> Result<Piece> {
        let validity = self.validity.map(|validity| validity.finish(rows)).filter(|validity| validity.contains(&0));
        Ok(Piece {
            slots: self.slots.finish(rows * self.width),
            width: self.width,
            coded: self.coded,
            validity,
            kept: None,
        })
    }
}

/// Copies slots, turning codes into wider codes or into views where the widths differ.
fn copy_slots(source: &[u8], width: usize, target: &mut [u8], target_width: usize, heap: &HeapMerger) -> Result<()> {
    const RUN: usize = 16_384;
    if width == target_width || source.is_empty() {
        target.copy_from_slice(source);
        return Ok(());
    }
    for (source, target) in source.chunks(RUN * width).zip(target.chunks_mut(RUN * target_width)) {
        let codes = widen_codes(source, width)?;
        match target_width {
            2 => bytemuck::cast_slice_mut(target)
                .iter_mut()
                .zip(codes.iter())
                .for_each(|(slot, &code)| *slot = code as u16),
            4 => target.copy_from_slice(bytemuck::cast_slice(&codes)),
            _ => gather_into::<View>(heap.retired_labels().typed(), &codes, bytemuck::cast_slice_mut(target)),
        }
    }
    Ok(())
}
