//! Values as unsigned words that sort in the same order.

use std::sync::Arc;

use pilaster_data::{Buf, Column, DType, Dictionary, Native, Physical, Result, Text, with_native};

use super::{OrderKey, run_starts, sorted_rows};
use crate::hash::canonical_bits;
use crate::select::{codes, decode, gather, take};
use crate::simd::vectorized;

const SIGN: u64 = 1 << 63;
/// The bytes of text in one word. Its last byte counts how many of them are there, or is 8 if more follow.
const TEXT_BYTES: usize = 7;

#[inline(always)]
fn word<T: Native>(value: T) -> u64 {
    match T::PHYSICAL {
        Physical::F32 | Physical::F64 => {
            let bits = canonical_bits(value.to_f64());
            bits ^ ((bits as i64 >> 63) as u64 | SIGN)
        }
        Physical::U64 => value.to_i64() as u64,
        _ => value.to_i64() as u64 ^ SIGN,
    }
}

#[inline(always)]
fn text_word(text: &Text, row: usize, skipped: usize) -> u64 {
    let view = text.views[row];
    let rest = view.len().saturating_sub(skipped);
    let bytes = if view.is_inline() {
        (view.0 >> 32).checked_shr((skipped * 8) as u32).unwrap_or(0) as u64
    } else {
        let all = text.get(row);
        // A short tail is read as the value's last eight bytes, and shifted down.
        let start = (all.len() - rest).min(all.len() - 8);
        let bytes = u64::from_le_bytes(all[start..start + 8].try_into().unwrap_or_default());
        bytes.checked_shr(8 * (all.len() - rest - start) as u32).unwrap_or(0)
    };
    bytes.swap_bytes() & !0xff | rest.min(TEXT_BYTES + 1) as u64
}

/// Each row's word number `depth`, ascending. `None` for nested types, which are only compared.
fn words(column: &Column, depth: usize) -> Result<Option<Buf<u64>>> {
    Ok(Some(match column.dtype().physical() {
        Some(Physical::I128) => {
            let half = |&value: &i128| if depth == 0 { word((value >> 64) as i64) } else { value as u64 };
            Buf::collect(column.values::<i128>().iter().map(half))?
        }
        Some(physical) => with_native!(physical, T => vectorized(
            #[inline(always)]
            || Buf::collect(column.values::<T>().iter().map(|&value| word(value))),
        ))?,
        None if column.dtype().is_bytes() => {
            let column = decode(column)?;
            let text = column.text();
            Buf::collect((0..column.len()).map(|row| text_word(&text, row, depth * TEXT_BYTES)))?
        }
        None => return Ok(None),
    }))
}

/// For each row a word such that a smaller word means an earlier row, in any block of this type. Equal words say nothing.
pub fn leading_words(key: &OrderKey) -> Result<Buf<u64>> {
    words_after(key, &[])
}

