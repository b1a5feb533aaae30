//! One `SELECT`, clause by clause in the order that SQL defines.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use polars::prelude::{DataType, JoinType};
use sqlparser::ast::{
    self, Distinct, ExcludeSelectItem, Expr, GroupByExpr, Select, SelectItem, SelectItemQualifiedWildcardKind,
    WildcardAdditionalOptions,
};

use super::ending::Ending;
use super::frame::Frame;
use super::from::key_sides;
use super::planner::Planner;
use super::refusal::unsupported;
use super::relation::Relation;
use super::scope::{Named, Scope};
use super::stage::Stage;
use super::syntax::{Resolver, sort};
use super::term::{Aggregate, Id, Sort, Term};
use super::typed::{Typed, int};

type Items = Vec<(String, Term)>;

/// The clauses after `FROM`, with their names resolved.
#[derive(Default)]
struct Clauses {
    items: Items,
    filter: Option<Term>,
    groups: Vec<Term>,
    having: Option<Term>,
    qualify: Option<Term>,
    distinct_on: Vec<Term>,
    order: Vec<Sort<Term>>,
}

impl Clauses {
    fn terms(&self) -> impl Iterator<Item = &Term> {
        let outputs = self.items.iter().map(|(_, term)| term).chain(self.order.iter().map(|key| &key.by));
        outputs
            .chain(&self.filter)
            .chain(&self.groups)
            .chain(&self.having)
            .chain(&self.qualify)
            .chain(&self.distinct_on)
    }

    fn aggregates(&self) -> Vec<&Aggregate> {
        let mut calls: Vec<&Aggregate> = Vec::new();
        for term in self.terms().flat_map(Term::walk) {
            if let Term::Aggregate(call) = term
                && !calls.contains(&call.as_ref())
            {
                calls.push(call);
            }
        }
        calls
    }
}

impl Planner<'_> {
    pub fn select(&self, select: &Select, ending: &Ending, outer: Option<&Stage>) -> Result<Relation> {
        refuse_other_clauses(select)?;
        let relations = self.from(&select.from)?;
        let columns = relations.iter().flat_map(|relation| relation.columns.clone()).collect();
        let scope = Scope { columns, outer: outer.map_or(&[], |outer| outer.visible), ..Scope::default() };
        let clauses = Resolver::new(&scope, &select.named_window).clauses(select, ending)?;

        let is_sorted = matches!(relations.as_slice(), [only] if only.is_sorted);
        let only_table = relations.iter().exactly_one().ok().and_then(|only| only.row_by_row_from.clone());
        let mut frames = relations.into_iter().map(|relation| relation.frame).collect_vec();
        let outer_values = outer.map(|outer| outer_values(outer, &clauses)).transpose()?.flatten();
        frames.extend(outer_values.clone());
        let conditions = clauses.filter.iter().flat_map(Term::conjuncts).collect_vec();
        let mut stage = Stage::new(self, self.product(frames, &conditions)?, &scope.columns);
        stage.correlated = outer_values.as_ref().map(Frame::ids).unwrap_or_default();
        stage.filter(&conditions)?;
        if self.is_reproducible && is_sorted && outer_values.is_none() {
            stage.break_ties_by_place()?;
        } else if self.is_reproducible {
            let is_read = |id: &Id| clauses.terms().any(|term| term.has_subquery() || term.columns().contains(id));
            stage.tie_breakers = stage.frame.ids().into_iter().filter(is_read).collect();
        }

        let aggregates = clauses.aggregates();
        let is_grouped = !clauses.groups.is_empty() || !aggregates.is_empty() || clauses.having.is_some();
        if is_grouped {
            stage.group(&clauses.groups, &aggregates, outer_values.as_ref())?;
            stage.let_aliases_hide_columns(&clauses.items)?;
            stage.filter(clauses.having.as_ref().as_slice())?;
        }
        let keeps_order = !is_grouped && outer_values.is_none() && !clauses.terms().any(Term::has_window);
        let is_row_by_row = keeps_order
            && select.distinct.is_none()
            && ending.order.is_empty()
            && !ending.cuts()
            && !clauses.terms().any(Term::has_subquery);
        let finished = stage.finish(&clauses, ending, is_sorted && keeps_order)?;
        Ok(Relation { row_by_row_from: only_table.filter(|_| is_row_by_row), ..finished })
    }

    /// `ORDER BY` and `LIMIT` after anything but a `SELECT`.
    pub fn ended(&self, relation: Relation, ending: &Ending) -> Result<Relation> {
        let scope = Scope { columns: relation.columns, ..Scope::default() };
        let items = scope.columns.iter().map(|column| (column.name.clone(), Term::Column(column.id.clone()))).collect();
        let order = Resolver::new(&scope, &[]).output_order(ending, &items)?;
        let stage = Stage::new(self, relation.frame, &scope.columns);
        let ended = stage.finish(&Clauses { items, order, ..Clauses::default() }, ending, relation.is_sorted)?;
        Ok(Relation { is_settled: ended.is_settled && relation.is_settled, ..ended })
    }

    /// Every combination of the frames' rows, less those that an equality in `conditions` rules out.
    fn product(&self, mut frames: Vec<Frame>, conditions: &[&Term]) -> Result<Frame> {
        let mut product = if frames.is_empty() { Frame::one_row()? } else { frames.remove(0) };
        while !frames.is_empty() {
            let keys = |next: &Frame| {
                conditions
                    .iter()
                    .copied()
                    .filter(|condition| key_sides(condition, &product, next).is_some())
                    .collect_vec()
            };
            let next = frames.remove(frames.iter().position(|next| !keys(next).is_empty()).unwrap_or(0));
            product = self.join(&product, &next, JoinType::Inner, &keys(&next), &[])?;
        }
        Ok(product)
    }
}

