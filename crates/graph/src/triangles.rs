//! Joins three relations whose keys form a cycle, by intersecting lists.
//!
//! A row of the first relation names a list of rows in each of the others, and those lists match where they share the
//! third key. The longer list is marked in a bitmap, once for all the rows that name it, and the shorter one is scanned.
//! So n rows take at most n^1.5 steps, however skewed they are.

use std::ops::Range;

use pilaster_compute::select::NO_ROW;
use pilaster_data::{Buf, Column, Result, Table};

use crate::bits::Bits;
use crate::numbering::Numbering;
use crate::pieces::{PIECE, Scheduler, each};
use crate::{Adjacency, Direction};

/// Items that a scan passes before it returns.
const STEPS: usize = 1 << 17;

pub struct Triangles {
    /// The second relation's lists and then the third's. Their rows are numbered on from one to the other.
    lists: Adjacency,
    second_rows: u32,
    /// For each list, the first relation's rows in which it is the longer one, each with the shorter.
    probes: Adjacency,
    shared_keys: usize,
}

impl Triangles {
    /// Each corner has the keys of one relation, and those that they must equal in the next.
    pub async fn new(scheduler: &dyn Scheduler, corners: [[&[Column]; 2]; 3]) -> Result<Triangles> {
        let [first_rows, second_rows, third_rows] = corners.map(|[own, _]| own[0].len());
        Table::check_size(second_rows + third_rows + 1, 0)?;
        let buffers = |len| Ok::<_, pilaster_data::Error>([Buf::<u32>::for_overwrite(len)?, Buf::for_overwrite(len)?]);
        let ([mut owners, mut items], [mut longer, mut shorter]) =
            (buffers(second_rows + third_rows)?, buffers(first_rows)?);

        let seconds = Numbering::new(scheduler, corners[0][1], &mut owners[..second_rows]).await?;
        seconds.find(scheduler, corners[0][0], &mut longer, &|_| ()).await?;
        let thirds = Numbering::new(scheduler, corners[2][0], &mut owners[second_rows..]).await?;
        let (offset, count) = (seconds.len() as u32, seconds.len() + thirds.len());
        let follow_on = |lists: &mut [u32]| lists.iter_mut().for_each(|list| *list = list.saturating_add(offset));
        follow_on(&mut owners[second_rows..]);
        thirds.find(scheduler, corners[2][1], &mut shorter, &follow_on).await?;
        let shared = Numbering::new(scheduler, corners[1][0], &mut items[..second_rows]).await?;
        shared.find(scheduler, corners[1][1], &mut items[second_rows..], &|_| ()).await?;
        let lists = Adjacency::new(scheduler, count, [&owners, &items], Direction::Out).await?;
        drop((owners, items));

        // A byte's worth of each length stays in cache, and tells the shorter list nearly enough.
        let sizes = Buf::collect((0..count).map(|list| size_class(lists.slots(list).len())))?;
        let pieces: Vec<_> = longer.chunks_mut(PIECE).zip(shorter.chunks_mut(PIECE)).collect();
        each(scheduler, pieces, |_, (longer, shorter)| {
            let size = |list: u32| sizes.get(list as usize).copied().unwrap_or(0);
            for (a, b) in longer.iter_mut().zip(shorter) {
                let (first, second) = (size(*a), size(*b));
                (*a, *b) = std::hint::select_unpredictable(first < second, (*b, *a), (*a, *b));
                *b |= u32::from(first.min(second) > 0).wrapping_sub(1);
            }
            Ok(())
        })
        .await?;
        let probes = Adjacency::new(scheduler, count, [&longer, &shorter], Direction::Out).await?;
        Ok(Triangles { lists, second_rows: second_rows as u32, probes, shared_keys: shared.len() })
    }

    /// The work is numbered from 0 to this, and any range of it can be scanned on its own.
    pub fn probes(&self) -> usize {
        self.probes.edges.len()
    }
}

