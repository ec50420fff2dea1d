//! The lists of a path's vertices and edges.

use std::sync::Arc;

use pilaster_data::function::{Arguments, BoundScalar, Role};
use pilaster_data::{Buf, Column, DType, Heap, Result, Scalar, Span};
use pilaster_plan::{Expr, Var};

use super::matching::{Matcher, Route};
use super::piece::{Piece, Shared};

/// A mark is a number that no other vertex, or no other edge, of the graph has, whatever their tables and keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum List {
    Vertices,
    Edges,
    VertexMarks,
    EdgeMarks,
}

impl List {
    pub fn is_of_vertices(self) -> bool {
        matches!(self, List::Vertices | List::VertexMarks)
    }
}

/// Whether a list of marks has none twice, or with `may_close`, none but at its two ends.
pub fn has_no_repeats(marks: Expr, may_close: bool) -> Expr {
    let kernel = move |call: &Arguments| {
        let lists = call.columns[0];
        let Heap::Items(items) = lists.heap() else { unreachable!("the argument is a list") };
        let (spans, mut sorted) = (lists.values::<Span>(), Buf::default());
        let verdicts = (0..call.len).map(|row| {
            let marks = &items.values::<i64>()[spans[row.min(spans.len() - 1)].range()];
            let closes = may_close && matches!(marks, [first, .., last] if first == last);
            sorted.clear();
            sorted.extend_from_slice(&marks[usize::from(closes)..])?;
            sorted.sort_unstable();
            Ok(u8::from(sorted.is_sorted_by(|a, b| a < b)))
        });
        Ok(Column::new(DType::Bool, Buf::try_collect(verdicts)?))
    };
    let function = BoundScalar {
        name: if may_close { "isSimple" } else { "hasNoRepeats" },
        inputs: vec![marks.dtype().clone()],
        output: DType::Bool,
        kernel: Box::new(kernel),
        role: Role::Other,
        strict: true,
        can_fail: false,
        cheap: false,
        takes_narrow_decimals: false,
    };
    Expr::Call(Arc::new(function), vec![marks])
}

impl Matcher<'_, '_> {
    /// A vertex's key, as a struct if that has several columns, or its mark.
    fn vertex_item(&self, piece: &Piece, vertex: usize, list: List) -> Result<Expr> {
        let shared = if list == List::Vertices { Shared::Key(vertex) } else { Shared::VertexMark(vertex) };
        let names = &self.elements.graph.vertices[self.tables[vertex]].key;
        let field = |(name, var): (&String, &Var)| {
            [Expr::literal(DType::String, Scalar::Text(name.as_str().into())), var.into()]
        };
        match piece.shared(shared).unwrap_or_default() {
            [only] => Ok(only.into()),
            key => self.planner.builder(None).call("makeStruct", names.iter().zip(key).flat_map(field).collect()),
        }
    }

    /// Gives keys, or lists of them, one type: text, if they have no other in common.
    pub fn unify_listed(&self, values: &mut [&mut Expr], are_lists: bool) -> Result<()> {
        if self.elements.unify(values.iter_mut().map(|value| &mut **value).collect()).is_err() {
            let text = if are_lists { DType::List(Arc::new(DType::String)) } else { DType::String };
            for value in values {
                **value = self.planner.builder(None).cast((**value).clone(), &text)?;
            }
        }
        Ok(())
    }

    /// One of a route's lists. Unless `is_whole`, it leaves out the first vertex.
    pub fn list(&self, piece: &Piece, route: &Route, list: List, is_whole: bool) -> Result<Expr> {
        let builder = self.planner.builder(None);
        let mut parts = Vec::new();
        if is_whole && list.is_of_vertices() {
            parts.push(builder.call("makeList", vec![self.vertex_item(piece, route.vertices[0], list)?])?);
        }
        for position in route.links.clone() {
            let (link, hop) = (&self.links[position], piece.hop(position).expect("the route is joined in"));
            if let Some((_, listed)) = hop.lists.iter().find(|(own, _)| *own == list) {
                parts.push(listed.into());
                continue;
            }
            let item = match list {
                List::Edges => hop.identity.as_ref().expect("it is listed").into(),
                List::EdgeMarks => (&piece.shared(Shared::EdgeMark(link.first_use)).expect("it is marked")[0]).into(),
                _ => self.vertex_item(piece, link.ends[1], list)?,
            };
            parts.push(builder.call("makeList", vec![item])?);
        }
        if parts.len() > 1 {
            self.unify_listed(&mut parts.iter_mut().collect::<Vec<_>>(), true)?;
        }
        match parts.len() {
            0 => builder.call("makeList", Vec::new()),
            1 => Ok(parts.remove(0)),
            _ => builder.call("listConcat", parts),
        }
    }
}
