//! Like with like: which measurements of one side are compared with which of the other. Silver has said what is one
//! model, system, workload and load within a side; this finds each one's partner on the other.

use itertools::Itertools;

use super::measurement::Measurement;
use super::pair::{Members, Pair};
use super::side::Side;
use super::sides::{SideName, Sides};
use super::subject::Subject;
use super::{overlap, systems, workloads};
use crate::measure::Kind;
use crate::silver::identity::Model;
use crate::text::count;

pub struct Paired<'a> {
    pub pairs: Vec<Pair<'a>>,
    /// Measurements that both sides named.
    pub n_shared: usize,
}

pub fn pair<'a>(sides: &Sides<Side>, measured: Sides<&'a [Measurement]>) -> Paired<'a> {
    let subject = Subject::of(sides.base.condition(), sides.new.condition());
    let has_files = sides.both().iter().any(|side| side.is_of_files());
    let mut paired = Paired { pairs: Vec::new(), n_shared: 0 };
    for kind in Kind::ALL {
        let mut members: Members = measured.map(|&side| side.iter().filter(|member| member.kind == kind).collect());
        // Two picks of one lake may overlap in whole systems. Files that were copied are still each other's partners.
        if !has_files {
            paired.n_shared += overlap::separate(&mut members);
        }
        for rivals in by_model(Pair::new(kind, members), subject) {
            for system in systems::split(&rivals, subject) {
                for load in by_load(&system) {
                    paired.pairs.extend(workloads::split(&load, subject));
                }
            }
        }
    }
    for pair in &mut paired.pairs {
        if overlap::is_total(&pair.members) {
            pair.notes.push("Both sides hold the very same measurements.".into());
        } else {
            paired.n_shared += overlap::separate(&mut pair.members);
        }
    }
    paired
}

fn family(member: &Measurement) -> Option<&str> {
    member.origin.model.as_ref().map(Model::family)
}

/// An unknown model pairs with an unknown one. It is the only known one if its side never says, or if it failed too
/// early to.
fn by_model(pair: Pair<'_>, subject: Subject) -> Vec<Pair<'_>> {
    if subject == Subject::Model {
        return vec![pair];
    }
    let mut groups = pair.members.grouped_by(family);
    let known = groups.keys().copied().flatten().collect_vec();
    if let [only] = known[..] {
        for side in SideName::BOTH {
            let is_silent = pair.members.of(side).iter().all(|member| family(member).is_none());
            let unknown = groups.entry(None).or_default().of_mut(side);
            let assumed = unknown.extract_if(.., |member| is_silent || member.failed_share() == 1.0).collect_vec();
            groups.entry(Some(only)).or_default().of_mut(side).extend(assumed);
        }
    }
    groups.into_values().map(|members| pair.part(None, members)).collect()
}

fn by_load<'a>(pair: &Pair<'a>) -> Vec<Pair<'a>> {
    let mut bursts = pair.members.all().filter_map(Measurement::traffic).filter(|traffic| traffic.is_burst);
    let are_bursts_counted = bursts.all(|traffic| traffic.sent.is_some());
    let burst_size = |member: &Measurement| match member.traffic() {
        Some(traffic) if traffic.is_burst && are_bursts_counted => traffic.sent,
        _ => None,
    };
    let groups =
        pair.members.grouped_by(|member| (member.load.name.clone(), burst_size(member), member.offline_kind()));
    // The bits of numbers from 0 up sort as the numbers do.
    let size =
        |members: &Members| members.all().map(|member| (member.load.rate.to_bits(), member.load.concurrency)).min();
    let mut parts = Vec::new();
    for ((name, burst_size, _), members) in groups.into_iter().sorted_by_key(|(_, members)| size(members)) {
        let burst = burst_size.map(|sent| format!("{} at once", count(sent as u64, "request")));
        parts.push(pair.part(name.map(String::from).into_iter().chain(burst), members));
    }
    parts
}
