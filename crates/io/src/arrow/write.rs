//! Writes an IPC file or stream, one record batch a part.

use std::any::Any;
use std::io::BufWriter;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ipc::CompressionType;
use arrow::ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use parking_lot::Mutex;
use pilaster_compute::concat::concat_batches;
use pilaster_data::source::Writer;
use pilaster_data::{Batch, Buffer, Code, Error, Result, Schema, error};
use serde::Deserialize;

use super::export::{self, Target};
use crate::Output;
use crate::output::{finish_buffered, part_rows, write_error};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct WriteOptions {
    /// The file framing, rather than the stream framing.
    file: bool,
    compression: Compression,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Compression {
    #[default]
    #[serde(alias = "uncompressed")]
    None,
    Lz4,
    Zstd,
}

enum Framing {
    File(FileWriter<BufWriter<Output>>),
    Stream(StreamWriter<BufWriter<Output>>),
}

struct ArrowWriter {
    name: String,
    schema: SchemaRef,
    part_rows: usize,
    framing: Mutex<Option<Framing>>,
}

pub(crate) fn writer(schema: &Schema, output: Output, options: &WriteOptions) -> Result<Box<dyn Writer>> {
    let (name, part_rows) = (output.name().to_owned(), part_rows(schema, 1 << 16));
    let (schema, output) = (export::schema(schema, Target::Arrow), BufWriter::new(output));
    let compression = match options.compression {
        Compression::None => None,
        Compression::Lz4 => Some(CompressionType::LZ4_FRAME),
        Compression::Zstd => Some(CompressionType::ZSTD),
    };
    let framing = IpcWriteOptions::default().try_with_compression(compression).and_then(|ipc| match options.file {
        true => FileWriter::try_new_with_options(output, &schema, ipc).map(Framing::File),
        false => StreamWriter::try_new_with_options(output, &schema, ipc).map(Framing::Stream),
    });
    let framing = Mutex::new(Some(framing.map_err(|cause| failed(&name, cause))?));
    Ok(Box::new(ArrowWriter { name, schema, part_rows, framing }))
}

fn failed(name: &str, cause: ArrowError) -> Error {
    match cause {
        ArrowError::IoError(_, cause) => write_error(name, cause),
        cause => error!(Unsupported, "cannot write {name}: {cause}"),
    }
}

impl ArrowWriter {
    /// One record batch, or more if its text is too much for one.
    fn convert(&self, batch: &Batch) -> Result<Vec<RecordBatch>> {
        match export::record_batch(batch, &self.schema, Target::Arrow) {
            Err(error) if error.code() == Code::Limit && batch.len > 1 => {
                let half = batch.len / 2;
                Ok([self.convert(&batch.slice(0..half))?, self.convert(&batch.slice(half..batch.len))?].concat())
            }
            converted => Ok(vec![converted?]),
        }
    }
}

impl Writer for ArrowWriter {
    fn part_rows(&self) -> usize {
        self.part_rows
    }

    fn encode(&self, part: &[Batch]) -> Result<Box<dyn Any + Send>> {
        Ok(Box::new(if part.is_empty() { Vec::new() } else { self.convert(&concat_batches(part)?)? }))
    }

    fn append(&self, encoded: Box<dyn Any + Send>) -> Result<()> {
        let batches = encoded.downcast::<Vec<RecordBatch>>().expect("the result of encode");
        let written = batches.iter().try_for_each(|batch| match self.framing.lock().as_mut().expect("not finished") {
            Framing::File(writer) => writer.write(batch),
            Framing::Stream(writer) => writer.write(batch),
        });
        written.map_err(|cause| failed(&self.name, cause))
    }

    fn finish(&self) -> Result<Option<Buffer>> {
        let output = match self.framing.lock().take().expect("finished once") {
            Framing::File(writer) => writer.into_inner(),
            Framing::Stream(writer) => writer.into_inner(),
        };
        finish_buffered(output.map_err(|cause| failed(&self.name, cause))?)
    }
}
