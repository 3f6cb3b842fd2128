#include "record/launch/recorder_process.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <chrono>
#include <climits>
#include <semaphore>
#include <thread>
#include <tuple>

#include "record/core/limits.h"
#include "record/launch/launch.h"
#include "record/launch/own_process.h"
#include "record/launch/signal_thread.h"
#include "record/recorder.h"

namespace heapscope::record {
namespace {

// How long descendants may outlive the program before `record` returns without them.
constexpr std::chrono::seconds kLongestOutliving(3);

// `record` sends the recorder either a wait status or this value.
constexpr int kStopRequest = -1;

// The recorder answers with one of these, followed by the path of the trace, a NUL and the text of a failure.
enum class FinalStatus : char { kTraceWritten, kNoTrace, kRecordingGoesOn };

void send_final_status(const Descriptor& channel, FinalStatus status, const std::string& path,
                       const std::string& failure = "") {
  const std::string message = static_cast<char>(status) + path + '\0' + failure;
  send(channel.get(), message.data(), message.size(), MSG_NOSIGNAL);
}

// The recorder's side. It ends the process itself, so nothing here is ever destroyed.
class RecorderMain {
 public:
  RecorderMain(const Descriptor& channel, Descriptor trace, Endpoint endpoint, const Options& options)
      : channel_(channel), options_(options), recorder_(std::move(trace), std::move(endpoint), options) {}

  void run(int stand_in, int program) {
    std::thread([this, program] { listen_to_stand_in(program); }).detach();
    const SignalThread signals([this](const siginfo_t& info) {
      const bool asks_to_end = info.si_signo == SIGINT || info.si_signo == SIGTERM;
      if (asks_to_end && recorder_.first_process_has_ended()) recorder_.request_stop();
    });
    recorder_.answer_for(stand_in);
    recorder_.run(program, [&](const std::vector<int>& pids) { return await_descendants(pids, stand_in); });
    program_has_ended_.acquire();
    const std::string failure = recorder_.finish();
    send_final_status(channel_,
                      recorder_.catalog().processes.empty() ? FinalStatus::kNoTrace : FinalStatus::kTraceWritten,
                      recorder_.trace_path(), failure);
    _exit(0);
  }

 private:
  void listen_to_stand_in(int program) {
    for (int message = 0; recv(channel_.get(), &message, sizeof message, 0) == sizeof message;) {
      if (message == kStopRequest) {
        recorder_.request_stop();
      } else {
        recorder_.set_wait_status(program, message);
        program_has_ended_.release();
      }
    }
    let_go_of({STDERR_FILENO});
    program_has_ended_.release();
  }

  // Returns whether to be called again.
  bool await_descendants(const std::vector<int>& pids, int stand_in) {
    const auto now = std::chrono::steady_clock::now();
    if (options_.waits_for_descendants) return say_what_is_awaited(pids);
    if (!deadline_) {
      deadline_ = now + kLongestOutliving;
      spdlog::info("the program has ended; waiting for {}, for {} s at most.", process_names(pids),
                   kLongestOutliving.count());
    }
    if (now < *deadline_) return true;
    if (stand_in == 1) {  // its end kills every process, the recorder too
      spdlog::info("the recording ends without {}; --wait waits for them.", process_names(pids));
      recorder_.request_stop();
      return false;
    }
    recorder_.flush();
    spdlog::info("not waiting for {}; the recording goes on until they end, or 'kill {}'. --wait waits for them.",
                 process_names(pids), getpid());
    let_go_of({STDERR_FILENO});
    send_final_status(channel_, FinalStatus::kRecordingGoesOn, recorder_.trace_path());
    return false;
  }

  const Descriptor& channel_;
  const Options& options_;
  Recorder recorder_;
  std::counting_semaphore<2> program_has_ended_{0};
  std::optional<std::chrono::steady_clock::time_point> deadline_;
};

}  // namespace

RecorderProcess::RecorderProcess(Descriptor trace, Endpoint endpoint, int program_pid, const Options& options) {
  const int stand_in = getpid();
  Descriptor far_end;
  std::tie(channel_, far_end) = open_channel();
  pid_ = fork_or_throw();
  if (pid_ != 0) return;

  setsid();
  close_descriptors_but({far_end.get(), trace.get(), endpoint.socket.get()});
  let_go_of({STDIN_FILENO, STDOUT_FILENO});
  prepare_recorder_process();
  std::optional<RecorderMain> recorder;
  try {
    recorder.emplace(far_end, std::move(trace), std::move(endpoint), options).run(stand_in, program_pid);
  } catch (const std::exception& error) {
    send_final_status(
        far_end, recorder ? FinalStatus::kTraceWritten : FinalStatus::kNoTrace, "",
        fmt::format("the recorder failed, and the program ran on untraced: {}{}", error.what(), address_space_hint()));
  }
  _exit(1);
}

void RecorderProcess::tell_wait_status(int wait_status) const {
  send(channel_.get(), &wait_status, sizeof wait_status, MSG_NOSIGNAL);
}

void RecorderProcess::request_stop() const { send(channel_.get(), &kStopRequest, sizeof kStopRequest, MSG_NOSIGNAL); }

RecorderProcess::Report RecorderProcess::take_report() const {
  char message[2 * PATH_MAX];
  ssize_t size = 0;
  // A recorder that ended with a message unread makes the kernel report a reset first.
  do size = recv(channel_.get(), message, sizeof message, 0);
  while (size < 0 && errno == ECONNRESET);
  const auto status = size > 0 ? static_cast<FinalStatus>(message[0]) : FinalStatus::kTraceWritten;
  const int exiting_pid = status != FinalStatus::kRecordingGoesOn ? pid_ : 0;
  if (size <= 0)
    return {exiting_pid, true, "", "the trace is incomplete: its recorder was killed" + address_space_hint()};
  const std::pair<std::string, std::string> texts = absl::StrSplit(std::string(message + 1, size - 1), '\0');
  return {exiting_pid, status != FinalStatus::kNoTrace, texts.first, texts.second};
}

}  // namespace heapscope::record
