//! Functions that the builder spells with other expressions, rather than with a kernel.

use std::sync::Arc;

use pilaster_data::{DType, Result, Scalar, bail};

use super::Builder;
use super::typed::null;
use crate::{Expr, Literal};

/// Like a [`Function`](pilaster_data::function::Function), whose place it takes if they share a name.
pub struct Form {
    pub name: &'static str,
    pub sql_names: &'static [&'static str],
    pub parameters: &'static [&'static str],
    pub summary: &'static str,
    pub(super) build: fn(Builder, Vec<Expr>) -> Result<Expr>,
}

pub static FORMS: [Form; 13] = [
    Form {
        name: "and",
        sql_names: &[],
        parameters: &["condition", "...others"],
        summary: "Whether all the conditions hold, in three-valued logic.",
        build: |builder, terms| builder.logic(terms, false),
    },
    Form {
        name: "or",
        sql_names: &[],
        parameters: &["condition", "...others"],
        summary: "Whether any of the conditions holds, in three-valued logic.",
        build: |builder, terms| builder.logic(terms, true),
    },
    Form {
        name: "when",
        sql_names: &["if"],
        parameters: &["condition", "result", "...others"],
        summary: "The result of the first condition that holds; else the unpaired last argument, or null.",
        build: when,
    },
    Form {
        name: "coalesce",
        sql_names: &["coalesce"],
        parameters: &["value", "...others"],
        summary: "The first argument that is not null.",
        build: coalesce,
    },
    Form {
        name: "fillNull",
        sql_names: &["ifnull"],
        parameters: &["value", "replacement"],
        summary: "The value, or the replacement where it is null.",
        build: coalesce,
    },
    Form {
        name: "nullIf",
        sql_names: &["nullif"],
        parameters: &["value", "other"],
        summary: "The value, or null where it equals the other.",
        build: |builder, arguments| {
            let [value, other] = fixed(arguments);
            let equal = builder.call("eq", vec![copy(&value)?, other])?;
            when(builder, vec![equal, null(value.dtype()), value])
        },
    },
    Form {
        name: "between",
        sql_names: &[],
        parameters: &["value", "low", "high"],
        summary: "Whether the value lies from low to high, both included.",
        build: |builder, arguments| {
            let [value, low, high] = fixed(arguments);
            let above = builder.call("ge", vec![copy(&value)?, low])?;
            builder.logic(vec![above, builder.call("le", vec![value, high])?], false)
        },
    },
    Form {
        name: "isIn",
        sql_names: &[],
        parameters: &["value", "...choices"],
        summary: "Whether the value equals one of the choices, which may be given as one list.",
        build: is_in,
    },
    Form {
        name: "isMissing",
        sql_names: &[],
        parameters: &["value"],
        summary: "Whether the value is null or NaN.",
        build: |builder, arguments| {
            let mut tests = vec![builder.call("isNull", vec![copy(&arguments[0])?])?];
            if arguments[0].dtype().is_float() {
                tests.push(builder.call("isNaN", arguments)?);
            }
            builder.logic(tests, true)
        },
    },
    Form {
        name: "cast",
        sql_names: &[],
        parameters: &["value", "dtype"],
        summary: "The value converted to a type. One that does not convert is an error.",
        build: |builder, arguments| cast(builder, arguments, false),
    },
    Form {
        name: "tryCast",
        sql_names: &[],
        parameters: &["value", "dtype"],
        summary: "The value converted to a type, or null where it does not convert.",
        build: |builder, arguments| cast(builder, arguments, true),
    },
    Form {
        name: "date",
        sql_names: &["date"],
        parameters: &["value"],
        summary: "The date of ISO text or of a timestamp.",
        build: |builder, mut arguments| builder.cast(arguments.remove(0), &DType::Date),
    },
    Form {
        name: "interval",
        sql_names: &[],
        parameters: &["text"],
        summary: "The interval that text such as '30 minutes' names.",
        build: |builder, mut arguments| builder.cast(arguments.remove(0), &DType::Interval),
    },
];

pub(super) fn fixed<const N: usize>(arguments: Vec<Expr>) -> [Expr; N] {
    arguments.try_into().expect("the number of arguments is checked")
}

/// Clones an operand that a form reads twice. Nested forms double it each time, hence the limit.
pub(super) fn copy(value: &Expr) -> Result<Expr> {
    fn size(value: &Expr) -> usize {
        1 + value.children().iter().map(size).sum::<usize>()
    }
    if size(value) > 250_000 {
        bail!(Limit, "an expression repeats too large an operand; compute that as a column first");
    }
    Ok(value.clone())
}

