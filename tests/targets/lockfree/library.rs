//! As library.c.
#![no_std]
use core::ops::AddAssign;
use core::sync::atomic::{AtomicI64, Ordering::Relaxed, Ordering::Release};

#[inline(never)]
pub fn publish(cell: &AtomicI64, value: i64) {
    cell.store(value + 1, Release);
}

#[inline(never)]
pub fn count_lossily(cell: &AtomicI64) {
    cell.store(cell.load(Relaxed) + 4, Relaxed);
}

pub struct Counter<'a>(pub &'a AtomicI64);

impl AddAssign<i64> for Counter<'_> {
    fn add_assign(&mut self, step: i64) {
        self.0.store(self.0.load(Relaxed) + step, Relaxed);
    }
}
