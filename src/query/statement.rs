//! One `SELECT`, from its text to its plan.

use std::ops::ControlFlow;

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;
use sqlparser::ast::{self, ObjectName, Statement, visit_relations};
use sqlparser::parser::ParserError;

use super::answer::Answer;
use super::catalog::{Catalog, Piece};
use super::guard::guarded;
use super::plan::{self, Plan};
use super::{dialect, limits};
use crate::table::Time;

/// It holds no syntax tree, since even dropping a deep one needs a large stack.
pub struct Query {
    sql: String,
    table_names: Vec<String>,
}

impl Query {
    pub fn parse(sql: &str) -> Result<Self> {
        // The parser ends a comment only at a line feed, and would drop the lines after it without a word.
        let sql = sql.replace("\r\n", "\n").replace('\r', "\n");
        let table_names = guarded(|| Ok(table_names(&*syntax_tree(&sql)?)))?;
        Ok(Self { sql, table_names })
    }

    /// Every name after a `FROM` or `JOIN`, in lower case and sorted.
    pub fn table_names(&self) -> &[String] {
        &self.table_names
    }

    /// Polars holds much of a table while a slow reader takes its rows. So where it can be, the query is run on one
    /// piece of the table after another.
    pub fn answer<'a>(&'a self, catalog: &'a Catalog) -> Result<Answer<'a>> {
        let now = chrono::Utc::now();
        let whole = self.plan(catalog, false, now)?;
        let Some(table_name) = whole.row_by_row_from else { return Answer::of(whole.rows) };
        let plan_of = move |piece: &Piece| Ok(self.plan(&Catalog { piece: Some(piece), ..*catalog }, false, now)?.rows);
        Ok(Answer::of(whole.rows)?.in_pieces(catalog.pieces(&table_name)?, plan_of))
    }

    /// With the same rows in the same order whenever the tables hold the same rows.
    pub fn reproducible_answer(&self, catalog: &Catalog) -> Result<Answer<'static>> {
        Answer::of(self.plan(catalog, true, chrono::Utc::now())?.rows)
    }

    fn plan(&self, catalog: &Catalog, is_reproducible: bool, now: Time) -> Result<Plan> {
        guarded(|| plan::plan(&*syntax_tree(&self.sql)?, catalog, is_reproducible, now))
    }
}

fn syntax_tree(sql: &str) -> Result<Box<ast::Query>> {
    limits::check_length(sql)?;
    limits::check_nesting(&dialect::tokens(sql).map_err(unreadable)?)?;
    let mut statements = dialect::parser(sql).and_then(|mut parser| parser.parse_statements()).map_err(unreadable)?;
    ensure!(statements.len() <= 1, "give one SELECT at a time; this has {} statements", statements.len());
    match statements.pop() {
        Some(Statement::Query(query)) => {
            limits::check_operators(&query)?;
            Ok(query)
        }
        Some(_) => bail!("only SELECT can be run; `benchlake tables` lists the tables and their columns"),
        None => bail!("the query is empty"),
    }
}

fn unreadable(error: ParserError) -> anyhow::Error {
    match error {
        ParserError::RecursionLimitExceeded => limits::too_many_operators(),
        ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => {
            anyhow!("cannot read the query: {cause}")
        }
    }
}

fn table_names(query: &ast::Query) -> Vec<String> {
    let mut names = Vec::new();
    let _ = visit_relations(query, |name: &ObjectName| {
        let last = name.0.last().and_then(|part| part.as_ident());
        names.extend(last.map(|part| part.value.to_lowercase()));
        ControlFlow::<()>::Continue(())
    });
    names.into_iter().sorted().dedup().collect()
}