impl Builder<'_> {
    /// `Or` if a true term is `decisive`, else `And`.
    fn logic(self, terms: Vec<Expr>, decisive: bool) -> Result<Expr> {
        let mut kept = Vec::with_capacity(terms.len());
        let mut decided = false;
        for term in terms {
            match self.condition(term)? {
                Expr::Literal(Literal { value: Scalar::Bool(value), .. }) => decided |= value == decisive,
                Expr::Or(inner) if decisive => kept.extend(inner),
                Expr::And(inner) if !decisive => kept.extend(inner),
                term => kept.push(term),
            }
        }
        Ok(match kept.len() {
            _ if decided => Expr::boolean(decisive),
            0 => Expr::boolean(!decisive),
            1 => kept.remove(0),
            _ if decisive => Expr::Or(kept),
            _ => Expr::And(kept),
        })
    }

    /// All of the conditions, if there are any.
    pub(super) fn all(self, conditions: Vec<Expr>) -> Result<Option<Expr>> {
        Ok(Some(self.logic(conditions, false)?).filter(|all| all != &Expr::boolean(true)))
    }
}

fn when(builder: Builder, mut arguments: Vec<Expr>) -> Result<Expr> {
    let otherwise = if arguments.len() % 2 == 1 { arguments.pop() } else { None };
    let (mut conditions, mut results) = (Vec::new(), Vec::new());
    for (index, argument) in arguments.into_iter().enumerate() {
        if index % 2 == 0 { conditions.push(builder.condition(argument)?) } else { results.push(argument) }
    }
    results.push(otherwise.unwrap_or(null(&DType::Null)));
    conditions.push(Expr::boolean(true));
    let mut terms = Vec::new();
    for (condition, result) in conditions.into_iter().zip(builder.unify(results)?) {
        match condition.as_literal() {
            Some(Scalar::Bool(true)) => {
                terms.push(result);
                break;
            }
            Some(_) => {}
            None => terms.extend([condition, result]),
        }
    }
    Ok(if terms.len() == 1 { terms.remove(0) } else { Expr::Case(terms) })
}

fn coalesce(builder: Builder, arguments: Vec<Expr>) -> Result<Expr> {
    let mut terms = builder.unify(arguments)?;
    let nothing = null(terms[0].dtype());
    terms.retain(|term| term != &nothing);
    if let Some(constant) = terms.iter().position(|term| term.as_literal().is_some()) {
        terms.truncate(constant + 1);
    }
    Ok(if terms.len() > 1 { Expr::Coalesce(terms) } else { terms.pop().unwrap_or(nothing) })
}

fn cast(builder: Builder, arguments: Vec<Expr>, null_on_failure: bool) -> Result<Expr> {
    let [value, name] = fixed(arguments);
    let Some(name) = name.as_literal().and_then(Scalar::as_text) else {
        bail!(Type, "a cast takes the name of a type as constant text, such as 'f64'");
    };
    builder.convert(value, &name.parse()?, null_on_failure)
}

fn is_in(builder: Builder, mut operands: Vec<Expr>) -> Result<Expr> {
    if let [value, Expr::Literal(Literal { dtype: DType::List(item), value: list })] = &operands[..]
        && !matches!(value.dtype(), DType::List(_))
    {
        if list.is_null() {
            return Ok(null(&DType::Bool));
        }
        let items = list.items().iter().map(|value| Expr::literal((**item).clone(), value.clone()));
        operands = [value.clone()].into_iter().chain(items).collect();
    }
    builder.adapt_for_comparison(&mut operands)?;
    let value = operands.remove(0);
    // A list has one type. Choices that would be rounded in it, or would round the value, are compared singly.
    let is_float = |operand: &Expr| operand.dtype().is_float();
    let (mut listed, single): (Vec<Expr>, Vec<Expr>) = operands.into_iter().partition(|choice| {
        choice.as_literal().is_some() && (is_float(&value) || !is_float(choice) || is_small(choice))
    });
    let mut tests = Vec::new();
    if listed.len() > 1 {
        listed.insert(0, copy(&value)?);
        let mut unified = builder.unify(listed)?;
        let value = unified.remove(0);
        let items = unified.iter().map(|item| builder.evaluate(item)).collect::<Result<_>>()?;
        let list = Expr::literal(DType::List(Arc::new(value.dtype().clone())), Scalar::List(items));
        tests.push(builder.call_function("isIn", vec![value, list])?);
        listed = Vec::new();
    }
    for choice in listed.into_iter().chain(single) {
        tests.push(builder.call("eq", vec![copy(&value)?, choice])?);
    }
    builder.logic(tests, true)
}

/// Whether a float is below the size from which several integers convert to it.
fn is_small(choice: &Expr) -> bool {
    matches!(choice.as_literal(), Some(Scalar::Float(value)) if value.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64)
}
