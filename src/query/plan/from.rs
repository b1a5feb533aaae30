//! `FROM`: tables and joins.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use polars::prelude::{JoinType, coalesce};
use sqlparser::ast::{Expr, JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins};

use super::frame::{Frame, Nulls};
use super::planner::Planner;
use super::refusal::unsupported;
use super::relation::Relation;
use super::scope::{Named, Scope, position};
use super::stage::Stage;
use super::syntax::Resolver;
use super::term::{Id, Term};
use super::typed::{Typed, unify};

impl Planner<'_> {
    /// The items between commas, not joined yet: `WHERE` says how.
    pub fn from(&self, items: &[TableWithJoins]) -> Result<Vec<Relation>> {
        let mut relations: Vec<Relation> = Vec::new();
        for item in items {
            // UNNEST reads the columns of the item before it.
            let before = if matches!(item.relation, TableFactor::UNNEST { .. }) { relations.pop() } else { None };
            relations.push(self.joined(item, before)?);
        }
        Ok(relations)
    }

    fn joined(&self, item: &TableWithJoins, before: Option<Relation>) -> Result<Relation> {
        let mut left = self.factor(&item.relation, before)?;
        for join in &item.joins {
            let (how, constraint) = match &join.join_operator {
                JoinOperator::CrossJoin(_) if matches!(join.relation, TableFactor::UNNEST { .. }) => {
                    left = self.factor(&join.relation, Some(left))?;
                    continue;
                }
                JoinOperator::CrossJoin(on) => (JoinType::Cross, on),
                JoinOperator::Join(on) | JoinOperator::Inner(on) => (JoinType::Inner, on),
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinType::Left, on),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinType::Right, on),
                JoinOperator::FullOuter(on) => (JoinType::Full, on),
                JoinOperator::Semi(on) | JoinOperator::LeftSemi(on) => (JoinType::Semi, on),
                JoinOperator::Anti(on) | JoinOperator::LeftAnti(on) => (JoinType::Anti, on),
                _ => return Err(unsupported(join.to_string().trim())),
            };
            left = self.join_relations(left, self.factor(&join.relation, None)?, how, constraint)?;
        }
        Ok(left)
    }

    fn factor(&self, factor: &TableFactor, before: Option<Relation>) -> Result<Relation> {
        match factor {
            TableFactor::Table { name, alias, args: None, version: None, sample: None, .. } => {
                let part = name.0.iter().exactly_one().ok().and_then(|part| part.as_ident());
                let name = part.map_or_else(|| name.to_string(), |part| part.value.clone());
                // The parser takes this word for an alias, and would then make an ordinary join.
                if alias.as_ref().is_some_and(|alias| alias.name.value.eq_ignore_ascii_case("positional")) {
                    return Err(unsupported("POSITIONAL JOIN"));
                }
                self.table(&name)?.aliased(Some(&name), alias.as_ref())
            }
            TableFactor::Table { name, args: Some(_), .. } => {
                bail!("a query reads only the lake's tables, and {name}(…) is not one")
            }
            TableFactor::Derived { lateral: false, subquery, alias, sample: None } => {
                self.query(subquery, None)?.settled()?.aliased(None, alias.as_ref())
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => self.joined(table_with_joins, None),
            TableFactor::UNNEST { alias, array_exprs, with_offset: false, with_ordinality: false, .. }
                if array_exprs.len() == 1 =>
            {
                self.unnest(before.map_or_else(Relation::one_row, Ok)?, &array_exprs[0], alias.as_ref())
            }
            _ => Err(unsupported(factor)),
        }
    }

    fn unnest(&self, before: Relation, list: &Expr, alias: Option<&TableAlias>) -> Result<Relation> {
        let mut scope = Scope { columns: before.columns, ..Scope::default() };
        let mut stage = Stage::new(self, before.frame, &scope.columns);
        let list = stage.lower(&Resolver::new(&scope, &[]).term(list)?)?;
        let mut frame = stage.frame;
        let name =
            alias.map_or("unnest", |alias| &alias.columns.first().map_or(&alias.name, |column| &column.name).value);
        let table = alias.map(|alias| alias.name.value.clone());
        scope.columns.push(Named { table, ..Named::new(name, frame.unnest(list)?) });
        Ok(Relation::new(frame, scope.columns))
    }

    fn join_relations(&self, left: Relation, right: Relation, how: JoinType, on: &JoinConstraint) -> Result<Relation> {
        let mut scope = Scope { columns: [&*left.columns, &*right.columns].concat(), ..Scope::default() };
        let shared = shared_columns(&left.columns, &right.columns, on)?;
        let equal = |&(own, theirs): &(usize, usize)| {
            Term::call("=", [own, theirs].map(|at| Term::Column(scope.columns[at].id.clone())))
        };
        let conditions = match on {
            JoinConstraint::On(condition) => vec![Resolver::new(&scope, &[]).term(condition)?],
            _ => shared.iter().map(equal).collect(),
        };
        ensure!(!conditions.is_empty() || how == JoinType::Cross, "a JOIN needs ON or USING; else write CROSS JOIN");
        let conditions = conditions.iter().flat_map(Term::conjuncts).collect_vec();
        let how = if how == JoinType::Cross { JoinType::Inner } else { how };
        let mut frame = self.join(&left.frame, &right.frame, how.clone(), &conditions, &scope.columns)?;
        if matches!(how, JoinType::Semi | JoinType::Anti) {
            return Ok(Relation::new(frame, left.columns));
        }
        for &(_, theirs) in &shared {
            scope.columns[theirs].needs_table = true;
        }
        if matches!(how, JoinType::Right | JoinType::Full) {
            for &(own, theirs) in shared.iter().sorted() {
                let sides = unify(&[own, theirs].map(|at| frame.column(&scope.columns[at].id)))?;
                let either = Typed::new(coalesce(&[sides[0].expr(), sides[1].expr()]), sides[0].kind.clone());
                let column = scope.columns[own].clone();
                scope.columns[own] = Named::new(&column.name, frame.add(&column.name, either));
                scope.columns.push(Named { needs_table: true, ..column });
            }
        }
        Ok(Relation::new(frame, scope.columns))
    }

    /// Polars joins on the equalities. Any other condition filters the matches, and the rows that this leaves
    /// without a match are found again by the values that the conditions read.
    pub fn join(&self, left: &Frame, right: &Frame, how: JoinType, on: &[&Term], visible: &[Named]) -> Result<Frame> {
        let (mut keys, mut others) = (Vec::new(), Vec::new());
        let (mut own_stage, mut their_stage) =
            (Stage::new(self, left.clone(), &[]), Stage::new(self, right.clone(), &[]));
        for &condition in on {
            match key_sides(condition, left, right) {
                Some((own, theirs)) => {
                    let sides = unify(&[own_stage.lower(own)?, their_stage.lower(theirs)?])?;
                    keys.push((sides[0].clone(), sides[1].clone()));
                }
                None => others.push(condition),
            }
        }
        if others.is_empty() {
            return Ok(own_stage.frame.join(&their_stage.frame, keys, how, Nulls::NeverMatch));
        }
        let pairs = own_stage.frame.join(&their_stage.frame, keys, JoinType::Inner, Nulls::NeverMatch);
        let mut stage = Stage::new(self, pairs, visible);
        stage.filter(&others)?;
        let matches = stage.frame.only(&[left.ids(), right.ids()].concat());
        let reads = |id: &Id| on.iter().any(|term| term.has_subquery() || term.columns().contains(id));
        let rows_of = |side: &Frame, how| {
            let mut read = side.ids().into_iter().filter(reads).collect_vec();
            if read.is_empty() {
                read.extend(side.ids().into_iter().take(1));
            }
            side.join_on_shared(&matches.only(&read), &read, how)
        };
        let unmatched = match how {
            JoinType::Semi | JoinType::Anti => return Ok(rows_of(left, how)),
            JoinType::Left => vec![left],
            JoinType::Right => vec![right],
            JoinType::Full => vec![left, right],
            _ => return Ok(matches),
        };
        let mut all = matches.clone();
        all.append(unmatched.into_iter().map(|side| rows_of(side, JoinType::Anti)).collect())?;
        Ok(all)
    }
}

