// case: - cycle count=1 through=Node,children
// main's variables still have the bytes of all that was moved into the cycle, and own none of it.
use std::cell::RefCell;
use std::rc::Rc;

struct Node { children: RefCell<Option<Box<Vec<Rc<Node>>>>> }

fn main() {
    let node = Rc::new(Node { children: RefCell::new(None) });
    let again = node.clone();
    let list = vec![again];
    let boxed = Box::new(list);
    *node.children.borrow_mut() = Some(boxed);
    drop(std::hint::black_box(node));
    std::process::exit(0);
}
