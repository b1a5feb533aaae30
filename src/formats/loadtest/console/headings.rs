//! The headings and captions of a page, which are often all that tells its results apart: `## Before`, `tp4:`.

use std::collections::HashMap;

use itertools::Itertools;

use super::next_cue;

/// A longer line is a sentence, and no caption.
const MAX_CAPTION_WORDS: usize = 5;
const MARKS: [char; 7] = ['#', '*', '_', ':', '-', '=', ' '];

#[derive(Default)]
pub struct Headings {
    /// The headings above the current line, each with its level.
    open: Vec<(usize, String)>,
    /// A short line such as `**Before:**` since the last heading.
    caption: Option<String>,
    is_in_code: bool,
    /// The first line of each code block, with its headings and caption.
    blocks: Vec<(i64, Vec<String>)>,
    /// The last line that was not empty, if someone may have typed it as a name.
    short_line: Option<String>,
    /// That line, for each line on which a result may start.
    short_line_above: HashMap<i64, String>,
}

impl Headings {
    pub fn read(&mut self, number: i64, line: &str) {
        let text = line.trim();
        self.note_short_line(number, text);
        if text.starts_with("```") {
            self.is_in_code = !self.is_in_code;
            let titles = self.open.iter().map(|(_, title)| title).chain(&self.caption).cloned();
            self.blocks.push((number, if self.is_in_code { titles.collect() } else { Vec::new() }));
        } else if !self.is_in_code {
            self.read_prose(text);
        }
    }

    fn note_short_line(&mut self, number: i64, text: &str) {
        if text.is_empty() {
            return;
        }
        let above = self.short_line.take();
        if next_cue(text).is_some() {
            self.short_line_above.extend(above.map(|above| (number, above)));
        } else if is_short(text) && text.contains(char::is_alphabetic) && !text.contains(['|', '`']) {
            self.short_line = Some(text.trim_matches(MARKS).into());
        }
    }

    fn read_prose(&mut self, text: &str) {
        let level = text.len() - text.trim_start_matches('#').len();
        let title = text.trim_matches(MARKS);
        if level > 0 {
            self.open.retain(|(outer, _)| *outer < level);
            self.open.push((level, title.into()));
            self.caption = None;
        } else if text.ends_with([':', '*']) && is_short(title) {
            self.caption = Some(title.into());
        }
    }

    /// A name for the result on each of these lines: the titles above it that not all of them have.
    pub fn names(&self, lines: &[i64]) -> Vec<String> {
        // Above only some results, a short line may be about all that follow it.
        let has_each_a_caption = lines.iter().all(|line| self.short_line_above.contains_key(line));
        let titles_of = |line: &i64| {
            let n_before = self.blocks.partition_point(|(first_line, _)| first_line <= line);
            let of_block = self.blocks[..n_before].last().into_iter().flat_map(|(_, titles)| titles);
            of_block.chain(self.short_line_above.get(line).filter(|_| has_each_a_caption)).unique().collect_vec()
        };
        let all = lines.iter().map(titles_of).collect_vec();
        let n_under = all.iter().flatten().counts();
        all.iter().map(|titles| titles.iter().filter(|title| n_under[title] < all.len()).join(" ")).collect()
    }
}

fn is_short(text: &str) -> bool {
    text.split_whitespace().nth(MAX_CAPTION_WORDS).is_none()
}
