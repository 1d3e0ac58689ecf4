use std::{thread, time::Duration};

#[test]
fn two_clients() {
    let cache = cache::Cache::new(100_000);
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                for key in 0..50 {
                    cache.get(key);
                    thread::sleep(Duration::from_millis(1));
                }
            });
        }
    });
    assert!(cache.into_hits() > 0);
}
