#include "record/tables/block_listing.h"

#include <algorithm>

namespace heapscope::record {

// One pass over one table: the process's own, or that of the parent whose blocks it has not copied.
class BlockListing::Pass : public TrackedBlocks::Observer {
 public:
  Pass(std::shared_ptr<TrackedBlocks> source, trace::BlockNumber next_number, std::vector<TrackedBlock>& listed)
      : source_(std::move(source)), next_number_(next_number), listed_(listed), unseen_(source_->own().size()) {
    source_->add_observer(*this);
  }
  ~Pass() override { source_->remove_observer(*this); }
  Pass(const Pass&) = delete;

  void leave_out(absl::flat_hash_set<uint64_t> addresses) { left_out_ = std::move(addresses); }
  void keep_within(std::optional<std::vector<Range>> ranges) { within_ = std::move(ranges); }

  void list(const TrackedBlock& block) {
    if (!within_ || touches_range(block)) listed_.push_back(block);
  }

  bool advance(size_t entries) {
    for (const BlockTable& table = source_->own(); unseen_ != 0 && entries != 0; --entries) {
      if (const TrackedBlock& block = table[next_index_++]) see(block);
    }
    return unseen_ == 0;
  }

 private:
  void will_remove(const TrackedBlock& block, uint32_t index) override {
    if (unseen_ != 0 && index >= next_index_) see(block);
  }
  void will_rearrange() override { advance(SIZE_MAX); }

  void see(const TrackedBlock& block) {
    if (block.number() >= next_number_) return;
    --unseen_;
    if (left_out_.empty() || !left_out_.contains(block.address())) list(block);
  }

  bool touches_range(const TrackedBlock& block) {
    const uint64_t end = block.size() != TrackedBlock::kHugeSize ? block.address() + block.size() : UINT64_MAX;
    if (last_gap_.begin <= block.address() && end < last_gap_.end) return false;  // neighbours mostly come together
    const auto next = std::partition_point(within_->begin(), within_->end(),
                                           [&](Range range) { return range.end <= block.address(); });
    last_gap_ = {next != within_->begin() ? next[-1].end : 0, next != within_->end() ? next->begin : UINT64_MAX};
    return next != within_->end() && next->begin <= end;
  }

  const std::shared_ptr<TrackedBlocks> source_;
  const trace::BlockNumber next_number_;
  std::vector<TrackedBlock>& listed_;
  size_t unseen_;  // of the blocks that the table had
  uint32_t next_index_ = 0;
  absl::flat_hash_set<uint64_t> left_out_;
  std::optional<std::vector<Range>> within_;
  Range last_gap_;
};

BlockListing::BlockListing(const std::shared_ptr<TrackedBlocks>& blocks, trace::BlockNumber next_number,
                           std::optional<std::vector<Range>> inherited_within) {
  TrackedBlocks::ParentView parent = blocks->parent_view();
  const size_t inherited = parent.blocks && !inherited_within ? parent.blocks->own().size() : 0;
  listed_.reserve(blocks->own().size() + inherited + parent.since_freed.size());
  passes_.push_back(std::make_unique<Pass>(blocks, next_number, listed_));
  if (!parent.blocks) return;
  Pass& pass = *passes_.emplace_back(std::make_unique<Pass>(std::move(parent.blocks), next_number, listed_));
  pass.leave_out(std::move(parent.not_inherited));
  pass.keep_within(std::move(inherited_within));
  for (const TrackedBlock& block : parent.since_freed) pass.list(block);
}

BlockListing::~BlockListing() = default;

bool BlockListing::list_slice() {
  constexpr size_t kSliceEntries = 1 << 17;
  while (!passes_.empty() && passes_.back()->advance(kSliceEntries)) passes_.pop_back();
  return passes_.empty();
}

}  // namespace heapscope::record
