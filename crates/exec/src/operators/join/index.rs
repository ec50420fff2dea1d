//! The build side, indexed so that each probe row finds its candidate rows.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pilaster_compute::groups::{Finder, Grouper};
use pilaster_compute::order::{OrderKey, counting_sort, leading_words, sorted_rows};
use pilaster_compute::select::{NO_ROW, gather};
use pilaster_data::function::Comparison;
use pilaster_data::{Buf, Column, Result, Span};

use crate::operators::spans::{Pairs, SpanCursor};
use crate::pipeline::Morsels;
use crate::scheduler::{Job, Progress};

/// Build rows by equal keys. With no keys, all rows are one group.
pub struct KeyIndex {
    grouper: Option<Grouper>,
    nulls_match: Vec<bool>,
    /// Each build row's group, unless they are unique.
    pub groups: Option<Buf<u32>>,
    pub group_count: usize,
}

impl KeyIndex {
    pub async fn new(job: &Job, keys: &[Column], nulls_match: Vec<bool>, len: usize) -> Result<KeyIndex> {
        if keys.is_empty() {
            let groups = (len > 1).then(|| Buf::filled(len, 0)).transpose()?;
            return Ok(KeyIndex { grouper: None, nulls_match, groups, group_count: len.min(1) });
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
        Ok(KeyIndex { group_count, grouper: Some(grouper), nulls_match, groups })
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
