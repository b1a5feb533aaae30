//! Function calls to [`Term`]s: other names, functions defined in SQL, aggregates and windows.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use sqlparser::ast::{
    DuplicateTreatment, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments, Ident,
    NamedWindowDefinition, NamedWindowExpr, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType,
};

use super::names::{AGGREGATES, DEFINED, SYNONYMS};
use super::refusal::{refuse_unknown_function, unsupported};
use super::syntax::Resolver;
use super::term::{Aggregate, Extent, Term, Window};
use crate::query::dialect::parser;
use crate::table::Value;

/// The widest moving window: each of its rows is a shifted copy of the column.
const MAX_WINDOW_ROWS: i64 = 1000;

impl Resolver<'_> {
    /// A call of a function of one row.
    pub fn named(&self, name: &str, arguments: Vec<Term>) -> Result<Term> {
        match DEFINED.iter().find(|defined| (defined.0, defined.1) == (name, arguments.len())) {
            Some((.., sql)) => {
                let body = Resolver::of_definition(self.scope).term(&parser(sql)?.parse_expr()?)?;
                Ok(Term::Applied(Box::new(body), arguments))
            }
            None => Ok(Term::call(name, arguments)),
        }
    }

    pub fn function(&self, function: &Function) -> Result<Term> {
        let call = self.arguments_of(function)?;
        if let Some(over) = &function.over {
            let spec = match over {
                WindowType::WindowSpec(spec) => self.inherit(spec, self.windows)?,
                WindowType::NamedWindow(name) => self.named_window(name, self.windows)?,
            };
            let extent = self.extent(spec.window_frame.as_ref(), !spec.order_by.is_empty())?;
            let (partition, order) = (self.terms(&spec.partition_by)?, self.order(&spec.order_by)?);
            return Ok(Term::Window(Box::new(Window { function: call, partition, order, extent })));
        }
        if AGGREGATES.contains(&call.name.as_str()) {
            let is_nested = call.arguments.iter().any(|term| term.has_aggregate() || term.has_window());
            ensure!(!is_nested, "{function} aggregates an aggregate: compute the inner one in a subquery");
            return Ok(Term::Aggregate(Box::new(call)));
        }
        if call.is_distinct || call.filter.is_some() || !call.order.is_empty() {
            return Err(unsupported(function));
        }
        self.named(&call.name, call.arguments)
    }

    fn arguments_of(&self, function: &Function) -> Result<Aggregate> {
        let written = function.name.to_string().to_lowercase();
        refuse_unknown_function(&written)?;
        let name = SYNONYMS.iter().find(|(_, others)| others.contains(&&*written)).map_or(&*written, |(name, _)| name);
        let filter = function.filter.as_ref().map(|filter| self.term(filter)).transpose()?;
        let mut call =
            Aggregate { name: name.to_owned(), arguments: Vec::new(), is_distinct: false, filter, order: Vec::new() };
        let list = match (&function.args, &function.parameters, function.null_treatment) {
            (FunctionArguments::None, FunctionArguments::None, None) => return Ok(call),
            (FunctionArguments::List(list), FunctionArguments::None, None) => list,
            _ => return Err(unsupported(function)),
        };
        call.is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        for argument in &list.args {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => call.arguments.push(self.term(expr)?),
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "count" && !call.is_distinct => {}
                _ => return Err(unsupported(function)),
            }
        }
        for clause in &list.clauses {
            let FunctionArgumentClause::OrderBy(order) = clause else { return Err(unsupported(function)) };
            call.order = self.order(order)?;
        }
        match self.order(&function.within_group)?.as_slice() {
            [] => {}
            [key] if name.starts_with("quantile_") && !key.descending => call.arguments.insert(0, key.by.clone()),
            order if name == "string_agg" => call.order = order.to_vec(),
            _ => return Err(unsupported(function)),
        }
        Ok(call)
    }

    /// A window may build only on those before it, so this ends.
    fn named_window(&self, name: &Ident, among: &[NamedWindowDefinition]) -> Result<WindowSpec> {
        let found = among.iter().find_position(|window| window.0.value.eq_ignore_ascii_case(&name.value));
        match found.with_context(|| format!("there is no window called {name}"))? {
            (at, NamedWindowDefinition(_, NamedWindowExpr::WindowSpec(spec))) => self.inherit(spec, &among[..at]),
            (at, NamedWindowDefinition(_, NamedWindowExpr::NamedWindow(base))) => self.named_window(base, &among[..at]),
        }
    }

    fn inherit(&self, spec: &WindowSpec, among: &[NamedWindowDefinition]) -> Result<WindowSpec> {
        let Some(base) = &spec.window_name else { return Ok(spec.clone()) };
        let mut merged = self.named_window(base, among)?;
        merged.partition_by.extend_from_slice(&spec.partition_by);
        merged.order_by.extend_from_slice(&spec.order_by);
        merged.window_frame = spec.window_frame.clone().or(merged.window_frame);
        Ok(merged)
    }

    fn extent(&self, frame: Option<&WindowFrame>, is_ordered: bool) -> Result<Extent> {
        let through_ties = if is_ordered { Extent::ThroughTies } else { Extent::All };
        let Some(frame) = frame else { return Ok(through_ties) };
        let end = frame.end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow);
        let counts_rows = frame.units == WindowFrameUnits::Rows;
        match (&frame.start_bound, self.offset(&frame.start_bound), end, self.offset(end)) {
            (WindowFrameBound::Preceding(None), _, WindowFrameBound::Following(None), _) => Ok(Extent::All),
            (WindowFrameBound::Preceding(None), _, _, Some(0)) => {
                Ok(if counts_rows { Extent::ThroughThisRow } else { through_ties })
            }
            (_, Some(from), _, Some(to)) if counts_rows && (0..MAX_WINDOW_ROWS).contains(&to.saturating_sub(from)) => {
                Ok(Extent::Between(from, to))
            }
            (start, ..) => Err(unsupported(format!("{} BETWEEN {start} AND {end}", frame.units))),
        }
    }

    fn offset(&self, bound: &WindowFrameBound) -> Option<i64> {
        let (rows, sign) = match bound {
            WindowFrameBound::CurrentRow => return Some(0),
            WindowFrameBound::Preceding(rows) => (rows.as_ref()?, -1),
            WindowFrameBound::Following(rows) => (rows.as_ref()?, 1),
        };
        if let Ok(Term::Literal(Value::Int(rows))) = self.term(rows) { Some(rows * sign) } else { None }
    }
}
