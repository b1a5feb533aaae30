//! The SQL that is parsed: the parser's generic dialect, with operators that bind as they do in DuckDB.

use std::any::TypeId;

use sqlparser::ast::Expr;
use sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use sqlparser::keywords::Keyword::{DISTINCT, FROM, IS, NOT};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

/// More than any query within the limits takes. The parser's own limit is 50.
const PARSER_DEPTH: usize = 2500;

#[derive(Debug)]
struct LikeDuckDb;

pub fn parser(sql: &str) -> Result<Parser<'static>, ParserError> {
    Parser::new(&LikeDuckDb).with_recursion_limit(PARSER_DEPTH).try_with_sql(sql)
}

pub fn tokens(sql: &str) -> Result<Vec<Token>, ParserError> {
    Ok(Tokenizer::new(&LikeDuckDb, sql).tokenize()?)
}

macro_rules! enable {
    ($($feature:ident)+) => { $(fn $feature(&self) -> bool { true })+ };
}

impl Dialect for LikeDuckDb {
    fn dialect(&self) -> TypeId {
        GenericDialect.dialect()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || character == '_'
    }

    /// The default reads `j ->> 'k' = 'v'` as `j ->> ('k' = 'v')`, and `'a' || n + 1` as `('a' || n) + 1`.
    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match parser.peek_token_ref().token {
            Token::Arrow | Token::LongArrow | Token::StringConcat => {
                Some(Ok(self.prec_value(Precedence::PlusMinus) - 1))
            }
            _ => None,
        }
    }

    /// The default reads `a IS DISTINCT FROM b AND c` as `a IS DISTINCT FROM (b AND c)`.
    fn parse_infix(&self, parser: &mut Parser, left: &Expr, precedence: u8) -> Option<Result<Expr, ParserError>> {
        let operator = if parser.parse_keywords(&[IS, DISTINCT, FROM]) {
            Expr::IsDistinctFrom
        } else if parser.parse_keywords(&[IS, NOT, DISTINCT, FROM]) {
            Expr::IsNotDistinctFrom
        } else {
            return None;
        };
        Some(parser.parse_subexpr(precedence).map(|right| operator(Box::new(left.clone()), Box::new(right))))
    }

    enable! {
        supports_comma_separated_trim
        supports_filter_during_aggregation
        supports_from_first_select
        supports_group_by_expr
        supports_left_associative_joins_without_parens
        supports_limit_comma
        supports_nested_comments
        supports_numeric_literal_underscores
        supports_projection_trailing_commas
        supports_select_wildcard_except
        supports_select_wildcard_exclude
        supports_select_wildcard_replace
        supports_window_clause_named_window_reference
        supports_window_function_null_treatment_arg
    }
}
