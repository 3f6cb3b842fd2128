#include "record/recording/workspace.h"

#include "readers/all_readers.h"

namespace heapscope::record {

void Workspace::take_frames() {
  mirror_.take_frames(source_.catalog);
  for (symbols::ModuleFile* file : source_.modules.files().subspan(modules_.size())) {
    if (const symbols::PerfMap::Writer* writer = source_.modules.writer_of(modules_.size())) {
      generated_.emplace(modules_.size(), GeneratedCode{symbols::PerfMap(*writer)});
    }
    modules_.push_back(files_ == Files::kShared ? file : reopened_.emplace_back(file->reopen()).get());
  }
}

void Workspace::add_location(trace::FrameId frame, const symbols::SourceLocation& location) {
  trace::Catalog& catalog = mirror_.catalog();
  const trace::Location named = {catalog.intern(location.function), catalog.intern(location.file), location.line};
  catalog.edit_frame(frame).locations.push_back(named);
}

void Workspace::name_generated_frames(GeneratedCode& code) {
  code.map.catch_up();
  std::erase_if(code.unnamed, [&](trace::FrameId frame) {
    const std::optional<symbols::SourceLocation> location = code.map.locate(mirror_.catalog().frames[frame].offset);
    if (location) add_location(frame, *location);
    return location.has_value();
  });
}

void Workspace::name_taken_frames(bool retries) {
  trace::Catalog& catalog = mirror_.catalog();
  while (frames_named_ < catalog.frames.size()) {
    const auto id = static_cast<trace::FrameId>(frames_named_++);
    const trace::Frame& frame = catalog.frames[id];
    if (frame.module == 0 || !frame.locations.empty()) continue;
    if (const auto code = generated_.find(frame.module); code != generated_.end()) {
      code->second.unnamed.push_back(id);
      code->second.has_new_frames = true;
      continue;
    }
    for (const symbols::SourceLocation& location : modules_[frame.module]->locate(frame.offset))
      add_location(id, location);
  }
  for (auto& [module, code] : generated_) {
    if (std::exchange(code.has_new_frames, false) || (retries && !code.unnamed.empty())) name_generated_frames(code);
  }
}

void Workspace::name_frames() {
  source_.calls.call([&] { take_frames(); });
  name_taken_frames(false);
}

void Workspace::type_stacks() {
  std::vector<trace::StackId> stacks;
  source_.calls.call([&] {
    take_frames();
    mirror_.take_stacks_and_types(source_.catalog);
    const std::span<const trace::StackId> all = source_.stacks.stacks_of_events();
    stacks.assign(all.begin() + std::exchange(stacks_typed_, all.size()), all.end());
  });
  name_taken_frames(true);
  if (!inspector_) inspector_.emplace(mirror_.catalog(), readers::all_readers(mirror_.catalog()));
  inspector_->type_stacks(stacks, modules_);
}

allocators::HeapWalk Workspace::walk_heap(snapshot::StoppedProcess& process) {
  for (process::LoadedModule& module : process.modules) module.file = modules_[module.id];
  return allocators::walk_heap(process);
}

snapshot::Inspection Workspace::inspect(snapshot::StoppedProcess process, const std::function<void()>& let_go) {
  for (process::LoadedModule& module : process.modules) module.file = modules_[module.id];
  for (snapshot::ObjectTag& tag : process.tags) tag.type = mirror_.own_type(tag.type);
  for (size_t block = 0; block < process.tag_of_block.size(); ++block) {
    process.blocks[block].type = process.tags[process.tag_of_block[block]].type;
  }
  return inspector_->inspect(std::move(process), let_go);
}

void Workspace::publish() {
  source_.calls.call([&] { mirror_.publish(source_.catalog); });
}

void Workspace::forget_readers() {
  inspector_.reset();
  stacks_typed_ = 0;
}

}  // namespace heapscope::record
