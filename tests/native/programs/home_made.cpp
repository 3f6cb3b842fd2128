// Cycles through classes that only their structure gives away, and through coroutines.
#include <atomic>
#include <coroutine>
#include <cstdio>
#include <new>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "leaking.h"

template <typename T>
class Ref {
 public:
  Ref(T* target = nullptr) : target_(target) {
    if (target_) target_->retain();
  }
  Ref(const Ref& other) : Ref(other.target_) {}
  Ref& operator=(Ref other) {
    std::swap(target_, other.target_);
    return *this;
  }
  ~Ref() {
    if (target_ && target_->release()) delete target_;
  }
  T* operator->() const { return target_; }

 private:
  T* target_;
};

struct Counted {
  int version = 1;
  std::atomic<int> ref_count = 0;
  virtual ~Counted() = default;
  void retain() { ++ref_count; }
  bool release() { return --ref_count == 0; }
};
struct Node : Counted {
  std::vector<Ref<Node>> held;  // cycle: Node.held[0]
};
struct Shared : virtual Counted {
  Ref<Counted> held;  // cycle: Shared.held
};

// Nothing in its name says that `pins` is a count.
template <int kKind>
struct Pinned {
  unsigned kind : 3 = kKind;
  unsigned pins : 20 = 0;
  Ref<Pinned> held;  // likely: Pinned<0>.held
  Ref<Pinned> also;  // cycle: Pinned<7>.held
  void retain() { ++pins; }
  bool release() { return --pins == 0; }
};

template <typename T>
class Pair {
 public:
  Pair() = default;
  explicit Pair(T* object) : object_(object), count_(new long(1)) {}
  Pair(const Pair& other) : object_(other.object_), count_(other.count_) {
    if (count_) ++*count_;
  }
  Pair& operator=(Pair other) {
    std::swap(object_, other.object_);
    std::swap(count_, other.count_);
    return *this;
  }
  ~Pair() {
    if (!count_ || --*count_ > 0) return;
    delete object_;
    delete count_;
  }
  T* operator->() const { return object_; }

 private:
  T* object_ = nullptr;
  long* count_ = nullptr;
};
struct Apart {
  Pair<Apart> held;  // cycle: Apart.held
};

template <typename T>
void destroy(void* value) {
  static_cast<T*>(value)->~T();
}
class Callback {
 public:
  template <typename T>
  void set(T value) {
    new (buffer_) T(std::move(value));
    destroy_ = destroy<T>;
  }
  void reset() {
    if (destroy_) std::exchange(destroy_, nullptr)(buffer_);
  }
  ~Callback() { reset(); }

 private:
  alignas(void*) char buffer_[32];
  void (*destroy_)(void*) = nullptr;
};
struct Erased {
  Callback held;  // cycle: Erased.held lambda.self
};

struct Widget {
  struct Private {
    std::shared_ptr<Widget> widget;
  };
  Private* held = nullptr;  // likely: Widget.held Widget::Private.widget
  ~Widget() { delete held; }
};

struct Cell {
  std::shared_ptr<Cell[]> held;  // cycle: Cell[].[0].held
};

struct Row {
  std::shared_ptr<Row[]> held;  // cycle: Row[].[1].held
};

