// operator new fails, and the new_handler allocates, frees and finally throws its own exception type through it.
// A re-entry flag held across operator new hides the handler's calls, and stays set if the exception skips its reset.
// expect: site_reserve allocations=1 bytes=5000 live=0
// expect: site_in_handler allocations=3 bytes=198 live=3
// expect: site_after allocations=10 bytes=1200 live=1
#include "case.h"

#include <stdint.h>
#include <new>

SITE(site_reserve, malloc(5000))
SITE(site_in_handler, malloc(66))
SITE(site_after, new char[120])

struct GaveUp : std::bad_alloc {};
static void* reserve;
static int calls;
static volatile size_t too_much = SIZE_MAX / 4;

static void handler() {
  CHECK(site_in_handler());
  free(reserve);
  reserve = nullptr;
  if (++calls == 3) throw GaveUp();
}

int main() {
  reserve = site_reserve();
  std::set_new_handler(handler);
  bool caught = false;
  try {
    void* p = operator new(too_much);
    KEEP(p);
  } catch (const GaveUp&) {
    caught = true;
  }
  CHECK(caught && calls == 3);
  std::set_new_handler(nullptr);
  void* none = operator new(too_much, std::nothrow);
  KEEP(none);
  CHECK(!none);
  for (int i = 0; i < 10; i++) {
    char* p = static_cast<char*>(site_after());
    if (i) delete[] p;
  }
  return 0;
}
