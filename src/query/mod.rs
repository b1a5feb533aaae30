//! Users' SQL, over one consistent set of tables.

mod catalog;
mod dialect;
mod output;
mod plan;

use std::sync::Once;
use std::thread::ScopedJoinHandle;

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;
use polars::prelude::{DataFrame, Engine, LazyFrame, PlanCallback, PolarsError, SchemaRef};
use sqlparser::ast::{self, Statement};

pub use catalog::Catalog;
use dialect::parser;
pub use output::Cell;
pub use plan::parse_time;

/// Polars plans by recursion, with large frames in a debug build. Only what is used takes memory.
const STACK_BYTES: usize = 256 << 20;

const REBUILD: &str = "`benchlake run --rebuild` recovers from the landing";
const USE_DUCKDB: &str = "DuckDB can query the same tables: see `benchlake tables --duckdb`";

/// One `SELECT`.
pub struct Query(Box<ast::Query>);

/// A planned query, which gives its rows in batches.
pub struct Answer {
    plan: LazyFrame,
    schema: SchemaRef,
}

impl Query {
    pub fn parse(sql: &str) -> Result<Self> {
        // The parser ends a comment only at a line feed, and would drop the lines after it without a word.
        let sql = sql.replace("\r\n", "\n").replace('\r', "\n");
        let mut statements = parser(&sql).and_then(|mut parser| parser.parse_statements()).map_err(|error| {
            anyhow!("cannot read the query: {}", error.to_string().trim_start_matches("sql parser error: "))
        })?;
        ensure!(statements.len() <= 1, "give one SELECT at a time; this has {} statements", statements.len());
        match statements.pop() {
            Some(Statement::Query(query)) => Ok(Self(query)),
            Some(_) => bail!("only SELECT can be run; `benchlake tables` lists the tables and their columns"),
            None => bail!("the query is empty"),
        }
    }

    /// Every name after a `FROM` or `JOIN`, in lower case.
    pub fn table_names(&self) -> Result<Vec<String>> {
        let names = polars::sql::extract_table_identifiers(&self.0.to_string(), false, true)?;
        Ok(names.iter().map(|name| name.to_lowercase()).collect())
    }

    pub fn answer(&self, catalog: &Catalog) -> Result<Answer> {
        self.plan(catalog, false)
    }

    /// With the same rows in the same order whenever the tables hold the same rows.
    pub fn reproducible_answer(&self, catalog: &Catalog) -> Result<Answer> {
        self.plan(catalog, true)
    }

    fn plan(&self, catalog: &Catalog, is_reproducible: bool) -> Result<Answer> {
        guarded(&mut || {
            let mut plan = plan::plan(&self.0, catalog, is_reproducible)?;
            Ok(Answer { schema: plan.collect_schema()?, plan })
        })
    }
}

impl Answer {
    pub fn names(&self) -> Vec<&str> {
        self.schema.iter_names().map(|name| name.as_str()).collect()
    }

    /// Polars computes the next batch while `each` takes this one, and stops once `each` fails.
    fn stream(&self, each: &mut dyn FnMut(DataFrame) -> Result<()>) -> Result<()> {
        let (sender, batches) = crossbeam_channel::bounded(1);
        let end = sender.clone();
        let send = PlanCallback::new(move |batch| Ok(sender.send(Some(batch)).is_err()));
        let plan = self.plan.clone().sink_batches(send, true, None)?;
        std::thread::scope(|scope| {
            let running = scope.spawn(move || {
                let ran = guarded(&mut || Ok(plan.clone().collect_with_engine(Engine::Streaming).map(drop)?));
                end.send(None).ok();
                ran
            });
            batches.into_iter().while_some().try_for_each(each)?;
            running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

/// Runs Polars on a thread with a large stack. Its panics become errors, and its errors lose their dump of the plan.
fn guarded<T: Send>(work: &mut (dyn FnMut() -> Result<T> + Send)) -> Result<T> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let is_polars = |name: &str| name.starts_with("polars") || name.starts_with("async-executor");
            if !std::thread::current().name().is_some_and(is_polars) {
                report(panic);
            }
        }));
    });
    let thread = std::thread::Builder::new().name("polars-query".into()).stack_size(STACK_BYTES);
    match std::thread::scope(|scope| thread.spawn_scoped(scope, work).map(ScopedJoinHandle::join))? {
        Ok(Err(error)) if error.is::<PolarsError>() => match first_line(&error) {
            cause if cause.contains("`i128` to `i64`") => {
                bail!("an integer does not fit in 64 bits: CAST it AS DOUBLE")
            }
            cause if cause.contains("parquet") => {
                bail!("a table is damaged: {cause}; `benchlake verify` names it, and {REBUILD}")
            }
            cause => bail!(cause),
        },
        Ok(result) => result,
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            bail!("Polars could not run this query ({}). {USE_DUCKDB}", cause.unwrap_or("it gave no cause"))
        }
    }
}

fn first_line(error: &dyn std::fmt::Display) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

/// "; did you mean …?", if one of the names is near enough.
fn suggestion(wrong: &str, names: &[&str]) -> Option<String> {
    let wrong = wrong.to_lowercase();
    let nearness = |name: &str| {
        let name = name.to_lowercase();
        let is_part = wrong.len().min(name.len()) >= 3 && (name.contains(&wrong) || wrong.contains(&name));
        strsim::normalized_damerau_levenshtein(&wrong, &name) + if is_part { 0.3 } else { 0.0 }
    };
    let (score, name) = names.iter().rev().map(|name| (nearness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score >= 0.5).then(|| format!("; did you mean {name}?"))
}
