//! Lets several threads read one large row group.
//!
//! A column's pages can only be decoded in order, but different columns can be at once. So whoever needs a run of rows
//! advances any column that nobody else is at, and leaves the earlier runs there for the threads that want them.

use std::collections::HashMap;

use parking_lot::Mutex;
use pilaster_data::{Column, Result, error};

use super::BATCH_ROWS;

/// Gives the next rows of one column, at least one, each time that it is called.
pub(super) type Pieces = Box<dyn FnMut() -> Result<Column> + Send>;

pub(super) const RUN_ROWS: usize = 8 * BATCH_ROWS;

struct SharedColumn {
    /// After a failure, its error.
    pieces: Result<Pieces>,
    rows_done: usize,
    /// By run.
    ready: HashMap<usize, Vec<Column>>,
}

impl SharedColumn {
    fn take(&mut self, run: usize, end: usize, rows: usize) -> Result<Vec<Column>> {
        while self.rows_done < end {
            let next = self.pieces.as_mut().map_err(|error| error.clone())?();
            let kept = next.and_then(|piece| piece.keep().map(|()| piece));
            let mut piece = kept.inspect_err(|error| self.pieces = Err(error.clone()))?;
            while !piece.is_empty() {
                let len = piece.len().min(RUN_ROWS - self.rows_done % RUN_ROWS);
                self.ready.entry(self.rows_done / RUN_ROWS).or_default().push(piece.slice(0..len));
                self.rows_done += len;
                piece = piece.slice(len..piece.len());
            }
        }
        if self.rows_done >= rows {
            // Frees the last page, which may be the whole column.
            self.pieces = Err(error!(Internal, "the column has ended"));
        }
        Ok(self.ready.remove(&run).unwrap_or_default())
    }
}

pub(super) struct SharedGroup {
    rows: usize,
    columns: Vec<Mutex<SharedColumn>>,
}

impl SharedGroup {
    pub fn new(rows: usize, columns: Vec<Pieces>) -> SharedGroup {
        let share = |pieces| Mutex::new(SharedColumn { pieces: Ok(pieces), rows_done: 0, ready: HashMap::new() });
        SharedGroup { rows, columns: columns.into_iter().map(share).collect() }
    }

    /// The length of a run, and its pieces of each column. A run can be taken once.
    pub fn take(&self, run: usize) -> Result<(usize, Vec<Vec<Column>>)> {
        let end = self.rows.min((run + 1) * RUN_ROWS);
        let (mut taken, mut open) = (vec![Vec::new(); self.columns.len()], Vec::from_iter(0..self.columns.len()));
        while !open.is_empty() {
            let free = open.iter().enumerate().find_map(|(at, &column)| Some((at, self.columns[column].try_lock()?)));
            let (at, mut column) = free.unwrap_or_else(|| (0, self.columns[open[0]].lock()));
            taken[open.remove(at)] = column.take(run, end, self.rows)?;
        }
        Ok((end - run * RUN_ROWS, taken))
    }
}
