#include <array>
#include <protozero/pbf_writer.hpp>

#include "names/names.h"
#include "output/exports/profiles.h"
#include "output/writers/compress.h"
#include "support/numbering.h"
#include "support/text.h"

namespace heapscope::output {
namespace {

// The field numbers of pprof's profile.proto.
namespace profile {
enum : uint32_t {
  kSampleType = 1,
  kSample,
  kMapping,
  kLocation,
  kFunction,
  kString,
  kTime = 9,
  kDuration,
  kPeriodType,
  kPeriod,
  kComment,
  kDefaultType
};
}
namespace value_type {
enum : uint32_t { kType = 1, kUnit };
}
namespace sample {
enum : uint32_t { kLocations = 1, kValues, kLabel };
}
namespace label {
enum : uint32_t { kKey = 1, kText };
}
namespace mapping {
enum : uint32_t { kId = 1, kStart, kLimit, kFile = 5, kBuildId, kHasFunctions, kHasFiles, kHasLines, kHasInlined };
}
namespace location {
enum : uint32_t { kId = 1, kMapping, kAddress, kLine };
}
namespace source_line {
enum : uint32_t { kFunction = 1, kNumber };
}
namespace function {
enum : uint32_t { kId = 1, kName, kSystemName, kFile };
}

// Parca refuses a profile unless the ids in each table are 1, 2, 3 and so on. A mapping's is its ModuleId.
class PprofEncoder {
 public:
  explicit PprofEncoder(const AllocationReport& report)
      : report_(report), catalog_(report.reader.catalog()), location_ids_(catalog_.frames.size()) {
    string_id("");
  }

  std::string encode() {
    add_header();
    for (const analysis::Group& group : report_.answer.groups) add_sample(group);
    for (trace::ModuleId module = 1; module < catalog_.modules.size(); ++module) add_mapping(module);
    for (const trace::FrameId frame : locations_) add_location(frame);
    for (const Function& called : functions_.keys()) add_function(called);
    for (const std::string& text : strings_.keys()) profile_.add_string(profile::kString, printable(text));
    return std::move(bytes_);
  }

 private:
  using Function = std::pair<analysis::FunctionId, trace::StringId>;  // with its file

  uint64_t location_id(trace::FrameId frame) {
    if (location_ids_[frame] == 0) {
      locations_.push_back(frame);
      location_ids_[frame] = locations_.size();
    }
    return location_ids_[frame];
  }

  uint64_t function_id(const Function& called) { return functions_.add(called) + 1; }

  uint64_t string_id(const std::string& text) { return strings_.add(text); }

  void add_value_type(uint32_t field, const char* type, const char* unit) {
    protozero::pbf_writer message(profile_, field);
    message.add_uint64(value_type::kType, string_id(type));
    message.add_uint64(value_type::kUnit, string_id(unit));
  }

  void add_header() {
    add_value_type(profile::kSampleType, "alloc_objects", "count");
    add_value_type(profile::kSampleType, "alloc_space", "bytes");
    add_value_type(profile::kSampleType, "inuse_objects", "count");
    add_value_type(profile::kSampleType, "inuse_space", "bytes");
    add_value_type(profile::kPeriodType, "space", "bytes");
    const trace::Settings& settings = catalog_.settings;
    profile_.add_uint64(profile::kPeriod, std::max<uint64_t>(settings.sample_bytes, 1));
    profile_.add_uint64(profile::kTime, settings.started_at * 1'000'000'000);
    profile_.add_uint64(profile::kDuration, report_.reader.duration());
    profile_.add_uint64(profile::kDefaultType,
                        string_id(report_.query.lifespan == analysis::Lifespan::kAll ? "alloc_space" : "inuse_space"));
    if (settings.sample_bytes != 0) profile_.add_uint64(profile::kComment, string_id("Estimates from a sampled trace"));
  }

  void add_sample(const analysis::Group& group) {
    protozero::pbf_writer message(profile_, profile::kSample);
    {
      protozero::packed_field_uint64 locations(message, sample::kLocations);
      for (trace::StackId stack = group.stack; stack != 0; stack = catalog_.stacks[stack].caller) {
        locations.add_element(location_id(catalog_.stacks[stack].frame));
      }
    }
    const std::array values{group.allocated.count, group.allocated.bytes, group.persistent.count,
                            group.persistent.bytes};
    message.add_packed_uint64(sample::kValues, values.begin(), values.end());
    if (group.type == 0) return;
    protozero::pbf_writer type(message, sample::kLabel);
    type.add_uint64(label::kKey, string_id("type"));
    type.add_uint64(label::kText, string_id(names::short_type(catalog_.types[group.type].name, SIZE_MAX)));
  }

  // Every mapping has the same range, which no run changes, so that the profiles of many hosts merge. It says that it
  // has names, so that pprof looks for no binary.
  void add_mapping(trace::ModuleId module) {
    protozero::pbf_writer message(profile_, profile::kMapping);
    message.add_uint64(mapping::kId, module);
    message.add_uint64(mapping::kLimit, uint64_t{1} << 40);
    message.add_uint64(mapping::kFile, string_id(catalog_.modules[module].path));
    message.add_uint64(mapping::kBuildId, string_id(catalog_.modules[module].build_id));
    for (uint32_t field = mapping::kHasFunctions; field <= mapping::kHasInlined; ++field) message.add_bool(field, true);
  }

  void add_location(trace::FrameId frame) {
    protozero::pbf_writer message(profile_, profile::kLocation);
    message.add_uint64(location::kId, location_id(frame));
    message.add_uint64(location::kMapping, catalog_.frames[frame].module);
    message.add_uint64(location::kAddress, catalog_.frames[frame].offset);
    for (const analysis::Call& call : report_.calls.of_frame(frame)) {
      protozero::pbf_writer line(message, location::kLine);
      line.add_uint64(source_line::kFunction, function_id({call.function, call.location.file}));
      line.add_uint64(source_line::kNumber, call.location.line);
    }
  }

  void add_function(const Function& called) {
    const auto [named, file] = called;
    const std::string name = report_.calls.function_name(named);
    protozero::pbf_writer message(profile_, profile::kFunction);
    message.add_uint64(function::kId, function_id(called));
    message.add_uint64(function::kName, string_id(names::short_function(name)));
    message.add_uint64(function::kSystemName, string_id(name));
    message.add_uint64(function::kFile, string_id(catalog_.text(file)));
  }

  const AllocationReport& report_;
  const trace::Catalog& catalog_;
  std::string bytes_;
  protozero::pbf_writer profile_{bytes_};
  std::vector<trace::FrameId> locations_;
  std::vector<uint32_t> location_ids_;  // for each frame; 0 while no sample has it
  Numbering<Function> functions_;
  Numbering<std::string> strings_;
};

}  // namespace

void write_pprof(OutputFile& file, const AllocationReport& report) {
  file.write(gzip_compressed(PprofEncoder(report).encode()));
}

}  // namespace heapscope::output
