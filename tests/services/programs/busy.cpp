// Threads that never rest: in malloc, realloc, new, the loader, fork and vector registers. Each checks its own results.
// SIGTERM ends it, with 0 if all was well. `leak` as the argument also loses a block now and then.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

namespace {

std::atomic<bool> is_ending;
void (*volatile release)(void*);  // a copy of free that no relocation names

void check(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong: %s\n", what);
  _exit(99);
}

// Only the array points to its blocks, so they would seem lost if a snapshot fell inside realloc.
[[gnu::noinline]] void site_realloc() {
  while (!is_ending) {
    char** array = nullptr;
    for (int count = 1; count <= 200; ++count) {
      array = static_cast<char**>(std::realloc(array, count * 400));
      array[count - 1] = static_cast<char*>(std::malloc(24));
      array[count - 1][0] = static_cast<char>(count);
    }
    for (int count = 1; count <= 200; ++count) {
      check(array[count - 1][0] == static_cast<char>(count), "a block changed");
      release(array[count - 1]);
    }
    std::free(array);
  }
}

[[gnu::noinline]] void site_new() {
  while (!is_ending) {
    std::vector<std::string> texts(50, std::string(100, 'x'));
    errno = EDOM;
    volatile double step = 0.25;
    double sum = 0;
    for (int i = 0; i < 4000; ++i) sum += step;
    check(sum == 1000 && *static_cast<volatile int*>(&errno) == EDOM, "a register or errno changed");
  }
}

void load_libraries() {
  for (; !is_ending; usleep(300)) {
    void* library = dlopen("libz.so.1", RTLD_NOW);
    check(library != nullptr && dlclose(library) == 0, "dlopen failed");
  }
}

void start_threads_and_children() {
  for (; !is_ending; usleep(20'000)) {
    std::thread([] { delete new std::string(50, 'y'); }).join();
    const pid_t child = fork();
    if (child == 0) _exit(std::string(50, 'z').size() == 50 ? 7 : 1);
    int status = 0;
    check(waitpid(child, &status, 0) == child && status == W_EXITCODE(7, 0), "a child failed");
  }
}

[[gnu::noinline]] void site_leak() {
  for (; !is_ending; usleep(1000)) {
    void* volatile block = std::malloc(777);
    static_cast<void>(block);
  }
}

}  // namespace

int main(int count, char**) {
  release = std::free;
  std::signal(SIGTERM, [](int) { is_ending = true; });
  std::vector<std::thread> threads;
  for (void (*work)() : {site_realloc, site_realloc, load_libraries, start_threads_and_children})
    threads.emplace_back(work);
  if (count > 1) threads.emplace_back(site_leak);
  std::printf("ready %d\n", getpid());
  std::fflush(stdout);
  site_new();
  for (std::thread& thread : threads) thread.join();
}
