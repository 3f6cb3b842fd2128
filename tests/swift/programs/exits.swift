import Glibc

final class Knot { var other: Knot? }
enum Verdict { case tied(Knot), cut(Knot, Knot) }

func decide() -> Verdict { .cut(Knot(), Knot()) }
func overRetain() { _ = Unmanaged.passRetained(Knot()) }

// Not even a debug build keeps the address of a payload that no pattern binds.
func finish() {
    switch decide() {
    case .tied: exit(1)
    default: print(1.5); exit(0)
    }
}

if CommandLine.arguments[1] == "exit" { finish() } else { overRetain() }
