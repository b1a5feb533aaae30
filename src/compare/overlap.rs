//! Measurements that both sides name. They would pull the sides together.

use std::collections::HashSet;

use super::measurement::Measurement;
use super::pair::Members;
use super::sides::SideName;

fn shared_ids(members: &Members) -> HashSet<u64> {
    let ids = members.map(|side| side.iter().map(|member| member.id).collect::<HashSet<_>>());
    ids.base.intersection(&ids.new).copied().collect()
}

pub fn is_total(members: &Members) -> bool {
    let shared = shared_ids(members);
    !shared.is_empty() && members.all().all(|member| shared.contains(&member.id))
}

/// Leaves each to the side that has no others, or else to neither. Returns how many there were.
pub fn separate(members: &mut Members) -> usize {
    let shared = shared_ids(members);
    let is_own = |member: &&Measurement| !shared.contains(&member.id);
    let has_own = members.map(|side| side.iter().any(is_own));
    for side in SideName::BOTH {
        if *has_own.of(side) || !*has_own.of(side.other()) {
            members.of_mut(side).retain(is_own);
        }
    }
    shared.len()
}
