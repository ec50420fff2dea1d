//! Tokens, checked against the limits and respelled where sqlparser lacks a form.

use std::collections::BTreeSet;
use std::sync::Arc;

use pilaster_data::{Error, MAX_DEPTH, Result, error};
use pilaster_plan::builder::{Place, Position};
use sqlparser::keywords::Keyword;
use sqlparser::parser::ParserError;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use super::dialect::Syntax;

/// The parser nests a chain of operators as deep as it is long, and its tree is dropped by recursion.
const LONGEST_CHAIN: usize = 1_000_000;

pub(super) fn place(text: &Arc<str>, at: Location) -> Option<Place> {
    let position = Position::LineColumn(at.line as u32, at.column as u32);
    (at.line > 0).then(|| Place { text: text.clone(), position })
}

pub(super) fn locate(error: Error, text: &Arc<str>, at: Location) -> Error {
    place(text, at).iter().fold(error, |error, place| place.locate(error))
}

pub(super) fn too_deep() -> Error {
    error!(Limit, "the SQL is nested more than {MAX_DEPTH} deep")
}

pub(super) fn syntax_error(text: &Arc<str>, error: ParserError) -> Error {
    let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else { return too_deep() };
    let located = message.rsplit_once(" at Line: ").and_then(|(message, at)| {
        let (line, column) = at.split_once(", Column: ")?;
        Some((message, Location::new(line.parse().ok()?, column.parse().ok()?)))
    });
    let worded = |message: &str| {
        // The parser gives this, with a dump of the token, for an operator that it only knows the precedence of.
        if message.starts_with("No infix parser") {
            return error!(Unsupported, "this operator is not supported");
        }
        if let "pivot" | "unpivot" = &*message.trim_start_matches("Expected: an SQL statement, found: ").to_lowercase()
        {
            return error!(
                Unsupported,
                "PIVOT and UNPIVOT are supported only in FROM, as in t PIVOT (sum(x) FOR c IN ('a', 'b'))"
            );
        }
        let message = message.replace("Expected: ", "expected ").replace("found: EOF", "found the end");
        error!(Syntax, "{}", message.replace("found: ", "found "))
    };
    match located {
        Some((message, at)) => locate(worded(message), text, at),
        None => worded(&message).at(text, text.trim_end().len()),
    }
}

fn keyword(token: Option<&TokenWithSpan>) -> Keyword {
    if let Some(TokenWithSpan { token: Token::Word(word), .. }) = token { word.keyword } else { Keyword::NoKeyword }
}

