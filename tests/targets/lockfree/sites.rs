//! As twins.c and sites.cc. gcc links it, so the program bears gcc's mark.
#![no_std]
#![allow(non_upper_case_globals)]
use core::sync::atomic::{AtomicI64, Ordering::Relaxed};
use library::Counter;

#[repr(C)]
pub struct Cells {
    correct: [AtomicI64; 32],
    served: i64,
    latest: i64,
}

#[no_mangle]
pub static correct_count: i32 = 5;
#[no_mangle]
pub static racy_count: i32 = 2;

extern "C" {
    fn getpid() -> i32;
    fn getppid() -> i32;
    fn abort() -> !;
}

#[inline(never)]
unsafe fn set(cell: *mut i64, value: i64) {
    *cell = value + 1;
}

#[inline(never)]
unsafe fn count(cell: *mut i64) {
    *cell += 4;
}

#[no_mangle]
pub unsafe extern "C" fn run_twins(cell: *mut i64) {
    set(cell, *cell);
    count(cell);
}

#[inline(never)]
fn use_operator(mut counter: Counter) {
    counter += 5;
}

#[inline(never)]
unsafe fn end_alike(cell: *mut i64, value: i64) {
    if value < 0 {
        getppid();
        *cell = value;
    } else {
        getpid();
        (*(cell as *const AtomicI64)).store(value, Relaxed);
    }
}

#[inline(never)]
unsafe fn serve(cells: *mut Cells) {
    (*cells).served += 11;
}

#[inline(never)]
unsafe fn note(cells: *mut Cells, value: i64) {
    (*cells).latest = value + 12;
}

#[no_mangle]
pub unsafe extern "C" fn step(cells: *mut Cells, value: i64) {
    let correct = &(*cells).correct;
    library::publish(&correct[0], value);
    library::count_lossily(&correct[1]);
    use_operator(Counter(&correct[2]));
    correct[3].store(correct[3].load(Relaxed) + 6, Relaxed);
    serve(cells);
    note(cells, value);
    end_alike(&correct[4] as *const _ as *mut i64, value);
}

#[panic_handler]
fn on_panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { abort() }
}
