// usage: grows ROUNDS
// Events, distinct stacks, live blocks, lost blocks, retain cycles, retains and marks all grow in step with ROUNDS.
#include <heapscope.h>

#include <cstdlib>
#include <memory>
#include <vector>

struct Order {
  std::shared_ptr<Order> partner;
  std::unique_ptr<long[]> lines;
};

auto* const orders = new std::vector<std::shared_ptr<Order>>;  // still there at exit
void* volatile last;

void serve(long round) {
  for (int i = 0; i < 100; i++) {
    last = std::malloc(16 + i % 9 * 8);
    std::free(last);
  }
  for (int i = 0; i < 10; i++) {
    orders->push_back(std::make_shared<Order>(Order{nullptr, std::make_unique<long[]>(1 + round % 7)}));
  }
  const auto one = std::make_shared<Order>();
  one->partner = std::make_shared<Order>(Order{one, nullptr});

  last = std::malloc(24);
  heapscope_name(last, "Ticket");
  heapscope_retain(last, nullptr);
  heapscope_release(last, nullptr);
  last = nullptr;
}

// Each bit of the round chooses one of two calls, so every round has a stack of its own, and all are equally deep.
void descend(long round, int bit) {
  if (bit < 0) return serve(round);
  if ((round >> bit & 1) != 0) return descend(round, bit - 1);
  descend(round, bit - 1);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const long rounds = std::strtol(argv[1], nullptr, 10);
  for (long round = 1; round <= rounds; round++) {
    descend(round, 17);
    if (round % 50 == 0) heapscope_mark("lap");
    if (round % (rounds / 3) == 0) heapscope_snapshot("third");
  }
}
