// case: - clean
// Holds a block only from memory that it has locked, frees one by glibc's inner name, and asks for a fill pattern.
#include "case.h"

#include <malloc.h>

void __libc_free(void* block);

SITE(site_block, malloc(5555))

int main(void) {
  void** vault = (void**)guarded(4096);
  *vault = site_block();
  CHECK(mprotect(vault, 4096, PROT_NONE) == 0);
  __libc_free(site_block());
  CHECK(mallopt(M_PERTURB, 0x55) == 1);
  unsigned char* filled = site_block();
  CHECK(filled[100] == 0xaa);
  free(filled);
  return 0;
}