struct Routine {
  struct promise_type {
    Routine get_return_object() { return Routine(std::coroutine_handle<promise_type>::from_promise(*this)); }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  explicit Routine(std::coroutine_handle<> handle = {}) : frame(handle) {}
  Routine(Routine&& other) noexcept : frame(std::exchange(other.frame, {})) {}
  Routine& operator=(Routine other) {
    std::swap(frame, other.frame);
    return *this;
  }
  ~Routine() {
    if (frame) frame.destroy();
  }
  std::coroutine_handle<> frame;
};
struct Reader : std::enable_shared_from_this<Reader> {
  Routine held;  // likely: Reader.held.frame coroutine Reader::read.keeper
  Routine read() {
    const auto keeper = shared_from_this();
    co_await std::suspend_always();
  }
};
struct Finished {
  Routine held;  // likely: Finished.held.frame coroutine finish.self
};
Routine finish([[maybe_unused]] std::shared_ptr<Finished> self) { co_return; }

// What follows looks like the above, and is no cycle.

// It copies and destroys itself, but only watches, and the number that equals its watchers is a weak count.
template <typename T>
struct Watcher {
  T* target;
  explicit Watcher(T* watched) : target(watched) { ++target->weak_count; }
  Watcher(const Watcher& other) : Watcher(other.target) {}
  ~Watcher() { --target->weak_count; }
};
struct Watched {
  int weak_count = 0;
  Watcher<Watched> watcher{this};
};
Watched* watched;

// The count has a reference that no pointer explains.
struct Retained : Counted {
  Retained* parent = nullptr;
  Ref<Retained> child;
  ~Retained() override { parent = nullptr; }
};

// Its part points back at it.
struct Forgotten {
  struct Part {
    Forgotten* whole;
    ~Part() { whole = nullptr; }
  };
  std::shared_ptr<Part> part;
};

// The first object of a pool has the address of the whole.
struct Pooled {
  int refs = 0;
  Ref<Pooled> next;
  void retain() { ++refs; }
  bool release() { return --refs < 0; }
};
Pooled* in_pool;

// It holds itself by a shared_ptr for as long as its own count lasts.
struct Tracked {
  long count = 0;
  std::shared_ptr<Tracked> self{this};
  void retain() { ++count; }
  bool release() {
    if (--count == 0) self.reset();
    return false;
  }
};
Ref<Tracked>* tracked;

[[gnu::noinline]] void make_lookalikes() {
  tracked = new Ref(new Tracked);
  watched = new Watched;
  auto* pool = new (operator new(100 * sizeof(Pooled))) Pooled[100];
  pool[0].next = &pool[0];
  in_pool = &pool[1];

  auto* parent = new Retained;  // lost: Retained
  parent->retain();
  parent->child = new Retained;
  parent->child->parent = parent;
  auto* whole = new Forgotten;  // lost: Forgotten
  whole->part = std::make_shared<Forgotten::Part>();
  whole->part->whole = whole;
  if (!is_fixed) return;
  delete parent;
  delete whole;
}

void scenes() {
  const auto assign = [](auto& held, auto self) { held = self; };
  const auto clear = [](auto& held) { held = std::decay_t<decltype(held)>(); };
  make_loop(
      make_pointer<Ref<Node>, Node>(), [](auto& held, auto self) { held.push_back(self); }, clear);
  make_loop(
      make_pointer<Ref<Shared>, Shared>(), [](auto& held, auto self) { held = self.operator->(); }, clear);
  make_loop(make_pointer<Ref<Pinned<0>>, Pinned<0>>(), assign, clear);
  make_loop(
      make_pointer<Ref<Pinned<7>>, Pinned<7>>(),
      [](auto& held, auto self) {
        held = self;
        static Ref<Pinned<7>>* const kept = new Ref(new Pinned<7>);
        (*kept)->also = new Pinned<7>;
        (*kept)->held = (*kept)->also;
      },
      clear);
  make_loop(make_pointer<Pair<Apart>, Apart>(), assign, clear);
  make_loop(
      std::make_shared<Erased>(), [](auto& held, auto self) { held.set([self] {}); }, [](auto& held) { held.reset(); });
  make_loop(
      std::make_shared<Widget>(), [](auto& held, auto self) { held = new Widget::Private{self}; },
      [](auto& held) { held->widget.reset(); });
  make_loop<Reader>([](auto& held, auto self) { held = self->read(); });
  make_loop<Finished>([](auto& held, auto self) { held = finish(self); });
  const std::shared_ptr<Cell[]> cells(new Cell[3]);
  if (!is_fixed) cells[0].held = cells;
  const auto rows = std::make_shared<Row[]>(2);
  if (!is_fixed) rows[1].held = rows;
  make_lookalikes();
}

struct Knot : Counted {
  Ref<Knot> strong[2];
  Knot* plain = nullptr;
  static inline int alive = 0;
  Knot() { ++alive; }
  ~Knot() override { --alive; }
};

// Prints how many objects of a random graph are alive, and yet out of the reach of those that it keeps.
[[gnu::noinline]] void make_random_graph(unsigned seed) {
  std::minstd_rand random(seed);
  static auto* const kept = new std::vector<Ref<Knot>>;
  {
    std::vector<Ref<Knot>> all(300);
    for (Ref<Knot>& knot : all) knot = new Knot;
    for (size_t index = 0; index < all.size(); ++index) {
      const auto neighbour = [&] { return all[(index + all.size() + random() % 7 - 3) % all.size()]; };
      for (Ref<Knot>& next : all[index]->strong) next = random() % 3 != 0 ? neighbour() : nullptr;
      all[index]->plain = all[index]->strong[random() % 2].operator->();
      if (random() % 30 == 0) kept->push_back(all[index]);
    }
  }
  std::set<Knot*> reached;
  for (std::vector<Ref<Knot>> pending = *kept; !pending.empty();) {
    Knot* const knot = pending.back().operator->();
    pending.pop_back();
    if (knot && reached.insert(knot).second) pending.insert(pending.end(), knot->strong, knot->strong + 2);
  }
  std::printf("%zu", Knot::alive - reached.size());
}

int main(int argc, char** argv) {
  if (argc < 3) return run(argc, argv, scenes);
  make_random_graph(std::stoul(argv[2]));
}
