//! A Polars expression with its type. Every number is a signed 64-bit integer or a double, and every time is in UTC.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use polars::prelude::{
    Column, DataType, Expr, Field, Float64Chunked, IntoColumn, PolarsError, PolarsResult, Scalar, Series, lit,
    map_multiple, when,
};

use crate::query::types::{TIME, from_polars, to_polars};
use crate::table::Value;

#[derive(Clone)]
pub struct Typed {
    pub expr: Expr,
    pub kind: DataType,
    pub constant: Option<Value>,
}

impl Typed {
    pub fn new(expr: Expr, kind: DataType) -> Self {
        Self { expr, kind, constant: None }
    }

    pub fn literal(value: Value) -> Self {
        let cell = to_polars(value.clone());
        let kind = cell.dtype();
        Self { expr: lit(Scalar::new(kind.clone(), cell)), kind, constant: Some(value) }
    }

    pub fn null(kind: &DataType) -> Self {
        Self { expr: lit(Scalar::null(kind.clone())), kind: kind.clone(), constant: Some(Value::Null) }
    }

    pub fn expr(&self) -> Expr {
        self.expr.clone()
    }

    pub fn text(&self) -> Option<&str> {
        if let Some(Value::Text(text)) = &self.constant { Some(text) } else { None }
    }

    pub fn int(&self) -> Option<i64> {
        if let Some(Value::Int(value)) = self.constant { Some(value) } else { None }
    }

    /// The value where `condition` holds, and null elsewhere.
    pub fn only_if(&self, condition: Expr) -> Self {
        Self::new(when(condition).then(self.expr()).otherwise(Self::null(&self.kind).expr), self.kind.clone())
    }

    /// As the first argument of a Polars function: null where another argument is. Polars would take some of those
    /// nulls for a default, and would apply a constant to only the first row of a column.
    pub fn beside(&self, others: &[Self]) -> Self {
        let may_be_null = others.iter().filter(|other| matches!(other.constant, None | Some(Value::Null)));
        may_be_null.fold(self.clone(), |value, other| value.only_if(other.expr().is_not_null()))
    }

    /// Converts as SQL does without being asked.
    pub fn to(&self, kind: &DataType) -> Result<Self> {
        if self.kind == *kind {
            return Ok(self.clone());
        }
        let is_implied = self.text().is_some() || wider(&self.kind, kind).as_ref() == Some(kind);
        ensure!(is_implied, "expected {}, found {}: convert it with CAST", describe(kind), describe(&self.kind));
        self.cast(kind, false)
    }

    /// As a number: an integer unless it is a double.
    pub fn number(&self) -> Result<Self> {
        let is_float = self.kind.is_float() || self.text().is_some_and(|text| text.trim().parse::<i64>().is_err());
        self.to(if is_float { &DataType::Float64 } else { &DataType::Int64 })
    }
}

pub fn int(value: i64) -> Expr {
    Typed::literal(Value::Int(value)).expr
}

/// Integers are added and multiplied in 128 bits, so that an overflow is an error here and never wraps around.
pub fn widened(value: Expr) -> Expr {
    value.cast(DataType::Int128)
}

pub fn narrowed(value: Expr) -> Expr {
    value.strict_cast(DataType::Int64)
}

fn wider(left: &DataType, right: &DataType) -> Option<DataType> {
    use DataType::{Boolean, Date, Datetime, Float64, Int64, List, Null};
    match (left, right) {
        (Null, other) | (other, Null) => Some(other.clone()),
        (List(left), List(right)) => wider(left, right).map(|item| List(Box::new(item))),
        _ if left == right => Some(left.clone()),
        (Boolean | Int64, Boolean | Int64) => Some(Int64),
        (Boolean | Int64 | Float64, Boolean | Int64 | Float64) => Some(Float64),
        (Date | Datetime(..), Date | Datetime(..)) => Some(TIME),
        _ => None,
    }
}

/// The values in the one type that holds them all. Text written in the query takes the type of the others.
pub fn unify(values: &[Typed]) -> Result<Vec<Typed>> {
    let mut kind = DataType::Null;
    for value in values.iter().filter(|value| value.text().is_none()) {
        let Some(both) = wider(&kind, &value.kind) else {
            bail!("cannot mix {} with {}: convert one with CAST", describe(&kind), describe(&value.kind))
        };
        kind = both;
    }
    if kind.is_null() && values.iter().any(|value| value.text().is_some()) {
        kind = DataType::String;
    }
    values.iter().map(|value| value.to(&kind)).collect()
}

pub fn describe(kind: &DataType) -> String {
    match kind {
        DataType::Boolean => "a boolean".into(),
        DataType::Int64 => "an integer".into(),
        DataType::Float64 => "a number".into(),
        DataType::String => "text".into(),
        DataType::Datetime(..) => "a timestamp".into(),
        DataType::Duration(_) => "an interval".into(),
        other => format!("a {other}"),
    }
}

type Columns = Box<dyn Fn(&[Column]) -> PolarsResult<Column> + Send + Sync>;

/// Calls `function` on batches of the arguments, all of one length.
fn per_batch(arguments: &[Typed], kind: &DataType, function: Columns) -> Typed {
    let field = Field::new("value".into(), kind.clone());
    let expr = map_multiple(
        move |columns| {
            let rows = columns.iter().map(Column::len).find(|&rows| rows != 1).unwrap_or(1);
            let spread =
                |column: &Column| if column.len() == rows { column.clone() } else { column.new_from_index(0, rows) };
            function(&columns.iter().map(|column| spread(column).rechunk()).collect_vec())
        },
        arguments.iter().map(Typed::expr).collect_vec(),
        move |_, _| Ok(field.clone()),
    );
    Typed::new(expr, kind.clone())
}

pub type RowFunction = Box<dyn Fn(&[Value]) -> Result<Value> + Send + Sync>;

/// A function in Rust, for where Polars has none or gives another answer. A null argument gives null.
pub fn per_row(arguments: &[Typed], kind: &DataType, function: RowFunction) -> Result<Typed> {
    let strict = move |row: &[Value]| if row.contains(&Value::Null) { Ok(Value::Null) } else { function(row) };
    if let Some(row) = arguments.iter().map(|argument| argument.constant.clone()).collect::<Option<Vec<_>>>() {
        return strict(&row).map(|value| if value == Value::Null { Typed::null(kind) } else { Typed::literal(value) });
    }
    let result = kind.clone();
    let batch = move |columns: &[Column]| {
        let (mut cells, mut row) = (Vec::new(), Vec::new());
        for at in 0..columns[0].len() {
            row.clear();
            for column in columns {
                row.push(from_polars(&column.get(at)?));
            }
            cells.push(to_polars(strict(&row).map_err(|error| PolarsError::ComputeError(error.to_string().into()))?));
        }
        Ok(Series::from_any_values_and_dtype("value".into(), &cells, &result, true)?.into_column())
    };
    Ok(per_batch(arguments, kind, Box::new(batch)))
}

/// Like [`per_row`], and quicker, for two doubles.
pub fn per_pair(left: &Typed, right: &Typed, function: fn(f64, f64) -> f64) -> Result<Typed> {
    let batch = move |columns: &[Column]| {
        let pairs = columns[0].f64()?.iter().zip(columns[1].f64()?.iter());
        Ok(pairs.map(|(left, right)| Some(function(left?, right?))).collect::<Float64Chunked>().into_column())
    };
    Ok(per_batch(&[left.to(&DataType::Float64)?, right.to(&DataType::Float64)?], &DataType::Float64, Box::new(batch)))
}
