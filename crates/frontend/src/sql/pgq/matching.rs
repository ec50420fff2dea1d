//! Binds `GRAPH_TABLE`: a union, over each way to give the pattern's vertices their tables, of joins.

use std::ops::Range;

use pilaster_data::{DType, Error, MAX_DEPTH, Result, Scalar, bail};
use pilaster_plan::builder::{Binder, Outer, Relation, Term};
use pilaster_plan::graph::{Direction, Mode, Task};
use pilaster_plan::{Expr, Plan, SharedId};
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr};

use super::elements::{Elements, labelled};
use super::lists::List;
use super::pattern::{Bound, Edge, Filler, Output, Path, Pattern};
use super::words::same_name;
use crate::sql::planner::{Planner, unsupported, with_distinct_names};

/// The most vertices and edges in a pattern.
const MOST_ELEMENTS: usize = 200;
/// The most tables that are tried for the vertices, in all.
const MOST_TRIALS: usize = 100 * MAX_DEPTH;

pub struct Vertex<'m> {
    pub variable: Option<&'m str>,
    pub candidates: Vec<usize>,
}

/// One of the pattern's edges.
pub struct Link<'m> {
    pub edge: &'m Edge,
    pub path: &'m Path,
    /// The position of its path among the routes.
    pub route: usize,
    /// The first link with the same variable, which must match the same edge.
    pub first_use: usize,
    pub ends: [usize; 2],
    pub candidates: Vec<usize>,
    /// The tables that one step along it can lead from and to.
    spans: Vec<[usize; 2]>,
    pub lengths: Option<(usize, Option<usize>)>,
    /// For a quantified edge, what each edge along it must satisfy.
    pub condition: Option<Term>,
}

/// One of the pattern's paths.
pub struct Route<'m> {
    pub path: &'m Path,
    pub vertices: Vec<usize>,
    pub links: Range<usize>,
    /// The lists that something reads.
    pub lists: Vec<List>,
    /// The terms of the conditions in its vertices and single edges.
    pub conditions: Vec<Term>,
}

pub struct Matcher<'m, 'q> {
    pub planner: &'m Planner<'q>,
    pub elements: Elements<'m>,
    expressions: &'m [&'q ast::Expr],
    pub vertices: Vec<Vertex<'m>>,
    pub links: Vec<Link<'m>>,
    pub routes: Vec<Route<'m>>,
    /// The terms of the WHERE after the pattern.
    pub conditions: Vec<Term>,
    /// Each vertex's table, in the part of the union that is being built.
    pub tables: Vec<usize>,
}

impl Link<'_> {
    fn can_join(&self, tables: [usize; 2]) -> bool {
        let touches = |side: usize| self.spans.iter().any(|ends| ends[side] == tables[side]);
        match self.lengths {
            None => self.spans.contains(&tables),
            Some((min, _)) => {
                (touches(0) && touches(1)) || (min == 0 && tables[0] == tables[1] && !self.spans.is_empty())
            }
        }
    }
}

impl Route<'_> {
    pub fn ends(&self) -> [usize; 2] {
        [self.vertices[0], self.vertices[self.vertices.len() - 1]]
    }
}

