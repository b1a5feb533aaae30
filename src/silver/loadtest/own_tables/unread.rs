//! Says which columns were not understood, and which parts of a mapping fit nothing.

use itertools::Itertools;

use super::table::Table;
use crate::formats::own_table::{Hint, folded};
use crate::project::{SETTINGS_FILE, TableMapping};
use crate::step::Inputs;
use crate::table::Output;
use crate::text::did_you_mean;

pub fn report(tables: &[Table], inputs: &Inputs, output: &mut Output) {
    let hints = tables.iter().map(|table| {
        let mapping = table.mapping.map(|mapping| mapping.name.as_str());
        ((Hint::of(&table.columns, &table.rows, table.is_read), table.is_read, mapping), table.file.path.as_str())
    });
    for ((hint, is_read, mapping), paths) in hints.into_group_map().into_iter().sorted() {
        let paths = paths.into_iter().dedup().collect_vec();
        match mapping {
            _ if !is_read => output.problem(paths[0], None, hint.text(&paths)),
            _ if !hint.has_columns() => {}
            Some(name) => output.warning(paths[0], None, hint.text_for_mapping(name)),
            None => output.warning(paths[0], None, hint.text(&paths)),
        }
    }
    for mapping in inputs.settings.formats.iter() {
        check_mapping(mapping, tables, inputs, output);
    }
}

fn check_mapping(mapping: &TableMapping, tables: &[Table], inputs: &Inputs, output: &mut Output) {
    let name = &mapping.name;
    let mapped = tables.iter().filter(|table| table.mapping.is_some_and(|its| its.name == *name)).collect_vec();
    let Some(first) = mapped.first() else {
        if !inputs.files.iter().any(|(_, file)| mapping.matches(&file.path)) {
            output.warning(SETTINGS_FILE, None, format!("[formats.{name}]: its path matches no table that was read"));
        }
        return;
    };
    let columns =
        mapped.iter().flat_map(|table| &table.columns.all).map(|column| column.name.as_str()).unique().collect_vec();
    for absent in mapping.column_names().filter(|wanted| !columns.iter().any(|own| folded(own) == folded(wanted))) {
        let help = did_you_mean(absent, columns.iter().copied()).unwrap_or_default();
        output.problem(&first.file.path, None, format!("[formats.{name}]: there is no column `{absent}`{help}"));
    }
}
