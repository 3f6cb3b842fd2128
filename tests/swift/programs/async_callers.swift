// Many tasks take turns on a few threads, and reach one allocation by two ways whose contexts have the same addresses.
import Synchronization

final class Page: Sendable {}
let last = Mutex<Page?>(nil), shown = Atomic(0)

@inline(never) func load(_ number: Int) async {
    if number % 3 == 0 { await Task.yield() }
    let page = Page()
    last.withLock { $0 = page }
}
@inline(never) func showLeft(_ number: Int) async {
    await load(number)
    shown.add(1, ordering: .relaxed)
}

@inline(never) func showRight(_ number: Int) async {
    await load(number)
    shown.add(2, ordering: .relaxed)
}

@inline(never) func browse() async {
    for number in 0..<100 {
        await showLeft(number)
        await showRight(number)
    }
}

await withTaskGroup { group in
    for _ in 0..<8 { group.addTask { await browse() } }
}
