// build: swiftc -O -g -module-name app $SRC -o $OUT
// case: - clean
// The exiting frame gets each object from a call without a result, and keeps no pointer to any.
import Glibc

class Report { var lines = 0 }
final class LongReport: Report {}
final class Parser {
    var report: Report?
    @inline(never) func parse() { report = LongReport() }
    @inline(never) @_optimize(none) func take() -> Report { defer { report = nil }; return report! }
}
@inline(never) func fill(_ reports: inout [Report]) { reports.append(Report()) }
@inline(never) func run(_ body: () -> Void) { body() }
@inline(never) @_optimize(none) func inspect(_ report: Report?) -> Int { report == nil ? 0 : 1 }

@inline(never) func finish() -> Never {
    let parser = Parser()
    parser.parse()
    let taken = parser.take()
    var filled: [Report] = []
    fill(&filled)
    var assigned: Report?
    run { assigned = Report() }
    print(inspect(taken) + inspect(filled.first) + inspect(assigned))
    print(String(repeating: "done", count: 10))
    exit(0)
}
finish()
