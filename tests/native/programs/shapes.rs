// Leaks one cycle through each way of holding an Rc or Arc. A `cycle:` line gives the types and fields that must be
// reported for it; `closure` and `future` stand for any such name. Nothing else may be reported.
#![allow(dead_code)]
use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, LinkedList, VecDeque};
use std::future::Future;
use std::hint::black_box;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex, OnceLock, RwLock};
use std::task::{Context, Wake, Waker};

macro_rules! leak {
    ($name:ident, $held:ty, |$this:ident| $value:expr) => {{
        let $this = Rc::new($name { label: "x".repeat(40), held: RefCell::new(None) });
        let value: $held = $value;
        *$this.held.borrow_mut() = Some(value);
        black_box(&$this);
    }};
}
macro_rules! holders {
    ($($name:ident: $held:ty,)*) => { $(struct $name { label: String, held: RefCell<Option<$held>> })* };
}

holders! {
    Vector: Vec<Option<Rc<Vector>>>,
    Ring: VecDeque<Option<Rc<Ring>>>,
    List: LinkedList<Option<Rc<List>>>,
    Table: HashMap<String, Rc<Table>>,
    Tree: BTreeMap<u32, Option<Rc<Tree>>>,
    Slice: Box<[Option<Rc<Slice>>]>,
    SharedSlice: Rc<[Option<Rc<SharedSlice>>]>,
    Tuple: (u8, Weak<Tuple>, Rc<Tuple>),
    Choice: Link,
    Celled: Cell<Option<Rc<Celled>>>,
    Once: OnceCell<Rc<Once>>,
    Boxed: Box<dyn Any>,
    Shared: Rc<RefCell<dyn Any>>,
    Callback: Vec<Box<dyn Fn() -> usize>>,
    Unstarted: Pin<Box<dyn Future<Output = ()>>>,
    Waiting: Pin<Box<dyn Future<Output = ()>>>,
}

enum Link {
    Nothing,
    Number(u64, u64),
    Watch(Weak<Choice>),
    Own { target: Rc<Choice>, note: u8 },
}
struct BoxedPart(Rc<Boxed>);
struct SharedPart(Rc<Shared>);
struct Locked {
    held: RwLock<Option<Arc<Locked>>>,
}
struct Late {
    held: OnceLock<Arc<Late>>,
}

struct Idle;
impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

async fn wait(waiter: Rc<Waiting>) {
    std::future::pending::<()>().await;
    black_box(&waiter);
}

fn polled(mut future: Pin<Box<dyn Future<Output = ()>>>) -> Pin<Box<dyn Future<Output = ()>>> {
    let _ = future.as_mut().poll(&mut Context::from_waker(&Waker::from(Arc::new(Idle))));
    future
}

// Alive, although stale copies of its pointer lie in itself and the real owner is a number.
#[derive(Default)]
struct Alive {
    popped: RefCell<Vec<Rc<Alive>>>,
    removed: RefCell<HashMap<u8, Rc<Alive>>>,
    finished: RefCell<Option<Pin<Box<dyn Future<Output = ()>>>>>,
}
static OWNER: Mutex<usize> = Mutex::new(0);

struct Setting {
    name: Arc<str>,
}
static SETTINGS: Mutex<BTreeMap<u8, Box<Setting>>> = Mutex::new(BTreeMap::new());

#[inline(never)]
fn scenes() {
    // cycle: Vector.held[1]
    leak!(Vector, _, |this| {
        let mut held = vec![None, Some(this.clone()), Some(this.clone())];
        held.pop();
        held
    });
    // cycle: Ring.held[2]
    leak!(Ring, _, |this| {
        let mut held = VecDeque::from([Some(this.clone()), Some(this.clone()), None, None]);
        held.drain(..2);
        held.push_back(Some(this.clone()));
        held
    });
    // cycle: List.held[1]
    leak!(List, _, |this| LinkedList::from([None, Some(this.clone())]));
    // cycle: Table.held[0].1
    leak!(Table, _, |this| HashMap::from([("key".to_string(), this.clone())]));
    // cycle: Tree.held[39]
    leak!(Tree, _, |this| (0..40).map(|key| (key, (key == 39).then(|| this.clone()))).collect());
    // cycle: Slice.held[1]
    leak!(Slice, Box<[_]>, |this| vec![None, Some(this.clone())].into());
    // cycle: SharedSlice.held[1]
    leak!(SharedSlice, Rc<[_]>, |this| vec![None, Some(this.clone())].into());
    // cycle: Tuple.held.2
    leak!(Tuple, _, |this| (1, Rc::downgrade(&this), this.clone()));
    // cycle: Choice.held.Own.target
    leak!(Choice, _, |this| Link::Own { target: this.clone(), note: 1 });
    // cycle: Celled.held
    leak!(Celled, _, |this| Cell::new(Some(this.clone())));
    // cycle: Once.held
    leak!(Once, _, |this| OnceCell::from(this.clone()));
    // cycle: Boxed.held BoxedPart.0
    leak!(Boxed, Box<dyn Any>, |this| Box::new(BoxedPart(this.clone())));
    // cycle: Shared.held RefCell<SharedPart>.0
    leak!(Shared, Rc<RefCell<dyn Any>>, |this| Rc::new(RefCell::new(SharedPart(this.clone()))));
    // cycle: Callback.held[0] closure.again
    leak!(Callback, Vec<Box<dyn Fn() -> usize>>, |this| {
        let again = this.clone();
        vec![Box::new(move || again.label.len())]
    });
    // cycle: Unstarted.held future.again
    leak!(Unstarted, Pin<Box<dyn Future<Output = ()>>>, |this| {
        let again = this.clone();
        Box::pin(async move { drop(again) })
    });
    // cycle: Waiting.held future.waiter
    leak!(Waiting, _, |this| polled(Box::pin(wait(this.clone()))));

    // cycle: Locked.held
    let locked = Arc::new(Locked { held: RwLock::new(None) });
    *locked.held.write().unwrap() = Some(locked.clone());
    // cycle: Late.held
    let late = Arc::new(Late { held: OnceLock::new() });
    let _ = late.held.set(late.clone());
    black_box((&locked, &late));

    let alive = Rc::new(Alive::default());
    alive.popped.borrow_mut().push(alive.clone());
    alive.popped.borrow_mut().pop();
    alive.removed.borrow_mut().insert(1, alive.clone());
    alive.removed.borrow_mut().remove(&1);
    let again = alive.clone();
    *alive.finished.borrow_mut() = Some(polled(Box::pin(async move { drop(again) })));
    *OWNER.lock().unwrap() = Rc::into_raw(alive) as usize;

    SETTINGS.lock().unwrap().insert(1, Box::new(Setting { name: "colour".into() }));
    black_box((&OWNER, &SETTINGS));
}

fn main() {
    scenes();
    black_box(&mut [0u8; 65536]);
}
