//! Joins pieces into contiguous columns, from one thread or from several at once.
//!
//! A piece is first staged, which makes its slots point into the result's heap; then given its rows, in order; and
//! then copied there. Only the second step is serial. Pieces that lie side by side in memory are shared, not copied.

mod compact;
mod heap;
mod target;

use std::ops::Range;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use pilaster_data::{Batch, Buffer, Column, DType, Result, Table};

use crate::filter::Selection;
use crate::select::decode;
pub use compact::compact;
use heap::{HeapMerger, HeapStager};
pub use heap::{copied_out, is_transient};
use target::Target;

/// The columns one after another. There is at least one, and all have the same type.
pub fn concat(columns: &[Column]) -> Result<Column> {
    let ranges: Vec<_> = columns.iter().map(|column| (column, 0..column.len())).collect();
    concat_ranges(&ranges)
}

/// As [`concat`], for some rows of each column.
pub fn concat_ranges(pieces: &[(&Column, Range<usize>)]) -> Result<Column> {
    let first = pieces[0].0;
    let rows: usize = pieces.iter().map(|(_, rows)| rows.len()).sum();
    Table::check_size(rows, 1)?;
    let alike = |column: &Column| column.heap().is_same(first.heap()) && column.width() == first.width();
    if pieces.iter().all(|(column, _)| alike(column)) && !is_transient(first) {
        return concat_alike(pieces, rows);
    }
    let builder = TableBuilder::new([first.dtype().clone()]);
    let mut stager = builder.stager();
    for (column, range) in pieces {
        // Merging a dictionary hashes all of its labels, which a few rows do not repay.
        let is_sparse = column.dictionary().is_some_and(|dictionary| dictionary.labels.len() > 2 * rows);
        let piece = if is_sparse { decode(&column.slice(range.clone()))? } else { column.slice(range.clone()) };
        let staged = builder.stage(&mut stager, &Batch::new(vec![piece], range.len()))?;
        builder.fill(builder.place(vec![staged], rows)?)?;
    }
    Ok(builder.finish()?.columns.remove(0))
}

fn concat_alike(pieces: &[(&Column, Range<usize>)], rows: usize) -> Result<Column> {
    let (first, width) = (pieces[0].0, pieces[0].0.width());
    let piece = |(column, range): &(&Column, Range<usize>)| Piece::of(&column.slice(range.clone()));
    let mut run = piece(&pieces[0]);
    if pieces[1..].iter().all(|next| run.absorb(&piece(next))) {
        return Ok(first.with_slots(run.slots, run.validity));
    }
    let copy = |width: usize, bytes: fn(&Column) -> Option<&Buffer>| {
        crate::select::fill_slots(rows * width, |mut target| {
            for (column, range) in pieces {
                let piece = target.split_off_mut(..range.len() * width).unwrap_or_default();
                match bytes(column) {
                    Some(bytes) => piece.copy_from_slice(&bytes[range.start * width..range.end * width]),
                    None => piece.fill(1),
                }
            }
        })
    };
    let has_nulls = pieces.iter().any(|(column, _)| column.validity().is_some());
    let validity = has_nulls.then(|| copy(1, Column::validity)).transpose()?;
    Ok(first.with_slots(copy(width, |column| Some(column.slots()))?, validity))
}

/// The batches one after another. There is at least one.
pub fn concat_batches(batches: &[Batch]) -> Result<Batch> {
    let column = |index: usize| {
        concat_ranges(&batches.iter().map(|batch| (&batch.columns[index], 0..batch.len)).collect::<Vec<_>>())
    };
    let columns = (0..batches[0].columns.len()).map(column).collect::<Result<_>>()?;
    Ok(Batch::new(columns, batches.iter().map(|batch| batch.len).sum()))
}

/// Slots that point into a [`HeapMerger`].
#[derive(Clone)]
struct Piece {
    slots: Buffer,
    width: usize,
    /// Whether the slots are codes for the merger's labels.
    coded: bool,
    validity: Option<Buffer>,
    /// The slots that belong to the piece, if not all do. `validity` has only those.
    kept: Option<Arc<Selection>>,
}

impl Piece {
    /// The column's own slots.
    fn of(column: &Column) -> Piece {
        Piece {
            slots: column.slots().clone(),
            width: column.width(),
            coded: false,
            validity: column.validity().cloned(),
            kept: None,
        }
    }

    fn len(&self) -> usize {
        self.kept.as_ref().map_or(self.slots.len() / self.width, |kept| kept.count())
    }

    fn kept_slots(&self) -> Result<Buffer> {
        self.kept.as_ref().map_or_else(|| Ok(self.slots.clone()), |kept| kept.filter_slots(&self.slots, self.width))
    }

    /// Grows over `next` if that follows it in memory.
    fn absorb(&mut self, next: &Piece) -> bool {
        let validity_follows = match (&self.validity, &next.validity) {
            (Some(ours), Some(theirs)) => ours.is_followed_by(theirs),
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        };
        if !validity_follows || self.kept.is_some() || next.kept.is_some() || !self.slots.is_followed_by(&next.slots) {
            return false;
        }
        self.slots.absorb(&next.slots);
        self.validity.iter_mut().zip(&next.validity).for_each(|(ours, theirs)| ours.absorb(theirs));
        true
    }
}

