#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "cli/command.h"
#include "cli/trace_options.h"
#include "support/error.h"
#include "support/output_file.h"
#include "support/text.h"
#include "symbols/debug_collection.h"
#include "trace/amend.h"
#include "trace/reader.h"

namespace heapscope::cli {
namespace {

enum class Detail { kNothing, kName, kLine };

template <typename Location>
Detail detail_of(const std::vector<Location>& locations) {
  return locations.empty() ? Detail::kNothing : locations.front().line == 0 ? Detail::kName : Detail::kLine;
}

// Returns how many of the frames gained something.
size_t name_frames(trace::Catalog& catalog, const std::vector<trace::FrameId>& frames, symbols::ModuleFile& file) {
  size_t gained = 0;
  for (const trace::FrameId id : frames) {
    const std::vector<symbols::SourceLocation> found = file.locate(catalog.frames[id].offset);
    if (detail_of(found) <= detail_of(catalog.frames[id].locations)) continue;
    std::vector<trace::Location>& locations = catalog.edit_frame(id).locations;
    locations.clear();
    for (const auto& [function, source, line] : found) {
      locations.push_back({catalog.intern(function), catalog.intern(source), line});
    }
    ++gained;
  }
  return gained;
}

// Returns a line for each module that lacked names or lines.
std::string name_modules(trace::Catalog& catalog, const symbols::DebugCollection& collection, size_t& gained) {
  std::vector<std::vector<trace::FrameId>> wanting(catalog.modules.size());
  std::vector<bool> has_lines(catalog.modules.size());
  for (trace::FrameId id = 0; id < catalog.frames.size(); ++id) {
    const trace::Frame& frame = catalog.frames[id];
    if (detail_of(frame.locations) == Detail::kLine) {
      has_lines[frame.module] = true;
    } else {
      wanting[frame.module].push_back(id);
    }
  }
  std::string lines;
  for (trace::ModuleId id = 1; id < catalog.modules.size(); ++id) {
    if (wanting[id].empty()) continue;
    const trace::Module& module = catalog.modules[id];
    std::string result = module.build_id.empty() ? "no build id" : "no debug file for build id " + module.build_id;
    if (const auto file = collection.find(module.build_id)) {
      const size_t count = name_frames(catalog, wanting[id], *file);
      gained += count;
      result = fmt::format("{} of {} frames gained a name or a line", count, wanting[id].size());
    } else if (has_lines[id]) {
      continue;  // its debug information was there, and says nothing of frames such as _start
    }
    lines += printable(fmt::format("{}: {}", module.path, result)) + '\n';
  }
  return lines;
}

int run_symbolize(const Arguments& arguments) {
  const std::string path = arguments.text("FILE");
  const std::string destination = arguments.text("--output", path);
  // Replacing it would cut off a recorder that still writes to it, or drop whatever follows the damage.
  if (const std::string reason = trace::Reader(path).incomplete_reason(); !reason.empty()) {
    if (!arguments.has("--output")) throw Error("{} is incomplete, so name a copy with -o: {}", path, reason);
    spdlog::warn("{} is incomplete, and its copy has only what could be read: {}", printable(path), printable(reason));
  }
  std::vector<std::string> inputs = arguments.all("--debug");
  const symbols::DebugCollection collection(inputs);
  if (arguments.has("--output")) inputs.push_back(path);
  OutputFile output(destination, inputs);

  size_t gained = 0;
  std::string lines;
  trace::amend_catalog(path, Descriptor(dup(fileno(output.stream()))),
                       [&](trace::Catalog& catalog) { lines = name_modules(catalog, collection, gained); });
  if (gained != 0 || arguments.has("--output")) output.commit();
  lines += gained == 0 ? "Nothing was added.\n" : fmt::format("Wrote {}\n", printable(destination));
  std::fputs(lines.c_str(), destination == "-" ? stderr : stdout);
  return kSuccess;
}

}  // namespace

Command symbolize_command() {
  return {.name = "symbolize",
          .summary = "Give the trace of a stripped program its names and lines, from debug files",
          .example = "heapscope symbolize app.heapscope --debug build/app",
          .options = {trace_file_option(),
                      {.name = "--debug",
                       .value = "PATH",
                       .help = "A debug file, an unstripped binary or a folder of them; build ids have to match",
                       .repeatable = true},
                      {.name = "-o,--output", .value = "OUT", .help = "Write a copy and leave FILE as it is"}},
          .run = run_symbolize};
}

}  // namespace heapscope::cli