impl<'q> Planner<'q> {
    pub(crate) fn graph_table(&self, arguments: &'q [FunctionArg], outer: Option<&Outer>) -> Result<Relation> {
        let expression = |argument: &'q FunctionArg| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => value,
            _ => unreachable!("the call was written by `lift`"),
        };
        let mut expressions: Vec<&ast::Expr> = arguments.iter().map(expression).collect();
        let (ast::Expr::Identifier(graph), ast::Expr::Value(json)) = (expressions.remove(0), expressions.remove(0))
        else {
            unreachable!("the call was written by `lift`")
        };
        let json = json.value.clone().into_string().unwrap_or_default();
        let pattern: Pattern = serde_json::from_str(&json).expect("the call was written by `lift`");
        let graph = self.environment.tables.graph(&graph.value)?;
        let elements = Elements { graph: &graph, environment: self.environment };
        let mut matcher = Matcher::new(self, elements, &expressions);
        matcher.read(&pattern.paths, pattern.condition)?;
        let (mut parts, assignments) = (Vec::new(), matcher.assignments()?);
        let mut used = assignments.concat();
        for link in &matcher.links {
            used.extend(
                matcher.inner(link)?.map(|inner| inner.assignments()).transpose()?.into_iter().flatten().flatten(),
            );
        }
        used.sort_unstable();
        used.dedup();
        for tables in assignments {
            matcher.tables = tables;
            parts.push(matcher.outputs(matcher.matches(outer)?.relation, &pattern.columns, outer)?);
        }
        let mut relation =
            if parts.len() == 1 { parts.remove(0) } else { Relation::union(self.builder(outer), parts)? };
        for table in used {
            let value =
                Box::new(elements.run(elements.tables(vec![table], &[])?, Task::CheckKeys, Vec::new(), Vec::new()));
            relation = relation.map_plan(|body| Plan::With { id: SharedId::fresh(), value, body });
        }
        Ok(with_distinct_names(relation))
    }
}

