//! Turns terms into Polars expressions over a frame, adding to the frame what they need.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::frame::{Frame, name_of};
use super::functions;
use super::planner::Planner;
use super::scope::Named;
use super::term::{Id, Sort, Term};
use super::typed::Typed;
use crate::table::Value;

/// An argument with more parts becomes a column, so that an expression stays small however often it uses one.
const MAX_ARGUMENT_PARTS: usize = 64;

pub struct Stage<'a> {
    pub planner: &'a Planner<'a>,
    pub frame: Frame,
    /// What a subquery may refer to.
    pub visible: &'a [Named],
    /// In a subquery, the outer query's columns that it uses. It is answered once for each of their values, so they
    /// are part of every group, partition and limit.
    pub correlated: Vec<Id>,
    /// Columns that decide the order of rows that would otherwise tie. Only models have any.
    pub tie_breakers: Vec<Id>,
    /// In a model whose rows come in a known order: each row's place in it.
    pub place: Option<Id>,
    /// The values of [`Term::Argument`].
    arguments: Vec<Typed>,
    /// Terms whose values are columns by now.
    pub computed: Vec<(Term, Id)>,
}

impl<'a> Stage<'a> {
    pub fn new(planner: &'a Planner<'a>, frame: Frame, visible: &'a [Named]) -> Self {
        Self {
            planner,
            frame,
            visible,
            correlated: Vec::new(),
            tie_breakers: Vec::new(),
            place: None,
            arguments: Vec::new(),
            computed: Vec::new(),
        }
    }

    pub fn lower(&mut self, term: &Term) -> Result<Typed> {
        if let Some((_, id)) = self.computed.iter().find(|(known, _)| known == term) {
            return Ok(self.frame.column(id));
        }
        let id = match term {
            Term::Literal(value) => return Ok(Typed::literal(value.clone())),
            Term::Column(id) => match self.frame.find(id) {
                Some(column) => return Ok(column),
                None => bail!("{0} must be in GROUP BY, or in an aggregate such as max({0})", name_of(id)),
            },
            Term::Call(name, arguments) if name == "unnest" && arguments.len() == 1 => {
                let is_unnest = |(known, _): &(Term, Id)| matches!(known, Term::Call(name, _) if name == "unnest");
                ensure!(!self.computed.iter().any(is_unnest), "a SELECT can unnest one list: put the other in FROM");
                let list = self.lower(&arguments[0])?;
                self.frame.unnest(list)?
            }
            Term::Call(name, arguments) if name == "now" && arguments.is_empty() => {
                ensure!(!self.planner.is_reproducible, "a model cannot read the clock: write the date");
                return Ok(Typed::literal(Value::Time(self.planner.now)));
            }
            Term::Call(name, arguments) => return functions::call(name, &self.lower_arguments(arguments)?),
            Term::Applied(body, arguments) => {
                let own = self.lower_arguments(arguments)?;
                let outer = std::mem::replace(&mut self.arguments, own);
                let value = self.lower(body);
                self.arguments = outer;
                return value;
            }
            Term::Argument(at) => return Ok(self.arguments[*at].clone()),
            Term::Aggregate(call) => bail!("{} cannot be used here: filter on an aggregate with HAVING", call.name),
            Term::Window(window) => {
                let value = self.window(window)?;
                self.frame.add("window", value)
            }
            Term::Subquery(query, asks) => {
                let value = self.subquery(query, asks)?;
                self.frame.add("subquery", value)
            }
        };
        self.computed.push((term.clone(), id.clone()));
        Ok(self.frame.column(&id))
    }

    pub fn lower_all(&mut self, terms: &[Term]) -> Result<Vec<Typed>> {
        terms.iter().map(|term| self.lower(term)).collect()
    }

    fn lower_arguments(&mut self, terms: &[Term]) -> Result<Vec<Typed>> {
        let mut values = self.lower_all(terms)?;
        for value in &mut values {
            if value.expr.into_iter().nth(MAX_ARGUMENT_PARTS).is_some() {
                *value = self.frame.held(value.clone());
            }
        }
        Ok(values)
    }

    /// The term's value as a column.
    pub fn hold(&mut self, term: &Term) -> Result<Id> {
        let value = self.lower(term)?;
        Ok(self.frame.hold(value))
    }

    /// The correlated columns, then a column for each term.
    pub fn keys(&mut self, terms: &[Term]) -> Result<Vec<Id>> {
        let own: Vec<Id> = terms.iter().map(|term| self.hold(term)).try_collect()?;
        Ok(self.correlated.iter().cloned().chain(own).unique().collect())
    }

    pub fn sort_keys(&mut self, order: &[Sort<Term>]) -> Result<Vec<Sort<Id>>> {
        order.iter().map(|key| Ok(key.with(self.hold(&key.by)?))).collect()
    }

    /// Conditions with no subquery go first, so that Polars can apply them while it scans.
    pub fn filter(&mut self, conditions: &[&Term]) -> Result<()> {
        for condition in conditions.iter().sorted_by_key(|condition| condition.has_subquery()) {
            let condition = functions::condition(&self.lower(condition)?)?;
            self.frame.filter(condition);
        }
        Ok(())
    }
}
