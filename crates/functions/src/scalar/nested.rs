//! Lists and structs.

use std::ops::Range;
use std::sync::Arc;

use pilaster_compute::concat::concat;
use pilaster_compute::order::compare_values;
use pilaster_compute::select::{self, NO_ROW, take, take_or_null};
use pilaster_data::function::{Argument, Arguments, BoundScalar, Comparison};
use pilaster_data::{Buf, Column, DType, Error, Field, Heap, MAX_COLUMNS, MAX_ROWS, Result, Span, bail};

use super::compare::compare;
use super::text::slice::slice_between;
use crate::binding::{Properties, accept, bound, constant_text, functions, integer_literal, signature, types_of};
use crate::coerce::{common_type, of_type};
use crate::kernel::{full, integers_or, live_rows, optional_rows, row_mask, rows, texts, values};
use crate::text_kernel::{append, build_text};

functions! {
    "makeList" ("...items") ["list_value", "list_pack", "array_value"] "A list of the arguments." => make_list;
    "makeStruct" ("name", "value", "...more") ["make_struct"] "A struct, from constant names and values in turn."
        => make_struct;
    "field" ("struct", "name") ["struct_extract"] "One field of a struct." => field;
    "element" ("list", "position") ["list_extract", "list_element", "array_extract"]
        "One item of a list or vector, or null if there is none. A negative position counts from the end." => element;
    "listSlice" ("list", "from", "to?") ["list_slice", "array_slice"]
        "The items of a list, or characters of text, between two positions, both included." => slice;
    "listContains" ("list", "item") ["list_contains", "list_has", "array_contains", "array_has"]
        "Whether a list has an item." => contains;
    "listPosition" ("list", "item") ["list_position", "list_indexof", "array_position", "array_indexof"]
        "The position of an item in a list, or null." => |a| search(a, DType::I32).sees_nulls();
    "listConcat" ("list", "...others") ["list_concat", "list_cat", "array_concat", "array_cat"]
        "The lists end to end, skipping nulls." => |a| concat_lists(a).sees_nulls();
    "listReverse" ("list") ["list_reverse", "array_reverse"] "The items in reverse order."
        => |a| rearrange(a, |_, items| items.reverse());
    "listSort" ("list") ["list_sort", "array_sort"] "The items in ascending order, nulls last." => |a| {
        rearrange(a, |column, items| items.sort_by(|&a, &b| order(column, a as usize, column, b as usize)))
    };
    "listJoin" ("list", "separator") ["array_to_string"]
        "The items that are not null, as text with a separator between."
        => join;
}

pub fn list_of(item: DType) -> DType {
    DType::List(Arc::new(item))
}

/// Types share their parts, so a short query can make one that takes for ever to walk.
fn leaf_count(dtype: &DType) -> usize {
    match dtype {
        DType::List(item) => leaf_count(item),
        DType::Struct(fields) => fields.iter().map(|field| leaf_count(&field.dtype)).sum(),
        _ => 1,
    }
}

pub fn is_list(dtype: &DType) -> bool {
    matches!(dtype, DType::List(_) | DType::Vector(_))
}

pub fn item_type(dtype: &DType) -> Result<DType> {
    match dtype {
        DType::List(item) => Ok(DType::clone(item)),
        DType::Vector(_) => Ok(DType::F32),
        DType::Null => Ok(DType::Null),
        _ => bail!(Type, "expected a list, not {dtype}"),
    }
}

fn items(lists: &Column) -> &Column {
    let Heap::Items(items) = lists.heap() else { unreachable!("the argument is a list") };
    items
}

/// The span of the items from `start` to `end`, unless they are too many to number.
pub fn span(start: usize, end: usize) -> Result<Span> {
    if end > MAX_ROWS {
        bail!(Limit, "the lists of one block have over {MAX_ROWS} items");
    }
    Ok(Span { start: start as u32, len: (end - start) as u32 })
}

pub fn lists(spans: Buf<Span>, items: Column) -> Column {
    Column::with_heap(list_of(items.dtype().clone()), spans, Heap::Items(Arc::new(items)))
}

