//! Joins three relations whose keys form a cycle. All are collected, and the matches stream.

use std::sync::Arc;

use pilaster_compute::select::take;
use pilaster_data::{Batch, Buf, Column, DType, Result};
use pilaster_graph::{TriangleScan, Triangles};
use pilaster_plan::graph::Triangle;
use pilaster_plan::{Expr, Var};

use crate::lower::{Demand, Lowering};
use crate::operators::collect::collect;
use crate::pipeline::{Morsels, Operator, Step, Stream};

pub async fn open<'a>(lowering: &Lowering<'a>, triangle: &'a Triangle, demand: Demand) -> Result<Stream<'a>> {
    let job = lowering.job;
    let (mut keys, mut outputs, mut columns) = (Vec::new(), Vec::new(), Vec::new());
    for (side, plan) in triangle.sides.iter().enumerate() {
        let (onward, back) = (&triangle.corners[side], &triangle.corners[(side + 2) % 3]);
        let wanted = demand.among(plan);
        let own_keys = onward.iter().map(|key| key.left.clone()).chain(back.iter().map(|key| key.right.clone()));
        let exprs: Vec<Expr> = own_keys.chain(wanted.iter().map(Expr::from)).collect();
        let mut stream = lowering.open(plan, Demand::default().reading(&exprs)).await?;
        let vars: Vec<Var> = exprs.iter().map(|expr| stream.compute(expr)).collect::<Result<_>>()?;
        let mut distinct = vars.clone();
        distinct.sort_by_key(|var| var.id);
        distinct.dedup();
        let places: Vec<usize> = vars.iter().map(|var| distinct.partition_point(|other| other.id < var.id)).collect();
        let mut rows = collect(job, stream.select(distinct)).await?.select(&places).columns;
        outputs.push(rows.split_off(onward.len() + back.len()));
        let back = rows.split_off(onward.len());
        keys.push([rows, back]);
        columns.extend(wanted);
    }
    let triangles = Triangles::new(job, [0, 1, 2].map(|side| [&keys[side][0][..], &keys[(side + 1) % 3][1]])).await?;
    let morsels = Morsels::ranges(job, triangles.probes(), |range| {
        let bounds = [range.start, range.end].map(|bound| Ok(Column::new(DType::U32, Buf::filled(1, bound as u32)?)));
        Ok(Batch::new(bounds.into_iter().collect::<Result<_>>()?, 1))
    });
    let intersecting = Intersecting { triangles, outputs, block_rows: job.block_rows() };
    Ok(Stream::new(morsels, ["start", "end"].map(|name| Var::new(name, DType::U32)).into())
        .then(Arc::new(intersecting), columns))
}

struct Intersecting {
    triangles: Triangles,
    /// Each side's wanted columns.
    outputs: Vec<Vec<Column>>,
    block_rows: usize,
}

impl Operator for Intersecting {
    fn step(&self) -> Box<dyn Step + '_> {
        Box::new(Cursor { intersecting: self, scan: None })
    }
}

struct Cursor<'s> {
    intersecting: &'s Intersecting,
    scan: Option<TriangleScan<'s>>,
}

impl Step for Cursor<'_> {
    /// The block holds the two bounds of a range of probes.
    fn apply(&mut self, block: Batch) -> Result<Batch> {
        let scan = self.scan.take().map_or_else(|| TriangleScan::new(&self.intersecting.triangles), Ok)?;
        let [start, end] = [0, 1].map(|bound| block.columns[bound].values::<u32>()[0] as usize);
        self.scan.insert(scan).begin(start..end);
        Ok(self.more()?.unwrap_or_default())
    }

    fn more(&mut self) -> Result<Option<Batch>> {
        let Some(scan) = self.scan.as_mut().filter(|scan| !scan.is_done()) else { return Ok(None) };
        let rows = scan.resume(self.intersecting.block_rows)?;
        let sides = self.intersecting.outputs.iter().zip(&rows);
        let columns = sides.flat_map(|(columns, rows)| columns.iter().map(move |column| take(column, rows)));
        Ok(Some(Batch::new(columns.collect::<Result<_>>()?, rows[0].len())))
    }
}
