//! Numbers the distinct keys of any number and type of columns. Nulls are equal, as are NaNs, and -0 is 0.
//!
//! Each key is split into integer parts, which are packed into words by the ranges seen so far. A narrow packed key
//! indexes an array and a wide one is hashed. A block that falls outside the ranges repacks the known keys, so no
//! statistics are needed, and none can mislead.

mod layout;
mod parts;
mod table;
mod unique;

use pilaster_data::{Buf, Column, DType, Result};

use crate::select::{NO_ROW, gather};
use crate::simd::vectorized;
use layout::Layout;
use parts::{KeyCoder, Part, Remaps};
use table::KeyTable;
pub use unique::UniqueKeys;

/// An array indexed by key may have this many slots for each row that is expected...
const SLOTS_PER_ROW: usize = 16;
/// ...and this many in all.
const MAX_DOMAIN: usize = 1 << 24;

/// Group `old[i]` is now group `new[i]`.
pub struct Renumbering {
    pub old: Buf<u32>,
    pub new: Buf<u32>,
}

/// What one thread remembers between calls of [`Grouper::find`].
#[derive(Default)]
pub struct Finder(Vec<Remaps>);

pub struct Grouper {
    keys: Vec<(DType, KeyCoder)>,
    layout: Layout,
    /// `None` while a packed key is its own group number.
    table: Option<KeyTable>,
    rows_seen: usize,
    rows_expected: usize,
}

impl Grouper {
    /// A grouper for at least one key.
    pub fn new(types: impl IntoIterator<Item = DType>) -> Grouper {
        let keys = types.into_iter().map(|dtype| (dtype.clone(), KeyCoder::new(&dtype))).collect();
        Grouper { keys, layout: Layout::default(), table: Some(KeyTable::default()), rows_seen: 0, rows_expected: 0 }
    }

    /// Tells how many rows will come, so that a wide array can be chosen from the start.
    pub fn expecting(mut self, rows: usize) -> Grouper {
        self.rows_expected = rows;
        self
    }

