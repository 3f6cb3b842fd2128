// Threads allocate in a thread_local destructor and in all four rounds of pthread key destructors.
// Per-thread tracer state released by a destructor of its own is needed again afterwards.
// expect: site_thread_local allocations=40 bytes=1600 live=20
// expect: site_key_round allocations=80 bytes=4480 live=0
#include "case.h"

#include <pthread.h>
#include <stdint.h>
#include <atomic>

SITE(site_thread_local, malloc(40))
SITE(site_key_round, malloc(56))

static pthread_key_t key;
static std::atomic<int> rounds;

struct Guard {
  bool armed = false;
  ~Guard() {
    if (!armed) return;
    BATCH(site_thread_local, 2, 1);
  }
};
static thread_local Guard guard;

static void on_key(void* value) {
  free(site_key_round());
  rounds++;
  if ((intptr_t)value > 1) pthread_setspecific(key, (void*)((intptr_t)value - 1));
}

static void* run(void*) {
  guard.armed = true;
  pthread_setspecific(key, (void*)4);
  return nullptr;
}

int main() {
  CHECK(pthread_key_create(&key, on_key) == 0);
  for (int i = 0; i < 20; i++) {
    pthread_t t;
    CHECK(pthread_create(&t, nullptr, run, nullptr) == 0 && pthread_join(t, nullptr) == 0);
  }
  CHECK(rounds == 80);
  return 0;
}