/// As [`leading_words`], telling apart text that starts with `prefix` by what follows it.
pub fn words_after(key: &OrderKey, prefix: &[u8]) -> Result<Buf<u64>> {
    let column = &key.column;
    let mut words = match column.dtype() {
        _ if !prefix.is_empty() => {
            let column = decode(column)?;
            let text = column.text();
            Buf::collect((0..column.len()).map(|row| match text.get(row) {
                value if value.starts_with(prefix) => text_word(&text, row, prefix.len()),
                value if value < prefix => 0,
                _ => u64::MAX,
            }))?
        }
        DType::Decimal { precision: 19.., .. } => {
            let clamped = |&value: &i128| word(value.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
            Buf::collect(column.values::<i128>().iter().map(clamped))?
        }
        _ => words(column, 0)?.map_or_else(|| Buf::filled(column.len(), SIGN), Ok)?,
    };
    vectorized(
        #[inline(always)]
        || {
            if key.descending {
                words.iter_mut().for_each(|word| *word = !*word);
            }
            if let Some(validity) = column.validity() {
                let null = if key.nulls_first { 0 } else { u64::MAX };
                words
                    .iter_mut()
                    .zip(validity.iter())
                    .for_each(|(word, &valid)| *word = if valid != 0 { *word } else { null });
            }
        },
    );
    Ok(words)
}

/// `false` only if no row's leading word is at most `cutoff`. For plain numbers it is one pass that writes nothing.
pub fn may_reach(key: &OrderKey, cutoff: u64) -> bool {
    let column = &key.column;
    let nulls_reach = column.validity().is_some() && (key.nulls_first || cutoff == u64::MAX);
    let Some(physical) = column.dtype().physical().filter(|&physical| physical != Physical::I128 && !nulls_reach)
    else {
        return true;
    };
    let flip = if key.descending { u64::MAX } else { 0 };
    with_native!(physical, T => vectorized(
        #[inline(always)]
        || column.values::<T>().iter().fold(0, |any, &value| any | u64::from(word(value) ^ flip <= cutoff)) != 0,
    ))
}

/// One word for each of some rows, in the key's direction.
pub(super) struct Level {
    pub words: Buf<u64>,
    descending: bool,
    deeper: Deeper,
}

enum Deeper {
    Never,
    Always,
    WhereTextGoesOn,
}

impl Level {
    /// Word number `depth` of rows that are not null.
    pub fn new(key: &OrderKey, rows: &[u32], depth: usize) -> Result<Option<Level>> {
        let column = take(&key.column.clone().with_validity(None), rows)?;
        let ranked = if depth == 0 { ranked(&column)? } else { None };
        let (words, deeper) = match (ranked, column.dtype()) {
            (Some(ranks), _) => (words(&ranks, 0)?, Deeper::Never),
            (_, DType::String | DType::Binary) => (words(&column, depth)?, Deeper::WhereTextGoesOn),
            (_, DType::Decimal { precision: 19.., .. }) if depth == 0 => (words(&column, depth)?, Deeper::Always),
            _ => (words(&column, depth)?, Deeper::Never),
        };
        Ok(words.map(|mut words| {
            if key.descending {
                words.iter_mut().for_each(|word| *word = !*word);
            }
            Level { words, descending: key.descending, deeper }
        }))
    }

    pub fn is_last(&self) -> bool {
        matches!(self.deeper, Deeper::Never)
    }

    /// Whether rows that share this word can still differ in this key.
    pub fn goes_deeper(&self, word: u64) -> bool {
        match self.deeper {
            Deeper::Never => false,
            Deeper::Always => true,
            Deeper::WhereTextGoesOn => usize::from(if self.descending { !word } else { word } as u8) > TEXT_BYTES,
        }
    }
}

/// Dictionary-coded text as integers in the same order, unless sorting the labels would cost more than it saves.
pub fn ranked(column: &Column) -> Result<Option<Column>> {
    let worthwhile =
        |dictionary: &&Arc<Dictionary>| dictionary.ranks.get().is_some() || column.len() * 4 >= dictionary.labels.len();
    let Some(dictionary) = column.dictionary().filter(worthwhile) else { return Ok(None) };
    let ranks = gather(ranks(dictionary)?, codes(column)?.typed())?;
    Ok(Some(Column::new(DType::U32, ranks).with_validity(column.validity().cloned())))
}

fn ranks(dictionary: &Dictionary) -> Result<&[u32]> {
    if dictionary.ranks.get().is_none() {
        let labels = &dictionary.labels;
        let sorted = sorted_rows(&[OrderKey::ascending(labels.clone())], labels.len())?;
        let starts = if dictionary.distinct {
            Buf::filled(labels.len(), 1)?
        } else {
            run_starts(&[take(labels, &sorted)?], labels.len())?
        };
        let mut ranks = Buf::filled(labels.len(), 0_u32)?;
        let mut rank = 0;
        for (&label, &start) in sorted.iter().zip(starts.iter()) {
            rank += u32::from(start);
            ranks[label as usize] = rank - 1;
        }
        let _ = dictionary.ranks.set(ranks.into());
    }
    Ok(dictionary.ranks.wait().typed())
}
