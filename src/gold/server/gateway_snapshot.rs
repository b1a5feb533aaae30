//! One gateway snapshot's fields, and what changed between two.

use std::collections::{BTreeMap, BTreeSet};

use super::{share, whole};
use crate::formats::server::gateway_fields::{Kind, RENTED_LANES};
use crate::silver::server::gateway::GatewayField;
use crate::table::{Text, view};

view! {
    pub struct Field of GatewayField {
        scrape_index: i64,
        field: Text,
        member: Option<Text>,
        value: Option<f64>,
        text: Option<Text>,
    }
}

/// Highest priority first. Any other tier follows by name.
const TIERS: [&str; 4] = ["paid", "sub", "free", "background"];

/// By field name, with one entry per tier or lane.
#[derive(Clone, Default)]
pub struct Snapshot(BTreeMap<Text, Vec<Field>>);

impl Snapshot {
    pub fn read(fields: &mut dyn Iterator<Item = Field>) -> Self {
        let mut snapshot = Self::default();
        fields.for_each(|field| snapshot.0.entry(field.field.clone()).or_default().push(field));
        snapshot
    }

    fn entries(&self, name: &str) -> impl Iterator<Item = &Field> {
        self.0.get(name).into_iter().flatten()
    }

    fn entry(&self, name: &str, member: Option<&str>) -> Option<&Field> {
        self.entries(name).find(|field| field.member.as_deref() == member)
    }

    fn of_kind(&self, keep: fn(Kind) -> bool) -> impl Iterator<Item = &Field> {
        self.0.iter().filter(move |(name, _)| Kind::of(name).is_some_and(keep)).flat_map(|(_, fields)| fields)
    }

    /// A field's value, added up over its tiers or lanes; unknown if one of them is.
    pub fn number(&self, name: &str) -> Option<f64> {
        self.entries(name).map(|field| field.value).reduce(|sum, value| Some(sum? + value?))?
    }

    pub fn count(&self, name: &str) -> Option<i64> {
        whole(self.number(name))
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.number(name).map(|value| value != 0.0)
    }

    pub fn highest(&self, name: &str) -> Option<f64> {
        self.entries(name).filter_map(|field| field.value).reduce(f64::max)
    }

    pub fn ratio(&self, part: &str, whole: &str) -> Option<f64> {
        share(self.number(part), self.number(whole))
    }

    pub fn text(&self, name: &str, member: Option<&str>) -> Option<Text> {
        self.entry(name, member)?.text.clone().filter(|text| !text.is_empty())
    }

    pub fn number_of(&self, name: &str, member: &str) -> Option<f64> {
        self.entry(name, Some(member))?.value
    }

    /// Added up over the lanes that can rent machines: 0 if the gateway says that it has none.
    pub fn rented(&self, name: &str) -> Option<f64> {
        let has_none = self.entry(RENTED_LANES, None).is_some_and(|lanes| lanes.value == Some(0.0));
        self.number(&format!("{RENTED_LANES}.{name}")).or(has_none.then_some(0.0))
    }

    /// A figure of video memory, unless the driver could not be read.
    pub fn vram(&self, name: &str) -> Option<f64> {
        self.number(name).filter(|_| self.flag("vram_available") != Some(false))
    }

    /// The tiers or lanes in the fields whose names start with one of these.
    pub fn members(&self, sections: &[&str]) -> BTreeSet<&Text> {
        let in_sections = self.0.iter().filter(|(name, _)| sections.iter().any(|section| name.starts_with(section)));
        in_sections.flat_map(|(_, fields)| fields).filter_map(|field| field.member.as_ref()).collect()
    }

    pub fn tiers(&self) -> Vec<&Text> {
        let mut tiers = Vec::from_iter(self.members(&["admission."]));
        tiers.sort_by_key(|tier| TIERS.iter().position(|known| known == tier).unwrap_or(TIERS.len()));
        tiers
    }

    fn same_field_as(&self, field: &Field) -> Option<&Field> {
        self.entry(&field.field, field.member.as_deref())
    }

    /// A counter that fell is the only sign of a restart.
    pub fn restarted_since(&self, earlier: &Self) -> bool {
        self.of_kind(Kind::only_rises)
            .any(|now| now.value.is_some() && earlier.same_field_as(now).is_some_and(|then| now.value < then.value))
    }

    /// This snapshot with each counter replaced by its rise, which is unknown if the earlier snapshot lacks it.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut change = self.clone();
        for (_, fields) in change.0.iter_mut().filter(|(name, _)| Kind::of(name) == Some(Kind::Counter)) {
            for field in fields {
                let then = earlier.same_field_as(field).and_then(|then| then.value);
                field.value = field.value.zip(then).map(|(now, then)| now - then);
            }
        }
        change
    }

    /// The settings, models among them, that both snapshots have and that differ.
    pub fn settings_changed_since(&self, earlier: &Self) -> Vec<Text> {
        let changed = self.of_kind(|kind| kind == Kind::Setting).filter(|now| {
            earlier.same_field_as(now).is_some_and(|then| (now.value, &now.text) != (then.value, &then.text))
        });
        let name = |field: &Field| match &field.member {
            Some(member) => format!("{}[{member}]", field.field).into(),
            None => field.field.clone(),
        };
        changed.map(name).collect()
    }
}

/// Timed-out requests are not among the admitted.
pub fn timed_out_share(admitted: Option<f64>, timed_out: Option<f64>) -> Option<f64> {
    share(timed_out, Some(admitted? + timed_out?))
}
