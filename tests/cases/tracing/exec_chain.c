// One process id runs three images in turn. The image is not position independent, so code addresses repeat.
// Blocks still held at exec were never freed and count as live.
// build: cc -O2 -g -pthread -no-pie $SRC -o $OUT
// exit: 5
// expect: site_first allocations=10 bytes=640 live=1
// expect: site_second allocations=20 bytes=1280 live=2
// expect: site_third allocations=30 bytes=1920 live=3
#include "case.h"

SITE(site_first, malloc(64))
SITE(site_second, malloc(64))
SITE(site_third, malloc(64))

int main(int argc, char** argv) {
  (void)argv;
  char* self = beside_self("");
  if (argc == 1) {
    BATCH(site_first, 10, 1);
    execl(self, self, "2", (char*)NULL);
  } else if (argc == 2) {
    BATCH(site_second, 20, 2);
    execl(self, self, "2", "3", (char*)NULL);
  } else {
    BATCH(site_third, 30, 3);
    return 5;
  }
  return 99;
}
