//! Runs the cases of `tests/tables`: a few given rows, and the rows that the steps must make of them.

mod case;
mod cells;
mod expect;
mod tables;

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use case::Case;

fn check(case: &Case) -> Result<()> {
    let mut tables = tables::Tables::given(case)?;
    for expected in &case.expected {
        expect::check(expected, &mut tables)?;
    }
    Ok(())
}

#[test]
fn given_rows_give_the_expected_rows() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tables");
    let only = std::env::var("CASES").unwrap_or_default();
    let mut cases = Vec::new();
    for entry in walkdir::WalkDir::new(&folder).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&folder).unwrap().to_str().unwrap();
        if name.ends_with(".md") && name != "README.md" && name.contains(&only) {
            cases.extend(case::read_all(name, &std::fs::read_to_string(&path).unwrap()).unwrap());
        }
    }
    assert!(!cases.is_empty(), "no case has `{only}` in its path");
    let failures: Vec<String> =
        cases.par_iter().filter_map(|case| Some(format!("{}: {:#}", case.name, check(case).err()?))).collect();
    assert!(failures.is_empty(), "{} of {} cases fail\n\n{}", failures.len(), cases.len(), failures.join("\n\n"));
}

#[test]
fn a_wrong_expectation_fails() {
    let given = "# Case\n## given silver_startup_iterations\n| startup_s |\n|---|\n| 2.25 |\n";
    let passes = |expected: &str| {
        let text = format!("{given}## expect silver_startup_iterations\n| startup_s |\n|---|\n{expected}\n");
        check(&case::read_all("inline", &text).unwrap()[0]).is_ok()
    };
    assert!(passes("| 2.25 |") && passes("| 2.250 |"));
    for wrong in ["| 2 |", "| 2.26 |", "| |", "", "| 2.25 |\n| 2.25 |"] {
        assert!(!passes(wrong), "{wrong}");
    }
}
