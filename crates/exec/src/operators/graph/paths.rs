//! Streams the paths from each start, so that a limit stops the search and no path is held longer than a block.

use std::sync::Arc;

use pilaster_compute::select::take;
use pilaster_data::{Batch, Buf, Column, DType, Heap, Result};
use pilaster_graph::paths::{EveryPath, Found, Goal, Record, Repeats, Search, ShortestPaths};
use pilaster_graph::{Adjacency, Direction, Topology};
use pilaster_plan::graph::{self, Mode, PathSearch, Paths};
use pilaster_plan::{Plan, Var};

use super::rows_of;
use crate::lower::Lowering;
use crate::pipeline::{Morsels, Operator, Step, Stream};

/// One start may reach far more than another, so the starts are dealt out in many small morsels.
const MORSELS: usize = 1024;

pub async fn open<'a>(
    lowering: &Lowering<'a>,
    graph: Arc<Topology>,
    search: &'a PathSearch,
    limits: &'a [Plan],
    columns: &[Var],
) -> Result<Stream<'a>> {
    let job = lowering.job;
    let (mut limits, mut sides) = (limits.iter(), [Buf::default(), Buf::default()]);
    for (side, vertices) in sides.iter_mut().enumerate() {
        let table = search.tables[side];
        *vertices = match search.limited[side].then(|| limits.next()).flatten() {
            Some(keys) => graph.find(job, table, &rows_of(lowering, keys).await?).await?,
            None => Buf::collect(graph.range(table).map(|vertex| vertex as u32))?,
        };
    }
    sides.rotate_left(usize::from(search.backwards));
    let [starts, ends] = sides;
    let direction = match (search.direction, search.backwards) {
        (graph::Direction::Any, _) => Direction::Both,
        (graph::Direction::Right, false) | (graph::Direction::Left, true) => Direction::Out,
        _ => Direction::In,
    };
    let lengths = search.min..search.max.map_or(usize::MAX, |max| max + 1);
    let searching = Searching {
        adjacency: graph.adjacency(job, direction).await?,
        goal: Goal::new(lengths, graph.vertices(), ends.iter().copied())?,
        vertex_values: search.lists_vertices.then(|| graph.vertex_values()).transpose()?,
        block_rows: job.block_rows(),
        graph,
        search,
    };
    let starts = Batch::new(vec![Column::new(DType::U32, Buf::copied(&starts)?)], starts.len());
    let size = starts.len.div_ceil(MORSELS).max(1);
    let morsels = Morsels::computed(starts.len.div_ceil(size), move |index| {
        Ok(starts.slice(index * size..starts.len.min((index + 1) * size)))
    });
    Ok(Stream::new(morsels, vec![Var::new("start", DType::U32)]).then(Arc::new(searching), columns.to_vec()))
}

struct Searching<'a> {
    graph: Arc<Topology>,
    adjacency: Arc<Adjacency>,
    goal: Goal,
    search: &'a PathSearch,
    vertex_values: Option<Column>,
    block_rows: usize,
}

impl Searching<'_> {
    fn searcher(&self) -> Result<Box<dyn Search + '_>> {
        let repeats = match self.search.paths {
            Paths::Every(Mode::Walk) => Repeats::Anything,
            Paths::Every(Mode::Trail) => Repeats::Vertices,
            Paths::Every(Mode::Simple) => Repeats::Start,
            Paths::Every(Mode::Acyclic) => Repeats::Nothing,
            paths => {
                return Ok(Box::new(ShortestPaths::new(&self.adjacency, &self.goal, paths == Paths::AllShortest)?));
            }
        };
        Ok(Box::new(EveryPath::new(&self.adjacency, self.graph.edges(), &self.goal, repeats)?))
    }

    fn record(&self) -> Record {
        match (self.search.lists_vertices || self.search.lists_edges, self.search.backwards) {
            (false, _) => Record::Nothing,
            (true, false) => Record::Forwards,
            (true, true) => Record::Backwards,
        }
    }

    fn block(&self, found: Found) -> Result<Batch> {
        let (search, len) = (self.search, found.ends.len());
        if len == 0 {
            return Ok(Batch::default());
        }
        let (first, last) = if search.backwards { (&found.ends, &found.starts) } else { (&found.starts, &found.ends) };
        let mut columns = self.graph.keys_of(search.tables[0], first)?;
        columns.extend(self.graph.keys_of(search.tables[1], last)?);
        columns.push(Column::new(DType::I64, found.lengths));
        let edge_values = self.graph.edge_values().filter(|_| search.lists_edges);
        for (values, rows) in [(self.vertex_values.as_ref(), &found.vertices), (edge_values, &found.edges)] {
            if let Some(values) = values {
                let (dtype, items) = (DType::List(Arc::new(values.dtype().clone())), take(values, rows)?);
                columns.push(Column::with_heap(dtype, Buf::copied(&found.spans)?, Heap::Items(Arc::new(items))));
            }
        }
        Ok(Batch::new(columns, len))
    }
}

impl Operator for Searching<'_> {
    fn step(&self) -> Box<dyn Step + '_> {
        Box::new(Cursor { searching: self, searcher: None, starts: Buf::default(), is_searching: false })
    }
}

struct Cursor<'s> {
    searching: &'s Searching<'s>,
    searcher: Option<Box<dyn Search + 's>>,
    /// Those that have not begun, the next one last.
    starts: Buf<u32>,
    is_searching: bool,
}

impl Step for Cursor<'_> {
    fn apply(&mut self, block: Batch) -> Result<Batch> {
        self.starts = Buf::collect(block.columns[0].values::<u32>().iter().rev().copied())?;
        if self.searcher.is_none() {
            self.searcher = Some(self.searching.searcher()?);
        }
        Ok(self.more()?.unwrap_or_default())
    }

    fn more(&mut self) -> Result<Option<Batch>> {
        let Some(searcher) = self.searcher.as_mut().filter(|_| self.is_searching || !self.starts.is_empty()) else {
            return Ok(None);
        };
        let mut found = Found::new(self.searching.block_rows, self.searching.record());
        while !found.is_full() {
            if !self.is_searching {
                let Some(start) = self.starts.pop() else { break };
                searcher.begin(start)?;
            }
            self.is_searching = !searcher.resume(&mut found)?;
        }
        self.searching.block(found).map(Some)
    }
}
