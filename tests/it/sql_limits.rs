//! The limits on queries that `docs/reference/limits.md` states.

use serde_json::json;

use crate::sql::three_cold_starts;
use crate::support::{Project, Ran};

/// Each has the value 1, as does `@`, and adds one level around it.
const EXPRESSIONS: [&str; 13] = [
    "(@)",
    "abs(@)",
    "(0 + 1 * @)",
    "coalesce(NULL, @)",
    "nullif(@, 0)",
    "sign(@)",
    "CAST(@ AS BIGINT)",
    "CASE WHEN n = 0 THEN 0 ELSE @ END",
    "CASE @ WHEN 0 THEN 0 WHEN 1 THEN 1 END",
    "if(NOT @ BETWEEN 2 AND 3, 1, 0)",
    "[1, 2][@]",
    "trunc(@ / 1)",
    "(SELECT @ FROM one)",
];

/// Each gives one row in which `n` is 1, as does `@`.
const QUERIES: [&str; 6] = [
    "(@)",
    "SELECT n FROM (@)",
    "WITH w AS (@) SELECT n FROM w",
    "SELECT n FROM one WHERE n IN (@)",
    "SELECT n FROM one WHERE EXISTS (@)",
    "SELECT n FROM one UNION (@)",
];

fn nested(wrapper: &str, innermost: &str, levels: usize) -> String {
    let (before, after) = wrapper.split_once('@').unwrap();
    format!("{}{innermost}{}", before.repeat(levels), after.repeat(levels)).replace("FROM one", "FROM gold_one")
}

fn project() -> Project {
    let project = three_cold_starts();
    project.write("models/one.sql", "SELECT 1 AS n");
    project.ok(["run", "results"]);
    project
}

fn ask(project: &Project, query: &str) -> Ran {
    project.write("q.sql", query);
    project.benchlake(["sql", "--file", "q.sql", "--format", "csv"])
}

#[test]
fn every_way_of_nesting_has_200_levels() {
    let project = project();
    let check = |wrapper: &str, query: &dyn Fn(usize) -> String| {
        let ran = ask(&project, &query(200));
        assert!(matches!(ran.stdout.as_str(), "n\n1\n" | "n\n1.0\n"), "{wrapper}: {ran:?}");
        for levels in [201, 20_000] {
            ask(&project, &query(levels)).exits(3).says("more than 200 levels").says("--engine duckdb");
        }
    };
    for wrapper in EXPRESSIONS {
        check(wrapper, &|levels| format!("SELECT {} AS n FROM gold_one", nested(wrapper, "n", levels)));
    }
    for wrapper in QUERIES {
        check(wrapper, &|levels| nested(wrapper, "SELECT n FROM one", levels));
    }
    project.write("models/deep.sql", nested("SELECT n FROM (@)", "SELECT n FROM one", 200));
    project.ok(["run"]);
    assert_eq!(project.gold("gold_deep"), [json!({"n": 1})]);
}

#[test]
fn chains_have_1000_links() {
    let project = project();
    let sum = |links: usize| format!("SELECT n{} AS n FROM gold_one", " + n".repeat(links));
    let negation = |links: usize| format!("SELECT {}true AS n", "NOT ".repeat(links));
    let union = |links: usize| format!("SELECT count(*) AS n FROM (SELECT 1{})", " UNION ALL SELECT 1".repeat(links));
    assert_eq!(ask(&project, &sum(1000)).exits(0).stdout, "n\n1001\n");
    assert_eq!(ask(&project, &negation(1000)).exits(0).stdout, "n\ntrue\n");
    assert_eq!(ask(&project, &union(100)).exits(0).stdout, "n\n101\n");
    for too_long in [sum(1001), sum(250_000), negation(1001), union(999), union(50_000)] {
        ask(&project, &too_long).exits(3).says("more than 1000");
    }
    ask(&project, &negation(250_000)).exits(3);
    let memberships = format!("SELECT true{} AS n", " IN (true, NULL)".repeat(200));
    assert_eq!(ask(&project, &memberships).exits(0).stdout, "n\ntrue\n");
    ask(&project, &sum(300_000)).exits(3).says("longer than 1 MiB");
    let list = (1..=3000).map(|n| n.to_string()).collect::<Vec<_>>().join(", ");
    assert_eq!(ask(&project, &format!("SELECT n FROM gold_one WHERE n IN ({list})")).exits(0).stdout, "n\n1\n");
}

#[test]
fn a_moving_window_has_1000_rows() {
    let project = project();
    let window = |before: usize| format!("SELECT sum(n) OVER (ORDER BY n ROWS {before} PRECEDING) AS n FROM gold_one");
    assert_eq!(ask(&project, &window(999)).exits(0).stdout, "n\n1\n");
    ask(&project, &window(1000)).exits(3).says("--engine duckdb");
}
