//! Vectro frames: a schema, then batches of floats and of codes for labels that are each sent once.

use std::sync::Arc;

use pilaster_compute::simd::vectorized;
use pilaster_data::{Batch, Buf, Buffer, Column, DType, Dictionary, Result, Schema, TextBuilder, bail, error};
use serde::Deserialize;

use super::declared::whole_numbers;
use super::{Frames, as_declared, places};
use crate::Input;

const HEADER_BYTES: usize = 8;
const SCHEMA: u8 = 1;
const BATCH: u8 = 2;
const END: u8 = 3;

#[derive(Deserialize)]
struct SentSchema {
    v: u32,
    columns: Vec<(String, Kind)>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Number,
    Category,
}

pub(super) struct Vectro {
    schema: Schema,
    /// For each column sent, its labels if it is a category. Empty outside a schema's reach.
    sent: Vec<Option<Labels>>,
    places: Vec<usize>,
}

#[derive(Default)]
struct Labels {
    all: TextBuilder,
    /// A copy of the first labels, which batches share.
    dictionary: Option<Arc<Dictionary>>,
    rows_since_copy: usize,
}

enum Section<'a> {
    Labels(Column),
    Floats(&'a [u8]),
}

struct Sections<'a>(&'a [u8]);

impl<'a> Sections<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| error!(BadInput, "a frame is shorter than its contents claim"))
    }

    fn padded(&mut self, len: usize) -> Result<&'a [u8]> {
        Ok(&self.take(len.next_multiple_of(8))?[..len])
    }

    fn number(&mut self) -> Result<usize> {
        Ok(bytemuck::pod_read_unaligned::<u32>(self.take(4)?) as usize)
    }

    fn count(&mut self) -> Result<usize> {
        self.number().and_then(|count| self.number().map(|_| count))
    }

    fn text(&mut self) -> Result<&'a str> {
        let len = self.number()?;
        let bytes = &self.take((4 + len).next_multiple_of(8) - 4)?[..len];
        std::str::from_utf8(bytes).map_err(|_| error!(BadInput, "a frame has text that is not UTF-8"))
    }
}

impl Labels {
    fn column(&mut self, sections: &mut Sections, rows: usize) -> Result<Column> {
        let added = sections.count()?;
        (0..added).try_for_each(|_| self.all.push(sections.text()?.as_bytes()))?;
        let (sent, known) = (sections.padded(4 * rows)?.as_chunks().0, self.all.views().len());
        let codes = Buf::collect(sent.iter().map(|&code| u32::from_le_bytes(code)))?;
        let highest = vectorized(
            #[inline(always)]
            || codes.iter().copied().fold(0, u32::max) as usize,
        );
        if rows > 0 && highest >= known {
            bail!(BadInput, "a batch has the code {highest}, but only {known} labels have been sent");
        }
        self.dictionary.take_if(|dictionary| highest >= dictionary.labels.len());
        self.rows_since_copy += rows;
        // A copy of all labels must be paid for by rows, and is of no use while new ones keep coming.
        let is_worth_copying = known <= 2 * rows || (added == 0 && known <= self.rows_since_copy);
        if self.dictionary.is_none() && rows > 0 && is_worth_copying {
            (self.dictionary, self.rows_since_copy) = (Some(Dictionary::new(self.texts(0..known)?, false)), 0);
        }
        match &self.dictionary {
            Some(dictionary) => Column::coded(DType::String, codes, dictionary.clone()),
            None => self.texts(codes.iter().map(|&code| code as usize)),
        }
    }

    fn texts(&self, mut codes: impl ExactSizeIterator<Item = usize>) -> Result<Column> {
        let mut texts = TextBuilder::with_capacity(codes.len())?;
        codes.try_for_each(|code| texts.push(self.all.get(code)))?;
        Ok(texts.finish(DType::String))
    }
}

fn numbers(bytes: &[u8]) -> Result<Column> {
    let values = Buf::collect(bytes.as_chunks().0.iter().map(|&value| f64::from_le_bytes(value)))?;
    let has_missing = vectorized(
        #[inline(always)]
        || values.iter().fold(0, |any, value| any | u64::from(value.is_nan())) != 0,
    );
    let validity =
        has_missing.then(|| Buf::collect(values.iter().map(|value| u8::from(!value.is_nan())))).transpose()?;
    Ok(Column::new(DType::F64, values).with_validity(validity.map(Buffer::from)))
}

impl Vectro {
    pub fn new(schema: Schema) -> Vectro {
        Vectro { schema, sent: Vec::new(), places: Vec::new() }
    }

    fn read_schema(&mut self, json: &str) -> Result<()> {
        let sent: SentSchema =
            serde_json::from_str(json).map_err(|cause| error!(BadInput, "a schema frame is malformed: {cause}"))?;
        if sent.v != 1 {
            bail!(Unsupported, "a schema frame has version {}, and only version 1 is known", sent.v);
        }
        self.places = places(&self.schema, "schema frame", sent.columns.iter().map(|(name, _)| name.as_str()))?;
        self.sent = sent.columns.iter().map(|(_, kind)| (*kind == Kind::Category).then(Labels::default)).collect();
        Ok(())
    }

    fn read_batch(&mut self, sections: &mut Sections) -> Result<Batch> {
        let rows = sections.count()?;
        let section = |labels: &mut Option<Labels>| match labels {
            Some(labels) => labels.column(sections, rows).map(Section::Labels),
            None => sections.padded(8 * rows).map(Section::Floats),
        };
        let sent = self.sent.iter_mut().map(section).collect::<Result<Vec<_>>>()?;
        let columns = self.places.iter().zip(&*self.schema).map(|(&place, field)| match &sent[place] {
            Section::Labels(column) => as_declared(column, field),
            Section::Floats(bytes) => {
                whole_numbers(bytes, None, &field.dtype)?.map_or_else(|| as_declared(&numbers(bytes)?, field), Ok)
            }
        });
        Ok(Batch::new(columns.collect::<Result<_>>()?, rows))
    }
}

impl Frames for Vectro {
    fn length(&self, bytes: &Input) -> Result<usize> {
        let mut header = [0; HEADER_BYTES];
        if bytes.read_at(0, &mut header)? < HEADER_BYTES {
            return Ok(HEADER_BYTES);
        }
        let len = Sections(&header).number()? + 4;
        match header[4..] {
            [BATCH, 0, 0, 0] if self.sent.is_empty() => bail!(BadInput, "a batch has come before its schema frame"),
            [SCHEMA..=END, 0, 0, 0] if len.is_multiple_of(8) => Ok(len),
            _ => bail!(BadInput, "these bytes are not the header of a Vectro frame"),
        }
    }

    fn read(&mut self, frame: Input, rows: &mut Vec<Batch>) -> Result<()> {
        let frame = frame.borrow(0..frame.len())?;
        let (mut sections, mut batch) = (Sections(&frame[HEADER_BYTES..]), None);
        match frame[4] {
            SCHEMA => self.read_schema(sections.text()?)?,
            BATCH => batch = Some(self.read_batch(&mut sections)?),
            _ => self.sent.clear(),
        }
        if !sections.0.is_empty() {
            bail!(BadInput, "a frame is longer than its contents");
        }
        rows.extend(batch);
        Ok(())
    }
}
