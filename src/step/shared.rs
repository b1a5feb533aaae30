//! Values that many steps, rules and reports derive from the same tables, so that a command derives each once.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

/// The latest value of each type.
#[derive(Default)]
pub struct Shared(Mutex<HashMap<TypeId, Arc<Mutex<Option<Derived>>>>>);

struct Derived {
    /// The digests of what it was derived from.
    from: Vec<String>,
    value: Arc<dyn Any + Send + Sync>,
}

impl Shared {
    /// Whoever wants the same meanwhile waits, so `derive` must not hand work to other threads of the pool.
    pub(super) fn get<T: Any + Send + Sync>(
        &self,
        from: Vec<String>,
        derive: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(TypeId::of::<T>()).or_default().clone();
        let mut latest = slot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(derived) = latest.as_ref().filter(|derived| derived.from == from)
            && let Ok(value) = derived.value.clone().downcast()
        {
            return Ok(value);
        }
        let value = Arc::new(derive()?);
        *latest = Some(Derived { from, value: value.clone() });
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_derived_again_only_from_other_tables() {
        let shared = Shared::default();
        let get = |digest: &str, value: u8| *shared.get(vec![digest.into()], || Ok(value)).unwrap();
        assert_eq!([get("a", 1), get("a", 2), get("b", 3)], [1, 1, 3]);
    }
}
