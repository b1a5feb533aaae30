//! The page in Chromium. Each test makes a project, and a check in `tests/browser/` reads its page from disk.

use std::process::Command;

use serde_json::json;

use crate::changes::{nightly, slower_from};
use crate::coldstart::series_json;
use crate::dashboard::{HOSTILE, land_rivals, land_tagged};
use crate::explain::{Log, result, telemetry};
use crate::loadtest_support::{lines, vllm, with};
use crate::support::{Project, Ran, corpus, repository};

fn check(project: &Project, script: &str, name: &str) {
    let script = repository().join("tests/browser").join(script);
    Ran::of(Command::new("node").arg(script).arg(project.path("gold")).args([name, HOSTILE])).exits(0);
}

/// Beside the rivals of [`land_rivals`]: 30 nights whose TPOT rises 6% at `c19`, a model whose runs last 3 s, and two
/// engines of which `x` starts sooner, but not on a fresh host.
fn study() -> Project {
    let project = nightly(30, slower_from(19, 1.06));
    project.write("benchlake.toml", "[slo]\nttft_ms_p99 = 250\n[report]\ntitle = 'Sable & friends'");
    project.ok(["land", "nightly"]);
    land_rivals(&project);
    for (system, rate) in [("quick", 30), ("slow", 20)] {
        let run = json!({"model_id": "Wren-1B", "duration": 3, "request_rate": 30, "request_throughput": rate});
        land_tagged(&project, &format!("{system}/run.json"), vllm(run).to_string(), &format!("system={system}"));
    }
    let boots: [(_, _, &[u32]); 4] = [
        ("x", "warm", &[10_000, 11_000, 12_000]),
        ("x", "fresh", &[90_000]),
        ("y", "warm", &[20_000, 21_000, 22_000]),
        ("y", "fresh", &[40_000]),
    ];
    for (engine, host, waits) in boots {
        let (folder, tags) =
            (format!("{engine}-{host}"), format!("model=m gpu_model=L4 engine={engine} host_state={host}"));
        land_tagged(&project, &format!("{folder}/boots.json"), series_json(&folder, waits), &tags);
    }
    project.ok(["run"]);
    project
}

macro_rules! checks_of_the_study {
    ($($test:ident: $script:literal $name:literal,)+) => {$(
        #[test]
        #[ignore = "needs Chromium: make test-services"]
        fn $test() {
            check(&study(), $script, $name);
        }
    )+};
}

checks_of_the_study! {
    the_first_screen_gives_the_answers: "figures.js" "summary",
    a_trend_shows_each_metric_with_its_step_and_commit: "figures.js" "trend",
    a_load_that_misses_the_target_looks_the_same_in_every_chart: "figures.js" "cost",
    a_model_of_short_runs_says_that_it_is_provisional: "figures.js" "shortRuns",
    each_mark_tells_its_own_figures: "figures.js" "tooltips",
    a_warning_names_its_files_and_links_to_its_table: "figures.js" "pooledBoots",
    the_summary_prints_on_one_page_and_nothing_is_cropped: "using.js" "printing",
    links_and_marks_work_by_keyboard_and_back_returns: "using.js" "keyboard",
    the_contents_cover_nothing: "using.js" "nothingIsCovered",
    findings_and_rankings_fit_a_phone: "using.js" "phone",
    place_sort_folds_filter_and_theme_survive_a_reload: "using.js" "remembering",
    the_page_reads_without_script: "using.js" "withoutScript",
}

#[test]
#[ignore = "needs Chromium: make test-services"]
fn a_click_on_a_run_opens_its_queue_cache_and_power() {
    let project = Project::new();
    project.write("s/slow.json", result(100..200).to_string());
    project.write("s/light.json", with(result(300..400), json!({"request_rate": 1})).to_string());
    let log = Log::default().boot(0, "'max_num_seqs': 64").serve(100..200, 200, 30, 99).calm(300..400);
    project.write("s/server.log", log.0);
    project.write(
        "s/gpus.csv",
        telemetry(0..500, |gpu, at| gpu == 0 && [100..200, 300..400].iter().any(|run| run.contains(&at))),
    );
    project.ok(["run", "s"]);
    check(&project, "figures.js", "diagnosis");
}

#[test]
#[ignore = "needs Chromium: make test-services"]
fn users_text_stays_text() {
    let project = Project::new();
    // An alias keeps the whole of a name with a slash in it.
    project.write("benchlake.toml", format!("[report]\ntitle = {0}\n[model_aliases]\n{0} = {0}", json!(HOSTILE)));
    for (folder, system, speed) in [("a", HOSTILE, 1.0), ("b", "=1+1", 0.5)] {
        let run =
            |rate: f64| vllm(json!({"model_id": HOSTILE, "request_rate": rate, "request_throughput": rate * speed}));
        project.write(&format!("{folder}/runs.json"), lines(&[run(10.0), run(20.0)]));
        project.ok(["land", folder, "--tag", &format!("system={system}"), "--tag", &format!("note={system}")]);
    }
    project.ok(["run"]);
    check(&project, "figures.js", "usersText");
}

#[test]
#[ignore = "needs Chromium: make test-services"]
fn on_the_corpus_two_medians_of_one_system_say_why_they_differ() {
    let project = Project::seeded();
    project.copy_in(&corpus("runpod-seeds"), "seeds");
    project.ok(["run".into(), corpus("runpod/emberserve"), corpus("runpod/pulse")]);
    check(&project, "figures.js", "medians");
}
