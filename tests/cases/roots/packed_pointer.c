// A global packed struct holds the only pointer to a block at an odd offset, which the debug information declares.
// That is no leak. "dropped" forgets it.
// case: kept clean
// case: dropped lost site=receive count=1
#include <stdlib.h>
#include <string.h>

#include "../wipe_stack.h"

struct __attribute__((packed)) Frame {
  unsigned char kind;
  unsigned short length;
  char* payload;
};

struct Frame last_frame;

__attribute__((noinline)) void receive(void) {
  last_frame = (struct Frame){.kind = 1, .length = 600, .payload = calloc(1, 600)};
}

int main(int argc, char** argv) {
  receive();
  if (!strcmp(argv[argc - 1], "dropped")) last_frame.payload = NULL;
  wipe_stack();
  return 0;
}
