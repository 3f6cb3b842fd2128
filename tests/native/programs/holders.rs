// A few cycles through generic types, small enough to build in each form of debug information.
use std::{cell::RefCell, hint::black_box, rc::Rc};

#[derive(Default)]
struct Plain {
    held: RefCell<Option<Rc<Plain>>>, // cycle: Plain.held
}
#[derive(Default)]
struct Vector {
    held: RefCell<Vec<Rc<Vector>>>, // cycle: Vector.held[0]
}
#[derive(Default)]
struct Call {
    held: RefCell<Option<Box<dyn Fn()>>>, // cycle: Call.held closure.copy
}

#[inline(never)]
fn leak() {
    let plain = Rc::new(Plain::default());
    *plain.held.borrow_mut() = Some(plain.clone());
    let vector = Rc::new(Vector::default());
    vector.held.borrow_mut().push(vector.clone());
    let call = Rc::new(Call::default());
    let copy = call.clone();
    *call.held.borrow_mut() = Some(Box::new(move || drop(black_box(copy.clone()))));
}

#[inline(never)]
fn wipe_stack() {
    black_box([0u8; 16384]);
}

fn main() {
    leak();
    wipe_stack();
}
