//! The files that one job has opened, with the types that have been settled for them.

use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_data::source::Source;
use pilaster_data::{Notice, Result};
use pilaster_exec::Job;
use pilaster_io::Format;
use pilaster_plan::Plan;
use serde_json::Value;

/// What tells one reading from another.
#[derive(PartialEq)]
pub(crate) struct Reading {
    pub format: Format,
    /// `None` for the bytes that came with the request.
    pub paths: Option<Vec<String>>,
    pub options: Value,
    /// Whether SQL text named the files.
    pub restricted: bool,
}

/// A notice, and the position of whoever in JavaScript hears it.
pub(crate) type Addressed = (Notice, Option<usize>);

struct Opened {
    reading: Reading,
    source: Arc<dyn Source>,
    listener: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Sources {
    opened: Mutex<Vec<Opened>>,
    notices: Mutex<Vec<Addressed>>,
}

impl Sources {
    /// The source from an earlier attempt at the plan, or else a new one.
    pub fn get_or_open(
        &self,
        reading: Reading,
        listener: Option<usize>,
        open: impl FnOnce(&Reading) -> Result<Arc<dyn Source>>,
    ) -> Result<Arc<dyn Source>> {
        let mut opened = self.opened.lock();
        if let Some(known) = opened.iter().find(|known| known.reading == reading) {
            return Ok(known.source.clone());
        }
        let source = open(&reading)?;
        opened.push(Opened { reading, source: source.clone(), listener });
        Ok(source)
    }

    pub fn is_empty(&self) -> bool {
        self.opened.lock().is_empty()
    }

    /// Whether a column may first appear beyond the sample that a schema was guessed from.
    pub fn may_gain_columns(&self) -> bool {
        self.opened.lock().iter().any(|opened| opened.reading.format == Format::Json)
    }

    /// Takes the types pass of every source that has only guessed, and tells whether there was one.
    pub async fn settle(&self, job: &Job) -> Result<bool> {
        let sources: Vec<_> = self.opened.lock().iter().map(|opened| opened.source.clone()).collect();
        let mut any = false;
        for (position, source) in sources.iter().enumerate() {
            let Some(pass) = source.settle()? else { continue };
            pilaster_exec::drain(job, &*pass).await?;
            self.opened.lock()[position].source = pass.settled()?;
            any = true;
        }
        Ok(any)
    }

    /// Keeps only the notices, so that a later statement sees the files afresh.
    pub fn close(&self) {
        for Opened { source, listener, .. } in self.opened.lock().drain(..) {
            self.announce(&*source, listener);
        }
    }

    pub fn announce(&self, source: &dyn Source, listener: Option<usize>) {
        self.notices.lock().extend(source.notices().into_iter().map(|notice| (notice, listener)));
    }

    pub fn take_notices(&self) -> Vec<Addressed> {
        std::mem::take(&mut self.notices.lock())
    }
}

/// Whether the plan may finish without reading all of a file, and so without meeting a row that changes its types.
pub(crate) fn stops_early(plan: &Plan) -> bool {
    match plan {
        Plan::Limit { input, limit: Some(_), .. } if streams_from_file(input) => true,
        _ => plan.inputs().into_iter().any(stops_early),
    }
}

fn streams_from_file(plan: &Plan) -> bool {
    match plan {
        Plan::Scan { source, .. } => source.as_table().is_none(),
        // The optimizer may put the shared plan in its place.
        Plan::Read { .. } => true,
        Plan::Aggregate { .. } | Plan::Sort { .. } | Plan::Tail { .. } | Plan::Window { .. } => false,
        _ => plan.inputs().into_iter().any(streams_from_file),
    }
}
