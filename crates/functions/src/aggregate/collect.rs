//! `list` and `stringAgg`, which put a group's values together in input order.

use std::ops::Range;
use std::sync::Arc;

use pilaster_compute::concat::concat_ranges;
use pilaster_compute::select::{decode, take};
use pilaster_data::function::{Argument, Arguments, Bind, BoundAggregate, Function};
use pilaster_data::{Column, DType, Result, Scalar, Span, bail};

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
        let (columns, mut spans) = bags.gathered(groups)?;
        let positions = columns[1].values::<i64>();
        if spans.iter().map(|span| span.len as usize).sum::<usize>() == positions.len()
            && spans.iter().all(|span| positions[span.range()].is_sorted())
        {
            return over_spans(&columns, &spans);
        }
        if let Some(pieces) = pieces_in_order(positions, &spans) {
            pack(&mut spans);
            let pieces: Vec<_> = pieces.into_iter().map(|rows| (&columns[0], rows)).collect();
            return over_spans(&[concat_ranges(&pieces)?], &spans);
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

/// Each span's rows in order, as long pieces. Threads take turns at the input, so a large group's rows come that way.
fn pieces_in_order(positions: &[i64], spans: &[Span]) -> Option<Vec<Range<usize>>> {
    const USUAL_PIECE: usize = 64;
    /// A longer step between positions may pass over another thread's rows.
    const LONGEST_STEP: u64 = 1 << 20;
    let mut pieces = Vec::new();
    for span in spans {
        let (first, mut start) = (pieces.len(), span.start as usize);
        for piece in positions[span.range()].chunk_by(|row, next| (next.wrapping_sub(*row) as u64) < LONGEST_STEP) {
            pieces.push(start..start + piece.len());
            start += piece.len();
            if pieces.len() - first > span.len as usize / USUAL_PIECE {
                return None;
            }
        }
        pieces[first..].sort_unstable_by_key(|piece| positions[piece.start]);
        pieces[first..].is_sorted_by(|piece, next| positions[piece.end - 1] < positions[next.start]).then_some(())?;
    }
    Some(pieces).filter(|pieces| !pieces.is_empty())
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
