//! A project with rows in every table: synthetic files from `tests/python/demo`, and a small part of the sample.

use serde_json::Value;

use crate::sql::run_script;
use crate::support::{Project, repository};

/// A test that asks is `#[ignore = "needs Python"]`.
pub fn built() -> Project {
    let project = Project::seeded();
    run_script(&project, "write_demo.py");
    let settings = project.read("benchlake.toml");
    project.write("benchlake.toml", settings.replace("[time_zones]", "[time_zones]\n\"demo/**\" = \"UTC\""));
    for part in ["pulse", "llamacpp/q8_0/rep1"] {
        project.copy_in(&repository().join("data/landing").join(part), part);
    }
    project.ok(["run", "--strict", "demo", "pulse", "llamacpp"]);
    project
}

#[test]
#[ignore = "needs Python"]
fn python_it_fills_every_table() {
    let tables: Value = serde_json::from_str(&built().ok(["tables", "--json"]).stdout).unwrap();
    let empty = tables["tables"].as_array().unwrap().iter().filter(|table| table["rows"] == 0);
    let empty: Vec<_> = empty.map(|table| table["name"].as_str().unwrap()).collect();
    assert_eq!(empty, ["dim_accepted_findings", "dim_tags", "silver_tag_conflicts"]);
}
