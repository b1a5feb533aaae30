//! The guard between a user's SQL and Polars.
//!
//! Polars SQL gives wrong answers without a word for many ordinary queries: outer joins on inequalities, constants in
//! aggregates, running windows, `IS NOT TRUE`, differences of counts. So it is never handed a whole query. Each
//! clause is rewritten here into frame operations whose meaning is plain, Polars SQL translates the functions that it
//! gets right, and what is left is refused. `tests/python/sql_cases.sql` holds every construct to DuckDB's answer.

mod aggregate;
mod calls;
mod cast;
mod frame;
mod from;
mod functions;
mod numbers;
mod scope;
mod select;
mod stage;
mod subquery;
mod syntax;
mod term;
mod text;
mod time;
mod typed;
mod window;

use std::fmt::Display;

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use polars::prelude::{DataType, JoinType, LazyFrame, col};
use sqlparser::ast::{
    Expr, LimitClause, OrderByExpr, OrderByKind, Query, SetExpr, SetOperator, SetQuantifier, TableAlias, Values,
};

use self::frame::{Frame, fresh};
use self::scope::{Named, Scope};
use self::stage::Stage;
use self::syntax::Resolver;
use self::term::{Id, Sort};
pub use self::time::parse_time;
pub use self::typed::{TIME, from_polars};
use self::typed::{Typed, unify};
use super::{Catalog, USE_DUCKDB};
use crate::table::Time;

/// Differs between two builds from the same inputs.
const LOAD_TIME: &str = "ingested_at";

fn unsupported(what: impl Display) -> anyhow::Error {
    anyhow!("{what} is not supported here. {USE_DUCKDB}")
}

/// The plan of a query, with its columns under their names.
pub fn plan(query: &Query, catalog: &Catalog, is_reproducible: bool) -> Result<LazyFrame> {
    let planner = Planner { catalog, is_reproducible, now: chrono::Utc::now(), named: Vec::new() };
    let mut relation = planner.query(query, None)?;
    if is_reproducible && !relation.is_sorted {
        relation.frame.sort(&relation.columns.iter().map(|column| Sort::ascending(column.id.clone())).collect_vec());
    }
    let columns = relation.columns.iter().zip(relation.unique_names()).map(|(column, name)| {
        let is_untyped = relation.frame.column(&column.id).kind.is_null();
        if is_untyped { col(column.id.clone()).cast(DataType::Int64) } else { col(column.id.clone()) }.alias(name)
    });
    let columns = columns.collect_vec();
    Ok(relation.frame.lazy.select(columns))
}

#[derive(Clone)]
struct Planner<'a> {
    catalog: &'a Catalog<'a>,
    /// The same rows in any order, on any number of threads, must give the same bytes.
    is_reproducible: bool,
    now: Time,
    /// What `WITH` has defined.
    named: Vec<(String, Relation)>,
}

#[derive(Clone)]
struct Relation {
    frame: Frame,
    columns: Vec<Named>,
    /// See [`Stage::correlated`].
    correlated: Vec<Id>,
    /// False if running it twice could give other rows.
    is_settled: bool,
    /// In a model: the order of its rows depends on nothing but the inputs.
    is_sorted: bool,
}

impl Relation {
    fn new(frame: Frame, columns: Vec<Named>) -> Self {
        Self { frame, columns, correlated: Vec::new(), is_settled: true, is_sorted: false }
    }

    fn one_row() -> Result<Self> {
        Ok(Self::new(Frame::one_row()?, Vec::new()))
    }

    fn settled(mut self) -> Result<Self> {
        if !std::mem::replace(&mut self.is_settled, true) {
            self.frame.settle()?;
        }
        Ok(self)
    }