/// The sides of an equality that has one frame's columns on each, the left frame's first.
pub fn key_sides<'a>(condition: &'a Term, left: &Frame, right: &Frame) -> Option<(&'a Term, &'a Term)> {
    let Term::Call(name, sides) = condition else { return None };
    let ("=", [first, second], false) = (name.as_str(), sides.as_slice(), condition.has_subquery()) else {
        return None;
    };
    let is_of =
        |term: &Term, frame: &Frame| term.columns().count() > 0 && term.columns().all(|id| frame.find(id).is_some());
    [(first, second), (second, first)].into_iter().find(|(own, theirs)| is_of(own, left) && is_of(theirs, right))
}

/// Where the columns of `USING` or `NATURAL` are, among the columns of both sides.
fn shared_columns(left: &[Named], right: &[Named], on: &JoinConstraint) -> Result<Vec<(usize, usize)>> {
    let names = match on {
        JoinConstraint::Using(names) => {
            names.iter().map(|name| name.to_string().trim_matches('"').to_owned()).collect()
        }
        JoinConstraint::Natural => {
            let is_shared =
                |column: &&Named| column.is_in(None) && !matches!(position(left, None, &column.name), Ok(None));
            right.iter().filter(is_shared).map(|column| column.name.clone()).collect()
        }
        _ => Vec::new(),
    };
    let find =
        |side, name: &str| position(side, None, name)?.with_context(|| format!("USING needs {name} on both sides"));
    names.iter().map(|name| Ok((find(left, name)?, left.len() + find(right, name)?))).collect()
}
