//! What stays when there is no room for everything.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::table::Time;

/// At most `room` items, in their order: the first `leaders`, and then the newest of the rest.
pub fn leaders_and_newest<T>(
    items: impl IntoIterator<Item = T>,
    leaders: usize,
    room: usize,
    time: impl Fn(&T) -> Option<Time>,
) -> Vec<T> {
    let mut items = items.into_iter().enumerate().collect_vec();
    if items.len() > room {
        items[leaders.min(room)..].sort_by_cached_key(|(_, item)| Reverse(time(item)));
        items.truncate(room);
        items.sort_by_key(|(place, _)| *place);
    }
    items.into_iter().map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_leaders_stay_however_old_and_the_undated_go_first() {
        let items = [("a", Some(1)), ("b", None), ("c", Some(7)), ("d", Some(2)), ("e", Some(9))];
        let kept = leaders_and_newest(items, 1, 3, |(_, second)| Time::from_timestamp((*second)?, 0));
        assert_eq!(kept.iter().map(|(name, _)| *name).join(""), "ace");
    }
}
