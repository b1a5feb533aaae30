//! Window functions. The frame is sorted first, so each is a plain operation on the rows of a partition.

use anyhow::{Context, Result};
use itertools::Itertools;
use polars::lazy::dsl::{max_horizontal, min_horizontal};
use polars::prelude::{DataType, Expr, FillNullStrategy, when};

use super::frame::{Frame, cols};
use super::names::{AGGREGATES, WINDOW_FUNCTIONS};
use super::refusal::{unsupported, wrong_arguments};
use super::stage::Stage;
use super::term::{Aggregate, Extent, Id, Sort, Window};
use super::typed::{Typed, int, narrowed, per_pair, unify, widened};

impl Frame {
    /// Adds a column that is computed within each partition.
    fn over(&mut self, value: Expr, kind: &DataType, partition: &[Id]) -> Result<Typed> {
        let value = if partition.is_empty() { value } else { value.over(cols(partition))? };
        Ok(self.held(Typed::new(value, kind.clone())))
    }

    fn count_over(&mut self, count: Expr, partition: &[Id]) -> Result<Expr> {
        Ok(self.over(count, &DataType::Int64, partition)?.expr)
    }

    /// Counts from 1.
    pub fn row_number(&mut self, partition: &[Id]) -> Result<Expr> {
        let one = self.held(Typed::new(int(1), DataType::Int64));
        self.count_over(one.expr.cum_sum(false), partition)
    }
}

/// The columns that tell partitions apart, and those that tell apart the rows that do not tie.
struct Keys {
    partition: Vec<Id>,
    ties: Vec<Id>,
}

