//! An answer laid out for people, apart from where it is shown. All its text is plain, so users' text stays text.

use itertools::Itertools;

use crate::text::escape;

#[derive(Default)]
pub struct Document {
    pub blocks: Vec<Block>,
}

pub enum Block {
    Heading(String),
    Paragraph(String),
    /// The sentence to act on.
    Conclusion(String),
    List(Vec<String>),
    Table(Vec<TableColumn>),
}

pub struct TableColumn {
    pub heading: String,
    pub is_figure: bool,
    /// With no such column, the first of text does.
    pub names_rows: bool,
    /// `None` is unknown, and is shown as a dash.
    pub cells: Vec<Option<String>>,
}

impl TableColumn {
    pub fn text(heading: impl Into<String>, cells: impl IntoIterator<Item = Option<String>>) -> Self {
        Self { heading: heading.into(), is_figure: false, names_rows: false, cells: cells.into_iter().collect() }
    }

    /// Text that says what each row is about.
    pub fn names(heading: impl Into<String>, cells: impl IntoIterator<Item = Option<String>>) -> Self {
        Self { names_rows: true, ..Self::text(heading, cells) }
    }

    /// Aligned to the right.
    pub fn figures(heading: impl Into<String>, cells: impl IntoIterator<Item = Option<String>>) -> Self {
        Self { is_figure: true, ..Self::text(heading, cells) }
    }
}

/// The cells of a table, row by row.
pub fn rows_of(columns: &[&TableColumn]) -> Vec<Vec<String>> {
    let height = columns.iter().map(|column| column.cells.len()).max().unwrap_or(0);
    let cell = |column: &TableColumn, row: usize| column.cells.get(row).cloned().flatten().unwrap_or("-".into());
    (0..height).map(|row| columns.iter().map(|column| cell(column, row)).collect()).collect()
}

impl Document {
    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Paragraph(text.into()));
    }

    pub fn conclusion(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Conclusion(text.into()));
    }

    /// An empty list is left out.
    pub fn list(&mut self, items: Vec<String>) {
        if !items.is_empty() {
            self.blocks.push(Block::List(items));
        }
    }

    /// A column in which nothing is known is left out.
    pub fn table(&mut self, mut columns: Vec<TableColumn>) {
        columns.retain(|column| column.cells.iter().any(Option::is_some));
        if !columns.is_empty() {
            self.blocks.push(Block::Table(columns));
        }
    }

    /// `level` is that of its headings: 2 gives `##`.
    pub fn markdown(&self, level: usize) -> String {
        let block = |block: &Block| match block {
            Block::Heading(text) => format!("{} {}\n", "#".repeat(level), escape(text)),
            Block::Paragraph(text) => format!("{}\n", escape(text)),
            Block::Conclusion(text) => format!("**{}**\n", escape(text)),
            Block::List(items) => items.iter().map(|item| format!("- {}\n", escape(item))).join(""),
            Block::Table(columns) => markdown_table(columns),
        };
        self.blocks.iter().map(block).join("\n")
    }
}

fn markdown_table(columns: &[TableColumn]) -> String {
    let headings = columns.iter().map(|column| escape(&column.heading)).join(" | ");
    let alignments = columns.iter().map(|column| if column.is_figure { "--:" } else { "---" }).join(" | ");
    let mut table = format!("| {headings} |\n| {alignments} |\n");
    for row in rows_of(&columns.iter().collect_vec()) {
        table += &format!("| {} |\n", row.iter().map(|cell| escape(cell)).join(" | "));
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_keeps_text_as_text_and_drops_an_unknown_column() {
        let mut document = Document::default();
        document.heading("<b>");
        document.table(vec![
            TableColumn::text("system", [Some("a|b".into())]),
            TableColumn::figures("cost", [None]),
            TableColumn::figures("GPUs", [Some("2".into())]),
        ]);
        assert_eq!(document.markdown(2), "## &lt;b&gt;\n\n| system | GPUs |\n| --- | --: |\n| a\\|b | 2 |\n");
    }
}
