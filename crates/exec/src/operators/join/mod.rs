//! Joins. The right side is collected and indexed, and the left side streams past it.

mod index;
mod key_filter;
mod membership;
pub mod pairs;
mod probe;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pilaster_compute::labels::Interner;
use pilaster_compute::select::{set_rows, take};
use pilaster_data::function::Comparison;
use pilaster_data::{Batch, Buf, Column, Dictionary, Result, bail};
use pilaster_plan::{Expr, Join, JoinKind, Plan, Var};

use super::collect::collect;
use crate::lower::{Demand, Lowering, largest_source};
use crate::pipeline::{Morsels, Stream};
use crate::scheduler::Job;
use index::{Candidates, KeyIndex};
pub use key_filter::KeyFilter;
use membership::Membership;
use pairs::PairTest;
use probe::Probe;

/// Text in a build side of at most this many rows is dictionary-coded, so that matches copy codes rather than views.
const CODED_BUILD_ROWS: usize = 1 << 16;

/// What the join reads from one side: its blocks hold these expressions, in this order.
#[derive(Default)]
struct Side {
    keys: Vec<Expr>,
    /// This side's operand of each inequality, or of the equality that a mark tests.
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

pub async fn open<'a>(lowering: &Lowering<'a>, join: &'a Join, demand: Demand) -> Result<Stream<'a>> {
    let job = lowering.job;
    let Analysis { left, right, inequalities, test } = analyse(join, &demand);
    let (mut left_filters, right_filters) = inherited_filters(join, &demand);
    let (stream, columns) = right.open(lowering, &join.right, right_filters).await?;
    let mut build = collect_once_each(job, stream, columns).await?;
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
    if drops_unmatched_left && !join.unique_left && build.len * 2 < probe_rows && probe_rows > job.block_rows() {
        for (key, column) in join.keys.iter().zip(parts.keys).filter(|(key, _)| !key.nulls_match) {
            if let Some(var) = key.left.as_column() {
                left_filters.extend(KeyFilter::new(column)?.map(|filter| (var.clone(), Arc::new(filter))));
            }
        }
    }
    let (stream, columns) = left.open(lowering, &join.left, left_filters).await?;
    let mut stream = stream.select(columns.clone());
    if join.unique_left {
        let rows = collect(job, stream).await?;
        let keys = left.parts(&rows).keys;
        check_unique(&KeyIndex::new(job, keys, nulls_match.clone(), rows.len).await?, keys, "left")?;
        stream = Stream::new(Morsels::of(job, rows), columns);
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
    let candidates = if !inequalities.is_empty() {
        Some(Candidates::by_range(&inequalities.into_iter().zip(parts.operands.iter().cloned()).collect::<Vec<_>>())?)
    } else if pair_test.is_some() || (lists_matches && !index.is_unique()) {
        Some(Candidates::by_group(&index)?)
    } else {
        None
    };
    let yields_right_alone =
        matches!(join.kind, JoinKind::Right | JoinKind::Full | JoinKind::RightSemi | JoinKind::RightAnti);
    let matched = Buf::collect((0..if yields_right_alone { build.len } else { 0 }).map(|_| AtomicBool::new(false)))?;

    let mark = if let JoinKind::Mark { mark, .. } = &join.kind { Some(mark) } else { None };
    let outputs: Vec<Var> = left.outputs.iter().chain(&right.outputs).chain(mark).cloned().collect();
    let (kind, ordered, block_rows) = (join.kind.clone(), join.ordered, job.block_rows());
    let probe = Arc::new(Probe {
        kind,
        ordered,
        block_rows,
        left,
        right,
        build,
        index,
        candidates,
        pair_test,
        membership,
        matched,
    });
    let stream = stream.then(probe.clone(), outputs.clone());
    Ok(if yields_right_alone { stream.chain(Stream::new(right_alone(job, probe), outputs)) } else { stream })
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

struct Analysis<'a> {
    left: Side,
    right: Side,
    /// How each left operand compares with its right one.
    inequalities: Vec<Comparison>,
    /// A mark's test, unless it is an equality that can be hashed.
    test: Option<&'a Expr>,
}

fn analyse<'a>(join: &'a Join, demand: &Demand) -> Analysis<'a> {
    let (on_left, on_right) = (Demand::of(&join.left.output()), Demand::of(&join.right.output()));
    let reads_only = |expr: &Expr, side: &Demand| {
        let (mut inside, mut outside) = (false, false);
        expr.for_each_var(&mut |var| if side.wants(var) { inside = true } else { outside = true });
        inside && !outside
    };
    let across = |term: &'a Expr| {
        let (comparison, a, b) = term.as_comparison().filter(|(_, a, b)| a.dtype() == b.dtype())?;
        let forward = reads_only(a, &on_left) && reads_only(b, &on_right);
        let backward = reads_only(b, &on_left) && reads_only(a, &on_right);
        (forward || backward).then(|| if forward { (comparison, a, b) } else { (comparison.flipped(), b, a) })
    };
    let mut test = if let JoinKind::Mark { test, .. } = &join.kind { test.as_ref() } else { None };
    let equality = test
        .filter(|_| join.condition.is_none())
        .and_then(across)
        .filter(|(comparison, ..)| *comparison == Comparison::Eq);
    test.take_if(|_| equality.is_some());
    let terms = join
        .condition
        .iter()
        .filter(|_| join.keys.is_empty())
        .flat_map(Expr::conjuncts)
        .filter(|term| !term.can_fail());
    let is_inequality = |comparison: Comparison| {
        matches!(comparison, Comparison::Lt | Comparison::Le | Comparison::Gt | Comparison::Ge)
    };
    let inequalities: Vec<_> = terms.filter_map(across).filter(|&(comparison, ..)| is_inequality(comparison)).collect();
    let (left_operands, right_operands) =
        inequalities.iter().chain(&equality).map(|&(_, left, right)| (left.clone(), right.clone())).unzip();
    let (left_keys, right_keys) = join.keys.iter().map(|key| (key.left.clone(), key.right.clone())).unzip();
    let tested = Demand::default().reading(join.condition.iter().chain(test));
    let side = |plan: &Plan, keys, operands, comes_out: bool| Side {
        keys,
        operands,
        tested: tested.among(plan),
        outputs: if comes_out { demand.among(plan) } else { Vec::new() },
    };
    Analysis {
        left: side(
            &join.left,
            left_keys,
            left_operands,
            !matches!(join.kind, JoinKind::RightSemi | JoinKind::RightAnti),
        ),
        right: side(
            &join.right,
            right_keys,
            right_operands,
            !matches!(join.kind, JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. }),
        ),
        inequalities: inequalities.into_iter().map(|(comparison, ..)| comparison).collect(),
        test,
    }
}

