//! A lazy frame whose columns have unique names and known types.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use itertools::Itertools;
use polars::prelude::{
    Column, DataFrame, DataType, Engine, ExplodeOptions, Expr, IntoLazy, JoinCoalesce, JoinType, LazyFrame,
    MaintainOrderJoin, SortMultipleOptions, UnionArgs, UniqueKeepStrategy, by_name, col, concat,
};

use super::term::{Id, Sort};
use super::typed::{Typed, int};

/// A new id, which still shows the name it was made for.
pub fn fresh(name: &str) -> Id {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    format!("{name}#{}", MADE.fetch_add(1, Ordering::Relaxed)).into()
}

pub fn name_of(id: &Id) -> &str {
    id.rsplit_once('#').map_or(id, |(name, _)| name)
}

pub fn cols(ids: &[Id]) -> Vec<Expr> {
    ids.iter().cloned().map(col).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    Match,
    NeverMatch,
}

#[derive(Clone)]
pub struct Frame {
    pub lazy: LazyFrame,
    pub fields: Vec<(Id, DataType)>,
}

impl Frame {
    /// What a `SELECT` with no `FROM` reads.
    pub fn one_row() -> Result<Self> {
        let id = fresh("row");
        let row = DataFrame::new(1, vec![Column::full_null(id.clone(), 1, &DataType::Boolean)])?;
        Ok(Self { lazy: row.lazy(), fields: vec![(id, DataType::Boolean)] })
    }

    pub fn ids(&self) -> Vec<Id> {
        self.fields.iter().map(|(id, _)| id.clone()).collect()
    }

    pub fn find(&self, id: &Id) -> Option<Typed> {
        self.fields.iter().find(|(own, _)| own == id).map(|(_, kind)| Typed::new(col(id.clone()), kind.clone()))
    }

    /// A column that the planner itself put here.
    pub fn column(&self, id: &Id) -> Typed {
        self.find(id).unwrap_or_else(|| Typed::new(col(id.clone()), DataType::Null))
    }

    pub fn change(&mut self, change: impl FnOnce(LazyFrame) -> LazyFrame) {
        self.lazy = change(std::mem::take(&mut self.lazy));
    }

    /// Adds a column. This is also what gives a constant one value per row.
    pub fn add(&mut self, name: &str, value: Typed) -> Id {
        let id = fresh(name);
        self.add_as(id.clone(), value);
        id
    }

    pub fn add_as(&mut self, id: Id, value: Typed) {
        self.change(|lazy| lazy.with_column(value.expr.alias(id.clone())));
        self.fields.push((id, value.kind));
    }

    /// The value as a column of this frame, which it may be already.
    pub fn hold(&mut self, value: Typed) -> Id {
        match &value.expr {
            Expr::Column(id) if !value.kind.is_null() => id.clone(),
            _ if value.kind.is_null() => self.add("null", Typed::null(&DataType::Int64)),
            _ => self.add("value", value),
        }
    }

    pub fn held(&mut self, value: Typed) -> Typed {
        let id = self.hold(value);
        self.column(&id)
    }

    /// Only these columns, under their second ids.
    pub fn renamed(&self, ids: &[(Id, Id)]) -> Self {
        let exprs = ids.iter().map(|(old, new)| col(old.clone()).alias(new.clone())).collect_vec();
        let fields = ids.iter().map(|(old, new)| (new.clone(), self.column(old).kind)).collect();
        Self { lazy: self.lazy.clone().select(exprs), fields }
    }

    pub fn only(&self, ids: &[Id]) -> Self {
        self.renamed(&ids.iter().unique().map(|id| (id.clone(), id.clone())).collect_vec())
    }

    pub fn filter(&mut self, condition: Expr) {
        // Polars takes a constant condition for a column of one row.
        let is_constant = !condition.into_iter().any(|part| matches!(part, Expr::Column(_)));
        let condition = if is_constant { self.held(Typed::new(condition, DataType::Boolean)).expr } else { condition };
        self.change(|lazy| lazy.filter(condition));
    }

    /// Keeps the first row for each value of `ids`.
    pub fn distinct(&mut self, ids: &[Id]) {
        let subset = by_name(ids.iter().unique().cloned().collect_vec(), true, false);
        self.change(|lazy| lazy.unique_stable(Some(subset), UniqueKeepStrategy::First));
    }

