//! A sentence or a few, with emphasis, code and links.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{MAX_SHOWN_CHARS, abridged};

#[derive(Clone)]
pub enum Span {
    Text(String),
    Strong(String),
    /// If it is the name of a table that the report shows, it links there.
    Code(String),
    /// `to` is an id within the report.
    Link {
        text: String,
        to: String,
    },
}

#[derive(Clone, Default)]
pub struct Line(pub Vec<Span>);

impl Line {
    pub fn of(text: impl Into<String>) -> Self {
        Self::default().text(text)
    }

    /// A line with a lead in bold.
    pub fn led(lead: impl Into<String>) -> Self {
        Self::default().strong(lead)
    }

    /// Our own words, never a user's: what is between backticks is code.
    pub fn prose(text: &str) -> Self {
        let span =
            |(at, part): (usize, &str)| if at % 2 == 0 { Span::Text(part.into()) } else { Span::Code(part.into()) };
        Self(text.split('`').enumerate().map(span).collect())
    }

    /// Adds advice, in which the names of gold tables, and what is between backticks, are code.
    pub fn advice(mut self, text: &str) -> Self {
        static CODE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"`[^`]+`|\bgold_[a-z_]+\b").expect("the pattern is valid"));
        let (text, mut from) = (abridged(text, MAX_SHOWN_CHARS), 0);
        for code in CODE.find_iter(&text) {
            self = self.text(&text[from..code.start()]).code(code.as_str().trim_matches('`'));
            from = code.end();
        }
        self.text(&text[from..])
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        self.with(Span::Text(text.into()))
    }

    pub fn strong(self, text: impl Into<String>) -> Self {
        self.with(Span::Strong(text.into()))
    }

    pub fn code(self, text: impl Into<String>) -> Self {
        self.with(Span::Code(text.into()))
    }

    pub fn link(self, text: impl Into<String>, to: impl Into<String>) -> Self {
        self.with(Span::Link { text: text.into(), to: to.into() })
    }

    /// Adds the command that runs a query.
    pub fn query(self, sql: &str) -> Self {
        self.code(format!("benchlake sql \"{sql}\""))
    }

    fn with(mut self, span: Span) -> Self {
        self.0.push(span);
        self
    }
}

/// For our own words at the start of a sentence. A percentile such as p99 stays as it is, and so must a user's name.
pub fn capitalised(text: &str) -> String {
    if text.chars().nth(1).is_some_and(|second| second.is_ascii_digit()) {
        return text.into();
    }
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
