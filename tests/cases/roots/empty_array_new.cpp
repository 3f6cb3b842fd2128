// new T[0] of a class with a destructor returns a pointer just past its 8-byte cookie, the end of the block. A global
// keeps it, so it is no leak. "dropped" forgets it.
// build: g++ -std=c++17 -O2 -g $SRC -o $OUT
// build: g++ -std=c++17 -DJEMALLOC -O2 -g $SRC -o $OUT -Wl,--no-as-needed -ljemalloc
// case: kept clean
// case: dropped lost site=make_shelf count=1
#include <string>
#include <string_view>

#include "../wipe_stack.h"

std::string* volatile shelf;

[[gnu::noinline]] static void make_shelf(int books) { shelf = new std::string[books]; }

int main(int argc, char** argv) {
  make_shelf(argc - 2);
  if (std::string_view(argv[1]) == "dropped") shelf = nullptr;
  wipe_stack();
}
