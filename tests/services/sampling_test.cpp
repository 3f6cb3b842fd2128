#include <cmath>

#include "services/service.h"
#include "trace/reader.h"

namespace heapscope::test {

// The bounds lie more than six standard deviations out.
TEST_CASE("a sampled trace estimates each site without bias, and sees the free of every sampled block") {
  const std::string allocator = GENERATE("", "libmimalloc.so.2");
  INFO(allocator);
  const Scratch scratch;
  const Recording recording =
      record(scratch, {service_program("shapes.c"), "churn"}, {"--sample", "4KiB"}, {"LD_PRELOAD=" + allocator});
  const nlohmann::json answer = recording.ask("allocations", {"--by", "stack"});
  CHECK(answer["estimated"] == true);
  const auto error = [&](const char* site, const char* key, double exact) {
    return std::abs(sum_at(answer["rows"], site, key) / exact - 1);
  };
  CHECK(error("site_small", "count", 1e6) < 0.07);
  CHECK(error("site_resized", "bytes", 300e6) < 0.03);
  CHECK(error("site_large", "count", 1000) < 0.002);
  CHECK(error("site_survivor", "persistent_bytes", 20e6) < 0.09);
  for (const char* site : {"site_small", "site_resized", "site_large"}) {
    CHECK(sum_at(answer["rows"], site, "persistent_count") == 0);
  }
  const trace::Reader reader(recording.trace);
  CHECK(reader.totals().allocations < 100'000);
  CHECK(reader.snapshots().empty());
  check_refused(recording.show("leaks"), "--sample");
}

TEST_CASE("sampling every byte gives the exact figures") {
  const Scratch scratch;
  const trace::Reader reader(record(scratch, {service_program("shapes.c"), "peak"}, {"--sample", "1"}).trace);
  CHECK(reader.totals().allocations == 80'000);
  CHECK(reader.totals().frees == 80'000);
}

TEST_CASE("what needs every block is refused with --sample") {
  const Scratch scratch;
  check_refused(heapscope({"record", "--sample", "1MiB", "--snapshot", "peak", "--", "true"}), "needs every block");
  check_refused(heapscope({"record", "--sample", "0", "--", "true"}), "--sample takes a size");
  Service service({service_program("waiting.c")},
                  {.environment = {"LD_PRELOAD=" + build_path("lib/libheapscope.so"),
                                   "HEAPSCOPE_OUTPUT=" + scratch / "t", "HEAPSCOPE_OPTIONS=--sample 512KiB"}});
  CHECK(heapscope({"mark", service.pid}).status == 0);
  CHECK(heapscope({"snapshot", service.pid}).status == 0);
  service.check_ends_well();
  CHECK(ask("summary", scratch / "t")["complete"] == true);
}

}  // namespace heapscope::test
