// Copying a struct allocates nothing, but retains every object that it refers to.
final class Oar {}
final class Sail {}

struct Rig {
    var isReady = true
    var left = Oar()
    var right = Oar()
    var sail = Sail()
}

func launchFleet(like rig: Rig) -> [Rig] {
    var fleet: [Rig] = []
    for _ in 0..<1000 { fleet.append(rig) }
    return fleet
}

print(launchFleet(like: Rig()).count)
