//! The SQL that gives DuckDB a view of each table, over exactly the files that a run pins.

use itertools::Itertools;

use crate::table::{Table, Type};

pub struct View<'a> {
    pub name: &'a str,
    /// For its columns where no file gives them. A table of an older release may have none.
    pub declared: Option<&'a Table>,
    pub source: Source,
}

pub enum Source {
    /// Absolute paths or URLs of Parquet files. An empty table may have none.
    Files(Vec<String>),
    /// Reading the view fails with this message, and other views still work.
    Unreadable(String),
}

/// One statement a line. Dates agree with ours only in UTC.
pub fn define_views(views: &[View]) -> String {
    let mut sql = "SET TimeZone = 'UTC';\n".to_owned();
    for view in views {
        sql += &format!("CREATE OR REPLACE VIEW {} AS {};\n", identifier(view.name), view.query());
    }
    sql
}

impl View<'_> {
    fn query(&self) -> String {
        match &self.source {
            Source::Files(paths) if paths.is_empty() => format!("SELECT {} WHERE false", self.null_columns()),
            Source::Files(paths) => {
                let paths = paths.iter().map(|path| literal(&matching_only(path))).join(", ");
                // A folder called `key=value` must not become a column.
                format!("SELECT * FROM read_parquet([{paths}], hive_partitioning = false)")
            }
            Source::Unreadable(why) => format!("SELECT {} WHERE error({})", self.null_columns(), literal(why)),
        }
    }

    fn null_columns(&self) -> String {
        let Some(table) = self.declared else { return "NULL AS unknown".to_owned() };
        table
            .columns()
            .map(|column| format!("NULL::{} AS {}", type_name(column.kind), identifier(column.name)))
            .join(", ")
    }
}

fn type_name(kind: Type) -> &'static str {
    match kind {
        Type::Bool => "BOOLEAN",
        Type::Int => "BIGINT",
        Type::Float => "DOUBLE",
        Type::Text => "VARCHAR",
        Type::Time => "TIMESTAMPTZ",
        Type::Date => "DATE",
        Type::TextList => "VARCHAR[]",
    }
}

/// DuckDB takes every path for a pattern. It splits a pattern at a backslash, so a path that has one matches nothing,
/// and is then opened as it is written.
fn matching_only(path: &str) -> String {
    if path.contains('\\') {
        return path.to_owned();
    }
    path.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]")
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// On one line, since DuckDB's shell reads a script line by line.
pub(super) fn literal(text: &str) -> String {
    let mut sql = String::from("'");
    for character in text.chars() {
        match character {
            '\'' => sql += "''",
            _ if character.is_control() => sql += &format!("' || chr({}) || '", u32::from(character)),
            _ => sql.push(character),
        }
    }
    sql + "'"
}
