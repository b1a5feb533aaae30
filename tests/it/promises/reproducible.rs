//! The same inputs give the same reports, byte for byte.

use super::inputs::{built, log, mixed, project_with, series, sweep};
use super::lake::reports;
use crate::support::{Project, Ran, files_in};

fn run_on(threads: &str, project: &Project, args: &[&str]) {
    let (zone, locale) = if threads == "1" { ("Asia/Kathmandu", "tr_TR.UTF-8") } else { ("America/St_Johns", "de_DE") };
    let environment =
        [("RAYON_NUM_THREADS", threads), ("POLARS_MAX_THREADS", threads), ("TZ", zone), ("LC_ALL", locale)];
    Ran::of(project.command(args).envs(environment)).exits(0);
}

#[test]
fn whatever_the_zone_locale_path_threads_and_order_of_arrival() {
    let mut files = mixed().to_vec();
    files.extend([
        ("in/a copy.json", series("a", &[9000, 12_000])),
        ("in/bad.json", r#"{"kind": "serverless_coldstart"}"#.into()),
        ("in/t.json", sweep(2, 300)),
        ("in/x.log", log(0..3)),
    ]);
    // One in each arrival, so that rows stored in the order of arrival would show.
    for (index, path) in ["in/0.json", "in/1.json", "in/2.json", "in/3.json"].into_iter().enumerate() {
        files.insert(index * 3, (path, series(path, &[7000 + index as u32])));
    }
    let expected = reports(&built(files.clone()));
    let elsewhere = project_with(files.clone());
    for threads in ["1", "4"] {
        let folder = format!("déjà vu/{threads}%");
        run_on(threads, &elsewhere, &["-C", &folder, "run", "in"]);
        assert!(files_in(&elsewhere.path(&folder).join("gold")) == expected, "{threads} threads");
    }
    let backwards = Project::new();
    for some in files.rchunks(3) {
        some.iter().for_each(|(path, text)| backwards.write(path, text));
        run_on("2", &backwards, &["run", "in"]);
    }
    assert!(reports(&backwards) == expected);
}

#[test]
#[ignore = "takes minutes"]
fn soak_million_rows() {
    let project = project_with((0..20).map(|seed| (format!("in/{seed}.json"), sweep(seed, 50_000))));
    let report_on = |threads: &str| {
        run_on(threads, &project, &["-C", threads, "run", "in"]);
        files_in(&project.path(threads).join("gold"))
    };
    let expected = report_on("1");
    assert!(report_on("2") == expected && report_on("4") == expected);
    let count = ["-C", "4", "sql", "SELECT count(*) AS n FROM silver_sweep_requests", "--format", "csv"];
    assert_eq!(project.ok(count).stdout, "n\n1000000\n");
}
