//! Takes the place of `native` without the feature `jit`: no machine code is made, so passes run.

use super::lane::Lane;
use super::passes::TileMemory;
use super::program::{Spacing, TileCode};
use std::convert::Infallible;

pub struct Native {
    never: Infallible,
    pub temps: usize,
}

#[allow(dead_code, reason = "only the real module makes these")]
pub enum Part {
    Function(usize),
    Passes(std::ops::Range<usize>),
}

impl Native {
    pub fn new<T: Lane>(_: &[TileCode], _: Spacing) -> Option<Self> {
        None
    }

    pub fn parts(&self, _: usize) -> &[Part] {
        match self.never {}
    }

    /// # Safety
    /// It cannot be called.
    pub unsafe fn call<T: Lane>(&self, _: usize, _: &mut TileMemory<T>) -> bool {
        match self.never {}
    }
}
