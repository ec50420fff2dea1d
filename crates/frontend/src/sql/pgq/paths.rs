//! Joins a pattern's paths, and applies what concerns a path as a whole: its mode, selector and functions.

use pilaster_data::{DType, Result, Scalar};
use pilaster_plan::builder::{Builder, Outer, Relation, Term, Window};
use pilaster_plan::graph::{Direction, Mode, Paths};
use pilaster_plan::{Expr, Var};

use super::lists::{List, has_no_repeats};
use super::matching::{Link, Matcher, Route};
use super::pattern::{PATH_FUNCTIONS, Selector};
use super::piece::{Piece, Shared};
use super::search::Surroundings;

fn differ(builder: Builder, a: &[Var], b: &[Var]) -> Result<Expr> {
    let same = a.iter().zip(b).map(|(a, b)| {
        let comparable = a.dtype == b.dtype || (a.dtype.is_numeric() && b.dtype.is_numeric());
        let value = |var: &Var| if comparable { Ok(var.into()) } else { builder.cast(var.into(), &DType::String) };
        builder.call("same", vec![value(a)?, value(b)?])
    });
    builder.call("not", super::piece::all(same.collect::<Result<_>>()?).into_iter().collect())
}

impl Link<'_> {
    /// Which paths the search along a quantified edge yields, and the mode that it must keep to.
    pub fn paths(&self) -> (Paths, Mode) {
        let (min, mode) = (self.lengths.map_or(1, |(min, _)| min), self.path.mode);
        let paths = match self.path.selector.filter(|_| !self.path.needs_marks()) {
            Some(Selector::AnyShortest) => Paths::AnyShortest,
            Some(Selector::AllShortest) => Paths::AllShortest,
            None => return (Paths::Every, mode),
        };
        // The shortest walks of at least one edge repeat nothing, unless they return to their start.
        let may_return = mode != Mode::Trail || self.edge.direction != Direction::Any;
        (paths, if min == 0 || (min == 1 && may_return) { Mode::Walk } else { mode })
    }
}

impl Matcher<'_, '_> {
    /// Whether a path's shortest matches must be picked from among longer ones, before anything else may drop some.
    pub fn is_ranked(&self, route: &Route) -> bool {
        route.path.selector.is_some()
            && match &self.links[route.links.clone()] {
                [] => false,
                [link] => link.lengths.is_none() || route.path.needs_marks(),
                _ => true,
            }
    }

    pub fn matches(&self, outer: Option<&Outer>) -> Result<Piece> {
        let builder = self.planner.builder(outer);
        let (ranked, plain): (Vec<&Route>, Vec<&Route>) = self.routes.iter().partition(|route| self.is_ranked(route));
        let mut whole = Piece::new(Relation::unit());
        for route in ranked {
            let matches = self.follow(Piece::new(Relation::unit()), &[route], &[], builder)?;
            whole = whole.join(builder, self.shortest(matches, route, builder)?)?;
        }
        self.follow(whole, &plain, &self.conditions, builder)
    }

    /// Joins the routes to the piece, and keeps the rows that satisfy their conditions and the `further` ones.
    fn follow(&self, mut piece: Piece, routes: &[&Route], further: &[Term], builder: Builder) -> Result<Piece> {
        let conditions: Vec<&Term> = routes.iter().flat_map(|route| &route.conditions).collect();
        let links = routes.iter().flat_map(|route| route.links.clone()).collect();
        let surroundings = Surroundings { links, conditions: &conditions, further };
        for route in routes {
            piece = self.load(piece, route.vertices[0])?;
            for link in route.links.clone() {
                piece = self.load(piece.join(builder, self.link(link, &surroundings)?)?, self.links[link].ends[1])?;
            }
            let restrictions = self.restrictions(&piece, route, builder)?;
            piece = piece.keeping(restrictions);
            for (function, name) in PATH_FUNCTIONS.into_iter().enumerate().filter(|(at, _)| route.path.uses[*at]) {
                let value = match [None, Some(List::Vertices), Some(List::Edges)][function] {
                    None => self.length(&piece, route)?,
                    Some(list) => self.list(&piece, route, list, true)?,
                };
                piece.add(route.path.variable.as_deref(), name, value);
            }
        }
        let mut terms: Vec<Term> = conditions.into_iter().chain(further).cloned().collect();
        match terms.len() {
            0 => Ok(piece),
            1 => piece.filter(builder, &terms.remove(0)),
            _ => piece.filter(builder, &Term::call("and", terms)),
        }
    }

