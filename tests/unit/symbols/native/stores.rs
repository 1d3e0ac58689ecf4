// As stores.c.
#![no_std]
use core::cell::{Cell, UnsafeCell};
use core::sync::atomic::{AtomicU32, Ordering};

#[no_mangle]
pub unsafe fn plain_pointer<'a>(counter: *mut u64, step: &'a u64) {
    *counter += *step;
}

pub struct Stats {
    hits: u64,
    pair: (u32, u32),
    slots: [(u16, u16); 4],
}

#[no_mangle]
pub static mut TOTAL: u64 = 0;

#[no_mangle]
pub unsafe fn plain_static(step: u32) {
    TOTAL += step as u64;
}

#[no_mangle]
pub unsafe fn plain_shadowed(stats: usize) {
    let stats = &mut *(stats as *mut Stats);
    stats.pair.1 = 5;
}

#[no_mangle]
pub unsafe fn plain_cast(stats: *mut u8) {
    (*(stats as *mut Stats)).hits -= 6;
}

#[no_mangle]
pub unsafe fn plain_array(stats: *mut Stats) {
    (*stats).slots[2].1 = 7;
}

#[no_mangle]
pub fn plain_slice(cells: &mut [u32]) {
    if cells.len() > 3 {
        cells[3] = 8;
    }
}

#[no_mangle]
pub fn plain_cell(hits: &Cell<u64>) {
    hits.set(hits.get() + 9);
}

#[no_mangle]
pub unsafe fn plain_unsafe_cell(hits: &UnsafeCell<u64>, step: u64) {
    *hits.get() += step.pow(2);
}

#[no_mangle]
pub fn atomic_relaxed(state: &AtomicU32) {
    state.store(1, Ordering::Relaxed);
}

#[panic_handler]
fn on_panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
