//! Parses `GRAPH_TABLE`, and respells it as a call that sqlparser can read.
//!
//! The call's arguments are the graph's name, the [`Pattern`] as JSON, and then the pattern's expressions. So they are
//! part of the statement's tree like any others, and may hold parameters, subqueries and further graph tables.

use std::sync::Arc;

use pilaster_data::Result;
use pilaster_plan::graph::{Direction, Mode};
use serde::{Deserialize, Serialize};
use sqlparser::ast;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::words::{Parsed, accept, expect, is_word, list, name, same_name};
use crate::sql::statement::parser;
use crate::sql::tokens::syntax_error;

/// The call's name has quotes that no text can give it.
const QUOTE: char = '[';

pub const PATH_FUNCTIONS: [&str; 3] = ["path_length", "vertices", "edges"];

/// Expressions are held by their positions among the call's expressions.
#[derive(Serialize, Deserialize)]
pub struct Pattern {
    pub paths: Vec<Path>,
    pub condition: Option<usize>,
    pub columns: Vec<Output>,
}

#[derive(Serialize, Deserialize)]
pub enum Output {
    Value(String, usize),
    /// `variable.*`
    Properties(String),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Selector {
    AnyShortest,
    AllShortest,
}

#[derive(Serialize, Deserialize)]
pub struct Path {
    pub variable: Option<String>,
    pub selector: Option<Selector>,
    pub mode: Mode,
    /// One more than the edges.
    pub vertices: Vec<Filler>,
    pub edges: Vec<Edge>,
    /// Which of the [`PATH_FUNCTIONS`] are called on it. Each call has become `variable.function`.
    pub uses: [bool; 3],
}

impl Path {
    /// Whether no one search can keep to its mode, so that each match must be checked as a whole.
    pub fn needs_marks(&self) -> bool {
        let is_part = |edge: &Edge| edge.quantifier.is_some() && (self.edges.len() > 1 || edge.inner.is_some());
        self.mode != Mode::Walk && self.edges.iter().any(is_part)
    }
}

/// What the brackets of a vertex or an edge hold.
#[derive(Default, Serialize, Deserialize)]
pub struct Filler {
    pub variable: Option<String>,
    /// Any one of them will do, and any label if there are none.
    pub labels: Vec<String>,
    pub condition: Option<usize>,
}

/// An edge, or a repeated path in parentheses, whose filler holds only its condition.
#[derive(Serialize, Deserialize)]
pub struct Edge {
    pub filler: Filler,
    pub inner: Option<Path>,
    pub direction: Direction,
    pub quantifier: Option<(Bound, Option<Bound>)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Bound {
    Number(usize),
    Expression(usize),
}

pub(crate) fn is_lifted(name: &ast::Ident) -> bool {
    name.quote_style == Some(QUOTE)
}

fn starts_graph_table(tokens: &[TokenWithSpan]) -> bool {
    matches!(tokens, [word, open, _, after, ..] if is_word(&word.token, "GRAPH_TABLE") && open.token == Token::LParen
        && is_word(&after.token, "MATCH"))
}

/// Respells each `GRAPH_TABLE (graph MATCH …)`, the innermost first.
pub(crate) fn lift(tokens: Vec<TokenWithSpan>, text: &Arc<str>) -> Result<Vec<TokenWithSpan>> {
    if !tokens.windows(4).any(starts_graph_table) {
        return Ok(tokens);
    }
    let (mut lifted, mut open) = (Vec::with_capacity(tokens.len()), Vec::new());
    for token in tokens {
        let start = match token.token {
            Token::LParen => {
                open.push(lifted.len().saturating_sub(1));
                None
            }
            Token::RParen => open.pop(),
            _ => None,
        };
        lifted.push(token);
        if let Some(start) = start.filter(|&start| starts_graph_table(&lifted[start..])) {
            let reader = Reader { expressions: Vec::new(), is_inner: false };
            let call = reader.graph_table(&mut parser(lifted.split_off(start)));
            lifted.extend(call.map_err(|error| syntax_error(text, error))?);
        }
    }
    Ok(lifted)
}

/// Turns `path_length(p)` and its like into `p.path_length`.
fn respell_path_functions(tokens: &mut Vec<TokenWithSpan>, paths: &mut [Path]) {
    let mut respelled: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for token in tokens.drain(..) {
        if let ([.., call, open, argument], Token::RParen) = (&mut respelled[..], &token.token)
            && let (Token::LParen, Token::Word(word)) = (&open.token, &argument.token)
            && let Some(function) = PATH_FUNCTIONS.iter().position(|function| is_word(&call.token, function))
            && let Some(path) =
                paths.iter_mut().find(|path| path.variable.iter().any(|own| same_name(own, &word.value)))
        {
            path.uses[function] = true;
            call.token = Token::make_word(&word.value, Some('"'));
            open.token = Token::Period;
            argument.token = Token::make_word(PATH_FUNCTIONS[function], Some('"'));
        } else {
            respelled.push(token);
        }
    }
    *tokens = respelled;
}

fn starts_inner_path(parser: &Parser) -> bool {
    parser.peek_tokens() == [Token::LParen, Token::LParen]
}

struct Reader {
    expressions: Vec<Vec<TokenWithSpan>>,
    is_inner: bool,
}

impl Reader {
    fn graph_table(mut self, parser: &mut Parser) -> Parsed<Vec<TokenWithSpan>> {
        let span = parser.next_token().span;
        parser.expect_token(&Token::LParen)?;
        let graph = Token::make_word(&name(parser)?, Some('"'));
        expect(parser, "MATCH")?;
        let mut paths = vec![self.path(parser)?];
        while parser.consume_token(&Token::Comma) {
            paths.push(self.path(parser)?);
        }
        let condition = self.condition(parser)?;
        expect(parser, "COLUMNS")?;
        let columns = list(parser, |parser| self.output(parser))?;
        parser.expect_token(&Token::RParen)?;

        self.expressions.iter_mut().for_each(|tokens| respell_path_functions(tokens, &mut paths));
        let json = serde_json::to_string(&Pattern { paths, condition, columns }).expect("a pattern is plain data");
        let added = |token| TokenWithSpan::new(token, span);
        let head = [Token::make_word("graph_table", Some(QUOTE)), Token::LParen, graph, Token::Comma];
        let mut call: Vec<_> = head.into_iter().chain([Token::SingleQuotedString(json)]).map(added).collect();
        for tokens in self.expressions {
            call.extend(
                [Token::Comma, Token::LParen].map(added).into_iter().chain(tokens).chain([added(Token::RParen)]),
            );
        }
        call.push(added(Token::RParen));
        Ok(call)
    }

