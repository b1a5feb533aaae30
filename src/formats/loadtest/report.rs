//! How first-hand a report of a run is. One run is often in several files, and silver merges them by this.

use crate::table::Text;

/// The most first-hand comes first, and gives the figures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReportKind {
    /// The harness's own result file. Two of these are two runs, unless one is a copy.
    #[default]
    Own,
    /// What a program around the harness made of that file.
    Wrapper,
    /// What the harness printed.
    Console,
    /// A row of a table, perhaps rounded.
    Table,
}

impl ReportKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Own => "own",
            Self::Wrapper => "wrapper",
            Self::Console => "console",
            Self::Table => "table",
        }
    }
}

#[derive(Clone, Default)]
pub struct Report {
    pub kind: ReportKind,
    /// The decimals of all its figures, if the layout fixes them. Otherwise each figure's digits show its precision.
    pub decimals: Option<i32>,
    /// The path or name of the result file that it says it repeats.
    pub repeats_file: Option<Text>,
    /// Its load may have had a limit that it does not give.
    pub may_omit_limits: bool,
    /// Another name of the model, by which another report may call it.
    pub model_alias: Option<Text>,
}

impl Report {
    pub fn of(kind: ReportKind) -> Self {
        Self { kind, may_omit_limits: matches!(kind, ReportKind::Wrapper | ReportKind::Table), ..Self::default() }
    }
}
