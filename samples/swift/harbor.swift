// A cycle of two classes, and its two fixes. Build with -D WEAK or -D UNOWNED to apply one.
final class Harbor {
    var ferry: Ferry?
    deinit { print("Harbor deinit") }
}

final class Ferry {
    #if WEAK
    weak var harbor: Harbor?
    #elseif UNOWNED
    unowned let harbor: Harbor
    #else
    let harbor: Harbor
    #endif

    init(harbor: Harbor) { self.harbor = harbor }
    deinit { print("Ferry deinit") }
}

func openRoute() {
    let harbor = Harbor()
    harbor.ferry = Ferry(harbor: harbor)
}

for _ in 0..<3 { openRoute() }
