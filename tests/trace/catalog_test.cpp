#include "support/catch.h"
#include "support/trace_builder.h"
#include "trace/codec/catalog_records.h"
#include "trace/reader.h"

namespace heapscope::trace {

TEST_CASE("strings and types are interned once") {
  Catalog catalog;
  CHECK(catalog.intern("") == 0);
  CHECK(catalog.intern("keeper") == catalog.intern(std::string("keep") + "er"));
  CHECK(catalog.intern_type("C++", "Node") == catalog.intern_type("C++", "Node"));
  CHECK(catalog.intern_type("C++", "Node") != catalog.intern_type("Rust", "Node"));
  CHECK(catalog.types.size() == 3);
}

TEST_CASE("entries that change after they were written are read in their last state") {
  test::TraceBuilder builder;
  Catalog& catalog = builder.catalog;
  const TypeId type = catalog.intern_type("Swift", "Orchard");
  catalog.frames.push_back({0, 0x7f0000001234});
  builder.writer.flush();

  catalog.settings = {1700000000, 4096, "Orch*"};
  catalog.edit_frame(1).locations = {{catalog.intern("inlined"), catalog.intern("a.h"), 7}, {catalog.intern("outer")}};
  catalog.edit_type(type).fields = {{"keeper", "Keeper?", 16, 8, Strength::kUnknown, "Plot", "a.swift", 3}};
  catalog.edit_thread(0).name = "worker";
  catalog.edit_process(0).arguments = {"program", "", std::string("a\0b", 3)};
  catalog.edit_process(0).status = -1;
  catalog.add_note(0, "no symbols");
  catalog.add_note(0, "no symbols");
  catalog.resident.push_back({0, 5, 4096});
  catalog.block_sizes.push_back({1, 24});

  const Reader reader(builder.finish());
  const Catalog& read = reader.catalog();
  CHECK(write_record(read.settings) == write_record(catalog.settings));
  CHECK(write_record(read.types.at(type)) == write_record(catalog.types[type]));
  CHECK(read.types.at(type).fields.at(0).strength == Strength::kUnknown);
  CHECK(read.processes[0].arguments == catalog.processes[0].arguments);
  CHECK(read.processes[0].status == -1);
  CHECK(read.processes[0].parent == kNoProcess);
  CHECK(read.processes[0].notes.size() == 1);
  CHECK(read.threads[0].name == "worker");
  CHECK(read.resident.at(0).bytes == 4096);
  CHECK(read.block_sizes.at(0).usable == 24);

  const Frame& frame = read.frames.at(1);
  CHECK(frame.offset == 0x7f0000001234);
  REQUIRE(frame.locations.size() == 2);
  CHECK(read.text(frame.locations[0].file) == "a.h");
  CHECK(frame.locations[0].line == 7);
  CHECK(read.text(frame.locations[1].function) == "outer");
}

TEST_CASE("a fault in a process makes the trace incomplete") {
  test::TraceBuilder builder;
  builder.catalog.edit_process(0).fault = "its ring was overwritten";
  CHECK(Reader(builder.finish()).incomplete_reason() == "process 100: its ring was overwritten");
}

}  // namespace heapscope::trace
