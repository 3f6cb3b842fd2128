// Prints two return addresses, as in its file. The test knows the lines of the calls.
extern "C" int printf(const char* format, ...);
extern "C" char __ehdr_start;

[[gnu::noinline]] void report() { printf("%td\n", static_cast<char*>(__builtin_return_address(0)) - &__ehdr_start); }

volatile int counter;

namespace orchard {
namespace {
[[gnu::always_inline]] inline void prune() {
  report();
  counter = 1;
}
}  // namespace

template <typename Fruit>
struct Tree {
  [[gnu::noinline]] void grow() {
    prune();
    counter = 2;
  }
};
}  // namespace orchard

[[gnu::noinline]] static void unexported() {
  report();
  counter = 3;
}

int main() {
  orchard::Tree<int>().grow();
  unexported();
}
