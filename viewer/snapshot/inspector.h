#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "snapshot/address_space.h"
#include "snapshot/stopped_process.h"
#include "trace/model/catalog.h"
#include "trace/model/snapshot.h"

namespace heapscope::snapshot {

class ObjectReader;

// About what a large heap's inspection takes, with the graph.
inline constexpr uint64_t kInspectionBytesPerBlock = 100;

struct Inspection {
  trace::Snapshot snapshot;        // without its `info`
  std::vector<std::string> notes;  // on what could not be understood
  AddressSpace space;
};

// Builds memory graphs. It is called only while no other thread uses its catalog or a ModuleFile that it is given, and
// when every frame of the catalog has its locations.
class Inspector {
 public:
  Inspector(trace::Catalog& catalog, std::vector<std::unique_ptr<ObjectReader>> readers);
  ~Inspector();

  // Adds to `Catalog::stack_types` for stacks that allocated for the first time. `modules` is indexed by ModuleId,
  // and its first entry is null. Called before each snapshot, now and then in a long run, and at the end.
  void type_stacks(std::span<const trace::StackId> stacks, std::span<symbols::ModuleFile* const> modules);

  // Calls `let_go` as soon as the process is no longer needed.
  Inspection inspect(StoppedProcess process, const std::function<void()>& let_go);

 private:
  trace::Catalog& catalog_;
  std::vector<std::unique_ptr<ObjectReader>> readers_;
};

}  // namespace heapscope::snapshot
