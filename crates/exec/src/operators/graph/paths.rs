//! Streams the paths from each start, so that a limit stops the search and no path is held longer than a block.

use std::sync::Arc;

use pilaster_compute::select::take;
use pilaster_data::{Batch, Buf, Column, DType, Heap, Result, Span};
use pilaster_graph::paths::{EveryPath, Found, Goal, Record, Repeats, Search, ShortestPaths, ShortestRestricted};
use pilaster_graph::{Adjacency, Direction, Topology};
use pilaster_plan::graph::{self, Listed, Mode, PathSearch, Paths};
use pilaster_plan::{Plan, Var};

use super::rows_of;
use crate::lower::{Demand, Lowering};
use crate::operators::collect::collect;
use crate::pipeline::{Morsels, Operator, Step, Stream};

/// One start may reach far more than another, so the starts are dealt out in many small morsels.
const MORSELS: usize = 1024;

pub async fn open<'a>(
    lowering: &Lowering<'a>,
    graph: Arc<Topology>,
    search: &'a PathSearch,
    limits: &'a [Plan],
    columns: &[Var],
    demand: Demand,
) -> Result<Stream<'a>> {
    let job = lowering.job;
    let (mut limits, mut sides, mut keys) = (limits.iter(), [Buf::default(), Buf::default()], columns);
    for (side, vertices) in sides.iter_mut().enumerate() {
        let table = search.tables[side];
        let key = keys.split_off(..graph.keys(table).len()).expect("the columns start with both keys");
        let filters: Vec<_> = demand.key_filters.iter().filter(|(var, _)| key.contains(var)).collect();
        let limit = search.limited[side].then(|| limits.next()).flatten();
        if limit.is_none() && filters.is_empty() {
            *vertices = Buf::collect(graph.range(table).map(|vertex| vertex as u32))?;
            continue;
        }
        let rows = match limit {
            Some(limit) => rows_of(lowering, limit).await?,
            None => Batch::new(graph.keys(table).to_vec(), graph.range(table).len()),
        };
        // The joins above would drop the paths of every other vertex.
        let mut stream = Stream::new(Morsels::of(job, rows), key.to_vec());
        filters.into_iter().for_each(|(var, filter)| stream.pass().filter_keys(var, filter.clone()));
        *vertices = graph.find(job, table, &collect(job, stream.select(key.to_vec())).await?).await?;
    }
    let backwards = sides[1].len() < sides[0].len();
    sides.rotate_left(usize::from(backwards));
    let [starts, ends] = sides;
    let direction = match (search.direction, backwards) {
        (graph::Direction::Any, _) => Direction::Both,
        (graph::Direction::Right, false) | (graph::Direction::Left, true) => Direction::Out,
        _ => Direction::In,
    };
    let lengths = search.min..search.max.map_or(usize::MAX, |max| max + 1);
    let values = |listed: &Listed| match *listed {
        Listed::Vertex(value) => graph.vertex_values(value),
        Listed::Edge(value) | Listed::Items(value, _) => Ok(graph.edge_values()[value].clone()),
    };
    let searching = Searching {
        adjacency: graph.adjacency(job, direction).await?,
        goal: Goal::new(lengths, graph.vertices(), ends.iter().copied())?,
        listed: search.lists.iter().map(values).collect::<Result<_>>()?,
        block_rows: job.block_rows(),
        graph,
        search,
        backwards,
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
    /// Whether the search runs from the last vertex to the first, since fewer can be last.
    backwards: bool,
    /// For each list, the values of all vertices or edges.
    listed: Vec<Column>,
    block_rows: usize,
}

impl Searching<'_> {
    fn searcher(&self) -> Result<Box<dyn Search + '_>> {
        let repeats = match self.search.mode {
            Mode::Walk => Repeats::Anything,
            Mode::Trail => Repeats::Vertices,
            Mode::Simple => Repeats::Start,
            Mode::Acyclic => Repeats::Nothing,
        };
        let (adjacency, edges, goal) = (&*self.adjacency, self.graph.edges(), &self.goal);
        let all = self.search.paths == Paths::AllShortest;
        Ok(match (self.search.paths, repeats) {
            (Paths::Every, _) => Box::new(EveryPath::new(adjacency, edges, goal, repeats)?),
            (_, Repeats::Anything) => Box::new(ShortestPaths::new(adjacency, goal, all)?),
            _ => Box::new(ShortestRestricted::new(adjacency, edges, goal, repeats, all)?),
        })
    }

    fn record(&self) -> Record {
        match (!self.listed.is_empty(), self.backwards) {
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
        let (first, last) = if self.backwards { (&found.ends, &found.starts) } else { (&found.starts, &found.ends) };
        let mut columns = self.graph.keys_of(search.tables[0], first)?;
        columns.extend(self.graph.keys_of(search.tables[1], last)?);
        columns.push(Column::new(DType::I64, found.lengths));
        for (listed, values) in search.lists.iter().zip(&self.listed) {
            let (items, each) = match *listed {
                Listed::Vertex(_) => (take(values, &found.vertices)?, 1),
                Listed::Edge(_) => (take(values, &found.edges)?, 1),
                Listed::Items(_, each) => {
                    let Heap::Items(items) = values.heap() else { unreachable!("the values are lists") };
                    let (spans, mut rows) = (values.values::<Span>(), Buf::default());
                    for span in found.edges.iter().map(|&edge| spans[edge as usize]) {
                        rows.extend(span.start..span.start + each)?;
                    }
                    (take(items, &rows)?, each)
                }
            };
            let spans =
                Buf::collect(found.spans.iter().map(|span| Span { start: span.start * each, len: span.len * each }))?;
            let dtype = DType::List(Arc::new(items.dtype().clone()));
            columns.push(Column::with_heap(dtype, spans, Heap::Items(Arc::new(items))));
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
