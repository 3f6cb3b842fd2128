import Dispatch

final class Debouncer {
    var item: DispatchWorkItem?
    var fired = 0
    func arm() { item = DispatchWorkItem { self.fired += 1 } }
}

func debounce() { Debouncer().arm() }
debounce()
