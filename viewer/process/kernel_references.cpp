#include "process/kernel_references.h"

#include <dirent.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <memory>
#include <string_view>

namespace heapscope::process {
namespace {

std::vector<uint64_t> epoll_words(int pid) {
  std::vector<uint64_t> words;
  const std::unique_ptr<DIR, int (*)(DIR*)> descriptors(opendir(fmt::format("/proc/{}/fd", pid).c_str()), closedir);
  if (!descriptors) return words;
  std::array<char, 256> text;
  while (const dirent* entry = readdir(descriptors.get())) {
    const ssize_t length = readlinkat(dirfd(descriptors.get()), entry->d_name, text.data(), text.size());
    if (length < 0 || std::string_view(text.data(), length) != "anon_inode:[eventpoll]") continue;
    const std::string path = fmt::format("/proc/{}/fdinfo/{}", pid, entry->d_name);
    const std::unique_ptr<FILE, int (*)(FILE*)> info(std::fopen(path.c_str(), "re"), std::fclose);
    while (info && std::fgets(text.data(), text.size(), info.get()) != nullptr) {
      uint64_t word = 0;
      if (std::sscanf(text.data(), "tfd: %*d events: %*x data: %" SCNx64, &word) == 1) words.push_back(word);
    }
  }
  return words;
}

}  // namespace

std::vector<KernelReferences> kernel_references_of(int pid) { return {{"an epoll set", epoll_words(pid)}}; }

}  // namespace heapscope::process
