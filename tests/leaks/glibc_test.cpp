#include <link.h>
#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <random>

#include "platform/glibc/arenas.h"
#include "platform/glibc/libraries.h"
#include "platform/glibc/threads.h"
#include "support/catch.h"

namespace heapscope::test {
namespace {

namespace glibc = platform::glibc;
using State = glibc::Thread::State;

bool read_own_memory(uint64_t address, std::span<std::byte> into) {
  const iovec local = {into.data(), into.size()}, remote = {reinterpret_cast<void*>(address), into.size()};
  return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == static_cast<ssize_t>(into.size());
}

Range own_data_of(bool (*has_path)(std::string_view)) {
  struct Search {
    bool (*has_path)(std::string_view);
    Range data;
  } search = {has_path};
  const auto visit = [](dl_phdr_info* module, size_t, void* argument) {
    auto& [has_path, data] = *static_cast<Search*>(argument);
    for (const Elf64_Phdr& header : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (!has_path(module->dlpi_name) || header.p_type != PT_LOAD || (header.p_flags & PF_W) == 0) continue;
      data = {module->dlpi_addr + header.p_vaddr, module->dlpi_addr + header.p_vaddr + header.p_memsz};
    }
    return 0;
  };
  dl_iterate_phdr(visit, &search);
  return search.data;
}

pthread_t run_thread_to_its_end() {
  std::atomic<int> tid = 0;
  pthread_t thread = 0;
  const auto announce = [](void* id) -> void* {
    *static_cast<std::atomic<int>*>(id) = gettid();
    return nullptr;
  };
  REQUIRE(pthread_create(&thread, nullptr, announce, &tid) == 0);
  while (tid == 0 || tgkill(getpid(), tid, 0) == 0) usleep(100);
  return thread;
}

}  // namespace

TEST_CASE("glibc's lists tell the threads that wait for a join, after any sequence of calls") {
  const glibc::Memory memory(read_own_memory);
  std::mt19937 random(1);
  std::vector<pthread_t> joinable;
  for (int step = 0; step < 60 || !joinable.empty(); ++step) {
    if (step < 60 && (joinable.empty() || random() % 2 == 0)) {
      joinable.push_back(run_thread_to_its_end());
    } else {
      const auto chosen = joinable.begin() + random() % joinable.size();
      REQUIRE((random() % 2 == 0 ? pthread_join(*chosen, nullptr) : pthread_detach(*chosen)) == 0);
      joinable.erase(chosen);
    }
    const auto lists = glibc::read_thread_lists(memory, own_data_of(glibc::is_loader));
    REQUIRE(lists);
    std::vector<pthread_t> found;
    for (const glibc::Thread& thread : lists->threads) {
      if (thread.state == State::kJoinable) found.push_back(thread.descriptor.begin);
      if (thread.descriptor.begin == pthread_self()) CHECK((thread.state == State::kRunning && !thread.stack.size()));
    }
    CHECK(std::ranges::is_permutation(found, joinable));
  }
}

TEST_CASE("glibc's structures are refused or read to an end when words of them are damaged") {
  std::mt19937_64 random(2);
  std::vector<uint64_t> seen = {0};
  bool damages = false;
  const glibc::Memory memory([&](uint64_t address, std::span<std::byte> into) {
    if (!read_own_memory(address, into)) return false;
    seen.push_back(address);
    const uint64_t other = seen[random() % seen.size()];
    if (damages && random() % 8 == 0) std::memcpy(into.data(), &other, std::min(into.size(), sizeof other));
    return true;
  });
  const Range libc = own_data_of(glibc::is_libc), loader = own_data_of(glibc::is_loader);
  CHECK(!glibc::read_arenas(memory, loader));
  CHECK(!glibc::read_thread_lists(memory, libc));
  damages = true;
  for (int round = 0; round < 200; ++round) {
    if (const auto arenas = glibc::read_arenas(memory, libc)) CHECK(libc.contains(arenas->main_arena.begin));
    const glibc::ThreadLists lists = glibc::read_thread_lists(memory, loader).value_or(glibc::ThreadLists());
    for (const glibc::Thread& thread : lists.threads) {
      CHECK((thread.stack.size() == 0 || thread.stack.contains(thread.descriptor.begin)));
    }
  }
}

}  // namespace heapscope::test
