// build: swiftc -O -g -module-name app $SRC -o $OUT
// case: - cycle count=1 through=Knot,other
// The compiler neither releases the lists before exit nor keeps their addresses. Only the cycle is a leak.
import Glibc

final class Knot { var other: Knot? }
@inline(never) func make(_ other: Knot? = nil) -> Knot { let knot = Knot(); knot.other = other; return knot }
@inline(never) func tie() { let knot = make(); knot.other = make(knot) }
@inline(never) @_optimize(none) func inspect(_ knot: Knot) -> Int { knot.other == nil ? 0 : 1 }

@inline(never) func finish() -> Never {
    let first = make(make()), second = make(make()), third = make(make())
    print(inspect(first) + inspect(second) + inspect(third))
    tie()
    print(String(repeating: "done", count: 10))
    exit(0)
}
finish()
