//! Builds a graph's topology, unless one is cached for the same columns of the same tables.

use std::sync::Arc;

use pilaster_data::function::Role;
use pilaster_data::{DType, Result, Table};
use pilaster_graph::{EdgeRows, Topology, VertexRows};
use pilaster_plan::graph::{GraphRun, Origin};
use pilaster_plan::{Expr, Plan, Var};

use super::rows_of;
use crate::lower::Lowering;

/// The table and column that a column of the plan holds whole, perhaps cast once.
fn stored<'p>(plan: &'p Plan, var: &Var, may_cast: bool) -> Option<(&'p Table, usize)> {
    match plan {
        Plan::Scan { source, columns } => Some((source.as_table()?, columns.iter().find(|(own, _)| own == var)?.1)),
        Plan::Project { input, columns } => match &columns.iter().find(|(own, _)| own == var)?.1 {
            Expr::Column(from) => stored(input, from, may_cast),
            Expr::Call(function, arguments) if may_cast && function.role == Role::Cast && function.name == "cast" => {
                stored(input, arguments[0].as_column()?, false)
            }
            _ => None,
        },
        _ => None,
    }
}

fn origin_of(plan: &Plan) -> Option<(Table, Vec<(usize, DType)>)> {
    let (mut found, mut columns) = (None, Vec::new());
    for var in plan.output() {
        let (table, column) = stored(plan, &var, true)?;
        // JavaScript can write to an exposed column at any time.
        if table.segments().iter().any(|segment| segment.columns[column].slots().is_exposed()) {
            return None;
        }
        found = Some(table);
        columns.push((column, var.dtype));
    }
    Some((found?.clone(), columns))
}

pub async fn of<'a>(lowering: &Lowering<'a>, run: &'a GraphRun) -> Result<Arc<Topology>> {
    let inputs = &run.inputs[..run.vertex_tables.len() + run.edge_tables.len()];
    let origin = inputs.iter().map(origin_of).collect::<Option<_>>().map(|inputs| Origin {
        inputs,
        key_widths: run.vertex_tables.iter().map(|(_, width)| *width).collect(),
        edge_tables: run.edge_tables.clone(),
    });
    if let Some(cached) = origin.as_ref().and_then(|origin| run.cache.get(origin)?.downcast().ok()) {
        return Ok(cached);
    }
    let (mut vertices, mut edges) = (Vec::new(), Vec::new());
    for (position, input) in inputs.iter().enumerate() {
        let rows = rows_of(lowering, input).await?;
        match run.vertex_tables.get(position) {
            Some((name, key_width)) => vertices.push(VertexRows { name: name.clone(), rows, key_width: *key_width }),
            None => edges.push(EdgeRows { rows, ends: run.edge_tables[edges.len()] }),
        }
    }
    let topology = Arc::new(Topology::new(lowering.job, vertices, edges).await?);
    if let Some(origin) = origin {
        run.cache.insert(origin, topology.clone());
    }
    Ok(topology)
}
