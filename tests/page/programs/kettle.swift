// An object stores a closure that captures it strongly.
final class Kettle {
    var heat = 0
    var onBoil: (() -> Void)?

    @inline(never) func arm(_ step: Int) {
        onBoil = { self.heat += step }
    }
}

@inline(never) func brew() {
    let kettle = Kettle()
    kettle.arm(Int(CommandLine.argc))
    kettle.onBoil?()
}

brew()
