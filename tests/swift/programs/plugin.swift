final class Pair { var other: Pair? }

@_cdecl("leak_pair") public func leakPair() {
    let left = Pair(), right = Pair()
    left.other = right
    right.other = left
}
