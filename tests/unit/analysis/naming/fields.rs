// See fields.c.
use std::cell::UnsafeCell;
use std::sync::Arc;

pub struct Stats {
    pub misses: u64,
    pub hits: u64,
}

pub struct Conn {
    pub id: u32,
    pub stats: UnsafeCell<Stats>,
    pub pair: UnsafeCell<(u32, u32)>,
}

pub static mut TOTALS: Stats = Stats { misses: 0, hits: 0 };

impl Conn {
    #[no_mangle]
    pub unsafe fn method(&self) {
        (*self.stats.get()).misses = 1; // names: Conn->stats.misses
    }
}

#[no_mangle]
pub unsafe fn global() -> *const Stats {
    TOTALS.hits = 1; // names: fields::TOTALS.hits
    std::ptr::addr_of!(TOTALS)
}

#[no_mangle]
pub unsafe fn in_cell(conn: &Conn) {
    (*conn.stats.get()).hits = 2; // names: conn->stats.hits
}

#[no_mangle]
pub unsafe fn in_tuple(conn: &Conn) {
    (*conn.pair.get()).1 = 3; // names: conn->pair.1
}

#[no_mangle]
pub unsafe fn in_arc(conn: &Arc<Conn>) {
    (*conn.stats.get()).hits = 4; // names: Conn->stats.hits
}
