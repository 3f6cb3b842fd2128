// Fontconfig refers to the parts of a pattern or a character set by their distance, which no scan takes for a pointer.
// clang-format off
// build: gcc -g -O1 $SRC -o $OUT $(pkg-config --cflags --libs fontconfig)
// case: kept clean
// case: dropped lost site=make_pattern
// clang-format on
#include <fontconfig/fontconfig.h>
#include <string.h>

#include "../wipe_stack.h"

static FcPattern* volatile kept;

static __attribute__((noinline)) void make_pattern(void) {
  FcCharSet* letters = FcCharSetCreate();
  for (FcChar32 letter = 'a'; letter < 0x1000; letter += 0x100) FcCharSetAddChar(letters, letter);
  kept = FcPatternCreate();
  FcPatternAddString(kept, FC_FAMILY, (const FcChar8*)"Sans");
  FcPatternAddCharSet(kept, FC_CHARSET, letters);
  FcCharSetDestroy(letters);
}

int main(int argc, char** argv) {
  make_pattern();
  if (strcmp(argv[1], "dropped") == 0) kept = NULL;
  wipe_stack();
  return 0;
}
