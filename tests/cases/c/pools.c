// case: held clean
// case: dropped lost site=site_take count=4
// A pool inside a block and one inside a static array. Only its first object holds the block, and an object of each
// pool holds a block of malloc's.
#include <heapscope.h>
#include <stdlib.h>
#include <string.h>

enum { kObjectSize = 48 };
static _Alignas(16) char static_pool[1024];
void** volatile objects[4];

__attribute__((noinline)) void site_take(int index, char* place) {
  memset(place, 0, kObjectSize);
  heapscope_pool_allocate(place, kObjectSize);
  objects[index] = (void**)place;
}

__attribute__((noinline)) static void fill(int with_extras) {
  char* chunk = calloc(1, 4096);
  site_take(0, chunk);
  site_take(1, chunk + kObjectSize);
  site_take(2, static_pool);
  site_take(3, static_pool + kObjectSize);
  if (with_extras) {
    objects[1][2] = malloc(10);
    objects[3][2] = malloc(20);
    *(void* volatile*)(chunk + 2048) = malloc(30);
  }
}

int main(int argc, char** argv) {
  const int drop = argc > 1 && !strcmp(argv[1], "dropped");
  fill(!drop);
  if (drop) {
    site_take(0, (char*)objects[0] + 2 * kObjectSize);
    objects[1] = objects[2] = objects[3] = NULL;
  }
  return 0;
}
