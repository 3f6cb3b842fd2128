#include "support/command.h"

#include <absl/strings/str_join.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <fcntl.h>
#include <csignal>

#include "support/error.h"
#include "support/scratch.h"

namespace heapscope::test {
namespace {

Descriptor memory_file(const std::string& contents = "") {
  Descriptor file(memfd_create("stream", MFD_CLOEXEC));
  if (!file || pwrite(file.get(), contents.data(), contents.size(), 0) < 0) throw Error("memfd: {}", errno_text());
  // Several processes may write to it at once.
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string contents_of(const Descriptor& file) { return read_file(fmt::format("/proc/self/fd/{}", file.get())); }

// env(1) sets the folder and the variables, and then becomes the program.
Arguments through_env(const Arguments& command, const RunOptions& options) {
  Arguments words = {"env", "--default-signal", "--chdir=" + (options.folder.empty() ? "." : options.folder),
                     "--unset=DEBUGINFOD_URLS",
                     fmt::format("PATH={}:{}:{}", build_path("bin"), build_path("test-tools"), getenv("PATH"))};
  words.insert(words.end(), options.environment.begin(), options.environment.end());
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

}  // namespace

Child::Child(const Arguments& command, const RunOptions& options)
    : name_(absl::StrJoin(command, " ")),
      deadline_(std::chrono::steady_clock::now() + options.timeout),
      output_(memory_file()),
      error_(memory_file()) {
  Arguments words = through_env(command, options);
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  const Descriptor input = memory_file(options.input);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output_.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, error_.get(), STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  errno = posix_spawnp(&pid_, pointers[0], &actions, &attributes, pointers.data(), environ);
  if (errno != 0) throw Error("cannot start {}: {}", name_, errno_text());
  posix_spawn_file_actions_destroy(&actions);
  process_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
}

Child::~Child() {
  if (pid_ != 0) reap();
}

void Child::signal(int number) const {
  if (pid_ != 0) kill(pid_, number);
}

std::string Child::output() const { return contents_of(output_); }
std::string Child::error() const { return contents_of(error_); }

bool Child::ends_within(std::chrono::milliseconds time) const {
  if (std::chrono::steady_clock::now() > deadline_) throw Error("`{}` timed out:\n{}", name_, error());
  pollfd watched{process_.get(), POLLIN, 0};
  return poll(&watched, 1, static_cast<int>(time.count())) == 1;
}

void Child::wait_for_text(const std::string& text) const {
  for (bool ended = false; (output() + error()).find(text) == std::string::npos;) {
    if (ended) throw Error("`{}` ended without writing \"{}\":\n{}", name_, text, error());
    ended = ends_within(std::chrono::milliseconds(10));
  }
}

Outcome Child::wait() {
  while (!ends_within(std::chrono::seconds(1))) {
  }
  const int status = reap();
  return {status, output(), error()};
}

// The group's id is still ours here, because its leader has not been reaped.
int Child::reap() {
  killpg(pid_, SIGKILL);
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Outcome run(const Arguments& command, const RunOptions& options) { return Child(command, options).wait(); }

Outcome run_shell(const std::string& line, const RunOptions& options) { return run({"sh", "-c", line}, options); }

std::string output_of(const Arguments& command, const RunOptions& options) {
  const Outcome outcome = run(command, options);
  if (outcome.status != 0) {
    throw Error("`{}` ended with status {}:\n{}{}", absl::StrJoin(command, " "), outcome.status, outcome.output,
                outcome.error);
  }
  return outcome.output;
}

}  // namespace heapscope::test
