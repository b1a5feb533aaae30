//! Lists of words that are looked up on the hot path.

use std::sync::OnceLock;

use foldhash::HashSet;

const LONGEST_WORD: usize = 24;

pub struct Words {
    /// In lower case, with spaces between them.
    list: &'static str,
    set: OnceLock<HashSet<&'static [u8]>>,
}

impl Words {
    pub const fn new(list: &'static str) -> Self {
        Self { list, set: OnceLock::new() }
    }

    /// Whatever its case.
    pub fn has(&self, word: &[u8]) -> bool {
        let mut buffer = [0; LONGEST_WORD];
        let Some(lower_case) = buffer.get_mut(..word.len()) else { return false };
        lower_case.copy_from_slice(word);
        lower_case.make_ascii_lowercase();
        let set = self.set.get_or_init(|| self.list.split_ascii_whitespace().map(str::as_bytes).collect());
        set.contains(&*lower_case)
    }
}
