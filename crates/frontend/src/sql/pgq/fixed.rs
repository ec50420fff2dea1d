//! The rows of one vertex, or of one edge without a quantifier.

use pilaster_data::Result;
use pilaster_plan::builder::Relation;
use pilaster_plan::graph::{Direction, Mode};

use super::definition::Element;
use super::elements::qualified;
use super::lists::List;
use super::matching::{Link, Matcher, Route, Vertex};
use super::piece::{Hop, Piece, Shared, all, all_equal};

impl<'m> Matcher<'m, '_> {
    pub fn vertex(&self, position: usize) -> Result<Piece> {
        let (Vertex { variable, candidates }, tables) = (&self.vertices[position], &self.elements.graph.vertices);
        let element = &tables[self.tables[position]];
        let mut rows = self.elements.open(element)?;
        let candidates: Vec<&Element> = candidates.iter().map(|&table| &tables[table]).collect();
        let properties =
            variable.map(|_| self.elements.shared_properties(&candidates, element, &mut rows)).transpose()?;
        let mut further = rows.columns(&element.key)?;
        let is_marked = |route: &Route| route.lists.contains(&List::VertexMarks) && route.vertices.contains(&position);
        if self.routes.iter().any(is_marked) {
            further.push(rows.mark(self.planner.builder(None), self.tables[position])?);
        }
        let (relation, mut key) = rows.project(*variable, properties.unwrap_or_default(), further);
        let mark = key.split_off(element.key.len());
        let mut keys = vec![(Shared::Key(position), key), (Shared::VertexMark(position), mark)];
        keys.retain(|(_, columns)| !columns.is_empty());
        Ok(Piece { keys, loaded: vec![position], ..Piece::new(relation) })
    }

    pub fn edge_candidates(&self, link: &Link) -> Vec<&'m Element> {
        link.candidates.iter().map(|&table| &self.elements.graph.edges[table]).collect()
    }

    /// The rows of an edge without a quantifier.
    pub fn single_edge(&self, position: usize) -> Result<Piece> {
        let (link, builder) = (&self.links[position], self.planner.builder(None));
        let (variable, tables) = (link.edge.filler.variable.as_deref(), link.ends.map(|end| self.tables[end]));
        let lists = &self.routes[link.route].lists;
        let has_identity = lists.contains(&List::Edges);
        let is_marked = lists.contains(&List::EdgeMarks)
            || (link.path.mode == Mode::Trail && link.path.edges.len() > 1)
            || self.links.iter().filter(|other| other.first_use == link.first_use).count() > 1;
        let (mut parts, mut named) = (Vec::new(), 0);
        for (table, reversed, _) in self.readings(link).into_iter().filter(|(_, _, ends)| *ends == tables) {
            let element = &self.elements.graph.edges[table];
            let mut rows = self.elements.open(element)?;
            let properties =
                variable.map(|_| self.elements.shared_properties(&self.edge_candidates(link), element, &mut rows));
            let properties = properties.transpose()?.unwrap_or_default();
            let mut further = rows.columns(&element.references[usize::from(reversed)].columns)?;
            let width = further.len();
            further.extend(rows.columns(&element.references[usize::from(!reversed)].columns)?);
            if has_identity {
                further.push(rows.identity(builder, element)?);
            }
            if is_marked {
                further.push(rows.mark(builder, table)?);
            }
            named = properties.len();
            let (relation, vars) = rows.project(variable, properties, further);
            let mut part = Piece::new(relation);
            // A loop is one edge whichever way it is read.
            if reversed && link.edge.direction == Direction::Any && tables[0] == tables[1] {
                let is_loop = all(all_equal(builder, &vars[..width], &vars[width..2 * width])?);
                part = part.keeping(vec![builder.call("not", is_loop.into_iter().collect())?]);
            }
            parts.push(Relation::new(part.relation.plan));
        }
        let plan = if parts.len() == 1 { parts.remove(0).plan } else { Relation::union(builder, parts)?.plan };
        let mut properties = plan.output();
        let left = self.elements.graph.vertices[tables[0]].key.len();
        let mark = properties.pop_if(|_| is_marked);
        let identity = properties.pop_if(|_| has_identity);
        let (last, first) = (properties.split_off(named + left), properties.split_off(named));
        let relation = Relation { plan, scope: properties.iter().map(|var| qualified(variable, var)).collect() };
        let hop = Hop { link: position, identity, ..Hop::default() };
        let mut piece = Piece::edge(builder, relation, [(link.ends[0], first), (link.ends[1], last)], hop)?;
        piece.keys.extend(mark.map(|mark| (Shared::EdgeMark(link.first_use), vec![mark])));
        Ok(piece)
    }
}
