//! A whole query: `WITH`, set operations, `VALUES` and tables.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use polars::prelude::{DataType, JoinType, LazyFrame, col};
use sqlparser::ast::{Query, SetExpr, SetOperator, SetQuantifier, Values};

use super::ending::Ending;
use super::frame::{Frame, fresh};
use super::planner::Planner;
use super::refusal::unsupported;
use super::relation::Relation;
use super::scope::{LOAD_TIME, Named, Scope};
use super::stage::Stage;
use super::syntax::Resolver;
use super::term::Sort;
use super::typed::{Typed, unify};
use crate::query::catalog::Catalog;
use crate::table::Time;

pub struct Plan {
    /// With its columns under their names.
    pub rows: LazyFrame,
    /// The table, if the query can be run on its pieces one after another.
    pub row_by_row_from: Option<String>,
}

pub fn plan(query: &Query, catalog: &Catalog, is_reproducible: bool, now: Time) -> Result<Plan> {
    let planner = Planner { catalog, is_reproducible, now, named: Vec::new() };
    let mut relation = planner.query(query, None)?;
    if is_reproducible && !relation.is_sorted {
        relation.frame.sort(&relation.columns.iter().map(|column| Sort::ascending(column.id.clone())).collect_vec());
    }
    let columns = relation.columns.iter().zip(relation.unique_names()).map(|(column, name)| {
        let is_untyped = relation.frame.column(&column.id).kind.is_null();
        if is_untyped { col(column.id.clone()).cast(DataType::Int64) } else { col(column.id.clone()) }.alias(name)
    });
    let columns = columns.collect_vec();
    Ok(Plan { rows: relation.frame.lazy.select(columns), row_by_row_from: relation.row_by_row_from })
}

impl Planner<'_> {
    pub fn query(&self, query: &Query, outer: Option<&Stage>) -> Result<Relation> {
        let has_other = query.for_clause.is_some() || query.format_clause.is_some() || query.settings.is_some();
        if has_other || !query.pipe_operators.is_empty() {
            return Err(unsupported(query));
        }
        let mut planner = self.clone();
        if let Some(with) = &query.with {
            if with.recursive {
                return Err(unsupported("WITH RECURSIVE"));
            }
            for cte in &with.cte_tables {
                let relation = planner.query(&cte.query, None)?.settled()?.aliased(None, Some(&cte.alias))?;
                planner.named.push((cte.alias.name.value.clone(), relation));
            }
        }
        planner.body(&query.body, &Ending::of(query)?, outer)
    }

    fn body(&self, body: &SetExpr, ending: &Ending, outer: Option<&Stage>) -> Result<Relation> {
        let relation = match body {
            SetExpr::Select(select) => return self.select(select, ending, outer),
            SetExpr::Query(query) if ending.order.is_empty() && !ending.cuts() => return self.query(query, outer),
            SetExpr::Query(query) => self.query(query, None)?,
            SetExpr::Values(values) => self.values(values)?,
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let side = |side| self.body(side, &Ending::default(), None)?.settled();
                set_operation(side(left)?, *op, *set_quantifier, side(right)?)?
            }
            _ => bail!("only SELECT can be run: a query never changes a table"),
        };
        self.ended(relation, ending)
    }

    pub fn table(&self, name: &str) -> Result<Relation> {
        if let Some((_, relation)) = self.named.iter().rfind(|(own, _)| own.eq_ignore_ascii_case(name)) {
            return Ok(relation.clone());
        }
        let others = self.named.iter().map(|(name, _)| name.as_str()).collect_vec();
        let mut lazy = self.catalog.scan(name, &others)?;
        let fields = lazy.collect_schema()?.iter().map(|(name, kind)| (name.clone(), kind.clone())).collect_vec();
        let shown = fields.iter().filter(|(name, _)| !(self.is_reproducible && name == LOAD_TIME));
        let columns = shown.map(|(name, _)| Named::new(name, name.clone())).collect();
        let (is_sorted, row_by_row_from) = (self.catalog.is_ordered(name), Some(name.to_lowercase()));
        Ok(Relation { is_sorted, row_by_row_from, ..Relation::new(Frame { lazy, fields }, columns) })
    }

    fn values(&self, values: &Values) -> Result<Relation> {
        let mut rows = Vec::new();
        for row in &values.rows {
            let mut stage = Stage::new(self, Frame::one_row()?, &[]);
            let cells = stage.lower_all(&Resolver::new(&Scope::default(), &[]).terms(&row.content)?)?;
            rows.push((stage.frame, cells));
        }
        let names = (0..rows.first().map_or(0, |(_, cells)| cells.len())).map(|at| format!("col{at}")).collect_vec();
        let (mut frames, columns) = aligned(rows, &names)?;
        let mut frame = frames.remove(0);
        frame.append(frames)?;
        Ok(Relation::new(frame, columns))
    }
}

/// The frames with the given values as their only columns, under the same ids and of the same types.
fn aligned(mut parts: Vec<(Frame, Vec<Typed>)>, names: &[String]) -> Result<(Vec<Frame>, Vec<Named>)> {
    let is_even = !names.is_empty() && parts.iter().all(|(_, values)| values.len() == names.len());
    ensure!(is_even, "the parts of a UNION, INTERSECT, EXCEPT or VALUES need the same number of columns");
    let columns = names.iter().map(|name| Named::new(name, fresh(name))).collect_vec();
    for (at, column) in columns.iter().enumerate() {
        let values = unify(&parts.iter().map(|(_, values)| values[at].clone()).collect_vec());
        for ((frame, _), value) in parts.iter_mut().zip(values.with_context(|| format!("in column {}", column.name))?) {
            frame.add_as(column.id.clone(), value);
        }
    }
    let ids = columns.iter().map(|column| column.id.clone()).collect_vec();
    Ok((parts.iter().map(|(frame, _)| frame.only(&ids)).collect(), columns))
}

fn set_operation(left: Relation, op: SetOperator, quantifier: SetQuantifier, right: Relation) -> Result<Relation> {
    let keeps_duplicates = match quantifier {
        SetQuantifier::All if op == SetOperator::Union => true,
        SetQuantifier::None | SetQuantifier::Distinct => false,
        _ => return Err(unsupported(format!("{op} {quantifier}"))),
    };
    let names = left.columns.iter().map(|column| column.name.clone()).collect_vec();
    let sides = [left, right].map(|side| {
        let values = side.columns.iter().map(|column| side.frame.column(&column.id)).collect();
        (side.frame, values)
    });
    let (mut frames, columns) = aligned(sides.into(), &names)?;
    let mut frame = frames.remove(0);
    match op {
        SetOperator::Union => frame.append(frames)?,
        SetOperator::Intersect => frame = frame.join_on_shared(&frames[0], &frame.ids(), JoinType::Semi),
        _ => frame = frame.join_on_shared(&frames[0], &frame.ids(), JoinType::Anti),
    }
    if !keeps_duplicates {
        frame.distinct(&frame.ids());
    }
    Ok(Relation::new(frame, columns))
}
