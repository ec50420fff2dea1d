//! A graph's vertices and edges as numbers.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use pilaster_compute::concat::concat;
use pilaster_compute::select::{NO_ROW, take};
use pilaster_data::{Batch, Buf, Column, Result, Table, bail};

use crate::numbering::Numbering;
use crate::pieces::Scheduler;
use crate::{Adjacency, Direction};

/// Rows of a key and any values.
pub struct VertexRows {
    pub name: Arc<str>,
    pub rows: Batch,
    pub key_width: usize,
}

/// Rows of a source key, a destination key and any values.
pub struct EdgeRows {
    pub rows: Batch,
    /// The vertex tables of the source and the destination.
    pub ends: [usize; 2],
}

struct VertexTable {
    rows: VertexRows,
    first: usize,
    numbering: Numbering,
    /// The vertex of each number, unless they are the same.
    vertices: Option<Buf<u32>>,
}

impl VertexTable {
    async fn new(scheduler: &dyn Scheduler, rows: VertexRows, first: usize) -> Result<VertexTable> {
        let (keys, len) = (&rows.rows.columns[..rows.key_width], rows.rows.len);
        let mut vertices = Buf::for_overwrite(len)?;
        let numbering = Numbering::new(scheduler, keys, &mut vertices).await?;
        if first == 0 && numbering.len() == len {
            return Ok(VertexTable { rows, first, numbering, vertices: None });
        }
        let mut seen = 0;
        for row in 0..len {
            if vertices[row] as usize == seen {
                (vertices[seen], seen) = ((first + row) as u32, seen + 1);
            } else if keys.iter().all(|key| key.is_valid(row)) {
                let (name, row) = (&rows.name, row + 1);
                bail!(BadInput, "row {row} of the vertex table \"{name}\" repeats a key; keys must be unique");
            }
        }
        Ok(VertexTable { rows, first, numbering, vertices: Some(vertices) })
    }

    async fn find(&self, scheduler: &dyn Scheduler, keys: &[Column], found: &mut [u32]) -> Result<()> {
        let to_vertices = |numbers: &mut [u32]| {
            if let Some(vertices) = &self.vertices {
                numbers
                    .iter_mut()
                    .for_each(|number| *number = vertices.get(*number as usize).copied().unwrap_or(NO_ROW));
            }
        };
        self.numbering.find(scheduler, keys, found, &to_vertices).await
    }
}

pub struct Topology {
    tables: Vec<VertexTable>,
    /// Each edge's source and destination, or [`NO_ROW`] where its key names no vertex.
    pub(crate) ends: [Buf<u32>; 2],
    edge_values: Vec<Column>,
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
        let (mut values, mut first) = (Vec::<Vec<Column>>::new(), 0);
        for EdgeRows { rows, ends: referenced } in edges {
            let mut columns = &rows.columns[..];
            for side in 0..2 {
                let table = &tables[referenced[side]];
                let keys;
                (keys, columns) = columns.split_at(table.rows.key_width);
                table.find(scheduler, keys, &mut ends[side][first..first + rows.len]).await?;
            }
            values.resize(columns.len(), Vec::new());
            values.iter_mut().zip(columns).for_each(|(parts, column)| parts.push(column.clone()));
            first += rows.len;
        }
        let edge_values = values.into_iter().map(stacked).collect::<Result<_>>()?;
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

    /// One of the vertices' values, or their key if they have none.
    pub fn vertex_values(&self, value: usize) -> Result<Column> {
        let column = |VertexRows { rows, key_width, .. }: &VertexRows| {
            rows.columns.get(key_width + value).unwrap_or(&rows.columns[0]).clone()
        };
        stacked(self.tables.iter().map(|table| column(&table.rows)).collect())
    }

    pub fn edge_values(&self) -> &[Column] {
        &self.edge_values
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
