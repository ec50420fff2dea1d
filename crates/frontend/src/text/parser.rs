//! Parses expression text, with JavaScript's precedence.

use std::sync::Arc;

use pilaster_data::{Error, MAX_DEPTH, Result, error};
use pilaster_plan::builder::{Kind, Place, Position, Term, exact_number};

use super::lexer::{Token, token};
use crate::Params;

/// A binary operator's function, and how tightly it binds.
fn binary(symbol: &str) -> Option<(&'static str, u8)> {
    Some(match symbol {
        "??" => ("coalesce", 1),
        "||" => ("or", 2),
        "&&" => ("and", 3),
        "==" | "===" => ("eq", 4),
        "!=" | "!==" => ("ne", 4),
        "<" => ("lt", 5),
        "<=" => ("le", 5),
        ">" => ("gt", 5),
        ">=" => ("ge", 5),
        "+" => ("add", 6),
        "-" => ("sub", 6),
        "*" => ("mul", 7),
        "/" => ("div", 7),
        "%" => ("mod", 7),
        _ => return None,
    })
}

pub fn parse(text: &str, params: &Params) -> Result<Term> {
    let mut parser = Parser { text, shared: text.into(), params, token: Token::End, start: 0, end: 0, depth: 0 };
    parser.advance()?;
    let term = parser.conditional()?;
    if parser.token == Token::End { Ok(term) } else { Err(parser.expected_after_value("an operator")) }
}

/// What to write instead of a word that follows a value, as those of SQL and Python do.
fn remedy(word: &str) -> &'static str {
    match &*word.to_ascii_lowercase() {
        "and" | "or" => "write && for and, || for or",
        "in" => "write isIn(x, [1, 2])",
        "is" => "write x == null or x != null",
        "not" => "write ! before the condition",
        "like" | "ilike" => "write like(x, 'a%') or ilike(x, 'a%')",
        "between" => "write between(x, low, high)",
        "asc" | "desc" => "a sort key is ascending, or with a leading -, descending",
        "as" => "name a result with { name: 'expression' }",
        "over" => "write expr('sum(x)').over({ partitionBy, orderBy })",
        "if" | "when" => "write condition ? a : b",
        _ => "put a column name with spaces in backticks",
    }
}

