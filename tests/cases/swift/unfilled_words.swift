// A set, a dictionary and a string get memory that is full of an Archive's address, and fill little of it. What holds
// the Archive is a thread-specific value.
// build: swiftc -O -module-name app $SRC -o $OUT
// case: - why name=Archive through=thread-local
import Glibc

final class Archive {}
nonisolated(unsafe) var letters = Set<UInt8>(), sizes = [Int: Int](), text = ""

@inline(never) func fill(_ count: Int) {
    letters = Set(minimumCapacity: count * 8)
    letters.insert(1)
    sizes = Dictionary(minimumCapacity: count / 2)
    sizes[1] = 1
    text = String(unsafeUninitializedCapacity: count * 8) { $0.update(fromContentsOf: repeatElement(65, count: 20)) }
}

@inline(never) func store() {
    var key = pthread_key_t()
    pthread_key_create(&key, nil)
    let archive = Unmanaged.passRetained(Archive()).toOpaque()
    pthread_setspecific(key, archive)
    let words = UnsafeMutablePointer<UnsafeMutableRawPointer>.allocate(capacity: 12000)
    words.initialize(repeating: archive, count: 12000)
    _ = write(-1, words, 0)
    words.deallocate()
}

fill(20)
store()
fill(1000)
