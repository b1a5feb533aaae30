//! What one run says of itself, with no rival to go by. Ids and names hold within one lake; this finds the same
//! system or workload in another.

use super::account::{Account, Conflict};
use super::evidence::{Evidence, Shape};
use crate::formats::Tags;
use crate::project::SystemRules;
use crate::table::Text;

pub struct Portrait {
    /// The tags that tell systems apart.
    pub traits: Tags,
    /// What the run itself does not explain of its names.
    pub words: Vec<Text>,
    pub shape: Shape,
}

impl Portrait {
    pub fn of(run: &Evidence, rules: &SystemRules) -> Self {
        let account = Account::of(run, rules);
        Self {
            traits: account.traits.into_iter().map(|(key, claim)| (key, claim.value)).collect(),
            words: account.words.into_iter().map(|word| word.written).collect(),
            shape: account.shape,
        }
    }
}

/// Where a file's name contradicts what the server in it says of itself.
pub fn conflicts_of_name(name: &str, server: Tags, rules: &SystemRules) -> Vec<Conflict> {
    Account::of(&Evidence { path: name.into(), server, ..Evidence::default() }, rules).conflicts
}

/// Whether a path by itself gives one of these tags.
pub fn path_gives(path: &str, keys: &[&str]) -> bool {
    let account = Account::of(&Evidence { path: path.into(), ..Evidence::default() }, &SystemRules::default());
    keys.iter().any(|key| account.tag(key).is_some())
}
