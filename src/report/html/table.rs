//! A grid as an HTML table. Cells and rows have no end tags, which HTML allows and a large table is smaller for.

use itertools::Itertools;

use super::Page;
use crate::report::markup::escaped;
use crate::report::values::grid::{Grid, Heading, Row};

impl Page<'_> {
    pub(super) fn table(&mut self, grid: &Grid) -> String {
        let is_list = grid.reads_as_list();
        let headings =
            grid.columns.iter().enumerate().map(|(at, column)| heading(column, at == grid.names_column)).join("");
        let rows = grid.rows.iter().map(|row| self.row(row, grid, is_list)).join("\n");
        let name = grid.table.map(|name| format!(" data-table=\"{}\"", escaped(name))).unwrap_or_default();
        let source = grid
            .source(grid.rows.len())
            .map(|line| format!("<p class=\"note\">{}</p>", line.0.iter().map(|span| self.span(span, false)).join("")));
        format!(
            "<div class=\"table{}\" tabindex=\"0\"><table{name}><thead><tr>{headings}<tbody>\n{rows}\n</table></div>{}",
            if is_list { " list" } else { "" },
            source.unwrap_or_default()
        )
    }

    fn row(&mut self, row: &Row, grid: &Grid, is_list: bool) -> String {
        let mut html = format!("<tr{}>", self.labels.attribute(row.labels.as_ref()));
        let link = row.link.as_ref().filter(|id| self.content.panels.iter().any(|panel| panel.id == **id));
        for (at, (cell, column)) in row.cells.iter().zip(&grid.columns).enumerate() {
            let is_name = at == grid.names_column;
            html += if is_name { "<th scope=row" } else { "<td" };
            let Some(cell) = cell else {
                html += if column.is_figure { " class=\"n unknown\">–" } else { " class=unknown>–" };
                continue;
            };
            if column.is_figure {
                html += " class=n";
            } else if cell.text.len() > 28 {
                html += " class=long";
            }
            if let Some(exact) = &cell.exact {
                html += &format!(" data-v=\"{}\"", escaped(exact));
            }
            if is_list && !is_name {
                let unit = column.unit.map(|unit| format!(", {unit}")).unwrap_or_default();
                html += &format!(" data-h=\"{}{unit}\"", escaped(&column.text));
            }
            html += &match link.filter(|_| is_name) {
                Some(id) => format!("><a href=\"#{id}\">{}</a>", escaped(&cell.text)),
                None => format!(">{}", escaped(&cell.text)),
            };
        }
        html
    }
}

fn heading(column: &Heading, is_name: bool) -> String {
    let class =
        [("n", column.is_figure), ("names", is_name)].iter().filter(|(_, is)| *is).map(|(class, _)| class).join(" ");
    let source = column
        .source
        .map(|(name, meaning)| format!(" data-name=\"{}\" title=\"{}\"", escaped(name), escaped(meaning.trim())));
    let unit = column.unit.map(|unit| format!(" <small>{unit}</small>")).unwrap_or_default();
    format!("<th scope=col class=\"{class}\"{}>{}{unit}", source.unwrap_or_default(), escaped(&column.text))
}
