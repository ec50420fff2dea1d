//! Aggregation. Each lane aggregates on its own for as long as its groups stay in cache; after that it partitions its
//! rows by key, and each partition is aggregated on its own.

pub mod halves;
mod sorted;
mod state;
mod tally;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use pilaster_data::{Batch, Buf, DType, Result, Scalar};
use pilaster_plan::{AggregateCall, Expr, Plan, SortKey, Var};

use super::partition::{HASH_PARTITIONS, Partitioner, Run, gather_partition, run_rows};
use super::sort::sort;
use crate::lower::{Demand, Lowering, largest_source};
use crate::pipeline::{Flow, Morsels, Sink, Stream};
use crate::program::widened;
use crate::scheduler::{Job, Progress};
use state::{Call, Form, GroupStates, Shape};

/// Partitioned rows that a lane holds before it folds them into the partitions' states.
const MAX_HELD_BYTES: usize = 160 << 20;
/// With more groups than this, an aggregate that keeps its rows is finished in parallel by partitioning them.
/// Few threads gain little by that, and wait for more.
const FEW_GROUPS: usize = 4;

pub async fn open<'a>(
    lowering: &Lowering<'a>,
    input: &'a Plan,
    keys: &[(Var, Expr)],
    aggregates: &[(Var, AggregateCall)],
    ordered: bool,
    demand: Demand,
) -> Result<Stream<'a>> {
    let job = lowering.job;
    let aggregates: Vec<&(Var, AggregateCall)> = aggregates.iter().filter(|(var, _)| demand.wants(var)).collect();
    let read = aggregates.iter().flat_map(|(_, call)| call.arguments.iter().chain(&call.filter));
    let mut inner =
        Demand::default().reading(keys.iter().map(|(_, key)| key).chain(read)).filtered_through(&demand, keys);
    inner.whole_runs_of = sorted::cutting_key(job, input, keys);
    let by_morsel = inner.whole_runs_of.is_some();
    let stream = lowering.open(input, inner).await?;
    let stream = if by_morsel {
        let (stream, shape) = with_arguments(stream, keys, &aggregates, None)?;
        let operator = sorted::ByMorsel { shape: Arc::new(shape), block_rows: job.block_rows() };
        stream.then(Arc::new(operator), outputs(keys, &aggregates))
    } else {
        aggregate(job, stream, keys, &aggregates, largest_source(input)).await?
    };
    if !ordered || keys.is_empty() {
        return Ok(stream);
    }
    let by_key = |(var, _): &(Var, Expr)| SortKey { var: var.clone(), descending: false, nulls_first: false };
    sort(job, stream, &keys.iter().map(by_key).collect::<Vec<_>>(), usize::MAX).await
}

/// The groups of about `rows` rows, in no order.
pub async fn aggregate<'a>(
    job: &Job,
    stream: Stream<'_>,
    keys: &[(Var, Expr)],
    aggregates: &[&(Var, AggregateCall)],
    rows: usize,
) -> Result<Stream<'a>> {
    let (stream, shape) = with_arguments(stream, keys, aggregates, None)?;
    let aggregation = Aggregation::new(job, shape, rows, stream.estimated_morsels());
    Ok(Stream::new(aggregation.run(stream).await?, outputs(keys, aggregates)))
}

fn outputs(keys: &[(Var, Expr)], aggregates: &[&(Var, AggregateCall)]) -> Vec<Var> {
    keys.iter().map(|(var, _)| var).chain(aggregates.iter().map(|(var, _)| var)).cloned().collect()
}

