// A library whose global owns a block. With DEPOT_PROGRAM it is the program that loads the library by a given path.
#ifdef DEPOT_PROGRAM
#include <dlfcn.h>
#include <unistd.h>

int main(int /*count*/, char** arguments) { _exit(dlopen(arguments[1], RTLD_NOW) != nullptr ? 0 : 1); }
#else
#include <memory>
#include <vector>

struct Shelf {
  std::vector<char> bytes = std::vector<char>(5000);
};

struct Depot {
  std::unique_ptr<Shelf> spare_shelf = std::make_unique<Shelf>();
} depot;
#endif
