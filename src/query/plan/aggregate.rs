//! Aggregate functions and `GROUP BY`.

use anyhow::{Result, ensure};
use itertools::Itertools;
use polars::prelude::{Column, DataType, Expr, Field, JoinType, QuantileMethod, RoundMode, Scalar, col, len, lit};

use super::frame::{Frame, fresh, sort_options};
use super::functions::condition;
use super::refusal::{unsupported, wrong_arguments};
use super::stage::Stage;
use super::term::{Aggregate, Id, Sort, Term};
use super::typed::{Typed, int, narrowed, per_pair, widened};
use crate::stats::Sample;
use crate::table::Value;

/// Keeps `rows × fraction` from landing just above a whole number, as 100 × 0.07 does.
const QUANTILE_SLACK: f64 = 1e-13;

impl Stage<'_> {
    /// Replaces the frame by a row per group. `outer_values` holds the values of the correlated columns.
    pub fn group(&mut self, keys: &[Term], calls: &[&Aggregate], outer_values: Option<&Frame>) -> Result<()> {
        let mut computed: Vec<(Term, Id)> = Vec::new();
        for key in keys {
            computed.push((key.clone(), self.hold(key)?));
        }
        let key_ids = self.correlated.iter().chain(computed.iter().map(|(_, id)| id)).cloned().collect_vec();
        let mut aggregates = vec![(fresh("rows"), Typed::new(len().cast(DataType::Int64), DataType::Int64))];
        for &call in calls {
            let read = call.arguments.iter().flat_map(Term::columns).collect_vec();
            let is_outer = !read.is_empty() && read.iter().all(|id| self.correlated.contains(id));
            ensure!(!is_outer, "{} reads only the outer query's columns: move it out of the subquery", call.name);
            let id = fresh(&call.name);
            aggregates.push((id.clone(), self.aggregate(call)?));
            computed.push((Term::Aggregate(Box::new(call.clone())), id));
        }
        self.frame = self.frame.summarise(&key_ids, aggregates);
        if keys.is_empty()
            && let Some(outer_values) = outer_values
        {
            // With no GROUP BY there is one row even where nothing matched.
            self.frame = outer_values.join_on_shared(&self.frame, &self.correlated, JoinType::Left);
            for (_, (_, id)) in calls.iter().zip(&mut computed).filter(|(call, _)| call.name == "count") {
                *id = self.frame.add("count", Typed::new(col(id.clone()).fill_null(int(0)), DataType::Int64));
            }
        }
        self.computed = computed;
        if self.planner.is_reproducible {
            self.tie_breakers = key_ids;
            self.place = None;
        }
        self.frame.settle()
    }

    /// The column that a call aggregates, null in the rows that its `FILTER` leaves out.
    pub fn aggregated_column(&mut self, call: &Aggregate) -> Result<Typed> {
        let mut value = call.arguments.first().map_or(Ok(Typed::literal(Value::Int(1))), |first| self.lower(first))?;
        if let Some(filter) = &call.filter {
            value = value.only_if(condition(&self.lower(filter)?)?);
        }
        Ok(self.frame.held(value))
    }

    pub fn aggregate(&mut self, call: &Aggregate) -> Result<Typed> {
        let name = call.name.as_str();
        if name == "count" && call.arguments.is_empty() && call.filter.is_none() {
            return Ok(Typed::new(len().cast(DataType::Int64), DataType::Int64));
        }
        if matches!(name, "first" | "last" | "any_value" | "arg_min" | "arg_max" | "array_agg" | "string_agg") {
            return self.in_order(call);
        }
        let mut value = self.aggregated_column(call)?;
        if call.is_distinct {
            value.expr = value.expr.unique();
        }
        let known = value.expr().count();
        let fraction = |fraction: &Term| match fraction {
            Term::Literal(Value::Float(fraction)) if (0.0..=1.0).contains(fraction) => Ok(*fraction),
            Term::Literal(Value::Int(fraction @ 0..=1)) => Ok(*fraction as f64),
            _ => Err(anyhow::anyhow!("{name} takes a fraction from 0 to 1, such as 0.99")),
        };
        Ok(match (name, call.arguments.as_slice()) {
            ("count", [] | [_]) => Typed::new(known.cast(DataType::Int64), DataType::Int64),
            ("min" | "bool_and", [_]) => Typed::new(value.expr.min(), value.kind),
            ("max" | "bool_or", [_]) => Typed::new(value.expr.max(), value.kind),
            ("sum" | "count_if", [_]) => self.sum(&value.number()?).only_if(known.gt(0)),
            ("avg", [_]) => in_own_type(&value, value.kind.is_temporal(), &|values| self.mean(values))?,
            ("median", [_]) => in_own_type(&value, value.kind.is_temporal(), &Expr::median)?,
            ("quantile_cont", [_, at]) => {
                let at = fraction(at)?;
                in_own_type(&value, value.kind.is_temporal(), &|values| {
                    values.quantile(lit(at), QuantileMethod::Linear)
                })?
            }
            ("quantile_disc", [_, at]) => {
                let at = (fraction(at)? - QUANTILE_SLACK).max(0.0);
                in_own_type(&value, true, &|values| values.quantile(lit(at), QuantileMethod::Equiprobable))?
            }
            ("variance" | "var_pop" | "stddev" | "stddev_pop", [_]) => {
                let variance = self.variance(value.to(&DataType::Float64)?.expr, u8::from(!name.ends_with("_pop")))?;
                Typed::new(if name.starts_with("stddev") { variance.sqrt() } else { variance }, DataType::Float64)
            }
            ("corr", [_, other]) if !call.is_distinct => self.correlation(&value, other)?,
            _ => return Err(wrong_arguments(name)),
        })
    }

    fn sum(&self, value: &Typed) -> Typed {
        let sum = match value.kind {
            DataType::Int64 => narrowed(widened(value.expr()).sum()),
            _ if self.planner.is_reproducible => whatever_the_order(value.expr(), |values| sample(values).sum()),
            _ => value.expr().sum(),
        };
        Typed::new(sum, value.kind.clone())
    }

    fn mean(&self, values: Expr) -> Expr {
        if self.planner.is_reproducible {
            whatever_the_order(values, |values| sample(values).mean())
        } else {
            values.mean()
        }
    }

    fn variance(&self, values: Expr, lost_degrees: u8) -> Result<Expr> {
        if !self.planner.is_reproducible {
            return Ok(values.var(lost_degrees));
        }
        let squares = whatever_the_order(values.clone(), |values| {
            let mean = sample(values).mean()?;
            values.iter().map(|value| (value - mean).powi(2)).collect::<Sample>().sum()
        });
        let degrees = values.count().cast(DataType::Float64) - lit(f64::from(lost_degrees));
        let [squares, count] = [squares, degrees.clone()].map(|part| Typed::new(part, DataType::Float64));
        Ok(per_pair(&squares, &count, |sum, count| sum / count)?.only_if(degrees.gt(0.0)).expr)
    }

    fn correlation(&mut self, value: &Typed, other: &Term) -> Result<Typed> {
        if self.planner.is_reproducible {
            return Err(unsupported("corr in a model"));
        }
        let other = self.lower(other)?.to(&DataType::Float64)?;
        let other = self.frame.held(other).expr;
        let has_pairs = value.expr().is_not_null().and(other.clone().is_not_null()).any(true);
        let correlation = polars::lazy::dsl::pearson_corr(value.to(&DataType::Float64)?.expr, other);
        Ok(Typed::new(correlation, DataType::Float64).only_if(has_pairs))
    }

    /// Aggregates whose result depends on the order of the rows.
    fn in_order(&mut self, call: &Aggregate) -> Result<Typed> {
        let name = call.name.as_str();
        let id = self.hold(call.arguments.first().ok_or_else(|| wrong_arguments(name))?)?;
        let mut order = self.sort_keys(&call.order)?;
        let mut wanted = call.filter.iter().cloned().collect_vec();
        let is_known = |term: &Term| Term::call("is null", [term.clone()]).negated_if(true);
        if !matches!(name, "first" | "last" | "array_agg") {
            wanted.push(is_known(&call.arguments[0]));
        }
        if let ("arg_min" | "arg_max", [_, by]) = (name, call.arguments.as_slice()) {
            order.insert(0, Sort { by: self.hold(by)?, descending: name == "arg_max", nulls_first: false });
            wanted.push(is_known(by));
        }
        if self.planner.is_reproducible {
            order.push(Sort::ascending(match &self.place {
                Some(place) if !call.is_distinct => place.clone(),
                _ => id.clone(),
            }));
        }
        let keep = wanted.into_iter().reduce(|left, right| Term::call("and", [left, right]));
        let keep =
            keep.map(|keep| self.hold(&Term::call("and", [keep, Term::Literal(Value::Bool(true))]))).transpose()?;
        let kept = |values: Expr| keep.iter().fold(values, |values, keep| values.filter(col(keep.clone())));
        let mut values = kept(col(id.clone()));
        if order.len() > 1 {
            // Polars cannot sort a filtered group by several keys, so they become one.
            self.frame.sort(&order);
            let place = self.frame.row_number(&[])?;
            order = vec![Sort::ascending(self.frame.hold(Typed::new(place, DataType::Int64)))];
        }
        if let [key] = order.as_slice() {
            values = values.sort_by([kept(col(key.by.clone()))], sort_options(&[key]));
        }
        if call.is_distinct {
            values = values.unique_stable();
        }
        pick(call, Typed::new(values, self.frame.column(&id).kind))
    }
}