/// Makes the stream's blocks hold the keys and then everything that the aggregates read. Unless the rows come with
/// their `positions`, they are numbered as they pass.
fn with_arguments<'a>(
    mut stream: Stream<'a>,
    keys: &[(Var, Expr)],
    aggregates: &[&(Var, AggregateCall)],
    positions: Option<&Var>,
) -> Result<(Stream<'a>, Shape)> {
    // Each expression, and whether it may come as a narrow decimal.
    let mut wanted: Vec<(Expr, bool)> = keys.iter().map(|(_, key)| (key.clone(), false)).collect();
    let mut places: hashbrown::HashMap<(Expr, bool), usize> = wanted.iter().cloned().zip(0..).collect();
    let mut place = |expr: Expr, narrow: bool| {
        let narrow = narrow && expr.dtype().is_decimal();
        *places.entry((expr, narrow)).or_insert_with_key(|entry| {
            wanted.push(entry.clone());
            wanted.len() - 1
        })
    };
    let mut calls = Vec::new();
    for (_, AggregateCall { function, arguments, filter }) in aggregates {
        let guarded = |argument: &Expr| match filter {
            Some(filter) if argument.can_fail() => Expr::Case(vec![
                filter.clone(),
                argument.clone(),
                Expr::literal(argument.dtype().clone(), Scalar::Null),
            ]),
            _ => argument.clone(),
        };
        let arguments = arguments
            .iter()
            .take(function.reads)
            .map(|argument| place(guarded(argument), function.takes_narrow_decimals));
        let arguments = arguments.collect();
        calls.push(Call {
            function: function.clone(),
            arguments,
            filter: filter.clone().map(|filter| place(filter, false)),
        });
    }
    let given = positions.map(|positions| place(positions.into(), false));
    let columns = wanted.iter().map(|(expr, _)| stream.compute(expr)).collect::<Result<_>>()?;
    let mut stream = stream.select_narrow(columns, |index| wanted[index].1);
    let position = calls.iter().any(|call| call.function.ordered).then_some(given.unwrap_or(wanted.len()));
    if position.is_some() && given.is_none() {
        stream = stream.numbered(&Var::new("", DType::I64));
    }
    Ok((
        stream,
        Shape {
            keys: keys.iter().map(|(var, _)| var.dtype.clone()).collect(),
            calls,
            position,
            takes: Form::Values,
            gives: Form::Values,
        },
    ))
}

type Partitions = Arc<[Mutex<Option<GroupStates>>]>;

struct Aggregation {
    job: Job,
    shape: Arc<Shape>,
    expected_rows: usize,
    /// The group count above which a lane partitions because an aggregate keeps its rows.
    max_holistic_groups: usize,
    partitions: OnceLock<Partitions>,
}

struct Lane {
    states: GroupStates,
    partitioner: Option<Partitioner>,
    /// Runs that are being folded into the shared partitions, and how many of those are done.
    folding: (Vec<Run>, usize),
}

impl Aggregation {
    fn new(job: &Job, shape: Shape, source_rows: usize, morsels: usize) -> Aggregation {
        let keeps_rows = shape.calls.iter().any(|call| call.function.holistic) && morsels > 2 * job.threads();
        // Filters may leave few of the source's rows, so only a modest array is chosen on trust. Without aggregates a
        // group takes one byte, and a longer array still costs less than the scan.
        let trusted_rows = if shape.calls.is_empty() { (source_rows / 64).max(1 << 14) } else { 1 << 14 };
        Aggregation {
            job: job.clone(),
            shape: Arc::new(shape),
            expected_rows: source_rows.min(trusted_rows),
            max_holistic_groups: if keeps_rows { FEW_GROUPS.max(64 / job.threads()) } else { usize::MAX },
            partitions: OnceLock::new(),
        }
    }

    async fn run(self, stream: Stream<'_>) -> Result<Box<Morsels>> {
        let lanes = stream.run(&self.job, &self).await?;
        if lanes.iter().any(|lane| lane.partitioner.is_some()) {
            self.finish_partitions(lanes).await
        } else {
            self.finish_lanes(lanes).await
        }
    }

    fn partitions(&self) -> &Partitions {
        self.partitions.get_or_init(|| (0..HASH_PARTITIONS).map(|_| Mutex::new(None)).collect())
    }

    /// Merges the lanes' states in pairs until one is left, and finishes its groups as they are read.
    async fn finish_lanes(self, lanes: Vec<Lane>) -> Result<Box<Morsels>> {
        let piece = Morsels::rows_in_one(&self.job);
        let mut states: Vec<GroupStates> = lanes.into_iter().map(|lane| lane.states).collect();
        while states.len() > 1 {
            let sources = states.split_off(states.len().div_ceil(2));
            let mut pairs = Vec::new();
            for (target, source) in states.iter_mut().zip(sources) {
                pairs.push((target, source.groups()?, source, 0));
            }
            let merge_piece =
                |(target, groups, source, done): &mut (&mut GroupStates, Buf<u32>, GroupStates, usize)| {
                    let start = std::mem::replace(done, groups.len().min(*done + piece));
                    if start < *done {
                        target.merge(&source.export(&groups[start..*done])?)?;
                    }
                    Ok(if *done < groups.len() { Progress::More } else { Progress::Done })
                };
            self.job.run_lanes(&mut pairs, merge_piece).await?;
        }
        let groups = states[0].groups()?;
        let states = Mutex::new(states.remove(0));
        // States are only ever collected, which shares one piece but would copy several.
        if matches!(self.shape.gives, Form::States) && groups.len() <= 4 * piece {
            return Ok(Morsels::computed(groups.len().min(1), move |_| states.lock().give(&groups)));
        }
        Ok(Morsels::ranges(&self.job, groups.len(), move |range| states.lock().give(&groups[range])))
    }

