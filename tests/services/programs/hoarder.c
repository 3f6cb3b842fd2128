// usage: hoarder BLOCK_BYTES MEGABYTES MEGABYTES_A_SECOND
// Says "ready PID", fills a list that `cache.newest` holds, says "full", and ends with 0 on SIGTERM.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct Entry {
  struct Entry* older;
  char text[];
};

struct Cache {
  long entries;
  struct Entry* newest;
} cache;

static volatile sig_atomic_t is_ending;

static void end(int signal) { is_ending = signal; }

__attribute__((noinline)) static void remember(size_t bytes) {
  struct Entry* entry = malloc(bytes);
  memset(entry, 'x', bytes);
  entry->older = cache.newest;
  cache.newest = entry;
  ++cache.entries;
}

int main(int count, char** arguments) {
  if (count != 4) return 2;
  const long block = atol(arguments[1]), total = atol(arguments[2]) * 1000000, speed = atol(arguments[3]);
  signal(SIGTERM, end);
  dprintf(1, "ready %d\n", getpid());
  for (long step = 1; cache.entries * block < total && !is_ending; ++step) {
    while (cache.entries * block < step * speed * 2000) remember(block);
    usleep(2000);
  }
  dprintf(1, "full\n");
  while (!is_ending) usleep(10000);
  return 0;
}
