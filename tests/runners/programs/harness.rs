use std::{cell::RefCell, rc::Rc, sync::Barrier, thread};

struct Page {
    bookmark: RefCell<Option<Rc<Page>>>,
}

#[inline(never)]
fn open_page(marked: bool) {
    let page = Rc::new(Page { bookmark: RefCell::new(None) });
    if marked {
        *page.bookmark.borrow_mut() = Some(page.clone());
    }
    std::hint::black_box(&page);
}

// Both tests that come here are running while either's worker allocates.
fn open_on_a_worker(marked: bool) {
    static BOTH: Barrier = Barrier::new(2);
    let meet = || std::env::var_os("SIDE_BY_SIDE").map(|_| BOTH.wait());
    meet();
    thread::spawn(move || open_page(marked)).join().unwrap();
    meet();
}

mod reader {
    use super::*;

    #[test]
    fn resumes() {
        open_page(true)
    }

    #[test]
    fn delegates_a_bookmark() {
        open_on_a_worker(true)
    }

    #[test]
    fn delegates_a_glance() {
        open_on_a_worker(false)
    }
}
