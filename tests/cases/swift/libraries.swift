// build: swiftc -Onone -g -parse-as-library -module-name app $SRC -o $OUT
// case: clean clean
// case: clean runs option=--refcounts
// case: sleeping clean
// case: work cycle count=1 through=Debouncer,item
// case: retained lost site=overRetain
// Foundation, Dispatch and async code, with tasks and timers that are still waiting at exit.
import Foundation

struct Order: Codable, Hashable { var id = UUID(); var placed = Date(); var items: [String: Decimal]; var link: URL? }
actor Ledger {
    private var orders: Set<Order> = []
    func add(_ order: Order) -> Int { orders.insert(order); return orders.count }
}
final class Debouncer: @unchecked Sendable {
    var item: DispatchWorkItem?
    var fired = 0
    @inline(never) func arm(_ step: Int) { item = DispatchWorkItem { self.fired += step } }
}
enum Failure: Error { case refused(String) }

func useFoundation() throws -> Order {
    let order = Order(items: ["a rather long name of an item": 1.5], link: URL(string: "https://example.org/a?b=c"))
    let copy = try JSONDecoder().decode(Order.self, from: JSONEncoder().encode(order))
    _ = try JSONSerialization.jsonObject(with: Data("{\"a\": [1, 2.5, null, \"text\"]}".utf8))
    let formatter = DateFormatter()
    formatter.dateStyle = .long
    _ = formatter.string(from: copy.placed)
    _ = try NSRegularExpression(pattern: "a+b").numberOfMatches(in: "aab", range: NSRange(location: 0, length: 3))
    _ = try Regex("a+b").firstMatch(in: "aab")
    _ = try FileManager.default.contentsOfDirectory(atPath: "/")
    _ = NSMutableAttributedString(string: "text")
    Timer(timeInterval: 1, repeats: false) { _ in }.invalidate()
    _ = Mirror(reflecting: copy).children.map { "\($0.value)" }
    _ = copy[keyPath: \Order.items.count]
    return copy
}

func useDispatch() {
    let group = DispatchGroup(), queue = DispatchQueue(label: "work", attributes: .concurrent)
    for index in 0..<20 { queue.async(group: group) { _ = String(repeating: "x", count: 40 + index) } }
    group.wait()
    let operations = OperationQueue()
    operations.addOperations([BlockOperation { _ = Array(0..<100) }], waitUntilFinished: true)
}

@inline(never) func overRetain() { _ = Unmanaged.passRetained(NSMutableData(length: 500)!) }

@main struct Main {
    static func main() async throws {
        let mode = CommandLine.arguments[1], order = try useFoundation(), ledger = Ledger()
        if mode == "retained" { overRetain() }
        useDispatch()
        let total = await withTaskGroup(of: Int.self) { group in
            for _ in 0..<20 { group.addTask { await ledger.add(order) } }
            return await group.reduce(0, +)
        }
        let (stream, feed) = AsyncStream.makeStream(of: String.self)
        feed.yield(String(repeating: "y", count: 30))
        feed.finish()
        for await text in stream { _ = try? await Task { throw Failure.refused(text) }.value }
        if mode == "sleeping" {
            Task.detached { try await Task.sleep(for: .seconds(1000)); _ = await ledger.add(order) }
            DispatchQueue.global().asyncAfter(deadline: .now() + 1000) { print(order) }
            try await Task.sleep(for: .milliseconds(50))
        }
        if mode == "work" { Debouncer().arm(total) }
        print(total)
    }
}
