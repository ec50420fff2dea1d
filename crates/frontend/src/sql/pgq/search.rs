//! A quantified edge, as a search that starts from whichever end the rest of the pattern narrows more.

use std::sync::Arc;

use pilaster_data::{DType, Result};
use pilaster_plan::builder::{Kind, Relation, Term};
use pilaster_plan::graph::{PathSearch, Task};
use pilaster_plan::{Expr, Plan, Var};

use super::elements::{Input, Rows};
use super::matching::{Link, Matcher};
use super::piece::{Hop, Piece};

/// A search may begin with the results of others, which are planned again for it, only while there are this few.
const MOST_CHAINED: usize = 4;

/// What every match must satisfy besides one edge.
#[derive(Clone)]
pub struct Surroundings<'s> {
    pub links: Vec<usize>,
    pub conditions: &'s [&'s Term],
    /// Conditions on whole matches, which may raise no error for a vertex that is in none.
    pub further: &'s [Term],
}

/// Vertices that include all those which one end can have.
struct Narrowed {
    piece: Piece,
    /// A guess at how few they are: 0 if no condition narrows them, and more for an equality.
    strength: usize,
}

impl Matcher<'_, '_> {
    pub fn link(&self, position: usize, surroundings: &Surroundings) -> Result<Piece> {
        match self.links[position].lengths {
            Some(lengths) => self.search(position, lengths, surroundings),
            None => self.single_edge(position),
        }
    }

    /// Applies each condition that reads nothing but the piece. The others wait for the whole pattern.
    fn narrowed(&self, mut piece: Piece, surroundings: &Surroundings) -> Narrowed {
        let mut strength = 0;
        let own = surroundings.conditions.iter().map(|&term| (term, true));
        for (term, may_fail) in own.chain(surroundings.further.iter().map(|term| (term, false))) {
            if term.any(&|term| matches!(term.kind, Kind::Path(_)))
                && let Ok(filtered) = piece.clone().filter(self.planner.builder(None), term)
                && (may_fail
                    || !matches!(&filtered.relation.plan, Plan::Filter { predicate, .. } if predicate.can_fail()))
            {
                let is_equality = term.arguments_of("eq").is_some()
                    || matches!(&term.kind, Kind::Chain(_, rest) if rest.last().is_some_and(|(name, _)| *name == "eq"));
                (piece, strength) = (filtered, strength.max(1 + usize::from(is_equality)));
            }
        }
        Narrowed { piece, strength }
    }

    /// A vertex, joined with all that the links connect it to.
    fn connected(&self, vertex: usize, surroundings: &Surroundings) -> Result<Piece> {
        let mut piece = self.vertex(vertex)?;
        let mut rest = surroundings.clone();
        if self.links.iter().filter(|link| link.lengths.is_some()).count() > MOST_CHAINED {
            rest.links.retain(|&link| self.links[link].lengths.is_none());
        }
        let mut unvisited = rest.links.clone();
        while let Some(at) =
            unvisited.iter().position(|&link| self.links[link].ends.iter().any(|end| piece.loaded.contains(end)))
        {
            let link = unvisited.remove(at);
            piece = piece.join(self.planner.builder(None), self.link(link, &rest)?)?;
            piece = self.links[link].ends.into_iter().try_fold(piece, |piece, end| self.load(piece, end))?;
        }
        Ok(piece)
    }

    fn narrowed_ends(&self, position: usize, surroundings: &Surroundings) -> Result<[Narrowed; 2]> {
        let [first, last] = self.links[position].ends;
        let alone = [self.vertex(first)?, self.vertex(last)?].map(|piece| self.narrowed(piece, surroundings));
        if alone.iter().any(|end| end.strength > 0) {
            return Ok(alone);
        }
        let mut rest = surroundings.clone();
        rest.links.retain(|&link| link != position);
        Ok([self.connected(first, &rest)?, self.connected(last, &rest)?]
            .map(|piece| self.narrowed(piece, surroundings)))
    }

