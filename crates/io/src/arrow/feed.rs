//! IPC streams, one after another, a message at a time.

use std::sync::Arc;

use pilaster_data::{Batch, Result, Schema, bail};

use super::messages::{self, Message};
use super::read::{ArrowFile, Dictionaries};
use crate::feed::{Frames, as_declared, places};
use crate::guard::guarded;
use crate::{Format, Input};

pub(crate) struct ArrowFrames {
    schema: Schema,
    sent: Option<Sent>,
}

struct Sent {
    file: ArrowFile,
    dictionaries: Dictionaries,
    places: Vec<usize>,
    /// The same places, in rising order.
    wanted: Vec<usize>,
}

impl ArrowFrames {
    pub fn new(schema: Schema) -> ArrowFrames {
        ArrowFrames { schema, sent: None }
    }

    fn read_message(&mut self, input: &Input, rows: &mut Vec<Batch>) -> Result<()> {
        let Some(message) = Message::read(input, 0)? else {
            self.sent = None;
            return Ok(());
        };
        if let schema @ Some(_) = message.header()?.header_as_schema() {
            let schema = Arc::new(messages::convert(schema)?);
            let places = places(&self.schema, "schema", schema.fields().iter().map(|field| field.name().as_str()))?;
            let mut wanted = places.clone();
            wanted.sort_unstable();
            let file = ArrowFile::new(input.clone(), schema, Vec::new());
            self.sent = Some(Sent { file, dictionaries: Dictionaries::new(), places, wanted });
            return Ok(());
        }
        let Some(Sent { file, dictionaries, places, wanted }) = &mut self.sent else {
            bail!(BadInput, "a batch has come before its schema")
        };
        file.input = input.clone();
        match message.rows {
            None => return file.add_dictionary(&message, dictionaries),
            // Columns of nothing but nulls take no bytes.
            Some(claimed) if claimed as u64 > 8 * input.len() + (1 << 20) => {
                bail!(BadInput, "a batch of {} bytes claims {claimed} rows", input.len())
            }
            Some(_) => {}
        }
        for batch in file.read(&message, dictionaries, wanted)? {
            let batch = batch?;
            let sent = places.iter().map(|place| &batch.columns[wanted.partition_point(|other| other < place)]);
            let columns = sent.zip(&*self.schema).map(|(column, field)| as_declared(column, field));
            rows.push(Batch::new(columns.collect::<Result<_>>()?, batch.len));
        }
        Ok(())
    }
}

impl Frames for ArrowFrames {
    fn length(&self, bytes: &Input) -> Result<usize> {
        let mut prefix = [0; 8];
        if bytes.read_at(0, &mut prefix)? < prefix.len() {
            return Ok(prefix.len());
        }
        if prefix[..4] != [0xff; 4] {
            bail!(BadInput, "these bytes are not a message of an Arrow stream; send the stream framing, not the file");
        }
        let end = 8 + bytemuck::pod_read_unaligned::<u32>(&prefix[4..]) as usize;
        if end == 8 || end as u64 > bytes.len() {
            return Ok(end);
        }
        Ok(end.saturating_add(messages::parse(&bytes.read(8..end as u64)?)?.bodyLength() as usize))
    }

    fn read(&mut self, frame: Input, rows: &mut Vec<Batch>) -> Result<()> {
        guarded(Format::Arrow, &frame, || self.read_message(&frame, rows))
    }
}
