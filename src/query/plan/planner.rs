//! What all the clauses of a query are planned with.

use super::relation::Relation;
use crate::query::catalog::Catalog;
use crate::table::Time;

#[derive(Clone)]
pub struct Planner<'a> {
    pub catalog: &'a Catalog<'a>,
    /// The same rows in any order, on any number of threads, must give the same bytes.
    pub is_reproducible: bool,
    pub now: Time,
    /// What `WITH` has defined.
    pub named: Vec<(String, Relation)>,
}
