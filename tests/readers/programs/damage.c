// Preloaded into a program with a known answer. At its end it forks children that damage their heap and their data at
// random and exit, so that the readers meet the real layouts of every runtime with the wrong contents.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kMostWords = 1 << 20, kWordsOfLargeHeap = 1 << 18 };

static uint64_t* words[kMostWords];  // those that are not zero, and their neighbours
static size_t count;
void* volatile own_block;  // a child without one has no snapshot

static uint64_t next_random(void) {
  static uint64_t state;
  uint64_t mixed = (state += 0x9e3779b97f4a7c15) + (uintptr_t)count;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  return mixed ^ mixed >> 31;
}

// The loader, the C library and the tracer are left alone, since the child still needs them.
static void list_words(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  for (char line[4096]; fgets(line, sizeof line, maps);) {
    uint64_t *begin, *end;
    char access[5];
    if (sscanf(line, "%p-%p %4s", (void**)&begin, (void**)&end, access) != 3 || strcmp(access, "rw-p") != 0) continue;
    const int is_spared =
        strstr(line, "/libc.") || strstr(line, "/ld-") || strstr(line, "libheapscope") || strstr(line, "/damage");
    if (!strstr(line, "[heap]") && (is_spared || !strchr(line, '/'))) continue;
    for (uint64_t* word = begin + 1; word < end && count < kMostWords; word++) {
      if (word[0] != 0 || word[-1] != 0) words[count++] = word;
    }
  }
  fclose(maps);
}

static uint64_t damaged(uint64_t* word) {
  const uint64_t choice = next_random(), other = next_random();
  switch (choice % 8) {
    case 0:
      return *word ^ 1ULL << other % 64;
    case 1:
      return other >> (choice >> 8) % 64;
    case 2:
      return UINT64_MAX - other % 3;
    case 3:
      return (uintptr_t)(word - other % 8);
    case 4:
      return *word + (other % 9 - 4) * 8;
    case 5:
      return 0;
    default:
      return *words[other % count];
  }
}

__attribute__((destructor)) static void fork_damaged_children(void) {
  list_words();
  const char* rounds = getenv("HEAPSCOPE_DAMAGE_ROUNDS");
  const int usual_rounds = count < kWordsOfLargeHeap ? 4 : 1;  // a large heap takes long under a sanitizer
  for (int round = 0; round < (rounds != NULL ? atoi(rounds) : usual_rounds); round++) {
    next_random();
    if (fork() != 0) {
      wait(NULL);
      continue;
    }
    own_block = malloc(1);
    for (int i = 0; i < round * 1000003; i += 1000) next_random();
    for (size_t left = count >> (3 + round % 4); left > 0; left--) {
      uint64_t* word = words[next_random() % count];
      *word = damaged(word);
    }
    _exit(0);
  }
}
