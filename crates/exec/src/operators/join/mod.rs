//! Joins. The right side is collected and indexed, and the left side streams past it.

mod analysis;
mod index;
mod key_filter;
mod membership;
mod outputs;
pub mod pairs;
mod probe;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pilaster_compute::labels::Interner;
use pilaster_compute::order::{OrderKey, sorted_rows};
use pilaster_compute::select::{set_rows, take, take_batch};
use pilaster_data::function::Comparison;
use pilaster_data::{Batch, Buf, Column, Dictionary, Result, bail};
use pilaster_plan::{Expr, Join, JoinKind, Plan, Var};

use super::collect::collect;
use crate::lower::{Demand, Lowering, largest_source};
use crate::pipeline::{Morsels, Stream};
use crate::scheduler::Job;
use analysis::{Analysis, KeyFilters, analyse, inherited_filters};
use index::Candidates;
pub use index::KeyIndex;
pub use key_filter::KeyFilter;
use membership::Membership;
use outputs::Outputs;
use pairs::PairTest;
use probe::Probe;

/// Text in a build side of at most this many rows is dictionary-coded, so that matches copy codes rather than views.
const CODED_BUILD_ROWS: usize = 1 << 16;

/// A build side of at most this many rows is tried whole, rather than searched by its inequalities.
const SCANNED_BUILD_ROWS: usize = 16;

/// What the join reads from one side: its blocks hold these expressions, in this order.
#[derive(Default)]
struct Side {
    keys: Vec<Expr>,
    /// This side's operand of each inequality, or of the comparison that a mark tests.
    operands: Vec<Expr>,
    /// Columns that the condition or the mark's test reads.
    tested: Vec<Var>,
    outputs: Vec<Var>,
}

/// One side's rows, in the parts of [`Side`].
pub struct Parts<'b> {
    keys: &'b [Column],
    operands: &'b [Column],
    tested: &'b [Column],
    outputs: &'b [Column],
}

impl Side {
    fn exprs(&self) -> Vec<Expr> {
        self.keys
            .iter()
            .chain(&self.operands)
            .cloned()
            .chain(self.tested.iter().chain(&self.outputs).map(Expr::from))
            .collect()
    }

    fn parts<'b>(&self, rows: &'b Batch) -> Parts<'b> {
        let (keys, rest) = rows.columns.split_at(self.keys.len());
        let (operands, rest) = rest.split_at(self.operands.len());
        let (tested, outputs) = rest.split_at(self.tested.len());
        Parts { keys, operands, tested, outputs }
    }

    async fn open<'a>(
        &self,
        lowering: &Lowering<'a>,
        plan: &'a Plan,
        key_filters: Vec<(Var, Arc<KeyFilter>)>,
    ) -> Result<(Stream<'a>, Vec<Var>)> {
        let exprs = self.exprs();
        let mut demand = Demand::default().reading(&exprs);
        demand.key_filters = key_filters;
        let mut stream = lowering.open(plan, demand).await?;
        let columns = exprs.iter().map(|expr| stream.compute(expr)).collect::<Result<_>>()?;
        Ok((stream, columns))
    }
}

/// All that a join makes of its right side.
#[derive(Clone)]
pub struct Built {
    probe: Arc<Probe>,
    left_filters: KeyFilters,
    outputs: Vec<Var>,
}

pub async fn open<'a>(lowering: &Lowering<'a>, join: &'a Join, demand: Demand) -> Result<Stream<'a>> {
    let job = lowering.job;
    let (inherited, right_filters) = inherited_filters(join, &demand);
    let address = std::ptr::from_ref(join).addr();
    let known = lowering.builds.lock().as_ref().and_then(|builds| builds.get(&address).cloned());
    let Built { probe, left_filters, outputs } = match known {
        Some(built) => built,
        None => {
            let is_reusable = lowering.builds.lock().is_some()
                && right_filters.is_empty()
                && !yields_right_alone(&join.kind)
                && !reads_shared_rows(&join.right);
            let built = build(lowering, join, &demand, right_filters).await?;
            if is_reusable && let Some(builds) = &mut *lowering.builds.lock() {
                builds.insert(address, built.clone());
            }
            built
        }
    };
    let (stream, columns) = probe.left.open(lowering, &join.left, [inherited, left_filters].concat()).await?;
    let mut stream = stream.select(columns.clone());
    if join.unique_left {
        let rows = collect(job, stream).await?;
        let keys = probe.left.parts(&rows).keys;
        check_unique(&KeyIndex::new(job, keys, vec![false; keys.len()], rows.len).await?, keys, "left")?;
        stream = Stream::new(Morsels::of(job, rows), columns);
    }
    let stream = stream.then(probe.clone(), outputs.clone());
    Ok(if yields_right_alone(&join.kind) {
        stream.chain(Stream::new(right_alone(job, probe), outputs))
    } else {
        stream
    })
}

