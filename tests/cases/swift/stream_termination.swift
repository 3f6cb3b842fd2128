// A Feed keeps its stream's continuation, whose onTermination captures the Feed. The field that closes the loop is the
// standard library's, so the advice is a call on the Feed's own.
// case: - cycle count=3 through=Feed,_Storage advice=finish
final class Feed: @unchecked Sendable {
    var sink: AsyncStream<Int>.Continuation?
    var stream: AsyncStream<Int>?
    var isOpen = true

    func open() {
        (stream, sink) = AsyncStream.makeStream(of: Int.self)
        sink?.onTermination = { _ in self.isOpen = false }
    }
}

@inline(never) func subscribe() { Feed().open() }

for _ in 1...3 { subscribe() }
