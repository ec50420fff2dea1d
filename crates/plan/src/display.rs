//! Expressions and nodes as text, for `explain()`.

use pilaster_data::function::{BoundScalar, Comparison, Library, Role};
use pilaster_data::{DType, Scalar};

use crate::{AggregateCall, Expr, Join, JoinKind, Plan, SharedId, SortKey, Var, WindowCall, WindowFunction};

/// Lists longer than this are cut short.
const LISTED: usize = 24;

/// The items with commas between them.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    separated(items, ", ")
}

pub fn separated(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(LISTED).collect();
    shown.extend(Some(items.count()).filter(|&more| more > 0).map(|more| format!("… {more} more")));
    shown.join(separator)
}

pub fn column(var: &Var) -> String {
    let is_word = !var.name.is_empty() && var.name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_word { var.name.to_string() } else { format!("`{}`", var.name) }
}

fn operator(function: &BoundScalar) -> Option<&'static str> {
    Some(match (function.role, function.name) {
        (Role::Compare(Comparison::Eq), _) => "==",
        (Role::Compare(Comparison::Ne), _) => "!=",
        (Role::Compare(Comparison::Lt), _) => "<",
        (Role::Compare(Comparison::Le), _) => "<=",
        (Role::Compare(Comparison::Gt), _) => ">",
        (Role::Compare(Comparison::Ge), _) => ">=",
        (_, "add") => "+",
        (_, "sub") => "-",
        (_, "mul") => "*",
        (_, "div") => "/",
        (_, "mod") => "%",
        _ => return None,
    })
}

/// A call, given the text of its arguments.
pub fn call(function: &BoundScalar, arguments: Vec<String>) -> String {
    match (operator(function), &arguments[..]) {
        (Some(operator), [left, right]) => format!("{left} {operator} {right}"),
        (_, [value]) if function.role == Role::Cast => format!("{}({value} as {})", function.name, function.output),
        _ => format!("{}({})", function.name, list(arguments)),
    }
}

/// Writes the parts of one plan.
pub struct Printer<'a> {
    library: &'a dyn Library,
    /// The shared plans met so far, which are numbered from 1.
    shared: Vec<SharedId>,
}