/// The distinct values of the outer query's columns that a subquery uses, if it uses any.
fn outer_values(outer: &Stage, clauses: &Clauses) -> Result<Option<Frame>> {
    let is_used = |id: &&Id| clauses.terms().any(|term| term.columns().contains(id));
    let used = outer.visible.iter().map(|column| &column.id).filter(is_used).cloned().collect_vec();
    if used.is_empty() {
        return Ok(None);
    }
    ensure!(used.iter().all(|id| outer.frame.find(id).is_some()), "a subquery uses a column that is not in GROUP BY");
    let mut values = outer.frame.only(&used);
    values.distinct(&used);
    Ok(Some(values))
}

fn refuse_other_clauses(select: &Select) -> Result<()> {
    ensure!(select.into.is_none(), "a query cannot write a table: save it as models/NAME.sql");
    ensure!(select.top.is_none(), "write LIMIT in place of TOP");
    let has_other = select.exclude.is_some()
        || select.prewhere.is_some()
        || select.value_table_mode.is_some()
        || !(select.lateral_views.is_empty() && select.connect_by.is_empty() && select.cluster_by.is_empty())
        || !(select.distribute_by.is_empty() && select.sort_by.is_empty());
    if has_other { Err(unsupported(select)) } else { Ok(()) }
}