struct Parser<'t> {
    text: &'t str,
    shared: Arc<str>,
    params: &'t Params,
    /// The next token, which spans from `start` to `end`.
    token: Token<'t>,
    start: usize,
    end: usize,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn advance(&mut self) -> Result<Token<'t>> {
        let rest = self.text[self.end..].trim_start();
        self.start = self.text.len() - rest.len();
        let (next, length) = token(rest).map_err(|error| error.at(self.text, self.start))?;
        self.end = self.start + length;
        Ok(std::mem::replace(&mut self.token, next))
    }

    fn place(&self) -> Option<Place> {
        Some(Place { text: self.shared.clone(), position: Position::Byte(self.start) })
    }

    fn expected(&self, what: &str) -> Error {
        error!(Syntax, "expected {what}").at(self.text, self.start)
    }

    fn expected_after_value(&self, what: &str) -> Error {
        match self.token {
            Token::Name(word) => self.expected(&format!("{what}; {}", remedy(word))),
            _ => self.expected(what),
        }
    }

    fn accept(&mut self, symbol: &'static str) -> Result<bool> {
        let found = self.token == Token::Symbol(symbol);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.accept(symbol)? { Ok(()) } else { Err(self.expected_after_value(symbol)) }
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(error!(Limit, "an expression is nested more than {MAX_DEPTH} deep").at(self.text, self.start));
        }
        Ok(())
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<Term>) -> Result<Term> {
        self.descend()?;
        let term = parse(self);
        self.depth -= 1;
        term
    }

    /// `a ? b : c ? d : e` is one flat `when`.
    fn conditional(&mut self) -> Result<Term> {
        let place = self.place();
        let mut terms = vec![self.operators(0)?];
        while self.accept("?")? {
            terms.push(self.nested(Self::conditional)?);
            self.expect(":")?;
            terms.push(self.operators(0)?);
        }
        Ok(if terms.len() == 1 { terms.remove(0) } else { Term::call("when", terms).at(place) })
    }

    fn operator(&self) -> Option<(&'static str, u8)> {
        if let Token::Symbol(symbol) = self.token { binary(symbol) } else { None }
    }

    /// Operands joined by operators that bind tighter than `floor`.
    fn operators(&mut self, floor: u8) -> Result<Term> {
        let mut term = self.unary()?;
        while let Some((function, level)) = self.operator().filter(|(_, level)| *level > floor) {
            let place = self.place();
            let mut rest = Vec::new();
            while let Some((function, _)) = self.operator().filter(|(_, next)| *next == level) {
                // JavaScript would compare the first result, as 0 or 1, with the third operand.
                if !rest.is_empty() && matches!(function, "lt" | "le" | "gt" | "ge") {
                    return Err(self.expected("&& between two comparisons, as in 1 < x && x < 3"));
                }
                self.advance()?;
                rest.push((function, self.operators(level)?));
            }
            term = if rest.len() == 1 || matches!(function, "coalesce" | "or" | "and") {
                Term::call(function, [term].into_iter().chain(rest.into_iter().map(|(_, term)| term)).collect())
                    .at(place)
            } else {
                Term::chain(term, rest)
            };
        }
        Ok(term)
    }

    fn unary(&mut self) -> Result<Term> {
        let place = self.place();
        for (symbol, function) in [("!", "not"), ("-", "neg")] {
            if self.accept(symbol)? {
                return Ok(Term::call(function, vec![self.nested(Self::unary)?]).at(place));
            }
        }
        if self.accept("+")? {
            return self.nested(Self::unary);
        }
        let base = self.postfix()?;
        let place = self.place();
        Ok(if self.accept("**")? { Term::call("pow", vec![base, self.nested(Self::unary)?]).at(place) } else { base })
    }

    /// `a.field`, `a[position]` and `a.function(…)`.
    fn postfix(&mut self) -> Result<Term> {
        let depth = self.depth;
        let mut term = self.primary()?;
        loop {
            let place = self.place();
            term = if self.accept("[")? {
                let index = self.nested(Self::conditional)?;
                self.expect("]")?;
                let is_name = matches!(&index.kind, Kind::Literal(literal) if literal.value.as_text().is_some());
                Term::call(if is_name { "field" } else { "element" }, vec![term, index])
            } else if self.accept(".")? {
                let missing = self.expected("the name of a field");
                match self.advance()? {
                    Token::Name(name) if self.accept("(")? => {
                        Term::call(name.to_owned(), [term].into_iter().chain(self.list(")")?).collect())
                    }
                    Token::Name(name) => Term::call("field", vec![term, Term::text(name)]),
                    Token::Column(name) => Term::call("field", vec![term, Term::text(name)]),
                    _ => return Err(missing),
                }
            } else {
                self.depth = depth;
                return Ok(term);
            }
            .at(place);
            self.descend()?;
        }
    }

    fn list(&mut self, close: &'static str) -> Result<Vec<Term>> {
        let mut terms = Vec::new();
        while !self.accept(close)? {
            terms.push(self.nested(Self::conditional)?);
            if !self.accept(",")? {
                self.expect(close)?;
                break;
            }
        }
        Ok(terms)
    }

    fn primary(&mut self) -> Result<Term> {
        let (place, start, text) = (self.place(), self.start, self.text);
        let here = |error: Error| error.at(text, start);
        let term = match self.advance()? {
            Token::Number(digits) => number(digits).ok_or_else(|| {
                here(error!(
                    Syntax,
                    "{digits} is not a number; put a column name that starts with a digit in backticks"
                ))
            })?,
            Token::Text(value) => Term::text(value),
            Token::Column(name) => Term::column(name),
            Token::Parameter(name) => {
                Kind::Parameter { value: self.params.get(name).map_err(here)?.clone(), bare: None }.into()
            }
            Token::Name(name) if self.accept("(")? => self.call(name)?,
            Token::Name("true") => Term::boolean(true),
            Token::Name("false") => Term::boolean(false),
            Token::Name("null") => Term::null(),
            Token::Name("NaN") => Term::float(f64::NAN),
            Token::Name("Infinity") => Term::float(f64::INFINITY),
            Token::Name(word) if matches!(self.token, Token::Name(_)) && word.eq_ignore_ascii_case("distinct") => {
                return Err(here(error!(Syntax, "unexpected {word}; write countDistinct(x)")));
            }
            Token::Name(name) => match self.params.named(name) {
                Some(value) => Kind::Parameter { value: value.clone(), bare: Some(name.into()) }.into(),
                None => Term::column(name),
            },
            Token::Symbol("(") => {
                let inner = self.nested(Self::conditional)?;
                return self.expect(")").map(|()| inner);
            }
            Token::Symbol("[") => Term::call("makeList", self.list("]")?),
            Token::Symbol("*") if text.trim() == "*" => {
                return Err(here(error!(
                    Syntax,
                    "expected a value; derive() keeps every column, and columnNames lists them"
                )));
            }
            _ => return Err(here(error!(Syntax, "expected a value"))),
        };
        Ok(term.at(place))
    }

    fn call(&mut self, name: &str) -> Result<Term> {
        if name == "count" && self.accept("*")? {
            return self.expect(")").map(|()| Term::call("count", Vec::new()));
        }
        Ok(Term::call(name.to_owned(), self.list(")")?))
    }
}

/// Whole numbers are exact, and all others are floats.
fn number(written: &str) -> Option<Term> {
    let digits = written.replace('_', "");
    if let Some(hexadecimal) = digits.strip_prefix("0x") {
        return i64::from_str_radix(hexadecimal, 16).ok().map(Term::integer);
    }
    let whole = exact_number(digits.strip_suffix('n').unwrap_or(&digits)).filter(|_| !digits.contains('.'));
    whole.map(Term::literal).or_else(|| digits.parse().ok().map(Term::float))
}
