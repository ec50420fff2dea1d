//! The reader: a sample's shape at first, and every record's once a value has not fitted it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_data::source::{Morsel, Scan, ScanRequest};
use pilaster_data::{Batch, Buf, Code, Error, Field, Notice, Result, Schema, error};
use serde::Deserialize;

use super::build::{Plan, Rows};
use super::chunks::{CHUNK_BYTES, Chunk, JsonFile};
use super::cursor::Fault;
use super::records::{Skipped, each_record};
use super::shape::{Given, Kind, Shape};
use crate::Input;
use crate::reader::{Chain, Reader, ReaderPass, deferred};

const SAMPLE_BYTES: usize = 2 * CHUNK_BYTES;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ReadOptions {
    lines: Option<bool>,
    encoding: Option<String>,
    on_bad_row: OnBadRow,
    types: BTreeMap<String, String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OnBadRow {
    #[default]
    Error,
    Skip,
}

/// What stays the same when types are settled.
struct Setup {
    files: Vec<JsonFile>,
    given: Given,
    /// Reads just the given columns, to tell whether a record is bad.
    checker: Plan,
    skipped: Option<Skipped>,
}

impl Setup {
    /// The shape of a chunk's records, and their number.
    fn observe(&self, file: &JsonFile, chunk: &Chunk) -> Result<(Shape, usize)> {
        let (mut shape, mut rows, mut scratch) = (Shape::default(), 0, Buf::default());
        let mut checked = Rows::new(&self.checker, 0)?;
        each_record(file, chunk, self.skipped.as_ref(), |cursor| {
            // A record that is going to be skipped has no say.
            if self.skipped.is_some() {
                checked.push(&mut cursor.clone())?;
            }
            shape.observe_record(cursor, &self.given, (file.number, chunk.offset), &mut scratch)?;
            rows += 1;
            cursor.end_record()
        })?;
        Ok((shape, rows))
    }

    fn parse(&self, file: &JsonFile, chunk: &Chunk, plan: &Plan, expected_rows: usize) -> Result<Batch> {
        let (mut rows, mut checked) = (Rows::new(plan, expected_rows)?, Rows::new(&self.checker, 0)?);
        each_record(file, chunk, self.skipped.as_ref(), |cursor| {
            let mut start = cursor.clone();
            rows.push(cursor).or_else(|fault| {
                if let Fault::Surprise = *fault {
                    checked.push(&mut start)?;
                }
                Err(fault)
            })
        })?;
        rows.finish(&chunk.bytes)
    }
}

#[derive(Clone)]
struct JsonReader {
    setup: Arc<Setup>,
    fields: Arc<[(Arc<str>, Kind)]>,
    schema: Schema,
    notices: Vec<Notice>,
    estimated_rows: usize,
    is_settled: bool,
}

impl std::fmt::Debug for JsonReader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("JsonReader").field("files", &self.setup.files).finish_non_exhaustive()
    }
}

pub(crate) fn reader(inputs: Vec<Input>, options: ReadOptions) -> Result<Arc<dyn Reader>> {
    let open = |(number, input): (usize, &Input)| {
        JsonFile::new(number, input.decoded(options.encoding.as_deref())?, options.lines)
    };
    let files = inputs.iter().enumerate().map(open).collect::<Result<Vec<_>>>()?;
    let given = options.types.iter().map(|(name, dtype)| Ok((name.as_bytes().into(), dtype.parse()?)));
    let given: Given = given.collect::<Result<_>>()?;
    let checker = Plan::record(&given_fields(&given), |_| true, true);
    let skipped = (options.on_bad_row == OnBadRow::Skip).then(Skipped::default);
    let setup = Arc::new(Setup { files, given, checker, skipped });

    let (mut shape, mut rows, mut sampled, mut is_settled) = (Shape::default(), 0, 0, true);
    'sample: for file in &setup.files {
        let mut offset = 0;
        while offset < file.input.len() {
            if sampled >= SAMPLE_BYTES as u64 && rows > 0 {
                is_settled = false;
                break 'sample;
            }
            let start = offset;
            let Some(claim) = file.claim(&mut offset) else { break };
            let (seen, count) = setup.observe(file, &file.read(claim)?)?;
            shape.merge(seen)?;
            rows += count;
            sampled += offset.min(file.input.len()) - start;
        }
    }
    let bytes: u64 = setup.files.iter().map(|file| file.input.len()).sum();
    let estimated_rows = (rows as f64 * (bytes as f64 / sampled.max(1) as f64)) as usize;
    JsonReader::from_shape(setup, &shape, estimated_rows, is_settled)
}

fn given_fields(given: &Given) -> Vec<(Arc<str>, Kind)> {
    let field = |(name, dtype): (&[u8], _)| (String::from_utf8_lossy(name).into(), Kind::Given(dtype));
    let sorted: BTreeMap<&[u8], _> = given.iter().map(|(name, dtype)| (&**name, dtype.clone())).collect();
    sorted.into_iter().map(field).collect()
}

