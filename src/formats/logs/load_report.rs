//! The figures that an engine logs from time to time while it serves.

use std::collections::BTreeSet;

/// The fields are those of `silver_engine_stats`.
#[derive(Default)]
pub struct LoadReport<'a> {
    pub engine_rank: Option<&'a str>,
    pub kind: &'static str,
    pub prompt_tok_s: Option<f64>,
    pub decode_tok_s: Option<f64>,
    pub running: Option<i64>,
    pub waiting: Option<i64>,
    pub preemptions: Option<i64>,
    pub kv_cache_usage: Option<f64>,
    pub prefix_cache_hit_rate: Option<f64>,
    pub new_tokens: Option<i64>,
    pub cached_tokens: Option<i64>,
    /// It goes on from the line above, which has the stamp.
    pub is_stamped_above: bool,
    /// From an engine that logs this in place of `running`.
    pub slot_change: Option<SlotChange>,
}

/// A slot serves one request at a time.
#[derive(Clone, Copy)]
pub enum SlotChange {
    Taken(u32),
    Freed(u32),
    AllFree,
}

/// Follows which slots are busy. That is unknown until all have been free once.
#[derive(Default)]
pub struct BusySlots(Option<BTreeSet<u32>>);

impl BusySlots {
    /// Returns how many are busy then.
    pub fn apply(&mut self, change: SlotChange) -> Option<i64> {
        match change {
            SlotChange::Taken(slot) => _ = self.0.as_mut()?.insert(slot),
            SlotChange::Freed(slot) => _ = self.0.as_mut()?.remove(&slot),
            SlotChange::AllFree => self.0 = Some(BTreeSet::new()),
        }
        self.0.as_ref().map(|busy| busy.len() as i64)
    }
}

/// One `key: number` of a message.
pub struct KeyedNumber<'a> {
    pub key: &'a str,
    pub value: f64,
    /// All that follows the number.
    rest: &'a str,
}

impl KeyedNumber<'_> {
    /// Whether the message ends here. The line may then have been cut inside the number.
    pub fn is_last(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn count(&self) -> Option<i64> {
        if self.value.is_finite() && self.value >= 0.0 { Some(self.value as i64) } else { None }
    }

    /// A percentage, as a share of 1.
    pub fn share(&self) -> Option<f64> {
        if self.rest.starts_with('%') { Some((self.value * 1e4).round() / 1e6) } else { None }
    }
}

/// The numbers of a list such as `Running: 3 reqs, usage: 9.5%`.
pub struct KeyedNumbers<'a>(pub &'a str);

impl<'a> Iterator for KeyedNumbers<'a> {
    type Item = KeyedNumber<'a>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let colon = memchr::memchr(b':', self.0.as_bytes())?;
            let before = &self.0[..colon];
            self.0 = self.0[colon + 1..].trim_ascii_start();
            if let Ok((value, length)) = fast_float2::parse_partial(self.0) {
                let key = memchr::memrchr(b',', before.as_bytes()).map_or(before, |comma| &before[comma + 1..]);
                self.0 = &self.0[length..];
                return Some(KeyedNumber { key: key.trim_ascii_start(), value, rest: self.0 });
            }
        }
    }
}