    /// Drops the edges that fail the link's condition, and adds what stands for each in `edges(path)`.
    fn prepare_edges(&self, link: &Link, mut input: Input) -> Result<Input> {
        let (element, builder) = (&self.elements.graph.edges[input.table], self.planner.builder(None));
        if link.path.uses[2] {
            input.columns.push(input.rows.identity(builder, element)?);
        }
        let Some(condition) = &link.condition else { return Ok(input) };
        let properties = self.elements.shared_properties(&self.edge_candidates(link), element, &mut input.rows)?;
        let (relation, columns) = input.rows.project(link.edge.filler.variable.as_deref(), properties, input.columns);
        let rows = Rows(relation.filter(builder, condition)?);
        Ok(Input { table: input.table, rows, columns: columns.iter().map(Expr::from).collect() })
    }

    /// Gives the tables' last columns one type, and a column for lists of it.
    fn list_of(&self, inputs: &mut [Input], name: &str) -> Result<Var> {
        let values = inputs.iter_mut().filter_map(|input| input.columns.last_mut()).collect();
        self.elements.unify(values).map_err(|error| error.context(format_args!("the keys in {name}(…)")))?;
        Ok(Var::new(name, DType::List(Arc::new(inputs[0].columns[inputs[0].columns.len() - 1].dtype().clone()))))
    }

    fn search(
        &self,
        position: usize,
        (min, max): (usize, Option<usize>),
        surroundings: &Surroundings,
    ) -> Result<Piece> {
        let (link, builder, graph) = (&self.links[position], self.planner.builder(None), self.elements.graph);
        let tables = link.ends.map(|end| self.tables[end]);
        let mut inputs = self.elements.tables(tables.into(), &link.candidates)?;
        let keys = tables.map(|table| {
            let typed = graph.vertices[table].key.iter().zip(inputs.key_types(table));
            typed.map(|(name, dtype)| Var::new(name.as_str(), dtype)).collect::<Vec<_>>()
        });
        inputs.edges = inputs.edges.into_iter().map(|input| self.prepare_edges(link, input)).collect::<Result<_>>()?;
        let [_, lists_vertices, lists_edges] = link.path.uses;
        if lists_vertices && (inputs.vertices.len() > 1 || keys[0].len() > 1) {
            for input in &mut inputs.vertices {
                input.columns.push(input.rows.identity(builder, &graph.vertices[input.table])?);
            }
        }
        let hop = Hop {
            link: position,
            length: Some(Var::new("length", DType::I64)),
            vertices: lists_vertices.then(|| self.list_of(&mut inputs.vertices, "vertices")).transpose()?,
            edges: lists_edges.then(|| self.list_of(&mut inputs.edges, "edges")).transpose()?,
            identity: Vec::new(),
        };
        let ends = self.narrowed_ends(position, surroundings)?;
        let search = PathSearch {
            tables: tables.map(|table| inputs.position(table)),
            limited: [ends[0].strength > 0, ends[1].strength > 0],
            backwards: ends[1].strength > ends[0].strength,
            direction: link.edge.direction,
            min,
            max,
            paths: link.paths(),
            lists_vertices,
            lists_edges,
        };
        let mut limits = Vec::new();
        for (side, Narrowed { piece, .. }) in ends.into_iter().enumerate().filter(|(_, end)| end.strength > 0) {
            let key = piece.key(link.ends[side]).unwrap_or_default().iter().zip(&keys[side]);
            let key = key.map(|(own, wanted)| builder.cast(own.into(), &wanted.dtype)).collect::<Result<_>>()?;
            limits.push(Rows(piece.relation).project(None, Vec::new(), key).0.plan);
        }
        let columns =
            keys.iter().flatten().chain(&hop.length).chain(&hop.vertices).chain(&hop.edges).cloned().collect();
        let plan = self.elements.run(inputs, Task::Paths(search), limits, columns);
        let [first, last] = keys;
        Piece::edge(
            builder,
            Relation { plan, scope: Default::default() },
            [(link.ends[0], first), (link.ends[1], last)],
            hop,
        )
    }
}