impl JsonReader {
    fn from_shape(
        setup: Arc<Setup>,
        shape: &Shape,
        estimated_rows: usize,
        is_settled: bool,
    ) -> Result<Arc<dyn Reader>> {
        let mut notices = Vec::new();
        let mut fields = shape.fields(&[], &mut notices);
        for (name, kind) in given_fields(&setup.given) {
            match fields.iter_mut().find(|(known, _)| *known == name) {
                Some(field) => field.1 = kind,
                None if estimated_rows == 0 => fields.push((name, kind)),
                None if is_settled => {
                    return Err(
                        Error::unknown("key", &name, fields.iter().map(|(name, _)| &**name)).context("in `types`")
                    );
                }
                None => {}
            }
        }
        let schema = fields.iter().map(|(name, kind)| Field::new(name.clone(), kind.dtype())).collect();
        Ok(Arc::new(JsonReader { setup, fields: fields.into(), schema, notices, estimated_rows, is_settled }))
    }
}

impl Reader for JsonReader {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn estimated_rows(&self) -> usize {
        self.estimated_rows
    }

    fn scan(&self, file: usize, request: &ScanRequest) -> Result<Box<dyn Scan>> {
        let JsonReader { setup, is_settled, .. } = self.clone();
        // Which records are skipped must not depend on which columns are read.
        let is_checked = |&at: &usize| setup.skipped.is_some() && matches!(self.fields[at].1, Kind::Given(_));
        let mut read: Vec<usize> = (0..self.fields.len()).filter(is_checked).chain(request.columns.clone()).collect();
        read.sort_unstable();
        read.dedup();
        let order: Vec<usize> = request.columns.iter().filter_map(|column| read.binary_search(column).ok()).collect();
        let plan = Plan::record(&self.fields, |at| read.binary_search(&at).is_ok(), false);
        let bytes: u64 = setup.files.iter().map(|file| file.input.len()).sum();
        let rows_per_byte = self.estimated_rows as f64 / bytes.max(1) as f64;
        Ok(chunks(setup.files[file].clone(), move |file, chunk| {
            let expected_rows = (chunk.bytes.len().min(CHUNK_BYTES) as f64 * rows_per_byte * 1.05) as usize;
            match setup.parse(file, chunk, &plan, expected_rows) {
                Err(error) if error.code() == Code::Rebind && is_settled => {
                    Err(error!(Io, "{} changed while it was being read", file.input.name()))
                }
                parsed => Ok(Some(parsed?.select(&order)).filter(|batch| batch.len > 0)),
            }
        }))
    }

    fn may_gain_columns(&self) -> bool {
        !self.is_settled
    }

    fn settle(&self) -> Result<Option<Box<dyn ReaderPass>>> {
        if self.is_settled {
            return Ok(None);
        }
        let seen = Arc::new(Mutex::new((Shape::default(), 0)));
        let scans = self.setup.files.iter().map(|file| {
            let (setup, seen) = (self.setup.clone(), seen.clone());
            chunks(file.clone(), move |file, chunk| {
                let (shape, rows) = setup.observe(file, chunk)?;
                let mut seen = seen.lock();
                seen.1 += rows;
                seen.0.merge(shape).map(|()| None)
            })
        });
        Ok(Some(Box::new(Pass { chunks: Chain::new(scans.collect()), setup: self.setup.clone(), seen })))
    }

    fn notices(&self) -> Vec<Notice> {
        let skipped = self.setup.skipped.iter().flat_map(|skipped| skipped.notices(&self.setup.files));
        self.notices.iter().cloned().chain(skipped).collect()
    }
}

type Work = dyn Fn(&JsonFile, &Chunk) -> Result<Option<Batch>> + Send + Sync;

/// A scan that does `work` on each chunk.
fn chunks(
    file: JsonFile,
    work: impl Fn(&JsonFile, &Chunk) -> Result<Option<Batch>> + Send + Sync + 'static,
) -> Box<dyn Scan> {
    Box::new(ChunkScan { file, work: Arc::new(work), next: Mutex::default() })
}

struct ChunkScan {
    file: JsonFile,
    work: Arc<Work>,
    /// The next chunk's index and offset.
    next: Mutex<(usize, u64)>,
}

impl Scan for ChunkScan {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        let (index, offset) = &mut *self.next.lock();
        let Some(claim) = self.file.claim(offset) else { return Ok(None) };
        let (file, work) = (self.file.clone(), self.work.clone());
        *index += 1;
        let batches = deferred(move || Ok(Box::new(work(&file, &file.read(claim)?)?.into_iter().map(Ok))));
        Ok(Some(Morsel { index: *index - 1, batches }))
    }

    fn estimated_morsels(&self) -> usize {
        self.file.estimated_chunks()
    }
}

struct Pass {
    chunks: Chain,
    setup: Arc<Setup>,
    /// The shape of the records so far, and their number.
    seen: Arc<Mutex<(Shape, usize)>>,
}

impl Scan for Pass {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        self.chunks.next_morsel()
    }

    fn estimated_morsels(&self) -> usize {
        self.chunks.estimated_morsels()
    }
}

impl ReaderPass for Pass {
    fn settled(&self) -> Result<Arc<dyn Reader>> {
        let (shape, rows) = &*self.seen.lock();
        JsonReader::from_shape(self.setup.clone(), shape, *rows, true)
    }
}
