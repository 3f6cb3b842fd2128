// Types, counts and cycles from a heap alone: no stack, no hook and no requested size.
#include <malloc.h>

#include <random>

#include "support/cases.h"
#include "support/catch.h"
#include "trace/model/block_facts.h"
#include "trace/model/snapshot.h"

namespace heapscope::test {

TEST_CASE("C++ has its cycles named without a recording") { check_inspected_case("cpp/cycles.cpp"); }

TEST_CASE("a core file has its cycles named") { check_inspected_case("cpp/watched_cycle.cpp", Subject::kCore); }

TEST_CASE("Rust has its cycles named without a recording") { check_inspected_case("rust/cycles.rs"); }

TEST_CASE("GObject has its cycles named without a recording") { check_inspected_case("gobject/cycles.c"); }

TEST_CASE("Swift has its cycles named without a recording") {
  check_inspected_case("swift/closure_strong_self.swift");
  check_inspected_case("swift/unowned_keeps_memory.swift");
}

TEST_CASE("what Swift has not filled of a block holds nothing") { check_inspected_case("swift/unfilled_words.swift"); }

TEST_CASE("Objective-C and blocks have their cycles named without a recording") {
  prepare_objective_c();
  check_inspected_case("objc/cycles.m");
  check_inspected_case("objc/blocks.c");
}

TEST_CASE("a walked block fits the size that was asked for, and no size far from it") {
  std::mt19937 random(17);
  std::vector<void*> live(200);
  for (int step = 0; step < 20'000; ++step) {
    void*& slot = live[random() % live.size()];
    const uint64_t size = 9 + random() % (uint64_t{8} << random() % 18);
    free(slot);
    slot = malloc(size);
    const trace::Block block = {
        .address = reinterpret_cast<uint64_t>(slot), .size = malloc_usable_size(slot), .flags = trace::kWalked};
    INFO(size << " in " << block.size);
    REQUIRE(block_fits(block, size));
    REQUIRE(!block_fits(block, block.size + 1));
    REQUIRE((size < 100 || !block_fits(block, size / 2)));
  }
  for (void* block : live) free(block);
}

}  // namespace heapscope::test
