mod heapscope;

use std::rc::{Rc, Weak};

struct Screen {
    _pixels: Vec<u8>,
}

#[derive(Default)]
struct Center {
    handlers: Vec<Rc<Screen>>,
    watchers: Vec<Weak<Screen>>,
}

fn main() {
    let fixed = std::env::args().any(|argument| argument == "fixed");
    let mut center = Box::<Center>::default();
    for _ in 0..3 {
        let screen = Rc::new(Screen { _pixels: vec![1; 4000] });
        if fixed {
            center.watchers.push(Rc::downgrade(&screen));
        } else {
            center.handlers.push(screen.clone());
        }
        heapscope::expect_freed(&screen);
    }
    heapscope::mark("shown");
    heapscope::snapshot("closed");
    std::hint::black_box(center);
}