impl Stage<'_> {
    pub fn window(&mut self, window: &Window) -> Result<Typed> {
        let call = &window.function;
        let partition = self.keys(&window.partition)?;
        let mut order = self.sort_keys(&window.order)?;
        let keys = Keys {
            ties: partition.iter().chain(order.iter().map(|key| &key.by)).unique().cloned().collect(),
            partition,
        };
        let is_aggregate = AGGREGATES.contains(&call.name.as_str());
        let is_whole = is_aggregate && window.extent == Extent::All;
        // Anything that moves rows has to happen before the sort.
        let arguments = self.lower_all(&call.arguments)?;
        self.lower_all(call.filter.as_slice())?;
        if !is_whole {
            order.extend(self.tie_breakers.iter().cloned().map(Sort::ascending));
        }
        self.frame.sort(&order);
        if is_whole {
            let in_window_order = Aggregate { order: [&call.order[..], &window.order].concat(), ..call.clone() };
            let value = self.aggregate(&in_window_order)?;
            return self.frame.over(value.expr, &value.kind, &keys.partition);
        }
        if call.is_distinct || !call.order.is_empty() || (call.filter.is_some() && !is_aggregate) {
            return Err(unsupported(format!("DISTINCT, ORDER BY or FILTER in {} over a moving window", call.name)));
        }
        match (call.name.as_str(), arguments.as_slice()) {
            (_, [] | [_]) if is_aggregate => self.moving(call, window.extent, &keys),
            ("lag" | "lead", [value, rest @ ..]) if rest.len() <= 2 => self.neighbour(&call.name, value, rest, &keys),
            (name @ ("first_value" | "last_value"), [value]) => {
                let value = self.frame.held(value.clone());
                match (name, window.extent) {
                    (_, Extent::Between(..)) => Err(unsupported(format!("{name} over a number of rows"))),
                    ("first_value", _) => self.frame.over(value.expr.first(), &value.kind, &keys.partition),
                    (_, Extent::All) => self.frame.over(value.expr.last(), &value.kind, &keys.partition),
                    (_, Extent::ThroughTies) => self.frame.over(value.expr.last(), &value.kind, &keys.ties),
                    (_, Extent::ThroughThisRow) => Ok(value),
                }
            }
            (name, arguments) => self.ranking(name, arguments, &keys),
        }
    }

    fn ranking(&mut self, name: &str, arguments: &[Typed], keys: &Keys) -> Result<Typed> {
        let integer = |expr| Typed::new(expr, DataType::Int64);
        let share = |part, whole| per_pair(&integer(part), &integer(whole), |part, whole| part / whole.max(1.0));
        let frame = &mut self.frame;
        let row = frame.row_number(&keys.partition)?;
        // Polars leaves out whichever of these is not used.
        let rows = frame.count_over(row.clone().max(), &keys.partition)?;
        let rank = frame.count_over(row.clone().min(), &keys.ties)?;
        match (name, arguments) {
            ("row_number", []) => Ok(integer(row)),
            ("rank", []) => Ok(integer(rank)),
            ("dense_rank", []) => {
                frame.count_over(rank.eq(row).cast(DataType::Int64).cum_sum(false), &keys.partition).map(integer)
            }
            ("percent_rank", []) => share(rank - int(1), rows - int(1)),
            ("cume_dist", []) => share(frame.count_over(row.max(), &keys.ties)?, rows),
            ("ntile", [tiles]) => {
                // The first `rows % tiles` tiles have one more row than the rest.
                let tiles = int(tiles.int().filter(|&tiles| tiles > 0).context("ntile takes a positive number")?);
                let (size, larger, before) = (rows.clone().floor_div(tiles.clone()), rows % tiles, row - int(1));
                let is_in_larger = before.clone().lt(larger.clone() * (size.clone() + int(1)));
                let tile = when(is_in_larger).then(before.clone().floor_div(size.clone() + int(1)));
                Ok(integer(tile.otherwise((before - larger).floor_div(size)) + int(1)))
            }
            _ if WINDOW_FUNCTIONS.contains(&name) || AGGREGATES.contains(&name) => Err(wrong_arguments(name)),
            _ => Err(unsupported(format!("{name} over a window"))),
        }
    }

    fn neighbour(&mut self, name: &str, value: &Typed, rest: &[Typed], keys: &Keys) -> Result<Typed> {
        let steps =
            rest.first().map_or(Some(1), Typed::int).with_context(|| format!("write {name}'s offset as a number"))?;
        let steps = int(if name == "lag" { steps } else { -steps });
        let values = unify(&std::iter::once(value).chain(rest.get(1)).cloned().collect_vec())?;
        let value = self.frame.held(values[0].clone());
        let shifted = self.frame.over(value.expr().shift(steps.clone()), &value.kind, &keys.partition)?;
        let Some(default) = values.get(1) else { return Ok(shifted) };
        let row = self.frame.row_number(&keys.partition)?;
        let other_row = self.frame.count_over(row.shift(steps), &keys.partition)?;
        Ok(Typed::new(when(other_row.is_null()).then(default.expr()).otherwise(shifted.expr), value.kind))
    }

    fn moving(&mut self, call: &Aggregate, extent: Extent, keys: &Keys) -> Result<Typed> {
        let value = self.aggregated_column(call)?;
        let is_known = Typed::new(value.expr().is_not_null().cast(DataType::Int64), DataType::Int64);
        let count = self.folded(Fold::Sum, &is_known, extent, keys)?;
        match call.name.as_str() {
            "count" => Ok(count),
            "min" => self.folded(Fold::Min, &value, extent, keys),
            "max" => self.folded(Fold::Max, &value, extent, keys),
            "sum" => Ok(self.folded(Fold::Sum, &value.number()?, extent, keys)?.only_if(count.expr.gt(0))),
            "avg" => {
                let sum = self.folded(Fold::Sum, &value.number()?, extent, keys)?;
                let mean = per_pair(&sum, &count, |sum, count| sum / count)?;
                Ok(mean.only_if(count.expr.gt(0)))
            }
            name => Err(unsupported(format!("{name} over a moving window"))),
        }
    }

    fn folded(&mut self, how: Fold, value: &Typed, extent: Extent, keys: &Keys) -> Result<Typed> {
        let folded = self.frame.over(fold(how, value, extent)?, &value.kind, &keys.partition)?;
        if extent == Extent::ThroughTies {
            self.frame.over(folded.expr.last(), &value.kind, &keys.ties)
        } else {
            Ok(folded)
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fold {
    Sum,
    Min,
    Max,
}

/// The sum, minimum or maximum of the rows in each row's extent, leaving out nulls.
fn fold(how: Fold, value: &Typed, extent: Extent) -> Result<Expr> {
    let is_integer_sum = how == Fold::Sum && value.kind.is_integer();
    let zero = int(0).cast(value.kind.clone());
    let summand = |values: Expr| {
        if is_integer_sum { widened(values.fill_null(zero.clone())) } else { values.fill_null(zero.clone()) }
    };
    let folded = if let Extent::Between(from, to) = extent {
        let rows = (from..=to).map(|offset| value.expr().shift(int(-offset))).collect_vec();
        match how {
            Fold::Min => min_horizontal(rows)?,
            Fold::Max => max_horizontal(rows)?,
            Fold::Sum => {
                rows.into_iter().map(summand).tree_reduce(|left, right| left + right).context("the window is empty")?
            }
        }
    } else {
        match how {
            Fold::Min => value.expr().cum_min(false).fill_null_with_strategy(FillNullStrategy::Forward(None)),
            Fold::Max => value.expr().cum_max(false).fill_null_with_strategy(FillNullStrategy::Forward(None)),
            Fold::Sum => summand(value.expr()).cum_sum(false),
        }
    };
    Ok(if is_integer_sum { narrowed(folded) } else { folded })
}