/// The row numbers of the items of the lists that are not null, and each list's span among those.
fn item_rows(column: &Column) -> Result<(Buf<Span>, Buf<u32>)> {
    let mut rows = Buf::default();
    let spans = Buf::try_collect(column.values::<Span>().iter().enumerate().map(|(row, list)| {
        let start = rows.len();
        if column.is_valid(row) {
            rows.extend(list.start..list.start + list.len)?;
        }
        span(start, rows.len())
    }))?;
    Ok((spans, rows))
}

/// The items of these lists or vectors alone, since a heap may hold a whole table's, and each row's span of them.
pub fn own_items(column: &Column) -> Result<(Buf<Span>, Column)> {
    if let DType::Vector(size) = *column.dtype() {
        let size = size as usize;
        let spans = Buf::try_collect((0..column.len()).map(|row| span(row * size, (row + 1) * size)))?;
        let validity = column.validity().map(|valid| Buf::collect((0..valid.len() * size).map(|at| valid[at / size])));
        let floats = Column::from_parts(DType::F32, 4, column.slots().clone(), Heap::None);
        return Ok((spans, floats.with_validity(validity.transpose()?.map(Into::into))));
    }
    if let Some((spans, range)) = adjoining(column)? {
        return Ok((spans, items(column).slice(range)));
    }
    let (spans, rows) = item_rows(column)?;
    Ok((spans, take(items(column), &rows)?))
}

/// If the lists follow one another and the null ones are empty: each one's span among all their items, and those.
fn adjoining(column: &Column) -> Result<Option<(Buf<Span>, Range<usize>)>> {
    let given = column.values::<Span>();
    let first = given.iter().find(|list| list.len > 0).map_or(0, |list| list.start);
    let (mut end, mut strays) = (first, false);
    let spans = Buf::collect(given.iter().map(|list| {
        strays |= (list.len > 0) & (list.start != end);
        let start = end;
        end = end.wrapping_add(list.len);
        Span { start: start.wrapping_sub(first), len: list.len }
    }))?;
    if let Some(validity) = column.validity() {
        strays |=
            given.iter().zip(validity.iter()).fold(false, |any, (list, &valid)| any | ((list.len > 0) & (valid == 0)));
    }
    Ok((!strays).then_some((spans, first as usize..end as usize)))
}

fn make_list(arguments: &[Argument]) -> Result<BoundScalar> {
    let (item, count) = (common_type(arguments)?, arguments.len());
    bound(vec![item.clone(); count], list_of(item.clone()), move |call| {
        let spans = Buf::try_collect((0..call.len).map(|row| span(row * count, (row + 1) * count)))?;
        if count == 0 {
            return Ok(lists(spans, Column::nulls(&item, 0)?));
        }
        let columns = (0..count).map(|index| full(call, index)).collect::<Result<Vec<_>>>()?;
        let mut by_row = Buf::for_overwrite(call.len * count)?;
        for (row, places) in by_row.chunks_exact_mut(count).enumerate() {
            places.iter_mut().enumerate().for_each(|(index, place)| *place = (index * call.len + row) as u32);
        }
        Ok(lists(spans, take(&concat(&columns)?, &by_row)?))
    })
    .sees_nulls()
}

fn make_struct(arguments: &[Argument]) -> Result<BoundScalar> {
    let (pairs, []) = arguments.as_chunks::<2>() else { bail!(Type, "the last name has no value") };
    let (mut fields, mut names) = (Vec::new(), foldhash::HashSet::default());
    for [name, value] in pairs {
        let name = constant_text(name, "name of a field")?;
        if !names.insert(name) {
            bail!(Type, "two fields are named \"{name}\"; rename one");
        }
        fields.push(Field::new(name, value.dtype.clone()));
    }
    let dtype = DType::Struct(fields.into());
    if leaf_count(&dtype) > MAX_COLUMNS {
        bail!(Limit, "a struct can hold {MAX_COLUMNS} fields, counting those of the structs within it");
    }
    bound(types_of(arguments), dtype.clone(), move |call| {
        let fields = (1..call.columns.len()).step_by(2).map(|index| full(call, index));
        Column::from_fields(dtype.clone(), call.len, fields.collect::<Result<_>>()?)
    })
    .sees_nulls()
}

