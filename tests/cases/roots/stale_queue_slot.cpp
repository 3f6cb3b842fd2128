// A Database belongs to a local of main. An emptied queue inside an untyped global still has a stale pointer to it.
// case: - why name=Database through=main,benchmark,database
#include <cstdlib>
#include <deque>
#include <memory>
#include <vector>

struct Database {
  virtual ~Database() = default;
  std::vector<char> rows = std::vector<char>(100000);
};
struct Benchmark {
  std::unique_ptr<Database> database = std::make_unique<Database>();
};
alignas(16) char queue_storage[sizeof(std::deque<void*>)];

[[gnu::noinline]] static void run(Benchmark& benchmark) {
  auto* queue = new (queue_storage) std::deque<void*>;
  queue->push_back(benchmark.database.get());
  asm volatile("" : : "r"(queue), "r"(&benchmark) : "memory");
  queue->pop_front();
}

int main() {
  Benchmark benchmark;
  run(benchmark);
  std::exit(0);
}
