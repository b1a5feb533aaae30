//! The declaration of `silver_tag_conflicts`.

use super::summaries::Summary;
use crate::silver::identity::Conflict;
use crate::table::{Text, table};

table! {
    /// One row per load-test run and tag on which weaker evidence contradicts stronger.
    pub struct TagConflict in "silver_tag_conflicts", Whole, key() {
        /// The run.
        run_id: Text,
        /// Its system.
        system_id: Text,
        /// The tag. `system` if one start of a server served two names that were meant as rivals.
        key: Text,
        /// The value that counts.
        value: Text,
        /// Who gave it: `tag`, `server`, `metadata` or `path`.
        said_by: Text,
        /// The value that does not count.
        overruled_value: Text,
        /// Who gave that.
        overruled_said_by: Text,
        /// The landed file.
        source_file: Text,
        /// The sha256 of that version of the file.
        source_sha256: Text,
        /// The line on which the run starts.
        source_line: Option<i64>,
    }
}

impl TagConflict {
    pub fn of(run: &Summary, conflict: &Conflict) -> Self {
        Self {
            run_id: run.run_id.clone(),
            system_id: run.system_id.clone(),
            key: conflict.key.as_str().into(),
            value: conflict.kept.value.as_str().into(),
            said_by: conflict.kept.witness.name().into(),
            overruled_value: conflict.overruled.value.as_str().into(),
            overruled_said_by: conflict.overruled.witness.name().into(),
            source_file: run.source_file.clone(),
            source_sha256: run.source_sha256.clone(),
            source_line: run.source_line,
        }
    }
}
