//! The Markdown of a case. `tests/tables/README.md` has its rules.

use anyhow::{Context, Result, bail, ensure};

use crate::condition::Condition;

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub settings: String,
    /// With the columns `source_file`, `dataset` and `tags`.
    pub files: Grid,
    pub texts: Vec<FileText>,
    pub given: Vec<Given>,
    pub expected: Vec<Expected>,
}

pub struct FileText {
    pub path: String,
    pub text: String,
}

pub struct Given {
    pub table: String,
    pub grid: Grid,
}

pub struct Expected {
    pub table: String,
    pub conditions: Vec<Condition>,
    pub grid: Grid,
}

#[derive(Default)]
pub struct Grid {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Grid {
    /// `None` for an empty cell, or a column that is not listed.
    pub fn cell(&self, row: usize, column: &str) -> Option<&str> {
        let cell = &self.rows[row][self.columns.iter().position(|name| name == column)?];
        if cell.is_empty() { None } else { Some(cell) }
    }
}

/// A heading, with the pipe table or the fenced text under it.
#[derive(Default)]
struct Section {
    heading: String,
    grid: Grid,
    fenced: String,
}

pub fn read_all(file: &str, text: &str) -> Result<Vec<Case>> {
    let mut cases: Vec<Case> = Vec::new();
    for section in sections(text).with_context(|| file.to_owned())? {
        if let Some(title) = section.heading.strip_prefix("# ") {
            cases.push(Case { name: format!("{file}: {title}"), ..Case::default() });
            continue;
        }
        let case = cases.last_mut().with_context(|| format!("{file} must begin with a title"))?;
        let Section { heading, grid, fenced } = section;
        match heading.split_whitespace().collect::<Vec<_>>()[1..] {
            ["settings"] => case.settings = fenced,
            ["files"] => case.files = grid,
            ["file", path] => case.texts.push(FileText { path: path.into(), text: fenced }),
            ["given", table] => case.given.push(Given { table: table.into(), grid }),
            ["expect", table, ref conditions @ ..] => {
                let conditions: Result<_, String> = conditions.iter().map(|condition| condition.parse()).collect();
                let conditions = conditions.map_err(|cause| anyhow::anyhow!("{file}: `{heading}`: {cause}"))?;
                case.expected.push(Expected { table: table.into(), conditions, grid });
            }
            _ => bail!("{file}: `{heading}` is no known heading"),
        }
    }
    for case in &cases {
        ensure!(!case.expected.is_empty(), "{} expects nothing", case.name);
    }
    Ok(cases)
}

fn sections(text: &str) -> Result<Vec<Section>> {
    let mut sections: Vec<Section> = Vec::new();
    let mut is_fenced = false;
    for (number, line) in (1..).zip(text.lines()) {
        if line.starts_with('#') && !is_fenced {
            sections.push(Section { heading: line.into(), ..Section::default() });
        }
        let Some(section) = sections.last_mut() else { continue };
        if line.starts_with("```") {
            is_fenced = !is_fenced;
        } else if is_fenced {
            section.fenced.extend([line, "\n"]);
        } else if line.starts_with('|') {
            add_row(&mut section.grid, line).with_context(|| format!("line {number}"))?;
        }
    }
    Ok(sections)
}

fn add_row(grid: &mut Grid, line: &str) -> Result<()> {
    let inside = line.trim_end()[1..].strip_suffix('|').context("a row must end with |")?;
    let cells: Vec<String> = inside.split('|').map(|cell| cell.trim().to_owned()).collect();
    if grid.columns.is_empty() {
        grid.columns = cells;
    } else if !cells.iter().all(|cell| cell.starts_with("---")) {
        ensure!(cells.len() == grid.columns.len(), "{} cells under {} columns", cells.len(), grid.columns.len());
        grid.rows.push(cells);
    }
    Ok(())
}