fn pick(call: &Aggregate, values: Typed) -> Result<Typed> {
    let has_any = values.expr().len().gt(0);
    Ok(match (call.name.as_str(), &call.arguments[1..]) {
        ("first" | "any_value", []) | ("arg_min" | "arg_max", [_]) => Typed::new(values.expr.first(), values.kind),
        ("last", []) => Typed::new(values.expr.last(), values.kind),
        ("array_agg", []) => {
            Typed::new(values.expr.implode(true), DataType::List(Box::new(values.kind))).only_if(has_any)
        }
        ("string_agg", separator @ ([] | [Term::Literal(Value::Text(_))])) => {
            let separator = if let [Term::Literal(text)] = separator { text.to_string() } else { ",".to_owned() };
            let joined = values.cast(&DataType::String, false)?.expr.implode(true).list().join(lit(separator), true);
            Typed::new(joined, DataType::String).only_if(has_any)
        }
        (name, _) => return Err(wrong_arguments(name)),
    })
}

/// A statistic of numbers, times or intervals as doubles, turned back into their own type if `keeps_type`.
fn in_own_type(value: &Typed, keeps_type: bool, statistic: &dyn Fn(Expr) -> Expr) -> Result<Typed> {
    ensure!(value.kind != DataType::Date, "convert a date with CAST(… AS TIMESTAMP) to average or rank it");
    let number = if value.kind.is_temporal() { value.expr().cast(DataType::Int64) } else { value.number()?.expr };
    let result = statistic(number.cast(DataType::Float64));
    if !keeps_type || value.kind.is_float() {
        return Ok(Typed::new(result, DataType::Float64));
    }
    let whole = result.round(0, RoundMode::HalfAwayFromZero).cast(DataType::Int64);
    Ok(Typed::new(whole.cast(value.kind.clone()), value.kind.clone()))
}

fn sample(values: &[f64]) -> Sample {
    values.iter().copied().collect()
}

/// A statistic from [`crate::stats`]: Polars adds doubles in an order that differs from run to run.
fn whatever_the_order(values: Expr, statistic: fn(&[f64]) -> Option<f64>) -> Expr {
    let of_group = move |column: Column| {
        let values = column.f64()?.iter().flatten().collect_vec();
        let result = if values.iter().all(|value| value.is_finite()) { statistic(&values) } else { Some(f64::NAN) };
        let result = result.map_or(Scalar::null(DataType::Float64), Scalar::from);
        Ok(Column::new_scalar(column.name().clone(), result, 1))
    };
    values.apply(of_group, |_, field| Ok(Field::new(field.name.clone(), DataType::Float64))).first()
}
