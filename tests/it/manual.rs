//! The manual must show what the product does.

use crate::sql::run_script;
use crate::support::Project;

#[test]
#[ignore = "needs Python"]
fn python_every_command_of_the_manual_runs_and_every_link_leads_somewhere() {
    let project = Project::new();
    project.ok(["init", "--sample"]);
    project.ok(["run"]);
    run_script(&project, "manual.py");
}
