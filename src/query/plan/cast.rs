//! Conversions between types, as DuckDB makes them.

use anyhow::{Context, Result, bail};
use polars::prelude::{DataType, RoundMode, lit};

use super::refusal::unsupported;
use super::typed::{Typed, describe, per_pair, per_row};
use super::{numbers, time};
use crate::query::types::{INTERVAL, TIME};
use crate::table::Value;

impl Typed {
    /// `CAST(… AS name)`. With `may_fail`, what cannot be converted is null and no error.
    pub fn cast_to_named(&self, name: &str, may_fail: bool) -> Result<Self> {
        let (base, size) = name.split_once('(').map_or((name, None), |(base, size)| (base, Some(size)));
        let kind = match base.trim() {
            "boolean" | "bool" => DataType::Boolean,
            "bigint" | "integer" | "int" | "smallint" | "tinyint" | "hugeint" | "long" | "int4" | "int8" | "int64" => {
                DataType::Int64
            }
            "double" | "double precision" | "float" | "real" | "float8" | "float64" => DataType::Float64,
            "decimal" | "numeric" => {
                let scale =
                    |size: &str| size.split_once(',').map_or(Ok(0), |(_, scale)| scale.trim_matches(')').parse());
                let places = Typed::literal(Value::Int(size.map_or(Ok(3), scale)?));
                return per_pair(&self.cast(&DataType::Float64, may_fail)?, &places, numbers::round);
            }
            "varchar" | "text" | "string" | "char" | "character varying" | "json" => DataType::String,
            "timestamp" | "timestamptz" | "timestamp with time zone" | "datetime" => TIME,
            "date" => DataType::Date,
            "interval" => INTERVAL,
            _ => return Err(unsupported(format!("the type {}", name.to_uppercase()))),
        };
        self.cast(&kind, may_fail)
    }

    pub fn cast(&self, kind: &DataType, may_fail: bool) -> Result<Self> {
        use DataType::{Boolean, Date, Datetime, Duration, Float64, Int64, List, String};
        let convert = |expr: polars::prelude::Expr| {
            if may_fail { expr.cast(kind.clone()) } else { expr.strict_cast(kind.clone()) }
        };
        let expr = match (&self.kind, kind, &self.constant) {
            (from, to, _) if from == to => return Ok(self.clone()),
            (DataType::Null, ..) => return Ok(Self::null(kind)),
            (Int64, Float64, &Some(Value::Int(value))) => return Ok(Self::literal(Value::Float(value as f64))),
            (Int64, String, Some(value)) => return Ok(Self::literal(Value::Text(value.to_string().into()))),
            (String, Duration(_), _) => return time::interval(self),
            (String, Boolean | Int64 | Float64 | Date | Datetime(..), _) => return self.parsed(kind, may_fail),
            // A written 2.5 is a decimal, which rounds up; a double rounds to even.
            (Float64, Int64, Some(_)) => convert(self.expr().round(0, RoundMode::HalfAwayFromZero)),
            (Float64, Int64, None) => convert(self.expr().round(0, RoundMode::HalfToEven)),
            (Datetime(..), String, _) => {
                let text = self.expr().dt().strftime("%Y-%m-%d %H:%M:%S%.6f");
                text.str().strip_chars_end(lit("0")).str().strip_suffix(lit(".")) + lit("+00")
            }
            (Datetime(..), Date, _) => self.expr().dt().date(),
            (Boolean | Int64 | Float64, Boolean | Int64 | Float64 | String, _)
            | (Date, Datetime(..) | String, _)
            | (List(_), List(_), _) => convert(self.expr()),
            (from, to, _) => return Err(unsupported(format!("turning {} into {}", describe(from), describe(to)))),
        };
        Ok(Self::new(expr, kind.clone()))
    }

    fn parsed(&self, kind: &DataType, may_fail: bool) -> Result<Self> {
        let to = kind.clone();
        let read = move |row: &[Value]| {
            let text = row[0].to_string();
            match parse(text.trim(), &to) {
                Some(value) => Ok(value),
                None if may_fail => Ok(Value::Null),
                None => bail!("'{text}' is not {}; TRY_CAST gives null for such text", describe(&to)),
            }
        };
        per_row(std::slice::from_ref(self), kind, Box::new(read)).context("cannot convert text")
    }
}

fn parse(text: &str, kind: &DataType) -> Option<Value> {
    match kind {
        DataType::Boolean => match text.to_lowercase().as_str() {
            "true" | "t" | "yes" | "y" | "1" => Some(Value::Bool(true)),
            "false" | "f" | "no" | "n" | "0" => Some(Value::Bool(false)),
            _ => None,
        },
        DataType::Int64 => {
            let rounded =
                || text.parse::<f64>().ok().filter(|value| value.abs() < 9e18).map(|value| value.round() as i64);
            text.parse().ok().or_else(rounded).map(Value::Int)
        }
        DataType::Float64 => text.parse().ok().map(Value::Float),
        DataType::Date => time::parse_time(text).map(|time| Value::Date(time.date_naive())),
        _ => time::parse_time(text).map(Value::Time),
    }
}
