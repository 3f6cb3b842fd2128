// case: inherited cycle count=3 through=Derived,link
// case: nested cycle count=3 through=Holder,outer,inner,target
// case: payload cycle count=3 through=Holder,state,loaded
// case: tagged cycle count=3 through=Holder,mixed,object
// case: generic cycle count=3 through=Cell,value,right
// case: indirect cycle count=3 through=Holder,list,node
// case: inline cycle count=3 through=Holder,anything,target
// case: boxed cycle count=3 through=Holder,anything,last
// case: delegate cycle count=3 through=Holder,delegate
// case: error cycle count=3 through=Holder,failure,culprit
// case: constrained cycle count=3 through=Holder,sequence
// case: set cycle count=3 through=Holder,members
// case: key cycle count=3 through=Holder,scores,key
// case: handlers cycle count=3 through=Holder,handlers
// case: variable cycle count=3 through=Holder,action,closure
// case: genericClosure cycle count=3 through=Cell,action,closure
// case: associated cycle count=3 through=Peek,first
// case: lazy cycle count=3 through=Holder,later
// case: actor cycle count=3 through=Twin,other
// case: mutex cycle count=3 through=Guarded,state
// case: inlineArray cycle count=3 through=Holder,slots
// case: retained lost site=overRetain count=6
// case: dead lost site=forget count=3
// case: broken clean
// Each mode leaks three cycles through one kind of value.
import Synchronization

class Base { var link: Base? }
final class Derived: Base { var extra = 1 }
struct Inner { var flag = false; var target: Holder? }
struct Outer { var count: Int8 = 0; var inner: Inner? }
enum State { case idle, failed(Base), loaded(Int8, Holder), named(String), done }
enum Mixed { case number(Int), object(Holder), nothing }
enum Either<A, B> { case left(A), right(B) }
indirect enum List { case end, node(Holder?, List) }
struct Wide { var a = 0, b = 0, c = 0; var last: Holder }
struct Failure: Error { var culprit: Holder }
protocol Delegate: AnyObject {}

final class Holder: Delegate, Hashable, @unchecked Sendable {
    var outer = Outer()
    var state: State? = .idle
    var mixed = Mixed.nothing
    var list = List.end
    var anything: Any?
    var delegate: (any Delegate)?
    var failure: (any Error)?
    var sequence: (any Collection<Holder>)?
    var members: Set<Holder> = []
    var scores: [Holder: Int] = [:]
    var handlers: [() -> Void] = []
    var action: (() -> Void)?
    var slots: InlineArray<2, Holder?> = [nil, nil]
    lazy var later: Holder = self
    weak var watcher: Holder?
    static func == (a: Holder, b: Holder) -> Bool { a === b }
    func hash(into hasher: inout Hasher) { hasher.combine(ObjectIdentifier(self)) }
}
final class Cell<T> {
    var value: Either<T, Cell>?
    var action: (() -> T)?
    @inline(never) func keep(_ item: T) { action = { self.value == nil ? item : item } }
}
final class Peek<S: Sequence> { var first: S.Element? }
actor Twin {
    nonisolated(unsafe) var other: Twin?
}
final class Guarded: @unchecked Sendable { let state = Mutex<Guarded?>(nil) }
final class Child { unowned let parent: Parent; init(_ parent: Parent) { self.parent = parent } }
final class Parent { var child: Child? }

nonisolated(unsafe) var kept: [AnyObject] = []

@inline(never) func overRetain() {
    let parent = Parent()
    parent.child = Child(parent)
    _ = Unmanaged.passRetained(parent)
}

// The array's spare capacity still holds the address.
@inline(never) func forget() {
    kept.append(Unmanaged.passRetained(Base()).takeUnretainedValue())
    kept.removeLast()
}

// An optimised build would keep an object that never escapes on the stack.
@inline(never) func escape<T: AnyObject>(_ object: T) -> T {
    kept.append(object)
    kept.removeLast()
    return object
}

@inline(never) func leak(_ mode: String) {
    let holder = Holder()
    switch mode {
    case "inherited": let one = escape(Derived()); one.link = one
    case "nested": holder.outer.inner = Inner(target: holder)
    case "payload": holder.state = .loaded(1, holder)
    case "tagged": holder.mixed = .object(holder)
    case "generic": let cell = escape(Cell<Int16>()); cell.value = .right(cell)
    case "indirect": holder.list = .node(nil, .node(holder, .end))
    case "inline": holder.anything = Inner(target: holder)
    case "boxed": holder.anything = Wide(last: holder)
    case "delegate": holder.delegate = holder
    case "error": holder.failure = Failure(culprit: holder)
    case "constrained": holder.sequence = [holder]
    case "set": holder.members.insert(holder)
    case "key": holder.scores[holder] = 1
    case "handlers": holder.handlers.append { holder.mixed = .nothing }
    case "variable":
        var target: Holder? = holder
        holder.action = { target = mode.isEmpty ? nil : target }
    case "genericClosure": Cell<String>().keep(mode)
    case "associated": let peek = escape(Peek<[AnyObject]>()); peek.first = peek
    case "lazy": _ = holder.later
    case "actor": let twin = Twin(); twin.other = twin
    case "mutex": let guarded = Guarded(); guarded.state.withLock { $0 = guarded }
    case "inlineArray": holder.slots[1] = holder
    case "retained": overRetain()
    case "dead": forget()
    default:
        // An address in a case without a reference, and references that own nothing.
        holder.mixed = .number(Int(bitPattern: ObjectIdentifier(holder)))
        holder.watcher = holder
        holder.action = { [unowned holder] in holder.mixed = .nothing }
        holder.handlers.append { [weak holder] in holder?.mixed = .nothing }
        kept.append(holder)
    }
}
for _ in 0..<3 { leak(CommandLine.arguments[1]) }