async fn build<'a>(
    lowering: &Lowering<'a>,
    join: &'a Join,
    demand: &Demand,
    right_filters: KeyFilters,
) -> Result<Built> {
    let job = lowering.job;
    let Analysis { left, right, inequalities, test, extreme } = analyse(join, demand);
    let (stream, columns) = right.open(lowering, &join.right, right_filters).await?;
    let mut build = collect_once_each(job, stream, columns).await?;
    if let Some(comparison) = extreme.filter(|_| build.len > 0) {
        build = take_batch(&build, &deciding_rows(&right.parts(&build).operands[0], comparison, test.is_some())?)?;
    }
    let probe_rows = largest_source(&join.left);
    if build.len <= CODED_BUILD_ROWS && build.len * 8 < probe_rows {
        let first_output = build.columns.len() - right.outputs.len();
        build.columns[first_output..].iter_mut().try_for_each(code_text)?;
    }

    let parts = right.parts(&build);
    let nulls_match: Vec<bool> = join.keys.iter().map(|key| key.nulls_match).collect();
    let index = KeyIndex::new(job, parts.keys, nulls_match.clone(), build.len).await?;
    if join.unique_right {
        check_unique(&index, parts.keys, "right")?;
    }
    let drops_unmatched_left = matches!(
        join.kind,
        JoinKind::Inner | JoinKind::Semi | JoinKind::Right | JoinKind::RightSemi | JoinKind::RightAnti
    );
    let mut left_filters = Vec::new();
    if drops_unmatched_left && !join.unique_left && build.len * 2 < probe_rows && probe_rows > job.block_rows() {
        let keys = join.keys.iter().zip(parts.keys).filter(|(key, _)| !key.nulls_match);
        let keys: Vec<_> = keys.filter_map(|(key, column)| Some((key.left.as_column()?, column))).collect();
        let filter = |at: usize| Ok(KeyFilter::new(keys[at].1)?.map(|filter| (keys[at].0.clone(), Arc::new(filter))));
        left_filters.extend(job.map(keys.len(), filter).await?.into_iter().flatten());
    }

    let membership = match (&test, parts.operands) {
        (None, [values]) if inequalities.is_empty() => {
            Some(Membership::new(job, &index, parts.keys, values, nulls_match).await?)
        }
        _ => None,
    };
    let tested = [&left.tested[..], &right.tested].concat();
    let pair_test = PairTest::new(tested, join.condition.as_ref(), test)?;
    let lists_matches =
        matches!(join.kind, JoinKind::Inner | JoinKind::Left | JoinKind::Right | JoinKind::Full | JoinKind::Single);
    let needs_pairs = test.is_some() || (!index.is_unique() && (pair_test.is_some() || lists_matches));
    let crosses = join.keys.is_empty()
        && (inequalities.is_empty() || build.len <= SCANNED_BUILD_ROWS)
        && match join.kind {
            JoinKind::Inner => !join.ordered || build.len == 1,
            JoinKind::Semi => build.len == 1,
            _ => false,
        };
    let candidates = if !inequalities.is_empty() && build.len > 1 {
        Some(Candidates::by_range(&inequalities.into_iter().zip(parts.operands.iter().cloned()).collect::<Vec<_>>())?)
    } else if needs_pairs {
        Some(Candidates::by_group(&index)?)
    } else {
        None
    };
    let flags = if yields_right_alone(&join.kind) { build.len } else { 0 };
    let matched = Buf::collect((0..flags).map(|_| AtomicBool::new(false)))?;

    let mark = if let JoinKind::Mark { mark, .. } = &join.kind { Some(mark) } else { None };
    let outputs: Vec<Var> = left.outputs.iter().chain(&right.outputs).chain(mark).cloned().collect();
    let (kind, ordered, block_rows) = (join.kind.clone(), join.ordered, job.block_rows());
    let right_outputs = Outputs::new(job, parts.outputs, probe_rows);
    let probe = Arc::new(Probe {
        right_outputs,
        kind,
        ordered,
        block_rows,
        left,
        right,
        build,
        index,
        candidates,
        crosses,
        pair_test,
        membership,
        matched,
    });
    Ok(Built { probe, left_filters, outputs })
}

