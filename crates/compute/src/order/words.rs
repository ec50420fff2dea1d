//! Values as unsigned words that sort in the same order.

use std::cmp::Ordering;

use pilaster_data::{Buf, Column, DType, Native, Physical, Result, Text, with_native};

use super::{OrderKey, run_starts, sorted_rows};
use crate::hash::canonical_bits;
use crate::select::{codes, decode, gather, take};
use crate::simd::{prefetch_text, vectorized};

const SIGN: u64 = 1 << 63;
/// The bytes of text in one word. Its last byte counts how many of them are there, or is 8 if more follow.
pub(super) const TEXT_BYTES: usize = 7;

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

/// `word` of each row of text, computed once a label where that is less work.
#[inline(always)]
fn map_text(column: &Column, word: impl Fn(&Text, usize) -> u64) -> Result<Buf<u64>> {
    let dictionary = column.dictionary().filter(|dictionary| dictionary.labels.len() < column.len());
    let values = decode(dictionary.map_or(column, |dictionary| &dictionary.labels))?;
    let text = values.text();
    let words = Buf::collect((0..values.len()).map(|row| {
        prefetch_text(&text, row);
        word(&text, row)
    }))?;
    if dictionary.is_some() { gather(&words, codes(column)?.typed()) } else { Ok(words) }
}

/// The bytes that all values start with, after their first `skipped`, which they have. Empty unless they are text.
pub(super) fn shared_bytes(column: &Column, skipped: usize) -> &[u8] {
    const LONGEST: usize = 256;
    let mut rows = (0..column.len()).filter(|&row| column.is_valid(row));
    let Some(first) = rows.next().filter(|_| column.dtype().is_bytes()) else { return &[] };
    let first = &column.bytes_at(first)[skipped..];
    let (mut shared, views) =
        (&first[..first.len().min(LONGEST)], column.dictionary().is_none().then(|| column.text()));
    while let Some(row) = rows.next().filter(|_| !shared.is_empty()) {
        views.iter().for_each(|text| prefetch_text(text, row));
        let value = &column.bytes_at(row)[skipped..];
        if !value.starts_with(shared) {
            shared = &shared[..shared.iter().zip(value).take_while(|(a, b)| a == b).count()];
        }
    }
    shared
}

/// Each row's word from byte `depth` on, ascending. `None` for nested types, which are only compared.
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
        None if column.dtype().is_bytes() => map_text(column, |text, row| text_word(text, row, depth))?,
        None => return Ok(None),
    }))
}

/// For each row a word such that a smaller word means an earlier row, in any block of this type. Equal words say nothing.
pub fn leading_words(key: &OrderKey) -> Result<Buf<u64>> {
    words_after(key, &[])
}

/// Whether rows with equal [`leading_words`] are equal.
pub fn words_decide(column: &Column) -> bool {
    column.dtype().physical().is_some() && column.width() <= 8 && column.validity().is_none()
}

/// As [`leading_words`], telling apart text that starts with `prefix` by what follows it.
pub(super) fn words_after(key: &OrderKey, prefix: &[u8]) -> Result<Buf<u64>> {
    let column = &key.column;
    let words = match column.dtype() {
        _ if !prefix.is_empty() => map_text(column, |text, row| {
            // A view holds the first four bytes, which often spare a visit to the heap.
            let head = ((text.views[row].0 >> 32) as u32).swap_bytes();
            let by_head = prefix.first_chunk().map_or(Ordering::Equal, |&start| head.cmp(&u32::from_be_bytes(start)));
            let start = || &text.get(row)[..prefix.len().min(text.views[row].len())];
            match by_head.then_with(|| start().cmp(prefix)) {
                Ordering::Less => 0,
                Ordering::Equal => text_word(text, row, prefix.len()) + 1,
                Ordering::Greater => u64::MAX,
            }
        })?,
        DType::Decimal { precision: 19.., .. } => {
            let clamped = |&value: &i128| word(value.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
            Buf::collect(column.values::<i128>().iter().map(clamped))?
        }
        _ => words(column, 0)?.map_or_else(|| Buf::filled(column.len(), SIGN), Ok)?,
    };
    Ok(directed(key, words))
}

/// As [`leading_words`], for text that is known to be equal in its first `skipped` bytes.
pub(super) fn text_words_from(key: &OrderKey, skipped: usize) -> Result<Buf<u64>> {
    Ok(directed(key, words(&key.column, skipped)?.unwrap_or_default()))
}

/// Ascending words in the key's direction, with its nulls in their place.
fn directed(key: &OrderKey, mut words: Buf<u64>) -> Buf<u64> {
    let column = &key.column;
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
    words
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
    /// The depth of the next level.
    pub end: usize,
    descending: bool,
    deeper: Deeper,
}

enum Deeper {
    Never,
    Always,
    WhereTextGoesOn,
}

impl Level {
    /// The words from byte `depth` on, of rows that are not null. Bytes that they all share are passed over.
    pub fn new(key: &OrderKey, rows: &[u32], depth: usize) -> Result<Option<Level>> {
        let mut column = take(&key.column.clone().with_validity(None), rows)?;
        if depth == 0 {
            rank_labels(&column)?;
            column = ranked(column)?;
        }
        let deeper = match column.dtype() {
            DType::String | DType::Binary => Deeper::WhereTextGoesOn,
            DType::Decimal { precision: 19.., .. } if depth == 0 => Deeper::Always,
            _ => Deeper::Never,
        };
        let start = depth + shared_bytes(&column, depth).len();
        let words = words(&column, start)?;
        Ok(words.map(|mut words| {
            if key.descending {
                words.iter_mut().for_each(|word| *word = !*word);
            }
            Level { words, end: start + TEXT_BYTES, descending: key.descending, deeper }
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

/// Dictionary-coded text as integers in the same order, if its labels have been ranked. Otherwise the column itself.
pub fn ranked(column: Column) -> Result<Column> {
    let Some(ranks) = column.dictionary().and_then(|dictionary| dictionary.ranks.get()) else { return Ok(column) };
    let ranks = gather::<u32>(ranks.typed(), codes(&column)?.typed())?;
    Ok(Column::new(DType::U32, ranks).with_validity(column.validity().cloned()))
}

/// Ranks a coded column's labels, unless sorting them would cost more than it saves.
pub fn rank_labels(column: &Column) -> Result<()> {
    if let Some(dictionary) = column.dictionary()
        && dictionary.ranks.get().is_none()
        && column.len() * 4 >= dictionary.labels.len()
    {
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
    Ok(())
}
