#include "native/ownership_program.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <random>

namespace heapscope::test {
namespace {

enum class Hold { kOwns, kWatches, kLeavesPointer };

struct Holder {
  const char* type;
  const char* statement;  // with the field `$`, and `to`, the target's shared_ptr
  Hold hold = Hold::kOwns;
};

constexpr Holder kHolders[] = {
    {"P", "$ = to"},
    {"shared_ptr<void>", "$ = to"},
    {"shared_ptr<int>", "$ = {to, &to->id}"},
    {"array<P, 3>", "$[1] = to"},
    {"unique_ptr<Part>", "$.reset(new Part{to})"},
    {"unique_ptr<P[]>", "$.reset(new P[2]{nullptr, to})"},
    {"shared_ptr<Part>", "$ = make_shared<Part>(Part{to})"},
    {"optional<P>", "$ = to"},
    {"variant<long, W, P>", "$ = to"},
    {"tuple<char, P>", "get<1>($) = to"},
    {"any", "$ = to"},
    {"vector<P>", "$.assign(3, to); $.pop_back()"},
    {"vector<Part>", "$.push_back({to})"},
    {"deque<P>", "$.assign(40, to); $.pop_front()"},
    {"list<P>", "$.assign(2, to)"},
    {"forward_list<P>", "$.assign(2, to)"},
    {"map<int, P>", "for (int key : {2, 1, 3}) $[key] = to"},
    {"multiset<P>", "$.insert(to)"},
    {"unordered_map<int, P>", "for (int key : {2, 1, 3}) $[key] = to"},
    {"function<void()>", "$ = [to] {}"},
    {"function<void()>", "$ = [padding = array<long, 6>{}, again = to] {}"},
    {"function<void()>", "$ = bind(&Node::act, to)"},
    {"W", "$ = to", Hold::kWatches},
    {"vector<W>", "$.push_back(to)", Hold::kWatches},
    {"variant<long, W, P>", "$ = W(to)", Hold::kWatches},
    {"function<void()>", "$ = [watch = W(to)] {}", Hold::kWatches},
    {"Node*", "$ = to.get()", Hold::kLeavesPointer},
    {"function<void()>", "$ = [raw = to.get()] {}", Hold::kLeavesPointer},
    {"vector<P>", "$.push_back(to); $.pop_back()", Hold::kLeavesPointer},
    {"deque<P>", "$.push_back(to); $.pop_front()", Hold::kLeavesPointer},
    {"optional<P>", "$ = to; $.reset()", Hold::kLeavesPointer},
    {"variant<long, W, P>", "$ = to; $ = 0L", Hold::kLeavesPointer},
};

constexpr const char* kCreations[] = {"make_shared<$>()", "P(new $)", "P(static_cast<Node*>(new $))",
                                      "P(new $, [](Node* node) { delete node; })"};
constexpr int kWithCustomDeleter = 3;

constexpr const char* kProgram = R"(
#include <any>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <variant>
#include <vector>
using namespace std;

struct Node;
using P = shared_ptr<Node>;
using W = weak_ptr<Node>;
struct Part { P target; };

const int creations[] = {$CREATIONS};
const int links[][3] = {$LINKS};
const int kept[] = {$KEPT};
constexpr int kObjects = size(creations);
bool destroyed[kObjects];
unsigned long inverted_addresses[kObjects];

struct Node : enable_shared_from_this<Node> {
  virtual ~Node() { destroyed[id] = true; }
  virtual void link(int holder, const P& to) = 0;
  void act() {}
  int id = 0;
};
$CLASSES
P create(int how) {
  switch (how) {
$CASES  }
  abort();
}

auto* typed_owners = new vector<P>;
auto* watchers = new vector<W>;
alignas(P) char untyped_owners[sizeof(P) * size(kept)];

[[gnu::noinline]] void build(P* local_owners) {
  vector<P> all;
  for (int id = 0; id < kObjects; ++id) {
    all.push_back(create(creations[id]));
    all[id]->id = id;
    inverted_addresses[id] = ~reinterpret_cast<unsigned long>(all[id].get());
    if (id % 3 == 0) watchers->push_back(all[id]);
  }
  for (auto [from, holder, to] : links) all[from]->link(holder, all[to]);
  for (size_t index = 0; index < size(kept); ++index) {
    const P& object = all[kept[index]];
    if (index % 3 == 0) typed_owners->push_back(object);
    if (index % 3 == 1) local_owners[index] = object;
    new (untyped_owners + index * sizeof(P)) P(index % 3 == 2 ? object : nullptr);
  }
}

[[gnu::noinline]] void wipe_stack() {
  char bytes[65536] = {};
  asm volatile("" : : "r"(bytes) : "memory");
}

int main(int argc, char**) {
  static char buffer[BUFSIZ];  // so that no block takes a destroyed object's place
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  P local_owners[size(kept)];
  build(local_owners);
  if (argc > 1) {
    typed_owners->clear();
    for (P& owner : local_owners) owner.reset();
    destroy_n(reinterpret_cast<P*>(untyped_owners), size(kept));
  }
  for (int id = 0; id < kObjects; ++id) printf("%lu %d\n", inverted_addresses[id], destroyed[id]);
  wipe_stack();
  exit(0);
}
)";

std::string with(const char* pattern, const std::string& name) { return absl::StrReplaceAll(pattern, {{"$", name}}); }

// The fields are spread over the class and a base, and either base may be virtual.
std::string class_source(int index, const std::vector<int>& holders, std::mt19937& random) {
  std::string fields[2];
  std::string cases;
  for (int holder : holders) {
    std::string name = fmt::format("field{}", holder);
    fields[random() % 2] += fmt::format("  {} {}{{}};\n", kHolders[holder].type, name);
    cases += fmt::format("      case {}: {}; break;\n", holder, with(kHolders[holder].statement, name));
  }
  const char* base_kind = random() % 2 ? "virtual " : "";
  const char* node_kind = random() % 2 ? "virtual " : "";
  return fmt::format(
      "struct Base{0} {{\n  virtual ~Base{0}() = default;\n{1}}};\n"
      "struct Class{0} : {2}Base{0}, {3}Node {{\n{4}"
      "  void link(int holder, const P& to) override {{\n    switch (holder) {{\n{5}    }}\n  }}\n}};\n",
      index, fields[0], base_kind, node_kind, fields[1], cases);
}

}  // namespace