    /// Joins in a vertex's own table, for its properties and to drop the edges whose keys dangle.
    pub fn load(&self, piece: Piece, vertex: usize) -> Result<Piece> {
        if piece.loaded.contains(&vertex) {
            Ok(piece)
        } else {
            piece.join(self.planner.builder(None), self.vertex(vertex)?)
        }
    }

    fn restrictions(&self, piece: &Piece, route: &Route, builder: Builder) -> Result<Vec<Expr>> {
        let (links, mode) = (&self.links[route.links.clone()], route.path.mode);
        let key = |position: usize| piece.key(route.vertices[position]).unwrap_or_default();
        let table = |position: usize| self.tables[route.vertices[position]];
        let pairs = |count: usize| (0..count).flat_map(|second| (0..second).map(move |first| (first, second)));
        match links {
            _ if mode == Mode::Walk => Ok(Vec::new()),
            _ if route.path.needs_marks() => {
                let marks = if mode == Mode::Trail { List::EdgeMarks } else { List::VertexMarks };
                Ok(vec![has_no_repeats(self.list(piece, route, marks, true)?, mode == Mode::Simple)])
            }
            [link] if link.lengths.is_some() && mode == Mode::Acyclic && table(0) == table(1) => {
                let zero = Expr::literal(DType::I64, Scalar::Int(0));
                let is_empty = builder.call("eq", vec![self.length(piece, route)?, zero])?;
                Ok(vec![Expr::Or(vec![is_empty, differ(builder, key(0), key(1))?])])
            }
            [link] if link.lengths.is_some() => Ok(Vec::new()),
            _ if mode == Mode::Trail => {
                let mark = |at: usize| piece.shared(Shared::EdgeMark(links[at].first_use)).unwrap_or_default();
                pairs(links.len()).map(|(a, b)| differ(builder, mark(a), mark(b))).collect()
            }
            _ => pairs(links.len() + 1)
                .filter(|&(a, b)| table(a) == table(b) && !(mode == Mode::Simple && (a, b) == (0, links.len())))
                .map(|(a, b)| differ(builder, key(a), key(b)))
                .collect(),
        }
    }

    fn shortest(&self, mut piece: Piece, route: &Route, builder: Builder) -> Result<Piece> {
        let length = self.length(&piece, route)?;
        let length = piece.add(None, "length", length);
        let ends = route.ends();
        let partition = ends.iter().flat_map(|&end| piece.key(end).unwrap_or_default()).map(Term::from).collect();
        let window = Window { partition, order: vec![Term::from(&length).into()], frame: None };
        let function = if route.path.selector == Some(Selector::AllShortest) { "rank" } else { "rowNumber" };
        let scope = &piece.relation.scope;
        let mut binder = pilaster_plan::builder::Binder::new(builder, scope);
        let rank = binder.value(&Term::call(function, Vec::new()).over(window))?;
        piece.relation.plan = binder.finish(piece.relation.plan)?;
        Ok(piece.keeping(vec![builder.call("eq", vec![rank, Expr::literal(DType::I64, Scalar::Int(1))])?]))
    }

    fn length(&self, piece: &Piece, route: &Route) -> Result<Expr> {
        let (builder, mut lengths) = (self.planner.builder(None), Vec::new());
        for link in route.links.clone() {
            let Some(repeats) = piece.hop(link).and_then(|hop| hop.length.as_ref()) else { continue };
            let edges = self.links[link].edge.inner.as_ref().map(|inner| inner.edges.len());
            let times = |edges| {
                builder.call("mul", vec![repeats.into(), Expr::literal(DType::I64, Scalar::Int(edges as i128))])
            };
            lengths.push(edges.map_or_else(|| Ok(repeats.into()), times)?);
        }
        let single = route.links.len() - lengths.len();
        let single = (single > 0 || lengths.is_empty()).then(|| Expr::literal(DType::I64, Scalar::Int(single as i128)));
        let mut terms = lengths.into_iter().chain(single);
        let first = terms.next().expect("there is a term");
        terms.try_fold(first, |sum, term| builder.call("add", vec![sum, term]))
    }
}
