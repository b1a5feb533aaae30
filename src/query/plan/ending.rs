//! The clauses that end a query.

use anyhow::{Context, Result};
use sqlparser::ast::{Expr, LimitClause, OrderByExpr, OrderByKind, Query};

use super::refusal::unsupported;

/// `ORDER BY`, `LIMIT` and `OFFSET`.
#[derive(Default)]
pub struct Ending<'a> {
    pub order: &'a [OrderByExpr],
    pub limit: Option<u32>,
    pub offset: u32,
}

impl<'a> Ending<'a> {
    pub fn of(query: &'a Query) -> Result<Self> {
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

    pub fn cuts(&self) -> bool {
        self.limit.is_some() || self.offset > 0
    }
}
