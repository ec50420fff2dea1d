//! One worker's rows of a stream: segments that each have their own labels, so dropping rows frees those too.

use std::collections::HashMap;

use pilaster_compute::concat::{TableBuilder, compact, concat_batches, copied_out, is_transient};
use pilaster_compute::labels::Interner;
use pilaster_compute::select::{set_rows, take_batch};
use pilaster_data::{Batch, Buf, Buffer, Column, DType, Result, Schema, Table, bail};
use pilaster_io::feed::{self, FeedFormat, Fields, Rejects};
use serde::{Deserialize, Serialize};

use super::Definition;
use super::time::{Times, Timing, millis};
use crate::segments::merge_tail;
use crate::split::with_position;

/// A piece of the usual size is a segment as it is, and smaller ones grow to at most three times this.
const FULL_SEGMENT: usize = 1 << 14;

pub struct Store {
    format: FeedFormat,
    schema: Schema,
    /// With the place of its column.
    timing: Option<(Timing, usize)>,
    pieces: u64,
    /// Pieces without their row numbers, each batch with its earliest time.
    waiting: HashMap<u64, Vec<(Batch, f64)>>,
    segments: Vec<Batch>,
    /// For each segment, a time that none of its rows precedes.
    earliest: Vec<f64>,
    fresh: Vec<Batch>,
}

#[derive(Serialize)]
pub(super) struct Decoded {
    piece: u64,
    rows: usize,
    times: Option<Times>,
    rejects: Rejects,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Publication {
    /// Pieces with the numbers of their first rows, which rise.
    pieces: Vec<(u64, i64)>,
    from_row: i64,
    from_time: Option<f64>,
}

pub(super) fn positions(segment: &Batch) -> &[i64] {
    segment.columns[segment.columns.len() - 1].values()
}

pub(super) fn compacted(batch: &Batch) -> Result<Batch> {
    Ok(Batch::new(batch.columns.iter().map(compact).collect::<Result<_>>()?, batch.len))
}

/// The rows whose value passes the test. They are copied only if they do not lie together.
pub(super) fn rows_where(batch: &Batch, values: &[f64], test: impl Fn(f64) -> bool) -> Result<Batch> {
    let rows = set_rows(&Buf::collect(values.iter().map(|&value| u8::from(test(value))))?)?;
    match rows[..] {
        [first, .., last] if (last - first) as usize >= rows.len() => take_batch(batch, &rows),
        [first, ..] => Ok(batch.slice(first as usize..first as usize + rows.len())),
        [] => Ok(batch.slice(0..0)),
    }
}

fn least(times: impl Iterator<Item = f64>) -> f64 {
    times.fold(f64::INFINITY, |least, time| if time < least { time } else { least })
}

/// A segment has its own labels, so coding pays only for text that repeats within a few thousand rows.
fn hardly_repeats(column: &Column) -> Result<bool> {
    const SAMPLE: usize = 512;
    if !is_transient(column) || column.len() < SAMPLE {
        return Ok(false);
    }
    let mut labels = Interner::default();
    labels.intern(column.slice(0..SAMPLE).text())?;
    Ok(labels.len() > SAMPLE * 15 / 16)
}

/// Text that no longer points into a reader's input, and so is not coded either.
fn uncoded(column: &Column) -> Result<Column> {
    if is_transient(column) { copied_out(column) } else { Ok(column.clone()) }
}

/// The batches of a binary format, in the sender's encoding unless they are so small that they are joined.
fn as_sent(piece: &Table) -> Result<Vec<Batch>> {
    let is_small = |batch: &Batch| batch.len < FULL_SEGMENT / 4;
    let join = |run: &[Batch]| match run {
        [batch] => Ok(Batch::new(batch.columns.iter().map(uncoded).collect::<Result<_>>()?, batch.len)),
        _ => concat_batches(&run.iter().map(compacted).collect::<Result<Vec<_>>>()?),
    };
    piece.segments().chunk_by(|before, after| is_small(before) && is_small(after)).map(join).collect()
}

impl Store {
    pub(super) fn new(definition: Definition) -> Result<Store> {
        let schema = definition.schema()?;
        let timing = definition.timing.map(|timing| timing.place(&schema).map(|place| (timing, place))).transpose()?;
        let (waiting, segments, earliest, fresh) = Default::default();
        Ok(Store { format: definition.format, schema, timing, pieces: 0, waiting, segments, earliest, fresh })
    }

    pub(super) fn table(&self) -> Result<Table> {
        Table::new(with_position(&self.schema), self.segments.clone())
    }

