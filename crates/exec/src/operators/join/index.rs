//! The build side, indexed so that each probe row finds its candidate rows.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pilaster_compute::groups::{Finder, Grouper};
use pilaster_compute::hash::hash_rows;
use pilaster_compute::order::{OrderKey, counting_sort, leading_words, sorted_rows};
use pilaster_compute::select::{NO_ROW, decode, gather, present_rows, set_rows, take};
use pilaster_compute::simd::prefetch_text;
use pilaster_data::function::Comparison;
use pilaster_data::{Batch, Buf, Column, DType, Heap, Result, Span};
use pilaster_plan::Var;

use crate::operators::collect::collect;
use crate::operators::spans::{Pairs, SpanCursor};
use crate::pipeline::{Morsels, Stream};
use crate::scheduler::{Job, Progress};

/// Build rows by equal keys. With no keys, all rows are one group.
pub struct KeyIndex {
    grouper: Option<Grouper>,
    nulls_match: Vec<bool>,
    /// The one key, if it is unique text and `grouper` holds only its hashes.
    texts: Option<Column>,
    /// Each build row's group, unless they are unique.
    pub groups: Option<Buf<u32>>,
    pub group_count: usize,
}

impl KeyIndex {
    pub async fn new(job: &Job, keys: &[Column], nulls_match: Vec<bool>, len: usize) -> Result<KeyIndex> {
        // Many long texts are indexed by their hashes, in parallel and without a copy, provided that none repeats.
        if let [key] = keys
            && len > 2 * Morsels::rows_in_one(job).min(len)
            && key.validity().is_none()
            && matches!(key.heap(), Heap::Text(heap) if !heap.buffers.is_empty())
            && job.map(1, |_| starts_unique(key, job.block_rows())).await?[0]
        {
            let key_of_rows = key.clone();
            let hashes = Morsels::ranges(job, len, move |rows| {
                Ok(Batch::new(vec![hashes(&key_of_rows.slice(rows.clone()))?], rows.len()))
            });
            let hashes = collect(job, Stream::new(hashes, vec![Var::new("", DType::I64)])).await?;
            let index = KeyIndex::of_values(job, &hashes.columns, nulls_match.clone(), len).await?;
            if index.is_unique() {
                return Ok(KeyIndex { texts: Some(key.clone()), ..index });
            }
        }
        KeyIndex::of_values(job, keys, nulls_match, len).await
    }

    async fn of_values(job: &Job, keys: &[Column], nulls_match: Vec<bool>, len: usize) -> Result<KeyIndex> {
        if keys.is_empty() {
            let groups = (len > 1).then(|| Buf::filled(len, 0)).transpose()?;
            return Ok(KeyIndex { grouper: None, nulls_match, texts: None, groups, group_count: len.min(1) });
        }
        let piece = (Morsels::rows_in_one(job) / 2).min(len).max(1);
        let keys_from =
            |start: usize| keys.iter().map(|key| key.slice(start..len.min(start + piece))).collect::<Vec<_>>();
        let begin = |_| {
            // Probing costs far more than building, so even a sparse array is worth filling.
            let mut grouper =
                Grouper::new(keys.iter().map(|key| key.dtype().clone())).expecting(len.max(len.min(1 << 10) * 16));
            grouper.prepare(keys)?;
            Ok((grouper.assign(&keys_from(0))?, grouper))
        };
        let mut lanes = job.map(1, begin).await?;
        let (_, grouper) = &mut lanes[0];
        if job.threads() > 1
            && grouper.len() == piece
            && len > 4 * piece
            && let Some(unique) = grouper.unique(len)?
        {
            let repeats = AtomicBool::new(false);
            let insert = |index: usize| {
                let start = (index + 1) * piece;
                if !repeats.load(Relaxed) && !unique.insert(&keys_from(start), start)? {
                    repeats.store(true, Relaxed);
                }
                Ok(())
            };
            job.map(len.div_ceil(piece) - 1, insert).await?;
            if !repeats.into_inner() {
                return Ok(KeyIndex {
                    grouper: lanes.pop().map(|lane| lane.1),
                    nulls_match,
                    texts: None,
                    groups: None,
                    group_count: len,
                });
            }
            lanes.clear();
            lanes = job.map(1, begin).await?;
        }
        lanes[0].0.reserve(len - piece.min(len))?;
        job.run_lanes(&mut lanes, |(groups, grouper)| {
            groups.extend_from_slice(&grouper.assign(&keys_from(groups.len()))?)?;
            if groups.len() < len { Ok(Progress::More) } else { grouper.seal().map(|()| Progress::Done) }
        })
        .await?;
        let (groups, grouper) = lanes.remove(0);
        let (group_count, groups) = (grouper.len(), Some(groups).filter(|_| grouper.len() < len));
        Ok(KeyIndex { group_count, grouper: Some(grouper), nulls_match, texts: None, groups })
    }

    pub fn group_of(&self, row: usize) -> usize {
        self.groups.as_ref().map_or(row, |groups| groups[row] as usize)
    }

    /// Whether every build row is a group of its own, whose number is then the row's.
    pub fn is_unique(&self) -> bool {
        self.groups.is_none()
    }

    /// Each probe row's group, or [`NO_ROW`].
    pub fn find(&self, keys: &[Column], len: usize, finder: &mut Finder) -> Result<Buf<u32>> {
        let Some(grouper) = &self.grouper else {
            return Buf::filled(len, if self.group_count == 0 { NO_ROW } else { 0 });
        };
        if let Some(texts) = &self.texts {
            return confirmed(grouper.find(&[hashes(&keys[0])?], finder)?, &keys[0], texts);
        }
        let mut groups = grouper.find(keys, finder)?;
        for validity in
            keys.iter().zip(&self.nulls_match).filter(|(_, matches)| !**matches).filter_map(|(key, _)| key.validity())
        {
            groups
                .iter_mut()
                .zip(validity.iter())
                .for_each(|(group, &valid)| *group |= u32::from(valid).wrapping_sub(1));
        }
        Ok(groups)
    }
}

