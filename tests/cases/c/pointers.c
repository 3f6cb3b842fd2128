// case: odd clean
// case: bins lost site=site_dropped count=40
// case: ring lost site=site_ring count=100000
// odd   Blocks held only by a tagged pointer, a pointer to no bytes, an epoll set, and a word in a block's rounding.
// bins  Lost blocks into whose last bytes the allocator points, for the free chunk or the top that follows them.
// ring  A long doubly linked ring without counts is lost, and no retain cycle.
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

volatile uintptr_t tagged, boxed;
void* volatile empty, * volatile* volatile rounded, * volatile last;

__attribute__((noinline)) void site_dropped(void) { last = malloc(1000); }

__attribute__((noinline)) void site_ring(int nodes) {
  struct node {
    struct node* volatile next, * volatile previous;
  }* first = NULL, *newest = NULL;
  while (nodes--) {
    struct node* node = calloc(1, sizeof *node);
    if (!first) first = newest = node;
    node->previous = newest;
    node->next = first;
    newest = newest->next = first->previous = node;
  }
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "odd";
  if (!strcmp(mode, "odd")) {
    tagged = (uintptr_t)malloc(32) | (uintptr_t)0xa5 << 56 | 3;
    boxed = (uintptr_t)malloc(32) | (uintptr_t)0x1fff5 << 47;
    empty = malloc(0);
    static struct epoll_event event = {.events = EPOLLIN};
    event.data.ptr = malloc(24);
    epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, eventfd(0, 0), &event);
    event.data.ptr = NULL;
    rounded = malloc(33);
    rounded[malloc_usable_size((void*)rounded) / sizeof(void*) - 1] = malloc(16);
  } else if (!strcmp(mode, "bins")) {
    void* volatile between[39];
    for (int i = 0; i < 39; i++) {
      site_dropped();
      between[i] = malloc(i % 2 ? 40 : 1100 + 64 * i);
    }
    site_dropped();
    for (int i = 0; i < 39; i++) free(between[i]);
    last = NULL;
  } else {
    site_ring(100000);
  }
  return 0;
}
