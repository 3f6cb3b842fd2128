#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <vector>

#include "allocators/heap_walk.h"
#include "record/recording/catalog_mirror.h"
#include "record/recording/module_set.h"
#include "record/recording/recorder_calls.h"
#include "record/tables/stack_tree.h"
#include "snapshot/inspector.h"

namespace heapscope::record {

// What one worker has to itself: symbols, debug information, the readers and a catalog. It lasts for a whole recording,
// so that what it learns about a module or a type serves every snapshot.
class Workspace {
 public:
  // The recorder's tables, which are used only through `calls`.
  struct Source {
    RecorderCalls& calls;
    trace::Catalog& catalog;
    const StackTree& stacks;
    const ModuleSet& modules;
  };

  // One workspace may use the recorder's own ModuleFiles. Any other opens them again.
  enum class Files : bool { kShared, kReopened };
  Workspace(const Source& source, Files files) : source_(source), files_(files) {}

  // Each catches up with the recording, and leaves its results to `publish`.
  void name_frames();
  void type_stacks();  // and names the frames first

  // Adds the blocks that the recorder has not seen. Comes after `type_stacks`.
  allocators::HeapWalk walk_heap(snapshot::StoppedProcess& process);

  // For a process as the recorder described it. Comes after `type_stacks`. The snapshot has the mirror's ids.
  snapshot::Inspection inspect(snapshot::StoppedProcess process, const std::function<void()>& let_go);

  void publish();
  CatalogMirror& mirror() { return mirror_; }

  // After an exception, which may have left a reader in the middle of something.
  void forget_readers();

 private:
  // A frame may be recorded long before the map that names it is written.
  struct GeneratedCode {
    symbols::PerfMap map;
    std::vector<trace::FrameId> unnamed;
    bool has_new_frames = false;
  };

  void take_frames();
  void name_taken_frames(bool retries);
  void name_generated_frames(GeneratedCode& code);
  void add_location(trace::FrameId frame, const symbols::SourceLocation& location);

  const Source source_;
  const Files files_;
  std::vector<symbols::ModuleFile*> modules_ = {nullptr};  // by ModuleId
  std::vector<std::unique_ptr<symbols::ModuleFile>> reopened_;
  absl::flat_hash_map<trace::ModuleId, GeneratedCode> generated_;
  CatalogMirror mirror_;
  std::optional<snapshot::Inspector> inspector_;
  size_t frames_named_ = 1, stacks_typed_ = 0;
};

}  // namespace heapscope::record