fn reads_shared_rows(plan: &Plan) -> bool {
    matches!(plan, Plan::Read { .. }) || plan.inputs().into_iter().any(reads_shared_rows)
}

fn yields_right_alone(kind: &JoinKind) -> bool {
    matches!(kind, JoinKind::Right | JoinKind::Full | JoinKind::RightSemi | JoinKind::RightAnti)
}

fn marks_left(kind: &JoinKind) -> bool {
    matches!(kind, JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. })
}

/// The rows that decide `x <comparison> ANY (values)` for every x: the extreme one, and a null if that can matter.
fn deciding_rows(values: &Column, comparison: Comparison, nulls_matter: bool) -> Result<Buf<u32>> {
    let descending = matches!(comparison, Comparison::Lt | Comparison::Le);
    let sorted = sorted_rows(&[OrderKey { column: values.clone(), descending, nulls_first: false }], values.len())?;
    let ends = [sorted[0], sorted[sorted.len() - 1]];
    Buf::copied(if nulls_matter && !values.is_valid(ends[1] as usize) { &ends } else { &ends[..1] })
}

/// Collects the columns, of which several may be the same.
async fn collect_once_each(job: &Job, stream: Stream<'_>, columns: Vec<Var>) -> Result<Batch> {
    let mut unique: Vec<Var> = Vec::new();
    let mut places = hashbrown::HashMap::new();
    let places: Vec<usize> = columns
        .into_iter()
        .map(|var| {
            *places.entry(var.id).or_insert_with(|| {
                unique.push(var);
                unique.len() - 1
            })
        })
        .collect();
    Ok(collect(job, stream.select(unique)).await?.select(&places))
}

fn code_text(column: &mut Column) -> Result<()> {
    if column.dtype().is_bytes() && column.dictionary().is_none() && !column.is_empty() {
        let mut interner = Interner::default();
        let codes = interner.intern(column.text())?;
        let dictionary = Dictionary::new(interner.values_from(0)?.with_dtype(column.dtype().clone()), true);
        *column = Column::coded(column.dtype().clone(), codes, dictionary)?.with_validity(column.validity().cloned());
    }
    Ok(())
}

/// Null keys match nothing, so they may repeat.
fn check_unique(index: &KeyIndex, keys: &[Column], side: &str) -> Result<()> {
    let (groups, mut next) = (index.groups.as_deref().unwrap_or_default(), 0);
    for (row, &group) in groups.iter().enumerate() {
        if group == next {
            next += 1;
        } else if keys.iter().all(|key| key.is_valid(row)) {
            let first = groups.iter().position(|&earlier| earlier == group).unwrap_or(0);
            bail!(
                BadInput,
                "the join's validate option needs unique keys on the {side}, but row {row} repeats the key of row {first}"
            );
        }
    }
    Ok(())
}

/// The build rows that come out on their own, once every probe row has been seen.
fn right_alone(job: &Job, probe: Arc<Probe>) -> Box<Morsels> {
    Morsels::ranges(job, probe.build.len, move |range| {
        let wanted = probe.kind == JoinKind::RightSemi;
        let flag_of = |row: usize| if probe.candidates.is_some() { row } else { probe.index.group_of(row) };
        let rows = set_rows(&Buf::collect(
            range.clone().map(|row| u8::from(probe.matched[flag_of(row)].load(Relaxed) == wanted)),
        )?)?;
        let left = probe.left.outputs.iter().map(|var| Column::nulls(&var.dtype, rows.len()));
        let right =
            probe.right.parts(&probe.build).outputs.iter().map(|column| take(&column.slice(range.clone()), &rows));
        Ok(Batch::new(left.chain(right).collect::<Result<_>>()?, rows.len()))
    })
}
