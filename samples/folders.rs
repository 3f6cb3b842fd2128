// A tree whose children own their parent.
//
//   rustc -g -O samples/folders.rs -o folders
//   heapscope record -o folders.heapscope -- ./folders
//   heapscope leaks folders.heapscope
use std::cell::RefCell;
use std::rc::Rc;

struct Folder {
    name: String,
    parent: Option<Rc<Folder>>, // as a Weak<Folder>, nothing would leak
    children: RefCell<Vec<Rc<Folder>>>,
}

impl Folder {
    fn new(name: &str, parent: Option<&Rc<Folder>>) -> Rc<Folder> {
        let folder = Rc::new(Folder { name: name.to_string(), parent: parent.cloned(), children: RefCell::default() });
        if let Some(parent) = parent {
            parent.children.borrow_mut().push(folder.clone());
        }
        folder
    }

    fn path(&self) -> String {
        self.parent.as_ref().map_or(String::new(), |parent| parent.path()) + "/" + &self.name
    }
}

fn main() {
    for user in ["first", "second", "third"] {
        let home = Folder::new(user, None);
        println!("{}", Folder::new("photos", Some(&home)).path());
    }
}
