//! Breadth-first search.
//!
//! Until paths have their least length a vertex may be visited once on each level, and after that once in all.

use pilaster_compute::select::NO_ROW;
use pilaster_data::{Buf, Result, Table};

use super::{Found, Goal, Record, Search};
use crate::Adjacency;
use crate::bits::Bits;

/// One way to reach a visit from the level before.
#[derive(Clone, Copy)]
struct Link {
    from: u32,
    edge: u32,
    to: u32,
    /// Another way to the same visit.
    next: u32,
}

pub struct ShortestPaths<'s> {
    adjacency: &'s Adjacency,
    goal: &'s Goal,
    /// Whether each end gets all its shortest paths, or one.
    all: bool,
    seen: Bits,
    /// The vertices in the order visited. Those from `head` on have not been expanded.
    visits: Buf<u32>,
    head: usize,
    depth: usize,
    level_end: usize,
    unfound: usize,
    links: Buf<Link>,
    /// Each visit's first link, and each vertex's latest visit.
    first_links: Buf<u32>,
    latest: Buf<u32>,
    /// The links of the path just given, from its end back.
    route: Buf<Link>,
    /// If it is there, no vertex is visited twice, and it takes the ends that are nearer than the least length.
    pub(super) too_near: Option<Buf<u32>>,
}

impl<'s> ShortestPaths<'s> {
    pub fn new(adjacency: &'s Adjacency, goal: &'s Goal, all: bool) -> Result<ShortestPaths<'s>> {
        Ok(ShortestPaths {
            adjacency,
            goal,
            all,
            seen: Bits::new(adjacency.vertices())?,
            visits: Buf::default(),
            head: 0,
            depth: 0,
            level_end: 0,
            unfound: 0,
            links: Buf::default(),
            first_links: Buf::default(),
            latest: Buf::for_overwrite(if all { adjacency.vertices() } else { 0 })?,
            route: Buf::default(),
            too_near: None,
        })
    }

    fn expand_with_links(&mut self, from: usize, neighbours: &[u32], edges: &[u32]) -> Result<()> {
        Table::check_size(self.links.len() + edges.len() + 1, 0)?;
        for (&neighbour, &edge) in neighbours.iter().zip(edges) {
            let mut to = self.visits.len();
            if self.seen.insert(neighbour) {
                self.visits.push(neighbour)?;
                self.first_links.push(NO_ROW)?;
                if self.all {
                    self.latest[neighbour as usize] = to as u32;
                }
            } else if self.all && self.latest[neighbour as usize] as usize >= self.level_end {
                to = self.latest[neighbour as usize] as usize;
            } else {
                continue;
            }
            let next = std::mem::replace(&mut self.first_links[to], self.links.len() as u32);
            self.links.push(Link { from: from as u32, edge, to: to as u32, next })?;
        }
        Ok(())
    }

    /// Completes the route from this link back to the start, and gives its path.
    fn follow(&mut self, mut link: u32, end: u32, found: &mut Found) -> Result<()> {
        while link != NO_ROW {
            let taken = self.links[link as usize];
            self.route.push(taken)?;
            link = self.first_links[taken.from as usize];
            found.steps += 1;
        }
        let hop = |link: &Link| [self.visits[link.from as usize], link.edge, self.visits[link.to as usize]];
        found.add([self.visits[0], end], self.depth, self.route.iter().rev().map(hop))
    }
}

impl Search for ShortestPaths<'_> {
    fn begin(&mut self, start: u32) -> Result<()> {
        self.visits.iter().for_each(|&vertex| self.seen.remove(vertex));
        self.visits.clear();
        self.links.clear();
        self.first_links.clear();
        (self.head, self.depth, self.level_end, self.unfound) = (0, 0, 1, self.goal.end_count);
        if self.goal.min == 0 || self.too_near.is_some() {
            self.seen.insert(start);
        }
        if self.all {
            self.latest[start as usize] = 0;
        }
        self.first_links.push(NO_ROW)?;
        self.visits.push(start)
    }

    fn resume(&mut self, found: &mut Found) -> Result<bool> {
        let (adjacency, goal) = (self.adjacency, self.goal);
        let has_links = self.all || found.record != Record::Nothing;
        while !found.is_full() {
            if let Some(link) = self.route.pop() {
                if link.next != NO_ROW {
                    self.follow(link.next, self.visits[self.head - 1], found)?;
                }
                continue;
            }
            if self.head == self.visits.len() || self.unfound == 0 {
                return Ok(true);
            }
            if self.head == self.level_end {
                (self.depth, self.level_end) = (self.depth + 1, self.visits.len());
                if self.depth < goal.min && self.too_near.is_none() {
                    self.visits[self.head..].iter().for_each(|&vertex| self.seen.remove(vertex));
                }
            }
            let (visit, vertex) = (self.head, self.visits[self.head]);
            self.head += 1;
            found.steps += 1;
            if goal.accepts(vertex, self.depth) {
                self.unfound -= 1;
                self.follow(if has_links { self.first_links[visit] } else { NO_ROW }, vertex, found)?;
            } else if let Some(too_near) = self.too_near.as_mut().filter(|_| goal.ends.has(vertex)) {
                self.unfound -= 1;
                too_near.push(vertex)?;
            }
            if self.depth < goal.max {
                adjacency.fetch_ahead(&self.visits[self.head..]);
                let slots = adjacency.slots(vertex as usize);
                found.steps += slots.len() / 4;
                let neighbours = &adjacency.neighbours[slots.clone()];
                match has_links {
                    true => self.expand_with_links(visit, neighbours, &adjacency.edges[slots])?,
                    false => self.seen.insert_all(neighbours, &mut self.visits)?,
                }
            }
        }
        Ok(false)
    }
}
