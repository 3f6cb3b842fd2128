// A Worker has the receiving end of its own channel, and a Job that is never received has the Worker. A Job that was
// received has left its bytes in the channel, and owns nothing.
// case: unbounded cycle count=3 through=Worker,inbox,Job,worker
// case: bounded cycle count=3 through=Worker,inbox,Job,worker
// case: unbounded-received clean
// case: bounded-received clean
use std::sync::mpsc::{channel, sync_channel, Receiver};
use std::sync::{Arc, Mutex};

struct Worker { inbox: Mutex<Receiver<Job>> }
struct Job { worker: Arc<Worker> }

#[inline(never)]
fn run(argument: &str) {
    let (send, inbox): (Box<dyn Fn(Job)>, _) = if argument.starts_with("bounded") {
        let (sender, inbox) = sync_channel(3);
        (Box::new(move |job| sender.send(job).unwrap()), inbox)
    } else {
        let (sender, inbox) = channel();
        (Box::new(move |job| sender.send(job).unwrap()), inbox)
    };
    let worker = Arc::new(Worker { inbox: Mutex::new(inbox) });
    for round in 0..70 {
        send(Job { worker: worker.clone() });
        if round >= 2 || argument.ends_with("received") {
            drop(worker.inbox.lock().unwrap().recv().unwrap().worker);
        }
    }
}

fn main() {
    let argument = std::env::args().nth(1).unwrap();
    for _ in 0..3 { run(&argument); }
}
