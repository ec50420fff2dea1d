//! Hashes of values. Equal values hash alike, whatever their encoding, in every thread and process.

use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

use pilaster_data::{Buf, Buffer, Column, DType, Heap, Native, Physical, Result, Span, Text, with_native};

use crate::select::{codes, field, gather};
use crate::simd::prefetch_text;

const NULL_HASH: u64 = 0x6a09_e667_f3bc_c909;

/// A seed for hash tables, so that no input collides on purpose.
pub fn table_seed() -> u64 {
    static SEED: LazyLock<u64> = LazyLock::new(|| foldhash::fast::RandomState::default().hash_one(0));
    *SEED
}

/// A quick hash of `a`, for an odd constant `b`.
#[inline(always)]
pub fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

/// Folds `word` into the hash `state`.
#[inline(always)]
pub fn mix(state: u64, word: u64) -> u64 {
    fold(fold(state ^ word, 0x9e37_79b9_7f4a_7c15) ^ 0x243f_6a88_85a3_08d3, 0xd6e8_feb8_6659_fd93)
}

/// The bits of a float, with one zero and one NaN.
#[inline(always)]
pub fn canonical_bits(value: f64) -> u64 {
    if value.is_nan() { f64::NAN.to_bits() } else { (value + 0.0).to_bits() }
}

#[inline(always)]
pub fn hash_text(text: &Text, row: usize, seed: u64) -> u64 {
    let view = text.views[row];
    if view.is_inline() {
        let folded =
            fold(view.head() ^ seed ^ 0x4528_21e6_38d0_1377, (view.0 >> 64) as u64 ^ seed ^ 0xbe54_66cf_34e9_0c6c);
        return fold(folded, 0x9e37_79b9_7f4a_7c15);
    }
    prefetch_text(text, row);
    let mut hasher = foldhash::quality::FixedState::with_seed(seed).build_hasher();
    hasher.write(text.get(row));
    hasher.finish()
}

/// One hash a row, over at least one column.
pub fn hash_rows(columns: &[Column]) -> Result<Buf<u64>> {
    let mut hashes = Buf::filled(columns[0].len(), 0)?;
    columns.iter().try_for_each(|column| mix_column(column, &mut hashes))?;
    Ok(hashes)
}

fn mix_column(column: &Column, hashes: &mut [u64]) -> Result<()> {
    let validity = column.validity();
    match (column.heap(), column.dtype().physical()) {
        (_, Some(Physical::I128)) => {
            // Intervals are equal when their upper halves are.
            let low_mask = if *column.dtype() == DType::Interval { 0 } else { u64::MAX };
            let words = column.values::<i128>().iter().map(|&value| mix((value >> 64) as u64, value as u64 & low_mask));
            mix_words(hashes, validity, words);
        }
        (_, Some(physical)) => with_native!(physical, T => {
            let word = |value: &T| if T::IS_FLOAT { canonical_bits(value.to_f64()) } else { value.to_i64() as u64 };
            mix_words(hashes, validity, column.values::<T>().iter().map(word));
        }),
        (Heap::Text(_), _) => {
            let text = column.text();
            mix_words(hashes, validity, (0..column.len()).map(|row| hash_text(&text, row, 0)));
        }
        (Heap::Dictionary(dictionary), _) => {
            let labels = dictionary.labels.text();
            if dictionary.hashes.get().is_none() {
                let computed = Buf::collect((0..labels.views.len()).map(|label| hash_text(&labels, label, 0)))?;
                let _ = dictionary.hashes.set(computed.into());
            }
            let words = gather::<u64>(dictionary.hashes.wait().typed(), codes(column)?.typed())?;
            mix_words(hashes, validity, words.iter().copied());
        }
        (Heap::Items(items), _) => {
            let list = |span: &Span| {
                Ok(hash_rows(&[items.slice(span.range())])?.iter().fold(1, |state, &item| mix(state, item)))
            };
            mix_words(hashes, validity, Buf::try_collect(column.values::<Span>().iter().map(list))?.iter().copied());
        }
        (Heap::Fields(fields), _) => {
            let mut words = Buf::filled(column.len(), 0)?;
            (0..fields.len()).try_for_each(|index| mix_column(&field(column, index)?, &mut words))?;
            mix_words(hashes, validity, words.iter().copied());
        }
        (Heap::None, None) => {
            let vector =
                |floats: &[f32]| floats.iter().fold(1, |state, &float| mix(state, canonical_bits(float.into())));
            mix_words(hashes, validity, column.values::<f32>().chunks_exact(column.width() / 4).map(vector));
        }
    }
    Ok(())
}

#[inline(always)]
fn mix_words(hashes: &mut [u64], validity: Option<&Buffer>, words: impl Iterator<Item = u64>) {
    let rows = hashes.iter_mut().zip(words);
    match validity {
        None => rows.for_each(|(hash, word)| *hash = mix(*hash, word)),
        Some(validity) => rows
            .zip(validity.iter())
            .for_each(|((hash, word), &valid)| *hash = mix(*hash, if valid != 0 { word } else { NULL_HASH })),
    }
}
