//! A program, with what has been compiled for it so far.

use crate::ir::{OpId, Program};
use rustc_hash::FxHashMap;
use std::any::{Any, TypeId};
use std::sync::{Arc, PoisonError, RwLock};

type Plans = FxHashMap<(OpId, usize, TypeId), Arc<dyn Any + Send + Sync>>;

/// Share one between runs of a program, and each part of it is compiled once, when first reached.
pub struct Executable {
    pub program: Program,
    plans: RwLock<Plans>,
}

impl Executable {
    pub fn new(program: Program) -> Self {
        Self { program, plans: RwLock::default() }
    }

    /// What `make` gives for this op, made at most once. The type and `slot` tell apart the plans
    /// of one op. A plan may depend on the program, but not on any run, unless it is a
    /// cache whose keys say how.
    pub(super) fn plan<T: Any + Send + Sync>(
        &self,
        op: OpId,
        slot: usize,
        make: impl FnOnce() -> T,
    ) -> Arc<T> {
        let key = (op, slot, TypeId::of::<T>());
        let known = self.plans.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        let plan = known.unwrap_or_else(|| {
            let made = Arc::new(make());
            self.plans
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(key)
                .or_insert(made)
                .clone()
        });
        plan.downcast().unwrap_or_else(|_| unreachable!("the key holds the type"))
    }
}
