#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trace/reader.h"

// What a verdict on leaks covers, and what it leaves open.
namespace heapscope::analysis {

// Whether its recorder died, or the file was damaged, while it ran.
bool is_cut_short(const trace::Reader& reader, const trace::Process& process);

// The processes that a verdict has to cover, among those that have this pid, or of all. Left out are those that the
// user did not choose, programs that exec replaced, whose heap went with them, and forks that allocated nothing.
std::vector<trace::ProcessId> processes_in_question(const trace::Reader& reader, std::optional<int> pid = std::nullopt);

// A process that the verdict has to cover, but in which some leaks would not be found.
struct CoverageGap {
  enum class Kind { kNotTraced, kNoSnapshot, kEarlierSnapshot, kPartlySeen };

  Kind kind;
  trace::ProcessId process;
  size_t snapshot = 0;  // for the last two kinds, its last one
};

std::vector<CoverageGap> find_gaps(const trace::Reader& reader, std::optional<int> pid = std::nullopt);

// "app (pid 12) has no snapshot, because signal 9 (Killed) ended it"
std::string gap_phrase(const trace::Reader& reader, const CoverageGap& gap);

// The first gap and the number of the others, as one line; empty if there are none.
std::string gaps_phrase(const trace::Reader& reader, const std::vector<CoverageGap>& gaps);

// What to do about a gap, as the rest of a sentence.
std::string gap_advice(const trace::Reader& reader, const CoverageGap& gap);

// Why the trace supports no verdict on leaks at all, as one line for the user; empty if it does.
std::string why_no_verdict(const trace::Reader& reader, std::optional<int> pid = std::nullopt);

// Why finding no leak would not mean that there is none; empty if it would.
std::string why_inconclusive(const trace::Reader& reader, std::optional<int> pid = std::nullopt);

}  // namespace heapscope::analysis
