//! Which column a name means.

use std::cell::RefCell;

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;

use super::term::{Id, Term};
use crate::text::did_you_mean;

/// Differs between two builds from the same inputs.
pub const LOAD_TIME: &str = "ingested_at";

/// A column as the query knows it.
#[derive(Clone)]
pub struct Named {
    pub table: Option<String>,
    pub name: String,
    pub id: Id,
    /// The second copy of a `USING` column, which `*` and a bare name pass over.
    pub needs_table: bool,
}

impl Named {
    pub fn new(name: &str, id: Id) -> Self {
        Self { table: None, name: name.to_owned(), id, needs_table: false }
    }

    pub fn is_in(&self, table: Option<&str>) -> bool {
        match table {
            Some(table) => self.table.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(table)),
            None => !self.needs_table,
        }
    }
}

#[derive(Default)]
pub struct Scope<'a> {
    pub columns: Vec<Named>,
    /// The columns of the query around a subquery.
    pub outer: &'a [Named],
    /// The names that `SELECT` has given so far. A column of the same name comes first.
    pub aliases: RefCell<Vec<(String, Term)>>,
}

impl Scope<'_> {
    pub fn resolve(&self, table: Option<&str>, name: &str) -> Result<Term> {
        if let Some(at) = position(&self.columns, table, name)? {
            return Ok(Term::Column(self.columns[at].id.clone()));
        }
        if table.is_none()
            && let Some(term) = self.alias(name)
        {
            return Ok(term);
        }
        match position(self.outer, table, name)? {
            Some(at) => Ok(Term::Column(self.outer[at].id.clone())),
            None => Err(self.unknown(table, name)),
        }
    }

    pub fn alias(&self, name: &str) -> Option<Term> {
        self.aliases.borrow().iter().rfind(|(alias, _)| alias.eq_ignore_ascii_case(name)).map(|(_, term)| term.clone())
    }

    pub fn unknown(&self, table: Option<&str>, name: &str) -> anyhow::Error {
        let all = || self.columns.iter().chain(self.outer);
        let names = all().filter(|column| column.is_in(table)).map(|column| column.name.as_str()).collect_vec();
        match table {
            Some(table) if names.is_empty() => {
                let tables = all().filter_map(|column| column.table.as_deref()).collect_vec();
                anyhow!("this FROM has no table called {table}{}", did_you_mean(table, tables).unwrap_or_default())
            }
            _ if name == LOAD_TIME => {
                anyhow!("only bronze tables have {name}, and a model cannot read it: it differs between builds")
            }
            _ => {
                let hint = "; `benchlake tables TABLE` lists a table's columns, and text goes in 'single quotes'";
                anyhow!("there is no column {name}{}", did_you_mean(name, names).as_deref().unwrap_or(hint))
            }
        }
    }
}

pub fn position(columns: &[Named], table: Option<&str>, name: &str) -> Result<Option<usize>> {
    let mut found = columns.iter().positions(|column| column.is_in(table) && column.name.eq_ignore_ascii_case(name));
    match (found.next(), found.next()) {
        (Some(first), Some(_)) => {
            let table = columns[first].table.as_deref().unwrap_or("table");
            bail!("more than one column is called {name}: say which, as in {table}.{name}")
        }
        (first, _) => Ok(first),
    }
}