    async fn finish_partitions(self, mut lanes: Vec<Lane>) -> Result<Box<Morsels>> {
        let (keys, piece) = (self.shape.keys.len(), run_rows(&self.job));
        let mut exports = Vec::new();
        for lane in &mut lanes {
            exports.push((lane.states.groups()?, lane, Vec::new()));
        }
        let export_piece = |(groups, lane, runs): &mut (Buf<u32>, &mut Lane, Vec<Run>)| {
            let Some(groups) = groups.chunks(piece).nth(runs.len()) else {
                return lane.partitioner.iter_mut().try_for_each(Partitioner::flush).map(|()| Progress::Done);
            };
            runs.push(Run::hashed(&lane.states.export(groups)?, keys)?);
            Ok(Progress::More)
        };
        self.job.run_lanes(&mut exports, export_piece).await?;
        let exported: Vec<Run> = exports.into_iter().flat_map(|(.., runs)| runs).collect();
        let runs: Vec<Run> = lanes.into_iter().filter_map(|lane| lane.partitioner).flat_map(|lane| lane.runs).collect();
        let (partitions, shape) = (self.partitions().clone(), self.shape);
        Ok(Morsels::computed(HASH_PARTITIONS, move |partition| {
            let mut states = partitions[partition].lock().take();
            fold(&shape, &mut states, &runs, partition, GroupStates::take)?;
            fold(&shape, &mut states, &exported, partition, GroupStates::merge)?;
            states.map_or(Ok(Batch::default()), |mut states| states.give(&states.groups()?))
        }))
    }
}

fn fold(
    shape: &Arc<Shape>,
    states: &mut Option<GroupStates>,
    runs: &[Run],
    partition: usize,
    add: fn(&mut GroupStates, &Batch) -> Result<()>,
) -> Result<()> {
    const PIECE_ROWS: usize = 8192;
    let rows = gather_partition(runs, partition)?;
    for start in (0..rows.len).step_by(PIECE_ROWS) {
        pilaster_data::memory::check_cancelled()?;
        let states = match states {
            Some(states) => states,
            None => states.insert(GroupStates::new(shape, 0)?),
        };
        add(states, &rows.slice(start..rows.len.min(start + PIECE_ROWS)))?;
    }
    Ok(())
}

impl Sink for Aggregation {
    type Local = Lane;

    fn local(&self) -> Result<Lane> {
        Ok(Lane {
            states: GroupStates::new(&self.shape, self.expected_rows)?,
            partitioner: None,
            folding: (Vec::new(), 0),
        })
    }

    fn consume(&self, lane: &mut Lane, block: Batch, _: usize) -> Result<()> {
        let Some(partitioner) = &mut lane.partitioner else {
            lane.states.take(&block)?;
            if lane.states.hashed() > 2 * run_rows(&self.job) || lane.states.size() > self.max_holistic_groups {
                lane.partitioner = Some(Partitioner::new(&self.job, self.shape.keys.len()));
            }
            return Ok(());
        };
        let columns = block.columns.into_iter().map(|column| Ok(widened(&column)?.unwrap_or(column)));
        partitioner.push(Batch::new(columns.collect::<Result<_>>()?, block.len))?;
        if partitioner.runs.last().is_some_and(|run| run.bytes() * partitioner.runs.len() > MAX_HELD_BYTES) {
            lane.folding = (std::mem::take(&mut partitioner.runs), 0);
        }
        Ok(())
    }

    fn flow(&self, lane: &mut Lane, _: Option<usize>) -> Result<Flow> {
        let (runs, done) = &mut lane.folding;
        if runs.is_empty() {
            return Ok(Flow::NeedsInput);
        }
        fold(&self.shape, &mut self.partitions()[*done].lock(), runs, *done, GroupStates::take)?;
        *done += 1;
        if *done == HASH_PARTITIONS {
            runs.clear();
        }
        Ok(Flow::Busy)
    }
}
