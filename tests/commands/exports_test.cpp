// Each export is opened by the tool that it is for.
#include <map>
#include <protozero/pbf_reader.hpp>

#include "commands/shop.h"

namespace heapscope::test {
namespace {

std::string exported(const std::string& format, Arguments options = {}) {
  static int count = 0;
  std::string path = shop_folder() / (std::to_string(++count) + "." + format);
  options.insert(options.begin(), {"heapscope", "export", leaky_shop().trace, "--format", format, "-o", path});
  output_of(options);
  REQUIRE(file_exists(path));  // pprof takes any other name for a host
  return path;
}

std::string pprof(Arguments arguments) {
  arguments.insert(arguments.begin(), {"go", "tool", "pprof", "-symbolize=none", "-top", "-nodefraction=0"});
  return output_of(arguments, {.environment = {"HOME=" + shop_folder().path()}});
}

}  // namespace

TEST_CASE("pprof reads all four sample types, and merges profiles") {
  const std::string profile = exported("pprof");
  check_says(pprof({"-sample_index=alloc_objects", profile}), "of 22 total");
  check_says(pprof({"-sample_index=alloc_space", "-unit=B", profile}), "of 1001012B total");
  check_says(pprof({"-sample_index=inuse_objects", profile}), "of 21 total");
  check_says(pprof({"-sample_index=inuse_space", "-unit=B", "-lines", profile}), "shop.c:14");
  check_says(pprof({"-sample_index=inuse_space", "-unit=B", profile, exported("pprof", {"--at", "peak"})}),
             "of 1002024B total");
}

TEST_CASE("a profile's ids count from 1 without gaps, as Parca demands") {
  constexpr uint32_t kMapping = 3, kFunction = 5, kId = 1;
  const std::string bytes = output_of({"gzip", "-dc", exported("pprof")});
  std::map<uint32_t, uint64_t> entries;
  for (protozero::pbf_reader profile(bytes); profile.next();) {
    const uint32_t table = profile.tag();
    if (table < kMapping || table > kFunction) {
      profile.skip();
      continue;
    }
    protozero::pbf_reader entry = profile.get_message();
    REQUIRE(entry.next(kId));
    CHECK(entry.get_uint64() == ++entries[table]);
  }
  CHECK(entries.size() == 3);
}

TEST_CASE("flamegraph.pl reads folded stacks") {
  const auto draw = [](const std::string& folded) {
    return output_of({"perl", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl", folded});
  };
  check_says(draw(exported("folded")), "all (1,001,012 samples");
  check_says(draw(exported("folded", {"--value", "count", "--at", "end"})), "stock_shelf (10 samples");
}

TEST_CASE("ms_print reads the timeline and the tree at the peak") {
  const std::string text = output_of({"ms_print", exported("massif")});
  check_says(text, "100.00% (1,001,012B) (heap allocation functions)");
  check_says(text, "take_inventory (shop.c:");
}

TEST_CASE("dot draws a cycle and a path") {
  const std::string cycles = output_of({"dot", "-Tsvg", exported("dot")});
  check_says(cycles, "3 retain cycles, 192 B");
  check_says(cycles, "weaken this");
  check_says(cycles, "&lt;&amp;&gt;\\;@\\x1b");
  check_says(output_of({"dot", "-Tsvg", exported("dot", {"--why", "Item"})}), ">shelf<");
}

TEST_CASE("no cell of a CSV file is a formula, whatever the separator") {
  const char* script = R"(
import csv, sys
def rows(separator): return list(csv.reader(open(sys.argv[1], newline="", encoding="utf-8"), delimiter=separator))
assert not any(cell.lstrip().startswith(tuple("=+-@")) for separator in ",;" for row in rows(separator) for cell in row)
print(sum(int(row[2]) for row in rows(",")[1:]))
)";
  for (const char* by : {"type", "stack"}) {
    CHECK(output_of({"python3", "-c", script, exported("csv", {"--by", by})}) == "1001012\n");
  }
}

TEST_CASE("Chromium's DevTools finds the same sizes in a heap snapshot") {
  const nlohmann::json seen = nlohmann::json::parse(
      output_of({"/usr/bin/python3", source_path("tests/commands/read_heap_snapshot.py"), exported("heapsnapshot")}));
  CHECK(seen["bytes"] == 1012);
  CHECK(seen["retained"]["(leaked)"] == 692);
  CHECK(seen["retained"]["shelf"] == 320);
  CHECK(seen["retained"]["Item"] == leaky_shop().ask("why", {"Item"})["objects"][0]["retained_bytes"]);
  CHECK(seen["fields"]["Item"] == "next");
}

TEST_CASE("an export replaces no trace, and a failed one loses no file") {
  const Recording& shop = leaky_shop();
  check_refused(shop.show("export", {"--format", "csv", "-o", shop.trace}), "is a trace");
  const std::string other = shop_folder().write("other.heapscope", read_file(shop.trace));
  check_refused(shop.show("report", {"-o", other}), "is a trace");
  check_refused(shop.show("diff", {shop.trace, "-o", other}), "is a trace");
  const std::string old = shop_folder().write("old.dot", "old");
  check_refused(shop.show("export", {"--format", "dot", "--why", "Nothing", "-o", old}), "no snapshot has");
  CHECK(read_file(old) == "old");
  check_refused(shop.show("export", {"--format", "dot", "--at", "peak", "-o", old}), "does not apply");
}

}  // namespace heapscope::test
