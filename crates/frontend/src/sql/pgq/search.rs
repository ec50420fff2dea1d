//! A quantified edge, as a search between the vertices that the rest of the pattern allows at its ends.

use std::sync::Arc;

use pilaster_data::{Code, DType, Error, Result};
use pilaster_plan::builder::{Kind, Relation, Term};
use pilaster_plan::graph::{Listed, PathSearch, Task};
use pilaster_plan::{Expr, Plan, Var};

use super::elements::{Input, Inputs, Rows};
use super::lists::List;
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

fn under_quantifier(error: Error) -> Error {
    match error.code() {
        Code::UnknownName => error.context("a condition under a quantifier reads only the variables declared there"),
        _ => error,
    }
}

impl Matcher<'_, '_> {
    pub fn link(&self, position: usize, surroundings: &Surroundings) -> Result<Piece> {
        match self.links[position].lengths {
            Some(lengths) => self.search(position, lengths, surroundings),
            None => self.single_edge(position),
        }
    }

    /// Applies each condition that reads nothing but the piece, if there is any. The others wait for the whole pattern.
    fn narrowed(&self, mut piece: Piece, surroundings: &Surroundings) -> Option<Piece> {
        let mut is_narrowed = false;
        let own = surroundings.conditions.iter().map(|&term| (term, true));
        for (term, may_fail) in own.chain(surroundings.further.iter().map(|term| (term, false))) {
            if term.any(&|term| matches!(term.kind, Kind::Path(_)))
                && let Ok(filtered) = piece.clone().filter(self.planner.builder(None), term)
                && (may_fail
                    || !matches!(&filtered.relation.plan, Plan::Filter { predicate, .. } if predicate.can_fail()))
            {
                (piece, is_narrowed) = (filtered, true);
            }
        }
        is_narrowed.then_some(piece)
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

    /// For each end that something narrows, vertices that include all those which it can have.
    fn narrowed_ends(&self, position: usize, surroundings: &Surroundings) -> Result<[Option<Piece>; 2]> {
        let [first, last] = self.links[position].ends;
        let alone = [self.vertex(first)?, self.vertex(last)?].map(|piece| self.narrowed(piece, surroundings));
        if alone.iter().any(Option::is_some) {
            return Ok(alone);
        }
        let mut rest = surroundings.clone();
        rest.links.retain(|&link| link != position);
        Ok([self.connected(first, &rest)?, self.connected(last, &rest)?]
            .map(|piece| self.narrowed(piece, surroundings)))
    }

    /// Drops the edges that fail the link's condition, and adds their values for the lists.
    fn prepare_edges(&self, link: &Link, mut input: Input) -> Result<Input> {
        let (element, builder) = (&self.elements.graph.edges[input.table], self.planner.builder(None));
        for list in &self.routes[link.route].lists {
            match list {
                List::Edges => input.columns.push(input.rows.identity(builder, element)?),
                List::EdgeMarks => input.columns.push(input.rows.mark(builder, input.table)?),
                _ => {}
            }
        }
        let Some(condition) = &link.condition else { return Ok(input) };
        let properties = self.elements.shared_properties(&self.edge_candidates(link), element, &mut input.rows)?;
        let (relation, columns) = input.rows.project(link.edge.filler.variable.as_deref(), properties, input.columns);
        let rows = Rows(relation.filter(builder, condition).map_err(under_quantifier)?);
        Ok(Input { table: input.table, rows, columns: columns.iter().map(Expr::from).collect() })
    }

    /// The tables for a repeated edge, and where their values for each list are.
    fn edge_inputs(&self, link: &Link, tables: [usize; 2]) -> Result<(Inputs, Vec<Listed>)> {
        let (builder, lists) = (self.planner.builder(None), &self.routes[link.route].lists);
        let mut inputs = self.elements.tables(tables.into(), &link.candidates)?;
        inputs.edges = inputs.edges.into_iter().map(|input| self.prepare_edges(link, input)).collect::<Result<_>>()?;
        // With no values, the topology is the one that other queries cache.
        let key_suffices =
            !lists.contains(&List::VertexMarks) && matches!(&inputs.vertices[..], [only] if only.columns.len() == 1);
        for list in lists.iter().filter(|list| list.is_of_vertices() && !key_suffices) {
            for Input { table, rows, columns } in &mut inputs.vertices {
                columns.push(match list {
                    List::Vertices => rows.identity(builder, &self.elements.graph.vertices[*table])?,
                    _ => rows.mark(builder, *table)?,
                });
            }
        }
        let listed = lists.iter().enumerate().map(|(at, list)| {
            let value = lists[..at].iter().filter(|other| other.is_of_vertices() == list.is_of_vertices()).count();
            if list.is_of_vertices() { Listed::Vertex(value) } else { Listed::Edge(value) }
        });
        Ok((inputs, listed.collect()))
    }

    /// The same for a repeated path, each match of which is one edge to the search.
    fn path_inputs(&self, link: &Link, tables: [usize; 2], mut inner: Matcher) -> Result<(Inputs, Vec<Listed>)> {
        let (lists, mut edges, mut ends) = (&self.routes[link.route].lists, Vec::new(), Vec::new());
        inner.routes[0].lists.clone_from(lists);
        for tables in inner.assignments()? {
            inner.tables = tables;
            let (piece, route) = (inner.matches(None).map_err(under_quantifier)?, &inner.routes[0]);
            let keys =
                route.ends().into_iter().flat_map(|end| piece.key(end).unwrap_or_default()).map(|var| Ok(var.into()));
            let columns =
                keys.chain(lists.iter().map(|&list| inner.list(&piece, route, list, false))).collect::<Result<_>>()?;
            ends.push(route.ends().map(|end| inner.tables[end]));
            edges.push(Input { table: edges.len(), rows: Rows(piece.relation), columns });
        }
        let listed = (0..lists.len()).map(|value| Listed::Items(value, inner.links.len() as u32)).collect();
        Ok((self.elements.with_vertices(tables.into(), edges, ends)?, listed))
    }

    /// Gives the tables' values for a list one type, and a column for the list.
    fn list_of(&self, inputs: &mut Inputs, listed: Listed) -> Result<Var> {
        let width = |table: usize| self.elements.graph.vertices[table].key.len();
        let mut values: Vec<&mut Expr> = match listed {
            Listed::Vertex(value) => {
                let at = |input: &Input| (width(input.table) + value).min(input.columns.len() - 1);
                inputs
                    .vertices
                    .iter_mut()
                    .map(|input| (at(input), input))
                    .map(|(at, input)| &mut input.columns[at])
                    .collect()
            }
            Listed::Edge(value) | Listed::Items(value, _) => {
                let edges = inputs.edges.iter_mut().zip(&inputs.ends);
                edges.map(|(input, ends)| &mut input.columns[width(ends[0]) + width(ends[1]) + value]).collect()
            }
        };
        self.unify_listed(&mut values, matches!(listed, Listed::Items(..)))?;
        let dtype = values[0].dtype().clone();
        Ok(Var::new("list", if matches!(listed, Listed::Items(..)) { dtype } else { DType::List(Arc::new(dtype)) }))
    }

    fn search(
        &self,
        position: usize,
        (min, max): (usize, Option<usize>),
        surroundings: &Surroundings,
    ) -> Result<Piece> {
        let (link, builder, graph) = (&self.links[position], self.planner.builder(None), self.elements.graph);
        let tables = link.ends.map(|end| self.tables[end]);
        let (mut inputs, lists) = match self.inner(link)? {
            Some(inner) => self.path_inputs(link, tables, inner)?,
            None => self.edge_inputs(link, tables)?,
        };
        let keys = tables.map(|table| {
            let typed = graph.vertices[table].key.iter().zip(inputs.key_types(table));
            typed.map(|(name, dtype)| Var::new(name.as_str(), dtype)).collect::<Vec<_>>()
        });
        let listing = self.routes[link.route].lists.iter().zip(&lists);
        let hop = Hop {
            link: position,
            length: Some(Var::new("length", DType::I64)),
            lists: listing
                .map(|(&list, &listed)| Ok((list, self.list_of(&mut inputs, listed)?)))
                .collect::<Result<_>>()?,
            identity: None,
        };
        let ends = self.narrowed_ends(position, surroundings)?;
        let (paths, mode) = link.paths();
        let search = PathSearch {
            tables: tables.map(|table| inputs.position(table)),
            limited: ends.each_ref().map(Option::is_some),
            direction: link.edge.direction,
            min,
            max,
            paths,
            mode,
            lists,
        };
        let mut limits = Vec::new();
        for (side, piece) in ends.into_iter().enumerate().filter_map(|(side, end)| Some((side, end?))) {
            let key = piece.key(link.ends[side]).unwrap_or_default().iter().zip(&keys[side]);
            let key = key.map(|(own, wanted)| builder.cast(own.into(), &wanted.dtype)).collect::<Result<_>>()?;
            limits.push(Rows(piece.relation).project(None, Vec::new(), key).0.plan);
        }
        let columns =
            keys.iter().flatten().chain(&hop.length).chain(hop.lists.iter().map(|(_, var)| var)).cloned().collect();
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
