//! A graph's vertices and edges as numbers.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use pilaster_compute::concat::concat;
use pilaster_compute::groups::{Finder, Grouper};
use pilaster_compute::select::{NO_ROW, take};
use pilaster_data::{Batch, Buf, Column, Result, Table, bail};

use crate::pieces::{PIECE, Scheduler, each};
use crate::{Adjacency, Direction};

/// Rows that start with their key. The last column stands for a vertex in a path.
pub struct VertexRows {
    pub name: Arc<str>,
    pub rows: Batch,
    pub key_width: usize,
}

/// Rows of a source key, a destination key and perhaps a value.
pub struct EdgeRows {
    pub rows: Batch,
    /// The vertex tables of the source and the destination.
    pub ends: [usize; 2],
}

struct VertexTable {
    rows: VertexRows,
    first: usize,
    grouper: Grouper,
    /// The vertex of each group, unless they are the same numbers. A key with a null in it finds none.
    vertices: Option<Buf<u32>>,
}

impl VertexTable {
    async fn new(scheduler: &dyn Scheduler, rows: VertexRows, first: usize) -> Result<VertexTable> {
        let (keys, len) = (&rows.rows.columns[..rows.key_width], rows.rows.len);
        let mut grouper = Grouper::new(keys.iter().map(|key| key.dtype().clone())).expecting(len);
        let mut vertices = Buf::with_capacity(len)?;
        let mut is_identity = first == 0;
        for start in (0..len).step_by(PIECE) {
            let keys: Vec<Column> = keys.iter().map(|key| key.slice(start..len.min(start + PIECE))).collect();
            for (row, &group) in grouper.assign(&keys)?.iter().enumerate() {
                let is_whole = keys.iter().all(|key| key.is_valid(row));
                is_identity &= is_whole;
                if group as usize == vertices.len() {
                    vertices.push(if is_whole { (first + start + row) as u32 } else { NO_ROW })?;
                } else if is_whole {
                    let (name, row) = (&rows.name, start + row + 1);
                    bail!(BadInput, "row {row} of the vertex table \"{name}\" repeats a key; keys must be unique");
                }
            }
            scheduler.pause().await?;
        }
        grouper.seal()?;
        Ok(VertexTable { rows, first, grouper, vertices: (!is_identity).then_some(vertices) })
    }

    async fn find(&self, scheduler: &dyn Scheduler, keys: &[Column], found: &mut [u32]) -> Result<()> {
        let pieces: Vec<_> = found.chunks_mut(PIECE).collect();
        // A finder remembers how a dictionary's labels map, which is too dear to learn again for each piece.
        let finders = parking_lot::Mutex::new(Vec::<Finder>::new());
        each(scheduler, pieces, |index, found| {
            let rows = index * PIECE..index * PIECE + found.len();
            let keys: Vec<Column> = keys.iter().map(|key| key.slice(rows.clone())).collect();
            let mut finder = finders.lock().pop().unwrap_or_default();
            found.copy_from_slice(&self.grouper.find(&keys, &mut finder)?);
            finders.lock().push(finder);
            if let Some(vertices) = &self.vertices {
                found.iter_mut().for_each(|group| *group = vertices.get(*group as usize).copied().unwrap_or(NO_ROW));
            }
            Ok(())
        })
        .await
        .map(drop)
    }
}

pub struct Topology {
    tables: Vec<VertexTable>,
    /// Each edge's source and destination, or [`NO_ROW`] where its key names no vertex.
    pub(crate) ends: [Buf<u32>; 2],
    edge_values: Option<Column>,
    adjacencies: [OnceLock<Arc<Adjacency>>; 3],
}

fn stacked(columns: Vec<Column>) -> Result<Column> {
    let column = if let [only] = &columns[..] { only.clone() } else { concat(&columns)? };
    column.keep().map(|()| column)
}

impl Topology {
    pub async fn new(scheduler: &dyn Scheduler, vertices: Vec<VertexRows>, edges: Vec<EdgeRows>) -> Result<Topology> {
        let edge_count = edges.iter().map(|table| table.rows.len).sum();
        Table::check_size(vertices.iter().map(|table| table.rows.len).sum::<usize>().max(edge_count) + 1, 0)?;
        let (mut tables, mut first) = (Vec::new(), 0);
        for rows in vertices {
            let len = rows.rows.len;
            tables.push(VertexTable::new(scheduler, rows, first).await?);
            first += len;
        }
        let mut ends = [Buf::for_overwrite(edge_count)?, Buf::for_overwrite(edge_count)?];
        let (mut values, mut first) = (Vec::new(), 0);
        for EdgeRows { rows, ends: referenced } in edges {
            let mut columns = &rows.columns[..];
            for side in 0..2 {
                let table = &tables[referenced[side]];
                let keys;
                (keys, columns) = columns.split_at(table.rows.key_width);
                table.find(scheduler, keys, &mut ends[side][first..first + rows.len]).await?;
            }
            values.extend(columns.first().cloned());
            first += rows.len;
        }
        let edge_values = (!values.is_empty()).then(|| stacked(values)).transpose()?;
        Ok(Topology { tables, ends, edge_values, adjacencies: Default::default() })
    }

    pub fn vertices(&self) -> usize {
        self.range(self.tables.len() - 1).end
    }

    pub fn edges(&self) -> usize {
        self.ends[0].len()
    }

    /// The vertices of one table.
    pub fn range(&self, table: usize) -> Range<usize> {
        let VertexTable { first, rows, .. } = &self.tables[table];
        *first..first + rows.rows.len
    }

    pub fn keys(&self, table: usize) -> &[Column] {
        let rows = &self.tables[table].rows;
        &rows.rows.columns[..rows.key_width]
    }

    /// The keys of some of a table's vertices.
    pub fn keys_of(&self, table: usize, vertices: &[u32]) -> Result<Vec<Column>> {
        let first = self.tables[table].first as u32;
        let rows = Buf::collect(vertices.iter().map(|vertex| vertex - first))?;
        self.keys(table).iter().map(|key| take(key, &rows)).collect()
    }

    /// The vertices of a table that have these keys, each once.
    pub async fn find(&self, scheduler: &dyn Scheduler, table: usize, keys: &Batch) -> Result<Buf<u32>> {
        let mut found = Buf::for_overwrite(keys.len)?;
        self.tables[table].find(scheduler, &keys.columns, &mut found).await?;
        let (mut seen, mut distinct) = (crate::bits::Bits::new(self.vertices())?, Buf::default());
        found.iter().filter(|&&vertex| vertex != NO_ROW && seen.insert(vertex)).try_for_each(|&v| distinct.push(v))?;
        Ok(distinct)
    }

    pub fn vertex_values(&self) -> Result<Column> {
        stacked(self.tables.iter().filter_map(|table| table.rows.rows.columns.last().cloned()).collect())
    }

    pub fn edge_values(&self) -> Option<&Column> {
        self.edge_values.as_ref()
    }

    /// Built when first needed.
    pub async fn adjacency(&self, scheduler: &dyn Scheduler, direction: Direction) -> Result<Arc<Adjacency>> {
        let slot = &self.adjacencies[direction as usize];
        if let Some(built) = slot.get() {
            return Ok(built.clone());
        }
        let built = Adjacency::new(scheduler, self.vertices(), [&self.ends[0], &self.ends[1]], direction).await?;
        Ok(slot.get_or_init(|| Arc::new(built)).clone())
    }
}
