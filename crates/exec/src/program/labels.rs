//! An expression's result for each label of a dictionary.

use std::sync::Arc;

use pilaster_compute::concat::concat;
use pilaster_compute::select::{broadcast, codes, decode, take, with_nulls};
use pilaster_compute::simd::vectorized;
use pilaster_data::{BLOCK_ROWS, Buf, Code, Column, DType, Dictionary, Heap, Native, Result};

/// A predicate that singles out at most this many labels compares codes instead of looking them up.
const FEW_LABELS: usize = 4;

pub struct LabelResults {
    /// One row for each label, then one for null.
    results: Column,
    null_gives_null: bool,
    shortcut: Shortcut,
}

enum Shortcut {
    /// The labels' results alone, with a validity mask only if one is null.
    Gather(Column),
    /// Text results, to which the same codes apply.
    Dictionary(Arc<Dictionary>),
    /// The predicate is `holds` for these codes, and the opposite for all others.
    Codes { codes: Vec<u32>, holds: bool },
}

impl LabelResults {
    /// `None` if a label raises an error: it may be one that no live row has.
    pub fn new(
        dictionary: &Dictionary,
        dtype: &DType,
        evaluate: impl Fn(&Column) -> Result<Column>,
    ) -> Result<Option<Self>> {
        let labels = &dictionary.labels;
        let blocks = (0..labels.len())
            .step_by(BLOCK_ROWS)
            .map(|start| labels.slice(start..labels.len().min(start + BLOCK_ROWS)));
        let pieces =
            blocks.chain([Column::nulls(labels.dtype(), 1)?]).map(|block| broadcast(&evaluate(&block)?, block.len()));
        let results = match pieces.collect::<Result<Vec<_>>>() {
            Ok(pieces) => concat(&pieces)?,
            Err(error) if error.code() == Code::Cancelled => return Err(error),
            Err(_) => return Ok(None),
        };
        let null_gives_null = !results.is_valid(labels.len());
        let for_labels = results.slice(0..labels.len());
        let shortcut = match dtype {
            _ if for_labels.null_count() > 0 => Shortcut::Gather(for_labels),
            DType::String | DType::Binary => Shortcut::Dictionary(Dictionary::new(decode(&for_labels)?, false)),
            DType::Bool => [true, false]
                .into_iter()
                .find_map(|holds| few_codes(for_labels.values(), holds))
                .unwrap_or(Shortcut::Gather(for_labels.with_validity(None))),
            _ => Shortcut::Gather(for_labels.with_validity(None)),
        };
        Ok(Some(LabelResults { results, null_gives_null, shortcut }))
    }

    pub fn look_up(&self, column: &Column) -> Result<Column> {
        let dtype = self.results.dtype().clone();
        let same_nulls = |result: Column| result.with_validity(column.validity().cloned());
        if let Some(validity) = column.validity().filter(|_| !self.null_gives_null) {
            let null = self.results.len() as u32 - 1;
            let codes = codes(column)?;
            let rows = codes
                .typed::<u32>()
                .iter()
                .zip(validity.iter())
                .map(|(&code, &valid)| if valid != 0 { code } else { null });
            return take(&self.results, &Buf::collect(rows)?);
        }
        match &self.shortcut {
            Shortcut::Dictionary(dictionary) => Ok(same_nulls(Column::from_parts(
                dtype,
                column.width(),
                column.slots().clone(),
                Heap::Dictionary(dictionary.clone()),
            ))),
            Shortcut::Codes { codes, holds } => {
                let mask = match column.width() {
                    1 => is_among::<u8>(column.values(), codes, *holds),
                    2 => is_among::<u16>(column.values(), codes, *holds),
                    _ => is_among::<u32>(column.values(), codes, *holds),
                };
                Ok(same_nulls(Column::new(dtype, mask?)))
            }
            Shortcut::Gather(results) => with_nulls(take(results, codes(column)?.typed())?, column.validity()),
        }
    }
}

fn few_codes(mask: &[u8], holds: bool) -> Option<Shortcut> {
    let codes: Vec<u32> =
        (0..).zip(mask).filter(|&(_, &set)| (set != 0) == holds).map(|(code, _)| code).take(FEW_LABELS + 1).collect();
    (1..=FEW_LABELS).contains(&codes.len()).then_some(Shortcut::Codes { codes, holds })
}

fn is_among<T: Native>(rows: &[T], codes: &[u32], holds: bool) -> Result<Buf<u8>> {
    // A column's codes may be narrower than its dictionary's, and then cannot be one of the later labels.
    let codes: Vec<T> = codes
        .iter()
        .filter(|&&code| i64::from(code) <= T::MAX.to_i64())
        .map(|&code| T::from_i64(code.into()))
        .collect();
    let Some(&first) = codes.first() else { return Buf::filled(rows.len(), u8::from(!holds)) };
    let [a, b, c, d]: [T; FEW_LABELS] = std::array::from_fn(|index| codes.get(index).copied().unwrap_or(first));
    vectorized(
        #[inline(always)]
        || {
            Buf::collect(
                rows.iter().map(|&code| u8::from(((code == a) | (code == b) | (code == c) | (code == d)) == holds)),
            )
        },
    )
}
