//! Finds the cheapest tree of joins: exactly for a few relations, and greedily for many.

use super::graph::{Graph, Link, Set, members};

/// Trying every way to split every subset takes 3^n steps.
const MOST_FOR_EXACT_SEARCH: usize = 10;

// Costs are in nanoseconds a row, roughly.
const BUILD: f64 = 5.0;
const PROBE: f64 = 1.0;
const EMIT: f64 = 3.0;
const AGGREGATE: f64 = 6.0;
/// Keys that cover more than this share of the other side's are not worth filtering it by.
const RESTRICTING_SHARE: f64 = 0.2;
/// Beyond this many rows a table leaves the cache, and reaching into it costs about twice as much.
const CACHED_ROWS: f64 = 200_000.0;

pub(super) struct Tree {
    pub set: Set,
    /// The side that streams, and the side that is built.
    pub sides: Option<Box<(Tree, Tree)>>,
}

#[derive(Clone, Copy)]
struct Costed {
    set: Set,
    rows: f64,
    cost: f64,
    /// For a single relation, how many rows or groups its keys are drawn from.
    unfiltered: Option<f64>,
    /// The left side's relations, or none for a single relation.
    left: Set,
}

fn single(graph: &Graph, relation: usize) -> Costed {
    let estimate = graph.estimates[relation];
    let cost = AGGREGATE * estimate.aggregated;
    Costed { set: 1 << relation, rows: estimate.rows, cost, unfiltered: Some(estimate.unfiltered), left: 0 }
}

fn joined(left: Costed, right: Costed, link: Link, rows: f64) -> Costed {
    let distance = 1.0 + right.rows / (right.rows + CACHED_ROWS);
    let mut cost = right.cost + BUILD * distance * right.rows + EMIT * rows;
    if link == Link::Keys {
        // The built keys filter the left side at its scan, ahead of any aggregate there.
        let reached = left.unfiltered.map_or(1.0, |all| (right.rows / (all * RESTRICTING_SHARE)).min(1.0));
        cost += left.cost * reached + PROBE * distance * left.rows;
    } else {
        cost += left.cost + PROBE * left.rows * right.rows;
    }
    Costed { set: left.set | right.set, rows, cost, unfiltered: None, left: left.set }
}

/// Of two equal costs, `a` on the left wins.
fn joined_either_way(a: Costed, b: Costed, link: Link, rows: f64) -> Costed {
    let (straight, swapped) = (joined(a, b, link, rows), joined(b, a, link, rows));
    if swapped.cost < straight.cost { swapped } else { straight }
}

pub(super) fn best_tree(graph: &Graph) -> Tree {
    let relations = graph.estimates.len();
    let forest = if relations <= MOST_FOR_EXACT_SEARCH {
        connected_parts(graph)
    } else {
        (0..relations).map(|relation| (single(graph, relation), Tree { set: 1 << relation, sides: None })).collect()
    };
    join_greedily(graph, forest)
}

/// The best tree for each part of the graph that needs no cross join.
fn connected_parts(graph: &Graph) -> Vec<(Costed, Tree)> {
    let all: Set = (1 << graph.estimates.len()) - 1;
    let mut best: Vec<Option<Costed>> = vec![None; all as usize + 1];
    members(all).for_each(|relation| best[1 << relation] = Some(single(graph, relation)));
    for set in (1..=all).filter(|set| !set.is_power_of_two()) {
        // The first relation stays in `a`, so that each split is met once.
        let others = set & (set - 1);
        let subsets = std::iter::successors(Some(others), |subset| Some(subset.wrapping_sub(1) & others));
        for subset in subsets.take_while(|&subset| subset != 0) {
            let (Some(a), Some(b)) = (best[(set ^ subset) as usize], best[subset as usize]) else { continue };
            let Some(link) = graph.link(a.set, b.set).filter(|&link| link != Link::Cross) else { continue };
            let known = &mut best[set as usize];
            let candidate = joined_either_way(a, b, link, known.map_or_else(|| graph.rows(set), |known| known.rows));
            if known.is_none_or(|known| candidate.cost < known.cost) {
                *known = Some(candidate);
            }
        }
    }
    let (mut parts, mut rest) = (Vec::new(), all);
    while let Some(part) =
        best.iter().flatten().filter(|part| part.set & !rest == 0).max_by_key(|part| part.set.count_ones())
    {
        parts.push((*part, tree_of(part.set, &best)));
        rest ^= part.set;
    }
    parts.sort_by_key(|(part, _)| part.set.trailing_zeros());
    parts
}

fn tree_of(set: Set, best: &[Option<Costed>]) -> Tree {
    let left = best[set as usize].map(|found| found.left).filter(|&left| left != 0);
    Tree { set, sides: left.map(|left| Box::new((tree_of(left, best), tree_of(set ^ left, best)))) }
}

/// Joins the linked pair with the smallest result, again and again.
fn join_greedily(graph: &Graph, mut forest: Vec<(Costed, Tree)>) -> Tree {
    while forest.len() > 1 {
        let pairs = (0..forest.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let links: Vec<_> =
            pairs.filter_map(|(a, b)| Some((a, b, graph.link(forest[a].0.set, forest[b].0.set)?))).collect();
        let must_cross = links.iter().all(|&(.., link)| link == Link::Cross);
        let candidates =
            links.into_iter().filter(|&(.., link)| must_cross || link != Link::Cross).map(|(a, b, link)| {
                let (first, second) = (forest[a].0, forest[b].0);
                (a, b, joined_either_way(first, second, link, graph.rows(first.set | second.set)))
            });
        let (a, b, both) =
            candidates.min_by(|x, y| x.2.rows.total_cmp(&y.2.rows)).expect("tables can always be joined");
        let (second, first) = (forest.remove(b).1, forest.remove(a).1);
        let sides = if both.left == first.set { (first, second) } else { (second, first) };
        forest.insert(a, (both, Tree { set: both.set, sides: Some(Box::new(sides)) }));
    }
    forest.remove(0).1
}
