#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "analysis/graph/links.h"
#include "analysis/graph/verdicts.h"

namespace heapscope::analysis {

enum class Remedy : uint8_t {
  kWeaken,   // the program can make this reference weak
  kRelease,  // it cannot, but it can end the reference: by a call, or by clearing its own field that leads there
  kNone,     // no reference of the ring is known to be the program's
};

std::string_view remedy_name(Remedy remedy);  // "weaken", "release" or "none"

// One way to break a retain cycle.
struct Advice {
  size_t link = 0;  // an index into the ring
  Remedy remedy = Remedy::kNone;
  std::string text;  // "capture a std::weak_ptr"; may be empty
};

// Chooses where to break a ring. One ring says little about which of its references was the mistake, so each field is
// judged by all its instances in all cycles. That also gives every ring of one kind the same advice.
class Advisor {
 public:
  void learn(const MemoryGraph& graph, const Verdicts& verdicts);

  // Adopts the other advisor's statistics for the fields that it has seen, so that one snapshot agrees with the whole
  // trace.
  void defer_to(const Advisor& other);

  // The best way first, and then another if that is as likely.
  std::vector<Advice> advise(const trace::Catalog& catalog, std::span<const Link> ring) const;

 private:
  // A type of the program, a field of it without indexes, and the next type of the program that this leads to.
  using Way = std::tuple<trace::TypeId, std::string_view, trace::TypeId>;

  struct Tally {
    uint64_t references = 0;
    uint64_t to_older = 0;
    uint64_t to_oldest = 0;  // of their cycle
    uint64_t instances = 0;  // of the type that has the field, in cycles or held by them
  };
  enum class Ground : uint8_t;
  struct Candidate;

  Candidate candidate(const trace::Catalog& catalog, std::span<const Link> ring, size_t first) const;

  absl::flat_hash_map<Way, Tally> tallies_;
};

}  // namespace heapscope::analysis
