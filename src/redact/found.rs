//! What the rules have found: replacements, and structures that may run on past any window.

use super::lists::List;
use super::pem::PrivateKey;
use super::stream::{Pass, Replacement};
use super::tables::SecretColumns;

#[derive(Default)]
pub struct Found {
    pub replacements: Vec<Replacement>,
    pub lists: Vec<List>,
    pub private_keys: Vec<PrivateKey>,
    pub columns: Option<SecretColumns>,
}

impl Found {
    /// Reads each open structure up to `end`, and proposes all that has been found.
    pub fn propose_until(&mut self, end: usize, pass: &mut Pass) {
        self.lists.retain_mut(|list| {
            while list.at < end {
                if !list.step(&pass.site(list.at), &mut self.replacements) {
                    return false;
                }
            }
            true
        });
        self.private_keys.retain_mut(|key| {
            while key.at < end {
                let Some(line) = key.next_line(&pass.site(key.at)) else { return false };
                self.replacements.extend(line.replacement);
            }
            true
        });
        for replacement in self.replacements.drain(..) {
            pass.propose(replacement);
        }
        if let Some(columns) = &mut self.columns
            && !columns.read_until(end, pass)
        {
            self.columns = None;
        }
    }

    /// Follows a window that has moved by `distance`.
    pub fn slide(&mut self, distance: usize) {
        for list in &mut self.lists {
            list.at -= distance;
        }
        for key in &mut self.private_keys {
            key.at -= distance;
        }
        if let Some(columns) = &mut self.columns {
            columns.at -= distance;
        }
    }
}
