#include "process/kernel_references.h"

#include <absl/strings/str_split.h>
#include <dirent.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <memory>
#include <string_view>

#include "process/mapping.h"
#include "process/proc_files.h"

namespace heapscope::process {
namespace {

constexpr std::string_view kEpollFile = "anon_inode:[eventpoll]", kUringFile = "anon_inode:[io_uring]";

void add_epoll_words(const std::string& info, KernelReferences& epoll) {
  for (const auto& line : absl::StrSplit(info, '\n')) {
    uint64_t word = 0;
    if (std::sscanf(std::string(line).c_str(), "tfd: %*d events: %*x data: %" SCNx64, &word) == 1) {
      epoll.words.push_back(word);
    }
  }
}

struct UringState {
  bool is_busy = false;
  bool has_wrapped = false;  // an entry of its submission queue has been used twice
};

// Before Linux 5.16 the kernel shows no counters, and then a ring counts as busy.
void add_uring_state(const std::string& info, UringState& state) {
  uint32_t mask = UINT32_MAX, submitted = 1, taken = 0, completed = 0, queued = 0;
  bool is_polling = false;
  for (const auto& view : absl::StrSplit(info, '\n')) {
    const std::string line(view);
    std::sscanf(line.c_str(), "SqMask: %" SCNx32, &mask);
    std::sscanf(line.c_str(), "SqHead: %" SCNu32, &submitted);
    std::sscanf(line.c_str(), "SqTail: %" SCNu32, &queued);
    std::sscanf(line.c_str(), "CqHead: %" SCNu32, &taken);
    std::sscanf(line.c_str(), "CqTail: %" SCNu32, &completed);
    is_polling |= line.starts_with("  op=");
  }
  const bool has_requests = is_polling || submitted != completed;
  state.is_busy |= has_requests || queued != submitted || taken != completed;
  state.has_wrapped |= has_requests && submitted - 1 > mask;
}

// The kernel lists no request that is in flight, but the queues still have the entries that made the latest ones.
void add_uring_words(int pid, KernelReferences& uring) {
  const Descriptor memory = open_proc_file(pid, "mem");
  const std::string maps = read_proc_file(pid, "maps");
  for (const auto& line : absl::StrSplit(maps, '\n')) {
    const std::optional<Mapping> mapping = parse_maps_line(std::string(line));
    if (!mapping || mapping->name != kUringFile) continue;
    std::vector<uint64_t> words(mapping->range.size() / kWordSize);
    if (pread(memory.get(), words.data(), mapping->range.size(), mapping->range.begin) <= 0) {
      uring.note = "the queues of an io_uring could not be read, so a block that only a request holds shows as lost";
    }
    std::copy_if(words.begin(), words.end(), std::back_inserter(uring.words), [](uint64_t word) { return word != 0; });
  }
}

}  // namespace

std::vector<KernelReferences> kernel_references_of(int pid) {
  const std::unique_ptr<DIR, int (*)(DIR*)> descriptors(opendir(fmt::format("/proc/{}/fd", pid).c_str()), closedir);
  if (!descriptors) return {};
  KernelReferences epoll = {"an epoll set"}, uring = {"an io_uring request"};
  UringState state;
  std::array<char, 64> text;
  while (const dirent* entry = readdir(descriptors.get())) {
    const ssize_t length = readlinkat(dirfd(descriptors.get()), entry->d_name, text.data(), text.size());
    const std::string_view file(text.data(), std::max<ssize_t>(length, 0));
    const auto info = [&] { return read_proc_file(pid, fmt::format("fdinfo/{}", entry->d_name)); };
    if (file == kEpollFile) add_epoll_words(info(), epoll);
    if (file == kUringFile) add_uring_state(info(), state);
  }
  if (state.has_wrapped) {
    uring.note = "an io_uring has reused its entries, so a block that only an older request holds may show as lost";
  }
  if (state.is_busy) add_uring_words(pid, uring);
  return {std::move(epoll), std::move(uring)};
}

}  // namespace heapscope::process