impl<'m, 'q> Matcher<'m, 'q> {
    fn new(planner: &'m Planner<'q>, elements: Elements<'m>, expressions: &'m [&'q ast::Expr]) -> Self {
        let (vertices, links, routes, conditions, tables) = Default::default();
        Matcher { planner, elements, expressions, vertices, links, routes, conditions, tables }
    }

    /// For a repeated path in parentheses, the pattern of one repetition.
    pub fn inner(&self, link: &Link<'m>) -> Result<Option<Self>> {
        let Some(path) = &link.edge.inner else { return Ok(None) };
        let mut inner = Matcher::new(self.planner, self.elements, self.expressions);
        inner.read(std::slice::from_ref(path), link.edge.filler.condition)?;
        Ok(Some(inner))
    }

    fn conjuncts(&self, condition: Option<usize>) -> Result<Vec<Term>> {
        let (mut unread, mut terms): (Vec<&ast::Expr>, _) =
            (condition.iter().map(|&at| self.expressions[at]).collect(), Vec::new());
        while let Some(written) = unread.pop() {
            match written {
                ast::Expr::Nested(inner) => unread.push(inner),
                ast::Expr::BinaryOp { left, op: ast::BinaryOperator::And, right } => unread.extend([&**right, &**left]),
                _ => terms.push(self.planner.term(written)?),
            }
        }
        Ok(terms)
    }

    fn bound(&self, bound: Bound) -> Result<usize> {
        let position = match bound {
            Bound::Number(number) => return Ok(number),
            Bound::Expression(position) => position,
        };
        match self.planner.constant(&self.planner.term(self.expressions[position])?, &DType::F64)? {
            Scalar::Float(number) if number >= 0.0 && number.fract() == 0.0 => {
                Ok(number.min(f64::from(u32::MAX)) as usize)
            }
            _ => bail!(BadInput, "the bounds of a quantifier must be whole numbers, 0 or more"),
        }
    }

    fn add_vertex(&mut self, filler: &'m Filler) -> Result<usize> {
        let candidates = labelled(&self.elements.graph.vertices, &filler.labels, "vertex label")?;
        let variable = filler.variable.as_deref();
        let is_same = |known: &Vertex| known.variable.zip(variable).is_some_and(|(a, b)| same_name(a, b));
        let Some(position) = self.vertices.iter().position(is_same) else {
            self.vertices.push(Vertex { variable, candidates });
            return Ok(self.vertices.len() - 1);
        };
        self.vertices[position].candidates.retain(|table| candidates.contains(table));
        Ok(position)
    }

    fn read(&mut self, paths: &'m [Path], condition: Option<usize>) -> Result<()> {
        if paths.iter().map(|path| path.vertices.len() + path.edges.len()).sum::<usize>() > MOST_ELEMENTS {
            bail!(Limit, "a pattern can have {MOST_ELEMENTS} vertices and edges; use a quantifier for a long path");
        }
        for path in paths {
            let vertices = path.vertices.iter().map(|filler| self.add_vertex(filler)).collect::<Result<Vec<_>>>()?;
            let (first, mut conditions) = (self.links.len(), Vec::new());
            for filler in &path.vertices {
                conditions.extend(self.conjuncts(filler.condition)?);
            }
            for (edge, ends) in path.edges.iter().zip(vertices.windows(2)) {
                let candidates = labelled(&self.elements.graph.edges, &edge.filler.labels, "edge label")?;
                let is_same = |known: &Link| {
                    let variables = known.edge.filler.variable.as_ref().zip(edge.filler.variable.as_ref());
                    variables.is_some_and(|(a, b)| same_name(a, b))
                        && known.edge.quantifier.or(edge.quantifier).is_none()
                };
                let first_use = self.links.iter().position(is_same).unwrap_or(self.links.len());
                let (route, ends, spans) = (self.routes.len(), [ends[0], ends[1]], Vec::new());
                let mut link =
                    Link { edge, path, route, first_use, ends, candidates, spans, lengths: None, condition: None };
                link.spans = match self.inner(&link)? {
                    Some(inner) => inner
                        .assignments()?
                        .iter()
                        .map(|tables| inner.routes[0].ends().map(|end| tables[end]))
                        .collect(),
                    None => self.readings(&link).into_iter().map(|(_, _, ends)| ends).collect(),
                };
                if let Some((min, max)) = edge.quantifier {
                    let (min, max) = (self.bound(min)?, max.map(|max| self.bound(max)).transpose()?);
                    if max.is_some_and(|max| max < min) {
                        bail!(BadInput, "a quantifier's upper bound is below its lower bound");
                    } else if max.is_none() && path.selector.is_none() && path.mode == Mode::Walk {
                        bail!(
                            Syntax,
                            "an unbounded pattern could match for ever; give an upper bound, or write ANY SHORTEST, \
                            ALL SHORTEST, TRAIL or ACYCLIC before it"
                        );
                    }
                    link.lengths = Some((min, max));
                    link.condition = edge
                        .filler
                        .condition
                        .filter(|_| edge.inner.is_none())
                        .map(|at| self.planner.term(self.expressions[at]))
                        .transpose()?;
                } else {
                    conditions.extend(self.conjuncts(edge.filler.condition)?);
                }
                self.links.push(link);
            }
            let wanted = [
                (List::Vertices, path.uses[1]),
                (List::Edges, path.uses[2]),
                (if path.mode == Mode::Trail { List::EdgeMarks } else { List::VertexMarks }, path.needs_marks()),
            ];
            let lists = wanted.into_iter().filter_map(|(list, is_wanted)| is_wanted.then_some(list)).collect();
            self.routes.push(Route { path, vertices, links: first..self.links.len(), lists, conditions });
        }
        self.conditions = self.conjuncts(condition)?;
        let mut variables = self.variables();
        for link in &self.links {
            variables.extend(self.inner(link)?.iter().flat_map(Matcher::variables));
        }
        let mut seen = hashbrown::HashSet::new();
        match variables.into_iter().find(|variable| !seen.insert(variable.to_lowercase())) {
            Some(variable) => bail!(
                Syntax,
                "\"{variable}\" is declared twice, as only a vertex or an edge outside any quantifier may be; rename one"
            ),
            None => Ok(()),
        }
    }

    /// The variable of each vertex, edge and path that has one.
    fn variables(&self) -> Vec<&'m str> {
        let edges = self.links.iter().enumerate().filter(|(position, link)| link.first_use == *position);
        let edges = edges.map(|(_, link)| &link.edge.filler.variable);
        let others = edges.chain(self.routes.iter().map(|route| &route.path.variable)).map(Option::as_deref);
        self.vertices.iter().map(|vertex| vertex.variable).chain(others).flatten().collect()
    }

