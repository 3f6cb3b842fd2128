#include <heapscope.h>
#include <stdlib.h>

static void* volatile last;

__attribute__((noinline)) static void lose(void) {
  last = malloc(100);
  last = NULL;
}

int main(void) {
  for (int round = 0; round < 3; round++) {
    for (int block = 0; block < round; block++) lose();
    heapscope_mark((const char*[]){"clean", "leaks <one>", "leaks two"}[round]);
  }
}
