//! Takes a plan from its builder to its result, planning again whenever a file's guessed types prove wrong.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pilaster_data::function::Library;
use pilaster_data::source::Source;
use pilaster_data::{Buffer, Code, Result, Schema, Table, bail};
use pilaster_exec::{Job, Receiver, schema_of};
use pilaster_io::{Access, Destination, Format, Location};
use pilaster_plan::Plan;
use serde_json::Value;

use crate::Session;
use crate::sources::{Reading, Sources, stops_early};

/// Gives a plan that is not yet optimized. It may be called several times.
pub(crate) type Build<'a> = &'a (dyn Fn() -> Result<Plan> + Sync);

/// Up to this size, bytes in memory are opened without leaving the engine thread.
const INLINE_BYTES: usize = 32 * 1024;

/// A longer request takes milliseconds to plan.
const INLINE_TEXT_BYTES: usize = 16 * 1024;

/// When the types of text files must be certain before a plan is accepted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Certainty {
    Never,
    /// A plan that reads every row checks the guess as it goes.
    IfItStopsEarly,
    Always,
}

/// One job's context.
pub(crate) struct Run {
    pub job: Job,
    pub session: Arc<Session>,
    pub sources: Sources,
    may_block: AtomicBool,
}

impl Run {
    pub fn new(job: Job, session: Arc<Session>) -> Run {
        Run { job, session, sources: Sources::default(), may_block: AtomicBool::new(false) }
    }

    pub fn library(&self) -> &'static dyn Library {
        pilaster_functions::library()
    }

    async fn leave_engine_thread(&self) {
        self.job.move_to_pool().await;
        self.may_block.store(true, Relaxed);
    }

    /// Has a long request planned on the pool. It must have taken its turn in the catalog, which goes by order of arrival.
    pub async fn make_room_to_plan(&self, text: &str) {
        if text.len() > INLINE_TEXT_BYTES {
            self.leave_engine_thread().await;
        }
    }

    fn access(&self, restricted: bool) -> Access<'_> {
        if restricted { Access::Within(&self.session.allow_files) } else { Access::Anywhere }
    }

    /// For use within a [`Build`], which must pass the error on: the first one only asks for the pool.
    pub fn open(&self, reading: Reading, listener: Option<usize>, bytes: Option<&Buffer>) -> Result<Arc<dyn Source>> {
        self.sources.get_or_open(reading, listener, |reading| {
            let location = match (&reading.paths, bytes) {
                (Some(paths), _) => Location::Paths(paths.clone()),
                (None, Some(bytes)) => Location::Bytes(bytes.clone()),
                (None, None) => bail!(Internal, "a reader has neither paths nor bytes"),
            };
            if !self.may_block.load(Relaxed) && !matches!(&location, Location::Bytes(b) if b.len() <= INLINE_BYTES) {
                bail!(Rebind, "files are opened on the pool");
            }
            pilaster_io::open(reading.format, location, &reading.options, self.access(reading.restricted))
        })
    }

    async fn bind(&self, build: Build<'_>, certainty: Certainty) -> Result<Plan> {
        loop {
            let built = build();
            let may_be_wrong = match &built {
                Err(error) if error.code() == Code::Rebind && !self.may_block.load(Relaxed) => {
                    self.leave_engine_thread().await;
                    continue;
                }
                _ if self.sources.is_empty() => false,
                Err(error) if error.code() == Code::UnknownName => self.sources.may_gain_columns(),
                Err(error) => error.code() == Code::Type,
                Ok(plan) => certainty == Certainty::Always || (certainty != Certainty::Never && stops_early(plan)),
            };
            if !may_be_wrong || !self.sources.settle(&self.job).await? {
                return built;
            }
        }
    }

    async fn plan(&self, build: Build<'_>, certainty: Certainty) -> Result<Plan> {
        self.optimize(self.bind(build, certainty).await?)
    }

    pub fn optimize(&self, plan: Plan) -> Result<Plan> {
        pilaster_plan::optimizer::optimize(plan, self.library(), self.session.optimize)
    }

    /// What a query that is nothing but a scan reads. Its types may be a guess.
    pub async fn source(&self, build: Build<'_>) -> Result<Arc<dyn Source>> {
        let Plan::Scan { source, .. } = self.bind(build, Certainty::Never).await? else {
            bail!(Internal, "the query is not a scan")
        };
        Ok(source)
    }

    /// The outcome of running a plan, or `None` if it must be planned and run again.
    async fn conclude<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        if outcome.as_ref().is_err_and(|error| error.code() == Code::Rebind) && self.sources.settle(&self.job).await? {
            return Ok(None);
        }
        self.sources.close();
        outcome.map(Some)
    }

    pub async fn collect(&self, build: Build<'_>) -> Result<Table> {
        loop {
            let plan = self.plan(build, Certainty::IfItStopsEarly).await?;
            if let Some(table) = self.conclude(pilaster_exec::collect(&self.job, &plan).await).await? {
                return Ok(table);
            }
        }
    }

    /// Gives the rows written, and the bytes if they went to memory. With `restricted`, only within `allowFiles`.
    pub async fn write(
        &self,
        build: Build<'_>,
        format: Format,
        destination: &Destination,
        options: &Value,
        restricted: bool,
    ) -> Result<(usize, Option<Buffer>)> {
        let mut certainty = Certainty::IfItStopsEarly;
        if let Destination::Path(path) = destination {
            self.leave_engine_thread().await;
            // What has gone down a pipe cannot be written again.
            if std::fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
                || path.starts_with("/dev/")
            {
                certainty = Certainty::Always;
            }
        }
        loop {
            let plan = self.plan(build, certainty).await?;
            let writer = pilaster_io::writer(format, &schema_of(&plan), destination, options, self.access(restricted))?;
            let outcome = pilaster_exec::write(&self.job, &plan, &*writer).await;
            drop(writer);
            if let Some(written) = self.conclude(outcome).await? {
                return Ok(written);
            }
        }
    }

    pub async fn stream(&self, build: Build<'_>, rows: usize, receiver: &dyn Receiver) -> Result<()> {
        let plan = self.plan(build, Certainty::Always).await?;
        let outcome = pilaster_exec::stream(&self.job, &plan, rows, receiver).await;
        self.sources.close();
        outcome
    }

    pub async fn explain(&self, build: Build<'_>, analyze: bool) -> Result<String> {
        loop {
            let plan = self.plan(build, if analyze { Certainty::IfItStopsEarly } else { Certainty::Never }).await?;
            let outcome = pilaster_exec::explain(&self.job, &plan, self.library(), analyze).await;
            if let Some(text) = self.conclude(outcome).await? {
                return Ok(text);
            }
        }
    }

    pub async fn schema(&self, build: Build<'_>) -> Result<Schema> {
        let plan = self.bind(build, Certainty::Always).await?;
        self.sources.close();
        Ok(schema_of(&plan))
    }

    /// As [`Run::schema`], reading no more than the names need.
    pub async fn names(&self, build: Build<'_>) -> Result<Schema> {
        let plan = self.bind(build, Certainty::Never).await?;
        if self.sources.may_gain_columns() { self.schema(build).await } else { Ok(schema_of(&plan)) }
    }
}
