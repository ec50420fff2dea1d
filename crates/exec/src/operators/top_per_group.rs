//! The first rows of each group, which with one row and no order is `distinct`.
//!
//! Lanes drop the rows that cannot be among their group's best; the rest are partitioned, sorted and numbered.

use pilaster_compute::concat::concat_batches;
use pilaster_compute::groups::Grouper;
use pilaster_compute::order::{OrderKey, leading_words, sort_rows};
use pilaster_compute::select::{set_rows, take_batch};
use pilaster_data::{Batch, Buf, Column, DType, Result};
use pilaster_plan::{Expr, Plan, SortKey, Var};

use super::aggregate;
use super::partition::{HASH_PARTITIONS, Partitioner, Run, gather_partition};
use super::sort::{Order, sort};
use crate::lower::{Demand, Lowering, largest_source};
use crate::pipeline::{Morsels, Sink, Stream};
use crate::scheduler::Job;

pub struct Top<'a> {
    pub partition: &'a [Var],
    pub order: &'a [SortKey],
    pub limit: usize,
    pub row_number: Var,
    pub ordered: bool,
}

pub async fn distinct<'a>(
    lowering: &Lowering<'a>,
    input: &'a Plan,
    keys: &'a [Var],
    ordered: bool,
    demand: Demand,
) -> Result<Stream<'a>> {
    let keys_wanted = Demand::of(keys);
    if !ordered && !keys.is_empty() && demand.among(input).iter().all(|var| keys_wanted.wants(var)) {
        let keys: Vec<(Var, Expr)> = keys.iter().map(|key| (key.clone(), key.into())).collect();
        return aggregate::open(lowering, input, &keys, &[], false, demand).await;
    }
    // Only the rows that stay need sorting.
    let (input, order) = match input {
        Plan::Sort { input, keys, limit: None } => (&**input, &keys[..]),
        _ => (input, &[][..]),
    };
    let top = Top { partition: keys, order, limit: 1, row_number: Var::new("", DType::I64), ordered };
    open(lowering, input, top, order, demand).await
}

/// If they are to be ordered, the rows come by `result_order`, and then as they were in the input.
pub async fn open<'a>(
    lowering: &Lowering<'a>,
    input: &'a Plan,
    top: Top<'a>,
    result_order: &[SortKey],
    demand: Demand,
) -> Result<Stream<'a>> {
    let job = lowering.job;
    let inner = demand.and(top.partition.iter().chain(top.order.iter().map(|key| &key.var)));
    let partition = Demand::of(top.partition);
    let others: Vec<Var> = inner.among(input).into_iter().filter(|var| !partition.wants(var)).collect();
    let mut stream = lowering.open(input, inner).await?;
    let keys =
        if top.partition.is_empty() { vec![stream.compute(&Expr::boolean(true))?] } else { top.partition.to_vec() };
    let by_position = SortKey { var: Var::new("", DType::I64), descending: false, nulls_first: false };
    let stream = stream.select([&keys[..], &others].concat()).numbered(&by_position.var);
    let columns = [stream.columns(), &[top.row_number]].concat();
    // A key that is the same throughout a group would give no cutoff.
    let order = top.order.iter().filter(|key| !partition.wants(&key.var)).chain([&by_position]);
    let order = Order::new(&stream, &order.cloned().collect::<Vec<_>>());
    let ranker = Ranker {
        job: job.clone(),
        keys,
        order,
        limit: top.limit,
        expected_rows: largest_source(input) / job.threads(),
    };

    let mut lanes: Vec<Partitioner> = stream.run(job, &ranker).await?.into_iter().map(|lane| lane.survivors).collect();
    let morsels = if lanes.iter().all(|lane| lane.runs.is_empty()) {
        let blocks: Vec<Batch> = lanes.iter_mut().flat_map(Partitioner::take_pending).collect();
        Morsels::computed(blocks.len().min(1), move |_| ranker.first_rows(&concat_batches(&blocks)?))
    } else {
        lanes.iter_mut().try_for_each(Partitioner::flush)?;
        let runs: Vec<Run> = lanes.into_iter().flat_map(|lane| lane.runs).collect();
        Morsels::computed(HASH_PARTITIONS, move |partition| ranker.first_rows(&gather_partition(&runs, partition)?))
    };
    let stream = Stream::new(morsels, columns);
    if top.ordered { sort(job, stream, &[result_order, &[by_position]].concat(), usize::MAX).await } else { Ok(stream) }
}

struct Ranker {
    job: Job,
    /// The first columns of a block.
    keys: Vec<Var>,
    order: Order,
    limit: usize,
    expected_rows: usize,
}

