// Has a large cache and 1000 leaked cycles when it says "ready PID". With an argument, the cache keeps growing.
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>
#include <vector>

struct Job {
  std::shared_ptr<Job> retry;
  std::array<char, 1000> input;
};
struct Page {
  std::array<char, 4000> text;
};
std::vector<std::unique_ptr<Page>> cache;  // NOLINT(cert-err58-cpp)

[[gnu::noinline]] static void load_pages(int count) {
  for (int i = 0; i < count; i++) cache.push_back(std::make_unique<Page>());
}

int main(int count, char** /*words*/) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  cache.reserve(100'000);
  for (int i = 0; i < 1000; i++) {
    const auto job = std::make_shared<Job>();
    job->retry = job;
  }
  load_pages(2000);
  std::printf("ready %d\n", getpid());
  if (std::fflush(stdout) != 0) return 2;
  for (;; usleep(10'000)) load_pages(count > 1 && cache.size() < 50'000 ? 10 : 0);
}
