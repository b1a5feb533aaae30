//! The one use of Polars SQL: translating a single call.

use anyhow::Result;
use itertools::Itertools;
use polars::prelude::{DataType, Expr};

use super::typed::Typed;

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
