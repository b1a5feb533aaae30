//! Tables: how one is declared, and how its rows are written and read.

mod builder;
mod cell;
mod declaration;
mod macros;
mod output;
mod problem;
mod row;
mod text_enum;
mod units;
mod value;

pub use builder::ColumnBuilder;
pub use cell::{Cell, ColumnReader};
pub use declaration::{Column, Layer, Refresh, Table, Text, Time, Type};
pub(crate) use macros::{table, view};
pub use output::{Batches, Output, Run, Sink};
pub use problem::{Problem, ProblemKind, Problems};
pub use row::{Row, View, decode_rows};
pub(crate) use text_enum::text_enum;
pub use value::{Value, comparable_rows, rfc3339};
