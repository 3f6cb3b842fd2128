// Has no leak, in its snapshot or at its end.
#include <heapscope.h>
#include <stdlib.h>

static void* volatile kept;

int main(void) {
  kept = malloc(100);
  heapscope_snapshot("early");
}
