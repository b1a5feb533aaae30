//! Which test a scrape belongs to, as far as its path and tags say. Nothing is differenced from one test to the next.

use std::sync::LazyLock;

use regex::Regex;

use crate::formats::server::origin::RECORDING_TAG;
use crate::formats::server::test_edge::{NamedEdge, TestEdge, split_name};
use crate::silver::server::scrapes::Scrape;
use crate::step::SourceFile;
use crate::table::Text;

/// A poller may begin a new folder each day or hour.
static DATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"20\d\d[-_./]?\d\d[-_./]?\d\d(?:/\d\d/)?").expect("a valid pattern"));

pub struct TestScope {
    /// Or the recording: `scrape` puts all of those in one folder.
    folder: Text,
    /// What the scrapes of one test share: a name but for its time and edge, a file, or else the folder.
    pub test: Text,
    pub edge: Option<TestEdge>,
}

impl TestScope {
    pub fn of(file: &SourceFile, scrape: &Scrape, is_alone_in_file: bool) -> Self {
        let (path, recording) = (file.path.as_str(), file.tag(RECORDING_TAG));
        let folder = recording.clone().unwrap_or_else(|| Text::new(DATE.replace_all(split_name(path).0, "")));
        let timeless_path = scrape.path_pattern.as_deref().unwrap_or(path);
        if let Some(named) = NamedEdge::in_path(timeless_path) {
            return Self { folder, test: named.test.into(), edge: Some(named.edge) };
        }
        let test = if let Some(recording) = recording {
            recording
        } else if scrape.path_pattern.is_some() {
            Text::new(DATE.replace_all(timeless_path, ""))
        } else if scrape.scraped_at.is_none() && !is_alone_in_file {
            Text::new(path)
        } else {
            folder.clone()
        };
        Self { folder, test, edge: None }
    }

    /// Whether this is a test's first scrape. One that is alone in its test is taken for its end: what the server did
    /// since the scrape before is then that test's.
    pub fn opens_a_test(&self, previous: &Self, next: Option<&Self>) -> bool {
        let opens_a_folder = next.is_some_and(|next| next.folder == self.folder) && previous.folder != self.folder;
        let opens_a_name = next.is_some_and(|next| next.test == self.test) && previous.test != self.test;
        match (previous.edge, self.edge) {
            (_, Some(TestEdge::End)) => false,
            (None | Some(TestEdge::End), Some(TestEdge::Start)) => true,
            // Scrapes under load lie between a test's two edges, with other names.
            (Some(TestEdge::Start), None) => opens_a_folder,
            _ => opens_a_folder || opens_a_name,
        }
    }
}
