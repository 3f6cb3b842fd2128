// The program replaces only the plain operators, and the C++ library's array forms must still reach them.
// expect: site_array allocations=10 bytes=1160 live=0
#include "case.h"

#include <new>

static int live;

void* operator new(size_t size) {
  ++live;
  return static_cast<char*>(malloc(size + 16)) + 16;
}

void operator delete(void* block) noexcept {
  --live;
  free(static_cast<char*>(block) - 16);
}

SITE(site_array, operator new[](100))

int main() {
  for (int i = 0; i < 10; i++) {
    void* block = site_array();
    CHECK(live == 1);
    operator delete[](block);
    CHECK(live == 0);
  }
}
