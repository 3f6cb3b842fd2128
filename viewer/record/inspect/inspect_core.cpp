#include "record/inspect/inspect_core.h"

#include <csignal>
#include <utility>

#include "process/core/core_dump.h"
#include "record/inspect/inspect.h"
#include "record/launch/own_process.h"
#include "support/error.h"
#include "symbols/debug_collection.h"

namespace heapscope::record {
namespace {

class CoreSource : public ImageSource {
 public:
  CoreSource(const std::string& path, const process::FilePlaces& places, symbols::DebugPlaces debug_places)
      : core_(path, places), debug_places_(std::move(debug_places)) {
    if (!core_.modules().empty()) return;
    throw Error("{} shows no program: {}", path, core_.why_incomplete());
  }

  // A core has only the start of the command line, without the borders of its arguments, so none is kept.
  trace::Process identity() override {
    const std::string& program = core_.modules().front().path;
    trace::Process identity = {.pid = core_.pid(), .program = program, .arguments = {program}};
    // gdb notes the signal by which it stopped the process.
    const bool has_died = core_.signal() != 0 && core_.signal() != SIGSTOP;
    identity.ending = has_died ? trace::Ending::kSignalled : trace::Ending::kDetached;
    identity.status = has_died ? core_.signal() : 0;
    return identity;
  }

  bool capture_next(Recording& recording, Capture& capture) override {
    if (std::exchange(is_captured_, true)) return false;
    capture.info.name = "core";
    capture.info.cause = trace::SnapshotCause::kRequest;
    capture.info.omission = core_.why_incomplete();
    capture.info.lacks_blocks = !capture.info.omission.empty();
    if (capture.info.lacks_blocks) recording.catalog.add_note(0, capture.info.omission);
    if (const std::string holder = core_.unseen_holder(); !capture.info.lacks_blocks && !holder.empty()) {
      capture.info.omission = "the core omits " + holder;
    }
    capture.mapped_address = core_.modules().front().range.begin;
    static_cast<process::ProcessImage&>(capture.process) = core_.image();
    for (process::CoreModule& module : core_.modules()) {
      if (!module.note.empty()) recording.catalog.add_note(0, module.note);
      const trace::ModuleId id = recording.modules.add_module(module.duplicate(), module.path, debug_places_);
      if (id != 0) capture.process.modules.push_back({id, recording.modules.files()[id], module.bias});
    }
    return true;
  }

 private:
  process::CoreDump core_;
  symbols::DebugPlaces debug_places_;
  bool is_captured_ = false;
};

}  // namespace

Outcome inspect_core(const std::string& path, const std::string& root, const Options& options) {
  process::FilePlaces places = {.root = root};
  if (options.debug_files) {
    places.paths_of = [&](const std::string& build_id) { return options.debug_files->paths_of(build_id); };
  }
  symbols::DebugPlaces debug_places;
  if (!root.empty()) {
    debug_places.root = std::make_shared<Descriptor>(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!*debug_places.root) throw Error("cannot use {} as the root folder: {}", root, errno_text());
  }
  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  prepare_recorder_process();
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);  // no process is held, so Ctrl-C may end this at any time
  CoreSource source(path, places, std::move(debug_places));
  return inspect_images(source, options);
}

}  // namespace heapscope::record
