//! Operators and functions of one row.

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use polars::lazy::dsl::{coalesce, max_horizontal, min_horizontal};
use polars::prelude::DataType::{self, Boolean, Float64, Int64, String as Text};
use polars::prelude::{Expr, when};

use super::typed::{TIME, Typed, unify};
use super::{aggregate, calls, numbers, text, time, unsupported, window};
use crate::query::suggestion;

const OWN_NAMES: &[&str] = &["coalesce", "greatest", "least", "string_to_array"];

/// The functions of Polars SQL that agree with DuckDB: names, parameters and result.
const POLARS_SQL: &[(&[&str], &[DataType], DataType)] = &[
    (&["pi"], &[], Float64),
    (&["ceil", "floor", "sqrt", "cbrt", "exp", "ln", "log2", "log10"], &[Float64], Float64),
    (&["sin", "cos", "tan", "asin", "acos", "atan", "degrees", "radians"], &[Float64], Float64),
    (&["lower", "upper", "reverse"], &[Text], Text),
    (&["ltrim", "rtrim"], &[Text, Text], Text),
    (&["starts_with", "ends_with"], &[Text, Text], Boolean),
    (&["lpad", "rpad"], &[Text, Int64, Text], Text),
    (&["split_part"], &[Text, Text, Int64], Text),
    (&["strftime"], &[TIME, Text], Text),
];

pub fn call(name: &str, arguments: &[Typed]) -> Result<Typed> {
    for family in [logic, time::call, numbers::call, text::call] {
        if let Some(result) = family(name, arguments)? {
            return Ok(result);
        }
    }
    match POLARS_SQL.iter().find(|(names, parameters, _)| names.contains(&name) && parameters.len() == arguments.len())
    {
        Some((_, parameters, result)) => {
            let arguments: Vec<Typed> =
                arguments.iter().zip(*parameters).map(|(value, to)| value.to(to)).try_collect()?;
            // Polars' %f counts nanoseconds, and DuckDB's microseconds.
            if name == "strftime" && arguments[1].text().is_some_and(|format| format.contains("%f")) {
                bail!("%f differs between engines: write %6f for microseconds");
            }
            polars_sql(&format!("{name}(?)"), &arguments, result.clone())
        }
        None => Err(unknown(name)),
    }
}

/// Has Polars SQL translate a call, in which `?` stands for the arguments.
pub fn polars_sql(call: &str, arguments: &[Typed], result: DataType) -> Result<Typed> {
    let mut arguments = arguments.to_vec();
    if let Some((first, rest)) = arguments.split_first_mut() {
        *first = first.beside(rest);
    }
    let mut written = arguments.iter().enumerate().map(|(at, argument)| match argument.text() {
        Some(text) if !text.contains(['\'', '\\']) => format!("'{text}'"),
        _ => format!("\"{at}\""),
    });
    let call = polars::sql::sql_expr(call.replace('?', &written.join(", ")))?;
    let filled = call.map_expr(|part| match &part {
        Expr::Column(at) => at.parse::<usize>().map_or(part.clone(), |at| arguments[at].expr()),
        _ => part,
    });
    Ok(Typed::new(filled.cast(result.clone()), result))
}

pub fn unknown(name: &str) -> anyhow::Error {
    let lists = [OWN_NAMES, numbers::NAMES, text::NAMES, time::NAMES, aggregate::NAMES, window::NAMES];
    let lists = lists.into_iter().chain(POLARS_SQL.iter().map(|(names, ..)| *names));
    let names = lists.flatten().copied().chain(calls::DEFINED.iter().map(|(name, ..)| *name)).collect_vec();
    if window::NAMES.contains(&name) {
        return anyhow!("{name} needs OVER (ORDER BY …), and the right number of arguments");
    }
    if names.contains(&name) || !name.starts_with(char::is_alphabetic) {
        return anyhow!("{name} cannot take these arguments");
    }
    match suggestion(name, &names) {
        Some(hint) => anyhow!("there is no function {name}{hint} DuckDB has more: see `benchlake tables --duckdb`"),
        None => unsupported(format!("the function {name}")),
    }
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
        ("string_to_array", [text, by]) => {
            polars_sql("string_to_array(?)", &[text.to(&Text)?, by.to(&Text)?], DataType::List(Box::new(Text)))?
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
