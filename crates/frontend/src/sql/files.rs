//! Table functions, and the options of the functions and statements that read and write files.

use pilaster_data::{DType, Error, Result, Scalar, bail};
use pilaster_plan::builder::Relation;
use serde_json::Value;
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr};

use super::planner::{Planner, unsupported};
use super::types::parse_type;

/// Under the names that the JavaScript API gives them.
pub type FileOptions = serde_json::Map<String, Value>;

const READERS: [(&str, &str); 9] = [
    ("read_csv", "csv"),
    ("read_csv_auto", "csv"),
    ("read_json", "json"),
    ("read_json_auto", "json"),
    ("read_ndjson", "json"),
    ("read_ndjson_auto", "json"),
    ("read_parquet", "parquet"),
    ("parquet_scan", "parquet"),
    ("read_arrow", "arrow"),
];

fn json(dtype: &DType, value: &Scalar) -> Result<Value> {
    Ok(match (value, dtype) {
        (Scalar::Null, _) => Value::Null,
        (Scalar::Bool(value), _) => (*value).into(),
        (Scalar::Int(value), DType::I64) => (*value as i64).into(),
        (Scalar::Text(text), _) => (**text).into(),
        (Scalar::List(items), DType::List(item)) => {
            items.iter().map(|value| json(item, value)).collect::<Result<_>>()?
        }
        _ => bail!(Type, "an option cannot be of the type {dtype}"),
    })
}

/// A type in SQL's spelling, or in the API's.
fn api_type(name: Value) -> Value {
    name.as_str().and_then(|name| parse_type(name).ok()).map_or(name, |dtype| dtype.to_string().into())
}

/// Takes DuckDB's name for an option, or the API's in either camel case or snake case.
pub(super) fn set_option(options: &mut FileOptions, name: &str, value: Value) -> Result<()> {
    let listed = |value: Value| if value.is_array() { value } else { vec![value].into() };
    let (name, value) = match (name.to_lowercase().as_str(), value) {
        ("all_varchar" | "ignore_errors" | "null_padding", Value::Bool(false)) => return Ok(()),
        ("all_varchar", Value::Bool(true)) => ("types".into(), "string".into()),
        ("ignore_errors", Value::Bool(true)) => ("onBadRow".into(), "skip".into()),
        ("null_padding", Value::Bool(true)) => ("onBadRow".into(), "pad".into()),
        ("delim" | "sep" | "delimiter", value) => {
            ("delimiter".into(), if value == "\\t" { "\t".into() } else { value })
        }
        ("skip", value) => ("skipRows".into(), value),
        ("nullstr" | "null_values", value) => ("nullValues".into(), listed(value)),
        ("partition_by", value) => ("partitionBy".into(), listed(value)),
        ("column_names", value) => ("names".into(), value),
        ("dateformat", value) => ("dateFormat".into(), value),
        ("decimal_separator", value) => ("decimalMark".into(), value),
        ("array", Value::Bool(array)) => ("lines".into(), (!array).into()),
        ("compression" | "codec", Value::String(codec)) => ("compression".into(), codec.to_lowercase().into()),
        ("types" | "dtypes" | "column_types", Value::Object(types)) => {
            ("types".into(), types.into_iter().map(|(column, name)| (column, api_type(name))).collect())
        }
        (lower, value) if name.contains('_') || name == name.to_uppercase() => {
            let mut words = lower.split('_').filter(|word| !word.is_empty());
            let first = words.next().unwrap_or_default().to_owned();
            let capital = |word: &str| {
                word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
            };
            (words.fold(first, |name, word| name + &capital(word)), value)
        }
        (_, value) => (name.to_owned(), value),
    };
    if options.insert(name.clone(), value).is_some() {
        bail!(Syntax, "the option {name} is set twice");
    }
    Ok(())
}

impl<'q> Planner<'q> {
    pub fn table_function(&self, name: &str, arguments: &'q [FunctionArg]) -> Result<Relation> {
        let name = name.to_lowercase();
        let (mut positional, mut options) = (Vec::new(), FileOptions::new());
        for argument in arguments {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(ast::Expr::BinaryOp {
                    left,
                    op: ast::BinaryOperator::Eq,
                    right,
                })) if let ast::Expr::Identifier(name) = &**left => {
                    set_option(&mut options, &name.value, self.option(right)?)?;
                }
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => positional.push(value),
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), operator: _ } => {
                    set_option(&mut options, &name.value, self.option(value)?)?;
                }
                other => return Err(unsupported(other)),
            }
        }
        if matches!(&*name, "range" | "generate_series") && options.is_empty() {
            return self.series(&name, &self.terms(positional)?);
        }
        let Some((_, format)) = READERS.into_iter().find(|(reader, _)| *reader == name) else {
            let known = READERS.into_iter().map(|(reader, _)| reader).chain(["range", "generate_series"]);
            return Err(Error::unknown("table function", &name, known.chain(super::pgq::ALGORITHMS)));
        };
        let paths = match positional[..] {
            [paths] => match self.option(paths)? {
                Value::String(path) => Some(vec![path]),
                list => serde_json::from_value(list).ok(),
            },
            _ => None,
        };
        let Some(paths) = paths else { bail!(Type, "{name} takes a path or a list of paths, and then named options") };
        Ok(Relation::scan(self.environment.tables.files(Some(format), &paths, options)?))
    }

    /// A constant, in which a bare word is text.
    pub fn option(&self, value: &'q ast::Expr) -> Result<Value> {
        match value {
            ast::Expr::Identifier(word) => Ok(word.value.as_str().into()),
            ast::Expr::Nested(item) => Ok(vec![self.option(item)?].into()),
            ast::Expr::Tuple(items) | ast::Expr::Array(ast::Array { elem: items, .. }) => {
                items.iter().map(|item| self.option(item)).collect()
            }
            ast::Expr::Dictionary(fields) => {
                fields.iter().map(|field| Ok((field.key.value.clone(), self.option(&field.value)?))).collect()
            }
            _ => {
                let builder = self.builder(None);
                let value =
                    pilaster_plan::builder::Binder::new(builder, &Default::default()).value(&self.term(value)?)?;
                json(value.dtype(), &builder.evaluate(&value)?)
            }
        }
    }
}
