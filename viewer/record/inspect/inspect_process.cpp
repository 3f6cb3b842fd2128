#include "record/inspect/inspect_process.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "process/proc_files.h"
#include "record/inspect/inspect.h"
#include "record/launch/own_process.h"
#include "record/launch/signal_thread.h"
#include "support/error.h"

namespace heapscope::record {
namespace {

// The one message on the channel is the trace's path, a zero byte and the failure. The other side says that it has had
// enough by closing its end.
[[noreturn]] void inspect_and_answer(int pid, const Options& options, const Schedule& schedule,
                                     const Descriptor& channel) {
  {
    RunningProcess source(pid, schedule, options.keeps_arguments, [&](std::chrono::milliseconds longest) {
      pollfd closing = {channel.get(), POLLIN, 0};
      return poll(&closing, 1, static_cast<int>(longest.count())) <= 0;
    });
    Outcome outcome;
    try {
      outcome = inspect_images(source, options);
    } catch (const std::exception& error) {
      outcome.failure = fmt::format("cannot inspect process {}: {}", pid, error.what());
    }
    const std::string answer = outcome.trace + '\0' + outcome.failure;
    const bool stays = source.let_go();
    let_go_of({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
    send(channel.get(), answer.data(), answer.size(), MSG_NOSIGNAL);
    if (stays) {
      close_descriptors_but({});
      sigset_t none;
      sigemptyset(&none);
      setsid();
      pthread_sigmask(SIG_SETMASK, &none, nullptr);
      source.await_transfers();
    }
  }
  _exit(0);
}

}  // namespace

Outcome inspect_process(int pid, const Options& options, const Schedule& schedule) {
  process::require_process(pid);
  prepare_recorder_process();
  auto [ours, theirs] = open_channel();
  if (fork_or_throw() == 0) {
    ours = {};
    inspect_and_answer(pid, options, schedule, theirs);
  }
  theirs = {};
  const SignalThread signals([channel = ours.get()](const siginfo_t& info) {
    if (is_request_to_end(info.si_signo)) shutdown(channel, SHUT_WR);
  });
  std::string answer(16 << 10, '\0');
  answer.resize(std::max<ssize_t>(TEMP_FAILURE_RETRY(recv(ours.get(), answer.data(), answer.size(), 0)), 0));
  const size_t cut = answer.find('\0');
  if (cut == std::string::npos) throw Error("the inspection of process {} was killed, perhaps for lack of memory", pid);
  return {answer.substr(0, cut), 0, answer.substr(cut + 1)};
}

}  // namespace heapscope::record