/// The tokens without whitespace, and how many positional parameters they use.
pub(super) fn tokenize(text: &Arc<str>) -> Result<(Vec<TokenWithSpan>, usize)> {
    let mut written = Tokenizer::new(&Syntax, text)
        .tokenize_with_location()
        .map_err(|error| locate(error!(Syntax, "{}", error.message), text, error.location))?;
    written.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    let mut written = written.into_iter().peekable();
    let mut tokens: Vec<TokenWithSpan> = Vec::with_capacity(written.len());
    let (mut parameters, mut chain, mut set_operations) = (0, 0, 0);
    // The parser would take these words for names once it is too deep.
    let (mut negations, mut cases) = (0, 0_usize);
    // The length of the chain around each open bracket.
    let mut open = Vec::new();
    while let Some(mut next) = written.next() {
        let (span, word) = (next.span, keyword(Some(&next)));
        chain += 1;
        negations = if word == Keyword::NOT { negations + 1 } else { 0 };
        cases = (cases + usize::from(word == Keyword::CASE)).saturating_sub(usize::from(word == Keyword::END));
        match &mut next.token {
            Token::LParen | Token::LBracket | Token::LBrace => open.push(chain),
            Token::RParen | Token::RBracket | Token::RBrace => chain = open.pop().unwrap_or(0),
            Token::Comma => chain = open.last().copied().unwrap_or(0),
            Token::SemiColon => (chain, set_operations) = (0, 0),
            Token::Mul
                if written.next_if(|after| after.token == Token::Mul && after.span.start == span.end).is_some() =>
            {
                next.token = Token::Caret;
            }
            Token::EscapedStringLiteral(text) => next.token = Token::SingleQuotedString(std::mem::take(text)),
            Token::Placeholder(name) => {
                if name == "?" {
                    *name = format!("${}", parameters + 1);
                }
                parameters = parameters.max(name[1..].parse().unwrap_or(0));
                if keyword(tokens.last()) == Keyword::IN {
                    tokens.extend([TokenWithSpan::new(Token::LParen, span), next]);
                    next = TokenWithSpan::new(Token::RParen, span);
                }
            }
            _ if matches!(word, Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT) => set_operations += 1,
            Token::Word(written)
                if written.quote_style.is_none()
                    && written.value.eq_ignore_ascii_case("isnull")
                    && keyword(tokens.last()) != Keyword::AS =>
            {
                tokens.push(TokenWithSpan::new(Token::make_keyword("IS"), span));
                next.token = Token::make_keyword("NULL");
            }
            // The parser knows ASOF only with MATCH_CONDITION, so GLOBAL, which may precede any join, stands for it.
            _ if matches!(keyword(written.peek()), Keyword::JOIN | Keyword::LEFT | Keyword::INNER) => match word {
                Keyword::ASOF => next.token = Token::make_keyword("GLOBAL"),
                Keyword::GLOBAL => next.token = Token::make_word("global", Some('"')),
                _ => {}
            },
            _ => {}
        }
        if open.len().max(negations).max(cases) > MAX_DEPTH {
            return Err(locate(too_deep(), text, span.start));
        }
        if chain + set_operations > LONGEST_CHAIN {
            return Err(locate(error!(Limit, "an expression is over {LONGEST_CHAIN} tokens long"), text, span.start));
        }
        tokens.push(next);
    }
    Ok((with_implied_selects(tokens), parameters))
}

/// How far the query within one pair of brackets has come.
#[derive(Clone, Copy)]
enum Stage {
    /// A FROM here would begin the query.
    Start,
    /// The FROM at this position began it, and no SELECT has followed.
    FromFirst(usize),
    Other,
}

/// Puts `SELECT *` before each query that starts with FROM and selects nothing, since the parser ends those at once.
fn with_implied_selects(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let (mut stage, mut outside, mut ended) = (Stage::Start, Vec::new(), Vec::new());
    for (position, token) in tokens.iter().enumerate() {
        stage = match (&token.token, keyword(Some(token)), stage) {
            (Token::LParen, ..) => {
                outside.push(stage);
                let is_query = matches!(keyword(tokens.get(position + 1)), Keyword::FROM | Keyword::WITH)
                    && keyword(tokens[..position].last()) != Keyword::TRIM;
                if is_query { Stage::Start } else { Stage::Other }
            }
            (Token::RParen, ..) => {
                ended.push(stage);
                outside.pop().unwrap_or(Stage::Other)
            }
            (Token::SemiColon, ..) | (_, Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT, _) => {
                ended.push(stage);
                Stage::Start
            }
            (_, Keyword::FROM, Stage::Start) => Stage::FromFirst(position),
            (_, Keyword::SELECT, _) => Stage::Other,
            (_, Keyword::DELETE | Keyword::UPDATE | Keyword::COPY | Keyword::SHOW, Stage::Start) => Stage::Other,
            (_, Keyword::DISTINCT, Stage::Start)
                if matches!(keyword(tokens[..position].last()), Keyword::IS | Keyword::NOT) =>
            {
                Stage::Other
            }
            _ => stage,
        };
        ended.pop_if(|stage| !matches!(stage, Stage::FromFirst(_)));
    }
    let start = |stage| if let Stage::FromFirst(position) = stage { Some(position) } else { None };
    let starts: BTreeSet<usize> = ended.into_iter().chain([stage]).filter_map(start).collect();
    if starts.is_empty() {
        return tokens;
    }
    let mut completed = Vec::with_capacity(tokens.len() + 2 * starts.len());
    for (position, token) in tokens.into_iter().enumerate() {
        if starts.contains(&position) {
            completed
                .extend([Token::make_keyword("SELECT"), Token::Mul].map(|added| TokenWithSpan::new(added, token.span)));
        }
        completed.push(token);
    }
    completed
}