impl<'a> Printer<'a> {
    pub fn new(library: &'a dyn Library) -> Printer<'a> {
        Printer { library, shared: Vec::new() }
    }

    pub fn value(&self, dtype: &DType, value: &Scalar) -> String {
        match (dtype, value) {
            (_, Scalar::Null) => "null".into(),
            (DType::List(item), _) => format!("[{}]", list(value.items().iter().map(|value| self.value(item, value)))),
            (DType::Vector(_), _) => dtype.to_string(),
            (DType::Bool, _) => self.library.format(dtype, value),
            _ if dtype.is_numeric() => self.library.format(dtype, value),
            _ => format!("'{}'", self.library.format(dtype, value).escape_debug()),
        }
    }

    pub fn expr(&self, expr: &Expr) -> String {
        let plain = || expr.children().iter().map(|child| self.expr(child));
        let operands = || expr.children().iter().map(|child| self.operand(child));
        match expr {
            Expr::Column(var) => column(var),
            Expr::Literal(literal) => self.value(&literal.dtype, &literal.value),
            Expr::Call(function, _) if operator(function).is_some() => call(function, operands().collect()),
            Expr::Call(function, _) => call(function, plain().collect()),
            Expr::And(_) => separated(operands(), " && "),
            Expr::Or(_) => separated(operands(), " || "),
            Expr::Case(_) => format!("case({})", list(plain())),
            Expr::Coalesce(_) => format!("coalesce({})", list(plain())),
        }
    }

    fn operand(&self, expr: &Expr) -> String {
        let is_infix = match expr {
            Expr::Call(function, _) => operator(function).is_some(),
            _ => matches!(expr, Expr::And(_) | Expr::Or(_)),
        };
        if is_infix { format!("({})", self.expr(expr)) } else { self.expr(expr) }
    }

    /// An aggregate node, whose keys and arguments `text` writes.
    pub fn aggregate(
        keys: &[(Var, Expr)],
        aggregates: &[(Var, AggregateCall)],
        ordered: bool,
        text: &dyn Fn(&Expr) -> String,
    ) -> String {
        let calls = aggregates.iter().map(|(var, call)| {
            let filter = call.filter.as_ref().map(|filter| format!(" where {}", text(filter))).unwrap_or_default();
            named(var, format!("{}({}){filter}", call.function.name, list(call.arguments.iter().map(text))))
        });
        let by = clause(" by ", list(keys.iter().map(|(var, key)| named(var, text(key)))));
        format!(
            "Aggregate{by}{}{}",
            if ordered && !keys.is_empty() { " (sorted)" } else { "" },
            clause(": ", list(calls))
        )
    }

    /// One line for the node, apart from its inputs.
    pub fn node(&mut self, plan: &Plan) -> String {
        match plan {
            Plan::Scan { source, columns } => format!("Scan {}{}", source.describe(), clause(": ", defined(columns))),
            Plan::Values { columns, rows } => format!("Values, {} rows{}", rows.len(), clause(": ", names(columns))),
            Plan::Filter { predicate, .. } => format!("Filter {}", self.expr(predicate)),
            Plan::Project { columns, .. } => {
                format!("Project {}", list(columns.iter().map(|(var, expr)| named(var, self.expr(expr)))))
            }
            Plan::Aggregate { keys, aggregates, ordered, .. } => {
                Printer::aggregate(keys, aggregates, *ordered, &|expr| self.expr(expr))
            }
            Plan::Distinct { keys, ordered, .. } => format!("Distinct {}{}", names(keys), in_order(*ordered)),
            Plan::Sort { keys, limit: None, .. } => format!("Sort by {}", sort_keys(keys)),
            Plan::Sort { keys, limit: Some(limit), .. } => format!("Top {limit} by {}", sort_keys(keys)),
            Plan::Limit { offset, limit, .. } => {
                let limit = limit.map(|limit| format!(" {limit}")).unwrap_or_default();
                format!("Limit{limit}{}", if *offset > 0 { format!(" after {offset}") } else { String::new() })
            }
            Plan::Tail { rows, .. } => format!("Tail {rows}"),
            Plan::Union { columns, .. } => format!("Union{}", clause(": ", names(columns))),
            Plan::Join(join) => self.join(join),
            Plan::AsofJoin { keys, left_on, right_on, direction, accept, .. } => {
                let keys = list(keys.iter().map(|(left, right)| format!("{} == {}", column(left), column(right))));
                let accept = accept.as_ref().map(|accept| self.expr(accept)).unwrap_or_default();
                let direction = format!("{direction:?}").to_lowercase();
                let (left, right) = (column(left_on), column(right_on));
                format!(
                    "As-of join from {left} {direction} to {right}{}{}",
                    clause(" by ", keys),
                    clause(" where ", accept)
                )
            }
            Plan::Window { partition, order, calls, ordered, .. } => {
                let calls = list(calls.iter().map(|(var, call)| named(var, window_call(call))));
                format!("Window{}{}: {calls}", over(partition, order), in_order(*ordered))
            }
            Plan::TopPerGroup { partition, order, limit, ordered, .. } => {
                format!("Top {limit}{}{}", over(partition, order), in_order(*ordered))
            }
            Plan::Explode { list, item, .. } => format!("Explode {} into {}", column(list), column(item)),
            Plan::Graph(run) => run.task.describe(),
            Plan::Triangle(triangle) => {
                let keys = triangle.corners.iter().flatten();
                format!(
                    "Triangle join on {}",
                    list(keys.map(|key| format!("{} == {}", self.operand(&key.left), self.operand(&key.right))))
                )
            }
            Plan::Position { row, .. } => format!("Number rows as {}", column(row)),
            Plan::With { id, .. } => format!("Share the first input as ${}", self.number(*id)),
            Plan::Read { id, columns } => format!("Read ${}{}", self.number(*id), clause(": ", defined(columns))),
            Plan::Recursive { id, distinct, .. } => {
                format!("Recurse as ${}{}", self.number(*id), if *distinct { " (distinct)" } else { "" })
            }
        }
    }

    fn number(&mut self, id: SharedId) -> usize {
        if !self.shared.contains(&id) {
            self.shared.push(id);
        }
        self.shared.iter().take_while(|&&known| known != id).count() + 1
    }

    fn join(&self, join: &Join) -> String {
        let kind = match &join.kind {
            JoinKind::Inner if join.keys.is_empty() && join.condition.is_none() => "Cross",
            JoinKind::Inner => "Inner",
            JoinKind::Left => "Left",
            JoinKind::Right => "Right",
            JoinKind::Full => "Full",
            JoinKind::Single => "Single",
            JoinKind::Semi => "Semi",
            JoinKind::Anti => "Anti",
            JoinKind::RightSemi => "Right semi",
            JoinKind::RightAnti => "Right anti",
            JoinKind::Mark { .. } => "Mark",
        };
        let keys = list(join.keys.iter().map(|key| {
            let (left, right) = (self.operand(&key.left), self.operand(&key.right));
            if key.nulls_match { format!("same({left}, {right})") } else { format!("{left} == {right}") }
        }));
        let condition = join.condition.as_ref().map(|condition| self.expr(condition)).unwrap_or_default();
        let mark = match &join.kind {
            JoinKind::Mark { mark, test: Some(test) } => named(mark, format!("any({})", self.expr(test))),
            JoinKind::Mark { mark, test: None } => column(mark),
            _ => String::new(),
        };
        let clauses =
            [clause(" on ", keys), clause(" where ", condition), in_order(join.ordered).into(), clause(": ", mark)];
        format!("{kind} join{}", clauses.concat())
    }
}

/// `name = text`, unless the name says the same.
pub fn named(var: &Var, text: String) -> String {
    let name = column(var);
    if name == text || *var.name == text { text } else { format!("{name} = {text}") }
}

fn clause(lead: &str, text: String) -> String {
    if text.is_empty() { text } else { format!("{lead}{text}") }
}

fn in_order(ordered: bool) -> &'static str {
    if ordered { " (in order)" } else { "" }
}

fn names(vars: &[Var]) -> String {
    list(vars.iter().map(column))
}

fn defined(columns: &[(Var, usize)]) -> String {
    list(columns.iter().map(|(var, _)| column(var)))
}

fn sort_keys(keys: &[SortKey]) -> String {
    list(keys.iter().map(|key| {
        let direction = if key.descending { " descending" } else { "" };
        format!("{}{direction}{}", column(&key.var), if key.nulls_first { " nulls first" } else { "" })
    }))
}

fn over(partition: &[Var], order: &[SortKey]) -> String {
    clause(" per ", names(partition)) + &clause(" by ", sort_keys(order))
}

fn window_call(call: &WindowCall) -> String {
    let name = match &call.function {
        WindowFunction::Window(function) => function.name,
        WindowFunction::Aggregate(function) => function.name,
    };
    format!("{name}({}){}", names(&call.arguments), clause(" where ", names(call.filter.as_slice())))
}
