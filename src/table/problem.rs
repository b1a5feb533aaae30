//! What is wrong with an input, and how much that matters.

use std::fmt;

use serde::{Deserialize, Serialize};

const PROBLEMS_LISTED: usize = 100;

/// From the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// The input was used on an assumption, such as a time zone.
    Assumption,
    /// Part of the input was not used.
    Unusable,
    /// A landed file holds a credential, and so was not used.
    LiveSecret,
}

impl ProblemKind {
    pub fn fails_strict(self) -> bool {
        self >= Self::Unusable
    }

    /// For a run record of storage format 1, which has no kinds.
    fn from_fails_strict(fails_strict: bool) -> Self {
        if fails_strict { Self::Unusable } else { Self::Assumption }
    }
}

/// Something wrong with an input, and where.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "ProblemJson", into = "ProblemJson")]
pub struct Problem {
    /// A landed path, or a project path such as `seeds/tags.csv`. Parsers do not know it, and leave it empty.
    pub file: String,
    pub line: Option<u64>,
    pub cause: String,
    pub kind: ProblemKind,
}

impl Problem {
    pub fn fails_strict(&self) -> bool {
        self.kind.fails_strict()
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file.as_str(), self.line) {
            ("", None) => write!(f, "{}", self.cause),
            ("", Some(line)) => write!(f, "line {line}: {}", self.cause),
            (file, None) => write!(f, "{file}: {}", self.cause),
            (file, Some(line)) => write!(f, "{file}, line {line}: {}", self.cause),
        }
    }
}

/// The first problems in full, and a count of the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "ProblemsJson", into = "ProblemsJson")]
pub struct Problems {
    /// For display. A decision needs [`Self::worst`], which knows the unlisted ones too.
    pub listed: Vec<Problem>,
    pub unlisted: u64,
    worst: Option<ProblemKind>,
}

impl Problems {
    pub fn add(&mut self, problem: Problem) {
        self.worst = self.worst.max(Some(problem.kind));
        // However many lesser problems come first, there is room left to name secrets.
        let room = if problem.kind == ProblemKind::LiveSecret { 2 * PROBLEMS_LISTED } else { PROBLEMS_LISTED };
        if self.listed.len() < room {
            self.listed.push(problem);
        } else {
            self.unlisted += 1;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.listed.extend_from_slice(&other.listed);
        self.unlisted += other.unlisted;
        self.worst = self.worst.max(other.worst);
    }

    pub fn count(&self) -> u64 {
        self.listed.len() as u64 + self.unlisted
    }

    pub fn worst(&self) -> Option<ProblemKind> {
        self.worst
    }

    pub fn fails_strict(&self) -> bool {
        self.worst().is_some_and(ProblemKind::fails_strict)
    }
}

/// A problem in a run record, `gold.json` and `status --json`.
#[derive(Serialize, Deserialize)]
struct ProblemJson {
    file: String,
    line: Option<u64>,
    cause: String,
    fails_strict: bool,
    kind: Option<ProblemKind>,
}

impl From<Problem> for ProblemJson {
    fn from(Problem { file, line, cause, kind }: Problem) -> Self {
        Self { file, line, cause, fails_strict: kind.fails_strict(), kind: Some(kind) }
    }
}

impl From<ProblemJson> for Problem {
    fn from(ProblemJson { file, line, cause, fails_strict, kind }: ProblemJson) -> Self {
        Self { file, line, cause, kind: kind.unwrap_or(ProblemKind::from_fails_strict(fails_strict)) }
    }
}

#[derive(Serialize, Deserialize)]
struct ProblemsJson {
    listed: Vec<Problem>,
    unlisted: u64,
    fails_strict: bool,
    worst: Option<ProblemKind>,
}

impl From<Problems> for ProblemsJson {
    fn from(problems: Problems) -> Self {
        let fails_strict = problems.fails_strict();
        Self { listed: problems.listed, unlisted: problems.unlisted, fails_strict, worst: problems.worst }
    }
}

impl From<ProblemsJson> for Problems {
    fn from(ProblemsJson { listed, unlisted, fails_strict, mut worst }: ProblemsJson) -> Self {
        if worst.is_none() && !listed.is_empty() {
            worst = Some(ProblemKind::from_fails_strict(fails_strict));
        }
        Self { listed, unlisted, worst }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(kind: ProblemKind) -> Problem {
        Problem { file: "a.json".into(), line: None, cause: "cut".into(), kind }
    }

    #[test]
    fn the_worst_kind_is_known_past_the_list_and_after_storing() {
        let mut problems = Problems::default();
        (0..150).for_each(|_| problems.add(problem(ProblemKind::Assumption)));
        assert!(!problems.fails_strict());
        problems.add(problem(ProblemKind::Unusable));
        let stored: Problems = serde_json::from_value(serde_json::json!(problems)).unwrap();
        assert_eq!((stored.worst(), stored.listed.len(), stored.count()), (Some(ProblemKind::Unusable), 100, 151));
    }

    #[test]
    fn a_record_without_kinds_is_read() {
        let json = r#"{"listed": [{"file": "a.json", "line": null, "cause": "cut", "fails_strict": false}],
            "unlisted": 3, "fails_strict": true}"#;
        let problems: Problems = serde_json::from_str(json).unwrap();
        assert_eq!(problems.listed, [problem(ProblemKind::Assumption)]);
        assert_eq!(problems.worst(), Some(ProblemKind::Unusable));
    }
}