    /// One more than the highest group number. After [`Grouper::assign`], it is the number of groups.
    pub fn len(&self) -> usize {
        self.table.as_ref().map_or_else(|| self.layout.domain().unwrap_or(0), KeyTable::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many entries the largest hash table has.
    pub fn hashed(&self) -> usize {
        let groups = self.table.as_ref().filter(|table| !table.is_direct()).map_or(0, KeyTable::len);
        self.keys.iter().map(|(_, coder)| coder.hashed()).fold(groups, usize::max)
    }

    /// Each row's group, numbered from 0 in the order first seen.
    pub fn assign(&mut self, keys: &[Column]) -> Result<Buf<u32>> {
        Ok(self.assign_with(keys, None)?.0)
    }

    /// Each row's group, where a narrow key is its own number and many numbers may go unused. That saves a lookup, but
    /// numbers can change: then `in_use` is asked for the current ones, and the result says what became of them.
    pub fn assign_sparse(
        &mut self,
        keys: &[Column],
        in_use: &dyn Fn() -> Result<Buf<u32>>,
    ) -> Result<(Buf<u32>, Option<Renumbering>)> {
        self.assign_with(keys, Some(in_use))
    }

    /// Sizes the packing for these keys before they are assigned in blocks, so that none is repacked.
    pub fn prepare(&mut self, keys: &[Column]) -> Result<()> {
        let cheap = |(key, (_, coder)): (&Column, &(DType, KeyCoder))| {
            matches!(coder, KeyCoder::Integer | KeyCoder::Float)
                || key.dictionary().is_some_and(|dictionary| dictionary.distinct)
        };
        if self.is_empty() && keys.iter().zip(&self.keys).all(cheap) {
            let parts = self.learn(keys)?;
            self.repack(self.layout.widened(&parts), None)?;
        }
        self.table
            .iter_mut()
            .filter(|table| table.len() == 0)
            .try_for_each(|table| table.reserve(keys[0].len().min(1 << 20)))
    }

    fn learn(&mut self, keys: &[Column]) -> Result<Vec<Part>> {
        let mut parts = Vec::with_capacity(keys.len() * 2);
        self.keys.iter_mut().zip(keys).try_for_each(|((_, coder), key)| coder.learn(key, &mut parts))?;
        Ok(parts)
    }

    fn assign_with(
        &mut self,
        keys: &[Column],
        in_use: Option<&dyn Fn() -> Result<Buf<u32>>>,
    ) -> Result<(Buf<u32>, Option<Renumbering>)> {
        let len = keys[0].len();
        if len == 0 {
            return Ok((Buf::default(), None));
        }
        self.rows_seen += len;
        let parts = self.learn(keys)?;
        let hashing_needlessly =
            self.table.as_ref().is_some_and(|table| !table.is_direct()) && self.indexable(&self.layout).is_some();
        if self.layout.words() > 0
            && !hashing_needlessly
            && let Some(groups) = self.number(&parts, len)?
        {
            return Ok((groups, None));
        }
        // JavaScript may be writing to the keys, so what is measured and then packed is a copy.
        let parts: Vec<Part> = parts.into_iter().map(Part::snapshot).collect::<Result<_>>()?;
        let renumbering = self.repack(self.layout.widened(&parts), in_use)?;
        Ok((self.number(&parts, len)?.expect("the layout was widened for these keys"), renumbering))
    }

    fn indexable(&self, layout: &Layout) -> Option<usize> {
        let allowed = self.rows_seen.max(self.rows_expected).saturating_mul(SLOTS_PER_ROW).clamp(256, MAX_DOMAIN);
        layout.domain().filter(|&domain| domain <= allowed)
    }

    /// `None` if a part is out of range.
    fn number(&mut self, parts: &[Part], len: usize) -> Result<Option<Buf<u32>>> {
        match &mut self.table {
            Some(table) if !table.is_direct() => {
                let (packed, fits) = self.layout.pack::<u64>(parts, len)?;
                fits.then(|| table.insert(&packed)).transpose()
            }
            table => {
                let (mut packed, fits) = self.layout.pack::<u32>(parts, len)?;
                if fits && let Some(table) = table {
                    table.insert_direct(&mut packed)?;
                }
                Ok(fits.then_some(packed))
            }
        }
    }

    fn repack(&mut self, layout: Layout, in_use: Option<&dyn Fn() -> Result<Buf<u32>>>) -> Result<Option<Renumbering>> {
        let domain = self.indexable(&layout);
        let table = match (domain, in_use) {
            (Some(_), Some(_)) => None,
            _ => Some(KeyTable::new(layout.words(), domain)?),
        };
        let both_hashed = domain.is_none() && self.table.as_ref().is_some_and(|table| !table.is_direct());
        if self.layout.packs_like(&layout) && (both_hashed || (self.table.is_none() && table.is_none())) {
            self.layout = layout;
            return Ok(None);
        }
        let numbers_stay = self.table.is_some() && table.is_some();
        let old = match in_use {
            Some(in_use) if self.table.is_none() => in_use()?,
            _ => Buf::collect(0..self.len() as u32)?,
        };
        if old.is_empty() {
            (self.layout, self.table) = (layout, table);
            return Ok(None);
        }
        let parts = self.parts_of(&old)?;
        (self.layout, self.table) = (layout, table);
        let new = self.number(&parts, old.len())?.expect("a widened layout holds every old key");
        Ok((!numbers_stay).then_some(Renumbering { old, new }))
    }

    /// The parts of known groups, as [`KeyCoder::split`] would give them.
    fn parts_of(&self, groups: &[u32]) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for (_, coder) in &self.keys {
            let flag = parts.len() + coder.part_count() - 1;
            let validity = Buf::collect(self.unpack(flag, groups)?.iter().map(|&valid| valid as u8))?.into();
            let validity = Some(validity).filter(|_| !self.layout.is_always_one(flag));
            for part in parts.len()..=flag {
                let column = Column::new(DType::I64, self.unpack(part, groups)?);
                let column = column.with_validity(validity.clone().filter(|_| part != flag));
                parts.push(Part { column: Some(column), expected: None });
            }
        }
        Ok(parts)
    }

    fn unpack(&self, part: usize, groups: &[u32]) -> Result<Buf<i64>> {
        match &self.table {
            Some(table) => self.layout.unpack(part, |word| groups.iter().map(move |&group| table.word(group, word))),
            None => vectorized(
                #[inline(always)]
                || self.layout.unpack(part, |_| groups.iter().map(|&group| u64::from(group))),
            ),
        }
    }

    /// The keys of these groups.
    pub fn keys(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        if groups.is_empty() {
            return self.keys.iter().map(|(dtype, _)| Column::nulls(dtype, 0)).collect();
        }
        let mut first = 0;
        let mut columns = Vec::with_capacity(self.keys.len());
        for key in 0..self.keys.len() {
            let flag = first + self.keys[key].1.part_count() - 1;
            let parts: Vec<_> = (first..flag).map(|part| self.unpack(part, groups)).collect::<Result<_>>()?;
            let validity = (!self.layout.is_always_one(flag)).then(|| self.unpack(flag, groups)).transpose()?;
            let (dtype, coder) = &mut self.keys[key];
            columns.push(coder.join(dtype, &parts, validity.as_deref())?);
            first = flag + 1;
        }
        Ok(columns)
    }

    /// Gets ready for [`Grouper::find`].
    pub fn seal(&mut self) -> Result<()> {
        for (_, coder) in &mut self.keys {
            if let KeyCoder::Text(labels) = coder {
                labels.interner()?;
            }
        }
        Ok(())
    }

    /// Each row's group as [`Grouper::assign`] numbered it, or [`NO_ROW`].
    pub fn find(&self, keys: &[Column], finder: &mut Finder) -> Result<Buf<u32>> {
        let len = keys[0].len();
        let Some(table) = self.table.as_ref().filter(|table| table.len() > 0) else { return Buf::filled(len, NO_ROW) };
        finder.0.resize_with(keys.len(), Remaps::default);
        let mut parts = Vec::with_capacity(keys.len() * 2);
        for (((_, coder), key), remaps) in self.keys.iter().zip(keys).zip(&mut finder.0) {
            coder.split(key, remaps, &mut parts)?;
        }
        let (mut groups, fits) = if table.is_direct() {
            let (packed, fits) = self.layout.pack::<u32>(&parts, len)?;
            (gather(table.direct_slots(), &packed)?, fits)
        } else {
            let (packed, fits) = self.layout.pack::<u64>(&parts, len)?;
            (table.find(&packed)?, fits)
        };
        if !fits {
            let in_range = self.layout.rows_in_range(&parts, len)?;
            groups.iter_mut().zip(in_range.iter()).for_each(|(group, &fits)| *group |= u32::from(fits).wrapping_sub(1));
        }
        Ok(groups)
    }
}
