// Rust's runtime installs its handler for stack overflows only where it finds the default action.
#[allow(unconditional_recursion)]
fn recurse(depth: u64) -> u64 {
    std::hint::black_box([depth; 32])[0] + recurse(depth + 1)
}

fn main() {
    let backlog = std::hint::black_box(vec![vec![1u8; 5000]; 100]);
    match std::env::args().nth(1).as_deref() {
        Some("overflow") => println!("{}", recurse(0)),
        Some("abort") => std::process::abort(),
        _ => unsafe { std::ptr::write_volatile(8 as *mut u8, 1) },
    }
    println!("{}", backlog.len());
}
