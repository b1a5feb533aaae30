//! How large a query may be. Parsing, planning and dropping one all recurse, and must not overflow the stack.

use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use itertools::Itertools;
use sqlparser::ast::{Expr, Query, Visit, Visitor};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

const MAX_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 200;
/// In `a + b + c`, `a` is below two operators.
const MAX_OPERATORS: usize = 1000;
const MAX_OF_A_CLAUSE: usize = 1000;
/// Each of these puts one plan on top of another.
const CLAUSES: [Keyword; 5] = [Keyword::SELECT, Keyword::JOIN, Keyword::UNION, Keyword::INTERSECT, Keyword::EXCEPT];

pub fn check_length(sql: &str) -> Result<()> {
    ensure!(sql.len() <= MAX_BYTES, "the query is longer than {} MiB", MAX_BYTES >> 20);
    Ok(())
}

pub fn check_nesting(tokens: &[Token]) -> Result<()> {
    let mut depth = 0_usize;
    for token in tokens {
        match (token, keyword(token)) {
            (Token::LParen | Token::LBracket | Token::LBrace, _) | (_, Keyword::CASE) => depth += 1,
            (Token::RParen | Token::RBracket | Token::RBrace, _) | (_, Keyword::END) => depth = depth.saturating_sub(1),
            _ => {}
        }
        ensure!(depth <= MAX_NESTING, "the query nests brackets and CASE more than {MAX_NESTING} levels deep");
    }
    let counts = tokens.iter().map(keyword).counts();
    for clause in CLAUSES {
        let count = counts.get(&clause).copied().unwrap_or(0);
        ensure!(count <= MAX_OF_A_CLAUSE, "the query has {clause:?} more than {MAX_OF_A_CLAUSE} times");
    }
    Ok(())
}

fn keyword(token: &Token) -> Keyword {
    match token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

pub fn check_operators(query: &Query) -> Result<()> {
    if query.visit(&mut OperatorsAbove(0)).is_break() {
        return Err(too_many_operators());
    }
    Ok(())
}

pub fn too_many_operators() -> anyhow::Error {
    anyhow::anyhow!("an expression has more than {MAX_OPERATORS} operators in a row; a list after IN counts as one")
}

/// How many operators and calls are around the expression being visited.
struct OperatorsAbove(usize);

impl Visitor for OperatorsAbove {
    type Break = ();

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        if self.0 > MAX_OPERATORS {
            return ControlFlow::Break(());
        }
        if !matches!(expr, Expr::Nested(_)) {
            self.0 += 1;
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        if !matches!(expr, Expr::Nested(_)) {
            self.0 -= 1;
        }
        ControlFlow::Continue(())
    }
}
