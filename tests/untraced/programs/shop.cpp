// Each SIGUSR1 moves the shop on by a day. Its orders take the very addresses that its carts had.
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>

struct Item {
  long price = 0;
  char label[100] = {};
};

std::list<std::unique_ptr<Item>> carts, orders;
std::unordered_map<std::string, Item> catalogue;
void* volatile last_lost;

[[gnu::noinline]] void lose(size_t size) {
  for (int count = 0; count < 50; ++count) last_lost = std::calloc(1, size);
  last_lost = nullptr;
}

int main() {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  lose(1000);
  lose(200);
  for (int count = 0; count < 5000; ++count) catalogue[std::to_string(count)];
  for (int count = 0; count < 1000; ++count) carts.push_back(std::make_unique<Item>());
  for (int day = 1, received = 0;; ++day) {
    std::printf("day %d\n", day);
    std::fflush(stdout);
    sigwait(&signals, &received);
    for (int count = 0; count < 400; ++count) {
      carts.pop_front();
      orders.push_back(std::make_unique<Item>());
    }
  }
}
