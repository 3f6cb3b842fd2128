// case: map cycle count=1 through=Ledger,by_number,Entry,ledger
// case: table cycle count=1 through=Ledger,by_hash,Entry,ledger
// case: list cycle count=1 through=Ledger,in_order,Entry,ledger
// case: none clean
// Containers with so many nodes that they are read by address. One entry, late in the container, closes a cycle.
#include <list>
#include <map>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "../wipe_stack.h"

struct Ledger;
struct Entry {
  std::shared_ptr<Ledger> ledger;
};
struct Ledger {
  std::map<long, std::shared_ptr<Entry>> by_number;
  std::unordered_map<long, std::shared_ptr<Entry>> by_hash;
  std::list<std::shared_ptr<Entry>> in_order;
};

std::shared_ptr<Ledger>* kept;

[[gnu::noinline]] void fill(std::string_view mode) {
  constexpr long kEntries = 10000;
  const auto ledger = std::make_shared<Ledger>();
  for (long i = 0; i < kEntries; i++) {
    const long key = i * 7919 % kEntries;
    ledger->by_number[key] = std::make_shared<Entry>();
    ledger->by_hash[key] = std::make_shared<Entry>();
    ledger->in_order.push_front(std::make_shared<Entry>());
  }
  if (mode == "map") ledger->by_number[kEntries - 2]->ledger = ledger;
  if (mode == "table") ledger->by_hash[0]->ledger = ledger;
  if (mode == "list") ledger->in_order.back()->ledger = ledger;
  if (mode == "none") kept = new std::shared_ptr<Ledger>(ledger);
}

int main(int argc, char** argv) {
  fill(argc > 1 ? argv[1] : "none");
  wipe_stack();
}
