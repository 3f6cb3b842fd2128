// Leaks one cycle through each way of holding a std::shared_ptr. A `cycle:` line gives the types and fields that must
// be reported for it; `lambda` stands for any lambda's name. Nothing else may be reported.
#include <any>
#include <array>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

using std::make_shared;
using std::shared_ptr;

#define LEAK(Type, ...)                       \
  struct Type;                                \
  struct Type {                               \
    using Self = shared_ptr<Type>;            \
    std::string label = std::string(40, 'x'); \
    __VA_ARGS__                               \
  };                                          \
  const int leak_##Type = add([] {            \
    auto self = make_shared<Type>();          \
    self->wire(self);                         \
  })

void (*scenes[100])();
int scene_count;
int add(void (*scene)()) { return scenes[scene_count++] = scene, 0; }

// clang-format off
// cycle: Vector.held[1]
LEAK(Vector, std::vector<Self> held; void wire(Self self) { held = {nullptr, self, self}; held.pop_back(); });
// cycle: Nested.held[0][1]
LEAK(Nested, std::vector<std::vector<Self>> held; void wire(Self self) { held.push_back({nullptr, self}); });
// cycle: Array.held[2]
LEAK(Array, std::array<Self, 3> held; void wire(Self self) { held[2] = self; });
// cycle: Deque.held[300]
LEAK(Deque, std::deque<Self> held; void wire(Self self) { held.assign(5, self); held.resize(306); held[305] = self; for (int i = 0; i < 5; ++i) held.pop_front(); });
// cycle: Queue.held[0]
LEAK(Queue, std::queue<Self> held; void wire(Self self) { held.push(self); held.push(self); held.pop(); });
// cycle: List.held[1]
LEAK(List, std::list<Self> held; void wire(Self self) { held = {nullptr, self, nullptr}; });
// cycle: ForwardList.held[1]
LEAK(ForwardList, std::forward_list<Self> held; void wire(Self self) { held = {nullptr, self}; });
// cycle: Map.held[2].second
LEAK(Map, std::map<std::string, Self> held; void wire(Self self) { held = {{"a", {}}, {"b", {}}, {"c", self}, {"d", {}}}; });
// cycle: Multiset.held[1]
LEAK(Multiset, std::multiset<Self> held; void wire(Self self) { held = {self, nullptr}; });
// cycle: HashMap.held[0].second
LEAK(HashMap, std::unordered_map<std::string, Self> held; void wire(Self self) { held["key"] = self; });
// cycle: HashSet.held[0]
LEAK(HashSet, std::unordered_set<Self> held; void wire(Self self) { held.insert(self); });
// cycle: Optional.held
LEAK(Optional, std::optional<Self> stale, held; void wire(Self self) { stale = held = self; stale.reset(); });
// cycle: Variant.held
LEAK(Variant, std::variant<int, std::weak_ptr<Variant>, Self> weak, held; void wire(Self self) { weak = std::weak_ptr(self); held = self; });
// cycle: Tuple.held.1
LEAK(Tuple, std::tuple<int, Self, Tuple*> held; void wire(Self self) { held = {1, self, this}; });
// cycle: Any.held
LEAK(Any, std::any held; void wire(Self self) { held = std::optional(self); });
// cycle: Unique.held Unique::Part.back
LEAK(Unique, struct Part { Self back; }; std::unique_ptr<Part> held; void wire(Self self) { held.reset(new Part{self}); });
// cycle: UniqueArray.held[1]
LEAK(UniqueArray, std::unique_ptr<Self[]> held; void wire(Self self) { held.reset(new Self[2]{nullptr, self}); });
// cycle: Deleted.held Deleted::Part.back
LEAK(Deleted, struct Part { Self back; }; std::unique_ptr<Part, void (*)(Part*)> held{nullptr, nullptr}; void wire(Self self) { held = {new Part{self}, [](Part* part) { delete part; }}; });
// cycle: Capture.held lambda.self
LEAK(Capture, std::function<long()> held; void wire(Self self) { held = [self, this, padding = std::array<long, 8>{}] { return padding[0]; }; });
// cycle: Handlers.held[0] lambda.again
LEAK(Handlers, std::vector<std::function<void(int)>> held; void wire(Self self) { held.emplace_back([again = self, label = label](auto) {}); });
// cycle: Alias.held
LEAK(Alias, shared_ptr<std::string> held; void wire(Self self) { held = {self, &label}; });
// cycle: Erased.held
LEAK(Erased, shared_ptr<void> held; void wire(Self self) { held = self; });
// cycle: Separate.held Separate::Part.back
LEAK(Separate, struct Part { Self back; }; shared_ptr<Part> held; void wire(Self self) { held.reset(new Part{self}); });
// cycle: Converted.held Converted::Part.back
LEAK(Converted, struct Part { Self back; }; shared_ptr<Part> held; void wire(Self self) { held = std::make_unique<Part>(Part{self}); });
// cycle: Custom.held Custom::Part.back
LEAK(Custom, struct Part { Self back; }; shared_ptr<Part> held; void wire(Self self) { held.reset(new Part{self}, [](Part* part) { delete part; }); });
// cycle: SharedArray.held[1]
LEAK(SharedArray, shared_ptr<Self[]> held; void wire(Self self) { held.reset(new Self[2]{nullptr, self}); });
// cycle: Aligned.held
LEAK(Aligned, alignas(64) Self held; void wire(Self self) { held = self; });
// clang-format on

