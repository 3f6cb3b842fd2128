// An object that stores a closure, which captures the object. Build with -D WEAK to fix it.
final class Kettle {
    var heat = 0
    var onBoil: (() -> Void)?

    func arm(_ step: Int) {
        #if !WEAK
        onBoil = { self.heat += step }
        #else
        onBoil = { [weak self] in self?.heat += step }
        #endif
    }

    deinit { print("Kettle deinit") }
}

func brew() {
    let kettle = Kettle()
    kettle.arm(10)
    kettle.onBoil?()
}

brew()