OwnershipProgram generate_ownership_program(unsigned seed) {
  constexpr int kClasses = 3;
  constexpr int kObjects = 1200;
  constexpr int kGroupSize = 6;  // links stay in a group, or nearly all objects would be in one cycle
  constexpr int kWays = std::size(kCreations);
  std::mt19937 random(seed);

  std::vector<int> holders_of[kClasses];
  for (int holder = 0; holder < std::ssize(kHolders); ++holder) holders_of[random() % kClasses].push_back(holder);
  std::string classes;
  std::string cases;
  for (int index = 0; index < kClasses; ++index) {
    std::shuffle(holders_of[index].begin(), holders_of[index].end(), random);
    classes += class_source(index, holders_of[index], random);
    for (int way = 0; way < kWays; ++way) {
      cases += fmt::format("    case {}: return {};\n", index * kWays + way,
                           with(kCreations[way], fmt::format("Class{}", index)));
    }
  }

  OwnershipProgram program{.owned = std::vector<std::vector<int>>(kObjects)};
  std::vector<int> how(kObjects);
  std::generate(how.begin(), how.end(), [&] { return random() % (kClasses * kWays); });
  std::string creations;
  std::string links;
  std::string kept;
  for (int from = 0; from < kObjects; ++from) {
    creations += fmt::format("{},", how[from]);
    if (random() % 12 == 0) kept += fmt::format("{},", program.kept.emplace_back(from));
    std::vector<int> holders = holders_of[how[from] / kWays];
    std::shuffle(holders.begin(), holders.end(), random);
    holders.resize(std::min<size_t>(holders.size(), random() % 4));
    for (int holder : holders) {
      int to = from / kGroupSize * kGroupSize + static_cast<int>(random() % kGroupSize);
      // A custom deleter may leave its object alone, so a plain pointer to that may be its owner.
      if (kHolders[holder].hold == Hold::kLeavesPointer && how[to] % kWays == kWithCustomDeleter) continue;
      links += fmt::format("{{{},{},{}}},", from, holder, to);
      if (kHolders[holder].hold == Hold::kOwns) program.owned[from].push_back(to);
    }
  }
  program.source = absl::StrReplaceAll(
      kProgram,
      {{"$CREATIONS", creations}, {"$LINKS", links}, {"$KEPT", kept}, {"$CLASSES", classes}, {"$CASES", cases}});
  return program;
}

}  // namespace heapscope::test
