//! One gateway snapshot's fields, and what changed between two.

use std::collections::{BTreeMap, BTreeSet};

use super::paths::{FieldPath, LANE_SECTIONS, TIER_SECTION};
use crate::formats::server::gateway_fields::FieldKind;
use crate::gold::server::numbers::{share, sum, whole};
use crate::silver::server::gateway::GatewayField;
use crate::table::{Text, view};

view! {
    pub struct SnapshotField of GatewayField {
        scrape_index: i64,
        field: Text,
        member: Option<Text>,
        value: Option<f64>,
        text: Option<Text>,
    }
}

/// Highest priority first. Any other tier follows by name.
const TIERS: [&str; 4] = ["paid", "sub", "free", "background"];

#[derive(Clone, Default)]
pub struct GatewaySnapshot {
    /// With one entry per tier or lane.
    by_path: BTreeMap<Text, Vec<SnapshotField>>,
}

impl GatewaySnapshot {
    pub fn read(fields: impl Iterator<Item = SnapshotField>) -> Self {
        let mut snapshot = Self::default();
        for field in fields {
            snapshot.by_path.entry(field.field.clone()).or_default().push(field);
        }
        snapshot
    }

    fn entries(&self, path: &str) -> impl Iterator<Item = &SnapshotField> {
        self.by_path.get(path).into_iter().flatten()
    }

    fn entry(&self, path: &str, member: Option<&str>) -> Option<&SnapshotField> {
        self.entries(path).find(|field| field.member.as_deref() == member)
    }

    fn of_kind(&self, is_wanted: fn(FieldKind) -> bool) -> impl Iterator<Item = &SnapshotField> {
        let wanted = self.by_path.iter().filter(move |(path, _)| FieldKind::of(path).is_some_and(is_wanted));
        wanted.flat_map(|(_, fields)| fields)
    }

    /// A field's value, added up over its tiers or lanes; unknown if one of them is.
    pub fn number(&self, path: FieldPath) -> Option<f64> {
        self.entries(path.as_str()).map(|field| field.value).reduce(sum)?
    }

    pub fn count(&self, path: FieldPath) -> Option<i64> {
        whole(self.number(path))
    }

    pub fn flag(&self, path: FieldPath) -> Option<bool> {
        Some(self.number(path)? != 0.0)
    }

    pub fn highest(&self, path: FieldPath) -> Option<f64> {
        self.entries(path.as_str()).filter_map(|field| field.value).reduce(f64::max)
    }

    pub fn ratio(&self, part: FieldPath, whole: FieldPath) -> Option<f64> {
        share(self.number(part), self.number(whole))
    }

    pub fn text(&self, path: FieldPath, member: Option<&str>) -> Option<Text> {
        self.entry(path.as_str(), member)?.text.clone().filter(|text| !text.is_empty())
    }

    pub fn number_of(&self, path: FieldPath, member: &str) -> Option<f64> {
        self.entry(path.as_str(), Some(member))?.value
    }

    /// Added up over the lanes that can rent machines: 0 if the gateway says that it has none.
    pub fn rented(&self, path: FieldPath) -> Option<f64> {
        match self.entry(FieldPath::RentedLanes.as_str(), None) {
            Some(lanes) if lanes.value == Some(0.0) => Some(0.0),
            _ => self.number(path),
        }
    }

    /// A figure of video memory, unless the driver could not be read.
    pub fn vram(&self, path: FieldPath) -> Option<f64> {
        if self.flag(FieldPath::VramAvailable) == Some(false) { None } else { self.number(path) }
    }

    pub fn lanes(&self) -> BTreeSet<&Text> {
        self.members(&LANE_SECTIONS)
    }

    pub fn tiers(&self) -> Vec<&Text> {
        let mut tiers = Vec::from_iter(self.members(&[TIER_SECTION]));
        tiers.sort_by_key(|tier| TIERS.iter().position(|known| known == tier).unwrap_or(TIERS.len()));
        tiers
    }

    fn members(&self, sections: &[&str]) -> BTreeSet<&Text> {
        let mut members = BTreeSet::new();
        for (path, fields) in &self.by_path {
            if sections.iter().any(|section| path.starts_with(section)) {
                members.extend(fields.iter().filter_map(|field| field.member.as_ref()));
            }
        }
        members
    }

    fn same_field_as(&self, field: &SnapshotField) -> Option<&SnapshotField> {
        self.entry(&field.field, field.member.as_deref())
    }

    /// Unknown if either snapshot lacks the value.
    fn rise_to(&self, now: &SnapshotField) -> Option<f64> {
        Some(now.value? - self.same_field_as(now)?.value?)
    }

    /// A counter that fell is the only sign of a restart.
    pub fn restarted_since(&self, earlier: &Self) -> bool {
        self.of_kind(FieldKind::only_rises).filter_map(|now| earlier.rise_to(now)).any(|rise| rise < 0.0)
    }

    /// This snapshot with each counter replaced by its rise.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut change = self.clone();
        for (path, fields) in &mut change.by_path {
            if FieldKind::of(path) == Some(FieldKind::Counter) {
                for field in fields {
                    field.value = earlier.rise_to(field);
                }
            }
        }
        change
    }

    /// The settings, models among them, that both snapshots have and that differ.
    pub fn settings_changed_since(&self, earlier: &Self) -> Vec<Text> {
        let mut changed = Vec::new();
        for now in self.of_kind(|kind| kind == FieldKind::Setting) {
            let Some(then) = earlier.same_field_as(now) else { continue };
            if now.value != then.value || now.text != then.text {
                changed.push(match &now.member {
                    Some(member) => format!("{}[{member}]", now.field).into(),
                    None => now.field.clone(),
                });
            }
        }
        changed
    }
}

/// Timed-out requests are not among the admitted.
pub fn timed_out_share(admitted: Option<f64>, timed_out: Option<f64>) -> Option<f64> {
    share(timed_out, sum(admitted, timed_out))
}
