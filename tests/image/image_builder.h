#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "readers/all_readers.h"
#include "snapshot/inspector.h"

namespace heapscope::test {

// A process that never ran: a test lays out its mappings, blocks and words by hand.
class ImageBuilder : public process::Memory {
 public:
  ImageBuilder() { process.memory = this; }

  // In ascending order, as are the blocks.
  void map(Range range, std::string name = "") {
    process.mappings.push_back(
        {.range = range, .readable = true, .writable = true, .anonymous = true, .name = std::move(name)});
    bytes_by_end_[range.end].resize(range.size());
  }

  trace::NodeId add_block(uint64_t address, uint64_t size) {
    process.blocks.push_back({.address = address, .size = size, .number = process.blocks.size()});
    return process.blocks.size() - 1;
  }

  void set_word(uint64_t address, uint64_t value) { std::memcpy(bytes_from(address).data(), &value, sizeof value); }

  size_t read(uint64_t address, std::span<std::byte> into) override {
    const std::span<const std::byte> bytes = bytes_from(address);
    return std::copy_n(bytes.begin(), std::min(bytes.size(), into.size()), into.begin()) - into.begin();
  }

  snapshot::Inspection inspect() {
    return snapshot::Inspector(catalog, readers::all_readers(catalog)).inspect(process, [] {});
  }

  snapshot::StoppedProcess process;
  trace::Catalog catalog;

 private:
  std::span<std::byte> bytes_from(uint64_t address) {
    const auto found = bytes_by_end_.upper_bound(address);
    if (found == bytes_by_end_.end() || found->first - address > found->second.size()) return {};
    return std::span(found->second).last(found->first - address);
  }

  std::map<uint64_t, std::vector<std::byte>> bytes_by_end_;
};

}  // namespace heapscope::test
