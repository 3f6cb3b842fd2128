#pragma once

#include <vector>

#include "cli/command.h"
#include "record/recording/options.h"

namespace heapscope::cli {

// The options that `record`, `attach` and HEAPSCOPE_OPTIONS share, after `own`.
std::vector<Option> with_recording_options(std::vector<Option> own = {});
record::Options recording_options(const Arguments& arguments);

// Those of them that `inspect` has too.
std::vector<Option> with_output_options(std::vector<Option> own);
record::Options output_options(const Arguments& arguments);
record::Thresholds only_thresholds(const Arguments& arguments);  // of --snapshot

int process_id(const Arguments& arguments);  // the positional PID

}  // namespace heapscope::cli