fn field(arguments: &[Argument]) -> Result<BoundScalar> {
    let DType::Struct(fields) = arguments[0].dtype else {
        bail!(Type, "expected a struct, not {}", arguments[0].dtype)
    };
    let index = match integer_literal(&arguments[1]) {
        Some(position) if (1..=fields.len() as i64).contains(&position) => position as usize - 1,
        _ => {
            let name = constant_text(&arguments[1], "name of a field")?;
            let folded = name.to_lowercase();
            let near: Vec<usize> = (0..fields.len()).filter(|&at| fields[at].name.to_lowercase() == folded).collect();
            let found = near.iter().find(|&&at| *fields[at].name == *name || near.len() == 1);
            *found.ok_or_else(|| Error::unknown("field", name, fields.iter().map(|field| &*field.name)))?
        }
    };
    bound(types_of(arguments), fields[index].dtype.clone(), move |call| {
        let structs = full(call, 0)?;
        let (rows, first) = (structs.values::<u32>(), structs.values::<u32>().first().copied().unwrap_or(0));
        let strays = rows.iter().enumerate().fold(0, |any, (at, row)| any | (row ^ first.wrapping_add(at as u32)));
        match structs.heap() {
            Heap::Fields(fields) if strays == 0 => {
                select::with_nulls(fields[index].slice(first as usize..first as usize + rows.len()), structs.validity())
            }
            _ => select::field(&structs, index),
        }
    })
}

fn element(arguments: &[Argument]) -> Result<BoundScalar> {
    match arguments[0].dtype {
        DType::Struct(_) => return field(arguments),
        DType::String => return slice_between(signature(arguments, &[DType::String, DType::I64])?, 1),
        _ => {}
    }
    let item = item_type(arguments[0].dtype)?;
    bound([list_of(item.clone()), accept(&arguments[1], &DType::I64)?], item, |call| {
        let (spans, positions) = (values::<Span>(call, 0), values::<i64>(call, 1));
        let rows = live_rows(call, NO_ROW, |row| {
            let (list, position) = (spans.at(row), positions.at(row));
            let index = if position < 0 { i64::from(list.len) + position } else { position - 1 };
            Ok(if (0..list.len.into()).contains(&index) { list.start + index as u32 } else { NO_ROW })
        })?;
        take_or_null(items(call.columns[0]), &rows)
    })
}

/// The indexes between two positions that count from 1, or back from -1, and are both included.
pub fn between(len: usize, from: i64, to: i64) -> Range<usize> {
    let len = len as i64;
    let start = if from < 0 { len + from } else { from - 1 }.clamp(0, len);
    start as usize..if to < 0 { len + to + 1 } else { to }.clamp(start, len) as usize
}

fn slice(arguments: &[Argument]) -> Result<BoundScalar> {
    if *arguments[0].dtype == DType::String {
        return slice_between(signature(arguments, &[DType::String, DType::I64, DType::I64])?, 2);
    }
    let dtype = list_of(item_type(arguments[0].dtype)?);
    let inputs = [vec![dtype.clone()], signature(&arguments[1..], &[DType::I64, DType::I64])?].concat();
    bound(inputs, dtype.clone(), move |call| {
        let (spans, from, to) = (values::<Span>(call, 0), values::<i64>(call, 1), integers_or(call, 2, &-1));
        let spans = live_rows(call, Span::default(), |row| {
            let (start, part) =
                (spans.at(row).start as usize, between(spans.at(row).len as usize, from.at(row), to.at(row)));
            span(start + part.start, start + part.end)
        })?;
        Ok(Column::with_heap(dtype.clone(), spans, call.columns[0].heap().clone()))
    })
}

/// Nulls are equal, and last.
fn order(left: &Column, a: usize, right: &Column, b: usize) -> std::cmp::Ordering {
    match (left.is_valid(a), right.is_valid(b)) {
        (true, true) => compare_values(left, a, right, b),
        (left, right) => right.cmp(&left),
    }
}

pub fn contains(arguments: &[Argument]) -> Result<BoundScalar> {
    search(arguments, DType::Bool)
}

