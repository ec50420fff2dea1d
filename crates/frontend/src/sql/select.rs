//! One SELECT, with its clauses in the order in which they apply.

use std::sync::Arc;

use pilaster_data::{Result, bail, error};
use pilaster_plan::builder::{Binder, Entry, Kind, Order, Outer, Relation, Scope, Term, find_name};
use pilaster_plan::{Expr, Plan, SortKey, Var};
use sqlparser::ast;

use super::naming::column_name;
use super::planner::{Planner, plain_name, refuse, unsupported};
use super::query::position_of;

const MOST_GROUPING_SETS: usize = 4096;

/// The select list. Only the terms that were given an alias have one.
#[derive(Default)]
struct Items {
    names: Vec<Arc<str>>,
    terms: Vec<Term>,
    /// The position of an item written as `unnest(list)`, whose term is the list.
    unnested: Option<usize>,
}

/// Group keys, and the sets of their positions.
type Grouping = (Vec<Term>, Option<Vec<Vec<usize>>>);

fn refuse_extensions(select: &ast::Select) -> Result<()> {
    let ast::Select {
        select_token: _,
        optimizer_hints: _,
        distinct: _,
        select_modifiers,
        top,
        top_before_distinct: _,
        projection: _,
        exclude,
        into,
        from: _,
        lateral_views,
        prewhere,
        selection: _,
        connect_by,
        group_by: _,
        cluster_by,
        distribute_by,
        sort_by,
        having: _,
        named_window: _,
        qualify: _,
        window_before_qualify: _,
        value_table_mode,
        flavor: _,
    } = select;
    refuse(&[
        (select_modifiers.is_some() || value_table_mode.is_some(), "this modifier of SELECT"),
        (top.is_some(), "TOP, in the place of LIMIT,"),
        (exclude.is_some(), "EXCLUDE without *"),
        (into.is_some(), "SELECT INTO, in the place of CREATE TABLE AS,"),
        (!lateral_views.is_empty(), "LATERAL VIEW"),
        (prewhere.is_some(), "PREWHERE"),
        (!connect_by.is_empty(), "CONNECT BY"),
        (!cluster_by.is_empty() || !distribute_by.is_empty() || !sort_by.is_empty(), "CLUSTER, DISTRIBUTE or SORT BY"),
    ])
}

impl<'q> Planner<'q> {
    pub fn select(
        &self,
        select: &'q ast::Select,
        order: Option<&'q ast::OrderBy>,
        outer: Option<&Outer>,
    ) -> Result<Relation> {
        refuse_extensions(select)?;
        let Relation { plan, scope } = self.from(&select.from, outer)?;
        let builder = self.builder(outer);

        self.windows.set(&select.named_window);
        let optional = |clause: &'q Option<ast::Expr>| clause.as_ref().map(|clause| self.term(clause)).transpose();
        let items = self.items(select, &scope)?;
        let (filter, having, qualify) =
            (optional(&select.selection)?, optional(&select.having)?, optional(&select.qualify)?);
        let order = self.order_by(order, items.terms.len())?;
        let distinct_on =
            if let Some(ast::Distinct::On(keys)) = &select.distinct { self.terms(keys)? } else { Vec::new() };
        let mut after_grouping = items.terms.iter().chain(&qualify).chain(order.iter().map(|key| &key.term));
        let aggregates = having.is_some() || after_grouping.any(|term| builder.has_aggregate(term, &[], &scope));
        let grouping = self.grouping(&select.group_by, &items, &scope)?.or(aggregates.then(Grouping::default));
        self.windows.set(&[]);

        let mut binder = Binder::new(builder, &scope);
        binder.see_aliases(&items.terms);
        binder.forbid_windows(Some("WHERE"));
        filter.iter().try_for_each(|filter| binder.filter(filter))?;
        if let Some((keys, sets)) = grouping {
            binder.group_by(&keys, sets, false)?;
        }
        binder.forbid_windows(Some("HAVING"));
        having.iter().try_for_each(|having| binder.filter(having))?;
        binder.forbid_windows(None);
        let mut values = Vec::with_capacity(items.terms.len());
        for (position, (name, term)) in items.names.iter().zip(&items.terms).enumerate() {
            binder.see_aliases(&items.terms[..position]);
            values.push((name.clone(), binder.value(term)?));
        }
        binder.see_aliases(&items.terms);
        let mut key = |term: &Term| key_position(term, &items, &mut values, &mut binder);
        let sorted: Vec<usize> = order.iter().map(|order| key(&order.term)).collect::<Result<_>>()?;
        let distinct_on: Vec<usize> = distinct_on.iter().map(key).collect::<Result<_>>()?;
        qualify.iter().try_for_each(|qualify| binder.filter(qualify))?;

        let Relation { mut plan, scope: projected } = Relation::project(builder, binder.finish(plan)?, values)?;
        let mut vars: Vec<Var> = projected.into_entries().into_iter().map(|entry| entry.var).collect();
        if let Some(at) = items.unnested {
            (plan, vars[at]) = builder.explode(plan, Expr::from(&vars[at]), items.names[at].clone(), false)?;
        }
        let selected = &vars[..items.terms.len()];
        if let Some(ast::Distinct::Distinct) = select.distinct {
            plan = Plan::Distinct { input: Box::new(plan), keys: selected.to_vec(), ordered: false };
        }
        if !order.is_empty() {
            let key = |(&at, &Order { descending, nulls_first, .. }): (&usize, &Order)| SortKey {
                var: vars[at].clone(),
                descending,
                nulls_first,
            };
            plan =
                Plan::Sort { input: Box::new(plan), keys: sorted.iter().zip(&order).map(key).collect(), limit: None };
        }
        if !distinct_on.is_empty() {
            let keys = distinct_on.iter().map(|&at| vars[at].clone()).collect();
            plan = Plan::Distinct { input: Box::new(plan), keys, ordered: true };
        }
        Ok(Relation { plan, scope: selected.iter().cloned().map(Entry::from).collect() })
    }

