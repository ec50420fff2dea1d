//! Numbers the distinct pairs of a group and a value of any type.

use pilaster_compute::groups::Grouper;
use pilaster_compute::order::counting_sort;
use pilaster_compute::select::take;
use pilaster_data::function::Groups;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{BLOCK_ROWS, Buf, Column, DType, Result, Span};

pub struct Pairs {
    grouper: Grouper,
    by_group: Option<ByGroup>,
}

/// Every pair, ordered by group.
pub struct ByGroup {
    pub numbers: Buf<u32>,
    pub values: Column,
    starts: Buf<u32>,
}

impl ByGroup {
    pub fn spans(&self, groups: &[u32]) -> Result<Buf<Span>> {
        Buf::collect(groups.iter().map(|&group| match self.starts.get(group as usize..group as usize + 2) {
            Some(&[start, end]) => Span { start, len: end - start },
            _ => Span::default(),
        }))
    }
}

impl Pairs {
    pub fn new(dtype: &DType) -> Pairs {
        Pairs { grouper: Grouper::new([DType::U32, dtype.clone()]), by_group: None }
    }

    pub fn len(&self) -> usize {
        self.grouper.len()
    }

    /// Each row's pair, numbered in the order first seen.
    pub fn number(&mut self, groups: Groups, values: &Column) -> Result<Buf<u32>> {
        self.by_group = None;
        let groups = match groups {
            Groups::One { group, len } => Buf::filled(len, group)?,
            Groups::Each(groups) => Buf::copied(groups)?,
        };
        number_rows(&mut self.grouper, &[Column::new(DType::U32, groups), values.clone()])
    }

    /// The group and the value of every pair, by number.
    pub fn all(&mut self) -> Result<Vec<Column>> {
        self.grouper.keys(&Buf::collect(0..self.len() as u32)?)
    }

    pub fn by_group(&mut self) -> Result<&ByGroup> {
        let by_group = match self.by_group.take() {
            Some(known) => known,
            None => {
                let pairs = self.all()?;
                let groups = pairs[0].values::<u32>();
                let (numbers, starts) =
                    counting_sort(groups, groups.iter().max().map_or(0, |&last| last as usize + 1))?;
                ByGroup { values: take(&pairs[1], &numbers)?, numbers, starts }
            }
        };
        Ok(self.by_group.insert(by_group))
    }
}

fn number_rows(grouper: &mut Grouper, keys: &[Column]) -> Result<Buf<u32>> {
    let len = keys[0].len();
    if len <= BLOCK_ROWS {
        return grouper.assign(keys);
    }
    let mut numbers = Buf::with_capacity(len)?;
    for start in (0..len).step_by(BLOCK_ROWS) {
        check_cancelled()?;
        let block: Vec<Column> = keys.iter().map(|key| key.slice(start..len.min(start + BLOCK_ROWS))).collect();
        numbers.extend_from_slice(&grouper.assign(&block)?)?;
    }
    Ok(numbers)
}

/// Each row's value as a number, and how many different ones there are.
pub fn number_values(values: &Column) -> Result<(Buf<u32>, usize)> {
    let mut grouper = Grouper::new([values.dtype().clone()]).expecting(values.len());
    Ok((number_rows(&mut grouper, std::slice::from_ref(values))?, grouper.len()))
}
