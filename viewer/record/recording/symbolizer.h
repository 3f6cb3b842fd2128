#pragma once

#include <absl/container/flat_hash_map.h>

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "support/descriptor.h"
#include "symbols/module_file.h"
#include "trace/model/catalog.h"

namespace heapscope::record {

// Keeps the files of a recording's modules open, and names the catalog's frames on a thread of its own while the
// program runs. The catalog itself is touched only by the calling thread.
class Symbolizer {
 public:
  explicit Symbolizer(trace::Catalog& catalog);
  ~Symbolizer();

  // The same file has the same id in every process. Gives 0 when there are too many.
  trace::ModuleId add_module(Descriptor file, const std::string& path);

  // Indexed by ModuleId. Their symbols may be used between `finish` and the next `exchange`.
  std::span<symbols::ModuleFile* const> modules() const { return modules_; }

  // Hands over the frames that are new in the catalog, and puts the names that are ready into it.
  void exchange();

  bool is_idle() const { return jobs_out_ == 0; }

  // Returns when every frame has its name.
  void finish();

 private:
  struct Job {
    trace::FrameId frame;
    symbols::ModuleFile* module;
    uint64_t offset;
    std::vector<symbols::SourceLocation> locations;
  };

  void work();

  trace::Catalog& catalog_;
  std::vector<std::unique_ptr<symbols::ModuleFile>> files_;
  std::vector<symbols::ModuleFile*> modules_ = {nullptr};
  absl::flat_hash_map<std::tuple<std::string, uint64_t, uint64_t, int64_t, int64_t>, trace::ModuleId> module_ids_;
  size_t frames_handed_over_ = 1;
  size_t jobs_out_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job> waiting_, done_;
  bool is_closing_ = false;
  std::thread worker_;
};

}  // namespace heapscope::record
