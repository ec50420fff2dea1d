//! DuckDB's syntax, with its operator precedence.

use std::any::TypeId;

use sqlparser::dialect::{Dialect, DuckDbDialect, Precedence};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

#[derive(Debug)]
pub(super) struct Syntax;

macro_rules! enable {
    ($($feature:ident)*) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for Syntax {
    fn dialect(&self) -> TypeId {
        TypeId::of::<DuckDbDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || matches!(character, '_' | '$')
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        Some(Ok(match parser.peek_token_ref().token {
            Token::Caret => self.prec_value(Precedence::MulDivModOp) + 1,
            Token::StringConcat | Token::Pipe | Token::Ampersand | Token::ShiftLeft | Token::ShiftRight => {
                self.prec_value(Precedence::PlusMinus) - 1
            }
            _ => return None,
        }))
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        match precedence {
            Precedence::Between | Precedence::Like => DuckDbDialect.prec_value(Precedence::Eq) + 2,
            other => DuckDbDialect.prec_value(other),
        }
    }

    enable! {
        allow_extract_single_quotes supports_array_typedef_with_brackets supports_bitwise_shift_operators
        supports_comma_separated_trim supports_cte_materialization supports_dictionary_syntax
        supports_filter_during_aggregation supports_from_first_select supports_group_by_expr supports_in_empty_list
        supports_named_fn_args_with_assignment_operator
        supports_nested_comments supports_notnull_operator supports_numeric_literal_underscores supports_order_by_all
        supports_select_wildcard_exclude supports_select_wildcard_rename supports_select_wildcard_replace
        supports_string_escape_constant supports_tilde_like_match_operator supports_trailing_commas
        supports_window_function_null_treatment_arg
    }
}
