// At exit: an Anchor with all three counts, a Lantern that only an unowned reference holds, and a side table whose
// object is gone. Tokens pass through each of the runtime's ways to change a strong count, on several threads.
import Dispatch

final class Anchor {}
final class Lantern {}
final class Moth {}
final class Token: Sendable {
    init() {}
    init(failing: Bool) throws { if failing { throw CancellationError() } }
}
final class Watcher {
    var strong: [Anchor] = []
    unowned var unownedAnchor: Anchor?
    weak var weakAnchor: Anchor?
    unowned var lantern: Lantern?
    weak var moth: Moth?
}
struct Padded { var flag: Bool; var anchor: Anchor; var name: String }

@inline(never) func churn() {
    let token = Token()
    weak let weakToken = token
    unowned let unownedToken = token
    let many = [Token](repeating: token, count: 10)
    let byName = ["twelve bytes".uppercased(): weakToken, "other": unownedToken]
    DispatchQueue.concurrentPerform(iterations: 4) { _ in
        for _ in 0..<50 { withExtendedLifetime((many[3], byName["other"])) {} }
    }
    _ = try? Token(failing: true)
}

@inline(never) func watch() -> Watcher {
    let watcher = Watcher(), anchor = Anchor(), lantern = Lantern(), moth = Moth()
    watcher.strong = [anchor, anchor, anchor]
    watcher.unownedAnchor = anchor
    watcher.weakAnchor = anchor
    watcher.lantern = lantern
    watcher.moth = moth
    return watcher
}

churn()
nonisolated(unsafe) let watcher = watch()
