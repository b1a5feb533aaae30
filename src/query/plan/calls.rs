//! Function calls to [`Term`]s: other names, functions defined in SQL, aggregates and windows.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use sqlparser::ast::{
    DuplicateTreatment, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments, Ident,
    NamedWindowDefinition, NamedWindowExpr, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType,
};

use super::syntax::Resolver;
use super::term::{Aggregate, Extent, Term, Window};
use super::{aggregate, unsupported};
use crate::query::parser;
use crate::table::Value;

/// The widest moving window: each of its rows is a shifted copy of the column.
const MAX_WINDOW_ROWS: i64 = 1000;

/// A function's name here, then its other names.
pub const SYNONYMS: &[(&str, &[&str])] = &[
    ("%", &["mod"]),
    ("arg_max", &["max_by", "argmax"]),
    ("arg_min", &["min_by", "argmin"]),
    ("array_agg", &["list"]),
    ("array_to_string", &["list_to_string"]),
    ("avg", &["mean"]),
    ("case", &["if"]),
    ("ceil", &["ceiling"]),
    ("coalesce", &["ifnull"]),
    ("count_if", &["countif"]),
    ("date_diff", &["datediff"]),
    ("date_part", &["datepart"]),
    ("date_trunc", &["datetrunc"]),
    ("ends_with", &["suffix"]),
    ("length", &["len", "char_length", "character_length", "array_length"]),
    ("list_contains", &["array_contains", "list_has", "array_has"]),
    ("list_extract", &["array_extract", "array_get"]),
    ("lower", &["lcase"]),
    ("now", &["current_timestamp"]),
    ("pow", &["power"]),
    ("quantile_cont", &["percentile_cont"]),
    ("quantile_disc", &["percentile_disc", "quantile"]),
    ("regexp_matches", &["regexp_like"]),
    ("starts_with", &["prefix"]),
    ("stddev", &["stddev_samp", "stdev"]),
    ("string_agg", &["group_concat", "listagg"]),
    ("string_to_array", &["string_split", "str_split", "split"]),
    ("strlen", &["octet_length"]),
    ("strpos", &["instr"]),
    ("substr", &["substring"]),
    ("upper", &["ucase"]),
    ("variance", &["var_samp", "var"]),
];

/// Name, number of arguments and definition.
pub const DEFINED: &[(&str, usize, &str)] = &[
    ("between", 3, "$1 >= $2 AND $1 <= $3"),
    ("nullif", 2, "CASE WHEN $1 = $2 THEN NULL ELSE $1 END"),
    ("round", 1, "round($1, 0)"),
    ("isnan", 1, "$1 = CAST('nan' AS DOUBLE)"),
    ("isinf", 1, "abs($1) = CAST('inf' AS DOUBLE)"),
    ("isfinite", 1, "abs($1) < CAST('inf' AS DOUBLE)"),
    ("log", 1, "log10($1)"),
    ("log", 2, "log10($2) / log10($1)"),
    ("sign", 1, "CASE WHEN $1 > 0 THEN 1 WHEN $1 < 0 THEN -1 WHEN $1 = 0 THEN 0 END"),
    ("left", 2, "substr($1, 1, CASE WHEN $2 < 0 THEN greatest(length($1) + $2, 0) ELSE $2 END)"),
    ("right", 2, "substr($1, CASE WHEN $2 < 0 THEN 1 - $2 WHEN $2 >= 0 THEN greatest(length($1) - $2, 0) + 1 END)"),
    ("substr", 2, "substr($1, $2, 4294967295)"),
    ("trim", 1, "trim($1, ' ')"),
    ("trim", 2, "ltrim(rtrim($1, $2), $2)"),
    ("ltrim", 1, "ltrim($1, ' ')"),
    ("rtrim", 1, "rtrim($1, ' ')"),
    ("regexp_matches", 3, "regexp_matches($1, '(?' || $3 || ')' || $2)"),
    ("regexp_full_match", 2, "regexp_matches($1, '^(?:' || $2 || ')$')"),
    ("regexp_extract", 2, "regexp_extract($1, $2, 0)"),
    ("regexp_replace", 3, "regexp_replace($1, $2, $3, '')"),
    ("date", 1, "CAST($1 AS DATE)"),
    ("current_date", 0, "CAST(now() AS DATE)"),
    ("today", 0, "CAST(now() AS DATE)"),
    ("epoch", 1, "date_part('epoch', $1)"),
    ("year", 1, "date_part('year', $1)"),
    ("month", 1, "date_part('month', $1)"),
    ("week", 1, "date_part('week', $1)"),
    ("day", 1, "date_part('day', $1)"),
    ("dayofweek", 1, "date_part('dow', $1)"),
    ("hour", 1, "date_part('hour', $1)"),
    ("minute", 1, "date_part('minute', $1)"),
    ("second", 1, "date_part('second', $1)"),
];

impl Resolver<'_> {
    /// A call of a function of one row.
    pub fn named(&self, name: &str, arguments: Vec<Term>) -> Result<Term> {
        match DEFINED.iter().find(|defined| (defined.0, defined.1) == (name, arguments.len())) {
            Some((.., sql)) => Resolver::new(self.scope, &[], &arguments).term(&parser(sql)?.parse_expr()?),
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
        if aggregate::NAMES.contains(&call.name.as_str()) {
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
