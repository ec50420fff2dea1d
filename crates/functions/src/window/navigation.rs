//! Functions that give the value in another row.

use pilaster_compute::concat::concat;
use pilaster_compute::select::{NO_ROW, take, take_or_null, with_nulls};
use pilaster_data::function::{Argument, Bind, BoundWindow, Function, WindowRows};
use pilaster_data::{Buf, Column, DType, Result, Span};

use super::{expect_integer, map_rows, plain};

pub const LAG: Function = Function {
    name: "lag",
    sql_names: &["lag"],
    parameters: &["value", "offset?", "default?"],
    summary: "The value one row, or `offset` rows, earlier in the partition. Where there is no such row, the default.",
    bind: Bind::Window(|arguments| bind_shift("lag", arguments, -1)),
};

pub const LEAD: Function = Function {
    name: "lead",
    sql_names: &["lead"],
    parameters: &["value", "offset?", "default?"],
    summary: "The value one row, or `offset` rows, later in the partition. Where there is no such row, the default.",
    bind: Bind::Window(|arguments| bind_shift("lead", arguments, 1)),
};

pub const FIRST_VALUE: Function = Function {
    name: "firstValue",
    sql_names: &["first_value"],
    parameters: &["value"],
    summary: "The value in the first row of the frame.",
    bind: Bind::Window(|arguments| Ok(in_frame("firstValue", &arguments[0], |_, _, _| 1))),
};

pub const LAST_VALUE: Function = Function {
    name: "lastValue",
    sql_names: &["last_value"],
    parameters: &["value"],
    summary: "The value in the last row of the frame.",
    bind: Bind::Window(|arguments| Ok(in_frame("lastValue", &arguments[0], |_, _, frame| frame.len.into()))),
};

pub const NTH_VALUE: Function = Function {
    name: "nthValue",
    sql_names: &["nth_value"],
    parameters: &["value", "n"],
    summary: "The value in row `n` of the frame, counting from 1.",
    bind: Bind::Window(|arguments| {
        let mut bound = in_frame("nthValue", &arguments[0], |arguments, row, _| {
            if arguments[1].is_valid(row) { arguments[1].values::<i64>()[row] } else { 0 }
        });
        bound.inputs.push(expect_integer("nthValue", "row number", &arguments[1])?);
        Ok(bound)
    }),
};

/// `place(arguments, row, frame)` counts from 1 within the frame.
fn in_frame(
    name: &'static str,
    value: &Argument,
    place: impl Fn(&[Column], usize, Span) -> i64 + Send + Sync + 'static,
) -> BoundWindow {
    let kernel = move |rows: &WindowRows| {
        let source = |(row, &frame): (usize, &Span)| match place(rows.arguments, row, frame) {
            place if (1..=frame.len.into()).contains(&place) => frame.start + (place - 1) as u32,
            _ => NO_ROW,
        };
        take_or_null(&rows.arguments[0], &Buf::collect(rows.wanted.clone().zip(rows.frames).map(source))?)
    };
    BoundWindow { needs_frames: true, ..plain(name, vec![value.dtype.clone()], value.dtype.clone(), kernel) }
}

fn bind_shift(name: &'static str, arguments: &[Argument], direction: i64) -> Result<BoundWindow> {
    let dtype = match arguments {
        [value, _, default] if *value.dtype == DType::Null => default.dtype,
        _ => arguments[0].dtype,
    };
    let mut inputs = vec![dtype.clone(); arguments.len()];
    if let Some(offset) = arguments.get(1) {
        inputs[1] = expect_integer(name, "offset", offset)?;
    }
    Ok(plain(name, inputs, dtype.clone(), move |rows| shift(rows, direction)))
}

fn shift(rows: &WindowRows, direction: i64) -> Result<Column> {
    let (offsets, len) = (rows.arguments.get(1), rows.wanted.len() as u32);
    let steps = offsets.map(Column::values::<i64>);
    let sources = map_rows(rows, |row, partition| {
        let step = steps.map_or(1, |steps| steps[row as usize]).saturating_mul(direction);
        let source = step.saturating_add(row.into());
        if (i64::from(partition.start)..i64::from(partition.end)).contains(&source) { source as u32 } else { NO_ROW }
    })?;
    let mut values = take_or_null(&rows.arguments[0], &sources)?;
    if let Some(defaults) = rows.arguments.get(2) {
        let places = Buf::collect(
            (0..len).zip(sources.iter()).map(|(row, &source)| if source == NO_ROW { len + row } else { row }),
        )?;
        values = take(&concat(&[values, defaults.slice(rows.wanted.clone())])?, &places)?;
    }
    with_nulls(values, offsets.map(|offsets| offsets.slice(rows.wanted.clone())).as_ref().and_then(Column::validity))
}
