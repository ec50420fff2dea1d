//! Turns SQL's expressions into terms.

use pilaster_data::{DType, Result, bail};
use pilaster_plan::builder::{Kind, SubqueryUse, Term};
use sqlparser::ast::{self, BinaryOperator as Op, Expr, UnaryOperator};

use super::literal::number;
use super::planner::{Planner, refuse, unsupported};
use super::types::dtype;
use super::zone;

/// The function behind an operator, and whether its result is negated.
fn operator(op: &Op) -> Result<(&'static str, bool)> {
    let function = match op {
        Op::Plus => "add",
        Op::Minus => "sub",
        Op::Multiply => "mul",
        Op::Divide => "div",
        Op::Modulo => "mod",
        Op::DuckIntegerDivide => "intDiv",
        Op::BitwiseXor | Op::PGExp => "pow",
        Op::StringConcat => "concatStrict",
        Op::Eq => "eq",
        Op::NotEq => "ne",
        Op::Lt => "lt",
        Op::LtEq => "le",
        Op::Gt => "gt",
        Op::GtEq => "ge",
        Op::And => "and",
        Op::Or => "or",
        Op::BitwiseAnd => "bitAnd",
        Op::BitwiseOr => "bitOr",
        Op::PGBitwiseShiftLeft => "shiftLeft",
        Op::PGBitwiseShiftRight => "shiftRight",
        Op::PGRegexMatch | Op::PGRegexNotMatch => "regexMatch",
        Op::PGLikeMatch | Op::PGNotLikeMatch => "like",
        Op::PGILikeMatch | Op::PGNotILikeMatch => "ilike",
        other => return Err(unsupported(format_args!("the operator {other}"))),
    };
    Ok((function, matches!(op, Op::PGRegexNotMatch | Op::PGNotLikeMatch | Op::PGNotILikeMatch)))
}

/// A call whose errors point at its first argument.
fn call(function: &'static str, arguments: Vec<Term>) -> Term {
    let place = arguments.first().and_then(|first| first.place.clone());
    Term::call(function, arguments).at(place)
}

fn negate_if(negated: bool, term: Term) -> Term {
    if negated { call("not", vec![term]) } else { term }
}

/// An operand for each of several comparisons. Nesting multiplies the copies, hence the limit.
fn copies(term: Term, count: usize) -> Result<Vec<Term>> {
    fn size(term: &Term) -> usize {
        1 + term.children().into_iter().map(size).sum::<usize>()
    }
    if size(&term) * count > 1_000_000 {
        bail!(Limit, "an expression repeats too large an operand; compute that in a subquery first");
    }
    Ok(vec![term; count])
}

fn ends_in_complement(written: &Expr) -> bool {
    let last = if let Expr::BinaryOp { right, .. } = written { right } else { written };
    matches!(last, Expr::UnaryOp { op: UnaryOperator::BitwiseNot, .. })
}

/// The values of a row, as in `(a, b)`, or the one value.
fn row(written: &Expr) -> &[Expr] {
    if let Expr::Tuple(values) = written { values } else { std::slice::from_ref(written) }
}

impl<'q> Planner<'q> {
    pub fn terms(&self, written: impl IntoIterator<Item = &'q Expr>) -> Result<Vec<Term>> {
        written.into_iter().map(|written| self.term(written)).collect()
    }

    pub fn term(&self, written: &'q Expr) -> Result<Term> {
        self.nested(|| self.read(written))
    }

    fn apply(&self, function: &'static str, arguments: impl IntoIterator<Item = &'q Expr>) -> Result<Term> {
        Ok(call(function, self.terms(arguments)?))
    }

