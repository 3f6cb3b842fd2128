#include "record/inspect/inspect.h"

#include "record/launch/trace_file.h"
#include "record/snapshot/inspection_job.h"
#include "support/error.h"
#include "support/waiting.h"
#include "trace/fold/trace_handle.h"

namespace heapscope::record {
namespace {

// Returns why it failed, or nothing.
std::string take_snapshot(ImageSource& source, Recording& recording, InspectionJob& job) {
  const Waiting waiting("Reading the heap");
  job.capture.walks_heap = true;
  job.capture.process.tags.resize(1);
  job.capture.process.has_unknown_blocks = true;
  job.submit(recording);
  try {
    for (bool is_tended = false; !is_tended || !job.outcome; recording.calls.await_call(std::chrono::milliseconds(1))) {
      recording.calls.serve();
      const bool has_read_memory = job.has_read_memory;
      is_tended = source.tend(job.capture, has_read_memory) && has_read_memory;
    }
  } catch (...) {
    recording.workers.stop();  // one of which uses the job
    throw;
  }
  return *job.outcome;
}

}  // namespace

Outcome inspect_images(ImageSource& source, const Options& options) {
  trace::Process identity = source.identity();
  TraceFile file(options.output, identity.program, identity.pid,
                 options.force ? IfExists::kReplace : IfExists::kRefuse);
  Recording recording(file.take(), {.has_no_events = true}, options.keep);
  recording.modules.use_debug_files(options.debug_files);
  recording.catalog.threads.push_back({0, identity.pid});
  recording.catalog.processes.push_back(std::move(identity));
  for (bool is_first = true;; is_first = false) {
    try {
      InspectionJob job;
      if (!source.capture_next(recording, job.capture)) break;
      if (const std::string failure = take_snapshot(source, recording, job); !failure.empty())
        throw Error("{}", failure);
    } catch (const Error& error) {
      if (is_first) throw;
      recording.catalog.add_note(0, fmt::format("no further snapshot: {}", error.what()));
      break;
    }
    recording.writer.tick(recording.now());
    recording.writer.flush();
    file.keep();
  }
  source.note_end(recording);
  recording.catalog.edit_process(0).end = recording.now();
  recording.writer.end_process(0);
  recording.writer.tick(recording.now());
  recording.writer.finish();
  const std::string failure = recording.writer.failure();
  return {file.path(recording.writer.handle().path()), 0, failure.empty() ? "" : "the trace is incomplete: " + failure};
}

}  // namespace heapscope::record
