// As with the jemallocator crate, Rust has a jemalloc whose names have a prefix, and C code keeps glibc's malloc.
// build: for name in malloc calloc realloc free aligned_alloc posix_memalign memalign valloc mallocx rallocx xallocx dallocx sdallocx mallctl mallctlbymib malloc_usable_size malloc_message; do echo $name _rjem_$name; done > $OUT.names && objcopy --redefine-syms $OUT.names $(cc -print-file-name=libjemalloc_pic.a) $OUT.a && ar d $OUT.a jemalloc_cpp.pic.o && rustc -g $SRC -o $OUT -C link-arg=$OUT.a -C link-arg=-lm -C link-arg=-lc
// case: leak cycle count=3 through=Node,next
// case: fixed clean
use std::alloc::{GlobalAlloc, Layout};
use std::cell::RefCell;
use std::ffi::c_char;
use std::rc::Rc;

extern "C" {
    fn _rjem_mallocx(size: usize, flags: i32) -> *mut u8;
    fn _rjem_rallocx(block: *mut u8, size: usize, flags: i32) -> *mut u8;
    fn _rjem_sdallocx(block: *mut u8, size: usize, flags: i32);
    fn strdup(text: *const c_char) -> *mut c_char;
}

struct Jemalloc;

fn flags(layout: Layout) -> i32 {
    layout.align().trailing_zeros() as i32
}

unsafe impl GlobalAlloc for Jemalloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        _rjem_mallocx(layout.size(), flags(layout))
    }
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        _rjem_rallocx(block, size, flags(layout))
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        _rjem_sdallocx(block, layout.size(), flags(layout))
    }
}

#[global_allocator]
static ALLOCATOR: Jemalloc = Jemalloc;

struct Node {
    next: RefCell<Option<Rc<Node>>>,
    numbers: Vec<u32>,
}

fn main() {
    let is_fixed = std::env::args().any(|argument| argument == "fixed");
    // A block of one allocator keeps a block of the other.
    static mut NAME: Option<Box<*mut c_char>> = None;
    unsafe { NAME = Some(Box::new(strdup(b"name\0".as_ptr().cast()))) };
    for _ in 0..3 {
        let numbers = (0..1000).filter(|number| number % 2 == 0).collect();
        let node = Rc::new(Node { next: RefCell::new(None), numbers });
        if !is_fixed {
            *node.next.borrow_mut() = Some(node.clone());
        }
        assert_eq!(node.numbers.iter().sum::<u32>(), 249500);
    }
}