/// For each group, the leading words of its best rows so far, best first.
struct Cutoffs {
    words: Buf<u64>,
    limit: usize,
}

impl Cutoffs {
    /// Past this many rows a group, keeping cutoffs costs more than sorting.
    const MAX_LIMIT: usize = 32;

    /// Takes the rows into account, and gives a mask of those that were within their group's cutoff.
    fn admit(&mut self, groups: &[u32], group_count: usize, words: &[u64]) -> Result<Buf<u8>> {
        self.words.resize(group_count * self.limit, u64::MAX)?;
        let mask = self.within(groups, words)?;
        for &row in set_rows(&mask)?.iter() {
            let mut word = words[row as usize];
            for best in &mut self.words[groups[row as usize] as usize * self.limit..][..self.limit] {
                (*best, word) = (word.min(*best), word.max(*best));
            }
        }
        Ok(mask)
    }

    fn within(&self, groups: &[u32], words: &[u64]) -> Result<Buf<u8>> {
        let cutoffs = &self.words[self.limit - 1..];
        Buf::collect(
            groups.iter().zip(words).map(|(&group, &word)| u8::from(word <= cutoffs[group as usize * self.limit])),
        )
    }
}

struct Lane {
    /// Given up when the groups outgrow the cache.
    pruning: Option<(Grouper, Cutoffs)>,
    survivors: Partitioner,
}

impl Ranker {
    fn grouper(&self) -> Grouper {
        Grouper::new(self.keys.iter().map(|key| key.dtype.clone()))
    }

    fn cutoffs(&self) -> Option<Cutoffs> {
        (1..=Cutoffs::MAX_LIMIT).contains(&self.limit).then(|| Cutoffs { words: Buf::default(), limit: self.limit })
    }

    /// The best rows of whole groups, with their numbers.
    fn first_rows(&self, rows: &Batch) -> Result<Batch> {
        if rows.len == 0 {
            return Ok(Batch::default());
        }
        let mut grouper = self.grouper();
        let groups = Column::new(DType::U32, grouper.assign(&rows.columns[..self.keys.len()])?);
        let mut candidates = match self.cutoffs() {
            Some(mut cutoffs) => {
                let words = leading_words(&self.order.first_key(rows))?;
                cutoffs.admit(groups.values(), grouper.len(), &words)?;
                set_rows(&cutoffs.within(groups.values(), &words)?)?
            }
            None => Buf::collect(0..rows.len as u32)?,
        };
        sort_rows(&[vec![OrderKey::ascending(groups.clone())], self.order.keys(rows)].concat(), &mut candidates)?;
        let groups = groups.values::<u32>();
        let (mut kept, mut numbers) = (Buf::default(), Buf::default());
        for group in candidates.chunk_by(|&a, &b| groups[a as usize] == groups[b as usize]) {
            for (number, &row) in (1_i64..).zip(group).take(self.limit) {
                kept.push(row)?;
                numbers.push(number)?;
            }
        }
        let mut best = take_batch(rows, &kept)?;
        best.columns.push(Column::new(DType::I64, numbers));
        Ok(best)
    }
}

/// The first row of each group that is not among the `known` ones.
pub fn first_seen(groups: &[u32], known: usize) -> Result<Buf<u32>> {
    let mut next = known as u32;
    set_rows(&Buf::collect(groups.iter().map(|&group| {
        let is_new = group == next;
        next += u32::from(is_new);
        u8::from(is_new)
    }))?)
}

impl Sink for Ranker {
    type Local = Lane;

    fn local(&self) -> Result<Lane> {
        let pruning =
            self.cutoffs().map(|cutoffs| (self.grouper().expecting(self.expected_rows.min(1 << 16)), cutoffs));
        Ok(Lane { pruning, survivors: Partitioner::new(&self.job, self.keys.len()) })
    }

    fn consume(&self, lane: &mut Lane, block: Batch, _: usize) -> Result<()> {
        const MAX_GROUPS: usize = 1 << 20;
        lane.pruning.take_if(|(grouper, _)| grouper.hashed() > MAX_GROUPS / 4 || grouper.len() > MAX_GROUPS);
        let Some((grouper, cutoffs)) = &mut lane.pruning else { return lane.survivors.push(block) };
        let known = grouper.len();
        let groups = grouper.assign(&block.columns[..self.keys.len()])?;
        let rows = if self.limit == 1 && self.order.0.len() == 1 {
            first_seen(&groups, known)?
        } else {
            set_rows(&cutoffs.admit(&groups, grouper.len(), &leading_words(&self.order.first_key(&block))?)?)?
        };
        if rows.is_empty() { Ok(()) } else { lane.survivors.push(take_batch(&block, &rows)?) }
    }
}
