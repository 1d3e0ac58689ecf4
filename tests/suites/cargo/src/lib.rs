//! A cache that counts its hits after it has let go of its lock, unless FIXED is set.
use std::cell::UnsafeCell;
use std::sync::Mutex;

pub struct Cache {
    values: Mutex<Vec<usize>>,
    hits: UnsafeCell<usize>,
    is_fixed: bool,
}

unsafe impl Sync for Cache {}

impl Cache {
    pub fn new(size: usize) -> Cache {
        Cache {
            values: Mutex::new((0..size).map(|key| key * key).collect()),
            hits: UnsafeCell::new(0),
            is_fixed: std::env::var_os("FIXED").is_some(),
        }
    }

    pub fn get(&self, key: usize) -> usize {
        let values = self.values.lock().unwrap();
        let value = values[key % values.len()];
        let _kept = self.is_fixed.then_some(values);
        unsafe { *self.hits.get() += 1 }; // race: write
        value
    }

    pub fn into_hits(self) -> usize {
        self.hits.into_inner()
    }
}

#[test]
fn looks_up() {
    assert_eq!(Cache::new(100_000).get(12), 144);
}
