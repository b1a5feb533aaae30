//! Subqueries in expressions, as joins.

use anyhow::{Result, ensure};
use polars::prelude::{DataType, JoinType, col, len, lit, when};
use sqlparser::ast::Query;

use super::frame::{Nulls, fresh};
use super::stage::Stage;
use super::term::Asks;
use super::typed::{Typed, int, per_row, unify};
use crate::table::Value;

impl Stage<'_> {
    pub fn subquery(&mut self, query: &Query, asks: &Asks) -> Result<Typed> {
        let inner = self.planner.query(query, Some(self))?.settled()?;
        let count = inner.columns.len();
        ensure!(count == 1 || *asks == Asks::Exists, "this subquery must give one column, and gives {count}");
        let value = inner.frame.column(&inner.columns[0].id);
        let [rows, known, first] = ["rows", "known", "first"].map(fresh);
        let mut summary = vec![(rows.clone(), Typed::new(len().cast(DataType::Int64), DataType::Int64))];
        match asks {
            Asks::Exists => {}
            Asks::Value => summary.push((first.clone(), Typed::new(value.expr().first(), value.kind.clone()))),
            Asks::Holds(_) => {
                let count = value.expr().is_not_null().cast(DataType::Int64).sum();
                summary.push((known.clone(), Typed::new(count, DataType::Int64)));
            }
        }
        let summary = inner.frame.summarise(&inner.correlated, summary);
        self.frame = self.frame.join_on_shared(&summary, &inner.correlated, JoinType::Left);
        let rows = col(rows).fill_null(int(0));
        match asks {
            Asks::Exists => Ok(Typed::new(rows.gt(0), DataType::Boolean)),
            Asks::Value => {
                let is_single = |row: &[Value]| {
                    ensure!(matches!(row, [Value::Int(..=1)]), "a subquery used as a value gave {} rows", row[0]);
                    Ok(Value::Bool(true))
                };
                let is_single = per_row(&[Typed::new(rows, DataType::Int64)], &DataType::Boolean, Box::new(is_single))?;
                Ok(self.frame.column(&first).only_if(is_single.expr))
            }
            Asks::Holds(wanted) => {
                let sides = unify(&[self.lower(wanted)?, value])?;
                let mut members = inner.frame;
                let member = members.add("member", sides[1].clone());
                let mut ids = inner.correlated.iter().map(|id| (id.clone(), fresh("shared"))).collect::<Vec<_>>();
                let mut keys: Vec<Typed> = inner.correlated.iter().map(|id| self.frame.column(id)).collect();
                ids.push((member.clone(), member.clone()));
                keys.push(sides[0].clone());
                let mut members = members.renamed(&ids);
                members.distinct(&members.ids());
                let keys = keys.into_iter().zip(ids.iter().map(|(_, id)| members.column(id))).collect();
                self.frame = self.frame.join(&members, keys, JoinType::Left, Nulls::Match);
                // Where nothing equals it, a null on either side might have.
                let is_absent = rows.clone().eq(0).or(sides[0].expr().is_not_null().and(col(known).eq(rows)));
                let otherwise = Typed::new(lit(false), DataType::Boolean).only_if(is_absent);
                Ok(Typed::new(
                    when(col(member).is_not_null()).then(lit(true)).otherwise(otherwise.expr),
                    DataType::Boolean,
                ))
            }
        }
    }
}
