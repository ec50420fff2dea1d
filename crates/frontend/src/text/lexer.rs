//! Cuts expression text into tokens.

use pilaster_data::{Result, bail, error};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'t> {
    Number(&'t str),
    Text(String),
    Name(&'t str),
    /// A name in backticks.
    Column(String),
    Parameter(&'t str),
    Symbol(&'static str),
    End,
}

/// Each comes before its prefixes.
const SYMBOLS: [&str; 26] = [
    "===", "!==", "==", "!=", "<=", ">=", "&&", "||", "??", "**", "<", ">", "+", "-", "*", "/", "%", "!", "?", ":",
    "(", ")", "[", "]", ",", ".",
];

/// The token that starts `text`, and its length.
pub(super) fn token(text: &str) -> Result<(Token<'_>, usize)> {
    let word =
        |from: usize| text[from..].find(|c: char| !c.is_alphanumeric() && c != '_').map_or(text.len(), |n| from + n);
    let Some(first) = text.chars().next() else { return Ok((Token::End, 0)) };
    let digit_at = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    Ok(match first {
        '\'' | '"' => quoted(text, first).map(|(value, length)| (Token::Text(value), length))?,
        '`' => quoted(text, first).map(|(name, length)| (Token::Column(name), length))?,
        '$' if word(1) > 1 => (Token::Parameter(&text[1..word(1)]), word(1)),
        _ if digit_at(0) || (first == '.' && digit_at(1)) => {
            let mut end = word(0);
            if text[end..].starts_with('.') {
                end = word(end + 1);
            }
            if text[..end].ends_with(['e', 'E']) && text[end..].starts_with(['+', '-']) && !text.starts_with("0x") {
                end = word(end + 1);
            }
            (Token::Number(&text[..end]), end)
        }
        _ if word(0) > 0 => (Token::Name(&text[..word(0)]), word(0)),
        '/' if text.starts_with("//") => bail!(Syntax, "unexpected //; write intDiv(a, b)"),
        _ => match SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
            Some(symbol) => (Token::Symbol(symbol), symbol.len()),
            None if matches!(first, '=' | '&' | '|') => bail!(Syntax, "unexpected {first}; write {first}{first}"),
            None if first == '^' => bail!(Syntax, "unexpected ^; write ** for a power"),
            None => bail!(Syntax, "unexpected {first}; put a column name with such characters in backticks"),
        },
    })
}

/// An escape that JavaScript does not define keeps its backslash, so that `'\d+'` is the pattern it looks like.
fn quoted(text: &str, quote: char) -> Result<(String, usize)> {
    let mut value = String::new();
    let mut rest = text[1..].chars();
    while let Some(character) = rest.next() {
        match character {
            _ if character == quote => return Ok((value, text.len() - rest.as_str().len())),
            '\\' => match rest.next() {
                Some('n') => value.push('\n'),
                Some('r') => value.push('\r'),
                Some('t') => value.push('\t'),
                Some('u') => {
                    let (character, length) = code_point(rest.as_str())
                        .ok_or_else(|| error!(Syntax, "\\u takes a character's code, as in \\u00e9 or \\u{{1f600}}"))?;
                    value.push(character);
                    rest = rest.as_str()[length..].chars();
                }
                Some(escaped @ ('\\' | '\'' | '"' | '`')) => value.push(escaped),
                other => value.extend(['\\'].into_iter().chain(other)),
            },
            _ => value.push(character),
        }
    }
    bail!(Syntax, "this {quote} is never closed")
}

fn code_point(text: &str) -> Option<(char, usize)> {
    let (digits, length) = match text.strip_prefix('{') {
        Some(inner) => inner.split_once('}').map(|(digits, _)| (digits, digits.len() + 2))?,
        None => (text.get(..4)?, 4),
    };
    Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
}
