//! Pairs of spawned threads race on a `static mut`.
use std::{thread, time::Duration};

static mut TOTAL: u64 = 0;

#[inline(never)]
fn serve() {
    for _ in 0..200 {
        unsafe { TOTAL += 1 };
        thread::sleep(Duration::from_micros(200));
    }
}

#[inline(never)]
fn open_tills() {
    let first = thread::spawn(serve);
    let second = thread::spawn(serve);
    first.join().unwrap();
    second.join().unwrap();
}

fn main() {
    println!("ready");
    for _ in 0..10000 {
        open_tills();
    }
    println!("{}", unsafe { TOTAL });
}