    /// A second `x` becomes `x_1`.
    fn unique_names(&self) -> Vec<String> {
        let mut names: Vec<String> = Vec::new();
        for Named { name, .. } in &self.columns {
            let mut tries = std::iter::once(name.clone()).chain((1_u32..).map(|number| format!("{name}_{number}")));
            names.extend(tries.find(|name| !names.iter().any(|taken| taken.eq_ignore_ascii_case(name))));
        }
        names
    }

    /// As an item of `FROM`, with new ids, so that it can be joined with itself.
    fn aliased(&self, own_name: Option<&str>, alias: Option<&TableAlias>) -> Result<Self> {
        let table = alias.map(|alias| alias.name.value.as_str()).or(own_name).map(str::to_owned);
        let mut names = self.unique_names();
        for (at, column) in alias.iter().flat_map(|alias| &alias.columns).enumerate() {
            *names.get_mut(at).context("an alias names more columns than there are")? = column.name.value.clone();
        }
        let columns =
            names.iter().map(|name| Named { table: table.clone(), ..Named::new(name, fresh(name)) }).collect_vec();
        let ids = self.columns.iter().zip(&columns).map(|(old, new)| (old.id.clone(), new.id.clone())).collect_vec();
        Ok(Self { is_sorted: self.is_sorted, ..Self::new(self.frame.renamed(&ids), columns) })
    }
}

/// `ORDER BY`, `LIMIT` and `OFFSET`.
#[derive(Default)]
struct Ending<'a> {
    order: &'a [OrderByExpr],
    limit: Option<u32>,
    offset: u32,
}

impl<'a> Ending<'a> {
    fn of(query: &'a Query) -> Result<Self> {
        let (limit, offset) = match &query.limit_clause {
            None => (None, None),
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(other) => return Err(unsupported(other.to_string().trim())),
        };
        let rows = |rows: &Expr| -> Result<u32> {
            let rows: u64 = rows.to_string().parse().ok().context("LIMIT and OFFSET take a whole number of rows")?;
            Ok(rows.try_into().unwrap_or(u32::MAX))
        };
        let limit = match &query.fetch {
            Some(fetch) if fetch.with_ties || fetch.percent => return Err(unsupported(fetch)),
            Some(fetch) => Some(fetch.quantity.as_ref().map_or(Ok(1), rows)?),
            None => limit.map(rows).transpose()?,
        };
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            None => &[],
            Some(OrderByKind::Expressions(keys)) => keys.as_slice(),
            Some(OrderByKind::All(_)) => return Err(unsupported("ORDER BY ALL")),
        };
        Ok(Self { order, limit, offset: offset.map_or(Ok(0), rows)? })
    }

    fn cuts(&self) -> bool {
        self.limit.is_some() || self.offset > 0
    }
}

impl Planner<'_> {
    fn query(&self, query: &Query, outer: Option<&Stage>) -> Result<Relation> {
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

    fn table(&self, name: &str) -> Result<Relation> {
        if let Some((_, relation)) = self.named.iter().rfind(|(own, _)| own.eq_ignore_ascii_case(name)) {
            return Ok(relation.clone());
        }
        let others = self.named.iter().map(|(name, _)| name.as_str()).collect_vec();
        let mut lazy = self.catalog.scan(name, &others)?;
        let fields = lazy.collect_schema()?.iter().map(|(name, kind)| (name.clone(), kind.clone())).collect_vec();
        let shown = fields.iter().filter(|(name, _)| !(self.is_reproducible && name == LOAD_TIME));
        let columns = shown.map(|(name, _)| Named::new(name, name.clone())).collect();
        Ok(Relation { is_sorted: self.catalog.is_ordered(name), ..Relation::new(Frame { lazy, fields }, columns) })
    }

    fn values(&self, values: &Values) -> Result<Relation> {
        let mut rows = Vec::new();
        for row in &values.rows {
            let mut stage = Stage::new(self, Frame::one_row()?, &[]);
            let cells = stage.lower_all(&Resolver::new(&Scope::default(), &[], &[]).terms(&row.content)?)?;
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
