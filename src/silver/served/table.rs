//! The declaration of `silver_run_servers`.

use crate::silver::join::JoinedBy;
use crate::table::{Text, Time, table};

table! {
    /// One row per load-test run whose server's log is known.
    pub struct RunServer in "silver_run_servers", Whole, key(run_id) {
        /// The run.
        run_id: Text,
        /// What ties the two together: `link` (the tag `recording`), `folder` or `time`.
        joined_by: JoinedBy,
        /// The log.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The first line of that start of the server, as in `silver_server_uptimes`.
        source_line: i64,
        /// Its last line.
        last_line: i64,
        /// The worker that the prefix names.
        worker_id: Option<Text>,
        /// The first line of its boot; null if the log begins later.
        boot_line: Option<i64>,
        /// False if none of the periodic lines are known to be of the run.
        has_reports: bool,
        /// The run's start on the log's clock; null if all of the lines are the run's, or none.
        from_utc: Option<Time>,
        /// Its end.
        to_utc: Option<Time>,
        /// The time that one periodic line covers.
        period_s: Option<i64>,
        /// Whether the server did much more in that time than the run asked of it.
        is_shared: bool,
        /// The engine, its version and its parallelism, as a JSON object of texts.
        tags: Text,
        /// The other arguments that say how it serves.
        settings: Text,
    }
}
