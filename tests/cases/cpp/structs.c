// build: cc -O2 -g $SRC -o $OUT
// build: clang -O0 -g $SRC -o $OUT
// case: - type name=track count=3
// case: - layout name=Album size=24 alignment=8 offsets=year:0,live:2,title:8,first:16
// case: - why name=track through=shelf,albums,Album,first
// case: - type name=receipt count=1
// case: - lost site=buy count=1
// Plain structs get their names from the pointers that lead to them, or from the variable that they were made for.
#include <stdlib.h>
#include <string.h>

#include "../wipe_stack.h"

struct track {
  struct track* next;
  double seconds;
};

typedef struct {
  short year;
  unsigned live : 1;
  char* title;
  struct track* first;
} Album;

struct receipt {
  long cents[5];
};

struct {
  size_t count;
  Album** albums;
} shelf;

__attribute__((noinline)) void buy(void) {
  struct receipt* receipt = calloc(1, sizeof *receipt);
  __asm__ volatile("" : : "r"(receipt) : "memory");
}

int main(void) {
  shelf.albums = calloc(4, sizeof *shelf.albums);
  shelf.albums[shelf.count++] = calloc(1, sizeof(Album));
  shelf.albums[0]->title = strdup("Orchard songs");
  struct track** last = &shelf.albums[0]->first;
  for (int i = 0; i < 3; i++, last = &(*last)->next) *last = calloc(1, sizeof **last);
  buy();
  wipe_stack();
  return 0;
}
