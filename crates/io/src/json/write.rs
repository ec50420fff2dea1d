//! Writes one object a line, with or without an array around them.

use std::any::Any;

use parking_lot::Mutex;
use pilaster_compute::select::decode;
use pilaster_compute::value::{Formatter, Style, write_json_string};
use pilaster_data::memory::{Reservation, check_cancelled};
use pilaster_data::source::Writer;
use pilaster_data::{Batch, Buffer, Result, Schema};
use serde::Deserialize;

use crate::Output;
use crate::output::part_rows;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct WriteOptions {
    lines: bool,
}

struct JsonWriter {
    /// Each column's key, with the comma before it and the colon after.
    labels: Vec<Vec<u8>>,
    lines: bool,
    part_rows: usize,
    /// And whether a row has been written.
    output: Mutex<Option<(Output, bool)>>,
}

pub(crate) fn writer(schema: &Schema, output: Output, options: &WriteOptions) -> Result<Box<dyn Writer>> {
    let labels = schema.iter().enumerate().map(|(index, field)| {
        let mut label = if index == 0 { Vec::new() } else { vec![b','] };
        write_json_string(&mut label, field.name.as_bytes());
        label.push(b':');
        label
    });
    let (part_rows, output) = (part_rows(schema, 8192), Mutex::new(Some((output, false))));
    Ok(Box::new(JsonWriter { labels: labels.collect(), lines: options.lines, part_rows, output }))
}

impl Writer for JsonWriter {
    fn part_rows(&self) -> usize {
        self.part_rows
    }

    fn encode(&self, part: &[Batch]) -> Result<Box<dyn Any + Send>> {
        let (mut text, mut charge) = (Vec::new(), Reservation::default());
        let (before, after): (&[u8], &[u8]) = if self.lines { (b"{", b"}\n") } else { (b",\n{", b"}") };
        for batch in part {
            // Looking labels up in a loop of its own lets the cache misses overlap.
            let columns = batch.columns.iter().map(decode).collect::<Result<Vec<_>>>()?;
            let formatters: Vec<_> = columns.iter().map(|column| Formatter::new(column, Style::Json)).collect();
            for row in 0..batch.len {
                text.extend_from_slice(before);
                for (label, formatter) in self.labels.iter().zip(&formatters) {
                    text.extend_from_slice(label);
                    formatter.write(&mut text, row);
                }
                text.extend_from_slice(after);
                if text.capacity() > charge.bytes() {
                    check_cancelled()?;
                    charge.resize(text.capacity())?;
                }
            }
        }
        Ok(Box::new((text, charge)))
    }

    fn append(&self, encoded: Box<dyn Any + Send>) -> Result<()> {
        let (mut text, _charge) = *encoded.downcast::<(Vec<u8>, Reservation)>().expect("the result of encode");
        let mut output = self.output.lock();
        let (output, has_rows) = output.as_mut().expect("not finished");
        if !text.is_empty() && !std::mem::replace(has_rows, true) && !self.lines {
            // The first row follows the bracket rather than a comma.
            text[0] = b'[';
        }
        output.write(&text)
    }

    fn finish(&self) -> Result<Option<Buffer>> {
        let (mut output, has_rows) = self.output.lock().take().expect("finished once");
        if !self.lines {
            output.write(if has_rows { b"\n]\n" } else { b"[]\n" })?;
        }
        output.finish()
    }
}