    fn expression(&mut self, parser: &mut Parser) -> Parsed<(usize, ast::Expr)> {
        let start = parser.index();
        let written = parser.parse_expr()?;
        self.expressions.push((start..parser.index()).map(|at| parser.token_at(at).clone()).collect());
        Ok((self.expressions.len() - 1, written))
    }

    fn condition(&mut self, parser: &mut Parser) -> Parsed<Option<usize>> {
        accept(parser, "WHERE").then(|| Ok(self.expression(parser)?.0)).transpose()
    }

    fn output(&mut self, parser: &mut Parser) -> Parsed<Output> {
        if let [Token::Word(variable), Token::Period, Token::Mul] = parser.peek_tokens() {
            (0..3).for_each(|_| parser.advance_token());
            return Ok(Output::Properties(variable.value));
        }
        let (position, written) = self.expression(parser)?;
        let alias = match written {
            _ if accept(parser, "AS") || matches!(parser.peek_token_ref().token, Token::Word(_)) => name(parser)?,
            ast::Expr::CompoundIdentifier(mut names) => names.remove(names.len() - 1).value,
            written => written.to_string(),
        };
        Ok(Output::Value(alias, position))
    }

    fn path(&mut self, parser: &mut Parser) -> Parsed<Path> {
        let variable = (parser.peek_nth_token_ref(1).token == Token::Eq).then(|| name(parser)).transpose()?;
        _ = variable.is_some() && parser.consume_token(&Token::Eq);
        let selectors = [
            ("ANY SHORTEST", Some(Selector::AnyShortest)),
            ("ALL SHORTEST", Some(Selector::AllShortest)),
            ("ANY", Some(Selector::AnyShortest)),
            ("ALL", None),
        ];
        let selector = selectors.into_iter().find(|(phrase, _)| accept(parser, phrase)).and_then(|(_, found)| found);
        let modes =
            [("WALK", Mode::Walk), ("TRAIL", Mode::Trail), ("SIMPLE", Mode::Simple), ("ACYCLIC", Mode::Acyclic)];
        let mode = modes.into_iter().find(|(word, _)| accept(parser, word)).map_or(Mode::Walk, |(_, mode)| mode);
        _ = accept(parser, "PATH") || accept(parser, "PATHS");
        let (mut vertices, mut edges) = (Vec::new(), Vec::new());
        loop {
            // A path in parentheses needs no vertex before or after it.
            let is_implied = starts_inner_path(parser)
                || edges
                    .last()
                    .is_some_and(|edge: &Edge| edge.inner.is_some() && parser.peek_token_ref().token != Token::LParen);
            if is_implied {
                vertices.push(Filler::default());
            } else {
                parser.expect_token(&Token::LParen)?;
                vertices.push(self.filler(parser)?);
                parser.expect_token(&Token::RParen)?;
            }
            edges.push(match parser.peek_token_ref().token {
                Token::Minus | Token::Lt | Token::Arrow => self.edge(parser)?,
                _ if starts_inner_path(parser) => self.inner_path(parser)?,
                _ => return Ok(Path { variable, selector, mode, vertices, edges, uses: [false; 3] }),
            });
        }
    }

