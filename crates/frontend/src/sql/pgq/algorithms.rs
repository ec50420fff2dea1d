//! The table functions that run an algorithm on a graph.

use pilaster_data::{DType, Error, Result, Scalar, bail, error};
use pilaster_plan::builder::{Binder, Relation, Scope};
use pilaster_plan::graph::Task;
use pilaster_plan::{Expr, Plan, Var};
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr};

use super::elements::{Elements, labelled};
use super::words::same_name;
use crate::sql::planner::{Planner, unsupported};

pub(crate) const ALGORITHMS: [&str; 5] =
    ["pagerank", "weakly_connected_component", "louvain", "local_clustering_coefficient", "shortest_distance"];

struct Options<'p, 'q> {
    planner: &'p Planner<'q>,
    unread: Vec<(String, &'q ast::Expr)>,
    known: Vec<&'static str>,
}

impl<'q> Options<'_, 'q> {
    fn take(&mut self, name: &'static str) -> Option<&'q ast::Expr> {
        self.known.push(name);
        let position = self.unread.iter().position(|(given, _)| given == name)?;
        Some(self.unread.remove(position).1)
    }

    fn number(&mut self, name: &'static str, default: f64, rule: &str, obeys: fn(f64) -> bool) -> Result<f64> {
        let Some(written) = self.take(name) else { return Ok(default) };
        match self.planner.constant(&self.planner.term(written)?, &DType::F64)? {
            Scalar::Float(value) if value.is_finite() && obeys(value) => Ok(value),
            _ => bail!(BadInput, "{name} must be {rule}"),
        }
    }
}

impl<'q> Planner<'q> {
    /// A bare word, or constant text.
    fn word(&self, written: &'q ast::Expr) -> Result<String> {
        let value = self.option(written)?;
        value.as_str().map(str::to_owned).ok_or_else(|| error!(Type, "expected a name, found {written}"))
    }

    /// A relation of one row: a key's value, or its values in brackets.
    fn key_row(&self, written: &'q ast::Expr, types: &[DType]) -> Result<Plan> {
        let parts = if let ast::Expr::Tuple(parts) = written { parts } else { std::slice::from_ref(written) };
        if parts.len() != types.len() {
            bail!(Type, "the source has {} values, but a vertex's key has {}", parts.len(), types.len());
        }
        let (builder, scope, mut row) = (self.builder(None), Scope::default(), Vec::new());
        for (part, dtype) in parts.iter().zip(types) {
            let term = self.term(part)?;
            let key = Expr::literal(dtype.clone(), self.constant(&term, dtype)?);
            // A cast may round, and so name another vertex.
            let is_exact = builder.call("eq", vec![key.clone(), Binder::new(builder, &scope).value(&term)?])?;
            let is_exact = matches!(builder.evaluate(&is_exact)?, Scalar::Bool(true));
            row.push(if is_exact { key } else { Expr::literal(dtype.clone(), Scalar::Null) });
        }
        Ok(Plan::Values {
            columns: types.iter().map(|dtype| Var::new("source", dtype.clone())).collect(),
            rows: vec![row],
        })
    }

    pub(crate) fn algorithm(&self, name: &str, arguments: &'q [FunctionArg]) -> Result<Relation> {
        let (mut words, mut options) = (Vec::new(), Options { planner: self, unread: Vec::new(), known: Vec::new() });
        for argument in arguments {
            let (option, value) = match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(ast::Expr::BinaryOp {
                    left,
                    op: ast::BinaryOperator::Eq,
                    right,
                })) if let ast::Expr::Identifier(option) = &**left => (option, &**right),
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. } => (name, value),
                FunctionArg::Unnamed(FunctionArgExpr::Expr(word)) => {
                    words.push(word);
                    continue;
                }
                other => return Err(unsupported(other)),
            };
            if options.unread.iter().any(|(given, _)| same_name(given, &option.value)) {
                bail!(Syntax, "the option {option} is set twice");
            }
            options.unread.push((option.value.to_lowercase(), value));
        }
        // The graph's name is a word of the text, by which the catalog orders this statement after earlier writes.
        let [ast::Expr::Identifier(graph), vertex_label, edge_label] = words[..] else {
            bail!(Type, "{name} takes a graph's name, a vertex label and an edge label, and then named options")
        };
        let graph = &*self.environment.tables.graph(&graph.value)?;
        let (vertex_label, edge_label) = ([self.word(vertex_label)?], [self.word(edge_label)?]);
        let [vertices] = labelled(&graph.vertices, &vertex_label, "vertex label")?[..] else {
            bail!(Type, "{name} takes the label of one vertex table, but several have \"{}\"", vertex_label[0])
        };
        let mut edges = labelled(&graph.edges, &edge_label, "edge label")?;
        edges.retain(|&edge| graph.ends[edge] == [vertices; 2]);
        if edges.is_empty() {
            bail!(Type, "no edge labelled \"{}\" has \"{}\" at both its ends", edge_label[0], vertex_label[0]);
        }
        let elements = Elements { graph, environment: self.environment };
        let mut inputs = elements.tables(Vec::new(), &edges)?;
        let (types, mut own_inputs) = (inputs.key_types(vertices), Vec::new());
        let (task, column, dtype) = match name {
            "pagerank" => {
                let damping = options.number("damping", 0.85, "from 0 to 1", |value| (0.0..=1.0).contains(&value))?;
                let tolerance = options.number("tolerance", 1e-6, "above 0", |value| value > 0.0)?;
                let most = options
                    .number("max_iterations", 1e3, "a whole number above 0", |n| n >= 1.0 && n.fract() == 0.0)?;
                (Task::PageRank { damping, tolerance, max_iterations: most as usize }, "pagerank", DType::F64)
            }
            "louvain" => {
                let resolution = options.number("resolution", 1.0, "0 or more", |value| value >= 0.0)?;
                (Task::Louvain { resolution }, "community", DType::I64)
            }
            "shortest_distance" => {
                let Some(source) = options.take("source") else { bail!(Type, "{name} needs source := a vertex's key") };
                own_inputs.push(self.key_row(source, &types)?);
                (Task::Distances, "distance", DType::F64)
            }
            "weakly_connected_component" => (Task::Components, "component", DType::I64),
            _ => (Task::Clustering, "coefficient", DType::F64),
        };
        if !matches!(task, Task::Components | Task::Clustering)
            && let Some(weight) = options.take("weight")
        {
            let weight = self.word(weight)?;
            for input in &mut inputs.edges {
                let properties = elements.properties(&graph.edges[input.table], &mut input.rows)?;
                let Some((_, value)) = properties.iter().find(|(name, _)| same_name(name, &weight)) else {
                    return Err(Error::unknown("property", &weight, properties.iter().map(|(name, _)| &**name)));
                };
                if !value.dtype().is_numeric() {
                    bail!(Type, "a weight must be a number, but \"{weight}\" is {}", value.dtype());
                }
                input.columns.push(self.builder(None).cast(value.clone(), &DType::F64)?);
            }
        }
        if let Some((option, _)) = options.unread.first() {
            return Err(Error::unknown("option", option, options.known));
        }
        let keys = graph.vertices[vertices].key.iter().zip(types).map(|(name, dtype)| Var::new(name.as_str(), dtype));
        Ok(Relation::new(elements.run(inputs, task, own_inputs, keys.chain([Var::new(column, dtype)]).collect())))
    }
}
