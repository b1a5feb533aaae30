//! An answer of the summary, and which answers get a place there.

use itertools::Itertools;

use super::chart::Chart;

/// So many fit one screen, and one printed page.
const ANSWERS_SHOWN: usize = 4;

/// The kinds of answer, from the one that a decision most rests on.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Choice,
    Regression,
    ColdStart,
    /// Of a system with no rival.
    Capacity,
    NoRegression,
    /// Shown only where there is none of the above.
    #[default]
    Background,
    /// It qualifies the others, and so comes last.
    Doubt,
}

#[derive(Default)]
pub struct Answer {
    pub weight: Weight,
    /// "What to deploy".
    pub question: &'static str,
    /// What it is about, such as a model and a workload. It may be empty.
    pub subject: String,
    /// What it was judged against.
    pub premise: Option<String>,
    /// The system that the figure belongs to.
    pub name: Option<String>,
    pub figure: String,
    pub unit: String,
    pub interval: Option<String>,
    pub sentence: String,
    pub caution: Option<String>,
    /// The id of what it rests on.
    pub link: String,
    pub chart: Option<Chart>,
}

impl Answer {
    /// From each section's answers, its best first. No section gets a second place before each has had one.
    pub fn summary(by_section: Vec<Vec<Self>>) -> Vec<Self> {
        let decides = by_section.iter().flatten().any(|answer| answer.weight < Weight::Background);
        let in_turns = by_section.into_iter().flat_map(|answers| answers.into_iter().enumerate());
        let in_turns = in_turns.filter(|(_, answer)| !decides || answer.weight != Weight::Background);
        let shown = in_turns
            .sorted_by_key(|(turn, answer)| (*turn, answer.weight != Weight::Doubt, answer.weight))
            .take(ANSWERS_SHOWN);
        shown.map(|(_, answer)| answer).sorted_by_key(|answer| answer.weight).collect()
    }
}
