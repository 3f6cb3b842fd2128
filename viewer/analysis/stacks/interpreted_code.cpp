#include "analysis/stacks/interpreted_code.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "trace/model/generated_code.h"

namespace heapscope::analysis {

InterpretedCode::InterpretedCode(const trace::Catalog& catalog) : catalog_(catalog) {
  const auto module = std::ranges::find(catalog.modules, trace::kInterpretedCode, &trace::Module::path);
  if (module == catalog.modules.end()) return;
  module_ = module - catalog.modules.begin();

  // What each frame was compiled from; 0 for a native one.
  constexpr uint8_t kFile = 1, kString = 2;
  std::vector<uint8_t> origins(catalog.frames.size());
  is_generated_.resize(catalog.frames.size());
  absl::flat_hash_map<trace::StringId, uint8_t> origin_of_source;
  for (trace::FrameId frame = 0; frame < catalog.frames.size(); ++frame) {
    if (!has(frame) || catalog.frames[frame].locations.empty()) continue;
    const auto [known, is_new] = origin_of_source.try_emplace(catalog.frames[frame].locations.front().file);
    if (is_new) {
      const std::string& path = catalog.text(known->first);
      known->second = names::is_compiled_from_string(path) ? kString : kFile;
      for (std::string& folder : names::folders_installed_with(path)) installed_folders_.insert(std::move(folder));
    }
    origins[frame] = known->second;
    is_generated_[frame] = known->second == kString;
  }

  std::vector<uint8_t> has_file(catalog.stacks.size());
  for (trace::StackId stack = 1; stack < catalog.stacks.size(); ++stack) {
    const auto [caller, frame] = catalog.stacks[stack];
    has_file[stack] = has_file[caller] || origins[frame] == kFile;
    if (!has_file[stack]) is_generated_[frame] = false;
  }
}

names::CodeOwner InterpretedCode::owner_by_folder(std::string_view path) const {
  const bool is_installed =
      std::ranges::any_of(installed_folders_, [&](const std::string& folder) { return path.starts_with(folder); });
  return is_installed ? names::CodeOwner::kInstalled : names::CodeOwner::kProgram;
}

}  // namespace heapscope::analysis
