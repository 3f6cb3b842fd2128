// Ways in which tasks and Dispatch keep objects alive. Each has a fixed form, whose objects are all destroyed.
// build: swiftc -Onone -g -module-name app -import-objc-header $(dirname $SRC)/../wait_until_idle.h $SRC -o $OUT
// case: source cycle count=1 through=Meter,DispatchSource,eventHandler advice=weak
// case: source-fixed clean
// case: cancelled clean
// case: armed why name=Meter through=loop,eventHandler,Meter
// case: timer cycle count=1 through=Clock,Timer advice=weak
// case: timer-fixed clean
// case: stopped cycle count=1 through=Timer advice=invalidate()
// case: stopped-fixed clean
// case: ticking why name=Clock through=Timer,Clock
// case: ticking clean
// case: queue cycle count=1 through=Outbox,items advice=weak
// case: queue-fixed clean
// case: group cycle count=1 through=Batch,notifications advice=weak
// case: group-fixed clean
// case: result cycle count=1 through=Loader,finished,value
// case: result-fixed clean
// case: actor cycle count=1 through=Pump,pumping,task advice=weak
// case: actor-fixed clean
// case: child lost site=download
// case: child-fixed clean
// case: returned lost site=overRetain
// case: returned-fixed clean
// case: waiting clean
// case: waiting why name=Counted through=waiters,task,operation
import Foundation
import Synchronization

let mode = CommandLine.arguments[1].split(separator: "-")[0], fixed = CommandLine.arguments[1].hasSuffix("-fixed")
let alive = Atomic(0)

class Counted: @unchecked Sendable {
    var events = 0
    init() { alive.add(1, ordering: .sequentiallyConsistent) }
    deinit { alive.subtract(1, ordering: .sequentiallyConsistent) }
    func note() { events += 1 }
    func handler() -> @Sendable () -> Void {
        if fixed { return { [weak self] in self?.note() } }
        let step = events + 1
        return { self.events += step }
    }
}

final class Meter: Counted, @unchecked Sendable {
    let source = DispatchSource.makeTimerSource()
    func start(repeating: Bool) {
        source.setEventHandler(handler: handler())
        source.schedule(deadline: .now(), repeating: repeating ? .seconds(3600) : .never)
        source.resume()
        while events == 0 { usleep(1000) }
        if mode == "cancelled" { source.cancel() }
    }
}

final class Clock: Counted, @unchecked Sendable {
    var timer: Timer?
    func start() {
        let tick = handler()
        timer = Timer(timeInterval: 3600, repeats: true) { _ in tick() }
        if mode == "timer" { return }
        RunLoop.main.add(timer!, forMode: .default)
        if mode == "ticking" { return }
        timer?.invalidate()
        timer = nil
    }
}

final class Outbox: Counted, @unchecked Sendable {
    let queue = DispatchQueue(label: "outbox")
    func start() {
        queue.suspend()
        queue.async(execute: handler())
    }
    deinit { queue.resume() }
}

final class Batch: Counted, @unchecked Sendable {
    let group = DispatchGroup()
    func start() {
        group.enter()
        group.notify(queue: .global(), execute: handler())
    }
    deinit { group.leave() }
}

final class Loader: Counted, @unchecked Sendable {
    var loading: Task<Counted, Never>?
    func start() { loading = Task.detached { fixed ? Counted() : self } }
}

actor Pump {
    let water = Counted()
    var waiter: CheckedContinuation<Void, Never>?
    var pumping: Task<Void, Never>?
    func start() {
        pumping = Task {
            await withCheckedContinuation { if fixed { $0.resume() } else { waiter = $0 } }
            water.note()
        }
    }
}

let waiters = Mutex<[UnsafeContinuation<Void, Never>]>([])

func wait(forgetting: Bool) async -> Int {
    await withUnsafeContinuation { waiter in
        if fixed { waiter.resume() } else if !forgetting { waiters.withLock { $0.append(waiter) } }
    }
    return 1
}

func download(forgetting: Bool) {
    let file = Counted()
    Task.detached {
        async let size = wait(forgetting: forgetting)
        file.events = await size
    }
    Task.detached {
        await withTaskGroup(of: Int.self) { $0.addTask { await wait(forgetting: forgetting) } }
        file.note()
    }
}

// Its frame stays in the slab of a task that goes on, with the object's address in it.
@inline(never) func overRetain() async {
    let object = Counted()
    await Task.yield()
    if !fixed { _ = Unmanaged.passRetained(object) }
}

@inline(never) func nest(_ depth: Int) async { if depth > 0 { await nest(depth - 1) } else { await overRetain() } }

@inline(never) func run() {
    switch mode {
    case "source", "armed", "cancelled": Meter().start(repeating: mode == "armed")
    case "timer", "stopped", "ticking": Clock().start()
    case "queue": Outbox().start()
    case "group": Batch().start()
    case "result": Loader().start()
    case "actor": Task.detached { await Pump().start() }
    case "child": download(forgetting: true)
    case "returned":
        Task.detached {
            await nest(20)
            try await Task.sleep(for: .seconds(3600))
        }
    default:
        for _ in 1...3 { download(forgetting: false) }
        let sleeper = Task.detached { try await Task.sleep(for: .seconds(3600)) }
        for _ in 1...2 { Task.detached { try await sleeper.value } }
    }
}

run()
wait_until_idle()
if (alive.load(ordering: .sequentiallyConsistent) == 0) != (fixed || mode == "cancelled") { exit(99) }
