// As stores.c.
#![no_std]
use core::sync::atomic::{AtomicU32, Ordering};

#[no_mangle]
pub unsafe fn plain_pointer<'a>(counter: *mut u64, step: &'a u64) {
    unsafe { *counter += *step }
}

#[no_mangle]
pub fn atomic_relaxed(state: &AtomicU32) {
    state.store(1, Ordering::Relaxed);
}

#[panic_handler]
fn on_panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