/// Rises with the length, in steps of an eighth at most. Only 0 gives 0.
fn size_class(len: usize) -> u8 {
    if len == 0 { 0 } else { (((len as f32).to_bits() >> 20) - (1_f32.to_bits() >> 20)).min(254) as u8 + 1 }
}

/// One thread's way through ranges of the probes.
pub struct TriangleScan<'t> {
    triangles: &'t Triangles,
    probes: Range<usize>,
    /// The marked list's slots and keys, and the probes that name it.
    marked_slots: Range<usize>,
    marked: Bits,
    marked_probes: Range<usize>,
    /// For each marked key its last position in the list, and for each position the one before with the same key.
    last: Buf<u32>,
    earlier: Buf<u32>,
    /// What is left of the shorter list, and the next position that matches the slot before it.
    unscanned: Range<usize>,
    matching: u32,
}

impl<'t> TriangleScan<'t> {
    pub fn new(triangles: &'t Triangles) -> Result<TriangleScan<'t>> {
        Ok(TriangleScan {
            triangles,
            probes: 0..0,
            marked_slots: 0..0,
            marked: Bits::new(triangles.shared_keys)?,
            marked_probes: 0..0,
            last: Buf::for_overwrite(triangles.shared_keys)?,
            earlier: Buf::default(),
            unscanned: 0..0,
            matching: NO_ROW,
        })
    }

    /// The previous range must be done.
    pub fn begin(&mut self, probes: Range<usize>) {
        self.probes = probes;
    }

    pub fn is_done(&self) -> bool {
        self.probes.is_empty() && self.unscanned.is_empty() && self.matching == NO_ROW
    }

    /// Marks the list that a probe belongs to, looking for it from `list` on, and gives it.
    fn mark(&mut self, probe: usize, mut list: usize) -> Result<usize> {
        let Triangles { lists, probes, .. } = self.triangles;
        lists.neighbours[self.marked_slots.clone()].iter().for_each(|&key| self.marked.remove(key));
        while probes.slots(list).end <= probe {
            list += 1;
        }
        (self.marked_slots, self.marked_probes) = (lists.slots(list), probes.slots(list));
        self.earlier.resize_for_overwrite(self.marked_slots.len())?;
        for (position, (&key, earlier)) in
            (0..).zip(lists.neighbours[self.marked_slots.clone()].iter().zip(&mut *self.earlier))
        {
            *earlier = if self.marked.insert(key) { NO_ROW } else { self.last[key as usize] };
            self.last[key as usize] = position;
        }
        Ok(list)
    }

    /// The next matches, as rows of the three relations. There are at most `most`, and may be none.
    pub fn resume(&mut self, most: usize) -> Result<[Buf<u32>; 3]> {
        let Triangles { lists, probes, second_rows, .. } = self.triangles;
        let (mut rows, mut steps): ([Buf<u32>; 3], usize) = Default::default();
        let mut list = probes.offsets.partition_point(|&offset| offset as usize <= self.probes.start) - 1;
        while rows[0].len() < most && steps < STEPS {
            if self.matching != NO_ROW {
                let scanned = lists.edges[self.unscanned.start - 1];
                let marked = lists.edges[self.marked_slots.start + self.matching as usize];
                rows[0].push(probes.edges[self.probes.start - 1])?;
                rows[1].push(scanned.min(marked))?;
                rows[2].push(scanned.max(marked) - second_rows)?;
                self.matching = self.earlier[self.matching as usize];
                continue;
            }
            let keys = &lists.neighbours[self.unscanned.clone()];
            if let Some(at) = self.marked.first_of(keys) {
                (self.unscanned.start, self.matching) = (self.unscanned.start + at + 1, self.last[keys[at] as usize]);
                continue;
            }
            self.unscanned = 0..0;
            let Some(probe) = self.probes.next() else { break };
            if !self.marked_probes.contains(&probe) {
                list = self.mark(probe, list)?;
                steps += self.marked_slots.len();
            }
            lists.fetch_ahead(&probes.neighbours[probe..]);
            self.unscanned = lists.slots(probes.neighbours[probe] as usize);
            steps += self.unscanned.len();
        }
        Ok(rows)
    }
}
