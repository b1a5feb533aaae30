//! Project folders that land the same path on one lake. The rules are the same for a bucket.

use crate::s3_support::{SILVER, requests_csv, rows_in};
use crate::support::{Project, Ran, files_in};

/// Runs one folder's `results/out.csv`, of so many requests to an endpoint.
fn run(team: &Project, folder: &str, (endpoint, requests): (&str, usize), flags: &[&str]) -> Ran {
    team.write(&format!("{folder}/results/out.csv"), requests_csv(endpoint, requests));
    again(team, folder, flags)
}

fn again(team: &Project, folder: &str, flags: &[&str]) -> Ran {
    team.ok([&["run", &format!("{folder}/results"), "-C", folder, "--lake", "lake"], flags].concat())
}

fn counted(team: &Project) -> u64 {
    rows_in(&team.ok(["tables", "--json", "--lake", "lake"]), SILVER)
}

#[test]
fn both_files_count_whichever_came_first() {
    let reports = [["a", "b"], ["b", "a"]].map(|[first, second]| {
        let team = Project::new();
        run(&team, first, (first, 3), &[]);
        run(&team, second, (second, 3), &[]).says("so both count");
        assert_eq!(counted(&team), 6);

        let manifest = team.read("lake/landing/manifest.json");
        again(&team, first, &[]).says("1 unchanged");
        run(&team, "fresh", (first, 3), &[]).says("1 unchanged");
        assert_eq!(team.read("lake/landing/manifest.json"), manifest);
        team.ok(["verify", "-C", first, "--lake", "lake"]);
        files_in(&team.path(&format!("{first}/gold")))
    });
    assert!(reports[0] == reports[1]);
}

#[test]
fn a_folder_replaces_only_its_own_version() {
    let team = Project::new();
    let steps = [
        ("a", ("a1", 1), 1),
        ("b", ("b1", 2), 3),
        ("a", ("a2", 4), 6),
        ("a", ("a3", 8), 10),
        ("b", ("b1", 16), 24),
        ("a", ("a1", 1), 17),
        // A stale copy, and a grown one, from folders that have landed nothing.
        ("c", ("b1", 5), 17),
        ("d", ("a1", 32), 48),
    ];
    for (folder, file, expected) in steps {
        run(&team, folder, file, &[]);
        assert_eq!(counted(&team), expected, "after {file:?}");
    }
}

#[test]
fn replace_displaces_the_others_and_tags_stay_with_their_version() {
    let team = Project::new();
    run(&team, "a", ("a", 1), &[]);
    run(&team, "b", ("b", 2), &[]);
    again(&team, "a", &["--tag", "host=a"]);
    let manifest: serde_json::Value = serde_json::from_str(&team.read("lake/landing/manifest.json")).unwrap();
    assert!(manifest["replaced"][0]["tags"]["host"] == "a" && manifest["files"][0]["tags"]["host"].is_null());

    again(&team, "b", &["--replace"]);
    again(&team, "a", &[]);
    assert_eq!(counted(&team), 2);
    again(&team, "a", &["--replace"]);
    assert_eq!(counted(&team), 1);
}
