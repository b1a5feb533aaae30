//! A commit is a version of a system, and may bring another version of the engine with other defaults.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::account::{Account, Claim};
use super::evidence::Witness;
use super::keys;

/// For each run, the traits that only follow its engine's version from commit to commit, and so set no system apart.
/// Two versions under one commit are rivals, and keep all their traits.
pub fn traits_of_upgrades(accounts: &[Account]) -> Vec<BTreeSet<&str>> {
    let version = |run: usize| accounts[run].tag(keys::ENGINE_VERSION);
    let commit = |run: usize| accounts[run].tag(keys::COMMIT);
    let lasting = |run: &usize| {
        let traits = accounts[*run].traits.iter().filter(|(key, claim)| !may_be_a_default(key, claim));
        traits.map(|(key, claim)| (key, &claim.value)).collect_vec()
    };
    let mut passing = vec![BTreeSet::new(); accounts.len()];
    let versioned = (0..accounts.len()).filter(|&run| version(run).is_some() && commit(run).is_some());
    for history in versioned.into_group_map_by(lasting).into_values() {
        let by_version = history.iter().copied().into_group_map_by(|&run| version(run));
        let has_rivals =
            !history.iter().map(|&run| (commit(run), version(run))).unique().map(|(commit, _)| commit).all_unique();
        if by_version.len() == 1 || has_rivals {
            continue;
        }
        let said =
            history.iter().flat_map(|&run| &accounts[run].traits).filter(|(key, claim)| may_be_a_default(key, claim));
        let value = |run: usize, key: &str| accounts[run].traits.get(key).map(|claim| &claim.value);
        let is_of_version =
            |key: &&str| by_version.values().all(|runs| runs.iter().map(|&run| value(run, key)).all_equal());
        let varies = |key: &&str| !history.iter().map(|&run| value(run, key)).all_equal();
        let keys: BTreeSet<&str> =
            said.map(|(key, _)| key.as_str()).unique().filter(is_of_version).filter(varies).collect();
        for &run in &history {
            passing[run].clone_from(&keys);
        }
    }
    passing
}

fn may_be_a_default(key: &str, claim: &Claim) -> bool {
    claim.witness == Witness::Server && !keys::WELL_KNOWN.contains(&key)
}
