//! Arithmetic.

use anyhow::Result;
use polars::prelude::{DataType, Expr};

use super::typed::{Typed, narrowed, per_pair, per_row, unify, widened};
use crate::table::Value;

pub fn call(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    Ok(Some(match (name, arguments) {
        // Polars divides by a constant by multiplying with its inverse, which is off in the last digit.
        ("/", [left, right]) => per_pair(left, right, |left, right| left / right)?,
        ("+" | "-" | "*" | "//" | "%", [left, right]) => {
            let sides = unify(&[left.number()?, right.number()?])?;
            if sides[0].kind.is_float() { on_doubles(name, &sides)? } else { on_integers(name, &sides)? }
        }
        ("pow", [base, exponent]) => per_pair(base, exponent, f64::powf)?,
        ("abs", [value]) => value.number().map(|value| Typed::new(value.expr.abs(), value.kind))?,
        ("round", [value, places]) if value.kind.is_integer() && places.int().is_some_and(|places| places >= 0) => {
            value.clone()
        }
        ("round", [value, places]) => per_pair(value, places, round)?.cast(&value.number()?.kind, false)?,
        ("trunc", [value]) if value.kind.is_integer() => value.clone(),
        ("pi", []) => Typed::literal(Value::Float(std::f64::consts::PI)),
        (_, [value]) => return of_a_double(name).map(|function| per_pair(value, value, function)).transpose(),
        _ => return Ok(None),
    }))
}

/// Each in the form that [`per_pair`] takes.
fn of_a_double(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "ceil" => |value, _| value.ceil(),
        "floor" => |value, _| value.floor(),
        "trunc" => |value, _| value.trunc(),
        "sqrt" => |value, _| value.sqrt(),
        "cbrt" => |value, _| value.cbrt(),
        "exp" => |value, _| value.exp(),
        "ln" => |value, _| value.ln(),
        "log2" => |value, _| value.log2(),
        "log10" => |value, _| value.log10(),
        "sin" => |value, _| value.sin(),
        "cos" => |value, _| value.cos(),
        "tan" => |value, _| value.tan(),
        "asin" => |value, _| value.asin(),
        "acos" => |value, _| value.acos(),
        "atan" => |value, _| value.atan(),
        "degrees" => |value, _| value.to_degrees(),
        "radians" => |value, _| value.to_radians(),
        _ => return None,
    })
}

/// Halves go away from zero.
pub fn round(value: f64, places: f64) -> f64 {
    let scale = 10_f64.powf(places.abs());
    let rounded = if places < 0.0 { (value / scale).round() * scale } else { (value * scale).round() / scale };
    if rounded.is_finite() { rounded } else { value }
}

fn basic(name: &str, left: Expr, right: Expr) -> Expr {
    match name {
        "+" => left + right,
        "-" => left - right,
        _ => left * right,
    }
}

fn on_doubles(name: &str, sides: &[Typed]) -> Result<Typed> {
    match name {
        "%" => per_pair(&sides[0], &sides[1], |left, right| left % right),
        "//" => Ok(per_pair(&sides[0], &sides[1], |left, right| left / right)?.only_if(sides[1].expr().neq(0.0))),
        _ => Ok(Typed::new(basic(name, sides[0].expr(), sides[1].expr()), DataType::Float64)),
    }
}

fn on_integers(name: &str, sides: &[Typed]) -> Result<Typed> {
    // SQL rounds a quotient towards zero, and Polars downwards.
    let divide = match name {
        "//" => i64::checked_div,
        "%" => i64::checked_rem,
        _ => {
            let exact = basic(name, widened(sides[0].expr()), widened(sides[1].expr()));
            return Ok(Typed::new(narrowed(exact), DataType::Int64));
        }
    };
    let row = move |row: &[Value]| match *row {
        [Value::Int(left), Value::Int(right)] => Ok(divide(left, right).map_or(Value::Null, Value::Int)),
        _ => Ok(Value::Null),
    };
    per_row(sides, &DataType::Int64, Box::new(row))
}