impl Stage<'_> {
    /// So that `first` and `lag` over an ordered subquery follow its order, as they do outside a model.
    fn break_ties_by_place(&mut self) -> Result<()> {
        let place = self.frame.row_number(&[])?;
        let place = self.frame.hold(Typed::new(place, DataType::Int64));
        self.tie_breakers = vec![place.clone()];
        self.place = Some(place);
        Ok(())
    }

    /// After grouping, `x` in `SELECT sum(x) AS x … HAVING x > 1` can only mean the sum.
    fn let_aliases_hide_columns(&mut self, items: &Items) -> Result<()> {
        for (name, term) in items.iter().filter(|(_, term)| term.has_aggregate() && !term.has_window()) {
            for column in self.visible.iter().filter(|column| column.name.eq_ignore_ascii_case(name)) {
                if self.frame.find(&column.id).is_none() {
                    let id = self.hold(term)?;
                    self.computed.push((Term::Column(column.id.clone()), id));
                }
            }
        }
        Ok(())
    }

    fn finish(mut self, clauses: &Clauses, ending: &Ending, is_sorted: bool) -> Result<Relation> {
        let mut columns = Vec::new();
        for (name, term) in &clauses.items {
            let value = self.lower(term)?;
            columns.push(Named::new(name, self.frame.add(name, value)));
        }
        let outputs = columns.iter().map(|column| column.id.clone()).collect_vec();
        let mut order = self.sort_keys(&clauses.order)?;
        let distinct_on = self.keys(&clauses.distinct_on)?;
        self.filter(clauses.qualify.as_ref().as_slice())?;

        let is_distinct = !clauses.distinct_on.is_empty();
        // Dropping duplicates first makes the sort small, and is the same when they tie in it.
        let picks_rows = is_distinct
            && !(clauses.items.iter().map(|(_, term)| term).chain(clauses.order.iter().map(|key| &key.by)))
                .all(|term| clauses.distinct_on.contains(term));
        if is_distinct && !picks_rows {
            self.frame.distinct(&distinct_on);
        }
        if self.planner.is_reproducible && (!order.is_empty() || !is_sorted && (picks_rows || ending.cuts())) {
            order.extend(outputs.iter().cloned().map(Sort::ascending));
        }
        self.frame.sort(&order);
        if picks_rows {
            self.frame.distinct(&distinct_on);
        }
        self.limit(ending)?;
        let frame = self.frame.only(&[outputs, self.correlated.clone()].concat());
        let is_settled = !(picks_rows || ending.cuts() || clauses.terms().any(Term::has_window));
        Ok(Relation {
            row_by_row_from: None,
            frame,
            columns,
            correlated: self.correlated,
            is_settled,
            is_sorted: is_sorted || !order.is_empty(),
        })
    }

    fn limit(&mut self, ending: &Ending) -> Result<()> {
        if !ending.cuts() {
            return Ok(());
        }
        let limit = ending.limit.unwrap_or(u32::MAX);
        if self.correlated.is_empty() {
            self.frame.change(|lazy| lazy.slice(ending.offset.into(), limit));
        } else {
            let place = self.frame.row_number(&self.correlated)? - int(ending.offset.into());
            self.frame.filter(place.clone().gt(0).and(place.lt_eq(int(limit.into()))));
        }
        Ok(())
    }
}