/// One thread's state for [`TableBuilder::stage`].
pub struct Stager(Vec<HeapStager>);

/// A batch that waits for its place.
pub struct Staged {
    pieces: Vec<Piece>,
    len: usize,
}

impl Staged {
    pub fn rows(&self) -> usize {
        self.len
    }
}

/// Pieces with the rows that they alone may write.
#[must_use]
pub struct Placed {
    /// Column, first row and piece.
    copies: Vec<(usize, usize, Piece)>,
    end: usize,
    expected_rows: usize,
}

enum Contents {
    Empty,
    /// All pieces so far, which are one run of memory.
    Shared(Piece),
    Copied,
}

pub struct TableBuilder {
    columns: Vec<(HeapMerger, RwLock<Target>)>,
    placed: Mutex<(usize, Vec<Contents>)>,
}

impl TableBuilder {
    pub fn new(types: impl IntoIterator<Item = DType>) -> TableBuilder {
        let columns: Vec<_> = types.into_iter().map(|dtype| (HeapMerger::new(dtype), RwLock::default())).collect();
        TableBuilder { placed: Mutex::new((0, columns.iter().map(|_| Contents::Empty).collect())), columns }
    }

    pub fn stager(&self) -> Stager {
        Stager(self.columns.iter().map(|_| HeapStager::default()).collect())
    }

    /// The batch may be one that is filtered [`WhenCopied`](crate::filter::Filtering::WhenCopied).
    pub fn stage(&self, stager: &mut Stager, batch: &Batch) -> Result<Staged> {
        let mask = batch.columns.get(self.columns.len());
        let kept = mask.map(|mask| Arc::new(Selection::counted(batch.len, mask.slots().clone())));
        let stage = |heap: &HeapMerger, stager: &mut HeapStager, column: &Column| {
            let Some(kept) = kept.as_ref().filter(|_| column.len() > batch.len) else {
                return heap.stage(stager, column);
            };
            if heap::is_transient(column) {
                return heap.stage(stager, &kept.filter(column)?);
            }
            let piece = heap.stage(stager, column)?;
            let validity = piece.validity.map(|validity| kept.filter_slots(&validity, 1)).transpose()?;
            Ok(Piece { validity, kept: Some(kept.clone()), ..piece })
        };
        let columns = self.columns.iter().zip(&mut stager.0).zip(&batch.columns).filter(|_| batch.len > 0);
        let pieces = columns.map(|(((heap, _), stager), column)| stage(heap, stager, column)).collect::<Result<_>>()?;
        Ok(Staged { pieces, len: batch.len })
    }

    /// Gives the batches the next rows. `expected_rows` is a guess at the final length.
    pub fn place(&self, batches: Vec<Staged>, expected_rows: usize) -> Result<Placed> {
        let (rows, contents) = &mut *self.placed.lock();
        let mut copies = Vec::new();
        for batch in batches {
            Table::check_size(*rows + batch.len, self.columns.len())?;
            for (column, (contents, piece)) in contents.iter_mut().zip(batch.pieces).enumerate() {
                match contents {
                    Contents::Empty => *contents = Contents::Shared(piece),
                    Contents::Shared(run) => {
                        if !run.absorb(&piece) {
                            copies.extend([(column, 0, run.clone()), (column, *rows, piece)]);
                            *contents = Contents::Copied;
                        }
                    }
                    Contents::Copied => copies.push((column, *rows, piece)),
                }
            }
            *rows += batch.len;
        }
        Ok(Placed { copies, end: *rows, expected_rows })
    }

    pub fn fill(&self, placed: Placed) -> Result<()> {
        for (column, start, piece) in placed.copies {
            let (heap, target) = &self.columns[column];
            let mut shared = target.read();
            if !shared.takes(&piece, placed.end) {
                drop(shared);
                let mut exclusive = target.write();
                exclusive.make_room(&piece, placed.end, placed.expected_rows, heap)?;
                shared = parking_lot::RwLockWriteGuard::downgrade(exclusive);
            }
            // SAFETY: `place` gave these rows to this piece alone, and `Placed` cannot be cloned.
            unsafe { shared.write(start, &piece, heap)? };
        }
        Ok(())
    }

    /// The result, once everything that was placed is filled.
    pub fn finish(self) -> Result<Batch> {
        let (rows, contents) = self.placed.into_inner();
        let column = |((heap, target), contents): ((HeapMerger, RwLock<Target>), Contents)| match contents {
            Contents::Empty => Column::nulls(heap.dtype(), 0),
            Contents::Shared(piece) => heap.finish(Piece { slots: piece.kept_slots()?, kept: None, ..piece }),
            Contents::Copied => heap.finish(target.into_inner().finish(rows)?),
        };
        Ok(Batch::new(self.columns.into_iter().zip(contents).map(column).collect::<Result<_>>()?, rows))
    }
}
