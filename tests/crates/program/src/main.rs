// Each argument is one way to leak through a crate. A second argument fixes it.
use concurrent_queue::ConcurrentQueue;
use std::any::Any;
use std::future::{poll_fn, Future};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use tokio::sync::{mpsc, oneshot};

struct Worker<Inbox> { inbox: Mutex<Inbox> }
struct Job { _worker: Arc<dyn Any + Send + Sync> }

// A Worker has the receiving end of its own channel, and a Job that is never received has the Worker.
fn leave_jobs<Inbox: Send + 'static>(inbox: Inbox, send: impl Fn(Job), receive: impl Fn(&mut Inbox), fixed: bool) {
    let worker = Arc::new(Worker { inbox: Mutex::new(inbox) });
    for round in 0..70 {
        send(Job { _worker: worker.clone() });
        if round >= 2 || fixed { receive(&mut worker.inbox.lock().unwrap()); }
    }
}

fn leave_jobs_in(queue: ConcurrentQueue<Job>, fixed: bool) {
    let queue = Arc::new(queue);
    leave_jobs(queue.clone(), |job| drop(queue.push(job)), |queue| drop(queue.pop()), fixed);
}

fn wait_in(slot: Arc<Mutex<Option<Waker>>>) -> impl Future<Output = ()> {
    poll_fn(move |context| {
        *slot.lock().unwrap() = Some(context.waker().clone());
        Poll::Pending
    })
}

async fn wait_for_nobody() {
    wait_in(Arc::default()).await
}

async fn serve(_closed: oneshot::Receiver<()>) {
    let buffer = vec![0u8; 10_000];
    let _ = _closed.await;
    drop(buffer);
}

#[inline(never)]
fn run(way: &str, fixed: bool) {
    match way {
        "tokio-channel" => {
            let (sender, inbox) = mpsc::unbounded_channel();
            leave_jobs(inbox, |job| drop(sender.send(job)), |inbox| drop(inbox.try_recv()), fixed);
        }
        "futures-channel" => {
            let (sender, inbox) = futures_channel::mpsc::unbounded();
            leave_jobs(inbox, |job| drop(sender.unbounded_send(job)), |inbox| drop(inbox.try_next()), fixed);
        }
        "unbounded-queue" => leave_jobs_in(ConcurrentQueue::unbounded(), fixed),
        "bounded-queue" => leave_jobs_in(ConcurrentQueue::bounded(4), fixed),
        "detached-task" => {
            let (runnable, task) = async_task::spawn(wait_for_nobody(), drop);
            runnable.run();
            if !fixed { task.detach(); }
        }
        _ => {}
    }
}

// The runtime is still there at the end, as in a service.
fn serve_and_exit(fixed: bool) {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let (senders, receivers): (Vec<_>, Vec<_>) = (0..20).map(|_| oneshot::channel()).unzip();
        for closed in receivers { tokio::spawn(serve(closed)); }
        tokio::task::yield_now().await;
        if fixed { drop(senders); }
        tokio::task::yield_now().await;
        std::process::exit(0);
    })
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let (way, fixed) = (arguments[1].as_str(), arguments.len() > 2);
    if way == "tokio-tasks" { serve_and_exit(fixed); }
    for _ in 0..3 { run(way, fixed); }
}
