// build: cc -O2 -g $SRC -o $OUT
// build: cc -O2 $SRC -o $OUT
// case: - growth name=second through=journal not=window at_least=52000 at_most=53000
// A list that grows at its tail, beside a larger one that only turns over; with and without debug information.
#include <heapscope.h>
#include <stdlib.h>

struct entry {
  struct entry* next;
  char* text;
};
struct list {
  struct entry *first, *last;
};
struct list journal, window;

static void append(struct list* list, size_t size) {
  struct entry* entry = calloc(1, sizeof *entry);
  entry->text = calloc(1, size);
  *(list->last ? &list->last->next : &list->first) = entry;
  list->last = entry;
}

static void serve(int requests) {
  while (requests--) {
    append(&journal, 512);
    append(&window, 8000);
    struct entry* oldest = window.first;
    window.first = oldest->next;
    free(oldest->text);
    free(oldest);
  }
}

int main(void) {
  for (int i = 0; i < 150; i++) append(&window, 8000);
  serve(100);
  heapscope_snapshot("first");
  serve(100);
  heapscope_snapshot("second");
  return 0;
}
