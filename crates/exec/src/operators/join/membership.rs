//! `value IN (subquery)` by hashing, with SQL's rule that a null on either side makes a miss unknown.

use pilaster_compute::groups::Finder;
use pilaster_compute::select::NO_ROW;
use pilaster_data::{Buf, Column, DType, Result};

use super::index::KeyIndex;
use crate::scheduler::Job;

pub struct Membership {
    /// Indexed by the join's keys and the value.
    values: KeyIndex,
    /// For each group of the join's keys, whether one of its values is null.
    has_null: Buf<bool>,
}

impl Membership {
    pub async fn new(
        job: &Job,
        index: &KeyIndex,
        keys: &[Column],
        values: &Column,
        mut nulls_match: Vec<bool>,
    ) -> Result<Membership> {
        let mut has_null = Buf::filled(index.group_count, false)?;
        for (row, _) in
            values.validity().into_iter().flat_map(|valid| valid.iter().enumerate()).filter(|(_, valid)| **valid == 0)
        {
            has_null[index.group_of(row)] = true;
        }
        nulls_match.push(false);
        let keys = [keys, std::slice::from_ref(values)].concat();
        Ok(Membership { values: KeyIndex::new(job, &keys, nulls_match, values.len()).await?, has_null })
    }

    /// The marks of probe rows that fall in these groups of the join's keys.
    pub fn marks(&self, groups: &[u32], keys: &[Column], values: &Column, finder: &mut Finder) -> Result<Column> {
        let found = self.values.find(&[keys, std::slice::from_ref(values)].concat(), values.len(), finder)?;
        let is_known = |row: usize| match self.has_null.get(groups[row] as usize) {
            Some(&has_null) => found[row] != NO_ROW || (!has_null && values.is_valid(row)),
            None => true,
        };
        let validity = Buf::collect((0..values.len()).map(|row| u8::from(is_known(row))))?;
        let marks = Buf::collect(found.iter().map(|&group| u8::from(group != NO_ROW)))?;
        Ok(Column::new(DType::Bool, marks).with_validity(validity.contains(&0).then(|| validity.into())))
    }
}