    /// The rows of the last publication, whether they are kept or not.
    pub(super) fn fresh(&self) -> Result<Table> {
        Table::new(with_position(&self.schema), self.fresh.clone())
    }

    pub(super) fn decode(&mut self, piece: &Table, fields: Option<&Fields>) -> Result<Decoded> {
        let mut rejects = Rejects::default();
        let batches = match fields {
            Some(fields) => vec![self.parse(piece.segments()[0].columns[0].slots(), fields, &mut rejects)?],
            None => as_sent(piece)?,
        };
        let (mut waiting, mut all_millis) = (Vec::new(), Buf::default());
        for mut rows in batches {
            let mut earliest = f64::INFINITY;
            if let Some((_, place)) = &self.timing {
                let (millis, all) = (millis(&rows.columns[*place])?, rows.len);
                if millis.iter().fold(false, |any, time| any | !time.is_finite()) {
                    rows = rows_where(&rows, &millis, f64::is_finite)?;
                }
                let cause = || format!("a row has no time in \"{}\", which keepMs needs", self.schema[*place].name);
                (rows.len..all).for_each(|_| rejects.add(cause));
                earliest = least(millis.iter().copied());
                all_millis.extend_from_slice(&millis)?;
            }
            let rows = compacted(&rows)?;
            rows.keep()?;
            waiting.extend((rows.len > 0).then_some((rows, earliest)));
        }
        self.pieces += 1;
        let rows = waiting.iter().map(|(rows, _)| rows.len).sum();
        if rows > 0 {
            self.waiting.insert(self.pieces, waiting);
        }
        let times = self.timing.as_ref().and_then(|(timing, _)| timing.times(&all_millis));
        Ok(Decoded { piece: self.pieces, rows, times, rejects })
    }

    fn parse(&self, text: &Buffer, fields: &Fields, rejects: &mut Rejects) -> Result<Batch> {
        let builder = TableBuilder::new(self.schema.iter().map(|field| field.dtype.clone()));
        let (mut stager, mut staged, mut stays_plain) = (builder.stager(), Vec::new(), Vec::new());
        feed::decode(self.format, &self.schema, (text.clone(), fields), rejects, &mut |mut batch| {
            if stays_plain.is_empty() {
                stays_plain = batch.columns.iter().map(hardly_repeats).collect::<Result<_>>()?;
            }
            for (column, _) in batch.columns.iter_mut().zip(&stays_plain).filter(|(_, is_plain)| **is_plain) {
                *column = uncoded(column)?;
            }
            builder.stage(&mut stager, &batch).map(|batch| staged.push(batch))
        })?;
        let rows = staged.iter().map(|batch| batch.rows()).sum();
        builder.fill(builder.place(staged, rows)?)?;
        builder.finish()
    }

    pub(super) fn publish(&mut self, publication: &Publication) -> Result<Table> {
        self.fresh.clear();
        for &(piece, mut first) in &publication.pieces {
            let Some(batches) = self.waiting.remove(&piece) else { bail!(Internal, "a piece is lost") };
            for (mut rows, earliest) in batches {
                rows.columns.push(Column::new(DType::I64, Buf::collect((0..rows.len).map(|row| first + row as i64))?));
                first += rows.len as i64;
                self.fresh.push(rows.clone());
                self.segments.push(rows);
                self.earliest.push(earliest);
                merge_tail(&mut self.segments, FULL_SEGMENT)?;
                let earliest = least(self.earliest.drain(self.segments.len() - 1..));
                self.earliest.push(earliest);
            }
        }
        for (segment, earliest) in self.segments.iter_mut().zip(&mut self.earliest) {
            let all = segment.len;
            if positions(segment)[0] < publication.from_row {
                *segment = segment.slice(positions(segment).partition_point(|&row| row < publication.from_row)..all);
            }
            if let (Some((_, place)), Some(from)) =
                (&self.timing, publication.from_time.filter(|from| *earliest < *from))
            {
                let millis = millis(&segment.columns[*place])?;
                *segment = rows_where(segment, &millis, |time| time >= from)?;
                *earliest = least(millis.iter().copied().filter(|&time| time >= from));
            }
            if segment.len < all {
                *segment = compacted(segment)?;
            }
        }
        let segments = self.segments.drain(..).zip(self.earliest.drain(..));
        (self.segments, self.earliest) = segments.filter(|(segment, _)| segment.len > 0).unzip();
        self.table()
    }
}
