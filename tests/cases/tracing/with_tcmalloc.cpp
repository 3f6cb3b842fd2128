// Linked to tcmalloc, whose own entry points and operators do not pass through malloc.
// build: c++ -O2 -g $SRC -o $OUT -ltcmalloc
// expect: site_malloc allocations=20 bytes=2000 live=1
// expect: site_new allocations=20 bytes=4000 live=2
// expect: site_tc_new allocations=20 bytes=6000 live=3
#include "case.h"

#include <gperftools/malloc_extension_c.h>
#include <gperftools/tcmalloc.h>

SITE(site_malloc, malloc(100))
SITE(site_new, operator new(200))
SITE(site_tc_new, tc_new(300))

int main() {
  for (int i = 0; i < 20; i++) {
    void *a = site_malloc(), *b = site_new(), *c = site_tc_new();
    CHECK(MallocExtension_GetOwnership(a) == MallocExtension_kOwned);
    if (i >= 1) tc_free(a);
    if (i >= 2) tc_delete(b);
    if (i >= 3) operator delete(c);
  }
}