impl Resolver<'_> {
    fn clauses(&self, select: &Select, ending: &Ending) -> Result<Clauses> {
        let items = self.items(&select.projection)?;
        let terms = || items.iter().map(|(_, term)| term.clone());
        let optional = |clause: &Option<Expr>| clause.as_ref().map(|expr| self.term(expr)).transpose();
        let groups: Vec<Term> = match &select.group_by {
            GroupByExpr::All(with) if with.is_empty() => {
                terms().filter(|term| !term.has_aggregate() && term.columns().count() > 0).collect()
            }
            GroupByExpr::Expressions(keys, with) if with.is_empty() => {
                keys.iter().map(|key| numbered(key, &items).unwrap_or_else(|| self.term(key))).try_collect()?
            }
            other => return Err(unsupported(other)),
        };
        let distinct_on = match &select.distinct {
            None | Some(Distinct::All) => Vec::new(),
            Some(Distinct::Distinct) => terms().collect(),
            Some(Distinct::On(keys)) => keys.iter().map(|key| self.output(key, &items)).try_collect()?,
        };
        let (filter, having) = (optional(&select.selection)?, optional(&select.having)?);
        let is_early = filter.iter().chain(&groups).chain(&having).any(Term::has_window);
        ensure!(!is_early, "window functions come after WHERE, GROUP BY and HAVING: filter on them with QUALIFY");
        let (qualify, order) = (optional(&select.qualify)?, self.output_order(ending, &items)?);
        Ok(Clauses { items, filter, groups, having, qualify, distinct_on, order })
    }

    fn items(&self, projection: &[SelectItem]) -> Result<Items> {
        if projection.is_empty() {
            return self.star(None, &WildcardAdditionalOptions::default());
        }
        let mut items = Vec::new();
        for item in projection {
            match item {
                SelectItem::UnnamedExpr(expr) => items.push((self.heading(expr), self.term(expr)?)),
                SelectItem::ExprWithAlias { expr, alias } => {
                    items.push((alias.value.clone(), self.term(expr)?));
                    self.scope.aliases.borrow_mut().extend(items.last().cloned());
                }
                SelectItem::Wildcard(options) => items.extend(self.star(None, options)?),
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
                    items.extend(self.star(Some(table.to_string().trim_matches('"')), options)?);
                }
                _ => return Err(unsupported(item)),
            }
        }
        ensure!(!items.is_empty(), "the SELECT leaves no column");
        Ok(items)
    }

    /// A column's name as its table spells it, or else the expression as it was written.
    fn heading(&self, expr: &Expr) -> String {
        if matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Nested(_))
            && let Ok(Term::Column(id)) = self.term(expr)
            && let Some(column) = self.scope.columns.iter().find(|column| column.id == id)
        {
            return column.name.clone();
        }
        expr.to_string()
    }

    fn star(&self, table: Option<&str>, options: &WildcardAdditionalOptions) -> Result<Items> {
        if options.opt_ilike.is_some() || options.opt_rename.is_some() || options.opt_alias.is_some() {
            return Err(unsupported(format!("*{options}")));
        }
        let columns = self.scope.columns.iter().filter(|column| column.is_in(table));
        let mut items = columns.map(|column| (column.name.clone(), Term::Column(column.id.clone()))).collect_vec();
        ensure!(!self.scope.columns.is_empty(), "* needs a FROM");
        ensure!(!items.is_empty(), self.scope.unknown(table, "*"));
        let mut left_out = match &options.opt_exclude {
            None => Vec::new(),
            Some(ExcludeSelectItem::Single(name)) => vec![name.to_string()],
            Some(ExcludeSelectItem::Multiple(names)) => names.iter().map(ToString::to_string).collect(),
        };
        if let Some(except) = &options.opt_except {
            left_out.extend(except.additional_elements.iter().chain([&except.first_element]).map(ToString::to_string));
        }
        for name in left_out.iter().map(|name| name.trim_matches('"')) {
            let removed = items.extract_if(.., |(own, _)| own.eq_ignore_ascii_case(name)).count();
            ensure!(removed > 0, self.scope.unknown(table, name));
        }
        for new in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            let name = &new.column_name.value;
            let item = items.iter_mut().find(|(own, _)| own.eq_ignore_ascii_case(name));
            item.ok_or_else(|| self.scope.unknown(table, name))?.1 = self.term(&new.expr)?;
        }
        Ok(items)
    }

    /// In `ORDER BY` and `DISTINCT ON`, a bare name means a column of the result first.
    fn output(&self, expr: &Expr, items: &Items) -> Result<Term> {
        if let Some(item) = numbered(expr, items) {
            return item;
        }
        if let Expr::Identifier(name) = expr {
            if let Some(term) = self.scope.alias(&name.value) {
                return Ok(term);
            }
            if let Some((_, term)) = items.iter().find(|(own, _)| own.eq_ignore_ascii_case(&name.value)) {
                return Ok(term.clone());
            }
        }
        self.term(expr)
    }

    fn output_order(&self, ending: &Ending, items: &Items) -> Result<Vec<Sort<Term>>> {
        match ending.order {
            [key] if key.expr.to_string().eq_ignore_ascii_case("all") => {
                Ok(items.iter().map(|(_, term)| sort(key, term.clone())).collect())
            }
            keys => keys.iter().map(|key| Ok(sort(key, self.output(&key.expr, items)?))).collect(),
        }
    }
}

/// The item that `GROUP BY 2` or `ORDER BY 2` means.
fn numbered(expr: &Expr, items: &Items) -> Option<Result<Term>> {
    let Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(number, _), .. }) = expr else { return None };
    let item = number.parse::<usize>().ok().and_then(|number| items.get(number.checked_sub(1)?));
    Some(item.map(|(_, term)| term.clone()).with_context(|| format!("the SELECT has no column number {number}")))
}
