#include "support/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "support/units.h"

namespace heapscope {

Progress::Progress(std::string task, uint64_t total)
    : task_(std::move(task)),
      total_(total),
      next_draw_(isatty(STDERR_FILENO) ? std::chrono::steady_clock::now() + std::chrono::milliseconds(500)
                                       : std::chrono::steady_clock::time_point::max()) {}

Progress::~Progress() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void Progress::update(uint64_t done) {
  if (next_draw_ == std::chrono::steady_clock::time_point::max()) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds(100);
  drawn_ = true;
  const std::string amount = total_ ? format_percent(done, total_) : format_count(done);
  std::fputs(fmt::format("\rheapscope: {}: {}\x1b[K", task_, amount).c_str(), stderr);
}

}  // namespace heapscope
