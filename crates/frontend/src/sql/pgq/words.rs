//! Reads words that sqlparser does not know as keywords.

use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

pub type Parsed<T> = Result<T, ParserError>;

pub fn is_word(token: &Token, word: &str) -> bool {
    matches!(token, Token::Word(found) if found.quote_style.is_none() && found.value.eq_ignore_ascii_case(word))
}

pub fn same_name(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

/// Takes all the words of the phrase, or none.
pub fn accept(parser: &mut Parser, phrase: &str) -> bool {
    let found = phrase.split(' ').enumerate().all(|(at, word)| is_word(&parser.peek_nth_token_ref(at).token, word));
    if found {
        phrase.split(' ').for_each(|_| parser.advance_token());
    }
    found
}

pub fn expect(parser: &mut Parser, phrase: &str) -> Parsed<()> {
    if accept(parser, phrase) { Ok(()) } else { parser.expected(phrase, parser.peek_token()) }
}

pub fn name(parser: &mut Parser) -> Parsed<String> {
    Ok(parser.parse_identifier()?.value)
}

/// At least one item, in brackets.
pub fn list<T>(parser: &mut Parser, mut item: impl FnMut(&mut Parser) -> Parsed<T>) -> Parsed<Vec<T>> {
    parser.expect_token(&Token::LParen)?;
    let mut items = vec![item(parser)?];
    while parser.consume_token(&Token::Comma) && parser.peek_token_ref().token != Token::RParen {
        items.push(item(parser)?);
    }
    parser.expect_token(&Token::RParen)?;
    Ok(items)
}
