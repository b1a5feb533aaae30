//! A whole report: the summary, then sections of blocks.

use itertools::Itertools;

use super::chart::Chart;
use super::grid::Grid;
use super::{Answer, Line};
use crate::table::Text;

pub struct Content {
    pub title: String,
    /// How much was measured.
    pub scope: String,
    pub answers: Vec<Answer>,
    /// What the reader must know of the input, beside the answers.
    pub alerts: Vec<Line>,
    pub sections: Vec<Section>,
    /// What a click on a mark opens. Only the page has them.
    pub panels: Vec<Fold>,
    pub footer: Line,
}

pub struct Section {
    /// Its [`slug`] is its id.
    pub title: &'static str,
    pub blocks: Vec<Block>,
}

pub enum Block {
    /// Its [`slug`] is its id.
    Heading(&'static str),
    Paragraph(Line),
    /// The sentences to act on.
    Conclusion(String),
    /// Small print.
    Note(Line),
    List(Vec<Item>),
    Charts(Vec<Chart>),
    Grid(Grid),
    Finding(Finding),
    /// One subject's answer and charts.
    View(Fold),
    /// What most readers will not need.
    Detail(Fold),
    /// Left out of the Markdown, which it would swell.
    OnPage(Box<Block>),
}

/// Blocks that can be folded away under a title.
#[derive(Default)]
pub struct Fold {
    pub id: String,
    pub title: String,
    /// What is inside, in a few words.
    pub gist: String,
    pub is_open: bool,
    pub blocks: Vec<Block>,
}

#[derive(Default)]
pub struct Item {
    pub line: Line,
    pub details: Vec<Line>,
    /// Lines of settings, which keep their breaks.
    pub to_paste: Vec<String>,
}

pub struct Finding {
    pub severity: Text,
    pub rule: Text,
    pub message: Text,
    /// Its file and line.
    pub place: Option<String>,
    /// The evidence, and what to do.
    pub details: Vec<Line>,
    pub to_paste: Vec<String>,
}

impl From<Line> for Item {
    fn from(line: Line) -> Self {
        Self { line, ..Self::default() }
    }
}

impl Block {
    pub fn list(lines: impl IntoIterator<Item = Line>) -> Self {
        Self::List(lines.into_iter().map(Item::from).collect())
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::List(items) => items.is_empty(),
            Self::Charts(charts) => charts.is_empty(),
            _ => false,
        }
    }

    fn charts(&self) -> Vec<&Chart> {
        match self {
            Self::Charts(charts) => charts.iter().collect(),
            Self::View(fold) | Self::Detail(fold) => fold.blocks.iter().flat_map(Self::charts).collect(),
            _ => Vec::new(),
        }
    }
}

impl Content {
    fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.sections.iter().flat_map(|section| &section.blocks)
    }

    /// The charts that are written beside the Markdown: for each file name, the first that has it.
    pub fn filed_charts(&self) -> Vec<(&'static str, &Chart)> {
        let named = self.blocks().flat_map(Block::charts).filter_map(|chart| Some((chart.file?, chart)));
        named.unique_by(|(file, _)| *file).collect()
    }

    /// The id of the fold that shows a table: one with all its rows, if there is one.
    pub fn place_of_table(&self, name: &str) -> Option<&str> {
        let mut found = Vec::new();
        for block in self.blocks() {
            let Block::Detail(fold) = block else { continue };
            for inner in &fold.blocks {
                if let Block::Grid(grid) = inner
                    && grid.table == Some(name)
                {
                    found.push((grid.is_selection, fold.id.as_str()));
                }
            }
        }
        found.into_iter().min_by_key(|(is_selection, _)| *is_selection).map(|(_, id)| id)
    }
}

/// The id that GitHub gives a heading of plain words.
pub fn slug(title: &str) -> String {
    let is_kept = |letter: &char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
    title.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
}
