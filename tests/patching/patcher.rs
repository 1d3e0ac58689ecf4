// Makes its code writable. rustc calls mprotect() through the GOT, even in a static program.

extern "C" {
    fn mprotect(page: usize, size: usize, rights: i32) -> i32;
}

fn main() {
    println!("ready");
    std::thread::sleep(std::time::Duration::from_secs(1800));
    let page = main as fn() as usize & !4095;
    assert_eq!(unsafe { mprotect(page, 4096, 7) }, 0);
}
