// Cycles through Abseil, Boost and LLVM, and blocks that only the spare room of their containers points at.
#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>
#include <absl/functional/any_invocable.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/FunctionExtras.h>
#include <llvm/ADT/IntrusiveRefCntPtr.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>

#include <boost/container/flat_map.hpp>
#include <boost/container/list.hpp>
#include <boost/container/map.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <boost/function.hpp>
#include <boost/intrusive_ptr.hpp>
#include <boost/make_shared.hpp>
#include <boost/optional.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <boost/unordered_map.hpp>
#if __has_include(<boost/unordered/unordered_flat_map.hpp>)
#include <boost/unordered/unordered_flat_map.hpp>
#define FLAT_MAP boost::unordered_flat_map
#else
#define FLAT_MAP boost::unordered_map
#endif

#include "leaking.h"

struct Token {
  long number = 0;
};

// An element that may hold the object that has its container, and that has the only pointer to a token.
struct Containers;
struct Item {
  std::shared_ptr<Containers> owner;
  Token* token = nullptr;
};

struct Containers {
  absl::flat_hash_map<int, Item> swiss;
  absl::node_hash_map<int, Item> swiss_nodes;
  absl::btree_map<int, Item> btree;
  absl::InlinedVector<Item, 2> inlined;
  boost::container::small_vector<Item, 2> small;
  boost::container::static_vector<Item, 100> fixed;
  boost::container::list<Item> list;
  boost::container::map<int, Item> tree;
  boost::container::flat_map<int, Item> sorted;
  boost::unordered_map<int, Item> buckets;
  FLAT_MAP<int, Item> groups;
  llvm::SmallVector<Item, 2> vector;
  llvm::DenseMap<int, Item> dense;
  llvm::SmallDenseMap<unsigned, Item> small_dense;
  llvm::StringMap<Item> strings;
  llvm::SmallPtrSet<Token*, 2> pointers;
};

template <typename Container>
auto key_for(int number) {
  if constexpr (std::is_same_v<Container, llvm::StringMap<Item>>) {
    return std::to_string(number);
  } else {
    return number;
  }
}

// Removes the last item again, and so leaves its bytes in the spare room.
template <typename Container>
void fill(Container& container, int count, const std::shared_ptr<Containers>& owner, std::vector<Token*>& removed) {
  for (int number = 0; number <= count; ++number) {
    auto* const token = new Token;
    const Item item = {owner, token};
    if constexpr (requires { container.pop_back(); }) {
      container.push_back(item);
      if (number == count) container.pop_back();
    } else {
      container[key_for<Container>(number)] = item;
      if (number == count) container.erase(key_for<Container>(number));
    }
    if (number == count) removed.push_back(item.token);
  }
}

// With `loops`, each container is that of an object of its own, which all its items hold. Otherwise all are kept.
[[gnu::noinline]] void fill_all(int count, bool loops) {
  static auto* const kept = new std::vector<std::shared_ptr<Containers>>;
  std::vector<Token*> removed;
  const auto fill_one = [&](auto member) {
    const auto owner = std::make_shared<Containers>();
    fill(*owner.*member, count, loops ? owner : nullptr, removed);
    if (!loops || is_fixed) kept->push_back(owner);
  };
  fill_one(&Containers::swiss);        // cycle: Containers.swiss[0].second.owner
  fill_one(&Containers::swiss_nodes);  // cycle: Containers.swiss_nodes[0].second.owner
  fill_one(&Containers::btree);        // cycle: Containers.btree[*].second.owner
  fill_one(&Containers::inlined);      // cycle: Containers.inlined[0].owner
  fill_one(&Containers::small);        // cycle: Containers.small[0].owner
  fill_one(&Containers::fixed);        // cycle: Containers.fixed[0].owner
  fill_one(&Containers::list);         // cycle: Containers.list[0].owner
  fill_one(&Containers::tree);         // cycle: Containers.tree[0].second.owner
  fill_one(&Containers::sorted);       // cycle: Containers.sorted[0].second.owner
  fill_one(&Containers::buckets);      // cycle: Containers.buckets[0].second.owner
  fill_one(&Containers::groups);       // cycle: Containers.groups[0].second.owner
  fill_one(&Containers::vector);       // cycle: Containers.vector[0].owner
  fill_one(&Containers::dense);        // cycle: Containers.dense[0].second.owner
  fill_one(&Containers::small_dense);  // cycle: Containers.small_dense[0].second.owner
  fill_one(&Containers::strings);      // cycle: Containers.strings[0].owner

  auto& pointers = kept->emplace_back(std::make_shared<Containers>())->pointers;
  for (int number = 0; number < count; ++number) pointers.insert(new Token);
  auto* const last = new Token;
  pointers.insert(removed.emplace_back(last));
  pointers.erase(removed.back());
  for (Token* token : removed) {
    if (loops || is_fixed) delete token;  // lost: Token 32
  }
}

struct InPlace {
  boost::shared_ptr<InPlace> held;  // cycle: InPlace.held
};
struct Separate {
  boost::optional<boost::shared_ptr<Separate>> held;  // cycle: Separate.held
};
struct Intrusive : boost::intrusive_ref_counter<Intrusive> {
  boost::intrusive_ptr<Intrusive> held;  // cycle: Intrusive.held
};
struct RefCounted : llvm::ThreadSafeRefCountedBase<RefCounted> {
  llvm::IntrusiveRefCntPtr<RefCounted> held;  // cycle: RefCounted.held
};
struct Functions {
  boost::function<void()> boost_held;
  absl::AnyInvocable<void()> absl_held;
  llvm::unique_function<void()> llvm_held;
};

using Padding = std::array<long, 8>;

// A small lambda lies in the function, and a large one in a block. Each caller has a large one of its own, because
// rings that one change ends are reported as one.
void loop_through(auto member, auto make_large) {
  for (const bool is_large : {false, true}) {
    auto self = std::make_shared<Functions>();
    if (is_large) {
      *self.*member = make_large(self);
    } else {
      *self.*member = [self] {};
    }
    if (is_fixed) *self.*member = [] {};
  }
}

void scenes() {
  for (const int count : {1, 90}) {
    fill_all(count, true);
    fill_all(count, false);
  }
  const auto assign = [](auto& held, auto self) { held = self; };
  const auto reset = [](auto& held) { held.reset(); };
  make_loop(boost::make_shared<InPlace>(), assign, reset);
  make_loop(boost::shared_ptr<Separate>(new Separate), assign, reset);
  make_loop(make_pointer<boost::intrusive_ptr<Intrusive>, Intrusive>(), assign, reset);
  make_loop(llvm::makeIntrusiveRefCnt<RefCounted>(), assign, reset);
  // cycle: Functions.boost_held lambda.large
  // cycle: Functions.boost_held lambda.self
  loop_through(&Functions::boost_held, [](auto large) { return [large, padding = Padding()] { (void)padding; }; });
  // cycle: Functions.absl_held lambda.large
  // cycle: Functions.absl_held lambda.self
  loop_through(&Functions::absl_held, [](auto large) { return [large, padding = Padding()] { (void)padding; }; });
  // cycle: Functions.llvm_held lambda.large
  // cycle: Functions.llvm_held lambda.self
  loop_through(&Functions::llvm_held, [](auto large) { return [large, padding = Padding()] { (void)padding; }; });
}

int main(int argc, char** argv) { return run(argc, argv, scenes); }