    pub fn sort(&mut self, keys: &[Sort<Id>]) {
        let keys =
            keys.iter().unique_by(|key| &key.by).filter(|key| !self.column(&key.by).kind.is_null()).collect_vec();
        if !keys.is_empty() {
            let by = keys.iter().map(|key| col(key.by.clone())).collect_vec();
            self.change(|lazy| lazy.sort_by_exprs(by, sort_options(&keys)));
        }
    }

    /// One row per value of `keys`; with no keys, exactly one row.
    pub fn summarise(&self, keys: &[Id], aggregates: Vec<(Id, Typed)>) -> Self {
        let keys = keys.iter().unique().cloned().collect_vec();
        let exprs = aggregates.iter().map(|(id, value)| value.expr().alias(id.clone())).collect_vec();
        let lazy = self.lazy.clone();
        let lazy = if keys.is_empty() { lazy.select(exprs) } else { lazy.group_by_stable(cols(&keys)).agg(exprs) };
        let keys = keys.into_iter().map(|id| (id.clone(), self.column(&id).kind));
        Self { lazy, fields: keys.chain(aggregates.into_iter().map(|(id, value)| (id, value.kind))).collect() }
    }

    /// Joins on pairs of equal values. With none, every row matches every row.
    pub fn join(&self, other: &Self, mut keys: Vec<(Typed, Typed)>, how: JoinType, nulls: Nulls) -> Self {
        let mut ids = self.ids();
        if !matches!(how, JoinType::Semi | JoinType::Anti) {
            ids.extend(other.ids());
        }
        let (mut left, mut right) = (self.clone(), other.clone());
        if keys.is_empty() {
            let same = Typed::new(int(0), DataType::Int64);
            keys.push((same.clone(), same));
        }
        let (left_on, right_on): (Vec<Id>, Vec<Id>) =
            keys.into_iter().map(|(own, theirs)| (left.add("key", own), right.add("key", theirs))).unzip();
        let order = if how == JoinType::Left { MaintainOrderJoin::Left } else { MaintainOrderJoin::None };
        let lazy = (left.lazy.join_builder().with(right.lazy).left_on(cols(&left_on)).right_on(cols(&right_on)))
            .how(how)
            .join_nulls(nulls == Nulls::Match)
            .coalesce(JoinCoalesce::KeepColumns)
            .maintain_order(order)
            .finish();
        Self { lazy, fields: [left.fields, right.fields].concat() }.only(&ids)
    }

    /// Joins on columns that both frames have, where null matches null.
    pub fn join_on_shared(&self, other: &Self, shared: &[Id], how: JoinType) -> Self {
        let new_id = |id: &Id| if shared.contains(id) { fresh("shared") } else { id.clone() };
        let ids = other.ids().into_iter().map(|id| (id.clone(), new_id(&id))).collect_vec();
        let other = other.renamed(&ids);
        let keys = ids.iter().filter(|(old, new)| old != new).map(|(old, new)| (self.column(old), other.column(new)));
        self.join(&other, keys.collect(), how, Nulls::Match)
    }

    /// Adds the rows of other frames, with null in the columns that they lack.
    pub fn append(&mut self, others: Vec<Self>) -> Result<()> {
        let mut parts = vec![self.lazy.clone()];
        for mut other in others {
            for (id, kind) in &self.fields {
                if other.find(id).is_none() {
                    other.add_as(id.clone(), Typed::null(kind));
                }
            }
            parts.push(other.only(&self.ids()).lazy);
        }
        self.lazy = concat(parts, UnionArgs::default())?;
        Ok(())
    }

    /// A row for each item of a list.
    pub fn unnest(&mut self, list: Typed) -> Result<Id> {
        let DataType::List(item) = list.kind.clone() else { anyhow::bail!("unnest takes a list") };
        let id = self.add("unnest", Typed::new(list.expr, *item));
        let options = ExplodeOptions { empty_as_null: false, keep_nulls: false };
        self.change(|lazy| lazy.explode(by_name([id.clone()], true, false), options));
        Ok(id)
    }

    /// Computes the rows now. A plan that reads a frame twice runs it twice, and a sum of doubles or a choice among
    /// ties could come out differently the second time.
    pub fn settle(&mut self) -> Result<()> {
        self.lazy = self.lazy.clone().collect_with_engine(Engine::Streaming)?.unwrap_single().lazy();
        Ok(())
    }
}

pub fn sort_options(keys: &[&Sort<Id>]) -> SortMultipleOptions {
    SortMultipleOptions {
        descending: keys.iter().map(|key| key.descending).collect(),
        nulls_last: keys.iter().map(|key| !key.nulls_first).collect(),
        maintain_order: true,
        ..SortMultipleOptions::default()
    }
}