type KeyFilters = Vec<(Var, Arc<KeyFilter>)>;

/// The filters of joins above that each side may apply. One on a key applies to the key that it equals as well.
fn inherited_filters(join: &Join, demand: &Demand) -> (KeyFilters, KeyFilters) {
    let (mut left, mut right) = (Vec::new(), Vec::new());
    if join.unique_left || join.unique_right || join.kind == JoinKind::Full || demand.key_filters.is_empty() {
        return (left, right);
    }
    let from_left = !matches!(join.kind, JoinKind::Right | JoinKind::RightSemi | JoinKind::RightAnti);
    let from_right = !from_left || join.kind == JoinKind::Inner;
    let (left_columns, right_columns) = (join.left.output(), join.right.output());
    let pairs = || join.keys.iter().filter_map(|key| Some((key.left.as_column()?, key.right.as_column()?)));
    for (var, filter) in &demand.key_filters {
        if from_left && left_columns.contains(var) {
            left.push((var.clone(), filter.clone()));
            right.extend(pairs().filter(|(key, _)| *key == var).map(|(_, other)| (other.clone(), filter.clone())));
        } else if from_right && right_columns.contains(var) {
            right.push((var.clone(), filter.clone()));
        }
    }
    (left, right)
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
    let mut next = 0;
    for (row, &group) in index.groups.iter().enumerate() {
        if group == next {
            next += 1;
        } else if keys.iter().all(|key| key.is_valid(row)) {
            let first = index.groups.iter().position(|&earlier| earlier == group).unwrap_or(0);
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
        let flag_of = |row: usize| if probe.candidates.is_some() { row } else { probe.index.groups[row] as usize };
        let rows = set_rows(&Buf::collect(
            range.clone().map(|row| u8::from(probe.matched[flag_of(row)].load(Relaxed) == wanted)),
        )?)?;
        let left = probe.left.outputs.iter().map(|var| Column::nulls(&var.dtype, rows.len()));
        let right =
            probe.right.parts(&probe.build).outputs.iter().map(|column| take(&column.slice(range.clone()), &rows));
        Ok(Batch::new(left.chain(right).collect::<Result<_>>()?, rows.len()))
    })
}
