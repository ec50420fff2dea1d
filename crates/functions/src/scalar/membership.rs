//! `isIn`: membership in a constant list.

use std::sync::Arc;

use foldhash::HashSet;
use pilaster_compute::hash::canonical_bits;
use pilaster_compute::labels::Interner;
use pilaster_compute::select::NO_ROW;
use pilaster_data::function::{Argument, BoundScalar, Comparison, Role};
use pilaster_data::memory::{Reservation, check_cancelled};
use pilaster_data::{Buf, Buffer, Column, DType, Heap, Physical, Result, Scalar, bail};

use super::compare::compare;
use super::nested::item_type;
use crate::binding::{Properties, bound, functions};
use crate::cast::{self, as_i64, as_i128};
use crate::coerce::{comparison_type, converted};
use crate::kernel::{finish, map, zip};

functions! {
    "isIn" ("x", "list") []
        "Whether `x` is in a constant list. If it is not and the list holds a null, the answer is null."
        => bind;
}

/// Up to this many items, one vectorised comparison for each beats a look-up.
const FEW: usize = 6;
/// The widest range of integers that gets a table with a byte for each.
const TABLE_BYTES: u64 = 1 << 16;

fn bind(arguments: &[Argument]) -> Result<BoundScalar> {
    let (value, list) = (arguments[0], arguments[1]);
    let Some(constant) = list.literal else {
        bail!(Type, "the list must be constant; listContains searches a column of lists");
    };
    let given = item_type(list.dtype)?;
    let items = constant.items().iter().map(|item| Argument { dtype: &given, literal: Some(item) });
    let (dtype, items, role) = if value.dtype.is_integer() && given.is_numeric() && value.literal.is_none() {
        // An item that the column's type cannot hold matches no row.
        let kept: Vec<Scalar> = items.filter_map(|item| converted(&item, value.dtype)).collect();
        let role = if kept.len() == constant.items().len() { Role::InList } else { Role::Other };
        (value.dtype.clone(), kept, role)
    } else {
        let dtype = comparison_type(&items.chain([value]).collect::<Vec<_>>())?;
        let items = match constant.items() {
            items if given == dtype || items.is_empty() => items.to_vec(),
            _ => cast::scalar(constant, list.dtype, &DType::List(Arc::new(dtype.clone())))?.items().to_vec(),
        };
        (dtype, items, Role::InList)
    };
    let has_null = items.iter().any(Scalar::is_null);
    let items = Column::from_scalars(&dtype, &items.into_iter().filter(|item| !item.is_null()).collect::<Vec<_>>())?;
    let recast = role == Role::InList && !constant.items().is_empty();
    let list_type = if recast { DType::List(Arc::new(dtype.clone())) } else { list.dtype.clone() };
    let set = Set::new(items)?;
    let cheap = dtype.physical().is_some() && matches!(set, Set::Few(_));
    bound([dtype, list_type], DType::Bool, move |call| {
        let found = finish(call, &DType::Bool, set.find(call.columns[0])?)?;
        let known = has_null.then(|| found.slots().clone());
        Ok(found.with_validity(known))
    })
    .role(if recast { role } else { Role::Other })
    .with(|function| function.cheap = cheap)
}

enum Set {
    Few(Vec<Column>),
    /// A byte for each integer from `first`, and a last zero for all the others.
    Table {
        first: i64,
        present: Buf<u8>,
    },
    Words(HashSet<i64>, #[expect(dead_code, reason = "held for its drop")] Reservation),
    WideWords(HashSet<i128>, #[expect(dead_code, reason = "held for its drop")] Reservation),
    Texts(Interner),
}

impl Set {
    fn new(items: Column) -> Result<Set> {
        let dtype = items.dtype();
        if items.len() <= FEW || !(dtype.is_bytes() || dtype.physical().is_some()) {
            return Ok(Set::Few((0..items.len()).map(|row| items.slice(row..row + 1)).collect()));
        }
        if let Heap::Text(_) = items.heap() {
            let mut texts = Interner::default();
            texts.intern(items.text())?;
            return Ok(Set::Texts(texts));
        }
        let reservation = Reservation::new(items.len() * 3 * size_of::<i128>())?;
        let Some(words) = words(&items)? else {
            return Ok(Set::WideWords(as_i128(&items)?.typed().iter().copied().collect(), reservation));
        };
        let words = words.typed::<i64>();
        let (first, last) =
            words.iter().fold((i64::MAX, i64::MIN), |(low, high), &word| (low.min(word), high.max(word)));
        if last.abs_diff(first) >= TABLE_BYTES {
            return Ok(Set::Words(words.iter().copied().collect(), reservation));
        }
        let mut present = Buf::filled(last.abs_diff(first) as usize + 2, 0)?;
        words.iter().for_each(|word| present[word.abs_diff(first) as usize] = 1);
        Ok(Set::Table { first, present })
    }

    fn find(&self, column: &Column) -> Result<Buf<u8>> {
        let narrow = || Ok::<_, pilaster_data::Error>(words(column)?.expect("the items had words too"));
        match self {
            Set::Few(items) => {
                let Some((first, rest)) = items.split_first() else { return Buf::filled(column.len(), 0) };
                rest.iter().try_fold(compare(Comparison::Eq, column, first)?, |found, item| {
                    check_cancelled()?;
                    zip(&found, &compare(Comparison::Eq, column, item)?, |a, b| a | b)
                })
            }
            Set::Table { first, present } => {
                let (first, present) = (*first, &present[..]);
                let last = present.len() as u64 - 1;
                map(narrow()?.typed(), move |word: i64| present[(word.wrapping_sub(first) as u64).min(last) as usize])
            }
            Set::Words(set, _) => Buf::collect(narrow()?.typed().iter().map(|word: &i64| u8::from(set.contains(word)))),
            Set::WideWords(set, _) => {
                Buf::collect(as_i128(column)?.typed().iter().map(|word: &i128| u8::from(set.contains(word))))
            }
            Set::Texts(texts) => map(&texts.find(column.text())?, |number| u8::from(number != NO_ROW)),
        }
    }
}

/// A word for each value, equal for equal values. `None` for wide decimals.
fn words(column: &Column) -> Result<Option<Buffer>> {
    Ok(Some(match column.dtype() {
        DType::F32 => map(column.values(), |x: f32| canonical_bits(x.into()))?.into(),
        DType::F64 => map(column.values(), canonical_bits)?.into(),
        DType::Interval => map(column.values(), |packed: i128| (packed >> 64) as i64)?.into(),
        DType::U64 => column.slots().clone(),
        dtype if dtype.physical() == Some(Physical::I128) => return Ok(None),
        _ => return as_i64(column),
    }))
}
