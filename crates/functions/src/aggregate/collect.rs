//! `list` and `stringAgg`, which put a group's values together in input order.

use std::ops::Range;
use std::sync::Arc;

use pilaster_compute::concat::concat_ranges;
use pilaster_compute::select::{decode, take};
use pilaster_data::function::{Argument, Arguments, Bind, BoundAggregate, Function};
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Column, DType, Result, Scalar, Span, Table, bail};

use super::bags::{Bagged, Bags, list_type, lists, pack, span_rows};
use super::binding::{lengths, null_below, plain};
use crate::text_kernel::{append, build_text};

pub const LIST: Function = Function {
    name: "list",
    sql_names: &["list", "array_agg"],
    parameters: &["value"],
    summary: "The values in input order, nulls included.",
    bind: Bind::Aggregate(|arguments| {
        let item = arguments[0].dtype;
        Ok(BoundAggregate { skips_nulls: false, ..bind("list", item, list_type(item), lists) })
    }),
};

pub const STRING_AGG: Function = Function {
    name: "stringAgg",
    sql_names: &["string_agg", "group_concat", "listagg"],
    parameters: &["text", "separator?"],
    summary: "The values as one text in input order, with a separator between them: by default, a comma.",
    bind: Bind::Aggregate(bind_string_agg),
};

fn bind_string_agg(arguments: &[Argument]) -> Result<BoundAggregate> {
    let separator: Option<Arc<str>> = match arguments.get(1).map(|separator| separator.literal) {
        None => Some(",".into()),
        Some(Some(Scalar::Text(text))) => Some(text.clone()),
        Some(Some(Scalar::Null)) => None,
        _ => bail!(Type, "the separator of stringAgg must be constant text, such as ', '"),
    };
    let bound = bind("stringAgg", &DType::String, DType::String, move |texts, spans| match &separator {
        Some(separator) => joined(&texts, spans, separator),
        None => Column::nulls(&DType::String, spans.len()),
    });
    Ok(BoundAggregate { inputs: vec![DType::String; arguments.len()], ..bound })
}

/// `build` gives one result for each span of the values.
fn bind(
    name: &'static str,
    item: &DType,
    output: DType,
    build: impl Fn(Column, &[Span]) -> Result<Column> + Clone + Send + Sync + 'static,
) -> BoundAggregate {
    let types = vec![item.clone(), DType::I64];
    let state = types.iter().map(list_type).collect();
    let over_spans =
        move |values: &[Column], spans: &[Span]| null_below(1, &lengths(spans)?, build(values[0].clone(), spans)?);
    let over_frames = over_spans.clone();
    let finish = move |bags: &mut Bags, groups: &[u32], _: &[i64]| {
        if let Some(InOrder { pieces, spans }) = long_pieces(bags, groups)? {
            return over_spans(&[concat_ranges(&pieces)?], &spans);
        }
        let (columns, mut spans) = bags.gathered(groups)?;
        let positions = columns[1].values::<i64>();
        if spans.iter().map(|span| span.len as usize).sum::<usize>() == positions.len()
            && spans.iter().all(|span| positions[span.range()].is_sorted())
        {
            return over_spans(&columns, &spans);
        }
        let mut rows = span_rows(&spans)?;
        pack(&mut spans);
        for span in spans.iter() {
            // Each thread's rows are in order already, and this sort merges such runs.
            rows[span.range()].sort_by_key(|&row| positions[row as usize]);
        }
        over_spans(&[take(&columns[0], &rows)?], &spans)
    };
    let create = move || Bagged::new(types.clone(), finish.clone());
    BoundAggregate {
        ordered: true,
        holistic: true,
        ..plain(name, vec![item.clone()], output, state, create, over_frames)
    }
}

/// Values in input order, one group after another, and the span of them that each group has.
struct InOrder<'a> {
    pieces: Vec<(&'a Column, Range<usize>)>,
    spans: Buf<Span>,
}

/// Orders whole pieces of rows, if they are long. Threads take turns at the input, so a large group's come that way.
fn long_pieces<'a>(bags: &'a Bags, groups: &[u32]) -> Result<Option<InOrder<'a>>> {
    const USUAL_PIECE: usize = 64;
    let runs = groups.iter().flat_map(|&group| bags.pieces(group));
    let (count, rows) = runs.fold((0, 0), |(count, rows), (_, run)| (count + 1, rows + run.len()));
    let most = rows / USUAL_PIECE;
    if count == 0 || count > most {
        return Ok(None);
    }
    Table::check_size(rows, 1)?;
    let (mut pieces, mut spans) = (Vec::new(), Buf::with_capacity(groups.len())?);
    for &group in groups {
        let first = pieces.len();
        for (layer, mut run) in bags.pieces(group) {
            check_cancelled()?;
            while !run.is_empty() && pieces.len() <= most {
                let positions = &layer.columns[1].values::<i64>()[run.clone()];
                let len = close_ascent(positions);
                pieces.push((positions[0], positions[len - 1], &layer.columns[0], run.start..run.start + len));
                run.start += len;
            }
        }
        let own = &mut pieces[first..];
        own.sort_unstable_by_key(|&(lowest, ..)| lowest);
        let are_apart = own.is_sorted_by(|&(_, highest, ..), &(lowest, ..)| highest < lowest);
        spans.push(Span { start: 0, len: own.iter().map(|(.., rows)| rows.len() as u32).sum() })?;
        if !are_apart || pieces.len() > most {
            return Ok(None);
        }
    }
    pack(&mut spans);
    Ok(Some(InOrder { pieces: pieces.into_iter().map(|(.., column, rows)| (column, rows)).collect(), spans }))
}

/// How many of the first positions ascend by short steps. A longer step may pass over another thread's rows.
fn close_ascent(positions: &[i64]) -> usize {
    const LONGEST_STEP: u64 = 1 << 20;
    const STRIDE: usize = 64;
    let step = |pair: &[i64]| pair[1].wrapping_sub(pair[0]) as u64;
    let is_close = |start: &usize| {
        let stretch = &positions[*start..positions.len().min(start + STRIDE + 1)];
        stretch.windows(2).fold(0, |steps, pair| steps | step(pair)) < LONGEST_STEP
    };
    let Some(start) = (0..positions.len()).step_by(STRIDE).find(|start| !is_close(start)) else {
        return positions.len();
    };
    start + 1 + positions[start..].windows(2).take_while(|pair| step(pair) < LONGEST_STEP).count()
}

fn joined(texts: &Column, spans: &[Span], separator: &str) -> Result<Column> {
    let texts = decode(texts)?;
    let texts = texts.text();
    build_text(&Arguments { columns: &[], len: spans.len(), live: None }, |index, out| {
        let rows = spans[index].range();
        out.reserve(texts.views[rows.clone()].iter().map(|view| view.len() + separator.len()).sum())?;
        rows.clone().try_for_each(|row| {
            append(out, if row > rows.start { separator.as_bytes() } else { b"" })?;
            append(out, texts.get(row))
        })
    })
}
