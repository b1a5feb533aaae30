//! Operators and functions of one row.

use anyhow::Result;
use itertools::Itertools;
use polars::lazy::dsl::{coalesce, max_horizontal, min_horizontal};
use polars::prelude::DataType::Boolean;
use polars::prelude::{Expr, when};

use super::refusal::wrong_arguments;
use super::typed::{Typed, unify};
use super::{numbers, text, time};

pub fn call(name: &str, arguments: &[Typed]) -> Result<Typed> {
    for family in [logic, time::call, numbers::call, text::call] {
        if let Some(result) = family(name, arguments)? {
            return Ok(result);
        }
    }
    Err(wrong_arguments(name))
}

pub fn condition(value: &Typed) -> Result<Expr> {
    Ok(if value.kind.is_primitive_numeric() { value.expr().neq(0) } else { value.to(&Boolean)?.expr })
}

fn logic(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    let truth = |expr| Typed::new(expr, Boolean);
    Ok(Some(match (name, arguments) {
        ("and", [left, right]) => truth(condition(left)?.and(condition(right)?)),
        ("or", [left, right]) => truth(condition(left)?.or(condition(right)?)),
        ("not", [value]) => truth(condition(value)?.not()),
        ("is null", [value]) => truth(value.expr().is_null()),
        ("=" | "<" | "<=" | ">" | ">=" | "is", [_, _]) => truth(compare(name, &unify(arguments)?)),
        ("cast" | "try_cast", [value, to]) => value.cast_to_named(to.text().unwrap_or_default(), name == "try_cast")?,
        ("case", [branches @ .., otherwise]) if branches.len() % 2 == 0 => {
            let results = branches.iter().skip(1).step_by(2).chain([otherwise]).cloned().collect_vec();
            let mut results = unify(&results)?;
            let mut chosen = results.remove(results.len() - 1);
            for (test, result) in branches.iter().step_by(2).zip(results).rev() {
                chosen = Typed::new(when(condition(test)?).then(result.expr).otherwise(chosen.expr), chosen.kind);
            }
            chosen
        }
        ("coalesce" | "greatest" | "least", [_, ..]) => {
            let values = unify(arguments)?;
            let exprs = values.iter().map(Typed::expr).collect_vec();
            let picked = match name {
                "coalesce" => coalesce(&exprs),
                "greatest" => max_horizontal(exprs)?,
                _ => min_horizontal(exprs)?,
            };
            Typed::new(picked, values[0].kind.clone())
        }
        _ => return Ok(None),
    }))
}

fn compare(name: &str, sides: &[Typed]) -> Expr {
    let comparable = |side: &Typed| if side.kind.is_null() { Typed::null(&Boolean).expr } else { side.expr() };
    let (left, right) = (comparable(&sides[0]), comparable(&sides[1]));
    match name {
        "=" => left.eq(right),
        "<" => left.lt(right),
        "<=" => left.lt_eq(right),
        ">" => left.gt(right),
        ">=" => left.gt_eq(right),
        _ => left.eq_missing(right),
    }
}