    fn items(&self, select: &'q ast::Select, scope: &Scope) -> Result<Items> {
        let mut items = Items::default();
        if select.flavor == ast::SelectFlavor::FromFirstNoSelect {
            (items.names, items.terms) =
                scope.visible().map(|entry| (entry.name.clone(), Term::from(&entry.var))).unzip();
        }
        for item in &select.projection {
            let (written, alias) = match item {
                ast::SelectItem::UnnamedExpr(written) => (written, None),
                ast::SelectItem::ExprWithAlias { expr, alias } => (expr, Some(Arc::<str>::from(&*alias.value))),
                ast::SelectItem::Wildcard(options) => {
                    self.star(scope.visible().collect(), options, &mut items)?;
                    continue;
                }
                ast::SelectItem::QualifiedWildcard(
                    ast::SelectItemQualifiedWildcardKind::ObjectName(table),
                    options,
                ) => {
                    let table = plain_name(table)?;
                    let entries: Vec<&Entry> = scope.of_table(&table.value).collect();
                    if entries.is_empty() {
                        return Err(self.locate(scope.unknown(Some(&table.value), "*"), table.span));
                    }
                    self.star(entries, options, &mut items)?;
                    continue;
                }
                other => return Err(unsupported(other)),
            };
            let list = super::call::unnested(written);
            if list.is_some() && items.unnested.replace(items.terms.len()).is_some() {
                return Err(unsupported("a second unnest in one select list"));
            }
            let term = self.term(list.unwrap_or(written))?;
            items.names.push(alias.clone().unwrap_or_else(|| column_name(written, scope)));
            items.terms.push(alias.filter(|_| list.is_none()).into_iter().fold(term, Term::alias));
        }
        if items.terms.is_empty() {
            bail!(Syntax, "the query selects no columns");
        }
        Ok(items)
    }