fn hashes(key: &Column) -> Result<Column> {
    Ok(Column::new(DType::I64, hash_rows(std::slice::from_ref(key))?))
}

fn starts_unique(key: &Column, rows: usize) -> Result<bool> {
    let mut grouper = Grouper::new([DType::I64]);
    Ok(grouper.assign(&[hashes(&key.slice(0..rows))?])?.len() == grouper.len())
}

/// Strikes out the build rows whose text only hashes like the probe row's.
fn confirmed(mut found: Buf<u32>, key: &Column, texts: &Column) -> Result<Buf<u32>> {
    let rows = set_rows(&present_rows(&found)?)?;
    let (ours, theirs) = (decode(&take(key, &rows)?)?, take(texts, &gather(&found, &rows)?)?);
    let (our_text, their_text) = (ours.text(), theirs.text());
    for (at, &row) in rows.iter().enumerate() {
        prefetch_text(&their_text, at);
        if !ours.is_valid(at) || !our_text.equal(at, &their_text, at) {
            found[row as usize] = NO_ROW;
        }
    }
    Ok(found)
}

/// Build rows laid out so that the candidates of any probe row are one span of them.
pub struct Candidates {
    rows: Buf<u32>,
    lookup: Lookup,
}

enum Lookup {
    /// Where each group starts.
    Groups(Buf<u32>),
    /// For each inequality, a rising envelope of its build values: their greatest so far if the build value must be
    /// the greater, or else their least from there on.
    Envelopes(Vec<(bool, Buf<u64>)>),
}

impl Candidates {
    pub fn by_group(index: &KeyIndex) -> Result<Candidates> {
        let count = index.group_count as u32;
        let (rows, starts) = match &index.groups {
            Some(groups) => counting_sort(groups, index.group_count)?,
            None => (Buf::collect(0..count)?, Buf::collect(0..count + 1)?),
        };
        Ok(Candidates { rows, lookup: Lookup::Groups(starts) })
    }

    /// For a join on inequalities alone, each of the form `probe value <comparison> build value`.
    pub fn by_range(bounds: &[(Comparison, Column)]) -> Result<Candidates> {
        let rows = sorted_rows(&[OrderKey::ascending(bounds[0].1.clone())], bounds[0].1.len())?;
        let envelope = |(comparison, values): &(Comparison, Column)| {
            let build_is_greater = matches!(comparison, Comparison::Lt | Comparison::Le);
            // A null matches nothing, so it is put where it widens no envelope.
            let key = OrderKey { column: values.clone(), descending: false, nulls_first: build_is_greater };
            let mut words = gather(&leading_words(&key)?, &rows)?;
            match build_is_greater {
                true => (1..words.len()).for_each(|at| words[at] = words[at].max(words[at - 1])),
                false => (1..words.len()).rev().for_each(|at| words[at - 1] = words[at - 1].min(words[at])),
            }
            Ok((build_is_greater, words))
        };
        let envelopes = bounds.iter().map(envelope).collect::<Result<_>>()?;
        Ok(Candidates { rows, lookup: Lookup::Envelopes(envelopes) })
    }

    /// Turns the places that `cursor` has listed into build rows. `sorted` is given if each probe row's must come in
    /// the build side's order, and keeps those of a row that is partly listed.
    pub fn rows_at(&self, pairs: &Pairs, cursor: &SpanCursor, sorted: Option<&mut Buf<u32>>) -> Result<Buf<u32>> {
        let (Some(sorted), Lookup::Envelopes(_)) = (sorted, &self.lookup) else {
            return gather(&self.rows, &pairs.right);
        };
        let mut rows = Buf::with_capacity(pairs.right.len())?;
        for run in pairs.left.chunk_by(u32::eq) {
            let span = cursor.span(run[0]);
            let listed = (pairs.right[rows.len()] - span.start) as usize;
            if listed == 0 {
                sorted.clear();
                sorted.extend_from_slice(&self.rows[span.range()])?;
                sorted.sort_unstable();
            }
            rows.extend_from_slice(&sorted[listed..][..run.len()])?;
        }
        Ok(rows)
    }

    /// Each probe row's span, from its group or from its values in the inequalities.
    pub fn spans(&self, groups: &[u32], bounds: &[Column]) -> Result<Buf<Span>> {
        let envelopes = match &self.lookup {
            Lookup::Groups(starts) => {
                // `NO_ROW` gathers the last of both, which is an empty span.
                let (firsts, ends) = (gather(starts, groups)?, gather(&starts[1.min(starts.len() - 1)..], groups)?);
                return Buf::collect(
                    firsts.iter().zip(ends.iter()).map(|(&start, &end)| Span { start, len: end - start }),
                );
            }
            Lookup::Envelopes(envelopes) => envelopes,
        };
        let mut ranges = Buf::filled(groups.len(), (0, self.rows.len()))?;
        for ((build_is_greater, envelope), values) in envelopes.iter().zip(bounds) {
            let words =
                leading_words(&OrderKey { column: values.clone(), descending: false, nulls_first: !build_is_greater })?;
            for ((start, end), &word) in ranges.iter_mut().zip(words.iter()) {
                match build_is_greater {
                    true => *start = envelope.partition_point(|&greatest| greatest < word).max(*start),
                    false => *end = envelope.partition_point(|&least| least <= word).min(*end),
                }
            }
        }
        Buf::collect(
            ranges.iter().map(|&(start, end)| Span { start: start as u32, len: end.saturating_sub(start) as u32 }),
        )
    }
}
