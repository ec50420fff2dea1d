//! Path searches, algorithms and cyclic joins on adjacency arrays.

mod paths;
mod topology;
pub mod triangle;

use pilaster_data::memory::check_cancelled;
use pilaster_data::{Batch, Buf, Code, Column, DType, Result, bail};
use pilaster_graph::{Pending, Piece, Scheduler, algorithms};
use pilaster_plan::Plan;
use pilaster_plan::graph::{GraphRun, Task};

use super::collect::collect;
use crate::lower::{Demand, Lowering};
use crate::pipeline::{Morsels, Stream};
use crate::scheduler::Job;

impl Scheduler for Job {
    fn run<'s>(&'s self, count: usize, piece: Piece<'s>) -> Pending<'s> {
        Box::pin(async move { self.map(count, piece).await.map(drop) })
    }

    fn pause(&self) -> Pending<'_> {
        Box::pin(async move {
            self.yield_now().await;
            check_cancelled()
        })
    }
}

async fn rows_of<'a>(lowering: &Lowering<'a>, input: &'a Plan) -> Result<Batch> {
    collect(lowering.job, lowering.open_all(input).await?).await
}

/// The cache gives way when memory runs out, and a run that fails for lack of it leaves nothing there.
pub async fn open<'a>(lowering: &Lowering<'a>, run: &'a GraphRun, demand: Demand) -> Result<Stream<'a>> {
    let mut may_retry = !run.cache.is_empty();
    loop {
        match start(lowering, run, demand.clone()).await {
            Err(error) if error.code() == Code::OutOfMemory => {
                run.cache.clear();
                if !std::mem::take(&mut may_retry) {
                    return Err(error);
                }
            }
            outcome => return outcome,
        }
    }
}

async fn start<'a>(lowering: &Lowering<'a>, run: &'a GraphRun, demand: Demand) -> Result<Stream<'a>> {
    let job = lowering.job;
    let graph = topology::of(lowering, run).await?;
    let own_inputs = &run.inputs[run.vertex_tables.len() + run.edge_tables.len()..];
    let floats = |values: Buf<f64>| Column::new(DType::F64, values);
    let labels =
        |labels: Buf<u32>| Buf::collect(labels.iter().copied().map(i64::from)).map(|l| Column::new(DType::I64, l));
    let values = match run.task {
        Task::Paths(ref search) => return paths::open(lowering, graph, search, own_inputs, &run.columns, demand).await,
        Task::CheckKeys => return Ok(Stream::new(Morsels::of(job, Batch::default()), Vec::new())),
        Task::PageRank { damping, tolerance, max_iterations } => {
            floats(algorithms::pagerank(job, &graph, damping, tolerance, max_iterations).await?)
        }
        Task::Components => labels(algorithms::components(job, &graph).await?)?,
        Task::Louvain { resolution } => labels(algorithms::louvain(job, &graph, resolution).await?)?,
        Task::Clustering => floats(algorithms::clustering(job, &graph).await?),
        Task::Distances => {
            let key = rows_of(lowering, &own_inputs[0]).await?;
            let Some(&source) = graph.find(job, 0, &key).await?.first() else {
                bail!(BadInput, "the source is the key of no vertex in \"{}\"", run.vertex_tables[0].0)
            };
            let distances = algorithms::distances(job, &graph, source).await?;
            let reached = Buf::collect(distances.iter().map(|distance| u8::from(!distance.is_nan())))?;
            floats(distances).with_validity(Some(reached.into()))
        }
    };
    let rows = Batch::new(graph.keys(0).iter().cloned().chain([values]).collect(), graph.vertices());
    Ok(Stream::new(Morsels::of(job, rows), run.columns.clone()))
}
