//! Finds the schema and the messages of an IPC file or stream, without reading their bodies.

use std::ops::Range;

use arrow::datatypes::Schema;
use arrow::ipc::convert::try_fb_to_schema;
use arrow::ipc::{Endianness, MessageHeader, root_as_footer_with_opts, root_as_message_with_opts};
use flatbuffers::VerifierOptions;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buffer, MAX_DEPTH, MAX_ROWS, Result, bail, error};

use crate::Input;
use crate::guard::damaged;

const FILE_MAGIC: &[u8] = b"ARROW1";

#[derive(Debug)]
pub(super) struct Message {
    header: Buffer,
    pub body: Range<u64>,
    /// `None` unless it is a record batch.
    pub rows: Option<usize>,
}

fn verifier() -> VerifierOptions {
    VerifierOptions { max_depth: MAX_DEPTH, ..VerifierOptions::default() }
}

pub(super) fn parse(header: &[u8]) -> Result<arrow::ipc::Message<'_>> {
    root_as_message_with_opts(&verifier(), header).map_err(|_| error!(BadInput, "a message's header is damaged"))
}

impl Message {
    /// `None` at the mark that ends a stream.
    pub fn read(input: &Input, mut at: u64) -> Result<Option<Message>> {
        check_cancelled()?;
        let mut len = number_at(input, at)?;
        if len == u32::MAX {
            at += 4;
            len = number_at(input, at)?;
        }
        if len == 0 {
            return Ok(None);
        }
        let start = at + 4 + u64::from(len);
        let header = input.read(at + 4..start)?;
        let parsed = parse(&header)?;
        let body = start..start.saturating_add(parsed.bodyLength() as u64);
        let rows = parsed.header_as_record_batch().map(|batch| batch.length() as usize);
        if body.end > input.len() || rows > Some(MAX_ROWS) {
            bail!(BadInput, "a batch is cut short");
        }
        Ok(Some(Message { header, body, rows }))
    }

    pub fn header(&self) -> Result<arrow::ipc::Message<'_>> {
        parse(&self.header)
    }
}

fn number_at(input: &Input, at: u64) -> Result<u32> {
    Ok(bytemuck::pod_read_unaligned(&input.read(at..at.saturating_add(4))?))
}

pub(super) fn convert(schema: Option<arrow::ipc::Schema>) -> Result<Schema> {
    match schema {
        None => bail!(BadInput, "it has no schema"),
        Some(schema) if schema.endianness() != Endianness::Little => bail!(Unsupported, "it is big-endian"),
        Some(schema) => try_fb_to_schema(schema).map_err(damaged),
    }
}

/// The dictionary and record batches come in the order in which they apply.
pub(super) fn list(input: &Input) -> Result<(Schema, Vec<Message>)> {
    let mut magic = [0; FILE_MAGIC.len()];
    input.read_at(0, &mut magic)?;
    if magic == FILE_MAGIC { list_file(input) } else { list_stream(input) }
}

fn list_stream(input: &Input) -> Result<(Schema, Vec<Message>)> {
    let first = Message::read(input, 0)?.ok_or_else(|| error!(BadInput, "it has no schema"))?;
    let schema = convert(first.header()?.header_as_schema())?;
    let (mut at, mut messages) = (first.body.end, Vec::new());
    // The format lets a stream stop without its end mark.
    while at < input.len() {
        let Some(message) = Message::read(input, at)? else {
            if input.len() - at > 8 {
                bail!(BadInput, "more bytes follow the end of the stream");
            }
            break;
        };
        if message.rows.is_none() && message.header()?.header_type() != MessageHeader::DictionaryBatch {
            bail!(BadInput, "a message is neither rows nor a dictionary");
        }
        at = message.body.end;
        messages.push(message);
    }
    Ok((schema, messages))
}

fn list_file(input: &Input) -> Result<(Schema, Vec<Message>)> {
    let end = input.len().saturating_sub(4 + FILE_MAGIC.len() as u64);
    if *input.read(end + 4..input.len())? != *FILE_MAGIC {
        bail!(BadInput, "it is cut short");
    }
    let footer = input.read(end.wrapping_sub(number_at(input, end)?.into())..end)?;
    let footer =
        root_as_footer_with_opts(&verifier(), &footer).map_err(|_| error!(BadInput, "its footer is damaged"))?;
    let blocks = footer.dictionaries().into_iter().flatten().chain(footer.recordBatches().into_iter().flatten());
    let messages = blocks.map(|block| {
        Message::read(input, block.offset() as u64)?.ok_or_else(|| error!(BadInput, "a batch is missing"))
    });
    Ok((convert(footer.schema())?, messages.collect::<Result<_>>()?))
}
