//! The rows that each node of a running plan yields, and the time that threads spend in it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashMap;
use parking_lot::Mutex;
use pilaster_data::Result;
use pilaster_plan::Plan;

use crate::lower::{Demand, Lowering};
use crate::pipeline::Stream;
use crate::scheduler::{Job, timed};

#[derive(Default)]
pub struct Meter {
    rows: AtomicU64,
    nanos: AtomicU64,
    /// The sum over all of a profile's meters.
    charged: Arc<AtomicU64>,
}

impl Meter {
    pub fn count(&self, rows: usize) {
        self.rows.fetch_add(rows as u64, Relaxed);
    }

    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let (result, time) = timed(work);
        self.charge(time.as_nanos() as u64);
        result
    }

    fn charge(&self, nanos: u64) {
        self.nanos.fetch_add(nanos, Relaxed);
        self.charged.fetch_add(nanos, Relaxed);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Node,
    /// The filters that joins have sent down to a scan, unless they are fused with a filter of the plan.
    KeyFilters,
}

#[derive(Default)]
pub struct Profile {
    /// By the address of the node.
    meters: Mutex<HashMap<(usize, Part), Arc<Meter>>>,
    charged: Arc<AtomicU64>,
}

fn address(plan: &Plan) -> usize {
    std::ptr::from_ref(plan).addr()
}

impl Profile {
    fn meter(&self, plan: &Plan, part: Part) -> Arc<Meter> {
        let new = || Arc::new(Meter { charged: self.charged.clone(), ..Meter::default() });
        self.meters.lock().entry((address(plan), part)).or_insert_with(new).clone()
    }

    /// The job's time that no meter has been charged for.
    async fn uncharged(&self, job: &Job) -> i64 {
        // A job's time is brought up to date when a task ends.
        job.yield_now().await;
        job.time_served().as_nanos() as i64 - self.charged.load(Relaxed) as i64
    }

    /// Opens a node. What that takes beyond the work of its inputs is its own: building a table, sorting, grouping.
    pub(crate) async fn open<'a>(&self, lowering: &Lowering<'a>, plan: &'a Plan, demand: Demand) -> Result<Stream<'a>> {
        let meter = self.meter(plan, Part::Node);
        let before = self.uncharged(lowering.job).await;
        let mut stream = lowering.open_node(plan, demand).await?;
        meter.charge((self.uncharged(lowering.job).await - before).max(0) as u64);
        match plan {
            Plan::With { .. } => {}
            Plan::Filter { .. } | Plan::Project { .. } => stream.meter_pass(meter),
            _ => {
                stream.meter(&meter);
                if stream.has_pass() {
                    stream.meter_pass(self.meter(plan, Part::KeyFilters));
                }
            }
        }
        Ok(stream)
    }

    /// What was measured of a node, to follow its description. Empty if it has not been run.
    pub(super) fn describe(&self, plan: &Plan) -> String {
        let meters = self.meters.lock();
        let read = |part| {
            meters.get(&(address(plan), part)).map(|meter| (meter.rows.load(Relaxed), meter.nanos.load(Relaxed)))
        };
        let Some((rows, nanos)) = read(Part::Node) else { return String::new() };
        let (kept, filter_nanos) = read(Part::KeyFilters).unwrap_or_default();
        let rows = match plan {
            Plan::With { .. } => String::new(),
            _ if filter_nanos > 0 => format!("{rows} rows, {kept} after join filters, "),
            _ => format!("{rows} {}, ", if rows == 1 { "row" } else { "rows" }),
        };
        format!("  [{rows}{:.2} ms]", (nanos + filter_nanos) as f64 / 1e6)
    }
}
