// A Cell that a wrong `Sync` lets threads share: two count in it, or one sets it and one looks.
// Usage: cell count|set|correct
use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::time::Duration;

struct Stats {
    hits: Cell<u64>,
}

unsafe impl Sync for Stats {}

#[inline(never)]
fn count(stats: &Stats) {
    stats.hits.set(stats.hits.get() + 1); // race: count
}

#[inline(never)]
fn set(stats: &Stats, hits: u64) {
    stats.hits.set(hits); // race: set
}

#[inline(never)]
fn look(stats: &Stats) -> u64 {
    stats.hits.get() // race: look
}

fn main() {
    let mode = std::env::args().nth(1).expect("a mode");
    let shared = Arc::new((Stats { hits: Cell::new(0) }, Mutex::new(())));
    for number in 0..2 {
        let (mode, shared) = (mode.clone(), shared.clone());
        std::thread::spawn(move || {
            for turn in 0.. {
                std::thread::sleep(Duration::from_micros(300 + (turn * 37 + number * 91) % 400));
                let _guard = (mode == "correct").then(|| shared.1.lock());
                match (mode.as_str(), number) {
                    ("set", 0) => set(&shared.0, turn),
                    ("set", _) => assert!(look(&shared.0) < u64::MAX),
                    _ => count(&shared.0),
                }
            }
        });
    }
    println!("ready");
    std::thread::sleep(Duration::from_secs(1800));
}
