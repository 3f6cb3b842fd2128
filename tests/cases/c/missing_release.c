// case: owners lost site=site_create count=2
// case: ring cycle count=1 through=Link
// case: global clean
// case: anonymous-cycle cycle count=1 through=Album,Track
// case: anonymous-cycle cycle count=1 through=Album,Track option=--refcounts
// case: anonymous-lost lost site=site_create count=2 option=--refcounts
// owners           An album's release is missing, and its track points back at it without owning it.
// ring             A thousand objects own each other in a ring, at which a global points.
// global           A global owns an object.
// anonymous-cycle  The program names no owners, so only the counts suggest the cycle.
// anonymous-lost   The same pointers, but the history shows that a release is missing.
#include <heapscope.h>
#include <stdlib.h>
#include <string.h>

struct object {
  struct object* volatile other;
};
struct object* volatile watched, * volatile owned;

__attribute__((noinline)) struct object* site_create(const char* type) {
  struct object* self = calloc(1, sizeof *self);
  heapscope_name(self, type);
  return self;
}

__attribute__((noinline)) static void own(struct object* owner, struct object* other, int names_owner) {
  owner->other = other;
  heapscope_retain(other, names_owner ? owner : NULL);
}

__attribute__((noinline)) static void make_ring(void) {
  struct object *first = watched = site_create("Link"), *last = first;
  for (int i = 1; i < 1000; i++) {
    own(last, site_create("Link"), 1);
    heapscope_release(last = last->other, NULL);
  }
  own(last, first, 1);
  heapscope_release(first, NULL);
}

__attribute__((noinline)) static void make_pair(int names_owner, int is_cycle) {
  struct object *album = site_create("Album"), *track = site_create("Track");
  own(album, track, names_owner);
  heapscope_release(track, NULL);
  track->other = album;
  if (is_cycle) {
    own(track, album, names_owner);
    heapscope_release(album, NULL);
  }
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "owners";
  if (!strcmp(mode, "ring")) {
    make_ring();
  } else if (!strcmp(mode, "global")) {
    owned = site_create("Album");
    heapscope_retain(owned, (const void*)&owned);
    heapscope_release(owned, NULL);
  } else {
    make_pair(!strcmp(mode, "owners"), !strcmp(mode, "anonymous-cycle"));
  }
  return 0;
}