    /// Each edge table that a link can follow, with whether that is against its direction, and the tables at its ends.
    pub fn readings(&self, link: &Link) -> Vec<(usize, bool, [usize; 2])> {
        let directions: &[bool] = match link.edge.direction {
            Direction::Right => &[false],
            Direction::Left => &[true],
            Direction::Any => &[false, true],
        };
        let reading = |table: usize, reversed: bool| {
            let [source, destination] = self.elements.graph.ends[table];
            (table, reversed, if reversed { [destination, source] } else { [source, destination] })
        };
        link.candidates
            .iter()
            .flat_map(|&table| directions.iter().map(move |&reversed| reading(table, reversed)))
            .collect()
    }

    /// Each way to give the vertices tables that the edges between them allow.
    pub fn assignments(&self) -> Result<Vec<Vec<usize>>> {
        let (mut partial, mut trials) = (vec![Vec::new()], 0);
        for (position, vertex) in self.vertices.iter().enumerate() {
            trials += partial.len() * vertex.candidates.len();
            let extend =
                |tables: Vec<usize>| vertex.candidates.iter().map(move |&table| [&tables[..], &[table]].concat());
            let completed = || self.links.iter().filter(|link| link.ends[0].max(link.ends[1]) == position);
            let fits = |tables: &Vec<usize>| completed().all(|link| link.can_join(link.ends.map(|end| tables[end])));
            partial = partial.into_iter().flat_map(extend).filter(fits).take(MAX_DEPTH + 1).collect();
            if partial.len() > MAX_DEPTH || trials > MOST_TRIALS {
                bail!(Limit, "the pattern fits the graph's tables in over {MAX_DEPTH} ways; give its vertices labels");
            }
        }
        if partial.is_empty() {
            bail!(Type, "no tables of the graph fit the pattern; check its labels and the directions of its edges");
        }
        for route in self.routes.iter().filter(|route| self.is_ranked(route)) {
            let inner = route.vertices.get(1..route.vertices.len() - 1).unwrap_or_default();
            if inner.iter().any(|&vertex| partial.iter().any(|tables| tables[vertex] != partial[0][vertex])) {
                return Err(unsupported("a vertex within a shortest path that may be of several tables"));
            }
        }
        Ok(partial)
    }

    /// Says why a name is unknown, if it is that of a repeated element.
    fn explained(&self, error: Error) -> Error {
        let repeated = self.links.iter().filter(|link| link.lengths.is_some()).flat_map(|link| {
            let inner = self.inner(link).ok().flatten().map(|inner| inner.variables());
            inner.into_iter().flatten().chain(link.edge.filler.variable.as_deref())
        });
        match { repeated }.any(|variable| error.to_string().starts_with(&format!("unknown table \"{variable}\""))) {
            true => {
                error.context("a variable under a quantifier cannot be read outside it; use edges(p) or vertices(p)")
            }
            false => error,
        }
    }

    fn outputs(
        &self,
        Relation { plan, scope }: Relation,
        columns: &[Output],
        outer: Option<&Outer>,
    ) -> Result<Relation> {
        let builder = self.planner.builder(outer);
        let (mut binder, mut values) = (Binder::new(builder, &scope), Vec::new());
        binder.forbid_windows(Some("COLUMNS"));
        for column in columns {
            match column {
                Output::Value(name, at) => {
                    let value = binder.value(&self.planner.term(self.expressions[*at])?);
                    values.push((name.as_str().into(), value.map_err(|error| self.explained(error))?));
                }
                Output::Properties(variable) if scope.of_table(variable).next().is_none() => {
                    let mut known: Vec<&str> =
                        scope.entries().iter().filter_map(|entry| entry.table.as_deref()).collect();
                    known.dedup();
                    return Err(Error::unknown("variable with properties", variable, known));
                }
                Output::Properties(variable) => {
                    values.extend(scope.of_table(variable).map(|entry| (entry.name.clone(), Expr::from(&entry.var))));
                }
            }
        }
        Relation::project(builder, binder.finish(plan)?, values)
    }
}
