//! What a file's name says of when in a test its reply was taken.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestEdge {
    Start,
    End,
}

/// The surest first, so that `after_cold_start` is an end.
const EDGE_WORDS: &[(&str, TestEdge)] = &[
    ("before", TestEdge::Start),
    ("after", TestEdge::End),
    ("pre", TestEdge::Start),
    ("post", TestEdge::End),
    ("initial", TestEdge::Start),
    ("final", TestEdge::End),
    ("end", TestEdge::End),
    ("finish", TestEdge::End),
    ("stop", TestEdge::End),
    ("last", TestEdge::End),
    ("begin", TestEdge::Start),
    ("start", TestEdge::Start),
    ("first", TestEdge::Start),
];

/// A word such as `before` in a file's name, or as the whole name of its folder.
#[derive(Debug, PartialEq)]
pub struct NamedEdge {
    pub edge: TestEdge,
    /// The path with `*` in the word's place, which both scrapes of a test share.
    pub test: String,
    pub is_in_file_name: bool,
}

impl NamedEdge {
    pub fn in_path(path: &str) -> Option<Self> {
        static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("a valid pattern"));
        let (folder, name) = split_name(path);
        for &(word, edge) in EDGE_WORDS {
            if let Some(found) = WORD.find_iter(name).find(|found| found.as_str().eq_ignore_ascii_case(word)) {
                let test = format!("{folder}{}*{}", &name[..found.start()], &name[found.end()..]);
                return Some(Self { edge, test, is_in_file_name: true });
            }
        }
        let (above, folder_name) = split_name(folder.trim_end_matches('/'));
        let &(_, edge) = EDGE_WORDS.iter().find(|(word, _)| folder_name.eq_ignore_ascii_case(word))?;
        Some(Self { edge, test: format!("{above}*/{name}"), is_in_file_name: false })
    }
}

/// The small number that ends a name such as `m0.prom` or `scrape_2.txt`. That of a copy, `m (1).prom`, is none.
pub fn serial_number(path: &str) -> Option<u8> {
    static SERIAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|[A-Za-z_/-])([0-9]{1,2})\.[A-Za-z]+$").expect("a valid pattern"));
    SERIAL.captures(path)?[1].parse().ok()
}

/// The folder with its last `/`, and the name.
pub fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edge_is_a_whole_word_of_the_name_or_the_whole_folder() {
        let named = [
            ("a/metricsBefore.txt", TestEdge::Start, "a/metrics*.txt"),
            ("a/c8.POST.prom", TestEdge::End, "a/c8.*.prom"),
            ("after_cold_start.prom", TestEdge::End, "*_cold_start.prom"),
            ("a/after/c8.prom", TestEdge::End, "a/*/c8.prom"),
        ];
        for (path, edge, test) in named {
            let found = NamedEdge::in_path(path).unwrap();
            assert_eq!((found.edge, found.test.as_str()), (edge, test));
        }
        for path in ["prefill.prom", "backend/m.prom", "before/a/m.prom", "cold_start/m.prom"] {
            assert_eq!(NamedEdge::in_path(path), None, "{path}");
        }
    }

    #[test]
    fn the_number_of_a_copy_is_no_serial_number() {
        let paths = ["a/m0.prom", "a/2.txt", "m_12.prom", "m (1).prom", "m 2.prom", "v0.25.prom", "c128.prom"];
        assert_eq!(paths.map(serial_number), [Some(0), Some(2), Some(12), None, None, None, None]);
    }
}
