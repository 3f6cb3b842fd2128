// 20 million retains and as many releases of one object.
final class Oar {}
@inline(never) func store(_ oar: Oar, at slot: UnsafeMutablePointer<Oar>) { slot.initialize(to: oar) }
let oar = Oar(), slot = UnsafeMutablePointer<Oar>.allocate(capacity: 1)
for _ in 0..<20_000_000 {
    store(oar, at: slot)
    slot.deinitialize(count: 1)
}