    fn read(&self, written: &'q Expr) -> Result<Term> {
        let is = |value: &'q Expr, truth: bool| {
            self.term(value).map(|value| call("same", vec![value.cast(DType::Bool), Term::boolean(truth)]))
        };
        Ok(match written {
            Expr::Identifier(name) => Term::column(name.value.as_str()).at(self.place(name.span)),
            Expr::CompoundIdentifier(path) => self.path(path.iter().collect()),
            Expr::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain)?,
            Expr::Value(value) => self.literal(value)?,
            Expr::TypedString(ast::TypedString { data_type, value, uses_odbc_syntax: _ }) => {
                self.literal(value)?.cast(dtype(data_type)?)
            }
            Expr::Interval(interval) => self.interval(interval)?,
            Expr::Nested(inner) => self.term(inner)?,
            Expr::Function(function) => self.function(function)?,
            Expr::BinaryOp { left, op, right } if matches!(**left, Expr::Tuple(_)) => {
                self.compare_rows(left, op, right)?
            }
            Expr::BinaryOp { .. } => self.chain(written)?,
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => self.minus(expr)?,
            Expr::UnaryOp { op: UnaryOperator::Plus, expr } => self.term(expr)?,
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => self.apply("not", [&**expr])?,
            Expr::UnaryOp { op: UnaryOperator::BitwiseNot, expr } => self.apply("bitNot", [&**expr])?,
            Expr::IsNull(value) | Expr::IsUnknown(value) => self.apply("isNull", [&**value])?,
            Expr::IsNotNull(value) | Expr::IsNotUnknown(value) => self.apply("isNotNull", [&**value])?,
            Expr::IsTrue(value) => is(value, true)?,
            Expr::IsFalse(value) => is(value, false)?,
            Expr::IsNotTrue(value) => negate_if(true, is(value, true)?),
            Expr::IsNotFalse(value) => negate_if(true, is(value, false)?),
            Expr::IsNotDistinctFrom(a, b) => self.apply("same", [&**a, b])?,
            Expr::IsDistinctFrom(a, b) => negate_if(true, self.apply("same", [&**a, b])?),
            Expr::Between { expr, negated, low, high } => {
                negate_if(*negated, self.apply("between", [&**expr, low, high])?)
            }
            Expr::In { expr, target, negated, global: false } => negate_if(*negated, self.is_in(expr, target)?),
            Expr::Like { negated, any: false, expr, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
                let function = if matches!(written, Expr::Like { .. }) { "like" } else { "ilike" };
                negate_if(*negated, self.apply(function, [&**expr, pattern].into_iter().chain(escape_char.as_deref()))?)
            }
            Expr::SimilarTo { negated, expr, pattern, escape_char: None } => {
                negate_if(*negated, self.apply("regexFullMatch", [&**expr, pattern])?)
            }
            Expr::AnyOp { left, compare_op, right, is_some: _ } => self.quantified(left, compare_op, right, false)?,
            Expr::AllOp { left, compare_op, right } => self.quantified(left, compare_op, right, true)?,
            Expr::Exists { subquery, negated } => negate_if(*negated, self.subquery(subquery, SubqueryUse::Exists)),
            Expr::Subquery(query) => self.subquery(query, SubqueryUse::Scalar),
            Expr::Case { case_token, end_token: _, operand, conditions, else_result } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())?.at(self.place(case_token.0.span))
            }
            Expr::Cast { kind, expr, data_type, format: None } => {
                let null_on_failure = matches!(kind, ast::CastKind::TryCast | ast::CastKind::SafeCast);
                let value = Box::new(self.term(expr)?);
                let dtype = dtype(data_type).map_err(|error| value.locate(error))?;
                Term { place: value.place.clone(), kind: Kind::Cast { value, dtype, null_on_failure } }
            }
            _ => self.keyword_function(written)?,
        })
    }

    /// Functions with a syntax of their own.
    fn keyword_function(&self, written: &'q Expr) -> Result<Term> {
        const NO_UNIT: ast::CeilFloorKind = ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
        match written {
            Expr::AtTimeZone { timestamp, time_zone } => {
                let arguments = self.terms([&**timestamp, time_zone])?;
                Ok(call(zone::shift(timestamp, time_zone).map_err(|error| arguments[0].locate(error))?, arguments))
            }
            Expr::Extract { field, syntax: _, expr } => {
                let value = self.term(expr)?;
                let unit = Term::text(field.to_string().trim_matches('\'').to_lowercase()).at(value.place.clone());
                Ok(call("datePart", vec![unit, value]))
            }
            Expr::Ceil { expr, field } if *field == NO_UNIT => self.apply("ceil", [&**expr]),
            Expr::Floor { expr, field } if *field == NO_UNIT => self.apply("floor", [&**expr]),
            Expr::Position { expr, r#in } => self.apply("strpos", [&**r#in, expr]),
            Expr::Substring { expr, substring_from, substring_for, special: _, shorthand: _ } => {
                let start = substring_from.as_ref().map_or(Ok(Term::integer(1)), |start| self.term(start))?;
                Ok(call("substr", [vec![self.term(expr)?, start], self.terms(substring_for.as_deref())?].concat()))
            }
            Expr::Trim { trim_where, trim_what, expr, trim_characters } => {
                let function = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    Some(ast::TrimWhereField::Both) | None => "trim",
                };
                let characters = trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                self.apply(function, [&**expr].into_iter().chain(characters))
            }
            Expr::Array(ast::Array { elem, named: _ }) => self.apply("makeList", elem),
            Expr::Dictionary(fields) => {
                let mut arguments = Vec::new();
                for ast::DictionaryField { key, value } in fields {
                    arguments.extend([Term::text(key.value.as_str()), self.term(value)?]);
                }
                Ok(call("makeStruct", arguments))
            }
            other => Err(unsupported(other)),
        }
    }

    fn path(&self, names: Vec<&ast::Ident>) -> Term {
        let place = self.place(names[0].span);
        Term { kind: Kind::Path(names.into_iter().map(|name| name.value.as_str().into()).collect()), place }
    }

    fn access(&self, root: &'q Expr, mut steps: &'q [ast::AccessExpr]) -> Result<Term> {
        if steps.len() > pilaster_data::MAX_DEPTH {
            return Err(super::tokens::too_deep());
        }
        let mut value = match (root, steps) {
            (Expr::Identifier(table), [ast::AccessExpr::Dot(Expr::Identifier(column)), rest @ ..]) => {
                steps = rest;
                self.path(vec![table, column])
            }
            _ => self.term(root)?,
        };
        for step in steps {
            value = match step {
                ast::AccessExpr::Dot(Expr::Identifier(name)) => {
                    call("field", vec![value, Term::text(name.value.as_str())])
                }
                ast::AccessExpr::Subscript(ast::Subscript::Index { index }) => {
                    call("element", vec![value, self.term(index)?])
                }
                ast::AccessExpr::Subscript(ast::Subscript::Slice { lower_bound, upper_bound, stride: None }) => {
                    let bound =
                        |bound: &'q Option<Expr>, end| bound.as_ref().map_or(Ok(Term::integer(end)), |b| self.term(b));
                    call("listSlice", vec![value, bound(lower_bound, 1)?, bound(upper_bound, -1)?])
                }
                other => return Err(unsupported(other)),
            };
        }
        Ok(value)
    }

    /// The sign belongs to a literal, and binds tighter than a power.
    fn minus(&self, operand: &'q Expr) -> Result<Term> {
        match operand {
            Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, false), span }) => {
                Ok(number(&format!("-{digits}"))?.at(self.place(*span)))
            }
            Expr::BinaryOp { left, op: Op::BitwiseXor | Op::PGExp, right } => {
                Ok(call("pow", vec![self.nested(|| self.minus(left))?, self.term(right)?]))
            }
            _ => self.apply("neg", [operand]),
        }
    }

    /// Walks down the left of a tree of operators, which is as deep as the chain is long.
    fn chain(&self, mut first: &'q Expr) -> Result<Term> {
        let is_variadic = |function| matches!(function, "and" | "or" | "concatStrict");
        let mut links: Vec<(&'static str, &'q Expr)> = Vec::new();
        while let Expr::BinaryOp { left, op, right } = first {
            let (function, negated) = operator(op)?;
            if matches!(op, Op::Plus | Op::Minus) && ends_in_complement(left) {
                bail!(Syntax, "dialects differ on whether ~ applies before {op}; add brackets");
            }
            let fits =
                |&(head, _): &(&'static str, _)| head == function || !(is_variadic(head) || is_variadic(function));
            if negated && links.is_empty() {
                return Ok(negate_if(true, self.apply(function, [&**left, right])?));
            }
            if negated || matches!(**left, Expr::Tuple(_)) || !links.first().is_none_or(fits) {
                break;
            }
            links.push((function, right));
            first = left;
        }
        links.reverse();
        if links.len() == 1 || is_variadic(links[0].0) {
            return self.apply(links[0].0, [first].into_iter().chain(links.iter().map(|&(_, operand)| operand)));
        }
        let first = self.term(first)?;
        let rest = links.into_iter().map(|(function, operand)| Ok((function, self.term(operand)?)));
        Ok(Term::chain(first, rest.collect::<Result<_>>()?))
    }

    /// Rows compare as words do in a dictionary.
    fn compare_rows(&self, left: &'q Expr, op: &Op, right: &'q Expr) -> Result<Term> {
        let (left, right) = (row(left), row(right));
        if left.len() != right.len() || left.is_empty() {
            bail!(Type, "a row of {} values cannot be compared with one of {}", left.len(), right.len());
        }
        let pair = |function, at: usize| self.apply(function, [&left[at], &right[at]]);
        let (function, last) = (operator(op)?.0, left.len() - 1);
        let each = |function| (0..=last).map(|at| pair(function, at)).collect::<Result<Vec<_>>>();
        match function {
            "eq" => Ok(call("and", each("eq")?)),
            "ne" => Ok(call("or", each("ne")?)),
            "lt" | "le" | "gt" | "ge" => {
                let mut arguments = Vec::new();
                for at in 0..last {
                    let differs = call("coalesce", vec![pair("ne", at)?, Term::boolean(true)]);
                    arguments.extend([differs, pair(function, at)?]);
                }
                arguments.push(pair(function, last)?);
                Ok(if last == 0 { arguments.remove(0) } else { call("when", arguments) })
            }
            _ => Err(unsupported(format_args!("the operator {op} on rows"))),
        }
    }

    fn is_in(&self, value: &'q Expr, target: &'q ast::InTarget) -> Result<Term> {
        match target {
            ast::InTarget::Subquery(query) => Ok(self.subquery(query, SubqueryUse::Any("eq", self.terms(row(value))?))),
            ast::InTarget::List(rows) if matches!(value, Expr::Tuple(_)) && !rows.is_empty() => {
                Ok(call("or", rows.iter().map(|row| self.compare_rows(value, &Op::Eq, row)).collect::<Result<_>>()?))
            }
            ast::InTarget::List(choices) => self.apply("isIn", [value].into_iter().chain(choices)),
            _ => Err(unsupported("IN with anything but a list or a subquery")),
        }
    }

    /// `ALL` holds where the opposite comparison holds for none.
    fn quantified(&self, left: &'q Expr, op: &Op, right: &'q Expr, all: bool) -> Result<Term> {
        const OPPOSITES: [(&str, &str); 6] =
            [("eq", "ne"), ("ne", "eq"), ("lt", "ge"), ("le", "gt"), ("gt", "le"), ("ge", "lt")];
        let function = operator(op)?.0;
        let Some((_, opposite)) = OPPOSITES.into_iter().find(|(known, _)| *known == function) else {
            return Err(unsupported(format_args!("the operator {op} with ANY or ALL")));
        };
        let comparison = if all { opposite } else { function };
        refuse(&[(row(left).len() > 1 && comparison != "eq", "this comparison of a row with a subquery")])?;
        let any = match right {
            Expr::Subquery(query) => self.subquery(query, SubqueryUse::Any(comparison, self.terms(row(left))?)),
            Expr::Array(items) if comparison == "eq" => self.apply("isIn", [left].into_iter().chain(&items.elem))?,
            list if comparison == "eq" => self.apply("isIn", [left, list])?,
            _ => return Err(unsupported("comparing with a list other than by = ANY or <> ALL")),
        };
        Ok(negate_if(all, any))
    }

    fn case(
        &self,
        operand: Option<&'q Expr>,
        branches: &'q [ast::CaseWhen],
        otherwise: Option<&'q Expr>,
    ) -> Result<Term> {
        let mut operands =
            operand.map(|operand| copies(self.term(operand)?, branches.len())).transpose()?.unwrap_or_default();
        let mut arguments = Vec::with_capacity(2 * branches.len() + 1);
        for ast::CaseWhen { condition, result } in branches {
            let test = self.term(condition)?;
            arguments.push(match operands.pop() {
                Some(operand) => call("eq", vec![operand, test]),
                None => test,
            });
            arguments.push(self.term(result)?);
        }
        arguments.push(otherwise.map_or(Ok(Term::null()), |otherwise| self.term(otherwise))?);
        Ok(Term::call("when", arguments))
    }
}