// cycle: Bound.held.arguments.0
LEAK(
    Bound, std::function<void()> held;
    void run(std::string) {} void wire(Self self) { held = std::bind(&Bound::run, self, label); });

struct Left {
  virtual ~Left() = default;
  long left = 0;
};
struct Top {
  virtual ~Top() = default;
  shared_ptr<Left> top;
};
struct Right : virtual Top {
  long right = 0;
};
struct Middle : virtual Top {};
struct Diamond : Left, Right, Middle, std::enable_shared_from_this<Diamond> {
  std::unique_ptr<Right> part;
  shared_ptr<Middle> other;
};

// cycle: Diamond.part Diamond.other Diamond.top
const int leak_diamond = add([] {
  auto first = make_shared<Diamond>();
  auto* part = new Diamond;
  first->part.reset(part);
  part->other.reset(static_cast<Middle*>(new Diamond));
  part->other->top = first;
});

// These are alive, although stale copies of their pointers lie in themselves and the real owners have no known type.
struct Alive {
  std::vector<shared_ptr<Alive>> popped;
  std::optional<shared_ptr<Alive>> reset;
  std::variant<shared_ptr<Alive>, char> replaced;
  shared_ptr<Alive> not_owning;
  alignas(8) char destroyed[sizeof(shared_ptr<Alive>)];
};
alignas(8) char untyped_owner[sizeof(shared_ptr<Alive>)];
Alive* volatile raw_owner;

const int keep_alive = add([] {
  auto self = *new (untyped_owner) shared_ptr<Alive>(make_shared<Alive>());
  self->popped.push_back(self);
  self->popped.pop_back();
  self->reset = self;
  self->reset.reset();
  self->replaced = self;
  self->replaced = 'x';
  std::destroy_at(new (self->destroyed) shared_ptr<Alive>(self));
  raw_owner = new Alive;
  raw_owner->not_owning.reset(static_cast<Alive*>(raw_owner), [](Alive*) {});
});

// The destructor of a global leaves its pointer behind.
// cycle: AfterExit.held
struct AfterExit {
  shared_ptr<AfterExit> held;
};
shared_ptr<AfterExit> destroyed_at_exit = make_shared<AfterExit>();

struct Expired {
  std::vector<int> numbers = {1, 2, 3};
};
auto* watchers = new std::vector<std::weak_ptr<Expired>>{make_shared<Expired>()};

int main() {
  destroyed_at_exit->held = destroyed_at_exit;
  for (int index = 0; index < scene_count; ++index) scenes[index]();
}