    fn inner_path(&mut self, parser: &mut Parser) -> Parsed<Edge> {
        let open = parser.next_token();
        if std::mem::replace(&mut self.is_inner, true) {
            return parser.expected("a vertex, since paths in parentheses do not nest", open);
        }
        let path = self.path(parser)?;
        self.is_inner = false;
        if path.edges.is_empty() || path.edges.iter().any(|edge| edge.quantifier.is_some()) {
            return parser.expected("a path in parentheses to have one or more edges, none with a quantifier", open);
        }
        let filler = Filler { condition: self.condition(parser)?, ..Filler::default() };
        parser.expect_token(&Token::RParen)?;
        match self.quantifier(parser)? {
            None => parser.expected("a quantifier after a path in parentheses", parser.peek_token()),
            quantifier => Ok(Edge { filler, inner: Some(path), direction: Direction::Right, quantifier }),
        }
    }

    fn filler(&mut self, parser: &mut Parser) -> Parsed<Filler> {
        let next = &parser.peek_token_ref().token;
        let is_named = matches!(next, Token::Word(_)) && !is_word(next, "IS") && !is_word(next, "WHERE");
        let variable = is_named.then(|| name(parser)).transpose()?;
        let mut labels = Vec::new();
        let mut has_more = parser.consume_token(&Token::Colon) || accept(parser, "IS");
        while has_more {
            labels.push(name(parser)?);
            has_more = parser.consume_token(&Token::Pipe);
        }
        Ok(Filler { variable, labels, condition: self.condition(parser)? })
    }

    fn edge(&mut self, parser: &mut Parser) -> Parsed<Edge> {
        let line = |parser: &mut Parser| match parser.consume_token(&Token::Arrow) {
            true => Ok(true),
            false => parser.expect_token(&Token::Minus).map(|_| false),
        };
        let points_left = parser.consume_token(&Token::Lt);
        let (mut points_right, mut filler) = (line(parser)?, Filler::default());
        if !points_right && parser.consume_token(&Token::LBracket) {
            filler = self.filler(parser)?;
            parser.expect_token(&Token::RBracket)?;
            points_right = line(parser)?;
        }
        let direction = match (points_left, points_right) {
            (false, true) => Direction::Right,
            (true, false) => Direction::Left,
            _ => Direction::Any,
        };
        Ok(Edge { filler, inner: None, direction, quantifier: self.quantifier(parser)? })
    }

    fn quantifier(&mut self, parser: &mut Parser) -> Parsed<Option<(Bound, Option<Bound>)>> {
        if let Some(min) = [Token::Mul, Token::Plus].iter().position(|token| parser.consume_token(token)) {
            return Ok(Some((Bound::Number(min), None)));
        }
        if !parser.consume_token(&Token::LBrace) {
            return Ok(None);
        }
        let mut bound = |parser: &mut Parser, absent: Token| match parser.peek_token_ref().token == absent {
            true => Ok(None),
            false => self.expression(parser).map(|(position, _)| Some(Bound::Expression(position))),
        };
        let min = bound(parser, Token::Comma)?;
        let max = if parser.consume_token(&Token::Comma) { bound(parser, Token::RBrace)? } else { min };
        parser.expect_token(&Token::RBrace)?;
        Ok(Some((min.unwrap_or(Bound::Number(0)), max)))
    }
}
