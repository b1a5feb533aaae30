//! Rows with named columns: what a table, a join or a query gives.

use anyhow::{Context, Result};
use itertools::Itertools;
use sqlparser::ast::TableAlias;

use super::frame::{Frame, fresh};
use super::scope::Named;
use super::term::Id;

#[derive(Clone)]
pub struct Relation {
    pub frame: Frame,
    pub columns: Vec<Named>,
    /// In a subquery, the outer query's columns that it uses.
    pub correlated: Vec<Id>,
    /// False if running it twice could give other rows.
    pub is_settled: bool,
    /// In a model: the order of its rows depends on nothing but the inputs.
    pub is_sorted: bool,
    /// The stored table, if each of its rows comes from one row of that table alone.
    pub row_by_row_from: Option<String>,
}

impl Relation {
    pub fn new(frame: Frame, columns: Vec<Named>) -> Self {
        Self { frame, columns, correlated: Vec::new(), is_settled: true, is_sorted: false, row_by_row_from: None }
    }

    pub fn one_row() -> Result<Self> {
        Ok(Self::new(Frame::one_row()?, Vec::new()))
    }

    pub fn settled(mut self) -> Result<Self> {
        if !self.is_settled {
            self.frame.settle()?;
            self.is_settled = true;
        }
        Ok(self)
    }

    /// A second `x` becomes `x_1`.
    pub fn unique_names(&self) -> Vec<String> {
        let mut names: Vec<String> = Vec::new();
        for Named { name, .. } in &self.columns {
            let mut tries = std::iter::once(name.clone()).chain((1_u32..).map(|number| format!("{name}_{number}")));
            names.extend(tries.find(|name| !names.iter().any(|taken| taken.eq_ignore_ascii_case(name))));
        }
        names
    }

    /// As an item of `FROM`, with new ids, so that it can be joined with itself.
    pub fn aliased(&self, own_name: Option<&str>, alias: Option<&TableAlias>) -> Result<Self> {
        let table = alias.map(|alias| alias.name.value.as_str()).or(own_name).map(str::to_owned);
        let mut names = self.unique_names();
        for (at, column) in alias.iter().flat_map(|alias| &alias.columns).enumerate() {
            *names.get_mut(at).context("an alias names more columns than there are")? = column.name.value.clone();
        }
        let columns =
            names.iter().map(|name| Named { table: table.clone(), ..Named::new(name, fresh(name)) }).collect_vec();
        let ids = self.columns.iter().zip(&columns).map(|(old, new)| (old.id.clone(), new.id.clone())).collect_vec();
        let renamed = Self::new(self.frame.renamed(&ids), columns);
        Ok(Self { is_sorted: self.is_sorted, row_by_row_from: self.row_by_row_from.clone(), ..renamed })
    }
}
