//! Finds a dictionary for a column chunk, giving up early on values that do not repeat.

use pilaster_compute::labels::Labels;
use pilaster_compute::select::{NO_ROW, codes, take};
use pilaster_data::{Buf, Column, Heap, Result};

pub(super) struct Coded {
    /// Distinct, in the order first seen.
    pub values: Column,
    pub codes: Buf<u32>,
}

/// `pieces` have no nulls.
pub(super) fn find(pieces: &[Column]) -> Result<Option<Coded>> {
    let count = pieces.iter().map(Column::len).sum();
    let coded = match pieces.first() {
        None => None,
        Some(piece) if piece.dtype().is_bytes() => code_text(pieces, count)?,
        Some(piece) if piece.width() == 4 => code_numbers::<u32>(pieces, count)?,
        Some(_) => code_numbers::<u64>(pieces, count)?,
    };
    Ok(coded.filter(|coded| (1..=count / 2).contains(&coded.values.len())))
}

/// Goes by bits, which keeps the sign of a zero.
fn code_numbers<T: bytemuck::Pod + Eq + Into<u64> + Send + Sync>(
    pieces: &[Column],
    count: usize,
) -> Result<Option<Coded>> {
    const MOST: usize = 4096;
    const SLOT_BITS: u32 = 15;
    // A slot holds a code plus one, or 0 when free.
    let (mut slots, mut values) = (Box::new([0_u16; 1 << SLOT_BITS]), Buf::<T>::with_capacity(MOST)?);
    let mut codes = Buf::<u32>::for_overwrite(count)?;
    let mut rest = &mut codes[..];
    for piece in pieces {
        for (code, &value) in rest.split_off_mut(..piece.len()).into_iter().flatten().zip(piece.values::<T>()) {
            let mut at = (value.into().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize;
            while slots[at] != 0 && values[usize::from(slots[at]) - 1] != value {
                at = (at + 1) % slots.len();
            }
            if slots[at] == 0 {
                if values.len() == MOST {
                    return Ok(None);
                }
                values.push(value)?;
                slots[at] = values.len() as u16;
            }
            *code = u32::from(slots[at]) - 1;
        }
    }
    Ok(Some(Coded { values: Column::new(pieces[0].dtype().clone(), values), codes }))
}

fn code_text(pieces: &[Column], count: usize) -> Result<Option<Coded>> {
    const SAMPLE: usize = 2048;
    const MOST_BYTES: usize = 4 << 20;
    let (mut labels, mut all, mut hashed_rows) = (Labels::default(), Buf::<u32>::with_capacity(count)?, 0);
    for piece in pieces {
        all.extend_from_slice(codes(&labels.number(piece)?)?.typed())?;
        if let Heap::Text(_) = piece.heap() {
            hashed_rows += piece.len();
            if hashed_rows >= SAMPLE && (labels.hashed() > hashed_rows / 20 * 19 || labels.hashed() > count / 2) {
                return Ok(None);
            }
        }
    }
    // A table's dictionary also holds the labels of other row groups.
    let (mut renumbered, mut used) = (Buf::filled(labels.len(), NO_ROW)?, Buf::default());
    for code in all.iter_mut() {
        let number = &mut renumbered[*code as usize];
        if *number == NO_ROW {
            *number = used.len() as u32;
            used.push(*code)?;
        }
        *code = *number;
    }
    let values = take(&labels.dictionary()?.labels, &used)?;
    let bytes: usize = values.text().views.iter().map(|view| view.len()).sum();
    Ok((bytes <= MOST_BYTES).then_some(Coded { values, codes: all }))
}
