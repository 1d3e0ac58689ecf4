//! shapes racy|correct|quiet: a pointer shared by `unsafe`, its twin, and safe code of every kind.
//! It behaves as the C targets do: see c/target.h.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicU8};
use std::sync::{mpsc, Arc, Condvar, Mutex, Once, RwLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

static STOP_REQUESTED: AtomicBool = AtomicBool::new(false);

extern "C" {
    fn signal(number: i32, handler: extern "C" fn(i32)) -> usize;
    fn alarm(seconds: u32) -> u32;
}

extern "C" fn request_stop(_: i32) {
    STOP_REQUESTED.store(true, SeqCst);
}

/// Two threads, which repeat the step about once a millisecond.
fn on_two_threads(step: impl Fn(u64) + Clone + Send + 'static) -> Vec<JoinHandle<()>> {
    let spawn = |who| {
        let step = step.clone();
        thread::spawn(move || {
            while !STOP_REQUESTED.load(SeqCst) {
                step(who);
                thread::sleep(Duration::from_micros(900 + 170 * who));
            }
        })
    };
    (0..2).map(spawn).collect()
}

/// It balances unless two threads are inside it at once.
#[derive(Default)]
struct Ledger {
    credit: i64,
    debit: i64,
}

impl Ledger {
    #[inline(never)]
    fn audit(&self) {
        assert_eq!(self.credit, -self.debit);
    }

    #[inline(never)]
    fn post(&mut self) {
        self.audit();
        self.credit += 1;
        self.debit -= 1;
    }
}

struct Stats {
    hits: u64,
}

#[derive(Clone)]
struct Shared(*mut Stats);

unsafe impl Send for Shared {}

impl Shared {
    #[inline(never)]
    fn count_hit(&self) {
        let stats = self.0;
        unsafe {
            (*stats).hits += 1; // race: write
        }
    }
}

fn shared_pointer(racy: bool) -> Vec<JoinHandle<()>> {
    let shared = Shared(Box::into_raw(Box::new(Stats { hits: 0 })));
    let lock = Arc::new(Mutex::new(()));
    on_two_threads(move |_| {
        let _guard = (!racy).then(|| lock.lock());
        shared.count_hit();
    })
}

fn locks() -> Vec<JoinHandle<()>> {
    let shared = Arc::new((Mutex::new(Ledger::default()), Condvar::new()));
    let table = Arc::new(RwLock::new(Ledger::default()));
    on_two_threads(move |who| {
        let (lock, changed) = &*shared;
        let mut ledger = lock.lock().unwrap();
        ledger.post();
        changed.notify_one();
        drop(changed.wait_timeout(ledger, Duration::from_micros(100)));
        if who == 0 {
            table.write().unwrap().post();
        }
        table.read().unwrap().audit();
    })
}

fn channel() -> Vec<JoinHandle<()>> {
    let (sender, receiver) = mpsc::channel::<Box<Ledger>>();
    let mut threads = on_two_threads(move |_| sender.send(Box::default()).unwrap());
    threads.push(thread::spawn(move || {
        receiver.iter().for_each(|mut ledger| ledger.post())
    }));
    threads
}

/// Either thread may be the one to fill an object, and the one to drop it.
fn arc_and_once() -> Vec<JoinHandle<()>> {
    let fresh = || Arc::new((Once::new(), RwLock::new(Ledger::default())));
    let current = Arc::new(Mutex::new(fresh()));
    on_two_threads(move |who| {
        let lazy = current.lock().unwrap().clone();
        lazy.0.call_once(|| lazy.1.write().unwrap().post());
        lazy.1.read().unwrap().audit();
        if who == 0 {
            *current.lock().unwrap() = fresh();
        }
    })
}

/// These lose updates, but do not race.
fn atomics() -> Vec<JoinHandle<()>> {
    let words = Arc::<(AtomicU8, AtomicU16, AtomicU32, AtomicU64)>::default();
    on_two_threads(move |_| {
        let (byte, half, word, wide) = &*words;
        for (load, store) in [(Relaxed, Relaxed), (Acquire, Release), (SeqCst, SeqCst)] {
            byte.store(byte.load(load).wrapping_add(1), store);
            half.store(half.load(load).wrapping_add(1), store);
            word.store(word.load(load).wrapping_add(1), store);
            wide.store(wide.load(load).wrapping_add(1), store);
        }
        wide.fetch_add(1, Relaxed);
    })
}

fn main() {
    const SIGALRM: i32 = 14;
    const SIGTERM: i32 = 15;
    unsafe {
        signal(SIGALRM, request_stop);
        signal(SIGTERM, request_stop);
        alarm(1800);
    }
    let groups = match std::env::args().nth(1).as_deref() {
        Some("racy") => vec![shared_pointer(true)],
        Some("correct") => vec![shared_pointer(false)],
        Some("quiet") => vec![locks(), channel(), arc_and_once(), atomics()],
        _ => panic!("usage: shapes racy|correct|quiet"),
    };
    println!("ready");
    for thread in groups.into_iter().flatten() {
        thread.join().unwrap();
    }
}