fn search(arguments: &[Argument], output: DType) -> Result<BoundScalar> {
    let item = common_type(&[of_type(&item_type(arguments[0].dtype)?), arguments[1]])?;
    bound([list_of(item.clone()), item], output.clone(), move |call| {
        let (list, wanted, spans) = (call.columns[0], call.columns[1], values::<Span>(call, 0));
        if list.len() > 1 && wanted.len() == 1 && wanted.is_valid(0) {
            let positions = positions_of(list, wanted)?;
            let found = Buf::collect(positions.iter().map(|&position| u8::from(position > 0)))?;
            return Ok(match output {
                DType::Bool => Column::new(DType::Bool, found),
                _ => Column::new(DType::I32, positions).with_validity(Some(found.into())),
            });
        }
        let position = |row: usize| {
            let mut range = Some(spans.at(row).range()).filter(|_| list.is_valid(row & row_mask(list)))?;
            range.position(|at| order(items(list), at, wanted, row & row_mask(wanted)).is_eq())
        };
        match output {
            DType::Bool => rows(call, &output, |row| Ok(u8::from(position(row).is_some()))),
            _ => optional_rows(call, &output, |row| Ok(position(row).map(|index| index as i32 + 1))),
        }
    })
}

/// Where each list first has one value, counting from 1, or else 0.
fn positions_of(column: &Column, wanted: &Column) -> Result<Buf<i32>> {
    let (spans, items) = own_items(column)?;
    let mut hits = compare(Comparison::Eq, &select::decode(&items)?, wanted)?;
    if let Some(validity) = items.validity() {
        hits.iter_mut().zip(validity.iter()).for_each(|(hit, valid)| *hit &= valid);
    }
    hits.resize(items.len() + 8, 0)?;
    Buf::collect(spans.iter().map(|list| {
        // Eight items are searched at a time, running on into the next lists.
        let (hits, len, mut at) = (&hits[list.start as usize..], list.len as usize, 0);
        loop {
            let misses = hits[at..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word)).trailing_zeros() / 8;
            at += misses as usize;
            if (at >= len) | (misses < 8) {
                return std::hint::select_unpredictable(at < len, at as i32 + 1, 0);
            }
        }
    }))
}

pub fn concat_lists(arguments: &[Argument]) -> Result<BoundScalar> {
    let types = arguments.iter().map(|argument| item_type(argument.dtype)).collect::<Result<Vec<_>>>()?;
    let dtype = list_of(common_type(&types.iter().map(of_type).collect::<Vec<_>>())?);
    bound(vec![dtype.clone(); arguments.len()], dtype, |call: &Arguments| {
        let (all_spans, parts): (Vec<_>, Vec<_>) =
            call.columns.iter().map(|list| own_items(list)).collect::<Result<_>>()?;
        let (items, mut rows) = (concat(&parts)?, Buf::default());
        let spans = live_rows(call, Span::default(), |row| {
            let (start, mut base) = (rows.len(), 0);
            for (spans, part) in all_spans.iter().zip(&parts) {
                let list = spans[row.min(spans.len() - 1)];
                rows.extend(base + list.start..base + list.start + list.len)?;
                base += part.len() as u32;
            }
            span(start, rows.len())
        })?;
        Ok(lists(spans, take(&items, &rows)?))
    })
}

fn rearrange(arguments: &[Argument], arrange: fn(&Column, &mut [u32])) -> Result<BoundScalar> {
    let dtype = list_of(item_type(arguments[0].dtype)?);
    bound([dtype.clone()], dtype, move |call| {
        let column = full(call, 0)?;
        let (spans, mut rows) = item_rows(&column)?;
        spans.iter().for_each(|list| arrange(items(&column), &mut rows[list.range()]));
        Ok(lists(spans, take(items(&column), &rows)?))
    })
}

fn join(arguments: &[Argument]) -> Result<BoundScalar> {
    item_type(arguments[0].dtype)?;
    bound([list_of(DType::String), accept(&arguments[1], &DType::String)?], DType::String, |call| {
        let (items, spans, separator) = (items(call.columns[0]), values::<Span>(call, 0), texts(call, 1));
        build_text(call, |row, out| {
            for (index, at) in spans.at(row).range().filter(|&at| items.is_valid(at)).enumerate() {
                append(out, if index > 0 { separator.at(row) } else { b"" })?;
                append(out, items.bytes_at(at))?;
            }
            Ok(())
        })
    })
}
