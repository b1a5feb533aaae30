//! The headings of a Markdown page, which are often all that tells its results apart: `## Before`, `## tp4`.

use itertools::Itertools;

/// A longer line before a code block is a sentence, and no caption.
const MAX_CAPTION_WORDS: usize = 5;

#[derive(Default)]
pub struct Headings {
    /// The headings above the current line, each with its level.
    open: Vec<(usize, String)>,
    /// A short line such as `**Before:**` since the last heading.
    caption: Option<String>,
    is_in_code: bool,
    /// The first line of each code block, with its headings and caption.
    blocks: Vec<(i64, Vec<String>)>,
}

impl Headings {
    pub fn read(&mut self, number: i64, line: &str) {
        let text = line.trim();
        if text.starts_with("```") {
            self.is_in_code = !self.is_in_code;
            let titles = self.open.iter().map(|(_, title)| title).chain(&self.caption).cloned();
            self.blocks.push((number, if self.is_in_code { titles.collect() } else { Vec::new() }));
        } else if !self.is_in_code {
            self.read_prose(text);
        }
    }

    fn read_prose(&mut self, text: &str) {
        let level = text.len() - text.trim_start_matches('#').len();
        let title = text.trim_matches(['#', '*', '_', ':', '-', ' ']);
        if level > 0 {
            self.open.retain(|(outer, _)| *outer < level);
            self.open.push((level, title.into()));
            self.caption = None;
        } else if text.ends_with([':', '*']) && title.split_whitespace().count() <= MAX_CAPTION_WORDS {
            self.caption = Some(title.into());
        }
    }

    /// A name for the result on each of these lines: the titles above it that not all of them have.
    pub fn names(&self, lines: &[i64]) -> Vec<String> {
        let titles_of = |&line: &i64| {
            let n_before = self.blocks.partition_point(|(first_line, _)| *first_line <= line);
            self.blocks[..n_before].last().map_or(&[][..], |(_, titles)| titles)
        };
        let all = lines.iter().map(titles_of).collect_vec();
        let n_under = all.iter().flat_map(|titles| titles.iter().unique()).counts();
        all.iter().map(|titles| titles.iter().filter(|title| n_under[title] < all.len()).join(" ")).collect()
    }
}
