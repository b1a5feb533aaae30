//! Subqueries in expressions, as joins.

use anyhow::{Result, ensure};
use itertools::Itertools;
use polars::prelude::{DataType, Expr, JoinType, col, len, lit, when};
use sqlparser::ast::Query;

use super::frame::fresh;
use super::relation::Relation;
use super::stage::Stage;
use super::term::{Asks, Id};
use super::typed::{Typed, int, per_row, unify};
use crate::table::Value;

impl Stage<'_> {
    pub fn subquery(&mut self, query: &Query, asks: &Asks) -> Result<Typed> {
        let mut inner = self.planner.query(query, Some(self))?.settled()?;
        let count = inner.columns.len();
        ensure!(count == 1 || *asks == Asks::Exists, "this subquery must give one column, and gives {count}");
        let value = inner.frame.column(&inner.columns[0].id);
        match asks {
            Asks::Exists => {
                let [rows] = self.attach(&inner, [counted(len())]);
                Ok(Typed::new(rows.fill_null(int(0)).gt(0), DataType::Boolean))
            }
            Asks::Value => self.only_value(inner, value),
            Asks::Holds(wanted) => {
                // It is read twice, so a plan of nested ones would double at each level.
                inner.frame.settle()?;
                let sides = unify(&[self.lower(wanted)?, value])?;
                Ok(self.membership(inner, sides[0].clone(), sides[1].clone()))
            }
        }
    }

    /// Gives each row some aggregates of the subquery's rows for it. They are null where it has none.
    fn attach<const N: usize>(&mut self, inner: &Relation, aggregates: [Typed; N]) -> [Expr; N] {
        let ids: [Id; N] = std::array::from_fn(|_| fresh("subquery"));
        let summary = inner.frame.summarise(&inner.correlated, ids.iter().cloned().zip(aggregates).collect());
        self.frame = self.frame.join_on_shared(&summary, &inner.correlated, JoinType::Left);
        ids.map(col)
    }

    fn only_value(&mut self, inner: Relation, value: Typed) -> Result<Typed> {
        let is_single = |row: &[Value]| {
            ensure!(matches!(row, [Value::Int(..=1)]), "a subquery used as a value gave {} rows", row[0]);
            Ok(Value::Bool(true))
        };
        let [rows, first] = ["rows", "first"].map(fresh);
        let aggregates =
            vec![(rows.clone(), counted(len())), (first.clone(), Typed::new(value.expr.first(), value.kind))];
        let mut summary = inner.frame.summarise(&inner.correlated, aggregates);
        let is_single = per_row(&[summary.column(&rows)], &DataType::Boolean, Box::new(is_single))?;
        let only = summary.add("only", summary.column(&first).only_if(is_single.expr));
        self.frame = self.frame.join_on_shared(&summary, &inner.correlated, JoinType::Left);
        Ok(self.frame.column(&only))
    }

    fn membership(&mut self, mut inner: Relation, wanted: Typed, member: Typed) -> Typed {
        let known = member.expr().is_not_null().cast(DataType::Int64).sum();
        let [rows, known] = self.attach(&inner, [counted(len()), counted(known)]);
        let value = self.frame.add("wanted", wanted);
        inner.frame.add_as(value.clone(), member);
        let shared = inner.correlated.iter().chain([&value]).cloned().collect_vec();
        let mut members = inner.frame.only(&shared);
        members.distinct(&shared);
        let is_found = members.add("found", Typed::literal(Value::Bool(true)));
        self.frame = self.frame.join_on_shared(&members, &shared, JoinType::Left);
        // Where nothing equals it, a null on either side might have.
        let is_known = col(value).is_not_null();
        let is_absent = rows.clone().fill_null(int(0)).eq(0).or(is_known.clone().and(known.eq(rows)));
        let otherwise = Typed::literal(Value::Bool(false)).only_if(is_absent).expr;
        Typed::new(when(col(is_found).and(is_known)).then(lit(true)).otherwise(otherwise), DataType::Boolean)
    }
}

fn counted(count: Expr) -> Typed {
    Typed::new(count.cast(DataType::Int64), DataType::Int64)
}