    fn star(
        &self,
        mut entries: Vec<&Entry>,
        options: &'q ast::WildcardAdditionalOptions,
        items: &mut Items,
    ) -> Result<()> {
        let ast::WildcardAdditionalOptions {
            wildcard_token,
            opt_ilike,
            opt_exclude,
            opt_except,
            opt_replace,
            opt_rename,
            opt_alias,
        } = options;
        refuse(&[(opt_ilike.is_some() || opt_except.is_some() || opt_alias.is_some(), "this modifier of *")])?;
        let all: Scope = entries.iter().map(|&entry| Entry { hidden: false, ..entry.clone() }).collect();
        let find = |table: Option<&str>, name: &ast::Ident| {
            let found = all.find(table, &name.value)?.ok_or_else(|| all.unknown(table, &name.value));
            found.map(|position| &all.entries()[position].var).map_err(|error| self.locate(error, name.span))
        };
        let excluded = match opt_exclude {
            Some(ast::ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
            Some(ast::ExcludeSelectItem::Multiple(names)) => names,
            None => &[],
        };
        for name in excluded {
            let parts: Vec<&ast::Ident> = name.0.iter().filter_map(|part| part.as_ident()).collect();
            match parts[..] {
                // A name that several tables have goes from them all.
                [name] if all.find(None, &name.value).is_err() => {
                    entries.retain(|entry| !entry.name.eq_ignore_ascii_case(&name.value));
                }
                [.., column] if parts.len() <= 2 => {
                    let var = find((parts.len() == 2).then(|| &*parts[0].value), column)?;
                    entries.retain(|entry| &entry.var != var);
                }
                _ => return Err(unsupported(format_args!("the qualified name {name}"))),
            }
        }
        let first = items.terms.len();
        let place = self.place(wildcard_token.0.span);
        items.names.extend(entries.iter().map(|entry| entry.name.clone()));
        items.terms.extend(entries.iter().map(|entry| Term::from(&entry.var).at(place.clone())));
        let position = |name: &ast::Ident| {
            let var = find(None, name)?;
            let position = entries.iter().position(|entry| &entry.var == var).map(|position| first + position);
            position.ok_or_else(|| self.locate(error!(Syntax, "the column \"{}\" is excluded", name.value), name.span))
        };
        for replacement in opt_replace.iter().flat_map(|replace| &replace.items) {
            items.terms[position(&replacement.column_name)?] = self.term(&replacement.expr)?;
        }
        let renamed = match opt_rename {
            Some(ast::RenameSelectItem::Single(pair)) => std::slice::from_ref(pair),
            Some(ast::RenameSelectItem::Multiple(pairs)) => pairs,
            None => &[],
        };
        for ast::IdentWithAlias { ident, alias } in renamed {
            items.names[position(ident)?] = alias.value.as_str().into();
        }
        Ok(())
    }

    fn grouping(&self, clause: &'q ast::GroupByExpr, items: &Items, scope: &Scope) -> Result<Option<Grouping>> {
        let (ast::GroupByExpr::All(modifiers) | ast::GroupByExpr::Expressions(_, modifiers)) = clause;
        refuse(&[(!modifiers.is_empty(), "this modifier of GROUP BY")])?;
        let ast::GroupByExpr::Expressions(elements, _) = clause else { return Ok(self.all_keys(items, scope)) };
        let mut keys = Vec::new();
        let mut add = |written: &'q [ast::Expr]| {
            let first = keys.len();
            for term in self.terms(written)? {
                let position = position_of(&term, items.terms.len())?;
                refuse(&[(position.is_some() && position == items.unnested, "grouping by an unnest")])?;
                keys.push(position.map_or(term, |position| items.terms[position].clone()));
            }
            Ok((first..keys.len()).collect::<Vec<_>>())
        };
        let mut sets = vec![Vec::new()];
        let too_many = || error!(Limit, "GROUP BY makes more than {MOST_GROUPING_SETS} grouping sets");
        for element in elements {
            let mut each = |lists: &'q [Vec<ast::Expr>]| lists.iter().map(|list| add(list)).collect::<Result<Vec<_>>>();
            let choices: Vec<Vec<usize>> = match element {
                ast::Expr::GroupingSets(lists) => each(lists)?,
                ast::Expr::Rollup(lists) if lists.len() < MOST_GROUPING_SETS => {
                    let parts = each(lists)?;
                    (0..=parts.len()).rev().map(|length| parts[..length].concat()).collect()
                }
                ast::Expr::Cube(lists) if lists.len() <= MOST_GROUPING_SETS.ilog2() as usize => {
                    let parts = each(lists)?;
                    let subset = |mask: usize| {
                        (0..parts.len()).filter(|bit| mask >> bit & 1 == 0).flat_map(|bit| parts[bit].clone()).collect()
                    };
                    (0..1 << parts.len()).map(subset).collect()
                }
                ast::Expr::Rollup(_) | ast::Expr::Cube(_) => return Err(too_many()),
                ast::Expr::Tuple(list) => vec![add(list)?],
                single => vec![add(std::slice::from_ref(single))?],
            };
            if sets.len() * choices.len() > MOST_GROUPING_SETS {
                return Err(too_many());
            }
            sets = sets.iter().flat_map(|set| choices.iter().map(move |choice| [&set[..], choice].concat())).collect();
        }
        Ok((!elements.is_empty()).then_some((keys, Some(sets))))
    }

    /// `GROUP BY ALL`: the items that read a column, and hold no aggregate or window.
    fn all_keys(&self, items: &Items, scope: &Scope) -> Option<Grouping> {
        let (mut keys, mut aggregated) = (Vec::new(), Vec::new());
        let is_window = |term: &Term| matches!(&term.kind, Kind::Call(call) if call.over.is_some());
        let is_column = |term: &Term| matches!(term.kind, Kind::Column(_) | Kind::Path(_) | Kind::Resolved(_));
        for term in &items.terms {
            if self.builder(None).has_aggregate(term, &aggregated, scope) {
                aggregated.push(term.clone());
            } else if term.any(&is_column) && !term.any(&is_window) {
                keys.push(term.clone());
            }
        }
        if keys.is_empty() && aggregated.is_empty() {
            keys.push(Term::boolean(true));
        }
        Some((keys, None))
    }
}

/// The position among the values of a key of ORDER BY or DISTINCT ON, which is added if it is not selected.
fn key_position(term: &Term, items: &Items, values: &mut Vec<(Arc<str>, Expr)>, binder: &mut Binder) -> Result<usize> {
    if let Some(position) = position_of(term, items.terms.len())? {
        return Ok(position);
    }
    if let Kind::Column(name) = &term.kind {
        let named = || items.names.iter().map(|name| &**name).zip(0..);
        let aliased =
            named().filter(|&(_, position): &(_, usize)| matches!(items.terms[position].kind, Kind::Alias(..)));
        let found = find_name("alias", name, aliased).map_err(|error| term.locate(error))?;
        if let Some(position) = found.or(find_name("column", name, named()).unwrap_or(None)) {
            return Ok(position);
        }
    }
    let value = binder.value(term)?;
    let known = (0..values.len()).find(|&at| values[at].1 == value && Some(at) != items.unnested);
    Ok(known.unwrap_or_else(|| {
        values.push((value.as_column().map_or("key".into(), |var| var.name.clone()), value));
        values.len() - 1
    }))
}
